"""The parser of an adjacency matrix in delimited text, with or without names."""

import numpy as np

from gpucd._utils.errors import InputError
from gpucd.graph.columns import EDGE_ROLES
from gpucd.graph.margins import check_no_margins
from gpucd.io.layout import SAMPLE_LINES, Rows, Sample, names_both_roles, read_sample
from gpucd.io.parsed_graph import BIADJACENCY_REMEDY, TEXT_EPSILON, ParsedGraph, check_weights
from gpucd.io.records import build_names
from gpucd.io.syntax import is_number

MAX_EDGE_COLUMNS = 8  # a square table with more columns of numbers is a matrix, whatever its entries


def parse_dense_matrix(data: bytes, sample: Sample, use_weights: bool) -> ParsedGraph | None:
    """Return the entries if the table is an adjacency matrix, and None if it may be an edge list."""
    parsed, rows = _parse_square_table(data, sample, use_weights), sample.rows
    is_binary = len(rows) > 2 and all(len(row) > 3 and set(row) <= {"0", "1"} for row in rows)
    if parsed is None and is_binary:
        problem = "the table is a matrix of 0 and 1, but an adjacency matrix must be square."
        raise InputError(problem, remedy=BIADJACENCY_REMEDY)
    return parsed


def _parse_square_table(data: bytes, sample: Sample, use_weights: bool) -> ParsedGraph | None:
    rows, width = sample.rows, max(map(len, sample.rows), default=0)
    if not 2 <= len(rows) <= width + 1 or names_both_roles(rows[0], [], EDGE_ROLES, (None, None)):
        return None
    if len(rows) == SAMPLE_LINES:
        rows = read_sample(data, sample.syntax.separator, width + 2).rows
    if not all(rows) or (split := _split_names(rows)) is None:
        return None
    names, cells, has_row_names = split
    n = len(cells)
    is_named = has_row_names and names is not None and (n > 3 or not all(map(str.isdecimal, names)))
    try:
        matrix = parse_entries(cells, n)
    except ValueError as error:
        if is_named and n > 3:
            raise InputError(f"an entry of the adjacency matrix is not a number ({error}).") from None
        return None
    is_symmetric = np.allclose(matrix, matrix.T, rtol=1e-5, atol=0)
    is_binary = np.isin(matrix, (0, 1)).all()
    evidence_count = sum(map(bool, (is_symmetric, is_binary, not matrix.diagonal().any())))
    is_evident = n > MAX_EDGE_COLUMNS or (n > 3 and evidence_count > 0) or (n == 3 and evidence_count > 1)
    if not (is_named or is_evident):
        return None
    sources, targets = matrix.nonzero()
    weights = matrix[sources, targets] if use_weights and not is_binary else None
    vertex_names = None if names is None else build_names(names, {})
    check_no_margins(matrix, vertex_names, vertex_names)
    parsed = ParsedGraph(sources, targets, weights, n, vertex_names, matrix_epsilon=TEXT_EPSILON)
    check_weights(parsed)
    return parsed


def parse_entries(cells: Rows, column_count: int) -> np.ndarray:
    """Return the matrix, in which an empty or omitted cell is 0. Raise ValueError if one is not a number."""
    matrix = np.zeros((len(cells), column_count))
    for entries, row in zip(matrix, cells, strict=True):
        entries[: len(row)] = list(map(_parse_entry, row))
    return matrix


def _parse_entry(text: str) -> float:
    return float(text.replace(",", ".") if len(text.partition(",")[2]) != 3 else text) if text else 0.0


def _split_names(rows: Rows) -> tuple[list[str] | None, Rows, bool] | None:
    """Return the names, the cells of a square matrix and whether the rows are named, or None."""
    first_row, *records = rows
    n = len(records)
    titles, row_names = first_row[-n:], [row[0] for row in records]
    has_titles = len(first_row) == n or (len(first_row) == n + 1 and not is_number(first_row[0]))
    if n > 1 and has_titles and len(set(titles)) == n and set(titles) == set(row_names):
        if any(len(row) > n + 1 for row in records):
            return None
        if len(first_row) == n + 1 or any(len(row) == n + 1 for row in records):
            cells_by_name = {row[0]: row[1:] for row in records}
            return titles, [cells_by_name[title] for title in titles], True
    if all(len(row) == len(rows) for row in rows):
        return None, rows, False
    if all(len(row) == n for row in rows) and len(set(first_row)) == n:
        return first_row, records, False
    if all(len(row) == len(rows) + 1 for row in rows) and not is_number(first_row[0]):
        return [row[0] for row in rows], [row[1:] for row in rows], False
    return None
