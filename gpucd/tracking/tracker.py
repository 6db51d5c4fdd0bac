"""The state that passes from one snapshot to the next. A step costs as much as its snapshot."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd.graph.names import as_read_only, find_names
from gpucd.partition import Partition
from gpucd.qualities import QualityFunction
from gpucd.tracking.continuation import detect_snapshot
from gpucd.tracking.cuts import EarlierGraph
from gpucd.tracking.events import Event, Transition
from gpucd.tracking.overlaps import assign_rows, count_overlaps
from gpucd.tracking.snapshots import Snapshots

HISTORY_LAGS = (
    1,
    4,
    16,
)  # the earlier snapshots that a split is compared with; the older ones reveal slow splits


class Tracker:
    """Processes the snapshots in order, and collects a partition and a list of events for each."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._graphs, self._vertices = snapshots.graphs, snapshots.vertices
        self.partitions: list[Partition] = []
        self.events: list[list[Event]] = []
        self._ids = np.empty(0, np.int64)  # of the communities of the last snapshot
        self._id_count = 0
        # For each vertex of any snapshot, its last community with several members:
        self._last_ids = np.full(len(snapshots.names), -1)
        self._last_sizes = np.zeros(len(snapshots.names), np.int64)

    def add_snapshot(self, quality: QualityFunction, resolution: float, seeds: PerJob) -> None:
        index = len(self.partitions)
        graph, vertices = self._graphs[index], self._vertices[index]
        history = [
            EarlierGraph(self._graphs[index - lag], find_names(self._vertices[index - lag], vertices))
            for lag in sorted({min(lag, index) for lag in HISTORY_LAGS} - {0})
        ]
        partition = detect_snapshot(graph, quality, resolution, seeds, self._last_ids[vertices], history)
        if history:
            transition = Transition(graph, partition, history, self.partitions[-1])
            ids = np.append(self._ids, -1)[assign_rows(transition.links, partition.n_communities)]
            self._restore_ids(ids, partition, vertices)
        else:
            ids = np.full(partition.n_communities, -1)
        new_count = int(np.count_nonzero(ids < 0))
        ids[ids < 0] = np.arange(self._id_count, self._id_count + new_count)
        self.events.append(transition.list_events(ids, self._ids) if history else [])
        self._ids, self._id_count = ids, self._id_count + new_count
        partition.community_names = as_read_only(ids)
        self.partitions.append(partition)
        is_member = partition.sizes[partition.labels] > 1
        members, labels = vertices[is_member], partition.labels[is_member]
        self._last_ids[members], self._last_sizes[members] = ids[labels], partition.sizes[labels]

    def _restore_ids(self, ids: np.ndarray, partition: Partition, vertices: np.ndarray) -> None:
        """Give a community without an id that of a vanished one, if they share most of their vertices."""
        labels, last_ids = partition.labels, self._last_ids[vertices]
        is_returning = (ids[labels] < 0) & (last_ids >= 0) & ~np.isin(last_ids, self._ids)
        is_returning &= 2 * partition.sizes[labels] > self._last_sizes[vertices]
        overlaps = count_overlaps(labels[is_returning], last_ids[is_returning])
        overlaps = overlaps.select(2 * overlaps.counts > partition.sizes[overlaps.rows])
        np.maximum(ids, assign_rows(overlaps, len(ids)), out=ids)
