"""Intra- and inter-cluster edge densities, with and without weights. Loops are ignored."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._metrics import (
    CommunityWeights,
    compute_community_weights,
    count_edges_between,
    count_side_sizes,
    drop_loops,
)
from gpucd._utils.errors import InputError
from gpucd._utils.validation import check_choice
from gpucd.assessment.mean_densities import build_calculator
from gpucd.assessment.orientation import count_joinable_pairs, list_cut_edges
from gpucd.graph import UNDIRECTED, Graph, as_graph
from gpucd.partition import Partition, align_labels_with_names, drop_unlabeled


class WeightedDensities(NamedTuple):
    """The mean weight per pair of vertices. The fields are named as in `Densities`."""

    cluster_densities: np.ndarray
    density: float
    mean_intra: float
    mean_inter: float
    gamma: float
    inequalities_hold: bool


@dataclass(frozen=True, eq=False, repr=False)
class Densities:
    """The result of `densities`. Arrays have one entry per cluster, largest cluster first.

    Pairs of vertices are ordered in a directed graph, and have a row and a column in a bipartite one.

    Attributes
    ----------
    graph : Graph
        The input graph.
    partition : Partition
        The input labels.
    cluster_names : numpy.ndarray
        The label of each cluster in the input.
    sizes, internal_edges, cut_edges : numpy.ndarray
        The number of vertices, internal edges and edges to or from other clusters.
    cluster_densities : numpy.ndarray
        The density of each cluster; NaN for one without pairs unless ``singletons="zero"``.
    density : float
        The fraction of all vertex pairs that are edges.
    mean_intra, mean_inter : float
        The mean density over clusters, and over pairs of clusters.
    gamma : float
        ``mean_intra - mean_inter``.
    inequalities_hold : bool
        Whether ``mean_inter < density < mean_intra``.
    singletons : str
        The argument of `densities`.
    weighted : WeightedDensities or None
        The densities with each edge counted by its weight; None if the graph has no weights.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> gpucd.densities(graph, truth).internal_edges.tolist()
    [10, 10, 10, 10]
    """

    graph: Graph
    partition: Partition
    cluster_names: np.ndarray
    sizes: np.ndarray
    internal_edges: np.ndarray
    cut_edges: np.ndarray
    cluster_densities: np.ndarray
    density: float
    mean_intra: float
    mean_inter: float
    gamma: float
    inequalities_hold: bool
    singletons: str = field(default="exclude", kw_only=True)
    weighted: WeightedDensities | None = field(default=None, kw_only=True)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self.partition.n_communities

    @cached_property
    def inter_densities(self) -> Any:
        """The density between each two clusters, as a SciPy CSR array with no diagonal.

        A row has the sources of a directed graph, or the row vertices of a bipartite one.
        """
        from scipy.sparse import csr_array

        graph, labels, k = self.graph, self.partition.device_labels, self.n_clusters
        if graph.kind == UNDIRECTED:
            matrix = count_edges_between(graph, labels, k)
        else:
            sources, targets, _ = list_cut_edges(graph, labels)
            matrix = csr_array((np.ones(len(sources)), (sources, targets)), shape=(k, k))
        row_sizes, column_sizes = (
            count_side_sizes(graph, labels, k) if graph.is_bipartite else [self.sizes] * 2
        )
        pair_counts = column_sizes.astype(np.float64).take(matrix.indices)
        pair_counts *= np.repeat(row_sizes, np.diff(matrix.indptr))
        matrix.data = np.divide(matrix.data, pair_counts, out=pair_counts)
        matrix.sort_indices()
        return matrix

    def __repr__(self) -> str:
        return (
            f"<Densities of {self.n_clusters:,} clusters: {self.mean_intra:.4g} inside, "
            f"{self.density:.4g} overall, {self.mean_inter:.4g} between>"
        )


def densities(
    graph: Any, labels: Any, *, singletons: str = "exclude", missing: str = "raise", device: str = "auto"
) -> Densities:
    """Compute the intra- and inter-cluster densities that `assess` reports, without its tests.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict is matched by name; an array or list by position.
    singletons : {"exclude", "zero"}, default "exclude"
        Whether a cluster of one vertex is omitted from the mean density or counts as 0.
    missing : {"raise", "drop"}, default "raise"
        If `labels` lacks vertices, has other names or contains NaN or None, whether to raise or to use the
        subgraph of the labeled vertices.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Densities
        The densities per cluster and their means, by edge count and by weight. Loops are ignored.

    Raises
    ------
    ValueError
        If the graph has fewer than 2 vertices, or `labels` does not match them.

    References
    ----------
    .. [1] P. Miasnikof, "Clustering quality", lecture at the 7th Winter School on Data Analytics, 2022.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.densities(graph, list("aaabbb"))
    <Densities of 2 clusters: 1 inside, 0.4667 overall, 0.1111 between>
    """
    check_choice("singletons", singletons, ("exclude", "zero"))
    graph, labels, _ = drop_unlabeled(as_graph(graph, device), labels, missing)
    backend, n = graph.backend, graph.n_vertices
    if n < 2:
        raise InputError(f"The graph must have at least 2 vertices; got {n}.")
    if graph.n_rows in (0, n):
        raise InputError(f"The graph must have rows and columns; got {graph.n_rows} x {graph.n_columns}.")
    codes, names = align_labels_with_names(labels, graph)
    k = len(names)
    with backend.activate():
        sizes = backend.to_host(backend.xp.bincount(codes, minlength=k))
        simple = drop_weights(graph)
        counts = compute_community_weights(simple, codes, k)
        figures, weighted = _compute_densities(simple, codes, sizes, counts, singletons), None
        if graph.is_weighted:
            loopless = drop_loops(graph)
            weights = compute_community_weights(loopless, codes, k)
            weighted = _compute_densities(loopless, codes, sizes, weights, singletons)
    partition = Partition.from_device(codes, k, graph, None, None)
    unit = 1 if simple.csr.weights is None else 2  # a reciprocal pair has the largest weight
    per_cluster = (
        names,
        sizes,
        (counts.internal * unit).astype(np.int64) // 2,
        (counts.cut * unit).astype(np.int64),
    )
    return Densities(
        graph, partition, *per_cluster, **figures._asdict(), singletons=singletons, weighted=weighted
    )


def drop_weights(graph: Graph) -> Graph:
    """Return the graph of the same kind without weights and loops."""
    if graph.is_directed:
        return Graph(drop_loops(graph), weight=None) if graph.is_weighted else drop_loops(graph)
    return Graph.from_data(graph.data._replace(csr=graph.drop_weights_and_loops().csr), graph.backend)


def _compute_densities(
    graph: Graph, labels: Array, sizes: np.ndarray, weights: CommunityWeights, singletons: str
) -> WeightedDensities:
    """Return the densities of a loopless graph, whose sums by cluster are `weights`."""
    calculator, n = build_calculator(graph, labels, sizes, singletons), graph.n_vertices
    mean_inter = float(calculator.compute_means(labels.reshape(1, n))[0, 1])
    pair_counts, singleton_divisor = calculator.pair_counts, np.inf if singletons == "zero" else np.nan
    cluster_densities = weights.internal / np.where(pair_counts > 0, 2 * pair_counts, singleton_divisor)
    defined = cluster_densities[~np.isnan(cluster_densities)]
    mean_intra = float(defined.mean()) if len(defined) else math.nan
    density = float(weights.volumes.sum()) / (2 * count_joinable_pairs(graph, np.ones(n, bool)))
    tolerance, unit = calculator.get_tolerance(density), calculator.density_unit
    inequalities_hold = bool(mean_inter + tolerance < density < mean_intra - tolerance)
    means = density * unit, mean_intra * unit, mean_inter * unit, (mean_intra - mean_inter) * unit
    return WeightedDensities(cluster_densities * unit, *means, inequalities_hold)
