"""The Matrix Market parser. It splits entries with TextTable, whose errors have line numbers."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucd._utils.errors import InputError
from gpucd.io.layout import Layout, sample_lines
from gpucd.io.parsed_graph import (
    TEXT_EPSILON,
    ParsedGraph,
    SizeCheck,
    build_biadjacency,
    build_one_based_ids,
    check_matrix_shape,
)
from gpucd.io.remedies import SUFFIX_REMEDY
from gpucd.io.sides import MATRIX_MARKER, build_sides_error
from gpucd.io.syntax import SPACES, Syntax
from gpucd.io.table import TextTable
from gpucd.io.weights import read_weights

_BANNER = re.compile(
    rb"\s*%+\s*MatrixMarket\s+matrix\s+(?:coordinate\s+(pattern)|(coordinate|array)\s+"
    rb"(?:real|double|(?:unsigned-)?integer))\s+(general|symmetric)\b",
    re.IGNORECASE,
)
_SIZES = r"\s*([0-9]{1,30})\s+([0-9]{1,30})"


def parse_matrix_market(
    data: bytes, use_weights: bool, check_size: SizeCheck, is_bipartite: bool
) -> ParsedGraph:
    banner = _BANNER.match(data)
    if banner is None:
        raise InputError(
            "line 1: expected the Matrix Market banner of a real, integer or pattern matrix that is general "
            "or symmetric, such as '%%MatrixMarket matrix coordinate real symmetric'.",
            remedy=SUFFIX_REMEDY,
        )
    is_pattern, is_dense = bool(banner[1]), (banner[2] or b"").lower() == b"array"
    lines, comments = sample_lines(data)
    size_line = re.compile(_SIZES + (r"\s*" if is_dense else r"\s+([0-9]{1,30})\s*"))
    sizes = size_line.fullmatch(lines[0].text) if lines else None
    location = f"line {lines[0].number}" if lines else "line 2"
    entry_lines = lines[1:]
    commented_sizes = size_line.fullmatch(comments[-1]) if comments else None
    if commented_sizes and not (sizes and (is_bipartite or sizes[1] == sizes[2])):  # verified by the count
        sizes, entry_lines, location = commented_sizes, lines, "the commented size line"
    if sizes is None:
        raise InputError(f"{location}: the size line (rows, columns, entries) is missing or malformed.")
    if MATRIX_MARKER in comments and not is_bipartite:
        raise build_sides_error()
    shape, is_symmetric = (int(sizes[1]), int(sizes[2])), banner[3].lower() == b"symmetric"
    if is_symmetric and shape[0] != shape[1]:
        raise InputError(f"{location}: a symmetric matrix must be square; got {shape[0]} by {shape[1]}.")
    try:
        check_matrix_shape(shape, is_bipartite, check_size)
    except InputError as error:
        raise error.add_prefix(f"{location}: ") from None
    n = shape[0]
    expected_count = (n * (n + 1) // 2 if is_symmetric else n * shape[1]) if is_dense else int(sizes[3])

    n_columns = 1 if is_dense else 2 if is_pattern else 3
    table = None
    if entry_lines:
        weight = None if is_pattern else n_columns - 1
        layout = Layout(Syntax(SPACES), entry_lines[0], None, n_columns, 0, min(1, n_columns - 1), weight)
        table = TextTable(data, layout, prefer_integers=not is_dense)
    if (entry_count := len(table.columns[0]) if table else 0) != expected_count:
        raise InputError(
            f"{location} declares {expected_count:,} entries, but there are {entry_count:,}. "
            "The file is truncated or its count is wrong."
        )
    if table is None:
        entries = ParsedGraph(np.empty(0, np.int32), np.empty(0, np.int32), None)
    else:
        entries = _parse_entries(table, shape, is_symmetric, use_weights)
    epsilon = 0.0 if b"integer" in banner[0].lower() else TEXT_EPSILON
    if is_bipartite:
        entries = entries.add_reverse_records() if is_symmetric else entries
        names = build_one_based_ids(n), build_one_based_ids(shape[1])
        return build_biadjacency(entries._replace(matrix_epsilon=epsilon), shape, *names)
    entries = entries._replace(n=n, names=build_one_based_ids(n), is_undirected=is_symmetric)
    return entries if is_symmetric else entries._replace(matrix_epsilon=epsilon)


def _parse_entries(
    table: TextTable, shape: tuple[int, int], is_symmetric: bool, use_weights: bool
) -> ParsedGraph:
    values = None if table.layout.weight is None else table.columns[table.layout.weight]
    weights = read_weights(table, values, False) if use_weights and values is not None else None
    if table.layout.n_columns > 1:
        sources, targets = (_parse_vertex_indices(table, table.columns[i], shape[i]) for i in (0, 1))
    else:  # every entry, in column-major order
        n = shape[0]
        targets, sources = np.triu_indices(n) if is_symmetric else np.divmod(np.arange(n * shape[1]), n)
    if values is not None and not use_weights:  # an explicit zero is not an edge, even if weights are ignored
        is_zero = pc.match_substring_regex(values, r"^[+-]?[0.]+([eE][+-]?[0-9]+)?$")
        sources, targets = (endpoints[~is_zero.to_numpy()] for endpoints in (sources, targets))
    return ParsedGraph(sources, targets, weights)


def _parse_vertex_indices(table: TextTable, ids: Any, n: int) -> np.ndarray:
    problem = f"{{}} is not a row or column index in [1, {n}]."
    if not pa.types.is_integer(ids.type):
        table.check_values(pc.invert(pc.match_substring_regex(ids, "^[0-9]{1,18}$")), ids, problem)
        ids = pc.cast(ids, pa.int64())
    table.check_values(pc.or_(pc.less(ids, 1), pc.greater(ids, n)), ids, problem)
    return ids.to_numpy() - 1
