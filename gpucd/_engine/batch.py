"""Jobs in concatenated arrays, so that one launch serves them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.arrays import Array, PerJob, compute_offsets
from gpucd._backend.limbs import LIMB_VALUES, limbs_to_float
from gpucd._engine.devices import get_device_engine
from gpucd._engine.fixed_point import QuantizedGraph, quantize_edges, quantize_graph, quantize_vector
from gpucd._engine.level import Level, is_identity, sum_ranges, take_vertices
from gpucd._engine.solution import Solution
from gpucd._engine.terms import (
    add_terms,
    get_side_terms,
    get_strength_terms,
    multiply_terms,
    multiply_weights,
    pack_terms,
)
from gpucd.graph import UNDIRECTED, Graph, GraphBatch

_PER_JOB_FIELDS = "graph_indices", "exponents", "total_edge_weights", "total_loop_weights", "is_rounded"


@dataclass(eq=False)
class Batch:
    """A graph for each job, with fixed-point weights. The vertex weights are initially the strengths."""

    backend: Backend
    level: Level  # private to the engine
    get_graphs: Callable[[], list[Graph]]  # the distinct graphs, in the order in which their arcs are stored
    graph_indices: PerJob  # into get_graphs()
    exponents: PerJob  # an integer weight is the real one times 2 ** exponent
    total_edge_weights: PerJob  # excluding loops
    total_loop_weights: PerJob
    is_rounded: PerJob
    kind: str = UNDIRECTED  # of the graphs. The arcs of a directed one are the sums of both directions.

    @property
    def job_count(self) -> int:
        return len(self.exponents)

    @property
    def vertex_counts(self) -> PerJob:
        return self.level.sizes

    @property
    def arc_counts(self) -> PerJob:
        return self.level.arcs

    @property
    def pair_counts(self) -> PerJob:
        return self.level.sizes * (self.level.sizes - 1) // 2

    @property
    def arc_weights(self) -> Array | None:
        """The integer weight of each stored arc, or None if all are 1."""
        return self.level.weights

    @property
    def vertex_weights(self) -> Array:
        """The int64 weight of each vertex. `Objective.compute_pair_penalties` takes sums of them."""
        return self.level.vertex_weights

    @property
    def degrees(self) -> Array:
        return self.level.ends - self.level.starts

    @property
    def pinned(self) -> Array | None:
        """The uint8 mask of the vertices that may not change community, or None."""
        return self.level.pinned

    def take(self, jobs: PerJob) -> Batch:
        """Return the batch of `jobs`, which may repeat. It shares the arcs."""
        if is_identity(jobs, self.job_count):
            return self
        level, take = self.level, partial(self.take_vertices, jobs=jobs)
        level = replace(
            level,
            offsets=compute_offsets(level.sizes[jobs]),
            arcs=level.arcs[jobs],
            starts=take(level.starts),
            ends=take(level.ends),
            vertex_weights=take(level.vertex_weights),
            pinned=None if level.pinned is None else take(level.pinned),
        )
        return replace(self, level=level, **{name: getattr(self, name)[jobs] for name in _PER_JOB_FIELDS})

    def take_vertices(self, values: Array, jobs: PerJob) -> Array:
        """Return the per-vertex `values` of `jobs`. The result may be a view."""
        return take_vertices(self.backend, values, self.level.offsets, jobs)

    @cached_property
    def unit_weight_batch(self) -> Batch:
        """The same jobs with every vertex weight equal to 1."""
        return self._replace_level(vertex_weights=self.backend.xp.ones(self.level.vertex_count, np.int64))

    def with_vertex_weights(self, graph_weights: list[Array]) -> tuple[Batch, PerJob, PerJob]:
        """Return the jobs with the non-negative `graph_weights`, one array for each distinct graph.

        Also returns each job's binary exponent of those weights, and its sum of a_u * a_v over all pairs.
        """
        backend, xp = self.backend, self.backend.xp
        quantized = [quantize_vector(backend, weights) for weights in graph_weights]
        job_weights, scales = zip(*(quantized[index] for index in self.graph_indices), strict=True)
        exponents, dtypes = zip(*scales, strict=True)
        weights, totals = xp.concatenate(job_weights), xp.stack([array.sum() for array in job_weights])
        limbs = backend.sum_squares(np.arange(len(totals) + 1), totals)
        limbs -= backend.sum_squares(self.level.offsets, weights)
        batch = self._replace_level(vertex_weights=weights, has_wide_vertex_weights=np.int64 in dtypes)
        return batch, np.array(exponents), limbs_to_float(limbs) / 2

    def with_strength_terms(self) -> Batch:
        """Return these directed or bipartite jobs with the out- and in-strengths as their two terms."""
        return self._with_terms([get_strength_terms(graph).packed for graph in self.get_graphs()])

    def with_side_terms(self) -> Batch:
        """Return these bipartite jobs with weights whose product is 1 for a row and a column, and else 0."""
        ones = ((graph, self.backend.xp.ones(graph.n_vertices, np.int64)) for graph in self.get_graphs())
        return self._with_terms([pack_terms(*get_side_terms(graph, weights)) for graph, weights in ones])

    def _with_terms(self, graph_weights: list[Array]) -> Batch:
        weights = self._concatenate_for_jobs(graph_weights)
        return self._replace_level(vertex_weights=weights, has_wide_vertex_weights=True, term_count=2)

    def _concatenate_for_jobs(self, graph_values: list[Array]) -> Array:
        offsets = compute_offsets(np.array([len(values) for values in graph_values]))
        return take_vertices(
            self.backend, self.backend.xp.concatenate(graph_values), offsets, self.graph_indices
        )

    def compute_exact_expected_coverage(self, solution: Solution) -> PerJob | None:
        """Return the sum of out-strength times in-strength over the communities, as fractions of the total.

        Return None unless the vertex weights are rounded strength terms. Otherwise `pair_weight` is exact.
        """
        backend, xp = self.backend, self.backend.xp
        graphs = self.get_graphs() if self.level.term_count == 2 else []
        terms = [get_strength_terms(graph) for graph in graphs]
        if not any(graph_terms.is_rounded for graph_terms in terms):
            return None
        offsets = compute_offsets(solution.counts)
        labels = backend.copy_ranges(solution.labels, solution.offsets[:-1], self.vertex_counts, offsets[:-1])
        sums = [xp.zeros(int(offsets[-1]), np.uint64) for _ in range(2)]
        for term, term_sums in enumerate(sums):
            strengths = self._concatenate_for_jobs([graph_terms.exact[term] for graph_terms in terms])
            xp.add.at(term_sums, labels, strengths.view(np.uint64))
        products = sums[0].astype(np.float64) * sums[1].astype(np.float64)
        totals = np.array([max(graph_terms.total, 1) for graph_terms in terms], float)[self.graph_indices]
        return backend.to_host(backend.sum_segments(products, backend.to_device(offsets))) / totals**2

    def with_arc_weights(self, graph_weights: list[Array], graph_totals: list[int]) -> Batch:
        """Return the jobs with other int64 arc weights and total edge weights, given per distinct graph."""
        batch = self._replace_level(weights=self.backend.xp.concatenate(graph_weights), weight_type=np.int64)
        batch.total_edge_weights = np.array(graph_totals)[self.graph_indices]
        return batch

    def with_pinned(self, pinned: Array) -> Batch:
        return self._replace_level(pinned=pinned)

    def isolate_components(self, mask: Array) -> Batch:
        """Return this single job without the arcs of the vertices in `mask`, a union of components."""
        starts = self.level.starts
        ends = self.backend.xp.where(mask, starts, self.level.ends)
        return self._replace_level(ends=ends, arcs=np.array([int((ends - starts).sum())]))

    def with_precise_edge_weights(self) -> Batch:
        """Return the jobs without the loops that have cost their edges precision, if there are any."""
        if not (self.is_rounded & (self.total_loop_weights > 0)).any():
            return self
        graphs = self.get_graphs()
        return _stack([graphs[index] for index in self.graph_indices], self.level.pinned, quantize_edges)

    def replicate_rewired(self, count: int, neighbors: Array, weights: Array | None) -> Batch:
        """Return `count` jobs with the degrees and loops of this single job, and consecutive given arcs."""
        xp, level, arc_count = self.backend.xp, self.level, int(self.level.arcs[0])
        first_arcs = xp.arange(count, dtype=np.int64).reshape(-1, 1) * arc_count
        rewired = replace(
            level,
            offsets=np.arange(count + 1) * level.vertex_count,
            arcs=np.full(count, arc_count),
            starts=(first_arcs + level.starts).ravel(),
            ends=(first_arcs + level.ends).ravel(),
            neighbors=neighbors,
            weights=weights,
            vertex_weights=xp.tile(level.vertex_weights, count),
        )
        if weights is not None:
            rewired.vertex_weights += _sum_rows(xp, rewired) - xp.tile(_sum_rows(xp, level), count)
        columns = {name: getattr(self, name).repeat(count) for name in _PER_JOB_FIELDS}
        return replace(self, level=rewired, get_graphs=list, **columns)

    def _replace_level(self, **fields: Any) -> Batch:
        return replace(self, level=replace(self.level, **fields))

    def _sum_by_job(self, values: Array) -> PerJob:
        offsets = self.backend.to_device(self.level.offsets)
        return self.backend.to_host(sum_ranges(self.backend.xp, values, offsets[:-1], offsets[1:]))

    def sum_vertex_weights(self) -> PerJob:
        return self._sum_by_job(self.level.vertex_weights)

    def square_total_vertex_weights(self) -> PerJob:
        """Return the product of the vertex weights, summed over all ordered pairs including equal ones."""
        totals = self.sum_vertex_weights()
        return multiply_weights(totals, totals, self.level.term_count)

    def sum_squared_vertex_weights(self) -> PerJob:
        """Return the sum of each vertex weight's product with itself."""
        level = self.level
        if level.vertex_weight_squares is None and level.term_count == 2:
            level.vertex_weight_squares = self._sum_by_job(multiply_terms(level.vertex_weights)).astype(float)
        elif level.vertex_weight_squares is None:
            limbs = self.backend.sum_squares(level.offsets, level.vertex_weights)
            level.vertex_weight_squares = limbs_to_float(limbs)
        return level.vertex_weight_squares

    def compute_vertex_weight_skews(self, vertex_counts: PerJob) -> PerJob:
        """Return mean(size ** 2) / mean(size) ** 2 of the vertex weights, given the counts for the means."""
        level = self.level
        sizes = add_terms(level.vertex_weights, level.term_count)
        totals = add_terms(self.sum_vertex_weights(), level.term_count).astype(np.float64)
        squares = limbs_to_float(self.backend.sum_squares(level.offsets, sizes))
        return squares * vertex_counts / np.maximum(totals * totals, 1)

    def sum_squared_edge_weights(self) -> PerJob:
        """Return each job's exact sum, as Python integers if the batch is weighted."""
        if self.level.weights is None:
            return self.total_edge_weights
        offsets = compute_offsets(np.array([graph.n_arcs for graph in self.get_graphs()]))
        limbs = self.backend.sum_squares(offsets, self.level.weights.astype(np.int64, copy=False))
        return (limbs.astype(object) @ np.array(LIMB_VALUES, object) // 2)[self.graph_indices]

    def evaluate_labels(self, labels: Array, *, split: bool = False) -> Solution:
        """Return the solution with `labels`, each of which is below its job's vertex count.

        With `split`, each community is split into its connected components, which never lowers the objective.
        The components that contain pinned vertices stay together.
        """
        return get_device_engine(self.backend).evaluate_labels(self.level, labels, split=split)

    def build_solution_from_sums(self, internal_weight: PerJob, pair_weight: PerJob) -> Solution:
        """Return a hypothetical solution with these sums and no labels, for evaluating a quality."""
        labels = self.backend.xp.zeros(0, np.int32)
        return Solution(self.level.offsets, labels, self.vertex_counts, internal_weight, pair_weight)

    def rank_by_size(self, solution: Solution) -> Array:
        """Return the solution's labels, numbered in each job as those of a Partition are."""
        return get_device_engine(self.backend).rank_by_size(self.level, solution)

    def build_quotient(self, labels: Array, label_count: int) -> tuple[Array, Array, Array, Array]:
        """Return (starts, ends, neighbors, weights) of the loopless graph between a single job's labels."""
        return get_device_engine(self.backend).build_quotient(self.level, labels, label_count)


def _sum_rows(xp: Any, level: Level) -> Array:
    assert level.weights is not None
    return sum_ranges(xp, level.weights, level.starts, level.ends)


def stack_graphs(graphs: Sequence[Graph] | GraphBatch, pinned: Array | None = None) -> Batch:
    """Return one job for each graph. A graph that repeats is stored once, and a GraphBatch is not copied.

    The graphs must share a device, a kind and a weight type; see `split_into_batches`. `pinned` is a uint8
    mask over the vertices of all jobs.
    """
    if not isinstance(graphs, GraphBatch):
        return _stack(graphs, pinned, quantize_graph)
    assert graphs.kind == UNDIRECTED  # the others need their Graph objects
    jobs, arcs = np.arange(graphs.count), np.diff(graphs.arc_offsets)
    offsets = np.arange(graphs.count + 1) * graphs.n_vertices
    starts, ends = graphs.indptr[:-1], graphs.indptr[1:]
    weight_type = np.int32 if arcs.max() < 2**31 else np.int64
    level = Level(offsets, arcs, starts, ends, graphs.indices, None, ends - starts, pinned, weight_type)
    return Batch(graphs.backend, level, lambda: graphs.graphs, jobs, 0 * jobs, arcs // 2, 0 * jobs, jobs < 0)


def _stack(
    graphs: Sequence[Graph], pinned: Array | None, quantize: Callable[[Graph], QuantizedGraph]
) -> Batch:
    index_by_graph: dict[Graph, int] = {}
    jobs = np.array([index_by_graph.setdefault(graph, len(index_by_graph)) for graph in graphs])
    distinct = list(index_by_graph)
    backend = distinct[0].backend

    def concatenate(arrays: Sequence[Array]) -> Array:
        return arrays[0] if len(arrays) == 1 or arrays[0] is None else backend.xp.concatenate(arrays)

    sizes = np.array([graph.n_vertices for graph in distinct], np.int64)
    arcs = np.array([graph.n_arcs for graph in distinct], np.int64)
    offsets, indptr = compute_offsets(sizes), concatenate([graph.csr.indptr for graph in distinct])
    if len(jobs) == 1:
        starts, ends = indptr[:-1], indptr[1:]
    else:
        first_rows, first_arcs = offsets[jobs] + jobs, compute_offsets(arcs)[jobs]
        starts = backend.copy_ranges(indptr, first_rows, sizes[jobs], first_arcs)
        ends = backend.copy_ranges(indptr, first_rows + 1, sizes[jobs], first_arcs)
    weights, weight_types, strengths, *columns = zip(*map(quantize, distinct), strict=True)
    if strengths[0] is None:
        vertex_weights = ends - starts
    else:
        vertex_weights = take_vertices(backend, concatenate(strengths), offsets, jobs)
    rows = starts, ends, concatenate([graph.csr.indices for graph in distinct]), concatenate(weights)
    level = Level(compute_offsets(sizes[jobs]), arcs[jobs], *rows, vertex_weights, pinned, weight_types[0])
    exponents, edge_weights, loop_weights, is_rounded = (np.array(column)[jobs] for column in columns)
    totals = exponents, edge_weights, loop_weights, is_rounded
    return Batch(backend, level, lambda: distinct, jobs, *totals, kind=distinct[0].kind)
