"""Random graphs with the same degrees, trees and weights, and their optimized modularity."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gpucd._backend.arrays import Array, compute_offsets
from gpucd._backend.protocol import Pairs
from gpucd._engine import MAX_BATCH_VERTICES, Batch, Optimizer, split_to_fit, stack_graphs
from gpucd._utils.progress import Report, ignore_progress, scale_progress
from gpucd.assessment.orientation import count_joinable_pairs
from gpucd.detection import get_optimizer, solve
from gpucd.detection.optimizers import Partitioner
from gpucd.graph import Graph
from gpucd.qualities import get_quality

OPTIMIZER = get_optimizer("leiden")  # the test is valid provided that the observed graph uses the same one
FAST_OPTIMIZER = get_optimizer("louvain")
SWAPS_PER_EDGE = 6
CALIBRATION_ROUNDS, MAX_ROUNDS = 4, 100
MAX_CALIBRATION_EDGES = (
    100_000  # beyond this, the acceptance rate of a sparse graph is estimated without a run
)
MAX_EDGES = 2**30
MAX_TREE_DEPTH = 4096  # the deeper part of a tree is rewired with the core
DEGREE_CLASSES_PER_DOUBLING = 1000  # the sum of two classes fits 16 bits


def optimize_modularities(
    batch: Batch,
    seeds: np.ndarray,
    report: Report = ignore_progress,
    optimizer: Optimizer | Partitioner = OPTIMIZER,
) -> np.ndarray:
    return solve(get_quality("modularity").bind(batch), optimizer, seeds, report).values


def compare_with_null(
    graph: Graph, graph_seeds: np.ndarray, seeds: np.ndarray, report: Report
) -> tuple[float, np.ndarray]:
    """Return the modularity that FAST_OPTIMIZER reaches on `graph` and on each random graph.

    ``graph_seeds[0]`` calibrates the swaps; ``seeds[0]`` is for `graph`.
    """
    observed = float(optimize_modularities(stack_graphs([graph]), seeds[:1], optimizer=FAST_OPTIMIZER)[0])
    model = NullModel(graph, int(graph_seeds[0]))
    if model.is_constant:
        return observed, np.full(len(seeds) - 1, observed)
    return observed, model.sample_modularities(graph_seeds[1:], seeds[1:], report, FAST_OPTIMIZER)


def compute_core_degrees(graph: Graph) -> np.ndarray:
    """Return each vertex's degree in the 2-core, which remains after leaves are removed repeatedly."""
    backend, xp, degrees = graph.backend, graph.backend.xp, graph.degrees
    leaves = np.flatnonzero(degrees == 1)
    if not len(leaves):
        return degrees
    # The sum of a leaf's remaining neighbors is its only neighbor.
    totals = xp.zeros(graph.n_arcs + 1, np.int64)
    xp.cumsum(graph.csr.indices, dtype=np.int64, out=totals[1:])
    neighbor_sums = np.diff(backend.to_host(totals[graph.csr.indptr]))
    for _ in range(MAX_TREE_DEPTH):
        parents = neighbor_sums[leaves]
        np.subtract.at(degrees, parents, 1)
        np.subtract.at(neighbor_sums, parents, leaves)
        degrees[leaves] = 0
        leaves = np.unique(parents[degrees[parents] == 1])
        if not len(leaves):
            break
    return degrees


def classify_degrees(degrees: np.ndarray) -> np.ndarray:
    """Return an int32 for each degree, whose sums rank the products of the degrees."""
    return (np.log2(np.maximum(degrees, 1)) * DEGREE_CLASSES_PER_DOUBLING).astype(np.int32)


class RewiringModel:
    """Random graphs from edge swaps in the 2-core, so that trees stay attached and no leaf is detached.

    A subclass sets the annotated attributes, and implements `_sample_batches`.
    """

    _edges: Array  # of the core, as `swap_edges` takes them
    _oriented_count: int
    _has_weights: bool
    rounds: int

    def __init__(self, graph: Graph) -> None:
        self._graph, self._backend, self._core_degrees = graph, graph.backend, compute_core_degrees(graph)
        self._indptr = graph.backend.to_device(compute_offsets(self._core_degrees))

    @property
    def is_constant(self) -> bool:
        """Whether every random graph is the graph itself."""
        return not len(self._edges) or (self.rounds == 0 and not self._has_weights)

    def _swap_edges(self, seeds: np.ndarray, rounds: int, has_ids: bool) -> tuple[Array, Array, int]:
        return self._backend.swap_edges(
            self._indptr, self._edges, self._oriented_count, seeds, rounds, has_ids
        )

    def _repeat_by_core_degree(self, values: Array) -> Array:
        return self._backend.repeat_by_offsets(values, self._indptr, 2 * len(self._edges))

    def _calibrate_rounds(self, seed: int) -> int:
        """Return the number of swap rounds, from the acceptance rate of a short run.

        Swaps are often rejected in dense graphs and at hubs. Above density 1/2, the non-edges must mix.
        """
        edge_count, degrees = len(self._edges), self._core_degrees.astype(np.float64)
        movable_count = min(edge_count, count_joinable_pairs(self._graph, degrees > 0) - edge_count)
        if movable_count == 0:
            return 0
        # Each of a swap's two new edges exists already with at most this probability, in a random graph.
        collision_rate = float(np.square(degrees).sum()) ** 2 / (2.0 * edge_count) ** 3
        if edge_count > MAX_CALIBRATION_EDGES and collision_rate < 0.1 and not self._oriented_count:
            return math.ceil(SWAPS_PER_EDGE / (1 - 2 * collision_rate))
        swap_count = self._swap_edges(np.array([seed]), CALIBRATION_ROUNDS, has_ids=False)[2]
        rounds = SWAPS_PER_EDGE * movable_count * CALIBRATION_ROUNDS / max(2 * swap_count, 1)
        return min(math.ceil(rounds), MAX_ROUNDS)

    def _sample_batches(self, seeds: np.ndarray) -> Iterator[tuple[np.ndarray, Batch]]:
        """Yield batches with one random graph per seed in total, each with the indices of its seeds."""
        raise NotImplementedError

    def sample_modularities(
        self,
        graph_seeds: np.ndarray,
        seeds: np.ndarray,
        report: Report,
        optimizer: Optimizer | Partitioner = OPTIMIZER,
    ) -> np.ndarray:
        """Optimize modularity with `seeds` on the random graphs of `graph_seeds`, and return the values."""
        n, values, finished_count = self._graph.n_vertices, np.empty(len(seeds)), 0
        batch_size = min(
            self._backend.get_rewiring_batch_size(n, self._graph.n_arcs), MAX_BATCH_VERTICES // n
        )
        for first in range(0, len(seeds), batch_size):
            for jobs, batch in self._sample_batches(graph_seeds[first : first + batch_size]):
                step = scale_progress(
                    report, finished_count / len(seeds), (finished_count + len(jobs)) / len(seeds)
                )
                values[first + jobs] = optimize_modularities(batch, seeds[first + jobs], step, optimizer)
                finished_count += len(jobs)
                del batch  # before the next one is allocated
        return values


class NullModel(RewiringModel):
    """Random simple graphs with the degrees of the undirected `graph`.

    The core's weights keep their rank by the product of the endpoints' degrees, with random ties. Loops are
    unchanged.
    """

    def __init__(self, graph: Graph, seed: int) -> None:
        super().__init__(graph)
        backend, csr = graph.backend, graph.csr
        self._original, self._tree_arcs = stack_graphs([graph]), None
        sources, targets, weights = csr.get_arc_sources(backend), csr.indices, self._original.arc_weights
        if self._core_degrees.sum() < graph.n_arcs:
            is_core = backend.to_device(self._core_degrees > 0)
            is_core_arc = is_core[sources] & is_core[targets]
            arcs = Pairs(sources, targets, weights)
            self._tree_arcs = arcs.select(backend.to_selector(~is_core_arc))
            sources, targets, weights = arcs.select(backend.to_selector(is_core_arc))
        selector = backend.to_selector(sources < targets)
        self._edges = sources[selector].astype(np.int64) << 32 | targets[selector]
        self._oriented_count, self._has_weights = 0, weights is not None
        if weights is not None:
            self._classes = backend.to_device(classify_degrees(graph.degrees))
            edge_classes = (self._classes[sources[selector]] + self._classes[targets[selector]]).astype(
                np.uint16
            )
            self._sorted_weights = weights[selector][backend.xp.argsort(edge_classes, kind="stable")]
        self.rounds = self._calibrate_rounds(seed)

    def sample(self, seeds: np.ndarray) -> Batch:
        """Return a batch with one random graph per seed."""
        count = len(seeds)
        if not len(self._edges):
            return self._original.take(np.zeros(count, np.int64))
        neighbors, weights, _ = self._swap_edges(seeds, self.rounds, self._has_weights)
        if weights is not None:
            weights = self._assign_weights(neighbors.reshape(count, -1), weights.reshape(count, -1))
        if self._tree_arcs is not None:
            neighbors, weights = self._attach_trees(self._tree_arcs, neighbors.reshape(count, -1), weights)
        return self._original.replicate_rewired(count, neighbors, weights)

    def _assign_weights(self, neighbors: Array, edge_ids: Array) -> Array:
        """Return the weight of each rewired arc. Each row is one graph, whose edges have random ids."""
        xp, count, edge_count = self._backend.xp, len(neighbors), len(self._edges)
        offsets = xp.arange(count, dtype=np.int64).reshape(-1, 1) * edge_count
        edge_ids = (edge_ids + offsets).ravel()
        classes = xp.empty(count * edge_count, np.uint16)
        classes[edge_ids] = (
            (self._repeat_by_core_degree(self._classes) + self._classes[neighbors]).ravel().astype(np.uint16)
        )
        order = xp.argsort(classes.reshape(count, -1), axis=1, kind="stable") + offsets
        weights = xp.empty(len(classes), self._sorted_weights.dtype)
        weights[order.ravel()] = xp.tile(self._sorted_weights, count)
        return weights[edge_ids]

    def _attach_trees(
        self, trees: Pairs, neighbors: Array, weights: Array | None
    ) -> tuple[Array, Array | None]:
        """Merge the arcs of `trees` into the sorted rows of each rewired core."""
        backend, xp, count, n = self._backend, self._backend.xp, len(neighbors), len(self._core_degrees)
        offsets = xp.arange(count, dtype=np.int64).reshape(-1, 1) * n**2
        keys = offsets + neighbors
        keys += self._repeat_by_core_degree(xp.arange(n, dtype=np.int64) * n)
        tree_keys = (offsets + trees.rows.astype(np.int64) * n + trees.columns).ravel()
        positions = xp.searchsorted(keys.ravel(), tree_keys) + xp.arange(len(tree_keys))
        del keys
        is_core_arc = xp.ones(count * self._graph.n_arcs, bool)
        is_core_arc[positions] = False
        core_arcs = backend.to_selector(is_core_arc)

        def merge(core_values: Array, tree_values: Array) -> Array:
            values = xp.empty(len(is_core_arc), core_values.dtype)
            values[core_arcs], values[positions] = core_values, xp.tile(tree_values, count)
            return values

        return merge(neighbors.ravel(), trees.columns), None if weights is None else merge(
            weights, trees.weights
        )

    def _sample_batches(self, seeds: np.ndarray) -> Iterator[tuple[np.ndarray, Batch]]:
        batch = self.sample(seeds)
        for low, high in split_to_fit(self._backend, batch.vertex_counts, batch.arc_counts):
            yield np.arange(low, high), batch.take(np.arange(low, high))
