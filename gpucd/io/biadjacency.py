"""The parser of a biadjacency matrix in delimited text, such as a crosstab."""

from typing import NamedTuple

import numpy as np

from gpucd._utils.errors import InputError
from gpucd.graph.columns import EDGE_ROLES, WEIGHT_PATTERN, match_columns
from gpucd.graph.margins import check_no_margins
from gpucd.graph.names import as_names, as_read_only, factorize
from gpucd.io.dense import MAX_EDGE_COLUMNS, parse_entries
from gpucd.io.layout import SAMPLE_LINES, Rows, Sample, names_both_roles, read_sample
from gpucd.io.parsed_graph import TEXT_EPSILON, ParsedGraph, build_biadjacency, check_weights
from gpucd.io.sides import parse_names
from gpucd.io.syntax import is_number

MATRIX_REMEDY = "For a biadjacency matrix, name the rows and the columns, and leave the first cell empty."
_MIN_ZERO_FRACTION = 0.1  # of a column that is unlikely to contain ids or weights


class _Shape(NamedTuple):
    titles: list[str] | None  # of the columns of entries
    has_row_names: bool
    column_count: int

    def split(self, rows: Rows) -> tuple[list[str] | None, Rows]:
        """Return the row names and the entries, in which R's NA is empty."""
        records = rows[self.titles is not None :]
        cells = [["" if cell == "NA" else cell for cell in row[self.has_row_names :]] for row in records]
        return [row[0] for row in records] if self.has_row_names else None, cells


def parse_biadjacency(data: bytes, sample: Sample, use_weights: bool) -> ParsedGraph | None:
    """Return the entries if the table is a matrix, and None if it may be an edge list."""
    rows = sample.rows
    if len(rows) < 2 or not all(rows) or names_both_roles(rows[0], rows[1:], EDGE_ROLES, (None, None)):
        return None
    if (shape := _find_shape(rows)) is None or not _is_matrix(rows, shape):
        return None
    if len(rows) == SAMPLE_LINES:
        rows = read_sample(data, sample.syntax.separator, len(data)).rows
        if not all(rows) or _find_shape(rows) != shape:  # an edge list may repeat a source only later
            return None
    row_names, cells = shape.split(rows)
    try:
        matrix = parse_entries(cells, shape.column_count)
    except ValueError as error:
        raise InputError(f"an entry of the biadjacency matrix is not a number ({error}).") from None
    sources, targets = matrix.nonzero()
    weights = matrix[sources, targets] if use_weights else None
    names = _build_names(row_names, "the row names"), _build_names(shape.titles, "the header")
    check_no_margins(matrix, *names)
    parsed = build_biadjacency(ParsedGraph(sources, targets, weights), matrix.shape, *names)
    check_weights(parsed)
    return parsed._replace(matrix_epsilon=TEXT_EPSILON)


def parse_crosstab(data: bytes, sample: Sample, use_weights: bool) -> ParsedGraph | None:
    """Return the entries of an adjacency matrix whose axes share only some names, or else None."""
    titles = {title for row in sample.rows[:1] for title in row[1:] if title}
    if any(map(is_number, titles)) or not any(row and row[0] in titles for row in sample.rows[1:]):
        return None
    if (parsed := parse_biadjacency(data, sample, use_weights)) is None or parsed.names is None:
        return None
    codes, names = factorize(np.fromiter((str(name) for _, name in parsed.names), object), "names")
    sources, targets = codes[parsed.sources], codes[parsed.targets]
    return ParsedGraph(
        sources, targets, parsed.weights, len(names), as_read_only(names), matrix_epsilon=TEXT_EPSILON
    )


def _build_names(texts: list[str] | None, description: str) -> np.ndarray | None:
    if texts is not None and not all(texts):
        raise InputError(f"a name in {description} is empty.", remedy="Name every row and column.")
    return None if texts is None else as_names(parse_names(texts), description)


def _find_shape(rows: Rows) -> _Shape | None:
    """Return the shape that the table has if it is a matrix, or None if it cannot be one."""
    (corner, *titles), records = rows[0], rows[1:]
    width, first_column = max(map(len, records)), [row[0] for row in records]
    has_words = not all(is_number(field) for field in first_column if field)
    has_word_titles = not all(is_number(title) for title in titles if title)
    if width < 3 and len(titles) < 2:
        return None
    if is_number(corner) and not (has_words or has_word_titles):
        is_numbered = rows[0] == list(map(str, range(width)))  # pandas' default header
        return _Shape(rows[0] if is_numbered else None, False, max(width, len(rows[0])))
    if corner and has_words and not has_word_titles and width <= len(rows[0]):
        numbers = [float(title.replace(",", ".") or 0) for title in titles]
        if len(set(numbers)) < len(numbers):
            return _Shape(None, True, len(titles))
        if numbers != sorted(numbers):  # a row of entries, unless it is an unsorted header
            return None
    is_unique = len(set(first_column)) == len(records)
    if width == len(titles) + 2:  # R omits the title of the row names
        return _Shape(rows[0], True, width - 1) if is_unique else None
    if width > len(titles) + 1 or (has_words and not is_unique):
        return None
    return _Shape(titles, True, len(titles)) if is_unique else _Shape(rows[0], False, len(rows[0]))


def _is_matrix(rows: Rows, shape: _Shape) -> bool:
    """Return whether the sampled `rows` are numbers that an edge list is unlikely to have."""
    row_names, cells = shape.split(rows)
    try:
        matrix = parse_entries(cells, shape.column_count)
    except ValueError:
        return False
    titles, is_wide = shape.titles, shape.column_count > MAX_EDGE_COLUMNS
    if titles is None and len(set(map(len, rows))) > 1:  # lists of neighbors or of members
        return False
    if titles and len(titles) <= 3 and match_columns(titles, WEIGHT_PATTERN):
        return False
    if np.isin(matrix, (0, 1)).all():
        return True
    has_many_zeros = bool(((matrix == 0).mean(0) > _MIN_ZERO_FRACTION).mean() > 0.5)
    if titles is None or titles == list(map(str, range(len(titles)))):
        if shape.column_count + (shape.has_row_names and titles is None) <= 3:
            return bool(has_many_zeros and titles and row_names and len(titles) == 3)
        return is_wide or has_many_zeros or titles is not None
    if has_many_zeros or row_names is None:
        return has_many_zeros
    has_word_rows = not all(map(is_number, row_names))
    if all(map(is_number, titles)):  # `ann,1,5` is more likely a weighted edge than a header
        return len(titles) > 2 or not (has_word_rows and rows[0][0])
    if not rows[0][0]:  # pandas also leaves the title of an edge list's index empty
        return not all(map(str.isdecimal, row_names)) or is_wide
    return has_word_rows and (is_wide or not matrix.all())
