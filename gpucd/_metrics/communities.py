"""Per-community statistics. Labels are int32 values below `count`, on the graph's device."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, compute_offsets
from gpucd._engine import Batch, stack_graphs
from gpucd.graph import Graph


class CommunityWeights(NamedTuple):
    """Each community's volume in two parts, on the host, in units of the graph's largest weight."""

    internal: np.ndarray  # an edge counts from both ends, and so does a loop
    cut: np.ndarray

    @property
    def volumes(self) -> np.ndarray:
        return self.internal + self.cut

    @property
    def mixing(self) -> float:
        """The fraction of the weight that lies between communities; NaN without edges."""
        return float(self.cut.sum() / ((self.internal.sum() + self.cut.sum()) or math.nan))

    @property
    def conductances(self) -> np.ndarray:
        """Each cut over the smaller of the volumes on its two sides; NaN where that is 0."""
        volumes = self.volumes
        if len(volumes):
            largest = int(volumes.argmax())  # no other volume can exceed that of its complement
            volumes[largest] = min(volumes[largest], volumes[:largest].sum() + volumes[largest + 1 :].sum())
        return self.cut / np.where(volumes > 0, volumes, np.nan)

    @property
    def min_conductance(self) -> float:
        return float(np.fmin.reduce(self.conductances, initial=math.nan))


def drop_loops(graph: Graph) -> Graph:
    """Return the graph without its loops, which shares the other arrays."""
    if graph.csr.loops is None:
        return graph
    return Graph.from_data(graph.data.map_csr(lambda csr: csr._replace(loops=None)), graph.backend)


def compute_community_weights(graph: Graph, labels: Array, count: int) -> CommunityWeights:
    """Sum in floats, since fixed point would lose the precision of a community with only small weights."""
    backend, (indptr, indices, weights, loops) = graph.backend, graph.csr
    with backend.activate():
        if graph.n_edges == 0:
            return CommunityWeights(np.zeros(count), np.zeros(count))
        maxima = [float(array.max()) for array in (weights, loops) if array is not None and len(array)]
        unit = max([*maxima, float(weights is None)])
        sums = backend.split_row_weights(indptr, indices, weights, unit, labels)
        if loops is not None:
            internal = sums[0]
            internal += 2 * (loops / unit)
        return CommunityWeights(*backend.to_host(backend.sum_floats_by_label(labels, sums, count)))


def count_side_sizes(graph: Graph, labels: Array, count: int) -> np.ndarray:
    """Return the number of rows and the number of columns in each community of a bipartite graph."""
    sides = np.split(graph.backend.to_host(labels), [graph.n_rows or 0])
    return np.array([np.bincount(side, minlength=count) for side in sides])


def count_edges_between(graph: Graph, labels: Array, count: int) -> Any:
    """Return the edge count between each two communities, as a SciPy CSR array with an empty diagonal."""
    return build_quotient_matrix(graph.drop_weights_and_loops(), labels, count)


def build_quotient_matrix(graph: Graph, labels: Array, count: int) -> Any:
    """Like `count_edges_between`, but sum the engine's fixed-point weights."""
    with graph.backend.activate():
        return build_batch_quotient(stack_graphs([graph]), labels, count)


def build_batch_quotient(batch: Batch, labels: Array, count: int) -> Any:
    """Like `build_quotient_matrix`, for the arc weights of a single job. Its device must be active."""
    from scipy.sparse import csr_array

    if not batch.arc_counts[0]:
        return csr_array((count, count), dtype=np.int64)
    starts, ends, neighbors, weights = map(batch.backend.to_host, batch.build_quotient(labels, count))
    indptr = compute_offsets(ends - starts)
    arcs: Any = slice(indptr[-1])
    if not np.array_equal(starts, indptr[:-1]):  # rows may have gaps between them
        arcs = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], ends - starts)
    if indptr[-1] < 2**31:
        indptr = indptr.astype(np.int32)  # or SciPy widens the indices to match
    return csr_array((weights[arcs], neighbors[arcs], indptr), shape=(count, count))


def count_components(graph: Graph, labels: Array, count: int) -> np.ndarray:
    """Return the number of connected components of each community."""
    backend, xp = graph.backend, graph.backend.xp
    with backend.activate():
        components = stack_graphs([graph]).evaluate_labels(labels, split=True)
        component_labels = xp.empty(int(components.counts[0]), np.int32)
        component_labels[components.labels] = labels
        return backend.to_host(xp.bincount(component_labels, minlength=count))
