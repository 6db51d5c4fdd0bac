"""The layout of a text file of labels."""

import re
from collections import Counter
from collections.abc import Container

import numpy as np

from gpucd._utils.errors import InputError
from gpucd.graph.columns import LABEL_ROLES, Schema, Selection, resolve_label_columns
from gpucd.graph.names import SIDES
from gpucd.io.layout import Layout, build_schema, find_enum_column, find_header, read_sample
from gpucd.io.remedies import SEPARATOR_REMEDY, TITLE_REMEDY, build_remedy
from gpucd.io.sides import SIDE_TITLE
from gpucd.io.syntax import SPREADSHEET_ERROR, Syntax, is_number
from gpucd.io.table import TextTable

MISSING_LABEL = re.compile(rf"(?i:nan?|n/a|null|none|<na>|\?|-?inf)|\\N|{SPREADSHEET_ERROR}")
_TITLE_WORD = re.compile(f"(?i){LABEL_ROLES.patterns[1].pattern}|table|sheet|network|wave|year|grade")
_MIN_UNNAMED_LABELS = 4  # below this, the first label is often unique by chance


def find_label_layout(
    data: bytes, selection: Selection, sep: str | None, vertices: Container[str] | None
) -> Layout:
    sample = read_sample(data, sep)
    if not sample.rows:
        raise InputError("there are no labels, only comments or empty lines.")
    header = find_header(sample, LABEL_ROLES, selection, vertices)
    if header.first_record == len(sample.rows):
        raise InputError("there are no labels, only a header.")
    schema, first_line = build_schema(sample, header), sample.lines[header.first_record]
    if header.titles and schema.column_count == 1 and MISSING_LABEL.fullmatch(header.titles[0]):
        raise InputError(f"{schema.location}: {header.titles[0]!r} is a missing label.")
    if schema.column_count == 1 and sep is None and re.fullmatch(r'[^"]*[^"][,;|].*', first_line.text):
        problem = f"line {first_line.number}: {first_line.text[:80]!r} may be one label or several fields."
        raise InputError(problem, remedy="Quote a label.").add_remedy(*SEPARATOR_REMEDY)
    lengths = set(map(len, sample.rows))
    if selection[0] is None and header.titles is None and max(lengths) > 2 and len(lengths) > 2:
        raise _build_community_list_error(data, sample.syntax)
    try:
        vertex, label = resolve_label_columns(schema, selection)
    except InputError as error:
        if header.titles is None:
            error.add_remedy(*SEPARATOR_REMEDY).add_remedy(TITLE_REMEDY)
        raise
    titles = None if header.is_numbered else header.titles
    layout = Layout(sample.syntax, first_line, titles, schema.column_count, vertex, label)
    return layout._replace(
        has_numbered_header=header.is_numbered, category=find_side_column(schema, vertex, label)
    )


def find_side_column(schema: Schema, vertex: int, label: int) -> int | None:
    side = find_enum_column(schema, SIDE_TITLE, SIDES)
    return None if side in (vertex, label) else side


def check_first_record(table: TextTable, values: np.ndarray) -> None:
    """Raise if the first record may be a header or a title. `values` are the parsed labels."""
    layout = table.layout
    names, labels = table.columns[layout.source], table.columns[layout.target]
    name, label = names[0].as_py(), labels[0].as_py()
    min_count = _MIN_UNNAMED_LABELS if layout.n_columns == 1 else 2
    if layout.header or layout.has_numbered_header or is_number(name) or len(labels) < min_count:
        return
    if layout.n_columns > 1 and _TITLE_WORD.fullmatch(name):
        problem = f"{name!r} is a common title"
    elif _is_first_label_unusual(label, values):
        problem = f"the label {label!r} occurs nowhere else"
    else:
        return
    error = table.build_error(0, f"{problem}, so this may be a header.")
    if layout.n_columns == 1:
        raise error.add_remedy("If so, replace it with the title 'label'. If not, put that title above it.")
    if not is_number(label):
        error.add_remedy(*build_remedy("If so", vertex=name, label=label))
    raise error.add_remedy(TITLE_REMEDY).add_remedy(*build_remedy("If it is a record", vertex=0, label=1))


def _is_first_label_unusual(text: str, values: np.ndarray) -> bool:
    """Return whether the first label is unique, and is a word, a year, or outside the range of the others."""
    first, others = values[0], values[1:]
    if (others == first).any():
        return False
    if not is_number(text) or len(text) >= 4 or values.dtype.kind not in "iu":
        return True
    return not others.min() - 1 <= first <= others.max() + 1 and len(np.unique(others)) < len(others)


def _build_community_list_error(data: bytes, syntax: Syntax) -> InputError:
    lines = (line for line in data.decode().splitlines() if not line.startswith(("#", "%")))
    counts = Counter(name for line in lines for name in set(syntax.split(line)))
    repeated = [name for name, count in counts.items() if count > 1]
    problem = "the lines look like lists of communities."
    if repeated:
        problem += f" They overlap: {len(repeated):,} vertices are in several, such as {repeated[0]!r}."
    return InputError(problem, remedy="Write one vertex and its label per line.")
