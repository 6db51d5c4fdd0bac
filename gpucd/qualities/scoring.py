"""The quality of given labels."""

from __future__ import annotations

from typing import Any

from gpucd.graph import as_graph
from gpucd.partition import align_labels, align_values, drop_unlabeled
from gpucd.qualities.potts import Quality
from gpucd.qualities.registry import get_quality


def score(
    graph: Any,
    labels: Any,
    quality: Any = "modularity",
    resolution: float | None = None,
    *,
    missing: str = "raise",
    device: str = "auto",
) -> float:
    """Compute the quality of a partition of a graph.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict, matched by name; or an array or list, matched by position.
    quality : str, Quality, Projection or PairIndex, default "modularity"
        Any quality of `leiden`, any other pair-counting index, or ``"conductance"``: the minimum, over
        the communities, of the cut weight divided by the smaller of the volumes on its two sides.
    resolution : float, optional
        As in `leiden`.
    missing : {"raise", "drop"}, default "raise"
        If `labels` lacks vertices, has other names or contains NaN or None, whether to raise or to use the
        subgraph of the labeled vertices.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    float
        The value of the quality; NaN where it is undefined.

    Raises
    ------
    ValueError
        If `labels` does not match the vertices, or `quality` does not apply to the graph or `resolution`.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(gpucd.score(graph, list("aaabbb")), 6)
    0.357143
    """
    function = get_quality(quality, for_optimization=False)
    resolution, graph = function.check_resolution(resolution), as_graph(graph, device)
    subgraph, labels, kept = drop_unlabeled(graph, labels, missing)
    codes, count = align_labels(labels, subgraph)
    with graph.backend.activate():
        if kept is not None and isinstance(quality, Quality):
            weights = align_values(quality.vertex_weights, graph, "vertex_weights")
            function = get_quality(Quality(weights[graph.backend.to_device(kept)]))
        return function.score(subgraph, codes, count, resolution)
