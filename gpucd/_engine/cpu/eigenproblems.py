"""Small generalized eigenproblems, solved on the host for both devices.

LAPACK's rounding depends on the machine and the thread count, so it may not decide a label.
"""

import math

import numpy as np

from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_jobs

RANK_TOLERANCE = (
    1e-13  # of a vector's squared distance from the span of the earlier ones, relative to its own
)
OFF_DIAGONAL_TOLERANCE = 1e-9
MAX_SWEEPS = 30


def solve_eigenproblems(matrices: np.ndarray, grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve ``matrix @ x = value * gram @ x`` for each job, and overwrite both arguments.

    Return the descending values and the vectors as columns. Where `gram` is singular, the missing values are
    -inf and their vectors are 0.
    """
    job_count, size, _ = matrices.shape
    bases = np.tile(np.eye(size), (job_count, 1, 1))
    ParallelExecutor(np.full(job_count, size**3), share_jobs=False).run(_solve_jobs, matrices, grams, bases)
    values = np.where(bases.any(axis=2), matrices.diagonal(axis1=1, axis2=2), -np.inf)
    order = np.argsort(-values, axis=1, kind="stable")
    vectors = np.take_along_axis(bases, order[:, :, None], 1).transpose(0, 2, 1)
    return np.take_along_axis(values, order, 1), np.ascontiguousarray(vectors)


@kernel
def _solve_jobs(
    scheduler_state: np.ndarray, worker: int, matrices: np.ndarray, grams: np.ndarray, bases: np.ndarray
) -> None:
    for job in iter_jobs(get_context(scheduler_state, worker)):
        _orthonormalize(matrices[job], grams[job], bases[job])
        _diagonalize(matrices[job], bases[job])


@subroutine
def _orthonormalize(matrix: np.ndarray, gram: np.ndarray, basis: np.ndarray) -> None:
    """Orthonormalize the rows of `basis` under `gram` by Cholesky's method, and transform `matrix` alike."""
    size = len(matrix)
    for row in range(size):  # the upper triangle of `gram` becomes its factor
        squared_norm = gram[row, row]
        for earlier in range(row):
            factor = gram[earlier, row]
            for column in range(row, size):
                gram[row, column] -= factor * gram[earlier, column]
            for column in range(size):
                basis[row, column] -= factor * basis[earlier, column]
                matrix[row, column] -= factor * matrix[earlier, column]
        scale = 1 / math.sqrt(gram[row, row]) if gram[row, row] > RANK_TOLERANCE * squared_norm else 0.0
        for column in range(size):
            gram[row, column] *= scale
            basis[row, column] *= scale
            matrix[row, column] *= scale
    for row in range(size - 1, -1, -1):  # multiply the lower triangle by basis.T, and mirror it
        for column in range(row, -1, -1):
            total = 0.0
            for index in range(column + 1):
                total += matrix[row, index] * basis[column, index]
            matrix[row, column] = matrix[column, row] = total


@inlined
def _rotate_rows(matrix: np.ndarray, first: int, second: int, cosine: float, sine: float) -> None:
    for column in range(len(matrix)):
        x, y = matrix[first, column], matrix[second, column]
        matrix[first, column], matrix[second, column] = cosine * x - sine * y, sine * x + cosine * y


@subroutine
def _diagonalize(matrix: np.ndarray, basis: np.ndarray) -> None:
    """Run Jacobi's method on the symmetric `matrix`, and apply its rotations to the rows of `basis`."""
    for _ in range(MAX_SWEEPS):
        rotation_count = 0
        for p in range(len(matrix)):
            for q in range(p + 1, len(matrix)):
                first, second, entry = matrix[p, p], matrix[q, q], matrix[p, q]
                if abs(entry) <= OFF_DIAGONAL_TOLERANCE:
                    continue
                ratio = (second - first) / (2 * entry)
                tangent = math.copysign(1, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
                cosine = 1 / math.sqrt(tangent * tangent + 1)
                _rotate_rows(basis, p, q, cosine, tangent * cosine)
                _rotate_rows(matrix, p, q, cosine, tangent * cosine)
                for index in range(len(matrix)):
                    matrix[index, p], matrix[index, q] = matrix[p, index], matrix[q, index]
                matrix[p, p], matrix[q, q] = first - tangent * entry, second + tangent * entry
                matrix[p, q] = matrix[q, p] = 0.0
                rotation_count += 1
        if rotation_count == 0:
            break
