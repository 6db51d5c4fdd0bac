"""The Bethe-Hessian of each job, scaled to a unit diagonal.

An edge has the coupling t, which is proportional to its weight. The matrix has -t / (1 - t ** 2) for each
edge, and 1 plus the row's sum of t ** 2 / (1 - t ** 2) on its diagonal. Unweighted, that is a multiple of
``(r ** 2 - 1) * I - r * A + D`` for r = 1 / t. Scaled to ``I - M``, it has as many negative eigenvalues as
before, so as many as M has above 1. The eigenvalues of M that are due to noise are below 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine.tall_matrices import TallMatrices

MAX_COUPLING = 0.9  # the entries diverge at 1
MAX_CALIBRATIONS = 12
BRANCHING_TOLERANCE = 0.002
INITIAL_COUPLING = 2.0**-10  # of an edge of mean weight


class BetheHessian(NamedTuple):
    """The matrix M."""

    algebra: TallMatrices
    factors: PerJob  # from a weight to its coupling
    scales: Array  # the diagonal to the power -1/2, or 0 for an excluded vertex
    radii: PerJob  # at least 1, and at least the magnitude of every eigenvalue

    def take(self, jobs: PerJob) -> BetheHessian:
        """Return the matrices of the ascending `jobs`."""
        if len(jobs) == len(self.factors):
            return self
        algebra, scales = (
            TallMatrices(self.algebra.batch.take(jobs)),
            self.algebra.take_rows(self.scales, jobs),
        )
        return BetheHessian(algebra, self.factors[jobs], scales, self.radii[jobs])

    def multiply(self, vectors: Array, coefficients: np.ndarray, previous: Array) -> Array:
        """Return ``a * M @ vectors + b * vectors + c * previous``, for each job's `coefficients` a, b, c."""
        algebra = self.algebra
        matrix = algebra.batch.level, algebra.vertex_jobs, self.factors, MAX_COUPLING, self.scales
        return algebra.kernels.multiply_sparse(*matrix, coefficients, vectors, previous)


def build_bethe_hessian(algebra: TallMatrices, is_included: Array) -> BetheHessian:
    """Return the matrix of the components that `is_included` marks. Each job must have an edge in those.

    The couplings are scaled until noise neither grows nor decays along a non-backtracking walk: the squared
    couplings of the edges that follow an edge sum to 1 on average. Unweighted, that makes r ** 2 the mean
    excess degree.
    """
    batch, xp = algebra.batch, algebra.xp
    mask = is_included.astype(np.float64).reshape(-1, 1)
    factors = INITIAL_COUPLING * batch.arc_counts / (2.0 * batch.total_edge_weights)
    for calibration in range(MAX_CALIBRATIONS + 1):
        sums = algebra.kernels.sum_couplings(batch.level, algebra.vertex_jobs, factors, MAX_COUPLING) * mask
        moments = algebra.multiply_transposed(xp.concatenate([mask, sums[:, :1]], axis=1), sums)
        branching = (moments[:, 1, 0] - moments[:, 0, 1]) / moments[:, 0, 0]
        is_calibrated = abs(branching - 1) <= BRANCHING_TOLERANCE
        if is_calibrated.all() or calibration == MAX_CALIBRATIONS:
            break
        factors = np.where(
            is_calibrated, factors, factors / np.sqrt(np.maximum(branching, INITIAL_COUPLING**2))
        )
    diagonal = 1 + sums[:, 2]
    row_sums = sums[:, 3] / diagonal  # of a matrix that is similar to M
    radii = np.maximum(algebra.backend.to_host(row_sums.take(algebra.find_maxima(row_sums))), 1)
    return BetheHessian(algebra, factors, mask.ravel() / xp.sqrt(diagonal), radii)
