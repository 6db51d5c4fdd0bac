"""The reader of tables with a row of attributes per vertex."""

import csv
import re
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpucd._utils.errors import Argument, InputError
from gpucd.graph.columns import Schema
from gpucd.graph.vertex_tables import ID_TITLE, find_name_column, format_untitled_column
from gpucd.io.files import check_plain_text, detect_format, prefix_errors, read_file
from gpucd.io.label_layout import MISSING_LABEL
from gpucd.io.layout import read_sample
from gpucd.io.parquet import read_parquet
from gpucd.io.remedies import SEPARATOR_REMEDY
from gpucd.io.syntax import (
    FORMULA,
    NUMBER,
    SPACES,
    SPREADSHEET_ERROR,
    Syntax,
    check_separator,
    detect_separator,
    is_number,
)

_MISSING_TEXT = re.compile(rf"|\\N|NULL|<NA>|NaN|N/A|{SPREADSHEET_ERROR}")  # NA is also a country code
_CODE = re.compile(r"[+-]?0[0-9].*|[+-]?[0-9]{16,}")  # a number that a conversion would alter


def read_attribute_table(
    path: Path,
    names: np.ndarray,
    id_column: str | int | None = None,
    titles: list[str] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return the rows of a text, Excel or Parquet table that belong to the vertices `names`, indexed by name.

    By default `id_column` is the one that matches the most names. `titles` rename the first columns.
    """
    check_separator(sep)
    name_by_text = pd.Series(names, [str(name) for name in names.tolist()])
    name_by_text = name_by_text[~name_by_text.index.duplicated()]
    texts = name_by_text.index.to_numpy()
    with prefix_errors(path):
        data = read_file(path, encoding)
        if is_parquet := (file_format := detect_format(data, path)) == "Parquet":
            table = read_parquet(data).to_pandas()
            table = table.reset_index(
                drop=table.index.names == [None] and isinstance(table.index, pd.RangeIndex)
            )
            cells = table.convert_dtypes().astype(str)
        else:
            check_plain_text(data, file_format)
            table = cells = _parse_text(data, sep, texts)
        if titles is not None and len(titles) > table.shape[1]:
            problem = f" has {len(titles)} titles for {table.shape[1]} columns."
            raise InputError(Argument("attribute_names"), problem)
        table.columns = cells.columns = _complete_titles(
            [*(titles or ()), *table.columns[len(titles or ()) :]]
        )
        title = _select_id_column(cells, texts, id_column)
        ids, table = cells[title], table.drop(columns=title)
        if not is_parquet:
            table = pd.DataFrame(
                {name: _convert_column(column) for name, column in table.items()}, table.index
            )
        is_vertex = ids.isin(texts)
        return table[is_vertex].set_axis(pd.Index(name_by_text[ids[is_vertex]].to_numpy(), name=title))


def _split_rows(text: str, syntax: Syntax) -> list[list[str]]:
    if syntax.separator == SPACES:
        return [syntax.split(line) for line in text.splitlines()]
    # Unlike an id in an edge list, an attribute may span lines.
    reader = csv.reader(
        StringIO(text, newline=""), delimiter=syntax.separator, skipinitialspace=True, strict=True
    )
    try:
        return list(reader)
    except csv.Error as error:
        remedy = "Close each quote, and double any quote inside a field."
        raise InputError(f"line {reader.line_num}: {error}.", remedy=remedy) from None


def _parse_text(data: bytes, sep: str | None, vertices: np.ndarray) -> pd.DataFrame:
    """Return the records as text, with the titles of the header if there is one."""
    sample = read_sample(data, sep)
    if not sample.rows:
        raise InputError("there are no attributes, only comments or empty lines.")
    syntax, first_line = sample.syntax, sample.lines[0].text
    if sep is None and syntax.separator == SPACES:  # which empty cells and numbers can suggest wrongly
        syntax = Syntax("\t" if "\t" in first_line else detect_separator([first_line]))
    rows = _split_rows(data.decode(), syntax)
    width = max(map(len, rows))
    cells = pd.DataFrame(
        [[*map(_clean_field, row), *[""] * (width - len(row))] for row in rows], dtype=object
    )
    widths = ((cells != "").to_numpy() * np.arange(1, cells.shape[1] + 1)).max(axis=1, initial=0)
    is_record = (widths > 0) & (~cells[0].str.match("[#%]") | cells[0].isin(vertices)).to_numpy()
    if not is_record.any():
        raise InputError("there are no attributes, or their quotes are unbalanced.")
    # A title line has fewer than half of the usual fields.
    usual_width = int(np.quantile(widths[is_record], 0.5, method="higher"))
    first = int((is_record & (widths >= min(usual_width, max(2, usual_width / 2)))).argmax())
    # The quoted header of R's write.table omits the column of row names.
    has_row_names = first_line.startswith('"') and len(rows[first]) == usual_width - 1
    if has_row_names or _is_header(cells.iloc[first], cells[is_record].loc[first + 1 :], vertices):
        titles = [""] * has_row_names + cells.iloc[first, : len(rows[first])].tolist()
        is_record[: first + 1] = False
    else:
        titles = syntax.split(sample.comments[-1]) if sample.comments else []
        if len(titles) != widths[is_record].max():
            titles = [""] * widths[is_record].max()
    if len(long_rows := np.flatnonzero(is_record & (widths > len(titles)))):
        problem = f"the row {rows[long_rows[0]][:8]} has more fields than the {len(titles)} of the header."
        error = InputError(problem, remedy="Quote any text that contains the separator.")
        raise error.add_remedy(*SEPARATOR_REMEDY)
    return cells[is_record].iloc[:, : len(titles)].set_axis(titles, axis=1)


def _clean_field(field: str) -> str:
    field = field.strip()
    return field[1:] if field.startswith("'") and re.match(FORMULA, field[1:]) else field


def _is_header(row: pd.Series, records: pd.DataFrame, vertices: np.ndarray) -> bool:
    """Return whether the first `row` differs in kind from the `records` below it."""
    id_index, count = find_name_column(records, vertices)
    if not count:
        return not row.isin(vertices).any()
    if (id_title := row[id_index]) in vertices:
        return (records[id_index] == id_title).any()
    if not id_title or ID_TITLE.search(id_title):  # pandas leaves its index untitled
        return True
    is_numeric = [_convert_column(column.iloc[:1000]).dtype.kind in "if" for _, column in records.items()]
    if fields := [text for text in row[is_numeric] if text and not MISSING_LABEL.fullmatch(text)]:
        return not all(map(is_number, fields))
    return not any(text and (records[index] == text).any() for index, text in row.items())


def _complete_titles(titles: list[Any]) -> list[str]:
    """Return distinct titles, in which an empty or repeated one is replaced by its index."""
    complete: list[str] = []
    for index, title in enumerate(map(str, titles)):
        complete.append(
            title if title and title not in complete else f"{title} {format_untitled_column(index)}".strip()
        )
    return complete


def _select_id_column(cells: pd.DataFrame, vertices: np.ndarray, id_column: str | int | None) -> str:
    if id_column is not None:
        schema = Schema(
            list(cells.columns), cells.shape[1], lambda i: cells.iloc[:100, i].tolist(), "in the table"
        )
        cells = cells.iloc[:, [schema.get_index(id_column)]]
    title, count = find_name_column(cells, vertices)
    if not count:
        is_match = cells.isin(vertices).any()
        if is_match.any():  # each name is repeated, which the alignment reports
            return is_match.idxmax()
        subject = "no column has" if id_column is None else f"the column {cells.columns[0]!r} does not have"
        error = InputError(f"{subject} any of the vertex names, such as {vertices[0]!r}.")
        if id_column is not None:
            raise error.add_remedy("Omit or change ", Argument("attribute_id"), ".")
        raise error.add_remedy("Add a column of the names.").add_remedy(*SEPARATOR_REMEDY)
    return title


def _convert_column(texts: pd.Series) -> pd.Series:
    """Return numbers if every value is one or is missing, and otherwise text."""
    codes, distinct = texts.factorize()
    is_known = np.array([not (text == "" or MISSING_LABEL.fullmatch(text)) for text in distinct], bool)
    known = distinct[is_known]
    # 1,000 may have a decimal comma or a thousands separator, unless another value shows which.
    has_commas = known.str.contains(",").any()
    is_ambiguous = (
        has_commas and known[known.str.contains(",")].str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all()
    )
    if (
        len(known)
        and not is_ambiguous
        and all(re.fullmatch(NUMBER, t) and not _CODE.fullmatch(t) for t in known)
    ):
        values = np.full(len(distinct), np.nan)
        values[is_known] = known.str.replace(",", ".").astype(np.float64)
        is_integer = known.str.fullmatch(r"[+-]?\d+").all()
        return pd.Series(values[codes], texts.index, "Int64" if is_integer else None)
    is_missing = np.array([bool(_MISSING_TEXT.fullmatch(text)) for text in distinct], bool)
    return texts.mask(is_missing[codes], None)
