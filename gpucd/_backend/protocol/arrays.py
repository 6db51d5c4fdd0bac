"""Array operations whose CuPy versions are inexact, irreproducible, limited in size or wasteful."""

from typing import Protocol

from gpucd._backend.arrays import Array


class ArrayOperations(Protocol):
    def repeat_by_offsets(self, values: Array, offsets: Array, item_count: int) -> Array:
        """Repeat ``values[i]`` over ``offsets[i] : offsets[i + 1]``, without a synchronization.

        The int64 `offsets` are on the device, and run from 0 to `item_count`. Values take 1, 4 or 8 bytes.
        """

    def to_selector(self, mask: Array) -> Array:
        """Return an index equivalent to the 1-D `mask`, valid even for 2 ** 31 or more selected items."""

    def to_float64(self, values: Array) -> Array:
        """Return a float64 copy of a 1-D array of this device, preserving subnormal float32 values."""

    def sum_floats_by_label(self, labels: Array, values: Array, label_count: int) -> Array:
        """Sum each float64 row of `values` by label, in a deterministic order."""
