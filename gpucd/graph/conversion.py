"""Conversion of each type of input that `Graph` takes."""

from typing import Any, NamedTuple

from gpucd._backend import Backend
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import matrices, objects, tables
from gpucd.graph.csr import Csr, EdgeRecords, GraphData, check_merge_rule
from gpucd.graph.edges import convert_edge_list, is_edge_tuple_list, split_edge_tuples
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED, get_kind, join_side_names, split_sides
from gpucd.graph.matrix_frames import MATRIX_REMEDY, is_matrix_frame, read_matrix_frame
from gpucd.graph.merging import SYMMETRIZE_REMEDY, merge_directed, symmetrize_out_csr
from gpucd.graph.names import as_row_names


class ConversionOptions(NamedTuple):
    """The arguments of `Graph`."""

    weight: str | None
    symmetrize: str | None
    source: str | int | None
    target: str | int | None
    duplicates: str | None
    names: Any
    directed: bool | None
    bipartite: bool | None


def convert_to_graph_data(backend: Backend, data: Any, options: ConversionOptions) -> GraphData:
    """Convert the `data` argument of `Graph`. A Graph is given as its GraphData on the device."""
    weight, symmetrize, source, target, duplicates, names, _, _ = options
    check_merge_rule("symmetrize", symmetrize)
    kind, has_columns = _select_kind(data, options), source is not None or target is not None
    if names is not None and (not matrices.is_matrix(data) or tables.is_table(data)):
        raise InputError(
            Argument("names"), " applies only to a sparse matrix or an array.", remedy="Omit it."
        )
    is_table = tables.is_table(data) and (
        has_columns or _has_weight_column(data, weight) or not is_matrix_frame(data, kind)
    )
    if is_table or (is_edge_tuple_list(data) and not has_columns):
        if symmetrize is not None:
            error = InputError(Argument("symmetrize"), " does not apply to a table of edges.")
            raise error.add_remedy("Pass ", Argument("duplicates", symmetrize), " instead.")
        columns: tuple[Any, Any, Any] = (
            _select_edge_columns(data, options, kind) if is_table else split_edge_tuples(data, weight)
        )
        return convert_edge_list(backend, *columns, duplicates, integers_are_names=True, kind=kind)
    if has_columns or duplicates is not None:
        parameter = "source" if source is not None else "target" if has_columns else "duplicates"
        raise InputError(Argument(parameter), " applies only to a table of edges.", remedy="Omit it.")
    with backend.activate():
        if objects.is_graph_object(data):
            result = objects.convert_graph_object(backend, data, weight, symmetrize, kind)
        elif isinstance(data, GraphData):
            result = _convert_graph(backend, data, weight, symmetrize, kind)
        else:
            result = _convert_named_matrix(backend, data, options, kind)
        if kind == DIRECTED and result.out_csr is None:  # each edge becomes two
            return symmetrize_out_csr(backend, result.csr, result.names)
        return result


def _select_kind(data: Any, options: ConversionOptions) -> str:
    """Return the kind that the options select, or by default that of a graph object."""
    kind = get_kind(options.directed, options.bipartite)
    if kind != UNDIRECTED and options.symmetrize is not None:
        raise InputError("Pass ", Argument("symmetrize"), " or ", Argument(kind, True), ", not both.")
    if kind != UNDIRECTED or options.symmetrize is not None:
        return kind
    is_graph = isinstance(data, GraphData)
    if options.directed is None and (
        data.out_csr is not None if is_graph else objects.is_directed_object(data)
    ):
        return DIRECTED
    return BIPARTITE if options.bipartite is None and is_graph and data.n_rows is not None else UNDIRECTED


def _is_default(weight: Any) -> bool:
    return isinstance(weight, str) and weight == "weight"


def _has_weight_column(table: Any, weight: Any) -> bool:
    return tables.is_frame(table) and isinstance(weight, str) and not _is_default(weight) and weight in table


def _select_edge_columns(table: Any, options: ConversionOptions, kind: str) -> tuple[Any, Any, Any]:
    weight = "auto" if _is_default(options.weight) else options.weight
    try:
        return tables.select_edge_columns(table, options.source, options.target, weight)
    except InputError as error:
        if kind == BIPARTITE and options.source is None and options.target is None:
            error.add_remedy(MATRIX_REMEDY, is_python_only=True)
        raise


def _check_no_attribute(weight: Any) -> None:
    if not (weight is None or _is_default(weight)):
        error = InputError(Argument("weight", weight), " does not apply: the input has no edge attributes.")
        raise error.add_remedy("Omit it, or pass ", Argument("weight", None), ".")


def _convert_graph(
    backend: Backend, data: GraphData, weight: str | None, symmetrize: str | None, kind: str
) -> GraphData:
    _check_no_attribute(weight)
    if kind == BIPARTITE and data.n_rows is None:
        raise InputError(Argument("bipartite", True), " does not apply to a Graph that has no sides.")
    if data.out_csr is None:
        if symmetrize is not None:
            raise InputError(
                Argument("symmetrize"), " does not apply to an undirected graph.", remedy="Omit it."
            )
        data = data if kind == BIPARTITE else data._replace(n_rows=None)
        return data.map_csr(Csr.drop_weights) if weight is None else data
    if weight is None:
        data = symmetrize_out_csr(backend, data.out_csr.drop_weights(), data.names)
    if kind == DIRECTED:
        return data
    if symmetrize is None:
        raise InputError("The graph is directed.", remedy=SYMMETRIZE_REMEDY)
    sources, targets, weights = data.list_edges(backend)
    weights = None if weights is None else weights.copy()
    records = EdgeRecords(len(data.csr.indptr) - 1, sources, targets, weights, data.names)
    return GraphData(merge_directed(backend, records, symmetrize)._replace(loops=data.csr.loops), data.names)


def _convert_named_matrix(backend: Backend, data: Any, options: ConversionOptions, kind: str) -> GraphData:
    """Convert a matrix with the `names` option, a DataFrame, or the neighbor graph of an AnnData."""
    names: list[Any] = [options.names]
    if objects.is_anndata(data):
        if kind == BIPARTITE:
            remedy = "For a graph of cells and genes, pass adata.X."
            raise InputError(Argument("bipartite", True), " does not apply to an AnnData.", remedy=remedy)
        data, names[0] = objects.read_anndata(data)
    elif tables.is_table(data):
        data, names = read_matrix_frame(data, kind, options.symmetrize)
    elif matrices.is_matrix(data):
        names = list(map(as_row_names, split_sides("names", names[0]) if kind == BIPARTITE else names))
    else:
        raise TypeError(
            "data must be a matrix, a table, a list of edge tuples, an AnnData, or a NetworkX or igraph "
            f"graph; got {type(data).__name__}. "
            "Use Graph.from_edges for columns of edges, and read_graph for a file."
        )
    _check_no_attribute(options.weight)
    result = matrices.convert_matrix(backend, data, options.weight is not None, options.symmetrize, kind)
    n = len(result.csr.indptr) - 1
    counts = [n] if result.n_rows is None else [result.n_rows, n - result.n_rows]
    for axis_names, count, noun in zip(names, counts, ("rows", "columns"), strict=False):
        if axis_names is not None and len(axis_names) != count:
            raise InputError(Argument("names"), f" has {len(axis_names):,} entries for {count:,} {noun}.")
    if kind == BIPARTITE:
        return result._replace(names=join_side_names(names[0], counts[0], names[1], counts[1]))
    return result._replace(names=names[0])
