"""The adjacency matrix, sorted by community."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._backend import Array
from gpucd._metrics import compute_community_weights, count_edges_between
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_integer
from gpucd.graph import Graph, as_graph
from gpucd.partition import align_labels
from gpucd.plots.axes import get_or_create_axes

MAX_PIXELS = 4096
MIN_OUTLINE_FRACTION = 1 / 100  # of the vertex count


def adjacency(graph: Any, labels: Any, ax: Any = None, *, pixels: int = 400, device: str = "auto") -> Any:
    """Plot the adjacency matrix, largest community first, and outline the communities that are visible.

    Weights and loops are not shown.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict is matched by name; an array or list by position.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.
    pixels : int, default 400
        The maximum image width, at most 4,096. With more vertices, a pixel shows the edge density between
        two ranges of vertices.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    ValueError
        If `pixels` is out of range, the graph is empty, or `labels` does not match the vertices.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> ax = gpucd.plots.adjacency(graph, truth)
    """
    pixels = check_integer("pixels", pixels, 1, MAX_PIXELS)
    graph = as_graph(graph, device)
    backend, n = graph.backend, graph.n_vertices
    if n == 0:
        raise InputError(Argument("graph"), " has no vertices to draw.")
    codes, _ = align_labels(labels, graph)
    ax = get_or_create_axes(ax, (6.4, 5.4))
    from matplotlib.colors import LogNorm
    from matplotlib.patches import Rectangle

    with backend.activate():
        image = _compute_pixel_densities(graph, codes, min(pixels, n))
        sizes = backend.to_host(backend.xp.bincount(codes))
    nonzero = image[image > 0] if image.any() else np.ones(1)
    norm = LogNorm(nonzero.min() / 3, nonzero.max())
    mappable = ax.imshow(image, cmap="Blues", norm=norm, extent=(0, n, n, 0), interpolation="antialiased")
    if n > pixels:
        ax.figure.colorbar(mappable, ax=ax, label="Edge density")
    outlined_sizes = sizes[sizes >= max(MIN_OUTLINE_FRACTION * n, 2)]
    for start, size in zip(np.cumsum(outlined_sizes) - outlined_sizes, outlined_sizes, strict=True):
        ax.add_patch(Rectangle((start, start), size, size, fill=False, edgecolor="#d1495b", linewidth=0.8))
    ax.set(xlabel="Vertices, by community", ylabel="Vertices, by community")
    return ax


def _compute_pixel_densities(graph: Graph, labels: Array, bin_count: int) -> np.ndarray:
    xp, n = graph.backend.xp, graph.n_vertices
    bins = xp.empty(n, np.int32)
    bins[xp.argsort(labels, kind="stable")] = (xp.arange(n, dtype=np.int64) * bin_count // n).astype(np.int32)
    if graph.is_directed:
        rows, columns = (graph.backend.to_host(bins[ends]) for ends in graph.list_edges()[:2])
        arcs = np.bincount(rows * bin_count + columns, minlength=bin_count**2).reshape(bin_count, bin_count)
    else:
        internal = compute_community_weights(graph.drop_weights_and_loops(), bins, bin_count).internal
        arcs = count_edges_between(graph, bins, bin_count).toarray() + np.diag(internal)
    sizes = graph.backend.to_host(xp.bincount(bins))
    return arcs / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
