"""The vertices and edges of a graph, colored by community."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._metrics import drop_loops
from gpucd.plots.axes import MAX_VECTOR_ITEMS, add_caption, get_or_create_map_axes, get_points_per_unit
from gpucd.plots.colors import find_isolated_communities
from gpucd.plots.disks import Disks
from gpucd.plots.layout import place_disks, place_members, to_coordinates
from gpucd.plots.positions import align_positions
from gpucd.plots.scene import SIDE_MARKERS, Scene

MAX_DRAWN_VERTICES, MAX_DRAWN_EDGES = 200_000, 30_000
_MAX_LABELS = 20
_MIN_LABELED_FRACTION = 0.01  # of the size of the largest community
_BACKGROUND_RADIUS, _MEMBER_RADIUS = 0.92, 0.82  # relative to the disk that the layout reserves
_MAX_OBSTACLE_VERTICES = 400  # in a larger graph, labels avoid communities instead of vertices
_ISOLATED_RADIUS = 0.7  # a member of a large community occupies a radius of 1
_GRID_SIZE = 24  # of the cells that measure the occupied area


def draw_communities(
    graph: Any, labels: Any, positions: Any = None, ax: Any = None, *, device: str = "auto"
) -> Any:
    """Plot the vertices and edges, colored by community, and label the largest communities by key members.

    Above 200,000 vertices or 30,000 edges, a fixed random sample is drawn. Loops and directions are not
    shown. The columns of a bipartite graph are squares.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict is matched by name; an array or list by position.
    positions : array-like of shape (n, 2), dict or DataFrame, optional
        The x and y of each vertex, such as a UMAP embedding, or longitude and latitude. A dict or DataFrame
        is matched by name, and may have further names. A vertex with a NaN coordinate is left out. By
        default each community fills a disk, near the communities that it is linked to.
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
        If the graph is empty, or `labels` or `positions` does not match the vertices.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> ax = gpucd.plots.draw_communities(graph, truth)
    """
    scene = Scene(graph, labels, device)
    coordinates, disks = (
        _compute_layout(scene) if positions is None else (align_positions(positions, scene.graph), None)
    )
    is_shown = ~np.isnan(coordinates).any(axis=1)
    is_labeled = np.bincount(scene.labels[is_shown], minlength=scene.count) > 0
    is_labeled &= scene.sizes >= _MIN_LABELED_FRACTION * scene.sizes[is_labeled].max()
    labeled = np.flatnonzero(is_labeled)[:_MAX_LABELS]
    if disks is None:
        ax = get_or_create_map_axes(ax, coordinates[is_shown])
        centers, radii = zip(
            *(_find_core(coordinates[is_shown & (scene.labels == c)]) for c in labeled), strict=True
        )
        obstacles = targets = Disks(np.array(centers), np.array(radii))
    else:
        ax = get_or_create_map_axes(ax, *disks)
        targets, obstacles = disks.select(labeled), disks.select(slice(MAX_VECTOR_ITEMS))
        shaded = np.flatnonzero(scene.sizes[:MAX_VECTOR_ITEMS] > 1)
        options = {"alpha": 0.13, "linewidths": 0, "zorder": 0, "rasterized": len(shaded) > 100}
        disks.select(shaded).draw(ax, facecolors=scene.colors[shaded], **options)
    from gpucd.plots.annotations import LabelPlacer

    edge_count = _draw_edges(ax, scene, coordinates, is_shown)
    markers = _draw_vertices(ax, scene, coordinates, is_shown)
    if len(markers.radii) <= _MAX_OBSTACLE_VERTICES:
        obstacles = markers
    LabelPlacer(ax, scene.format_labels(labeled), targets, scene.colors[labeled], obstacles)
    scene.add_side_legend(ax)
    counts = (
        (len(markers.radii), len(coordinates), "vertices"),
        (edge_count, scene.graph.n_nonloop_edges, "edges"),
    )
    add_caption(ax, [f"{count:,} of {total:,} {noun}" for count, total, noun in counts if count < total])
    return ax


def _compute_layout(scene: Scene) -> tuple[np.ndarray, Disks]:
    """Return the coordinates of the vertices, and the disk of each community."""
    radii = np.where(
        find_isolated_communities(scene.links, scene.sizes), _ISOLATED_RADIUS, np.sqrt(scene.sizes) + 0.3
    )
    centers, radii = place_disks(scene.links, scene.sizes, radii)
    adjacency = drop_loops(scene.graph.to_undirected()).to_scipy()
    adjacency.data = np.maximum(adjacency.data / adjacency.data.max(initial=0), 1e-12)
    offsets = _MEMBER_RADIUS * radii[scene.labels] * place_members(adjacency, scene.labels, centers)
    return to_coordinates(centers[scene.labels] + offsets), Disks(
        to_coordinates(centers), _BACKGROUND_RADIUS * radii
    )


def _find_core(coordinates: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the center and the radius of a disk with half of the points.

    The center is the point nearest to the median, which itself may lie outside a curved community.
    """
    center = coordinates[abs(coordinates - np.median(coordinates, axis=0)).sum(axis=1).argmin()]
    return center, float(np.median(np.hypot(*(coordinates - center).T)))


def _sample_indices(mask: np.ndarray, max_count: int) -> np.ndarray:
    """Return up to `max_count` true indices, shuffled so that no community is drawn over the others."""
    indices = np.flatnonzero(mask)
    return np.random.default_rng(0).choice(indices, min(len(indices), max_count), replace=False)


def _draw_edges(ax: Any, scene: Scene, coordinates: np.ndarray, is_shown: np.ndarray) -> int:
    """Return the number of edges that were drawn."""
    from matplotlib.collections import LineCollection

    sources, targets = map(scene.graph.backend.to_host, scene.graph.list_edges()[:2])
    edges = _sample_indices(is_shown[sources] & is_shown[targets], MAX_DRAWN_EDGES)
    ends = np.stack([sources[edges], targets[edges]], axis=1)
    segments, (source_labels, target_labels) = coordinates[ends], scene.labels[ends].T
    lengths = np.hypot(*(segments[:, 0] - segments[:, 1]).T) * get_points_per_unit(ax)
    width = float(np.clip(16 / np.sqrt(len(edges) + 1), 0.3, 1))
    is_internal = source_labels == target_labels
    # The opacity falls once the lines would cover more than a fraction of the Axes.
    for is_drawn, colors, max_coverage in (
        (~is_internal, np.full((len(edges), 3), 0.4), 0.04),
        (is_internal, scene.colors[source_labels], 0.08),
    ):
        area = width * lengths[is_drawn].sum() + 1
        alpha = np.clip(max_coverage * _get_area(ax) / area, 0.02, 0.5)
        lines = LineCollection(segments[is_drawn], colors=colors[is_drawn], linewidths=width, alpha=alpha)
        lines.set(zorder=1, rasterized=len(edges) > MAX_VECTOR_ITEMS)
        ax.add_collection(lines, autolim=False)
    return len(edges)


def _draw_vertices(ax: Any, scene: Scene, coordinates: np.ndarray, is_shown: np.ndarray) -> Disks:
    """Draw markers that grow with the degree and fill a part of the occupied area. Return their disks."""
    graph, vertices = scene.graph, _sample_indices(is_shown, MAX_DRAWN_VERTICES)
    points, scales = coordinates[vertices], np.sqrt(graph.degrees[vertices] + 1.0)
    cells = ((points - ax.dataLim.min) / ax.dataLim.size * _GRID_SIZE).astype(int) @ [1, _GRID_SIZE + 1]
    points_per_cell = np.bincount(cells)[cells].mean()  # as seen from a random vertex
    mean_area = np.clip(0.35 * _get_area(ax) / _GRID_SIZE**2 / points_per_cell, 0.8, 60)
    areas = mean_area * np.minimum(scales / scales.mean(), 8)
    options = {"linewidths": 0.4 * (mean_area > 12), "edgecolors": "white", "zorder": 2}
    options["rasterized"] = len(vertices) > MAX_VECTOR_ITEMS
    is_column = vertices >= (graph.n_rows if graph.is_bipartite else graph.n_vertices)
    for (marker, _), is_drawn in zip(SIDE_MARKERS.values(), (~is_column, is_column), strict=True):
        if is_drawn.any():
            colors = scene.colors[scene.labels[vertices[is_drawn]]]
            ax.scatter(*points[is_drawn].T, areas[is_drawn], colors, marker=marker, **options)
    return Disks(points, np.sqrt(areas) / 2 / get_points_per_unit(ax))


def _get_area(ax: Any) -> float:
    """Return the area of the data limits, in square points."""
    return float((ax.dataLim.size * get_points_per_unit(ax)).prod())
