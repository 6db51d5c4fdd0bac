"""Vertex weights with two terms, for the penalty ``a_u * b_v + b_u * a_v`` of a pair.

Both terms are packed into one int64, a in the high half. So sums, atomics and contraction are those of a
single term, and only products differ; see `weigh` in cpu/proposals.py and kernels/bins.cuh.
"""

from __future__ import annotations

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpucd._backend import Array
from gpucd._engine.fixed_point import quantize_directed_strengths, quantize_graph
from gpucd.graph import Graph

TERM_BITS = 30  # each term sums to at most 2 ** TERM_BITS, so a product plus the slack fits an int64


class StrengthTerms(NamedTuple):
    """The out- and in-strengths of a graph. A bipartite graph's edges lead from the rows to the columns."""

    exact: tuple[Array, Array]  # int64; each sums to `total`
    total: int
    packed: Array  # rounded down, so that a light vertex is never penalized more than it should be
    is_rounded: bool


_strength_terms: WeakKeyDictionary[Graph, StrengthTerms] = WeakKeyDictionary()


def pack_terms(first: Array, second: Array) -> Array:
    return first << 32 | second


def unpack_terms(weights: Any) -> tuple[Any, Any]:
    return weights >> 32, weights & 0xFFFFFFFF


def add_terms(weights: Any, term_count: int) -> Any:
    """Return the size of each vertex weight: itself, or the sum of its two terms."""
    return weights if term_count == 1 else sum(unpack_terms(weights))


def multiply_weights(first: np.ndarray, second: np.ndarray, term_count: int) -> np.ndarray:
    """Return the factor of the penalty for each pair of vertex weights, which is exactly symmetric."""
    if term_count == 1:
        return first.astype(np.float64) * second
    (a, b), (other_a, other_b) = unpack_terms(first), unpack_terms(second)
    return (a * other_b + b * other_a).astype(np.float64)


def multiply_terms(weights: Array) -> Array:
    """Return the product of each packed weight with itself, which is 2 * a * b."""
    a, b = unpack_terms(weights)
    return 2 * a * b


def get_side_terms(graph: Graph, weights: Array) -> tuple[Array, Array]:
    """Return the `weights` of the rows of a bipartite graph as one term, and of its columns as the other."""
    first = weights.copy()
    first[graph.n_rows :] = 0
    return first, weights - first


def get_strength_terms(graph: Graph) -> StrengthTerms:
    """Return the terms of a directed or bipartite graph. They are cached for the lifetime of the graph."""
    if graph not in _strength_terms:
        if graph.is_directed:
            terms = quantize_directed_strengths(graph)
        else:
            strengths = quantize_graph(graph).strengths
            indptr = graph.csr.indptr
            terms = get_side_terms(graph, indptr[1:] - indptr[:-1] if strengths is None else strengths)
        total = int(terms[0].sum())
        shift = max(total.bit_length() - TERM_BITS, 0)
        packed = pack_terms(terms[0] >> shift, terms[1] >> shift)
        _strength_terms[graph] = StrengthTerms(terms, total, packed, shift > 0)
    return _strength_terms[graph]
