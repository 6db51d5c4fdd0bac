"""How the clusters of a resolution profile split from one resolution to the next."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpucd.detection import Profile
from gpucd.plots.axes import MAX_VECTOR_ITEMS, add_caption, get_or_create_axes
from gpucd.plots.profile import check_profile
from gpucd.plots.scene import Scene

_WIDTH_INCHES, _ROW_INCHES, _MAX_LABELED_ROWS = 10.0, 0.42, 30
_SLOT_COUNT = 200  # of the clusters whose centers share a slot of the row, only the largest is drawn
_MIN_LINK_FRACTION = 0.1  # of the cluster in the lower row
_FULL_DIAMETER, _MIN_DIAMETER, _MAX_DIAMETER, _MIN_NUMBERED_DIAMETER = 62.0, 2.2, 26.0, 11.0  # in points
_SWEEP_COUNT = 3
_MIXED_COLOR, _HIGHLIGHT_COLOR = (0.35, 0.35, 0.38), "#fff0bf"


class _Row(NamedTuple):
    """The clusters of one resolution, and the indices of those to draw."""

    x: np.ndarray
    diameters: np.ndarray
    colors: np.ndarray
    drawn: np.ndarray


def draw_cluster_tree(profile: Profile, ax: Any = None) -> Any:
    """Plot a row of clusters for each resolution, with lines between those that share vertices.

    A cluster with several lines from above mixes earlier clusters, which indicates too high a resolution.
    The row of `Profile.get_best_partition` is highlighted. A cluster has the color of the community in that
    row that contains most of it, and is dark gray if there is none.

    Parameters
    ----------
    profile : Profile
        The result of `resolution_profile`.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    TypeError
        If `profile` is not a Profile.
    ValueError
        If the graph is empty.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(12, 5).sample(seed=0)
    >>> ax = gpucd.plots.draw_cluster_tree(gpucd.resolution_profile(graph))
    """
    check_profile(profile)
    scene, row_count = Scene(profile.graph, profile.get_best_partition(), "auto"), len(profile.partitions)
    ax = get_or_create_axes(ax, (_WIDTH_INCHES, 1.2 + _ROW_INCHES * min(row_count, _MAX_LABELED_ROWS)))
    sizes = [partition.sizes for partition in profile.partitions]
    overlaps = [_count_overlaps(upper.labels, lower.labels) for upper, lower in pairwise(profile.partitions)]
    width, height = ax.bbox.size * 72 / ax.figure.dpi
    max_diameter = np.clip(0.8 * height / row_count, _MIN_DIAMETER, _MAX_DIAMETER)
    rows = []
    for partition, x in zip(profile.partitions, _place_clusters(sizes, overlaps), strict=True):
        shares = partition.sizes / len(partition)
        diameters = np.minimum(_FULL_DIAMETER * np.sqrt(shares), width * shares).clip(
            _MIN_DIAMETER, max_diameter
        )
        drawn = np.unique((x * _SLOT_COUNT).astype(int), return_index=True)[1]  # clusters are largest first
        rows.append(_Row(x, diameters, _find_colors(partition.labels, scene), drawn))
    drawn_count, total = sum(len(row.drawn) for row in rows), sum(map(len, sizes))
    is_rasterized = drawn_count > MAX_VECTOR_ITEMS
    _draw_links(ax, rows, overlaps, is_rasterized)
    _draw_clusters(ax, rows, profile.best_row, is_rasterized)
    _draw_row_labels(ax, profile)
    if drawn_count < total:
        add_caption(ax, [f"{drawn_count:,} of {total:,} clusters: the largest at each position"])
    return ax


def _draw_clusters(ax: Any, rows: list[_Row], best_row: int, is_rasterized: bool) -> None:
    parts = (
        (r.x[r.drawn], np.full(len(r.drawn), y), r.diameters[r.drawn] ** 2, r.colors[r.drawn])
        for y, r in enumerate(rows)
    )
    ax.scatter(
        *map(np.concatenate, zip(*parts, strict=True)), linewidths=0, zorder=2, rasterized=is_rasterized
    )
    x, diameters, _, drawn = rows[best_row]
    style = {"ha": "center", "va": "center_baseline", "fontsize": 7, "color": "white", "weight": "bold"}
    for cluster in drawn[diameters[drawn] >= _MIN_NUMBERED_DIAMETER]:
        ax.text(x[cluster], best_row, str(cluster), clip_on=True, **style)


def _draw_links(ax: Any, rows: list[_Row], overlaps: list[Any], is_rasterized: bool) -> None:
    """Draw lines whose width and opacity grow with their fraction of the lower cluster."""
    from matplotlib.collections import LineCollection

    parts = []
    for y, ((upper, lower), matrix) in enumerate(zip(pairwise(rows), overlaps, strict=True)):
        arcs = matrix[:, lower.drawn].tocoo()
        fractions = arcs.data / arcs.sum(axis=0)[arcs.col]
        is_drawn = fractions >= _MIN_LINK_FRACTION
        sources, targets, fractions = arcs.row[is_drawn], lower.drawn[arcs.col[is_drawn]], fractions[is_drawn]
        ends = np.stack([upper.x[sources], lower.x[targets]], axis=1)
        widths = np.maximum(0.22 * lower.diameters[targets] * np.sqrt(fractions), 0.4)
        # Long, thin lines fade, or they would obscure the tree.
        alphas = (0.2 + 0.55 * fractions) / np.maximum(8 * np.ptp(ends, axis=1) / widths, 1)
        segments = np.stack(np.broadcast_arrays(ends, [y, y + 1]), axis=2)
        parts.append((segments, widths, np.column_stack([lower.colors[targets], alphas])))
    if parts:
        segments, widths, colors = map(np.concatenate, zip(*parts, strict=True))
        ax.add_collection(
            LineCollection(
                list(segments), linewidths=widths, colors=colors, zorder=1, rasterized=is_rasterized
            )
        )


def _count_overlaps(upper: np.ndarray, lower: np.ndarray) -> Any:
    """Return the sparse matrix of the number of vertices that each two clusters share."""
    from scipy.sparse import csc_array

    return csc_array((np.ones(len(upper)), (upper, lower)))


def _place_clusters(sizes: list[np.ndarray], overlaps: list[Any]) -> list[np.ndarray]:
    """Return each cluster's center in [0, 1], where it takes its share of the row's width.

    Siblings stay together below their main parent. Sweeps down and up order them by their barycenters.
    """

    def place_row(row: int, *keys: np.ndarray) -> np.ndarray:
        order, ends = np.lexsort(keys), np.empty(len(sizes[row]))
        ends[order] = np.cumsum(sizes[row][order])
        return ends - sizes[row] / 2

    positions = [place_row(row, -row_sizes) for row, row_sizes in enumerate(sizes)]
    parents = [_find_column_maxima(matrix)[0] for matrix in overlaps]
    for sweep in range(_SWEEP_COUNT):
        for row in reversed(range(len(overlaps) if sweep else 0)):
            positions[row] = place_row(row, overlaps[row] @ positions[row + 1] / sizes[row])
        for row, matrix in enumerate(overlaps, 1):
            above = positions[row - 1]
            positions[row] = place_row(
                row, positions[row], above @ matrix / sizes[row], above[parents[row - 1]]
            )
    return [row_positions / sizes[0].sum() for row_positions in positions]


def _find_column_maxima(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the value of the maximum in each column of a CSC matrix without empty columns."""
    columns = np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))
    entries = np.lexsort((-matrix.data, columns))[matrix.indptr[:-1]]  # SciPy's argmax loops in Python
    return matrix.indices[entries], matrix.data[entries]


def _find_colors(labels: np.ndarray, scene: Scene) -> np.ndarray:
    """Return for each cluster the color of the community of `scene` that holds over half of it."""
    overlaps = _count_overlaps(scene.labels, labels)
    communities, maxima = _find_column_maxima(overlaps)
    return np.where((2 * maxima > overlaps.sum(axis=0))[:, None], scene.colors[communities], _MIXED_COLOR)


def _draw_row_labels(ax: Any, profile: Profile) -> None:
    table, best = profile.table, profile.best_row
    step = -(-len(table) // _MAX_LABELED_ROWS)
    rows = np.arange(best % step, len(table), step)
    ax.axhspan(best - 0.5, best + 0.5, color=_HIGHLIGHT_COLOR, linewidth=0, zorder=0)
    ax.set(xlim=(-0.01, 1.01), ylim=(len(table) - 0.4, -0.6), xticks=[], ylabel="resolution")
    resolutions = [f"{'best: ' * int(row == best)}{table['resolution'].iloc[row]:.3g}" for row in rows]
    ax.set_yticks(rows, resolutions)
    right_axis = ax.secondary_yaxis("right", ylabel="clusters (stability)")
    summaries = [
        f"{count:,}" if np.isnan(stability) else f"{count:,} ({stability:.2f})"
        for count, stability in zip(
            *(table[name].iloc[rows] for name in ("n_communities", "stability")), strict=True
        )
    ]
    right_axis.set_yticks(rows, summaries)
    for axes in (ax, right_axis):
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=9)
        axes.get_yticklabels()[best // step].set_weight("bold")
