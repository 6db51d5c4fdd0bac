"""The interface between device-independent code and a device."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._backend.protocol.arrays import ArrayOperations
from gpucd._backend.protocol.assessing import AssessmentOperations
from gpucd._backend.protocol.comparing import ComparisonOperations
from gpucd._backend.protocol.neighbors import NeighborOperations
from gpucd._backend.protocol.sampling import SamplingOperations


class Pairs(NamedTuple):
    """Matrix entries: int32 coordinates, and positive float64 weights or None."""

    rows: Array
    columns: Array
    weights: Array | None

    def select(self, selector: Array) -> "Pairs":
        weights = None if self.weights is None else self.weights[selector]
        return Pairs(self.rows[selector], self.columns[selector], weights)


class Backend(
    ArrayOperations,
    ComparisonOperations,
    SamplingOperations,
    AssessmentOperations,
    NeighborOperations,
    Protocol,
):
    """One device. Its primitives, and all operations on its arrays, must run inside `activate()`."""

    device: str
    xp: Any

    def activate(self) -> AbstractContextManager[None]:
        """Make the device current, and convert its allocation failures to OutOfMemoryError. Reentrant.

        After the outermost context exits, all results are visible to every thread and stream.
        """

    def synchronize(self) -> None:
        """Wait for queued work. Required only to share an array before the outermost `activate()` exits."""

    def to_device(self, array: Array) -> Array:
        """Return `array` if it is on this device, and otherwise a copy on this device."""

    def to_host(self, array: Array) -> np.ndarray:
        """Return an array of this device as a NumPy array. The CPU backend does not copy."""

    def get_free_bytes(self) -> int:
        """Return the bytes available for new arrays. Slow on a GPU, where it releases cached memory."""

    def can_allocate(self, byte_count: int) -> bool:
        """Return whether new arrays totaling `byte_count` bytes fit."""

    def get_batch_bytes(self) -> int:
        """Return the memory budget of one batch of jobs."""

    def sort_pairs(self, pairs: Pairs, bound: int) -> Pairs:
        """Sort by row, column and weight. Coordinates are below `bound`; `pairs` may be overwritten."""

    def sum_segments(self, values: Array, offsets: Array) -> Array:
        """Sum each ``values[offsets[i] : offsets[i + 1]]`` from left to right."""

    def build_symmetric_csr(self, upper_pairs: Pairs, vertex_count: int) -> tuple[Array, Array, Array | None]:
        """Build symmetric (indptr, indices, weights) from sorted, distinct entries above the diagonal."""

    def is_canonical(self, indptr: Array, indices: Array, weights: Array | None) -> bool:
        """Return whether a CSR matrix is exactly symmetric, with strictly ascending rows and no diagonal."""

    def count_common_neighbors(self, indptr: Array, indices: Array) -> Array:
        """Count the common neighbors of each arc's endpoints, as int32."""

    def find_runners_up(
        self, indptr: Array, indices: Array, weights: Array | None, labels: Array, label_count: int
    ) -> tuple[Array, Array]:
        """Return the other label to which each row has the most weight: the lowest of equals, or -1.

        `weights` are positive integers. Also returns two int64 rows: the weight to that label, and the weight
        to all other labels.
        """

    def quantize(
        self, offsets: Array, values: Array, factors: tuple[float, float], out: Array | None
    ) -> tuple[Array, int, bool]:
        """Multiply `values` by both `factors` and round to integers, which are written to `out` if given.

        A positive value never rounds to zero. Returns the sum of each row, the bitwise OR of all integers,
        and whether any value was inexact.
        """

    def sum_squares(self, offsets: PerJob, values: Array) -> np.ndarray:
        """Return each range's exact sum of squares as four limbs. Each range must sum to below 2 ** 62."""

    def copy_ranges(
        self,
        source: Array | None,
        starts: PerJob,
        sizes: PerJob,
        addends: PerJob | None = None,
        out: tuple[Array, PerJob] | None = None,
    ) -> Array:
        """Concatenate each ``source[start : start + size] + addend`` into a new array.

        If `source` is None, each element is its own int32 index. `out` is an existing destination array
        and the start of each range in it.
        """
