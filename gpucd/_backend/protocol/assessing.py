"""Device primitives for the density test and the null model."""

from typing import Protocol

import numpy as np

from gpucd._backend.arrays import Array, PerJob

FRACTION_BITS = 24


def get_feistel_shape(count: int) -> tuple[int, int, int]:
    """Return the row, column and round counts of the Feistel network that permutes ``range(count)``.

    A round draws one number per row or column, so short ranges need more rounds to approach uniformity.
    """
    row_count = int(count**0.5) + 1
    return row_count, max(-(-count // row_count), 1), 12 if count <= 64 else 4 if count <= 4096 else 3


class AssessmentOperations(Protocol):
    def split_row_weights(
        self, indptr: Array, indices: Array, weights: Array | None, unit: float, labels: Array
    ) -> Array:
        """Return two float rows: each vertex's internal and external weight, divided by `unit`."""

    def shuffle_labels(self, labels: Array, seeds: PerJob) -> Array:
        """Return a row of permuted int32 `labels` per seed. The order depends only on seed and length."""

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
        """Return three int64 sums over the edges for each row of `labels`.

        An edge inside community c adds ``internal_terms[c]`` to the first. For an edge between c and d, the
        integer part of ``external_factors[c] * external_factors[d]`` is added to the second, and the leading
        FRACTION_BITS bits of its fractional part to the third. With `weights`, the term or product
        is first multiplied by the edge's weight over `unit`, and the term is then truncated.
        """

    def swap_edges(
        self, indptr: Array, edges: Array, oriented_count: int, seeds: PerJob, round_count: int, has_ids: bool
    ) -> tuple[Array, Array | None, int]:
        """Rewire the graph once per seed, preserving degrees. Return sorted rows, edge ids and swap count.

        `edges` has two segments: edges encoded as ``min(u, v) << 32 | max(u, v)``, then `oriented_count`
        encoded as ``source << 32 | target``, whose sources stay sources. Each segment is shuffled. Each round
        pairs the edges within each segment, and the pairs swap endpoints in order unless a swap would create
        a self-loop or join two adjacent vertices.

        With `has_ids`, both arcs of an edge get its final index in `edges` as an int32, which is complemented
        if the source exceeds the target.
        """

    def get_rewiring_batch_size(self, vertex_count: int, arc_count: int) -> int:
        """Return the number of seeds per `swap_edges` call that saturates the device within its memory."""
