"""Batches of contingency tables and the statistics that indices are computed from.

The formulas in table_indices.py pin the names of the attributes that they use.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.arrays import compute_offsets
from gpucd._backend.protocol.comparing import LabelMatrix, get_table_shapes, split_pairs

_BYTES_PER_ENTRY = 128
_MAX_CPU_ENTRIES = 1 << 17  # larger batches exceed the CPU cache


class SizeHistogram(NamedTuple):
    """A partition's distinct cluster sizes, and how many clusters have each."""

    values: tuple[int, ...]
    repeats: tuple[int, ...]

    def to_array(self) -> np.ndarray:
        return np.repeat(self.values, self.repeats)


class Margin:
    """The row clusters or the column clusters of a batch of tables. Sums are per table, on the host."""

    def __init__(self, tables: Tables, labels: Array, bounds: np.ndarray) -> None:
        backend = tables.backend
        self._backend, self._counts, self._n = backend, tables.counts, tables.n
        self._offsets = compute_offsets(bounds)
        self.clusters = labels + tables.broadcast_to_cells(self._offsets[:-1])
        self._sizes = backend.xp.zeros(int(self._offsets[-1]), np.int32)
        backend.xp.add.at(self._sizes, self.clusters, tables.counts)

    @cached_property
    def cell_sizes(self) -> Array:
        """The size of each cell's cluster."""
        return self._sizes.take(self.clusters).astype(np.int64)

    @cached_property
    def n_clusters(self) -> np.ndarray:
        return self._sum_per_table(self._sizes > 0)

    @cached_property
    def entropy(self) -> np.ndarray:
        sizes, xp = self._sizes, self._backend.xp
        terms = sizes / self._n * xp.log1p((self._n - sizes) / xp.maximum(sizes, 1))
        return self._backend.sum_terms(terms, self._offsets)

    @cached_property
    def purity(self) -> np.ndarray:
        """The fraction of the vertices that are in the largest cell of their cluster."""
        max_counts = self._backend.xp.zeros_like(self._sizes)
        self._backend.xp.maximum.at(max_counts, self.clusters, self._counts)
        return self._sum_per_table(max_counts) / self._n

    def size_counts(self) -> Iterator[SizeHistogram]:
        for start, end in zip(self._offsets[:-1].tolist(), self._offsets[1:].tolist(), strict=True):
            sizes = self._sizes[start:end]
            histogram = self._backend.xp.unique(sizes[sizes > 0], return_counts=True)
            yield SizeHistogram(*(tuple(self._backend.to_host(array).tolist()) for array in histogram))

    def _sum_per_table(self, integers: Array) -> np.ndarray:
        cumulative = self._backend.xp.cumsum(integers, dtype=np.int64)
        last_indices = self._backend.to_device(self._offsets[1:] - 1)
        return np.diff(self._backend.to_host(cumulative[last_indices]), prepend=0)


class Tables:
    """A batch of contingency tables. Nonzero cells stay on the device; sums are per table, on the host."""

    def __init__(
        self, backend: Backend, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray, seed: int = 0
    ) -> None:
        xp, cells = backend.xp, backend.tabulate(first, second, pairs)
        nonzero = xp.flatnonzero(cells.counts)
        self.backend, self.n, self.seed = backend, first.values.shape[1], seed
        self.offsets = backend.to_host(xp.searchsorted(nonzero, backend.to_device(cells.offsets)))
        self.rows, self.columns, self.counts = (array.take(nonzero) for array in cells[1:])
        heights, widths = get_table_shapes(first, second, pairs)
        self.reference = Margin(self, self.rows, heights)
        self.candidate = Margin(self, self.columns, widths)

    def broadcast_to_cells(self, values: np.ndarray) -> Array:
        if len(values) == 1:
            return self.backend.to_device(values)
        values, offsets = map(self.backend.to_device, (values, self.offsets))
        return self.backend.repeat_by_offsets(values, offsets, int(self.offsets[-1]))

    def average_cells(self, values: Array) -> np.ndarray:
        """Average per-cell `values` over the vertices of each table."""
        return self.backend.sum_terms(values * self.counts / self.n, self.offsets)

    def _average_log_ratio(self, numerators: Array, denominators: Array) -> np.ndarray:
        """Average the log of an integer ratio. The exact difference preserves precision near a ratio of 1."""
        return self.average_cells(self.backend.xp.log1p((numerators - denominators) / denominators))

    @cached_property
    def size_products(self) -> Array:
        return self.reference.cell_sizes * self.candidate.cell_sizes

    @cached_property
    def mutual_information(self) -> np.ndarray:
        scaled_counts = self.counts.astype(np.int64) * self.n
        return np.maximum(self._average_log_ratio(scaled_counts, self.size_products), 0)

    @cached_property
    def variation(self) -> np.ndarray:
        counts = self.counts.astype(np.int64)
        return self._average_log_ratio(self.size_products, counts * counts)

    @cached_property
    def identical(self) -> np.ndarray:
        n_cells = np.diff(self.offsets)
        return (n_cells == self.reference.n_clusters) & (n_cells == self.candidate.n_clusters)

    def size_counts(self) -> Iterator[tuple[SizeHistogram, SizeHistogram]]:
        return zip(self.reference.size_counts(), self.candidate.size_counts(), strict=True)


def tabulate(
    backend: Backend, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray, seed: int = 0
) -> Iterator[Tables]:
    """Yield the tables of all `pairs`, in batches that fit in memory."""
    is_limited_by_memory = backend.device != "cpu" and len(pairs) > 1
    max_entries = backend.get_batch_bytes() // _BYTES_PER_ENTRY if is_limited_by_memory else _MAX_CPU_ENTRIES
    for batch in split_pairs(first, second, pairs, max_entries):
        yield Tables(backend, first, second, batch, seed)
