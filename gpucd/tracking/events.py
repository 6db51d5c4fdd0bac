"""Persistent ids, and the births, deaths, merges and splits between two consecutive snapshots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.tracking.cuts import EarlierGraph, find_changed_cuts
from gpucd.tracking.overlaps import find_cells
from gpucd.tracking.sizes import compute_majority_thresholds, compute_min_large_size, compute_min_major_size

EVENTS = "birth", "death", "merge", "split"
MAX_FRAGMENT_GROWTH = 3  # a fragment is unrelated to a major community of more than this many times its size
_CURRENT, _PREVIOUS = 0, 1  # indices into Overlaps, and into the result of `find_changed_cuts`


class Event(NamedTuple):
    event: str
    community: int
    before: tuple[int, ...]
    after: tuple[int, ...]
    size: int


class Transition:
    """The links from the communities of a snapshot (rows) to those of the previous one (columns).

    Two communities are linked if their overlap is a majority of either.
    """

    def __init__(
        self, graph: Graph, partition: Partition, history: Sequence[EarlierGraph], previous: Partition
    ) -> None:
        """Take the partition of `graph`, and that of the first graph in `history`."""
        self._graph, self._history = graph, history
        sizes, previous_sizes = self._sizes, self._previous_sizes = partition.sizes, previous.sizes
        occupied = [array for array in (sizes, previous_sizes) if (array > 1).any()] or [sizes]
        min_size = self._min_major_size = min(map(compute_min_major_size, occupied))
        self._min_large_size = min(map(compute_min_large_size, occupied))
        # The column `absent` has the new vertices. One that gains or loses all its edges counts as new too.
        labels, indices, absent = partition.labels, history[0].indices, previous.n_communities
        previous_labels = np.full(len(labels), absent)
        previous_labels[indices[indices >= 0]] = previous.labels[indices >= 0]
        previous_labels[(sizes[labels] > 1) != (np.append(previous_sizes, 0)[previous_labels] > 1)] = absent
        self._overlaps, self._cells = find_cells(labels, previous_labels)
        shared_cells = np.flatnonzero(self._overlaps.columns < absent)
        rows, columns, counts = self._overlaps.select(shared_cells)
        is_origin = counts > _compute_thresholds(sizes, rows, counts)
        is_destination = counts > _compute_thresholds(previous_sizes, columns, counts)
        smaller, larger = np.sort([sizes[rows], previous_sizes[columns]], axis=0)
        is_related = (smaller >= min_size) | (larger <= MAX_FRAGMENT_GROWTH * smaller) | (larger < min_size)
        is_link = (is_origin | is_destination) & is_related
        self._link_cells, self.links = shared_cells[is_link], self._overlaps.select(shared_cells[is_link])
        self._is_origin, self._is_destination = is_origin[is_link], is_destination[is_link]

    def list_events(self, ids: np.ndarray, previous_ids: np.ndarray) -> list[Event]:
        """Return the events, given the id of each community in the two snapshots."""
        rows, columns, _ = self.links
        is_continued = ids[rows] == previous_ids[columns]
        is_major = np.minimum(self._sizes[rows], self._previous_sizes[columns]) >= self._min_major_size
        is_split = _find_branches(columns, is_major & (is_continued | self._is_origin))
        is_merge = _find_branches(rows, is_major & (is_continued | self._is_destination))
        explained = self.links.select(is_continued | is_major)
        born = self._find_unexplained(explained.rows, _CURRENT)
        dead = self._find_unexplained(explained.columns, _PREVIOUS)
        is_split = self._drop_unsupported(is_split, is_continued, _CURRENT)
        is_merge = self._drop_unsupported(is_merge, is_continued, _PREVIOUS)
        before, after = previous_ids.tolist(), ids.tolist()
        events = [Event("birth", after[i], (), (after[i],), self._sizes[i]) for i in born]
        events += [Event("death", before[i], (before[i],), (), self._previous_sizes[i]) for i in dead]
        for i, parts in _group_ids(rows[is_merge], previous_ids[columns[is_merge]]):
            events.append(Event("merge", after[i], parts, (after[i],), self._sizes[i]))
        for i, parts in _group_ids(columns[is_split], ids[rows[is_split]]):
            events.append(Event("split", before[i], (before[i],), parts, self._previous_sizes[i]))
        return sorted(events)

    def _find_unexplained(self, explained: np.ndarray, side: int) -> np.ndarray:
        """Return the major communities of one side that have no counterpart on the other.

        Unless one is large, the other side must lack most of its vertices, or its cut must have changed.
        """
        sizes, communities = (self._sizes, self._previous_sizes)[side], self._overlaps[side]
        candidates = np.setdiff1d(np.flatnonzero(sizes >= self._min_major_size), explained)
        is_shared = self._overlaps.columns < len(self._previous_sizes)
        shared_counts = np.bincount(communities[is_shared], self._overlaps.counts[is_shared], len(sizes))
        is_supported = (sizes >= self._min_large_size) | (2 * shared_counts < sizes)
        if not is_supported[candidates].all():
            groups = communities[self._cells], np.zeros(len(sizes) + 1, np.int64)
            is_supported |= find_changed_cuts(self._graph, self._history, *groups)[side][:-1]
        return np.asarray(candidates[is_supported[candidates]])

    def _drop_unsupported(self, is_branch: np.ndarray, is_continued: np.ndarray, side: int) -> np.ndarray:
        """Drop each branch that is not large on its `side`, unless its cut to the other branches has changed.

        Such a part often hangs on so few edges that sampling disconnects and reconnects it.
        """
        sizes, communities = (self._sizes, self._previous_sizes)[side], self._overlaps[1 - side]
        is_supported = is_continued | (sizes[self.links[side]] >= self._min_large_size)
        if (is_branch & ~is_supported).any():
            has_changed = find_changed_cuts(self._graph, self._history, self._cells, communities)[side]
            is_supported |= has_changed[self._link_cells]
        return _find_branches(communities[self._link_cells], is_branch & is_supported)


def _compute_thresholds(sizes: np.ndarray, communities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the majority threshold of the community of each overlap. That of an isolated vertex is 0."""
    is_counted = sizes > 1
    shared_counts = np.bincount(communities, counts, len(sizes))
    return compute_majority_thresholds(sizes * is_counted, shared_counts * is_counted)[communities]


def _find_branches(groups: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Restrict `mask` to the groups in which it selects several entries."""
    return np.asarray(mask & (np.bincount(groups, mask)[groups] > 1))


def _group_ids(groups: np.ndarray, ids: np.ndarray) -> list[tuple[int, tuple[int, ...]]]:
    members: dict[int, list[int]] = {}
    for group, member in zip(groups.tolist(), ids.tolist(), strict=True):
        members.setdefault(group, []).append(member)
    return [(group, tuple(sorted(parts))) for group, parts in members.items()]
