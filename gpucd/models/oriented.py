"""The block models of directed and of bipartite graphs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.arrays import compute_offsets
from gpucd._backend.protocol.sampling import BETWEEN, Patches
from gpucd.graph import BIPARTITE, DIRECTED, MAX_VERTICES
from gpucd.models.checks import check_matrix, check_sizes, whole
from gpucd.models.independent import IndependentEdges
from gpucd.models.patches import Blocks, blocks, lay_out


@dataclass(frozen=True, eq=False)
class DirectedSBM(IndependentEdges):
    """The directed stochastic block model, in which each ordered pair of vertices is an edge independently.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    p : array_like or sparse matrix
        ``p[a, b]`` is the probability of an edge from a vertex of community a to one of community b.

    Raises
    ------
    InputError
        If a parameter is invalid.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.DirectedSBM([2, 3], [[1, 1], [0, 0]]).sample(seed=0)
    >>> graph.kind, graph.n_edges
    ('directed', 8)
    """

    sizes: Any
    p: Any

    kind = DIRECTED
    _peak_bytes = 80, 90, 120
    _slots_per_vertex = 2

    def __post_init__(self) -> None:
        sizes = check_sizes(self.sizes)
        whole("sum(sizes)", int(sizes.sum()), high=MAX_VERTICES // self._slots_per_vertex)
        self._store(sizes=sizes, p=check_matrix("p", self.p, (len(sizes), len(sizes)), 1))

    def _lay_out(self) -> Patches:
        """Join the sources 0 to n - 1 to the targets n to 2n - 1. Equal labels exclude the loops."""
        pairs = _convert_to_rectangles(self.sizes, self.sizes, self.p, BETWEEN)
        return lay_out(pairs, labels=np.tile(np.arange(self.n_vertices, dtype=np.int32), 2))

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        xp, n = backend.xp, self.n_vertices
        indptr, indices = super()._draw(backend, keys)
        out_indptr = xp.zeros(len(keys) * n + 1, np.int64)
        xp.cumsum((indptr[1:] - indptr[:-1]).reshape(-1, 2 * n)[:, :n].ravel(), out=out_indptr[1:])
        return out_indptr, indices[backend.to_selector(indices >= n)] - n


@dataclass(frozen=True, eq=False)
class BipartiteSBM(IndependentEdges):
    """The bipartite stochastic block model, in which each row and column are joined independently.

    Row block a and column block a form one true community. If one side has more blocks than the other, each
    further block is a community of its own.

    Parameters
    ----------
    row_sizes, column_sizes : array_like of int
        The sizes of the blocks of each side, each at least 1.
    p : array_like or sparse matrix
        ``p[a, b]`` is the edge probability between row block a and column block b.

    Raises
    ------
    InputError
        If a parameter is invalid.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.BipartiteSBM([2, 1], [3, 2], [[1, 0], [0, 1]]).sample(seed=0)
    >>> graph.n_edges, truth.row_labels.tolist(), truth.column_labels.tolist()
    (8, [0, 0, 1], [0, 0, 0, 1, 1])
    """

    row_sizes: Any
    column_sizes: Any
    p: Any

    kind = BIPARTITE

    def __post_init__(self) -> None:
        row_sizes = check_sizes(self.row_sizes, "row_sizes")
        column_sizes = check_sizes(self.column_sizes, "column_sizes")
        whole("sum(row_sizes) + sum(column_sizes)", int(row_sizes.sum() + column_sizes.sum()))
        layout = "a row per row block and a column per column block"
        p = check_matrix("p", self.p, (len(row_sizes), len(column_sizes)), 1, layout)
        self._store(row_sizes=row_sizes, column_sizes=column_sizes, p=p)

    @cached_property
    def community_sizes(self) -> np.ndarray:
        return np.bincount(*self._list_ranges()).astype(np.int64)

    @property
    def _n_rows(self) -> int:
        return int(self.row_sizes.sum())

    def _list_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        sides = self.row_sizes, self.column_sizes
        return np.concatenate([np.arange(len(sizes)) for sizes in sides]), np.concatenate(sides)

    def _lay_out(self) -> Patches:
        return lay_out(_convert_to_rectangles(self.row_sizes, self.column_sizes, self.p))


def _convert_to_rectangles(
    row_sizes: np.ndarray, column_sizes: np.ndarray, matrix: Any, flags: int = 0
) -> Blocks:
    """Return one block per nonzero entry of `matrix`. The columns are numbered after the rows."""
    (a, b), row_starts = matrix.nonzero(), compute_offsets(row_sizes)
    column_starts = row_starts[-1] + compute_offsets(column_sizes)
    probabilities = matrix[a, b] if len(a) else 0.0
    return blocks(row_starts[a], row_sizes[a], column_starts[b], column_sizes[b], probabilities, flags)
