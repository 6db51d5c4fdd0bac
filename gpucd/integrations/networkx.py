"""The NetworkX backend. NetworkX dispatches to the names in this module.

An unsupported call raises NotImplementedError. Unlike a result of ``can_run``, its message reaches a caller
who selected this backend by name. Under a backend priority, NetworkX falls back to the next backend.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from networkx.algorithms.community.quality import NotAPartition

from gpucd import detection
from gpucd._backend import select_backend
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph
from gpucd.integrations.networkx_generators import (
    gaussian_random_partition_graph,
    planted_partition_graph,
    random_partition_graph,
    stochastic_block_model,
)
from gpucd.integrations.seeds import as_seed
from gpucd.partition import Partition
from gpucd.qualities import score

__all__ = [
    "gaussian_random_partition_graph",
    "leiden_communities",
    "leiden_partitions",
    "louvain_communities",
    "louvain_partitions",
    "modularity",
    "planted_partition_graph",
    "random_partition_graph",
    "stochastic_block_model",
]

Communities = list[set[Any]]
_DEFAULT_THRESHOLD, _DEFAULT_THETA = 1e-7, 0.01  # NetworkX's defaults

_EXACT_PARTITION = "expects the exact communities that NetworkX's random vertex order gives for one seed"
_EXACT_GRAPH = "in test mode, NetworkX expects the exact graph that its own random number generator gives"
_SEED_DEPENDENT = "expects equal results for different weights; NetworkX fails for a third of seeds"
_EXACT_LEVELS = "expects the number of levels that NetworkX's random vertex order gives for one seed"
_EXACT_ORDER = "expects NetworkX's order of the communities; gpucd returns the same ones, largest first"
EXPECTED_FAILURES = {
    "test_leiden.py::test_cpm_node_weights_on_G": _EXACT_PARTITION,
    "test_leiden.py::test_directed_selfloops": _EXACT_ORDER,
    "test_leiden.py::test_expected_stable_across_code_changes_cpm": _EXACT_PARTITION,
    "test_leiden.py::test_weights_matter[modularity]": _EXACT_LEVELS,
    "test_louvain.py::test_directed_partition": _EXACT_ORDER,
    "test_louvain.py::test_karate_club_partition": _EXACT_PARTITION,
    "test_louvain.py::test_multigraph": _SEED_DEPENDENT,
    "test_louvain.py::test_none_weight_param": _EXACT_PARTITION,
    "test_louvain.py::test_petersen": _EXACT_PARTITION,
    "test_louvain.py::test_undirected_selfloops": _EXACT_PARTITION,
    "test_community.py::test_gaussian_random_partition_graph": _EXACT_GRAPH,
    "test_community.py::test_planted_partition_graph": _EXACT_GRAPH,
    "test_community.py::test_random_partition_graph": _EXACT_GRAPH,
    "test_community.py::test_sbm_sparse_applies_to_diagonal_blocks": _EXACT_GRAPH,
    "test_community.py::test_stochastic_block_model": _EXACT_GRAPH,
}


class BackendGraph:
    """A reference to a NetworkX graph, which each call converts again.

    A cached conversion could be stale: NetworkX does not detect edits such as ``G[u][v]["weight"] = 2``.
    """

    __networkx_backend__ = "gpucd"

    def __init__(self, source: Any) -> None:
        self.source = source

    def is_directed(self) -> bool:
        return self.source.is_directed()

    def is_multigraph(self) -> bool:
        return self.source.is_multigraph()

    def get_graph(self, weight: Any, device: str) -> Graph:
        # NetworkX has cached this wrapper, and would warn about stale data on the next call.
        (getattr(self.source, "__networkx_cache__", None) or {}).get("backends", {}).pop("gpucd", None)
        if callable(weight):
            raise NotImplementedError(f"weight must be an edge attribute, not a function; got {weight!r}.")
        select_backend(device)  # an invalid device must raise its own error, not NotImplementedError
        if weight not in (None, "weight") and not any(weight in d for *_, d in self.source.edges(data=True)):
            weight = None  # NetworkX treats an attribute that no edge has as weight 1
        try:
            return Graph(self.source, weight, device=device)
        except ValueError as error:
            raise NotImplementedError(str(error)) from error


def convert_from_nx(graph: Any, *_: Any, **__: Any) -> BackendGraph:
    return BackendGraph(graph)


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    return result.source if isinstance(result, BackendGraph) else result


def on_start_tests(items: list[Any]) -> None:
    import pytest

    for item in items:
        if reason := EXPECTED_FAILURES.get(f"{item.path.name}::{item.name}"):
            # Not strict: gpucd's result may coincide with the expected one.
            item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=False))


def louvain_communities(
    G: BackendGraph,
    weight: Any = "weight",
    resolution: float = 1,
    threshold: float = _DEFAULT_THRESHOLD,
    max_level: int | None = None,
    seed: Any = None,
    *,
    device: str = "auto",
) -> Communities:
    """Find communities with the Louvain algorithm.

    Parameters
    ----------
    G : networkx.Graph
        A graph, directed or not, with finite, non-negative weights.
    weight : str or None, default "weight"
        The edge attribute that contains the weights. None ignores weights.
    resolution : float, default 1
        Higher values favor smaller communities.
    threshold : float, default 1e-7
        Stop after the first level whose modularity gain is at most this. The default keeps all levels.
    max_level : int, optional
        The maximum number of levels.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    list of set
        The nodes of each community, largest first.

    Raises
    ------
    NotImplementedError
        If a weight or an argument is not supported.
    ValueError
        If `max_level` is not positive.

    References
    ----------
    .. [1] V. D. Blondel, J.-L. Guillaume, R. Lambiotte and E. Lefebvre, "Fast unfolding of communities in
       large networks", Journal of Statistical Mechanics, P10008, 2008.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> nx.community.louvain_communities(nx.barbell_graph(3, 0), seed=0, backend="gpucd")
    [{0, 1, 2}, {3, 4, 5}]
    """
    result = _Detection(detection.louvain, G, weight, resolution, seed, device)
    return result.get_communities(threshold, max_level)


def louvain_partitions(
    G: BackendGraph,
    weight: Any = "weight",
    resolution: float = 1,
    threshold: float = _DEFAULT_THRESHOLD,
    seed: Any = None,
    *,
    device: str = "auto",
) -> Iterator[Communities]:
    """Find the communities at each level of the Louvain algorithm.

    Parameters
    ----------
    G : networkx.Graph
        A graph, directed or not, with finite, non-negative weights.
    weight : str or None, default "weight"
        The edge attribute that contains the weights. None ignores weights.
    resolution : float, default 1
        Higher values favor smaller communities.
    threshold : float, default 1e-7
        Stop after the first level whose modularity gain is at most this. The default keeps all levels.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    iterator of list of set
        The communities at each level, finest first.

    Raises
    ------
    NotImplementedError
        If a weight or an argument is not supported.

    References
    ----------
    .. [1] V. D. Blondel, J.-L. Guillaume, R. Lambiotte and E. Lefebvre, "Fast unfolding of communities in
       large networks", Journal of Statistical Mechanics, P10008, 2008.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> list(nx.community.louvain_partitions(nx.barbell_graph(3, 0), seed=0, backend="gpucd"))[-1]
    [{0, 1, 2}, {3, 4, 5}]
    """
    result = _Detection(detection.louvain, G, weight, resolution, seed, device)
    return result.iterate_partitions(threshold)


def leiden_communities(
    G: BackendGraph,
    weight: Any = "weight",
    resolution: float = 1,
    max_level: int | None = None,
    seed: Any = None,
    *,
    metric: str = "modularity",
    theta: float = _DEFAULT_THETA,
    device: str = "auto",
) -> Communities:
    """Find communities with the Leiden algorithm.

    Parameters
    ----------
    G : networkx.Graph
        A graph, directed or not, with finite, non-negative weights.
    weight : str or None, default "weight"
        The edge attribute that contains the weights. None ignores weights.
    resolution : float, default 1
        Higher values favor smaller communities.
    max_level : int, optional
        The maximum number of levels.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    metric : {"modularity", "cpm"}, default "modularity"
        The quality to optimize. NetworkX 3.7 and later pass their own default, ``"cpm"``.
    theta : float, default 0.01
        Accepted for NetworkX versions after 3.6. Only the default is supported.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    list of set
        The nodes of each community, largest first.

    Raises
    ------
    NotImplementedError
        If a weight or an argument is not supported.
    ValueError
        If `max_level` is not positive.

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> G = nx.barbell_graph(3, 0)
    >>> nx.community.leiden_communities(G, seed=0, metric="modularity", backend="gpucd")
    [{0, 1, 2}, {3, 4, 5}]
    """
    result = _Detection(detection.leiden, G, weight, resolution, seed, device, metric, theta)
    return result.get_communities(_DEFAULT_THRESHOLD, max_level)


def leiden_partitions(
    G: BackendGraph,
    weight: Any = "weight",
    resolution: float = 1,
    seed: Any = None,
    *,
    metric: str = "modularity",
    theta: float = _DEFAULT_THETA,
    device: str = "auto",
) -> Iterator[Communities]:
    """Find the communities at each level of the Leiden algorithm.

    Parameters
    ----------
    G : networkx.Graph
        A graph, directed or not, with finite, non-negative weights.
    weight : str or None, default "weight"
        The edge attribute that contains the weights. None ignores weights.
    resolution : float, default 1
        Higher values favor smaller communities.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    metric : {"modularity", "cpm"}, default "modularity"
        The quality to optimize. NetworkX 3.7 and later pass their own default, ``"cpm"``.
    theta : float, default 0.01
        Accepted for NetworkX versions after 3.6. Only the default is supported.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    iterator of list of set
        The communities at each level, finest first.

    Raises
    ------
    NotImplementedError
        If a weight or an argument is not supported.

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> G = nx.barbell_graph(3, 0)
    >>> list(nx.community.leiden_partitions(G, seed=0, metric="modularity", backend="gpucd"))[-1]
    [{0, 1, 2}, {3, 4, 5}]
    """
    result = _Detection(detection.leiden, G, weight, resolution, seed, device, metric, theta)
    return result.iterate_partitions(_DEFAULT_THRESHOLD)


def modularity(
    G: BackendGraph,
    communities: Iterable[Any],
    weight: Any = "weight",
    resolution: float = 1,
    *,
    device: str = "auto",
) -> float:
    """Compute the modularity of a partition.

    Parameters
    ----------
    G : networkx.Graph
        A graph, directed or not, with finite, non-negative weights.
    communities : iterable of set
        A partition of the nodes of `G`.
    weight : str or None, default "weight"
        The edge attribute that contains the weights. None ignores weights.
    resolution : float, default 1
        Higher values favor smaller communities.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    float
        The modularity at `resolution`.

    Raises
    ------
    NotImplementedError
        If `G` has no edges, or a weight or an argument is not supported.
    networkx.algorithms.community.quality.NotAPartition
        If `communities` is not a partition of the nodes.

    References
    ----------
    .. [1] M. E. J. Newman and M. Girvan, "Finding and evaluating community structure in networks",
       Physical Review E 69, 026113, 2004.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> nx.community.modularity(nx.Graph([(0, 1), (2, 3)]), [{0, 1}, {2, 3}], backend="gpucd")
    0.5
    """
    # Raise NotImplementedError before consuming `communities`: a fallback backend needs the iterator.
    graph = G.get_graph(weight, device)
    _check_resolution(resolution)
    if graph.n_edges == 0:
        raise NotImplementedError("Modularity is undefined in NetworkX if the total edge weight is 0.")
    communities = list(communities)
    sizes = list(map(len, communities))
    community_indices = np.repeat(np.arange(len(sizes)), sizes).tolist()
    label_by_node = dict(zip(chain.from_iterable(communities), community_indices, strict=True))
    if len(community_indices) != graph.n_vertices or not all(map(label_by_node.__contains__, G.source)):
        raise NotAPartition(G.source, communities)
    labels = np.fromiter(map(label_by_node.__getitem__, G.source), np.int64, graph.n_vertices)
    return score(graph, labels, resolution=resolution)


def _check_resolution(resolution: Any) -> None:
    if not (isinstance(resolution, Real) and 0 <= float(resolution) < inf):
        raise NotImplementedError(f"resolution must be a finite number >= 0; got {resolution!r}.")


class _Detection:
    """A detection that runs eagerly, since a generator would raise too late for NetworkX to fall back."""

    def __init__(
        self,
        detect: Callable[..., Partition],
        G: BackendGraph,
        weight: Any,
        resolution: float,
        seed: Any,
        device: str,
        metric: str = "modularity",
        theta: float = _DEFAULT_THETA,
    ) -> None:
        self._graph, self._resolution = G.get_graph(weight, device), resolution
        if metric not in ("modularity", "cpm"):
            raise NotImplementedError(f'metric must be "modularity" or "cpm"; got {metric!r}.')
        if theta != _DEFAULT_THETA:
            raise NotImplementedError(f"theta is not supported and must be {_DEFAULT_THETA}; got {theta!r}.")
        _check_resolution(resolution)
        self._nodes = np.fromiter(G.source, object, len(G.source))  # Graph.names may change the node types
        self._partition = detect(self._graph, metric, resolution, as_seed(seed))

    def get_communities(self, threshold: float, max_level: int | None) -> Communities:
        if max_level is None and threshold <= _DEFAULT_THRESHOLD:
            return self._as_sets(self._partition.labels)
        if max_level is not None and max_level <= 0:
            problem = f" argument must be a positive integer or None; got {max_level}."
            raise InputError(Argument("max_level"), problem)
        *_, labels = islice(self._iterate_levels(threshold), max_level)
        return self._as_sets(labels)

    def iterate_partitions(self, threshold: float) -> Iterator[Communities]:
        return (self._as_sets(labels) for labels in self._iterate_levels(threshold))

    def _iterate_levels(self, threshold: float) -> Iterator[np.ndarray]:
        """Yield levels through the first whose gain is at most `threshold`; all levels by default."""
        get_score = partial(score, self._graph, resolution=self._resolution)
        previous = np.arange(len(self._nodes))
        for labels in self._partition.levels:
            yield labels
            if threshold > _DEFAULT_THRESHOLD and get_score(labels) - get_score(previous) <= threshold:
                return
            previous = labels

    def _as_sets(self, labels: np.ndarray) -> Communities:
        members = iter(self._nodes[np.argsort(labels, kind="stable")].tolist())
        return [set(islice(members, size)) for size in np.bincount(labels).tolist()]
