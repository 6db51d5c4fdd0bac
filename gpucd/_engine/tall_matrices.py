"""Linear algebra on matrices with a row for each vertex of a batch. No result depends on the device."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpucd._backend.arrays import Array, PerJob, compute_offsets
from gpucd._engine.batch import Batch
from gpucd._engine.devices import import_device_module

TILE_ROWS = 1024  # a sum over a job's vertices adds up the sums of such tiles


class TallMatrices:
    """The operations on float64 matrices for one batch, whose jobs each have a vertex.

    The small matrices, one for each job, are on the host.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch, self.backend, self.xp = batch, batch.backend, batch.backend.xp
        self.kernels = import_device_module(batch.backend, "matrices")
        sizes, offsets = batch.vertex_counts, batch.level.offsets
        tile_counts = -(-sizes // TILE_ROWS)
        self._first_tiles = compute_offsets(tile_counts)[:-1]
        tile_starts = (offsets[:-1] - TILE_ROWS * self._first_tiles).repeat(tile_counts)
        self._tile_offsets = np.append(tile_starts + TILE_ROWS * np.arange(len(tile_starts)), offsets[-1])
        self.vertex_jobs = self.backend.to_device(np.arange(len(sizes), dtype=np.int32).repeat(sizes))

    @cached_property
    def vertices(self) -> Array:
        """Each vertex's index in the batch."""
        return self.xp.arange(len(self.vertex_jobs), dtype=np.int64)

    def take_rows(self, matrix: Array, jobs: PerJob) -> Array:
        """Return the rows of the ascending `jobs`. The result may be `matrix` itself."""
        if len(jobs) == self.batch.job_count:
            return matrix
        return matrix.take(self.batch.take_vertices(self.vertices, jobs), axis=0)

    def broadcast(self, values: PerJob) -> Array:
        """Return each vertex's value from those of the jobs."""
        return self.backend.to_device(values).take(self.vertex_jobs)

    def multiply(self, matrix: Array, factors: np.ndarray) -> Array:
        """Return each job's ``matrix @ factors``."""
        return self.kernels.multiply_dense(self.vertex_jobs, matrix, np.ascontiguousarray(factors))

    def multiply_transposed(self, left: Array, right: Array) -> np.ndarray:
        """Return each job's ``left.T @ right``."""
        products = self.kernels.multiply_transposed(self._tile_offsets, left, right)
        if len(products) == len(self._first_tiles):
            return products
        totals = np.zeros((len(self._first_tiles), *products.shape[1:]))
        tile_jobs = np.searchsorted(self._first_tiles, np.arange(len(products)), "right") - 1
        np.add.at(totals, tile_jobs, products)  # in index order
        return totals

    def sum_squared_rows(self, matrix: Array) -> Array:
        return self.multiply(matrix * matrix, np.ones((self.batch.job_count, matrix.shape[1], 1))).ravel()

    def find_maxima(self, values: Array) -> Array:
        """Return the vertex of each job that has the largest of the non-negative `values`."""
        return find_group_maxima(self.xp, self.vertex_jobs, self.batch.job_count, values)


def find_group_maxima(xp: Array, groups: Array, group_count: int, values: Array) -> Array:
    """Return the index of each group's largest value, or -1 if it has none.

    The non-negative float64 or int64 `values` are compared by their bits. Ties go to the last index.
    """
    bits, maxima = xp.ascontiguousarray(values).view(np.uint64), xp.zeros(group_count, np.uint64)
    xp.maximum.at(maxima, groups, bits)
    candidates, ends = xp.flatnonzero(bits == maxima.take(groups)), xp.zeros(group_count, np.uint64)
    xp.maximum.at(ends, groups.take(candidates), (candidates + 1).astype(np.uint64))
    return ends.astype(np.int64) - 1
