"""The leading eigenvectors of each job, by subspace iteration with a Chebyshev filter."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._backend.memory import check_memory
from gpucd._engine.bethe_hessian import BetheHessian
from gpucd._engine.tall_matrices import TallMatrices
from gpucd._utils.progress import Report

INITIAL_WIDTH = 16  # the columns of a subspace, when the count is estimated
MIN_EXTRA_COLUMNS = 4  # beyond a given count; they speed up convergence
FILTER_DEGREE = 8  # amplifies by at most 10 ** 6, so that the Gram matrix stays regular
MAX_ITERATIONS = 40
VALUE_TOLERANCE = 0.002  # of an eigenvalue's change in one iteration
GAP_TOLERANCE = 0.02  # the same for a given count, relative to the distance from the lowest of the subspace
LIVE_MATRICES = 5


class Embedding(NamedTuple):
    """The eigenvectors of some jobs, as orthonormal columns. Those beyond a job's count are 0."""

    jobs: PerJob
    algebra: TallMatrices
    vectors: Array
    counts: PerJob


def iter_embeddings(
    matrix: BetheHessian, seeds: PerJob, count: int | None, max_count: int, truncates: bool, report: Report
) -> Iterator[Embedding]:
    """Yield the jobs as they converge, with `count` vectors each.

    If `count` is None, a job gets the vectors of the eigenvalues above 1: at least one. Its subspace
    doubles until it also holds a lower eigenvalue. A job with `max_count` or more gets that many vectors if
    `truncates`, and is otherwise omitted.
    """
    jobs = np.arange(len(seeds))
    width = min(INITIAL_WIDTH, max_count) if count is None else count + max(MIN_EXTRA_COLUMNS, count // 4)
    while len(jobs):
        may_grow = count is None and (width < max_count or not truncates)
        jobs = yield from _iterate_subspace(
            matrix.take(jobs), jobs, seeds[jobs], width, count, may_grow, report
        )
        if width == max_count:
            break
        width = min(2 * width, max_count)


def _iterate_subspace(
    matrix: BetheHessian,
    jobs: PerJob,
    seeds: PerJob,
    width: int,
    count: int | None,
    may_grow: bool,
    report: Report,
) -> Generator[Embedding, None, PerJob]:
    """Yield the `jobs` that converge with `width` columns, and return those that need more."""
    algebra, saturated_jobs = matrix.algebra, []
    check_memory(algebra.backend, 8 * LIVE_MATRICES * width * len(matrix.scales), f"{width} eigenvectors")
    vectors = algebra.kernels.draw_vectors(algebra.batch.level, algebra.vertex_jobs, seeds, width)
    vectors *= matrix.scales.reshape(-1, 1)
    values, vectors = _compute_ritz_pairs(matrix, vectors)
    for iteration in range(MAX_ITERATIONS):
        previous_values, cutoffs = values, np.clip(values[:, -1], 0, 1 if count is None else None)
        vectors = _filter_vectors(matrix, vectors, cutoffs)
        values, vectors = _compute_ritz_pairs(matrix, vectors)
        report(1 - 0.8 ** (iteration + 1))
        if count is None:
            counts, tolerances = np.maximum((values > 1).sum(axis=1), 1), VALUE_TOLERANCE
        else:
            counts = np.minimum((values > -2 * matrix.radii[:, None]).sum(axis=1), count)
            tolerances = GAP_TOLERANCE * np.maximum(values[:, count - 1] - values[:, -1], VALUE_TOLERANCE)
        # An estimate also waits for the next eigenvalue, which may yet rise above 1.
        is_watched = np.arange(width) < counts[:, None] + (count is None)
        has_converged = ((values - previous_values) * is_watched).max(axis=1) <= tolerances
        is_saturated = (counts == width) & may_grow  # Ritz values are lower bounds
        is_finished = has_converged | is_saturated | (iteration == MAX_ITERATIONS - 1)
        saturated_jobs.append(jobs[is_saturated])
        if len(done := np.flatnonzero(is_finished & ~is_saturated)):
            algebra, columns = matrix.take(done).algebra, np.arange(counts[done].max())
            mask = algebra.xp.asarray(columns) < algebra.broadcast(counts[done]).reshape(-1, 1)
            kept_vectors = matrix.algebra.take_rows(vectors, done)[:, : len(columns)] * mask
            yield Embedding(jobs[done], algebra, kept_vectors, counts[done])
        if not len(active := np.flatnonzero(~is_finished)):
            break
        jobs, values, vectors = jobs[active], values[active], matrix.algebra.take_rows(vectors, active)
        matrix = matrix.take(active)
    return np.sort(np.concatenate(saturated_jobs))


def _filter_vectors(matrix: BetheHessian, vectors: Array, cutoffs: PerJob) -> Array:
    """Apply the Chebyshev polynomial that amplifies only the eigenvalues above each job's cutoff."""
    half_widths, centers = (cutoffs + matrix.radii) / 2, (cutoffs - matrix.radii) / 2
    first_step = np.column_stack([1 / half_widths, -centers / half_widths, 0 * centers])
    previous, vectors = vectors, matrix.multiply(vectors, first_step, vectors)
    later_step = 2 * first_step - [0, 0, 1]
    for _ in range(FILTER_DEGREE - 1):
        previous, vectors = vectors, matrix.multiply(vectors, later_step, previous)
    return vectors


def _compute_ritz_pairs(matrix: BetheHessian, vectors: Array) -> tuple[np.ndarray, Array]:
    """Return the descending Ritz values of the span of `vectors`, and its orthonormal Ritz vectors.

    Each dimension that the span lacks gets a zero vector, and twice the negative radius as its value.
    """
    from gpucd._engine.cpu.eigenproblems import solve_eigenproblems

    algebra = matrix.algebra
    products = matrix.multiply(vectors, np.tile([1.0, 0, 0], (len(matrix.radii), 1)), vectors)
    projections, grams = (algebra.multiply_transposed(vectors, right) for right in (products, vectors))
    values, rotations = solve_eigenproblems(projections, grams)
    return np.maximum(values, -2 * matrix.radii[:, None]), algebra.multiply(vectors, rotations)
