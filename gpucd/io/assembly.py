"""Construction of a graph from the records that a parser returns."""

from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Backend
from gpucd.graph import Csr, Graph
from gpucd.graph.csr import EdgeRecords, as_weights
from gpucd.graph.edges import convert_edge_list
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED, sort_by_side
from gpucd.graph.merging import DIRECTED_REMEDY, AsymmetricMatrixError, merge_directed
from gpucd.graph.names import as_vector, factorize, find_names, get_item
from gpucd.io.parsed_graph import ParsedGraph
from gpucd.io.remedies import build_remedy
from gpucd.io.sides import build_sides_error

_MAX_RECIPROCAL_FRACTION = 0.5
_DIRECTIONS_REMEDY = (
    *build_remedy("To add the two directions", duplicates="sum"),
    " ",
    *build_remedy("To keep the larger", duplicates="max"),
)


class GraphFile(NamedTuple):
    """A graph, the number of edge records in its file, and whether their known direction was dropped."""

    graph: Graph
    record_count: int
    is_directed: bool = False


def assemble_graph(
    parsed: ParsedGraph,
    backend: Backend,
    duplicates: str | None,
    n: Any,
    vertices: Any,
    kind: str = UNDIRECTED,
) -> GraphFile:
    """Merge the records. A matrix gives the same graph as in `Graph`."""
    if parsed.has_sides and kind != BIPARTITE:
        _check_disjoint_ids(parsed)
    if kind == DIRECTED and parsed.is_undirected is True:
        graph, record_count, _ = assemble_graph(parsed, backend, duplicates, n, vertices)
        return GraphFile(Graph(graph, directed=True), record_count + graph.n_nonloop_edges)
    is_directed = parsed.is_directed
    if parsed.matrix_epsilon is not None and duplicates is None:
        if kind != UNDIRECTED:
            duplicates = "max" if parsed.weights is None else "sum"
        elif (csr := _merge_symmetric_entries(parsed, backend)) is not None:
            graph = Graph.from_csr(csr, backend, parsed.names)
            return GraphFile(graph, graph.n_edges)
        is_directed = True
    if parsed.weights is not None:
        parsed = parsed._replace(weights=as_vector(parsed.weights, "weight", "cpu"))
    if kind == DIRECTED and isinstance(parsed.is_undirected, np.ndarray):
        parsed = parsed.add_reverse_records(parsed.is_undirected)
    graph = _merge_records(parsed, backend, duplicates, n, vertices, kind)
    record_count = len(parsed.sources) if parsed.weights is None else int(np.count_nonzero(parsed.weights))
    return GraphFile(graph, record_count, is_directed and kind == UNDIRECTED)


def _merge_records(
    parsed: ParsedGraph, backend: Backend, duplicates: str | None, n: Any, vertices: Any, kind: str
) -> Graph:
    sources, targets, names, n_rows = parsed.sources, parsed.targets, parsed.names, None
    if parsed.is_column is not None:
        sources, targets, names, n_rows = sort_by_side(parsed.is_column, sources, targets, names)
        kind = UNDIRECTED  # the endpoints now index the vertices of both sides
    n = n if parsed.n is None else parsed.n
    data = convert_edge_list(backend, sources, targets, parsed.weights, duplicates, n, vertices, True, kind)
    return Graph.from_data(data if parsed.n is None else data._replace(names=names, n_rows=n_rows), backend)


def _check_disjoint_ids(parsed: ParsedGraph) -> None:
    """Raise if a row and a column would become one vertex."""
    rows, columns = (factorize(as_vector(ids, "ids", "cpu"), "ids")[1] for ids in parsed[:2])
    if rows.dtype.kind != columns.dtype.kind:
        rows, columns = (ids.astype(str).astype(object) for ids in (rows, columns))
    if len(shared := np.flatnonzero(find_names(rows, columns) >= 0)):
        raise build_sides_error(f"whose two sides share ids such as {get_item(rows, shared[0])!r}")


def _merge_symmetric_entries(parsed: ParsedGraph, backend: Backend) -> Csr | None:
    """Return None for a directed graph. Raise if adding the two directions would double most weights."""
    assert parsed.n is not None and parsed.matrix_epsilon is not None
    with backend.activate():
        rows, columns = (backend.to_device(indices) for indices in parsed[:2])

        def merge_entries(symmetrize: str | None, epsilon: float = 0.0) -> Csr:
            weights = None if parsed.weights is None else as_weights(backend, parsed.weights)
            records = EdgeRecords(parsed.n or 0, rows, columns, weights, parsed.names)
            return merge_directed(backend, records, symmetrize, "max" if weights is None else "sum", epsilon)

        try:
            return merge_entries(None, parsed.matrix_epsilon)
        except AsymmetricMatrixError as error:
            if parsed.weights is not None:
                arc_count = np.count_nonzero((parsed.sources != parsed.targets) & (parsed.weights != 0))
                pair_count = len(merge_entries("max").indices) // 2
                if arc_count > (1 + _MAX_RECIPROCAL_FRACTION) * pair_count:
                    error.remedies.clear()
                    raise error.add_remedy(*_DIRECTIONS_REMEDY).add_remedy(*DIRECTED_REMEDY) from None
            return None
