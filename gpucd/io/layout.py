"""Detection of the separator, header and first record of a text table of edges or labels."""

import re
from collections import deque
from collections.abc import Collection, Container
from typing import NamedTuple

from gpucd._utils.errors import InputError
from gpucd.graph import columns
from gpucd.graph.columns import EDGE_ROLES, LABEL_ROLES, Roles, Schema, Selection
from gpucd.graph.kinds import UNDIRECTED
from gpucd.io.remedies import TITLE_REMEDY, build_remedy
from gpucd.io.syntax import NON_RECORD, NUMBER, SPACES, Syntax, detect_separator, is_number

SAMPLE_LINES = 100
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_NUMBER_OR_DATE = re.compile(f"{NUMBER}|[0-9]+[-/.:][0-9].*")
_TIME_TITLE = re.compile("ts?|(?:unix|date)?time(?:stamp)?s?|date|year|day")
_UNIT = re.compile(r" [(\[]\w+[)\]]")  # as in "time (s)"
Rows = list[list[str]]


class ColumnOptions(NamedTuple):
    """The caller's arguments that select columns, and the kind of graph to read."""

    source: str | int | None
    target: str | int | None
    weight: str | int | None
    separator: str | None
    kind: str = UNDIRECTED


class Line(NamedTuple):
    number: int
    offset: int
    text: str


class Layout(NamedTuple):
    syntax: Syntax
    first_record: Line
    header: list[str] | None
    n_columns: int
    source: int
    target: int
    weight: int | None = None
    attribute: str | None = None  # the key of the weight, if its column contains dicts
    has_numbered_header: bool = False  # whether pandas' default header, 0,1, precedes the records
    is_last_optional: bool = False  # whether a record may omit its last field, a weight
    category: int | None = None  # the column of each edge's direction, or of each vertex's side


class Sample(NamedTuple):
    """The first lines of a table that are neither empty nor comments, and the comments before them."""

    syntax: Syntax
    lines: list[Line]
    rows: Rows
    comments: list[str]


class Header(NamedTuple):
    titles: list[str] | None
    first_record: int  # an index into the sample
    is_numbered: bool = False  # pandas' default titles 0,1, which a record may equal


def sample_lines(data: bytes, max_count: int = SAMPLE_LINES) -> tuple[list[Line], list[str]]:
    """Return the first lines that are neither empty nor comments, and the last comments before them."""
    lines: list[Line] = []
    comments: deque[str] = deque(maxlen=SAMPLE_LINES)
    for number, match in enumerate(_LINE.finditer(data), 1):
        text = match[1].decode()
        if not re.match(NON_RECORD, text):
            lines.append(Line(number, match.start(), text))
        elif not lines and text.strip(' \t,;"'):
            comments.append(text.lstrip("#% \t"))
        if len(lines) == max_count:
            break
    return lines, list(comments)


def read_sample(data: bytes, separator: str | None, max_count: int = SAMPLE_LINES) -> Sample:
    lines, comments = sample_lines(data, max_count)
    syntax = Syntax(separator or detect_separator([line.text for line in lines]))
    return Sample(syntax, lines, [syntax.split(line.text) for line in lines], comments)


def build_schema(sample: Sample, header: Header) -> Schema:
    rows = sample.rows[header.first_record :]

    def get_sample(index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in rows]

    location = f"line {sample.lines[max(header.first_record - 1, 0)].number}"
    return Schema(header.titles, len(header.titles or sample.rows[0]), get_sample, location)


def find_enum_column(schema: Schema, title: str, values: Collection[str]) -> int | None:
    """Return the column with this `title` if its first values, in lowercase, are among `values`."""
    indices = columns.find_columns(title, schema.titles or [])
    return next((i for i in indices if all(v.lower() in values for v in schema.get_sample(i))), None)


def find_header(
    sample: Sample, roles: Roles, selection: Selection, vertices: Container[str] | None = None
) -> Header:
    """Return the header of a non-empty sample. `vertices` are the names that a label file must have."""
    rows = sample.rows
    if has_row_names(sample):
        return Header(["", *rows[0]], 1)
    if _is_numbered_header(rows, roles, selection):
        return Header(rows[0], 1, is_numbered=True)
    for index, row in enumerate(rows):
        if not names_both_roles(row, rows[index + 1 :], roles, selection):
            continue
        earlier = [i for i in range(index) if len(rows[i]) == len(row) and sum(map(bool, rows[i])) > 1]
        if not earlier:  # the earlier rows are a title
            return Header(row, index + 1)
        if not isinstance(selection[0], int):
            first, second = sample.lines[earlier[0]].number, sample.lines[index].number
            problem = f"line {first}: this could be a record, but line {second} looks like the header."
            remedy = build_remedy("If both are records", **dict(zip(roles.parameters, (0, 1), strict=True)))
            raise InputError(problem, remedy=TITLE_REMEDY).add_remedy(*remedy)
    if _is_title_row(rows, roles, vertices):
        return Header(rows[0], 1)
    return Header(_find_commented_titles(sample, roles, selection), 0)


def names_both_roles(row: list[str], later_rows: Rows, roles: Roles, selection: Selection) -> bool:
    if names := [column for column in selection if isinstance(column, str)]:
        return all(columns.find_columns(name, row) for name in names)
    if all(columns.match_roles([field or "0" for field in row], roles)):
        return True
    pairs = columns.find_paired_titles(row) if roles is EDGE_ROLES and later_rows else []
    if not pairs:
        return False
    # "node1 node2" is an edge if later ids have the same prefix.
    prefix = columns.normalize_column_name(row[pairs[0][0]])[:-1]
    fields = (field for other in later_rows if other != row for field in other)
    return not any(columns.normalize_column_name(field).startswith(prefix) for field in fields)


def has_row_names(sample: Sample) -> bool:
    """Return whether R's write.table wrote the table: the quoted header omits the column of row names."""
    titles, *records = sample.rows
    if not (titles and records) or any(len(row) != len(titles) + 1 for row in records):
        return False
    names = {row[0] for row in records}
    is_quoted = all(line.text.startswith('"') for line in sample.lines)
    are_row_names = len(titles) == 1 or all(map(str.isdecimal, names)) or names <= set(titles)
    return is_quoted and len(names) == len(records) and are_row_names


def _is_numbered_header(rows: Rows, roles: Roles, selection: Selection) -> bool:
    """Return whether 0,1,2 is pandas' default header: after an index, above names, or selected by title."""
    first_row, *records = rows
    has_index = first_row[:1] == [""]
    titles = first_row[has_index:]
    if not records or len(first_row) < 2 or titles != list(map(str, range(len(titles)))):
        return False
    ids = (field for row in records for field in row[: 2 if roles is EDGE_ROLES else 1])
    has_names = not any(re.fullmatch("0|[1-9][0-9]*", field) for field in ids)
    return has_index or isinstance(selection[0], str) or (has_names and selection[0] is None)


def _is_title_row(rows: Rows, roles: Roles, vertices: Container[str] | None) -> bool:
    """Return whether the first row has only words that occur nowhere below, and differs in kind."""
    first_row = rows[0]
    records = [row for row in rows[1:] if row != first_row]
    fields = {field for row in records for field in row if field}
    if not first_row or any(map(is_number, first_row)) or not fields.isdisjoint(first_row):
        return False
    if vertices is not None and len(first_row) > 1:
        return not any(field in vertices for field in first_row)
    if roles is LABEL_ROLES and any(columns.match_roles(first_row, roles)):
        return True
    return any(all(map(_NUMBER_OR_DATE.fullmatch, column)) for column in zip(*records, strict=False))


def _find_commented_titles(sample: Sample, roles: Roles, selection: Selection) -> list[str] | None:
    """Return the fields of the last comment before the records that titles the columns."""
    column_count = len(sample.rows[0])
    syntaxes = sample.syntax, Syntax(SPACES), Syntax(",")
    for distance, comment in enumerate(reversed(sample.comments)):
        text = _UNIT.sub("", comment.rpartition(": ")[2])
        for titles in (syntax.split(text) for syntax in syntaxes):
            if len(titles) != column_count:
                continue
            if names_both_roles(titles, sample.rows, roles, selection):
                return titles
            # One known word suffices only in the last comment, because earlier ones are usually prose.
            has_known_word = distance == 0 and (
                columns.match_columns(titles[-1:], columns.WEIGHT_PATTERN)
                or columns.match_columns(titles, _TIME_TITLE)
            )
            is_known = has_known_word or columns.find_paired_titles(titles)
            if roles is EDGE_ROLES and column_count > 2 and is_known:
                return titles
    return None
