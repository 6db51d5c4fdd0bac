"""Spectral clustering with the Bethe-Hessian, into connected communities."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import Array, PerJob, compute_offsets
from gpucd._engine.batch import Batch
from gpucd._engine.bethe_hessian import build_bethe_hessian
from gpucd._engine.kmeans import cluster_rows
from gpucd._engine.solution import Solution
from gpucd._engine.subspace import iter_embeddings
from gpucd._engine.tall_matrices import TallMatrices, find_group_maxima
from gpucd._utils.progress import Report

# A component is small, and a community of its own, if the largest one has this many times its vertices for
# each community. Otherwise every tiny clique would take an eigenvector.
SMALL_COMPONENT_RATIO = 10
ASSUMED_COUNT = 25  # replaces an estimated count in that rule


def cluster_spectrally(
    batch: Batch, seeds: PerJob, count: int | None, max_count: int, truncates: bool, report: Report
) -> tuple[Solution, PerJob]:
    """Return each job's communities, and its number of eigenvectors: `count`, or else an estimate.

    There is one community for each eigenvector, and one for each component that none of those is in. An
    estimate that reaches `max_count` stops there if `truncates`, and otherwise gives no eigenvector.
    """
    backend, offsets = batch.backend, batch.level.offsets
    components = batch.evaluate_labels(backend.xp.zeros(int(offsets[-1]), np.int32), split=True)
    jobs, counts = np.flatnonzero(batch.arc_counts), np.zeros(batch.job_count, np.int64)
    if not len(jobs):
        return components, counts
    algebra, labels = TallMatrices(batch.take(jobs)), components.labels.copy()
    is_large = _mark_large_components(algebra, components.take(backend, jobs), count or ASSUMED_COUNT)
    matrix = build_bethe_hessian(algebra, is_large)
    for embedding in iter_embeddings(matrix, seeds[jobs], count, max_count, truncates, report):
        is_included = algebra.take_rows(is_large, embedding.jobs)
        connected = _connect_clusters(embedding.algebra, cluster_rows(embedding), is_included)
        done, sources = jobs[embedding.jobs], embedding.algebra.batch.level.offsets
        backend.copy_ranges(connected, sources[:-1], np.diff(sources), out=(labels, offsets[done]))
        counts[done] = embedding.counts
    return batch.evaluate_labels(labels, split=True), counts


def _number_across_jobs(algebra: TallMatrices, solution: Solution) -> tuple[Array, Array]:
    """Return each vertex's community as an index into those of all jobs, and the size of each."""
    communities = solution.labels + algebra.broadcast(compute_offsets(solution.counts))
    return communities, algebra.xp.bincount(communities)


def _mark_large_components(algebra: TallMatrices, components: Solution, count: int) -> Array:
    indices, component_sizes = _number_across_jobs(algebra, components)
    sizes = component_sizes.take(indices)
    largest_sizes = sizes.take(algebra.find_maxima(sizes)).take(algebra.vertex_jobs)
    return (sizes > 1) & (sizes * (SMALL_COMPONENT_RATIO * count) > largest_sizes)


def _connect_clusters(algebra: TallMatrices, clusters: Array, is_included: Array) -> Array:
    """Return labels under which each cluster keeps its largest connected piece, its core.

    Every other piece joins an adjacent one, in rounds that at least halve their number, as in Boruvka's
    algorithm. A component without a core thus becomes one community.
    """
    batch, xp = algebra.batch, algebra.xp
    first_vertices = algebra.broadcast(batch.level.offsets)
    solution = batch.evaluate_labels(clusters, split=True)
    pieces, sizes = _number_across_jobs(algebra, solution)
    core_sizes = sizes.take(pieces) * is_included
    anchors = find_group_maxima(xp, first_vertices + clusters, len(clusters), core_sizes)
    anchors = anchors[anchors >= 0]  # a vertex of each core
    is_core = xp.zeros(len(sizes), bool)
    is_core[pieces.take(anchors)] = True
    sources, targets, weights = _list_arcs(algebra, xp.flatnonzero(~is_core.take(pieces)), first_vertices)
    indices = xp.arange(len(sizes), dtype=np.int64)
    while True:
        source_pieces, target_pieces = pieces.take(sources), pieces.take(targets)
        arcs = xp.flatnonzero((source_pieces != target_pieces) & ~is_core.take(source_pieces))
        if not len(arcs):
            break
        sources, targets, weights = sources.take(arcs), targets.take(arcs), weights.take(arcs)
        source_pieces, target_pieces = source_pieces.take(arcs), target_pieces.take(arcs)
        # The heaviest arc to a core, or else the highest piece. The only cycles are then mutual choices.
        priorities = xp.where(is_core.take(target_pieces), weights + len(sizes), target_pieces)
        choices = find_group_maxima(xp, source_pieces, len(sizes), priorities)
        parents = xp.where(choices < 0, indices, target_pieces.take(xp.maximum(choices, 0)))
        parents = xp.where(parents.take(parents) == indices, xp.maximum(parents, indices), parents)
        while not bool(((grandparents := parents.take(parents)) == parents).all()):
            parents = grandparents
        pieces = parents.take(pieces)
    return (pieces - algebra.broadcast(compute_offsets(solution.counts))).astype(np.int32)


def _list_arcs(algebra: TallMatrices, vertices: Array, first_vertices: Array) -> tuple[Array, Array, Array]:
    """Return the sources, the targets and the int64 weights of the arcs of `vertices`."""
    level, xp = algebra.batch.level, algebra.xp
    ends = level.ends.take(vertices)
    degrees = ends - level.starts.take(vertices)
    list_ends = xp.cumsum(degrees)
    positions = xp.arange(int(degrees.sum()), dtype=np.int64)
    rows = xp.searchsorted(list_ends, positions, side="right")
    sources, arcs = vertices.take(rows), positions + (ends - list_ends).take(rows)
    weights = xp.ones_like(arcs) if level.weights is None else level.weights.take(arcs).astype(np.int64)
    return sources, first_vertices.take(sources) + level.neighbors.take(arcs), weights
