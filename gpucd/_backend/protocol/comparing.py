"""Contingency tables of many pairs of partitions at once."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from gpucd._backend.arrays import Array

MAX_DENSE_CELLS = 1 << 22


class LabelMatrix(NamedTuple):
    """One partition per row. The labels of row r are in ``range(lows[r], lows[r] + bounds[r])``."""

    values: Array  # contiguous; int32, int64 or the backend's `narrow_label_type`
    lows: list[int] | np.ndarray
    bounds: list[int] | np.ndarray


class Cells(NamedTuple):
    """The entries of each pair's table, unordered and including zeros. Labels are relative to `lows`."""

    offsets: np.ndarray  # of each pair's entries
    rows: Array
    columns: Array
    counts: Array


def get_max_label_range(vertex_count: int) -> int:
    """Return the largest label range for which a dense array costs O(`vertex_count`) memory."""
    return min(2 * vertex_count + 64, 2**31 - 1)


def get_max_dense_cells(vertex_count: int) -> int:
    """Return the maximum number of cells in a table that is stored densely."""
    return min(get_max_label_range(vertex_count), MAX_DENSE_CELLS)


def get_table_shapes(
    first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column counts of each pair's table."""
    return np.asarray(first.bounds)[pairs[:, 0]], np.asarray(second.bounds)[pairs[:, 1]]


def split_pairs(
    first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray, max_entries: int
) -> Iterator[np.ndarray]:
    """Split `pairs` into batches whose tables and margins have about `max_entries` entries."""
    row_count, column_count = int(np.max(first.bounds)), int(np.max(second.bounds))
    cell_count = min(row_count * column_count, get_max_label_range(first.values.shape[1]))
    batch_size = max(1, max_entries // (cell_count + row_count + column_count))
    return (pairs[start : start + batch_size] for start in range(0, len(pairs), batch_size))


class ComparisonOperations(Protocol):
    """Each row of `pairs`, a host int64 array, is (row index in `first`, row index in `second`)."""

    narrow_label_type: type
    """The integer type that is read fastest, for labels below 2 ** 16."""

    def compute_min_max(self, values: Array) -> tuple[list[int], list[int]]:
        """Return the minimum and the maximum of each row of a contiguous integer matrix."""

    def rank_labels(self, labels: Array) -> tuple[Array, int]:
        """Renumber as int32 by descending count, then first occurrence. Also return the label count."""

    def count_pairs(self, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray) -> np.ndarray:
        """Count, per pair, the intra-community vertex pairs of both partitions, of `first`, of `second`."""

    def tabulate(self, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray) -> Cells:
        """Build the contingency table of each pair."""

    def sum_terms(self, terms: Array, offsets: np.ndarray) -> np.ndarray:
        """Sum each non-empty range without accumulating error. Its absolute values must total below 64."""
