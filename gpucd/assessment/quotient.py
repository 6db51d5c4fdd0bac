"""A graph contracted by labels, on the host."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._metrics import build_quotient_matrix
from gpucd.graph import Graph


class Quotient(NamedTuple):
    """The graph of clusters, with integer weights stored as floats."""

    sizes: np.ndarray
    volumes: np.ndarray
    rows: np.ndarray  # each joined pair of clusters occurs in both orders
    columns: np.ndarray
    weights: np.ndarray
    dispersions: np.ndarray  # the variance-to-mean ratio of the weights at each cluster; 1 for counts

    @classmethod
    def from_labels(cls, graph: Graph, labels: Array, count: int, strengths: np.ndarray) -> Quotient:
        """Contract the loopless `graph`, whose vertices have the integer `strengths`.

        Labels below `count` may be unused.
        """
        host_labels = graph.backend.to_host(labels)
        sizes, volumes = np.bincount(host_labels, minlength=count), np.bincount(host_labels, strengths, count)
        used = np.flatnonzero(sizes)
        if len(used) < count:
            labels = graph.backend.to_device(np.searchsorted(used, host_labels).astype(np.int32))
        matrix = build_quotient_matrix(graph, labels, len(used))
        matrix.sort_indices()
        rows = np.repeat(used, np.diff(matrix.indptr))
        return cls(sizes, volumes, rows, used[matrix.indices], matrix.data.astype(np.float64), np.ones(count))

    def sum_arcs(self, mask: Any = True) -> np.ndarray:
        """Return each cluster's cut, over the arcs of `mask`."""
        return np.bincount(self.rows, self.weights * mask, len(self.sizes))

    def get_pairs(self, arcs: np.ndarray) -> np.ndarray:
        """Return a row with the two clusters of each arc."""
        return np.column_stack([self.rows[arcs], self.columns[arcs]])

    def find_pairs(self) -> np.ndarray:
        """Return the index of one arc for each joined pair of clusters, omitting singletons."""
        return np.flatnonzero(
            (self.rows < self.columns) & (self.sizes[self.rows] > 1) & (self.sizes[self.columns] > 1)
        )

    def select(self, clusters: np.ndarray, arcs: np.ndarray) -> Quotient:
        """Return the ascending `clusters`, with `arcs` between them."""
        rows, columns = (np.searchsorted(clusters, ends[arcs]) for ends in (self.rows, self.columns))
        return Quotient(
            self.sizes[clusters],
            self.volumes[clusters],
            rows,
            columns,
            self.weights[arcs],
            self.dispersions[clusters],
        )
