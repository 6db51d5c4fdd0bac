"""Many graphs in one pair of CSR arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from gpucd._backend import Array, Backend
from gpucd.graph.core import Graph
from gpucd.graph.csr import Csr, GraphData
from gpucd.graph.kinds import DIRECTED, UNDIRECTED
from gpucd.graph.merging import symmetrize_out_csr


@dataclass(frozen=True, eq=False)
class GraphBatch:
    """`count` simple unweighted graphs. Vertex v of graph g has the row ``g * n_vertices + v``."""

    backend: Backend
    count: int
    n_vertices: int
    indptr: Array  # int64, over all rows
    indices: Array  # int32, local to each graph; sorted within each row; the out-edges if directed
    kind: str = field(default=UNDIRECTED, kw_only=True)
    n_rows: int | None = field(default=None, kw_only=True)  # of each bipartite graph

    @cached_property
    def arc_offsets(self) -> np.ndarray:
        if self.count == 1:
            return np.array([0, len(self.indices)])
        with self.backend.activate():
            return self.backend.to_host(self.indptr[:: self.n_vertices].copy())

    @cached_property
    def graphs(self) -> list[Graph]:
        """The graphs of the batch, whose arrays are views of shared ones."""
        with self.backend.activate():
            if self.kind == DIRECTED:
                contents = self._symmetrize()
            else:
                contents = [GraphData(csr, n_rows=self.n_rows) for csr in self._split_rows()]
        return [Graph.from_data(data, self.backend) for data in contents]

    def _split_rows(self, weights: Array | None = None) -> list[Csr]:
        xp, n = self.backend.xp, self.n_vertices
        if self.count == 1:
            return [Csr(self.indptr, self.indices, weights, None)]
        indptrs = xp.zeros((self.count, n + 1), np.int64)
        xp.subtract(self.indptr[1:].reshape(-1, n), self.indptr[:-1:n].reshape(-1, 1), out=indptrs[:, 1:])
        return [
            Csr(
                indptrs[index], self.indices[start:end], None if weights is None else weights[start:end], None
            )
            for index, (start, end) in enumerate(pairwise(self.arc_offsets.tolist()))
        ]

    def _symmetrize(self) -> list[GraphData]:
        """Add up the two directions of all graphs at once, as those of their disjoint union."""
        backend, n = self.backend, self.n_vertices
        first_rows = backend.xp.arange(self.count, dtype=np.int32) * n
        targets = backend.repeat_by_offsets(first_rows, self.indptr[::n].copy(), len(self.indices))
        targets += self.indices
        union = symmetrize_out_csr(backend, Csr(self.indptr, targets, None, None), None).csr
        sums = GraphBatch(backend, self.count, n, union.indptr, union.indices % n)._split_rows(union.weights)
        return [
            # Without a reciprocal pair, every weight is 1.
            GraphData(
                csr._replace(weights=None) if len(csr.indices) == 2 * len(out.indices) else csr, None, out
            )
            for csr, out in zip(sums, self._split_rows(), strict=True)
        ]
