"""The layout of an edge list: the resolved columns, or the conventional ones if they have no titles."""

import re
from itertools import combinations

from gpucd._utils.errors import Argument, InputError
from gpucd.graph.columns import EDGE_ROLES, Schema, resolve_edge_columns
from gpucd.graph.kinds import BIPARTITE
from gpucd.io.layout import (
    ColumnOptions,
    Layout,
    Sample,
    build_schema,
    find_enum_column,
    find_header,
    read_sample,
)
from gpucd.io.remedies import SEPARATOR_REMEDY, TITLE_REMEDY, build_remedy
from gpucd.io.syntax import ATTRIBUTES, is_number

EDGE_TYPES = "directed", "undirected", "mutual"  # in the column "Type" of Gephi's edge table
_OVERLAP_LINES, _OVERLAP_COLUMNS = 1000, 6
_MIN_OVERLAP, _MIN_OVERLAP_RATIO, _MIN_NUMERIC_ROWS = 0.15, 3, 5
_MIN_OVERLAP_AFTER_COUNTER = 0.6


def find_edge_layout(data: bytes, sample: Sample, options: ColumnOptions) -> Layout | None:
    """Return the layout, or None if the file has no records."""
    if not sample.rows:
        return None
    selection, weight = (options.source, options.target), options.weight
    header = find_header(sample, EDGE_ROLES, selection)
    if not (rows := sample.rows[header.first_record :]):
        return None
    schema = build_schema(sample, header)
    if schema.column_count < 2:
        problem = f"{schema.location}: {sample.lines[0].text[:80]!r} is not two ids. Close any open quote."
        raise InputError(problem, remedy=SEPARATOR_REMEDY).add_remedy(TITLE_REMEDY)
    numeric = {index for row in rows for index, field in enumerate(row) if field and is_number(field)}
    if header.titles is None and schema.column_count == 2 and 2 in numeric:
        schema = schema._replace(column_count=3)  # the first record omits its weight
    numeric.intersection_update(range(schema.column_count))
    last, attribute = schema.column_count - 1, None
    if last > 1 and weight is not None and re.fullmatch(ATTRIBUTES, schema.get_sample(last)[0]):
        weight, attribute = last, "weight" if weight in ("auto", last) else str(weight)

    first = int(header.is_numbered and sample.rows[0][0] == "")  # skips pandas' index
    if header.titles is None or header.is_numbered:
        is_weighted = last == first + 2 and last in numeric
        if selection == (None, None) and weight not in (first, first + 1):
            if last > first + 1 and not header.is_numbered:
                is_conventional = weight != "auto" or is_weighted
                if options.kind != BIPARTITE:
                    _check_leading_endpoints(data, sample, schema, weight, numeric, is_conventional)
                elif not is_conventional:  # the sides need not share ids, so those are no evidence
                    raise schema.build_ambiguity_error(EDGE_ROLES)
            selection = first, first + 1
        if weight == "auto" and is_weighted and {first, first + 1} == _get_indices(schema, selection):
            weight = last
    source, target, weight = resolve_edge_columns(schema, selection, weight, numeric)
    category = find_enum_column(schema, "type", EDGE_TYPES)
    return Layout(
        sample.syntax,
        sample.lines[header.first_record],
        None if header.is_numbered else header.titles,
        schema.column_count,
        source,
        target,
        weight,
        attribute,
        header.is_numbered,
        is_last_optional=last == 2 and last not in (source, target) and last in numeric and not attribute,
        category=None if category in (source, target, weight) else category,
    )


def _get_indices(schema: Schema, selection: tuple[str | int | None, ...]) -> set[int]:
    return {schema.get_index(column) for column in selection if column is not None}


def _check_leading_endpoints(
    data: bytes, sample: Sample, schema: Schema, weight: object, numeric: set[int], is_conventional: bool
) -> None:
    """Raise unless the first two of several untitled columns can be taken as the endpoints."""
    rows = sample.rows
    if schema.column_count <= _OVERLAP_COLUMNS:
        rows = read_sample(data, sample.syntax.separator, _OVERLAP_LINES).rows
    indices = [index for index in range(min(schema.column_count, _OVERLAP_COLUMNS)) if index != weight]
    values = {index: {row[index] for row in rows if index < len(row)} - {""} for index in indices}
    has_repeated_pairs = len({tuple(row[:2]) for row in rows}) < len(set(map(tuple, rows)))
    pair = _find_overlapping_columns(values, len(rows), numeric, has_repeated_pairs)
    if pair == (1, 2) and numeric >= {0, 1, 2} and not has_repeated_pairs and 2 * len(values[0]) < len(rows):
        # A few hubs with small weights: unlike two ids of a contact, a target may equal its weight.
        pair = None if any(row[1:2] == row[2:3] for row in rows) else pair
    is_triple = len(rows) > 1 and 2 not in numeric and values[0].isdisjoint(values[1])  # such as `a pp b`
    if pair is None and is_conventional and not is_triple:
        return
    error = schema.build_ambiguity_error(EDGE_ROLES)
    if {field for row in rows[1:] for field in row}.isdisjoint(rows[0]) and not any(map(is_number, rows[0])):
        error.add_remedy("Use their titles if this line is a header, and otherwise their indices.")
    elif pair is not None:
        error.add_remedy(*build_remedy("For the two that share ids", source=pair[0], target=pair[1]))
    if weight == "auto":
        error.add_remedy("Select any weight column with ", Argument("weight"), ".")
    raise error


def _find_overlapping_columns(
    values: dict[int, set[str]], row_count: int, numeric: set[int], has_repeated_pairs: bool
) -> tuple[int, int] | None:
    """Return two columns that share far more of their values than the first two, as in `time i j`.

    `has_repeated_pairs` means that distinct rows agree in the first two columns, as simultaneous contacts do.
    """

    def compute_overlap(pair: tuple[int, int]) -> float:
        first, second = values[pair[0]], values[pair[1]]
        return len(first & second) / max(len(first | second), 1)

    # Small weights equal some numeric ids by chance, so numeric columns need more evidence.
    has_evidence = row_count >= _MIN_NUMERIC_ROWS and (len(values[0]) > 1 or has_repeated_pairs)
    pairs = [
        (i, j)
        for i, j in combinations(values, 2)
        if not numeric >= {0, 1, i, j} or (has_evidence and (i, j) == (1, 2))
    ]
    best = max(pairs, key=compute_overlap, default=(0, 1))
    threshold = max(_MIN_OVERLAP, _MIN_OVERLAP_RATIO * compute_overlap((0, 1)))
    is_counter = len(values[0]) == row_count > max(len(values[index]) for index in best)
    if best == (1, 2) and (is_counter or has_repeated_pairs):
        threshold = min(threshold, _MIN_OVERLAP_AFTER_COUNTER)  # small times overlap small ids too
    return best if compute_overlap(best) > threshold else None
