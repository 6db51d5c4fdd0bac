"""The CSR storage format, and the construction steps that all input types share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpucd._backend import Array, Backend, is_cuda_array
from gpucd._backend.memory import check_memory
from gpucd._backend.protocol import Pairs
from gpucd._utils.errors import InputError
from gpucd._utils.validation import check_choice
from gpucd.graph.names import MAX_VERTICES as MAX_VERTICES
from gpucd.graph.names import as_read_only, get_item

_BUILD_BYTES_PER_VERTEX = 32


class Csr(NamedTuple):
    """Arcs in sorted rows, normally both of each edge. Loops are stored separately, and no weight is zero."""

    indptr: Array  # int64
    indices: Array  # int32
    weights: Array | None  # float64 per arc; None when all are 1
    loops: Array | None  # float64 per vertex; None when there is no loop

    def to_backend(self, backend: Backend) -> "Csr":
        return Csr._make(None if array is None else backend.to_device(array) for array in self)

    def get_arc_sources(self, backend: Backend) -> Array:
        """Return the int32 row of each arc."""
        vertices = backend.xp.arange(len(self.indptr) - 1, dtype=np.int32)
        return backend.repeat_by_offsets(vertices, self.indptr, len(self.indices))

    def select_vertices(self, backend: Backend, vertices: Array) -> "Csr":
        """Return the subgraph induced by the ascending indices `vertices`."""
        xp = backend.xp
        new_indices = xp.full(len(self.indptr) - 1, -1, np.int32)
        new_indices[vertices] = xp.arange(len(vertices), dtype=np.int32)
        sources, targets = new_indices.take(self.get_arc_sources(backend)), new_indices.take(self.indices)
        arcs = xp.flatnonzero((sources >= 0) & (targets >= 0))
        indptr = xp.searchsorted(arcs, xp.concatenate([self.indptr[vertices], self.indptr[-1:]]))
        weights = None if self.weights is None else drop_unit_weights(self.weights[arcs])
        loops = self.loops[vertices] if self.loops is not None and self.loops[vertices].any() else None
        return Csr(indptr.astype(np.int64), targets[arcs], weights, loops)

    def list_arcs(self, backend: Backend) -> Pairs:
        return Pairs(self.get_arc_sources(backend), self.indices, self.weights)

    def list_edges(self, backend: Backend) -> Pairs:
        """Return each non-loop edge of a symmetric CSR, with the smaller endpoint first."""
        arcs = self.list_arcs(backend)
        return arcs.select(backend.to_selector(arcs.rows < arcs.columns))

    def drop_weights(self) -> "Csr":
        return self._replace(
            weights=None, loops=None if self.loops is None else (self.loops > 0).astype(float)
        )


class PointSet(NamedTuple):
    """The points of a nearest-neighbor graph, and the rule that joined them."""

    coordinates: np.ndarray  # on the host, a row per vertex
    k: int | None  # None if unknown, as in a subgraph, where a point may have lost neighbors
    metric: str

    def select_rows(self, rows: np.ndarray) -> "PointSet":
        k = self.k if len(rows) == len(self.coordinates) else None
        return PointSet(as_read_only(self.coordinates[rows]), k, self.metric)


class GraphData(NamedTuple):
    """The contents of a Graph."""

    csr: Csr  # symmetric; for a directed graph, the sum of both directions
    names: np.ndarray | None = None
    out_csr: Csr | None = None  # the out-edges of a directed graph, with the loops of `csr`
    n_rows: int | None = None  # of a bipartite graph, whose row vertices come first
    point_set: PointSet | None = None

    def list_edges(self, backend: Backend) -> Pairs:
        return self.csr.list_edges(backend) if self.out_csr is None else self.out_csr.list_arcs(backend)

    def to_backend(self, backend: Backend) -> "GraphData":
        return self.map_csr(lambda csr: csr.to_backend(backend))

    def map_csr(self, convert: Callable[[Csr], Csr]) -> "GraphData":
        out_csr = None if self.out_csr is None else convert(self.out_csr)
        return self._replace(csr=convert(self.csr), out_csr=out_csr)


class EdgeRecords(NamedTuple):
    """Unmerged input edges, as device arrays of vertex indices in [0, n)."""

    n: int
    sources: Array
    targets: Array
    weights: Array | None
    names: np.ndarray | None

    def format_edge(self, u: Array, v: Array) -> str:
        endpoints = (int(end) if self.names is None else get_item(self.names, int(end)) for end in (u, v))
        return "({!r}, {!r})".format(*endpoints)


def check_vertex_count(backend: Backend, n: int) -> None:
    if n > MAX_VERTICES:
        raise InputError(f"The number of vertices must be at most {MAX_VERTICES:,}; got {n:,}.")
    check_memory(backend, n * _BUILD_BYTES_PER_VERTEX, f"{n:,} vertices")


def as_weights(backend: Backend, values: Array) -> Array:
    """Return a float64 copy of `values` on the device of `backend`."""
    if values.dtype.kind not in "biufO":
        raise InputError(f"Weights must be real numbers; got dtype {values.dtype}.")
    if is_cuda_array(values):
        return backend.to_float64(backend.to_device(values))
    try:
        return backend.to_device(values.astype(np.float64))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"Weights must be real numbers ({error}).", remedy="Fix or drop that edge."
        ) from None


def are_positive_and_finite(weights: Array) -> bool:
    return len(weights) == 0 or bool((weights.min() > 0) & (weights.max() < np.inf))


def drop_unit_weights(weights: Array | None) -> Array | None:
    return None if weights is None or (weights == 1).all() else weights


def check_merge_rule(parameter: str, rule: str | None) -> None:
    if rule is not None:
        check_choice(parameter, rule, ("sum", "max"))
