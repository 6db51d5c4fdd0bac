"""Detection on a single graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gpucd._engine import Optimizer
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.progress import Progress, track_progress
from gpucd._utils.seeds import Seed, draw_seeds
from gpucd._utils.validation import check_integer
from gpucd.detection.batches import detect_batch
from gpucd.detection.optimizers import Partitioner, check_min_size, get_optimizer
from gpucd.graph import Graph, as_graph
from gpucd.partition import Partition, align_initial_labels, align_values, name_pinned_communities
from gpucd.qualities import get_quality


def leiden(
    graph: Any,
    quality: Any = "modularity",
    resolution: float | None = None,
    seed: Seed = 0,
    *,
    weight: str | None = "weight",
    initial: Any = None,
    fixed: Any = None,
    n_communities: int | None = None,
    min_size: int = 1,
    iterations: int = 1,
    progress: Progress = None,
    device: str = "auto",
) -> Partition:
    """Find connected communities with the Leiden algorithm.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    quality : str, Quality, Projection or PairIndex, default "modularity"
        What to optimize: ``"modularity"``, ``"cpm"``, ``"correlation"``, another pair-counting index such
        as ``"jaccard"``, or a quality object.
    resolution : float, optional
        Higher values give smaller communities. The default is 1 for modularity and the density of the graph
        for ``"cpm"``. Pair-counting indices and projections have none.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same labels on every device. None uses fresh entropy.
    weight : str or None, default "weight"
        The edge attribute or column that contains the weights, as in `Graph`. None ignores the weights of
        any input.
    initial : labels-like, optional
        The labels to start from. The result is never worse. If they are matched by name, each vertex that
        they lack starts alone.
    fixed : array-like of bool, optional
        The marked vertices stay together or apart as they are in `initial`.
    n_communities : int, optional
        Search for this many communities, not counting isolated vertices and other tiny components. If the
        search fails, warn and return the nearest. The reported quality is that at the default resolution.
    min_size : int, default 1
        Afterward, each smaller community joins the adjacent one that is best for the quality, even at a
        loss. A connected component with fewer vertices has no neighbor, and remains one small community.
    iterations : int, default 1
        The number of runs, each from the previous result. -1 continues until no move of a vertex and no
        merge of two communities improves the quality, or until the gains of a large graph are negligible.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Partition
        Connected communities, largest first, with the value of `quality`.

    Raises
    ------
    ValueError
        If an argument is invalid or does not apply to `graph` or `quality`.

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.leiden(graph).labels
    array([0, 0, 0, 1, 1, 1], dtype=int32)
    """
    optimizer, graph = get_optimizer("leiden", iterations), as_graph(graph, device, weight=weight)
    return _detect(
        graph, optimizer, quality, resolution, seed, initial, fixed, n_communities, min_size, progress
    )


def louvain(
    graph: Any,
    quality: Any = "modularity",
    resolution: float | None = None,
    seed: Seed = 0,
    *,
    weight: str | None = "weight",
    initial: Any = None,
    fixed: Any = None,
    n_communities: int | None = None,
    min_size: int = 1,
    iterations: int = 1,
    progress: Progress = None,
    device: str = "auto",
) -> Partition:
    """Find connected communities with the Louvain algorithm, which omits Leiden's refinement.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    quality : str, Quality, Projection or PairIndex, default "modularity"
        What to optimize: ``"modularity"``, ``"cpm"``, ``"correlation"``, another pair-counting index such
        as ``"jaccard"``, or a quality object.
    resolution : float, optional
        Higher values give smaller communities. The default is 1 for modularity and the density of the graph
        for ``"cpm"``. Pair-counting indices and projections have none.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same labels on every device. None uses fresh entropy.
    weight : str or None, default "weight"
        The edge attribute or column that contains the weights, as in `Graph`. None ignores the weights of
        any input.
    initial : labels-like, optional
        The labels to start from. The result is never worse. If they are matched by name, each vertex that
        they lack starts alone.
    fixed : array-like of bool, optional
        The marked vertices stay together or apart as they are in `initial`.
    n_communities : int, optional
        Search for this many communities, not counting isolated vertices and other tiny components. If the
        search fails, warn and return the nearest. The reported quality is that at the default resolution.
    min_size : int, default 1
        Afterward, each smaller community joins the adjacent one that is best for the quality, even at a
        loss. A connected component with fewer vertices has no neighbor, and remains one small community.
    iterations : int, default 1
        The number of runs, each from the previous result. -1 continues until no move of a vertex and no
        merge of two communities improves the quality, or until the gains of a large graph are negligible.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Partition
        Connected communities, largest first, with the value of `quality`.

    Raises
    ------
    ValueError
        If an argument is invalid or does not apply to `graph` or `quality`.

    References
    ----------
    .. [1] V. D. Blondel, J.-L. Guillaume, R. Lambiotte and E. Lefebvre, "Fast unfolding of communities in
       large networks", Journal of Statistical Mechanics, P10008, 2008.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.louvain(graph).labels
    array([0, 0, 0, 1, 1, 1], dtype=int32)
    """
    optimizer, graph = get_optimizer("louvain", iterations), as_graph(graph, device, weight=weight)
    return _detect(
        graph, optimizer, quality, resolution, seed, initial, fixed, n_communities, min_size, progress
    )


def _detect(
    graph: Graph,
    optimizer: Optimizer | Partitioner,
    quality: Any,
    resolution: float | None,
    seed: Seed,
    initial: Any,
    fixed: Any,
    n_communities: int | None,
    min_size: int,
    progress: Progress,
) -> Partition:
    function, n = get_quality(quality), graph.n_vertices
    checked_resolution, seeds = function.check_resolution(resolution), draw_seeds(seed)
    min_size = check_min_size(min_size, n_communities)
    if n_communities is not None:
        if resolution is not None or not function.is_linear:
            remedy = "Omit ", Argument("resolution"), ", and use a linear quality such as modularity or cpm."
            raise InputError(Argument("n_communities"), " searches for the resolution.", remedy=remedy)
        n_communities = check_integer("n_communities", n_communities, min(1, n), n)
    if fixed is not None and initial is None:
        raise InputError(Argument("fixed"), " needs initial labels. Pass ", Argument("initial"), " too.")
    initial = list(initial) if isinstance(initial, Iterator) else initial
    labels = None if initial is None else align_initial_labels(initial, graph)
    pinned = None if fixed is None else align_values(fixed, graph, "fixed")
    if pinned is not None and pinned.dtype != bool and len(pinned):
        raise InputError(Argument("fixed"), f" must be a boolean mask; got {pinned.dtype} values.")
    with track_progress(progress, "Detecting") as report:
        arguments = optimizer, function, checked_resolution, seeds, report, labels, pinned, n_communities
        partition = detect_batch([graph], *arguments, min_size)[0]
    if pinned is not None:
        name_pinned_communities(partition, initial, pinned, graph)
    return partition
