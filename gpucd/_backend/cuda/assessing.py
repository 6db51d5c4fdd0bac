"""Edge sums inside and between communities; see kernels/assessing.cu."""

from collections.abc import Callable

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.launch import load
from gpucd._backend.cuda.launch_shapes import (
    create_permutation,
    create_ranges,
    launch_strided,
    launch_threads,
)
from gpucd._backend.cuda.rewiring import swap_edges
from gpucd._backend.cuda.transfer import upload
from gpucd._backend.protocol.assessing import FRACTION_BITS

REWIRING_BYTES_PER_ARC, REWIRING_BYTES_PER_VERTEX = 96, 48


class AssessmentOperations:
    get_batch_bytes: Callable[..., int]
    swap_edges = staticmethod(swap_edges)

    def split_row_weights(
        self, indptr: Array, indices: Array, weights: Array | None, unit: float, labels: Array
    ) -> Array:
        sums = cupy.empty((2, len(labels)), np.float64)
        arguments = create_ranges(indptr), indices, weights, unit, labels, sums
        launch_threads(load("assessing"), "split_row_weights", 32 * len(labels), *arguments)
        return sums

    def shuffle_labels(self, labels: Array, seeds: np.ndarray) -> Array:
        module, shuffled = load("assessing"), cupy.empty((len(seeds), len(labels)), np.int32)
        arguments = labels, upload(seeds), len(seeds), create_permutation(module, len(labels)), shuffled
        launch_threads(module, "shuffle_labels", shuffled.size, *arguments)
        return shuffled

    def sum_densities(
        self,
        indptr: Array,
        indices: Array,
        weights: Array | None,
        unit: float,
        labels: Array,
        internal_terms: Array,
        external_factors: Array,
    ) -> np.ndarray:
        module, copy_count = load("assessing"), len(labels)
        sums = cupy.zeros((copy_count, 3), np.int64)
        block_count = copy_count * -(-len(indices) // module.get_constant("TILE_ITEMS"))
        terms = internal_terms, external_factors, 2.0**FRACTION_BITS
        arguments = create_ranges(indptr), indices, weights, unit, labels, copy_count, *terms, sums
        launch_strided(module, "sum_densities", block_count, *arguments)
        return sums.get()

    def get_rewiring_batch_size(self, vertex_count: int, arc_count: int) -> int:
        bytes_per_copy = REWIRING_BYTES_PER_ARC * arc_count + REWIRING_BYTES_PER_VERTEX * vertex_count
        return max(self.get_batch_bytes() // bytes_per_copy, 1)
