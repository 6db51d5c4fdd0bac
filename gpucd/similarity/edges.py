"""Pair counts for graph operands, in which a pair is together if it is an edge. Loops are ignored."""

from __future__ import annotations

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph
from gpucd.similarity.inputs import Operand, encode_labels


def count_graph_pairs(backend: Backend, first: Operand, second: Operand) -> tuple[int, int, int]:
    """Count the pairs that are together in both operands, in `first`, and in `second`."""
    if not isinstance(first.data, Graph):
        in_both, in_second, in_first = count_graph_pairs(backend, second, first)
        return in_both, in_first, in_second
    xp, graph = backend.xp, _get_unweighted_graph(backend, first)
    if isinstance(second.data, Graph):
        u, v = _list_common_edges(graph, first)
        x, y = _list_common_edges(_get_unweighted_graph(backend, second), second)
        keys = xp.concatenate([u.astype(np.int64) * first.n + v, x.astype(np.int64) * first.n + y])
        keys.sort(kind="stable")  # merges two ascending runs
        return int(xp.count_nonzero(keys[1:] == keys[:-1])), len(u), len(x)
    codes = encode_labels(backend, second)
    labels = codes.values[0]
    intra_pair_count = backend.count_pairs(codes, codes, np.zeros((1, 2), np.int64))[0, 0]
    if first.common_indices is None:
        indptr, indices, *_ = graph.csr
        internal_degrees = backend.split_row_weights(indptr, indices, None, 1.0, labels.astype(np.int32))[0]
        return int(internal_degrees.sum()) // 2, graph.n_nonloop_edges, int(intra_pair_count)
    u, v = _list_common_edges(graph, first)
    return int(xp.count_nonzero(labels.take(u) == labels.take(v))), len(u), int(intra_pair_count)


def _get_unweighted_graph(backend: Backend, operand: Operand) -> Graph:
    if operand.data.is_weighted:
        error = InputError(Argument(operand.parameter_name), " must be unweighted; got a weighted graph.")
        alternative = 'use score(graph, labels, "correlation") to include weights'
        raise error.add_remedy(f"Pass Graph(graph, weight=None), or {alternative}.", is_python_only=True)
    return operand.data.to(backend.device)


def _list_common_edges(graph: Graph, operand: Operand) -> tuple[Array, Array]:
    """Return the smaller and the larger endpoint of each edge between common vertices."""
    backend, xp, (indptr, targets, _, _) = graph.backend, graph.backend.xp, graph.csr
    vertex_ids = xp.arange(operand.n, dtype=np.int32)
    if operand.common_indices is not None:
        common_ids, vertex_ids = vertex_ids, xp.full(graph.n_vertices, -1, np.int32)
        vertex_ids[backend.to_device(operand.common_indices)] = common_ids
        targets = vertex_ids.take(targets)
    sources = backend.repeat_by_offsets(vertex_ids, indptr, len(targets))
    arc_indices = xp.flatnonzero((sources >= 0) & (sources < targets))
    return sources.take(arc_indices), targets.take(arc_indices)
