"""The members that represent each community in tables and plots."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import Array
from gpucd.graph import Graph
from gpucd.partition import Partition

KEY_MEMBER_COUNT, KEY_MEMBERS_PER_SIDE = 5, 3
_COMPARED_BITS = 30  # of a strength's mantissa; the devices sum a row in different orders


def get_plain_names(graph: Graph) -> np.ndarray:
    """Return the name of each vertex without its side. An unnamed vertex has its index within its side."""
    if not graph.is_bipartite:
        return np.arange(graph.n_vertices) if graph.names is None else graph.names
    sides = (graph.row_names, graph.n_rows or 0), (graph.column_names, graph.n_columns or 0)
    rows, columns = (np.arange(count) if names is None else names for names, count in sides)
    return np.concatenate([rows, columns], dtype=None if rows.dtype == columns.dtype else object)


def find_key_members(graph: Graph, partition: Partition, strengths: np.ndarray) -> list[np.ndarray]:
    """Return a matrix for each side, with a row of vertices per community by descending internal strength.

    `strengths` is the first row of `split_strengths`. Ties go to the smaller vertex index, and the row of a
    small community is padded with -1.
    """
    labels, count = partition.labels, partition.n_communities
    if not graph.is_bipartite:
        return [_select_strongest(strengths, labels, count, KEY_MEMBER_COUNT)]
    rows, columns = (
        _select_strongest(strengths[side], labels[side], count, KEY_MEMBERS_PER_SIDE)
        for side in (slice(graph.n_rows), slice(graph.n_rows, None))
    )
    return [rows, np.where(columns < 0, -1, columns + graph.n_rows)]


def _select_strongest(strengths: np.ndarray, labels: np.ndarray, count: int, member_count: int) -> np.ndarray:
    mantissas, exponents = np.frexp(strengths)
    strengths = np.ldexp(np.round(np.ldexp(mantissas, _COMPARED_BITS)), exponents - _COMPARED_BITS)
    n = len(strengths)
    members = np.full((member_count, count), n)
    for row in members:
        maxima = np.zeros(count)
        np.maximum.at(maxima, labels, strengths)
        candidates = np.flatnonzero(strengths == maxima[labels])
        np.minimum.at(row, labels[candidates], candidates)
        strengths[row[row < n]] = -1
    return np.where(members < n, members, -1).T


def split_strengths(graph: Graph, labels: Array) -> np.ndarray:
    """Return two host rows: each vertex's internal and external strength, in units of the largest weight."""
    backend, (indptr, indices, weights, _) = graph.backend, graph.csr
    if not graph.n_arcs:
        return np.zeros((2, graph.n_vertices))
    with backend.activate():
        unit = 1.0 if weights is None else float(weights.max())
        return backend.to_host(backend.split_row_weights(indptr, indices, weights, unit, labels))


def list_member_names(names: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return an object array with the tuple of names for each row of `members`, in which -1 is padding."""
    is_member, tuples = members >= 0, np.empty(len(members), object)
    counts = is_member.sum(axis=1)
    for count in range(members.shape[1] + 1):
        rows = np.flatnonzero(counts == count)
        columns = names[members[rows][is_member[rows]]].reshape(len(rows), count).T.tolist()
        tuples[rows] = np.fromiter(
            zip(*columns, strict=True) if count else [()] * len(rows), object, len(rows)
        )
    return tuples
