"""The columns of the three tables that take one pass over the edges."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import tril

from gpucd._engine import quantize_graph
from gpucd._metrics import (
    build_quotient_matrix,
    compute_community_weights,
    count_edges_between,
    drop_loops,
    find_key_members,
    get_plain_names,
    list_member_names,
    split_strengths,
)
from gpucd.graph import Graph
from gpucd.graph.names import SIDES, as_index
from gpucd.partition import Partition


def build_vertex_index(graph: Graph) -> pd.Index:
    names = as_index(get_plain_names(graph))
    if graph.n_rows is None:
        return pd.RangeIndex(len(names), name="vertex") if graph.names is None else names.rename("vertex")
    codes, unique_names = names.factorize()
    side_codes = np.repeat([0, 1], [graph.n_rows, len(names) - graph.n_rows])
    return pd.MultiIndex([SIDES, unique_names], [side_codes, codes], names=["side", "vertex"])


def _divide(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return numerators / np.where(denominators > 0, denominators, np.nan)


class TableBuilder:
    """Builds the tables from shared sums. Loops count only toward the conductance, as in `assess`."""

    def __init__(self, graph: Graph, partition: Partition) -> None:
        self._graph, self._partition, self._loopless = graph, partition, drop_loops(graph)
        self._labels = partition.device_labels, partition.n_communities
        self._community_names = partition.get_original_labels(np.arange(partition.n_communities))
        # Each edge of a directed graph occurs once in its rows, and each of another graph twice.
        self._arcs = self._loopless
        if graph.out_csr is not None:
            self._arcs = Graph.from_csr(graph.out_csr._replace(loops=None), graph.backend)

    @cached_property
    def _strengths(self) -> np.ndarray:
        return split_strengths(self._graph, self._partition.device_labels)

    @cached_property
    def _arc_counts(self) -> Any:
        """The number of arcs from each community to each other one, as a SciPy CSR array."""
        return count_edges_between(self._arcs, *self._labels)

    @cached_property
    def _row_counts(self) -> np.ndarray:
        partition = self._partition
        return np.bincount(partition.labels[: self._graph.n_rows], minlength=partition.n_communities)

    @cached_property
    def key_members(self) -> list[np.ndarray]:
        return find_key_members(self._graph, self._partition, self._strengths[0])

    def _count_possible_arcs(self, first: Any, second: Any) -> np.ndarray:
        """Count the ordered pairs that an arc could join, from each community in `first` to `second`."""
        sizes = self._partition.sizes.astype(np.float64)
        if not self._graph.is_bipartite:
            return sizes[first] * (sizes[second] - (first == second))
        rows, columns = self._row_counts, sizes - self._row_counts
        return rows[first] * columns[second] + columns[first] * rows[second]

    def build_communities(self) -> pd.DataFrame:
        graph, partition, names = self._graph, self._partition, get_plain_names(self._graph)
        numbers, cut_edges = np.arange(partition.n_communities), self._arc_counts.sum(axis=1)
        internal_arcs = np.bincount(partition.labels, self._arcs.degrees).astype(np.int64) - cut_edges
        columns = {"size": partition.sizes}
        if graph.is_bipartite:
            columns |= {"n_rows": self._row_counts, "n_columns": partition.sizes - self._row_counts}
        columns |= {
            "internal_edges": internal_arcs if graph.is_directed else internal_arcs // 2,
            "cut_edges": cut_edges + self._arc_counts.sum(axis=0) if graph.is_directed else cut_edges,
            "density": _divide(internal_arcs, self._count_possible_arcs(numbers, numbers)),
            "conductance": compute_community_weights(graph, *self._labels).conductances,
            "key_members": list_member_names(names, np.hstack(self.key_members)),
        }
        if graph.is_bipartite:
            for side, members in zip(SIDES, self.key_members, strict=True):
                columns[f"key_{side}s"] = list_member_names(names, members)
        return pd.DataFrame(columns, as_index(self._community_names).rename("community"))

    def build_vertices(self) -> pd.DataFrame:
        graph, (internal, external) = self._loopless, self._strengths
        backend, (indptr, indices, _, _) = graph.backend, graph.csr
        with backend.activate():
            arrays = backend.find_runners_up(indptr, indices, quantize_graph(graph).weights, *self._labels)
            runners_up, (best_weights, external_weights) = map(backend.to_host, arrays)
        runner_up_weights = external * best_weights / np.maximum(external_weights, 1)
        columns = {
            "community": self._community_names[self._partition.labels],
            "degree": graph.degrees,
            "internal_fraction": _divide(internal, internal + external),
            "runner_up": _as_nullable(self._community_names).take(runners_up, allow_fill=True),
            "runner_up_fraction": _divide(runner_up_weights, internal + external),
        }
        return pd.DataFrame(columns, build_vertex_index(self._graph))

    def build_links(self) -> pd.DataFrame:
        is_directed, counts = self._graph.is_directed, self._arc_counts
        pairs = _transpose_lower_triangle(counts + counts.T if is_directed else counts).tocoo()
        sources, targets, edges = pairs.row, pairs.col, pairs.data
        columns = {"source": self._community_names[sources], "target": self._community_names[targets]}
        columns |= {"edges": edges, "weight": edges.astype(np.float64)}
        if is_directed or self._arcs.is_weighted:
            inflow, outflow = self._sum_flows(sources, targets)
            columns["weight"] = inflow + outflow if is_directed else outflow
        columns["density"] = edges / ((1 + is_directed) * self._count_possible_arcs(sources, targets))
        if is_directed:
            columns |= {"outflow": outflow, "inflow": inflow}
        return pd.DataFrame(columns, copy=False)

    def _sum_flows(self, sources: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Return the weight of the arcs into each source from its target, and that of the reverse arcs."""
        arcs = self._arcs
        weights = build_quotient_matrix(arcs, *self._labels) if arcs.is_weighted else self._arc_counts
        with arcs.backend.activate():
            exponent = quantize_graph(arcs).exponent
        if not (self._graph.is_directed and len(sources)):
            return [np.ldexp(_transpose_lower_triangle(weights).data, -exponent)] * 2
        flows = (_transpose_lower_triangle(matrix)[sources, targets] for matrix in (weights, weights.T))
        return [np.ldexp(flow, -exponent) for flow in flows]


def _transpose_lower_triangle(matrix: Any) -> Any:
    """Return the transposed lower triangle as CSR, which sorts its rows in linear time."""
    return tril(matrix, -1, "csc").T


def _as_nullable(values: np.ndarray) -> Any:
    """Return a pandas array that can hold a missing value without turning integers into floats."""
    return pd.array(values, dtype=object if values.dtype.kind == "O" else None)
