"""The edge list parser, and its checks for ambiguous input."""

import re
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd.graph.kinds import BIPARTITE, DIRECTED, split_sides
from gpucd.io import ids as id_checks
from gpucd.io.biadjacency import MATRIX_REMEDY, parse_biadjacency, parse_crosstab
from gpucd.io.dense import parse_dense_matrix
from gpucd.io.edge_layout import EDGE_TYPES, find_edge_layout
from gpucd.io.layout import ColumnOptions, Layout, Sample, read_sample
from gpucd.io.parsed_graph import ParsedGraph, reduce_mask
from gpucd.io.remedies import TITLE_REMEDY, build_remedy
from gpucd.io.sides import build_sides_error, find_edge_titles
from gpucd.io.syntax import SPACES, is_number
from gpucd.io.table import FieldCountError, TextTable
from gpucd.io.weights import read_weights

_MIN_HEURISTIC_EDGES = 5  # below this, a first line matches the counts by chance too often
_MIN_UNORDERED_EDGES = 20  # below this, shuffled edges start with 0,1 by chance too often
_BY_INDEX_REMEDY = build_remedy("If it is an edge", source=0, target=1)
_VERTICES_REMEDY = (" Or list the names in ", Argument("vertices"), " to accept them.")
# The first lines of KONECT's and SNAP's files.
_KONECT_BIPARTITE = re.compile(rb"% bip\s")
_DIRECTED = re.compile(rb"% asym\s|# Directed graph\b")
_UNDIRECTED = re.compile(rb"% sym\s|# Undirected graph\b")

_Ids = tuple[list[np.ndarray], Any]  # integer columns, and the names that they index or None


class _VertexSet(NamedTuple):
    """The columns whose ids denote the same vertices, with the caller's `n` and `vertices` for them."""

    indices: list[int]
    n: int | None
    vertices: np.ndarray | None

    @property
    def has_string_names(self) -> bool:
        return self.vertices is not None and self.vertices.dtype.kind not in "iu"


def parse_edge_list(data: bytes, options: ColumnOptions, n: Any, vertices: Any) -> ParsedGraph:
    """Parse the records or the matrix. For a bipartite graph, any `n` or `vertices` is a pair."""
    sample, is_bipartite = read_sample(data, options.separator), options.kind == BIPARTITE
    if _KONECT_BIPARTITE.match(data) and not is_bipartite:
        raise build_sides_error()
    side_titles = find_edge_titles([*chain(*sample.rows[:1]), *chain(*map(str.split, sample.comments[-1:]))])
    if side_titles and options.source is None:
        options = options._replace(source=side_titles[0], target=side_titles[1])
    may_be_matrix = (
        options.source is None and options.weight in ("auto", None) and not _KONECT_BIPARTITE.match(data)
    )
    parse_matrix = parse_biadjacency if is_bipartite else _parse_adjacency
    if may_be_matrix and (matrix := parse_matrix(data, sample, options.weight is not None)):
        if n is not None or vertices is not None:
            parameter = Argument("vertices" if n is None else "n")
            raise InputError(parameter, " does not apply to an adjacency matrix.", remedy="Omit it.")
        return matrix
    try:
        layout = find_edge_layout(data, sample, options)
    except InputError as error:
        raise error.add_remedy(MATRIX_REMEDY) if may_be_matrix and is_bipartite else error from None
    if layout is None:
        if n is None and vertices is None:
            raise InputError("there are no edges, only comments or empty lines. Quote names starting with #.")
        return ParsedGraph(np.empty(0, np.int32), np.empty(0, np.int32), None)
    if is_bipartite:
        indices = [layout.source], [layout.target]
        vertex_sets = list(map(_VertexSet, indices, split_sides("n", n), split_sides("vertices", vertices)))
    else:
        vertex_sets = [_VertexSet([layout.source, layout.target], n, vertices)]
    first_types = (
        [] if layout.category is None else layout.syntax.split(layout.first_record.text)[layout.category :]
    )
    is_directed = bool(_DIRECTED.match(data)) or "".join(first_types[:1]).lower() == EDGE_TYPES[0]
    if options.kind != DIRECTED:  # no other kind depends on each edge's type
        layout = layout._replace(category=None)
    parsed = _parse_records(data, layout, options, vertex_sets)
    return parsed._replace(is_directed=is_directed, has_sides=side_titles is not None)


def _parse_adjacency(data: bytes, sample: Sample, use_weights: bool) -> ParsedGraph | None:
    return parse_dense_matrix(data, sample, use_weights) or parse_crosstab(data, sample, use_weights)


def _parse_records(
    data: bytes, layout: Layout, options: ColumnOptions, vertex_sets: list[_VertexSet]
) -> ParsedGraph:
    has_string_names = any(vertex_set.has_string_names for vertex_set in vertex_sets)
    table = _split_records(data, layout, options, not has_string_names)
    layout, weights = table.layout, None
    if layout.weight is not None:
        is_inferred = options.weight == "auto" and layout.header is None
        weights = read_weights(table, table.columns[layout.weight], is_inferred)
        if table.is_omitted is not None:
            _check_omitted_weights(data, table, is_inferred)
    may_have_header = layout.header is None and options.source is None and not layout.has_numbered_header

    has_listed_names = any(vertex_set.vertices is not None for vertex_set in vertex_sets)
    parsed_sets = [_parse_ids(data, table, options, vertex_set) for vertex_set in vertex_sets]
    sources, targets = (
        column if names is None else names[column] for columns, names in parsed_sets for column in columns
    )
    if all(names is None for _, names in parsed_sets):
        if may_have_header:
            _check_counts_line(table, sources, targets, weights)
            _check_numbered_header(table, sources, targets, weights)
        id_checks.check_comments(data, table, has_integer_ids=True)
    elif may_have_header and not has_listed_names and all(names is not None for _, names in parsed_sets):
        _check_first_names(table, parsed_sets, weights)
    is_undirected: bool | np.ndarray = bool(_UNDIRECTED.match(data))
    if layout.category is not None:
        is_undirected = reduce_mask(table.mark_categories(EDGE_TYPES, EDGE_TYPES[1:]))
    return ParsedGraph(sources, targets, weights, is_undirected=is_undirected)


def _parse_ids(data: bytes, table: TextTable, options: ColumnOptions, vertex_set: _VertexSet) -> _Ids:
    """Return integer ids if the conversion is lossless, and otherwise indices into the distinct strings."""
    indices, n, vertices = vertex_set
    columns = [table.columns[index] for index in indices]
    if n is not None or (not vertex_set.has_string_names and all(map(id_checks.are_plain_integers, columns))):
        return [_parse_integer_ids(table, column, n) for column in columns], None
    for index in indices:
        id_checks.check_filled(table, index, "an id")
    encoded = pc.dictionary_encode(pa.chunked_array(chain(*(c.chunks for c in columns)))).combine_chunks()
    codes = encoded.indices.to_numpy().reshape(len(indices), -1)
    id_checks.check_comments(data, table, has_integer_ids=False)
    if vertices is None:
        layout = table.layout
        id_checks.check_text(table, indices, encoded.dictionary, _VERTICES_REMEDY)
        if min(indices) == min(layout.source, layout.target):
            id_checks.check_total_row(table, [layout.source, layout.target])
        if not isinstance(options.source, int):
            remedy = build_remedy("If it is a vertex", source=layout.source, target=layout.target)
            id_checks.check_non_integers(table, indices, encoded.dictionary, codes, remedy)
    return list(codes), encoded.dictionary.to_numpy(zero_copy_only=False)


def _check_first_names(table: TextTable, parsed_sets: list[_Ids], weights: Any) -> None:
    """Raise if the first record of a table of strings may be a header."""
    names = np.concatenate([names for _, names in parsed_sets])
    codes = np.array([column for columns, _ in parsed_sets for column in columns])
    if len(parsed_sets) == 2:
        codes[1] += codes[0].max() + 1
    if names[:1].tolist() == ["0"] and names[codes[1, 0]] == "1":
        renumbered = np.where(codes == codes[1, 0], 1, 2 * codes)
        _check_numbered_header(table, renumbered[0], renumbered[1], weights)
    _check_ambiguous_header(table, names, codes, weights)


def _split_records(data: bytes, layout: Layout, options: ColumnOptions, prefer_integers: bool) -> TextTable:
    try:
        return TextTable(data, layout, prefer_integers)
    except FieldCountError as error:
        has_weight = len(error.fields) == 3 and is_number(error.fields[2])
        if layout.header is not None or layout.n_columns != 2 or not has_weight:
            raise
    # The first weight comes after the sampled lines.
    weight = None if options.weight is None else 2
    return TextTable(data, layout._replace(n_columns=3, weight=weight, is_last_optional=True))


def _check_omitted_weights(data: bytes, table: TextTable, is_inferred: bool) -> None:
    """Raise if the records without a weight suggest a truncated file or adjacency lists."""
    sources, targets, weights, *_ = table.columns.values()
    is_omitted = table.is_omitted.to_numpy(zero_copy_only=False)
    if is_omitted.argmax() == len(sources) - 1 and not data.endswith((b"\n", b"\r")):
        problem = "only the last line has no weight and no line break, so the file may be truncated."
        raise table.build_error(len(sources) - 1, problem, "Complete the line.")
    ids = pa.concat_arrays(sources.chunks + targets.chunks)
    are_ids = pc.all(pc.is_in(weights.filter(~is_omitted), ids)).as_py()
    if is_inferred and are_ids and len(sources.unique()) == len(sources):
        problem = "the third fields may be weights or neighbors."
        error = table.build_error(int(is_omitted.argmin()), problem, build_remedy("For weights", weight=2))
        raise error.add_remedy("For adjacency lists, change the suffix to .adjlist.")


def _parse_integer_ids(table: TextTable, ids: Any, n: int | None) -> np.ndarray:
    is_text = not pa.types.is_integer(ids.type)
    if n is None:
        return (pc.cast(ids, pa.int64()) if is_text else ids).to_numpy()
    problem = f"{{}} is not a vertex index in [0, {n - 1}]."
    remedy = ("Correct it, or omit ", Argument("n"), " to read the ids as names.")
    if is_text:
        is_integer = id_checks.mark_int64(ids)
        table.check_values(pc.invert(is_integer), ids, problem, remedy)
    numbers = pc.cast(ids, pa.int64()) if is_text else ids
    table.check_values(pc.greater_equal(numbers, n), ids, problem, remedy)
    return numbers.to_numpy()


def _check_numbered_header(table: TextTable, sources: np.ndarray, targets: np.ndarray, weights: Any) -> None:
    """Raise or warn if the first line is 0,1 or 0,1,2, which may be pandas' default header."""
    layout = table.layout
    numbers = [field.strip('"') for field in layout.syntax.split_quoted(layout.first_record.text)]
    is_sequential = numbers == list(map(str, range(layout.n_columns)))
    if layout.first_record.number > 1 or len(sources) == 1 or not is_sequential:
        return
    problem = f"{layout.first_record.text!r} may be a header of column numbers. If so, delete it."
    sources, targets = sources[1:], targets[1:]
    is_isolated = min(sources.min(), targets.min()) > 1
    is_repeated = weights is not None and ((sources == 0) & (targets == 1)).any()
    weight_texts = None if weights is None or layout.weight is None else table.columns[layout.weight][1:]
    has_decimal_weights = weight_texts is not None and pc.all(pc.match_substring(weight_texts, ".")).as_py()
    # If ids are sorted or assigned by first occurrence, the edge after 0,1 has an id of at most 2.
    is_unordered = len(sources) >= _MIN_UNORDERED_EDGES and min(sources[0], targets[0]) > 2
    is_csv = layout.syntax.separator in ",;"
    is_suspect = is_isolated or (is_csv and is_unordered) or is_repeated or has_decimal_weights
    if is_suspect and (is_csv or len(sources) >= _MIN_HEURISTIC_EDGES):
        raise table.build_error(0, problem, _BY_INDEX_REMEDY)
    if is_csv:
        warn(InputWarning(f"The first line was read as an edge, but {problem}", remedy=_BY_INDEX_REMEDY))


def _check_counts_line(table: TextTable, sources: np.ndarray, targets: np.ndarray, weights: Any) -> None:
    """Raise if the first record matches a size line, (vertices, edges) or (rows, columns, entries)."""
    n_edges = len(sources) - 1
    if table.is_omitted is not None and table.is_omitted[0].as_py():
        weights = None
    if n_edges < _MIN_HEURISTIC_EDGES or n_edges != (targets if weights is None else weights)[0]:
        return
    is_square = weights is None or sources[0] == targets[0]
    if is_square and sources[0] >= max(sources[1:].max(), targets[1:].max()):
        problem = "this may be the counts of vertices and edges. If so, delete it."
        raise table.build_error(0, problem, _BY_INDEX_REMEDY)


def _check_ambiguous_header(table: TextTable, names: np.ndarray, codes: np.ndarray, weights: Any) -> None:
    """Raise if the ids of the first record occur in no other, as those of a header or a title would."""
    source, target = names[codes[:, 0]]
    lacks_weight = weights is None or (table.is_omitted is not None and table.is_omitted[0].as_py())
    is_space_separated = table.layout.syntax.separator == SPACES
    may_be_title = lacks_weight or (is_space_separated and codes.shape[1] > _MIN_HEURISTIC_EDGES)
    if not may_be_title or all(map(is_number, names[codes[:, :2]].flat)):
        return
    is_first_id = np.isin(codes, codes[:, 0])
    is_copy = (codes == codes[:, :1]).all(axis=0)  # concatenated files repeat a header
    if not is_copy.all() and not (is_first_id & ~is_copy).any():
        error = table.build_error(
            0, f"{source!r} and {target!r} occur nowhere else, so this may be a header."
        )
        if not (is_number(source) or is_number(target) or source == target) and weights is None:
            error.add_remedy(*build_remedy("If so", source=source, target=target))
        raise error.add_remedy(TITLE_REMEDY).add_remedy(*_BY_INDEX_REMEDY)
