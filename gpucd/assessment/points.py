"""The `points` argument, and the Gaussian that is fitted to points."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.interchange import to_pandas
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph, PointSet
from gpucd.graph.points import as_coordinates, check_coordinates
from gpucd.graph.tables import is_frame
from gpucd.partition import align_values

MAX_FITTED_POINTS = 5000  # that estimate the principal variances
MAX_DIMENSIONS = 100  # of the null points; the principal axes beyond these are omitted
DECIMALS = 6  # rounding removes the errors that depend on the BLAS thread count


class Gaussian(NamedTuple):
    """A Gaussian with independent coordinates."""

    mean: np.ndarray
    deviations: np.ndarray

    def sample_points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.mean + rng.standard_normal((count, len(self.mean))) * self.deviations


def align_points(points: Any, graph: Graph) -> PointSet:
    """Return `points` with a row per vertex, and the graph's k and metric. A DataFrame is matched by name."""
    matrix = as_coordinates(points)
    if is_frame(points):
        import pandas as pd

        order = pd.Series(np.arange(len(points)), to_pandas(points.index))
        matrix = matrix[graph.backend.to_host(align_values(order, graph, "points"))]
    if matrix.ndim != 2 or len(matrix) != graph.n_vertices or not matrix.size:
        problem = f" must have a row of coordinates for each of {graph.n_vertices:,} vertices; got shape "
        raise InputError(Argument("points"), f"{problem}{matrix.shape}.")
    _, k, metric = graph.point_set or (None, None, "euclidean")
    check_coordinates(matrix, metric, graph.names)
    return PointSet(matrix, k, metric)


def fit_gaussian(points: PointSet, rng: np.random.Generator) -> Gaussian:
    """Fit a Gaussian in the principal axes of `points`, in units of the largest standard deviation.

    Its mean is zero under the Euclidean distance, which does not depend on the origin.
    """
    coordinates = points.coordinates
    rows = rng.choice(len(coordinates), min(len(coordinates), MAX_FITTED_POINTS), replace=False)
    sample = coordinates[rows].astype(np.float64)
    sample = np.ldexp(sample, -np.frexp(abs(sample).max())[1])  # keeps the sums finite
    mean = sample.mean(axis=0)
    if (sample == sample[0]).all():
        raise InputError(Argument("points"), " must not all be equal.")
    if points.metric == "euclidean":
        values = np.linalg.svd(sample - mean, compute_uv=False)[:MAX_DIMENSIONS]
        return Gaussian(np.zeros(len(values)), (values / values[0]).round(DECIMALS))
    _, values, axes = np.linalg.svd(sample - mean, full_matrices=False)
    deviations = (values[:MAX_DIMENSIONS] / values[0]).round(DECIMALS)
    axes = axes[: np.count_nonzero(deviations)]
    components = axes @ mean  # their signs are arbitrary, and do not matter for a symmetric distribution
    offsets = np.append(abs(components), np.linalg.norm(mean - components @ axes))
    offsets *= np.sqrt(len(sample)) / values[0]
    return Gaussian(offsets.round(DECIMALS), np.append(deviations[: len(axes)], 0))
