"""Random directed and bipartite graphs with the same degrees, trees and weights."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpucd._backend import Array
from gpucd._engine import Batch, split_into_batches, stack_graphs
from gpucd.assessment.null_model import NullModel, RewiringModel, classify_degrees
from gpucd.assessment.orientation import JoinedPairs, list_joined_pairs
from gpucd.graph import UNDIRECTED, Graph
from gpucd.graph.csr import EdgeRecords
from gpucd.graph.merging import merge_out_edges, merge_undirected


def build_null_model(graph: Graph, seed: int) -> RewiringModel:
    return NullModel(graph, seed) if graph.kind == UNDIRECTED else OrientedNullModel(graph, seed)


class OrientedNullModel(RewiringModel):
    """Random simple graphs in which each vertex keeps its in-degree, out-degree and reciprocal degree.

    The edges of a bipartite graph lead from the rows to the columns. A reciprocal pair is rewired as one
    edge, and its two weights stay together. Weights keep their rank by the source's out-degree times the
    target's in-degree, with random ties. Trees and loops are unchanged.
    """

    def __init__(self, graph: Graph, seed: int) -> None:
        super().__init__(graph)
        backend, xp, pairs = graph.backend, graph.backend.xp, list_joined_pairs(graph)
        is_core = backend.to_device(self._core_degrees > 0)
        is_core_pair = is_core[pairs.sources] & is_core[pairs.targets]
        self._trees = pairs.select(backend.to_selector(~is_core_pair))
        segments = [xp.flatnonzero(is_core_pair & mask) for mask in (pairs.backward > 0, pairs.backward == 0)]
        self._core, self._oriented_count = pairs.select(xp.concatenate(segments)), len(segments[1])
        self._edges = self._core.sources.astype(np.int64) << 32 | self._core.targets
        self._has_weights = graph.is_weighted
        if self._has_weights:
            out_degrees, in_degrees = (
                np.bincount(backend.to_host(ends), minlength=graph.n_vertices)
                for ends in graph.list_edges()[:2]
            )
            self._out_classes = backend.to_device(classify_degrees(out_degrees))
            self._in_classes = backend.to_device(classify_degrees(in_degrees))
            is_reversed, order = self._rank_pairs(self._core.sources, self._core.targets)
            self._sorted_weights = [
                weights[order] for weights in self._exchange(is_reversed, *self._core[2:])
            ]
        self.rounds = self._calibrate_rounds(seed)

    def _exchange(self, mask: Array, first: Array, second: Array) -> tuple[Array, Array]:
        xp = self._backend.xp
        return xp.where(mask, second, first), xp.where(mask, first, second)

    def _rank_pairs(self, sources: Array, targets: Array) -> tuple[Array, Array]:
        """Return which pairs to reverse, and their order by degrees within each segment of the core.

        The source of a reciprocal pair is the vertex with the larger out-degree.
        """
        is_reciprocal = self._core.backward > 0
        is_reversed = is_reciprocal & (self._out_classes[sources] < self._out_classes[targets])
        sources, targets = self._exchange(is_reversed, sources, targets)
        classes = (
            self._out_classes[sources] + self._in_classes[targets] - (is_reciprocal.astype(np.int32) << 16)
        )
        return is_reversed, self._backend.xp.argsort(classes, kind="stable")

    def sample_graphs(self, seeds: np.ndarray) -> list[Graph]:
        """Return one random graph per seed."""
        backend, xp, edge_count = self._backend, self._backend.xp, len(self._edges)
        if not edge_count:
            return [self._graph] * len(seeds)
        arcs = self._swap_edges(seeds, self.rounds, has_ids=True)[:2]
        rows = self._repeat_by_core_degree(xp.arange(self._graph.n_vertices, dtype=np.int32))
        graphs = []
        for job in range(len(seeds)):
            neighbors, ids = (array[2 * edge_count * job : 2 * edge_count * (job + 1)] for array in arcs)
            out_arcs = backend.to_selector((rows < neighbors) == (ids >= 0))
            ids = xp.maximum(ids, ~ids)[out_arcs]
            sources, targets = xp.empty(edge_count, np.int32), xp.empty(edge_count, np.int32)
            sources[ids], targets[ids] = rows[out_arcs], neighbors[out_arcs]
            graphs.append(self._build_graph(self._assign_weights(sources, targets)))
        return graphs

    def _assign_weights(self, sources: Array, targets: Array) -> JoinedPairs:
        if not self._has_weights:
            return self._core._replace(sources=sources, targets=targets)
        is_reversed, order = self._rank_pairs(sources, targets)
        sources, targets = self._exchange(is_reversed, sources, targets)
        return JoinedPairs(sources[order], targets[order], *self._sorted_weights)

    def _build_graph(self, core: JoinedPairs) -> Graph:
        """Return the graph of `core`, the trees and the loops."""
        backend, xp, graph = self._backend, self._backend.xp, self._graph
        pairs = JoinedPairs._make(map(xp.concatenate, zip(core, self._trees, strict=True)))
        reciprocal = pairs.select(backend.to_selector(pairs.backward > 0))
        sources = xp.concatenate([pairs.sources, reciprocal.targets])
        targets = xp.concatenate([pairs.targets, reciprocal.sources])
        weights = xp.concatenate([pairs.forward, reciprocal.backward]) if self._has_weights else None
        records = EdgeRecords(graph.n_vertices, sources, targets, weights, None)
        if graph.is_bipartite:
            return Graph.from_data(
                graph.data._replace(csr=merge_undirected(backend, records, "max")), backend
            )
        data = merge_out_edges(backend, records, "max")
        return Graph.from_data(data.map_csr(lambda csr: csr._replace(loops=graph.csr.loops)), backend)

    def _sample_batches(self, seeds: np.ndarray) -> Iterator[tuple[np.ndarray, Batch]]:
        graphs = self.sample_graphs(seeds)
        for jobs in split_into_batches(graphs):
            yield np.array(jobs), stack_graphs([graphs[job] for job in jobs])
