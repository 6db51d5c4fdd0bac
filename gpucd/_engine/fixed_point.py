"""Weights as integers, so that no sum depends on the order of its terms."""

from __future__ import annotations

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpucd._backend import Array, Backend
from gpucd.graph import Graph

TOTAL_BITS = 62


class _FloatRows(NamedTuple):
    """Non-negative floats in rows. Each counts `multiplicity` times toward a total."""

    offsets: Array
    values: Array
    multiplicity: int = 1


class Scale(NamedTuple):
    exponent: int  # an integer is its float times 2 ** exponent
    dtype: type[np.signedinteger]


class QuantizedGraph(NamedTuple):
    weights: Array | None  # None when all are 1
    weight_type: type[np.signedinteger]
    strengths: Array | None  # None when they are the degrees
    exponent: int
    total_edge_weight: int  # excluding loops
    total_loop_weight: int
    is_rounded: bool


_quantized_graphs: WeakKeyDictionary[Graph, QuantizedGraph] = WeakKeyDictionary()


def _as_singleton_rows(backend: Backend, values: Array, multiplicity: int = 1) -> _FloatRows:
    return _FloatRows(backend.xp.arange(len(values) + 1, dtype=np.int64), values, multiplicity)


def _quantize(
    backend: Backend, rows: _FloatRows, exponent: int, out: Array | None = None
) -> tuple[Array, int, bool]:
    half = exponent // 2  # 2 ** exponent itself may be outside the range of a float
    return backend.quantize(rows.offsets, rows.values, (2.0**half, 2.0 ** (exponent - half)), out)


def _choose_scale(backend: Backend, parts: list[_FloatRows]) -> Scale:
    """Return the smallest scale at which int32 is exact, or else one with a total just under 2 ** 62."""
    count = sum(len(rows.values) * rows.multiplicity for rows in parts)
    largest = max(float(rows.values.max()) for rows in parts)
    exponent = TOTAL_BITS - count.bit_length() - math.frexp(largest)[1]
    total, used_bits, is_rounded = 0, 0, False
    for rows in parts:
        row_sums, part_bits, is_part_rounded = _quantize(backend, rows, exponent)
        total += rows.multiplicity * int(row_sums.sum())
        used_bits |= part_bits
        is_rounded |= is_part_rounded
    trailing_zeros = max((used_bits & -used_bits).bit_length() - 1, 0)
    if not is_rounded and total >> trailing_zeros < 2**31:
        return Scale(exponent - trailing_zeros, np.int32)
    # At the finer scale a value may round up by as much as one unit of this one.
    return Scale(exponent + max(TOTAL_BITS - (total + count).bit_length(), 0), np.int64)


def quantize_vector(backend: Backend, values: Array) -> tuple[Array, Scale]:
    """Return non-negative `values` as int64, and their scale."""
    if len(values) == 0:
        return values.astype(np.int64), Scale(0, np.int32)
    rows = _as_singleton_rows(backend, values.astype(np.float64))
    scale = _choose_scale(backend, [rows])
    return _quantize(backend, rows, scale.exponent)[0], scale


def quantize_rows(backend: Backend, offsets: Array, values: Array) -> tuple[Array, int]:
    """Return the non-negative `values` of CSR rows as int64, at a scale of their own, and their sum."""
    rows, integers = _FloatRows(offsets, values), backend.xp.empty(len(values), np.int64)
    return integers, int(_quantize(backend, rows, _choose_scale(backend, [rows]).exponent, integers)[0].sum())


def quantize_graph(graph: Graph) -> QuantizedGraph:
    """Return the graph's weights as integers. They are cached for the lifetime of the graph."""
    indptr, _, weights, loops = graph.csr
    if weights is None and loops is None:
        weight_type = np.int32 if graph.n_arcs < 2**31 else np.int64
        return QuantizedGraph(None, weight_type, None, 0, graph.n_arcs // 2, 0, False)
    if graph not in _quantized_graphs:
        backend, xp = graph.backend, graph.backend.xp
        arcs = _FloatRows(indptr, xp.ones(graph.n_arcs) if weights is None else weights)
        loop_rows = [] if loops is None else [_as_singleton_rows(backend, loops, multiplicity=2)]
        exponent, dtype = _choose_scale(backend, [rows for rows in (arcs, *loop_rows) if len(rows.values)])
        integers = None if weights is None and exponent == 0 else xp.empty(graph.n_arcs, dtype)
        strengths, _, is_rounded = _quantize(backend, arcs, exponent, integers)
        edge_weight, loop_weight = int(strengths.sum()) // 2, 0
        for rows in loop_rows:
            loop_integers = _quantize(backend, rows, exponent)[0]
            strengths += 2 * loop_integers
            loop_weight = int(loop_integers.sum())
        _quantized_graphs[graph] = QuantizedGraph(
            integers, dtype, strengths, exponent, edge_weight, loop_weight, is_rounded
        )
    return _quantized_graphs[graph]


def quantize_directed_strengths(graph: Graph) -> tuple[Array, Array]:
    """Return the int64 out- and in-strengths of a directed graph, at a scale of their own."""
    assert graph.out_csr is not None
    backend, xp, (indptr, targets, weights, loops) = graph.backend, graph.backend.xp, graph.out_csr
    if weights is None and loops is None:
        in_degrees = xp.bincount(targets, minlength=graph.n_vertices) if len(targets) else 0 * indptr[1:]
        return indptr[1:] - indptr[:-1], in_degrees.astype(np.int64, copy=False)
    arcs = _FloatRows(indptr, xp.ones(len(targets)) if weights is None else weights)
    loop_rows = [] if loops is None else [_as_singleton_rows(backend, loops)]
    exponent = _choose_scale(backend, [rows for rows in (arcs, *loop_rows) if len(rows.values)]).exponent
    integers, in_strengths = xp.empty(len(targets), np.int64), xp.zeros(graph.n_vertices, np.uint64)
    out_strengths = _quantize(backend, arcs, exponent, integers)[0]
    xp.add.at(in_strengths, targets, integers.view(np.uint64))
    loop_weights = sum(_quantize(backend, rows, exponent)[0] for rows in loop_rows)
    return out_strengths + loop_weights, in_strengths.view(np.int64) + loop_weights


def quantize_edges(graph: Graph) -> QuantizedGraph:
    """Like `quantize_graph` and stackable with it, but without loops if they cost the edges precision."""
    quantized = quantize_graph(graph)
    if not (quantized.is_rounded and quantized.total_loop_weight):
        return quantized
    xp = graph.backend.xp
    edges = quantize_graph(Graph.from_csr(graph.csr._replace(loops=None), graph.backend))
    return edges._replace(
        weights=xp.ones(graph.n_arcs, np.int64) if edges.weights is None else edges.weights.astype(np.int64),
        weight_type=np.int64,
        strengths=xp.diff(graph.csr.indptr) if edges.strengths is None else edges.strengths,
    )
