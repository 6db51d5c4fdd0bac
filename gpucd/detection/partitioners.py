"""Detection on a single graph with the optimizers that maximize no quality."""

from __future__ import annotations

from typing import Any

from gpucd._utils.progress import Progress
from gpucd._utils.seeds import Seed, draw_seed
from gpucd.detection.batches import detect_many
from gpucd.graph import as_graph
from gpucd.partition import Partition


def label_propagation(
    graph: Any, seed: Seed = 0, *, progress: Progress = None, device: str = "auto"
) -> Partition:
    """Find connected communities by moving each vertex to the label with most weight among its neighbors.

    Every vertex starts with its own label. It keeps its label on a tie, and breaks other ties at random.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts. Loops are ignored.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same labels on every device. None uses fresh entropy.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Partition
        Connected communities, largest first, with their modularity as `quality`.

    Raises
    ------
    ValueError
        If an argument is invalid.

    References
    ----------
    .. [1] U. N. Raghavan, R. Albert and S. Kumara, "Near linear time algorithm to detect community
       structures in large-scale networks", Physical Review E 76, 036106, 2007.

    Examples
    --------
    >>> import gpucd
    >>> graph, _ = gpucd.models.RingOfCliques(4, 10).sample()
    >>> gpucd.label_propagation(graph).sizes.tolist()
    [10, 10, 10, 10]
    """
    graphs = [as_graph(graph, device)]
    return detect_many(graphs, "label_propagation", seed=draw_seed(seed), progress=progress)[0]


def spectral(
    graph: Any,
    n_communities: int | None = None,
    seed: Seed = 0,
    *,
    progress: Progress = None,
    device: str = "auto",
) -> Partition:
    """Find connected communities by k-means on eigenvectors of the Bethe-Hessian matrix.

    It recovers a few large communities in a sparse graph where they are too weak for `leiden`.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts. Loops are ignored.
    n_communities : int, optional
        The number of communities, at most 256. By default it is the number of negative eigenvalues. It
        excludes isolated vertices and small components, each of which is a further community.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same labels on every device. None uses fresh entropy.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Partition
        Connected communities, largest first, with their modularity as `quality`.

    Raises
    ------
    ValueError
        If an argument is invalid.

    References
    ----------
    .. [1] A. Saade, F. Krzakala and L. Zdeborová, "Spectral clustering of graphs with the Bethe Hessian",
       Advances in Neural Information Processing Systems 27, 2014.

    Examples
    --------
    >>> import gpucd
    >>> graph, _ = gpucd.models.RingOfCliques(4, 10).sample()
    >>> gpucd.spectral(graph).sizes.tolist()
    [10, 10, 10, 10]
    """
    graphs, seed = [as_graph(graph, device)], draw_seed(seed)
    return detect_many(graphs, "spectral", seed=seed, n_communities=n_communities, progress=progress)[0]
