"""Splits jobs into batches that fit in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpucd._backend import Backend, memory
from gpucd._backend.arrays import PerJob, compute_offsets
from gpucd._engine.fixed_point import quantize_graph
from gpucd.graph import Graph

MAX_BATCH_VERTICES = 2**30  # so that an index among them fits an int32
BYTES_PER_VERTEX, BYTES_PER_ARC = 200, 64


def estimate_bytes(vertex_count: Any, arc_count: Any) -> Any:
    """Return an upper bound on what one job allocates. The arguments may be arrays."""
    return BYTES_PER_VERTEX * vertex_count + BYTES_PER_ARC * arc_count


def split_into_batches(graphs: Sequence[Graph]) -> Iterator[list[int]]:
    """Yield the indices of groups of graphs that `stack_graphs` accepts and that fit in memory."""
    groups: dict[tuple[object, ...], list[int]] = {}
    group_by_graph: dict[Graph, list[int]] = {}
    for graph in dict.fromkeys(graphs):
        with graph.backend.activate():
            quantized = quantize_graph(graph)
        key = (
            graph.backend,
            graph.kind,
            quantized.weight_type,
            quantized.weights is None,
            quantized.strengths is None,
        )
        group_by_graph[graph] = groups.setdefault(key, [])
    for index, graph in enumerate(graphs):
        group_by_graph[graph].append(index)
    for group in groups.values():
        sizes = [(graphs[index].n_vertices, graphs[index].n_arcs) for index in group]
        for low, high in split_to_fit(graphs[group[0]].backend, *np.array(sizes).T):
            yield group[low:high]


def split_to_fit(backend: Backend, vertex_counts: PerJob, arc_counts: PerJob) -> Iterator[tuple[int, int]]:
    """Yield ranges of jobs that fit in memory together. A job that exceeds the budget runs alone."""
    byte_offsets = compute_offsets(estimate_bytes(vertex_counts, arc_counts))
    budget = memory.MIN_CHECKED_BYTES
    if len(arc_counts) > 1 and byte_offsets[-1] > budget:
        budget = min(backend.get_batch_bytes(), estimate_bytes(MAX_BATCH_VERTICES, 0))
    low = 0
    while low < len(arc_counts):
        high = max(int(np.searchsorted(byte_offsets, byte_offsets[low] + budget, "right")) - 1, low + 1)
        yield low, high
        low = high
