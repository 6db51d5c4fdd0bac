"""Keeps a partition's graph for `Partition.levels`, without letting partitions accumulate graphs on a GPU.

A graph that only partitions refer to is an orphan. Orphans beyond a budget move to the host, oldest first.
The latest one stays, since a loop that overwrites its result is about to release it.
"""

from __future__ import annotations

import threading
import weakref
from collections import deque

from gpucd._backend import select_backend
from gpucd.graph import Graph

MAX_ORPHAN_BYTES = 1 << 26


class RetainedGraph:
    """The arrays of a graph, on its device or, once evicted, on the host."""

    def __init__(self, graph: Graph) -> None:
        self._backend, self._data = graph.backend, graph.data._replace(names=None)

    def restore(self) -> Graph:
        return Graph.from_data(self._data.to_backend(self._backend), self._backend)

    def evict(self) -> None:
        self._data = self._data.to_backend(select_backend("cpu"))


class _OrphanQueue:
    """The orphans on GPUs, oldest first, each with its bytes. One that has been released still counts."""

    def __init__(self) -> None:
        # The garbage collector appends here at any time, so this takes no lock.
        self.arrivals: deque[tuple[weakref.ref[RetainedGraph], int]] = deque()
        self._counted: deque[tuple[weakref.ref[RetainedGraph], int]] = deque()
        self._byte_count = 0
        self._lock = threading.Lock()

    def evict_excess(self) -> None:
        with self._lock:
            while len(self.arrivals) > 1:
                self._counted.append(self.arrivals.popleft())
                self._byte_count += self._counted[-1][1]
            while self._byte_count > MAX_ORPHAN_BYTES:
                reference, byte_count = self._counted.popleft()
                self._byte_count -= byte_count
                if (orphan := reference()) is not None:
                    orphan.evict()


_orphans = _OrphanQueue()
_retained: weakref.WeakKeyDictionary[Graph, RetainedGraph] = weakref.WeakKeyDictionary()


def retain_graph(graph: Graph) -> RetainedGraph:
    if graph.device == "cpu":
        return RetainedGraph(graph)
    if graph not in _retained:
        _orphans.evict_excess()
        retained = _retained[graph] = RetainedGraph(graph)
        byte_count = sum(array.nbytes for array in (*graph.csr, *(graph.out_csr or ())) if array is not None)
        weakref.finalize(graph, _orphans.arrivals.append, (weakref.ref(retained), byte_count))
    return _retained[graph]
