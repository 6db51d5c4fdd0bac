"""The graph of the communities and the links between them."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd.plots.axes import add_caption, get_or_create_map_axes, get_points_per_unit
from gpucd.plots.disks import Disks
from gpucd.plots.layout import place_disks, to_coordinates
from gpucd.plots.scene import Scene

MAX_DRAWN_COMMUNITIES = 400
_MAX_LABELS = 30
_MIN_LINK_COUNT, _LINKS_PER_COMMUNITY = 70, 3
_MIN_RADIUS, _MARGIN = 0.07, 0.6  # relative to the largest and to the root mean square radius
_WIDTH_RANGE = 0.5, 8.0  # in points
_LINK_COLOR = 0.45, 0.45, 0.45, 0.55


def draw_community_graph(graph: Any, labels: Any, ax: Any = None, *, device: str = "auto") -> Any:
    """Plot a disk for each community, labeled by its key members, and a line for the edges between two.

    A disk's area shows the community's size, and a line's width the total weight. A directed graph has an
    arrow for each direction. The 400 largest communities are drawn, each with its strongest links.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict is matched by name; an array or list by position.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    ValueError
        If the graph is empty, or `labels` does not match the vertices.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> ax = gpucd.plots.draw_community_graph(graph, truth)
    """
    scene = Scene(graph, labels, device)
    count = min(scene.count, MAX_DRAWN_COMMUNITIES)
    links, sizes = scene.links[:count, :count], scene.sizes[:count]
    radii = np.maximum(np.sqrt(sizes / sizes[0]), _MIN_RADIUS)
    padded_radii = 1.15 * radii + _MARGIN * np.sqrt(np.mean(radii**2))
    centers, placed_radii = place_disks(links, sizes, padded_radii)
    disks = Disks(to_coordinates(centers), np.minimum(radii, placed_radii))
    ax = get_or_create_map_axes(ax, disks.centers, padded_radii)
    from scipy.sparse import triu

    from gpucd.plots.annotations import LabelPlacer

    pairs, is_directed = triu(links).tocoo(), scene.graph.is_directed
    drawn = _select_links(pairs)
    sources, targets, weights = pairs.row[drawn], pairs.col[drawn], pairs.data[drawn]
    if is_directed:
        flows = scene.compute_flows()[:count, :count].toarray()
        sources, targets = np.r_[sources, targets], np.r_[targets, sources]
        weights = flows[sources, targets]
        sources, targets, weights = (column[weights > 0] for column in (sources, targets, weights))
    max_width = np.clip(0.6 * np.sqrt(np.mean(radii**2)) * get_points_per_unit(ax), *_WIDTH_RANGE)
    widths = np.maximum(max_width * weights / weights.max(initial=0), _WIDTH_RANGE[0])
    (_draw_arrows if is_directed else _draw_lines)(ax, disks, sources, targets, widths)
    disks.draw(ax, facecolors=scene.colors[:count], edgecolors="white", zorder=2)
    labeled = np.arange(min(count, _MAX_LABELS))
    LabelPlacer(ax, scene.format_labels(labeled), disks.select(labeled), scene.colors[labeled], disks)
    scene.add_side_legend(ax)
    parts = []
    if count < scene.count:
        share = sizes.sum() / len(scene.labels)
        parts.append(f"the {count} largest of {scene.count:,} communities ({share:.1%} of the vertices)")
    if len(drawn) < pairs.nnz:
        parts.append(f"{len(drawn):,} of {'their ' * len(parts)}{pairs.nnz:,} links")
    add_caption(ax, parts)
    return ax


def _draw_lines(ax: Any, disks: Disks, sources: np.ndarray, targets: np.ndarray, widths: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    segments = disks.centers[np.stack([sources, targets], axis=1)]
    ax.add_collection(LineCollection(segments, linewidths=widths, color=_LINK_COLOR, zorder=1), autolim=False)


def _draw_arrows(ax: Any, disks: Disks, sources: np.ndarray, targets: np.ndarray, widths: np.ndarray) -> None:
    """Draw arrows from rim to rim. They bend to the right, which separates the two directions."""
    from matplotlib.patches import ArrowStyle, FancyArrowPatch

    centers = disks.centers @ [1, 1j]
    directions = np.exp(1j * np.angle(centers[targets] - centers[sources]))
    starts = to_coordinates(centers[sources] + disks.radii[sources] * directions * np.exp(-0.25j))
    ends = to_coordinates(centers[targets] - disks.radii[targets] * directions * np.exp(0.25j))
    options: dict[str, Any] = {"connectionstyle": "arc3,rad=0.1", "shrinkA": 0, "shrinkB": 0, "linewidth": 0}
    for start, end, width in zip(starts, ends, widths, strict=True):
        style = ArrowStyle("simple", head_length=5 + width, head_width=3.5 + 1.6 * width, tail_width=width)
        ax.add_artist(
            FancyArrowPatch(start, end, arrowstyle=style, color=_LINK_COLOR, in_layout=False, **options)
        )


def _select_links(arcs: Any) -> np.ndarray:
    """Return the indices of the heaviest links overall and at each community, by ascending weight."""
    import pandas as pd

    order = np.argsort(-arcs.data, kind="stable")
    ends = pd.Series(np.stack([arcs.row[order], arcs.col[order]], axis=1).ravel())
    ranks = ends.groupby(ends).cumcount().to_numpy().reshape(-1, 2).min(axis=1)
    return order[(ranks < _LINKS_PER_COMMUNITY) | (np.arange(len(order)) < _MIN_LINK_COUNT)][::-1]
