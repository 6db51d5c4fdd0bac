"""Splitting of delimited text into Arrow columns."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpucd._utils.errors import InputError, Text
from gpucd.io.arrow_input import run_arrow_reader
from gpucd.io.layout import Layout
from gpucd.io.remedies import SEPARATOR_REMEDY
from gpucd.io.syntax import FORMULA, NON_RECORD, NUMBER, SPACES

_BLOCK_BYTES = 2**22
_MAX_REGEX_COLUMNS = 64  # the cost of a record pattern is quadratic in its columns


class FieldCountError(InputError):
    """A record has another number of fields than the layout."""

    fields: list[str]


class TextTable:
    """The records of a text file. `columns[i]` is field i of every record, if the layout uses column i.

    Columns are strings. With `prefer_integers`, the endpoints are int32 if the conversion is lossless.
    `is_quoted[i]` marks the quoted fields of a column that has any. `is_omitted` marks the records without
    the optional last field, if there are any.
    """

    def __init__(self, data: bytes, layout: Layout, prefer_integers: bool = False) -> None:
        self._data, self.layout = data, layout
        self._delimiter, self._forbidden = layout.syntax.separator, [b'"']
        if self._delimiter == SPACES:  # Arrow takes one delimiter, so spaces and tabs cannot be mixed
            self._delimiter, other = ("\t", b" ") if "\t" in layout.first_record.text else (" ", b"\t")
            self._forbidden.append(other)
        selected = layout.source, layout.target, layout.weight, layout.category
        self._selected = [i for i in selected if i is not None]
        self.is_quoted: dict[int, Any] = {}
        self.is_omitted: Any = None
        columns = (prefer_integers and self._split_integers()) or self._split_unquoted()
        self.columns = _unescape(columns or self._split_with_regex())

    def is_literal(self, index: int) -> bool:
        """Return whether a column is quoted below the unquoted header of gpucd's writers, so is text."""
        if (
            not self._data.startswith((b"vertex", b"source", b"row_vertex", b"side"))
            or self.layout.header is None
        ):
            return False
        return index in self.is_quoted and pc.all(self.is_quoted[index]).as_py()

    def get_location(self, row: int) -> str:
        return f"line {self.layout.first_record.number + self._record_lines[row].as_py()}"

    def build_error(self, row: int, problem: str, remedy: str | Text = ()) -> InputError:
        """Return an error that starts with the line number of record `row`."""
        return InputError(f"{self.get_location(row)}: {problem}", remedy=remedy)

    def check_values(self, is_invalid: Any, column: Any, problem: str, remedy: str | Text = ()) -> None:
        """Raise for the first row where `is_invalid` is true. Its value replaces {} in `problem`."""
        if (row := find_first_true(is_invalid)) is not None:
            raise self.build_error(row, problem.format(repr(str(column[row].as_py())[:80])), remedy)

    def mark_categories(self, values: tuple[str, ...], marked: tuple[str, ...]) -> np.ndarray:
        """Return whether the category of each record is in `marked`. Raise if it is not in `values`."""
        assert self.layout.category is not None
        column = pc.utf8_lower(original := self.columns[self.layout.category])
        is_invalid = pc.invert(pc.is_in(column, pa.array(values, column.type)))
        self.check_values(is_invalid, original, f"{{}} is not one of {list(values)}.")
        return pc.is_in(column, pa.array(marked, column.type)).to_numpy()

    @cached_property
    def lines(self) -> Any:
        """Every line of the file."""
        return split_lines(self._data)

    @cached_property
    def _record_lines(self) -> Any:
        """The line index of each record, relative to the first record."""
        body = self.lines[self.layout.first_record.number - 1 :]
        is_skipped = pc.match_substring_regex(body, NON_RECORD)
        if header := self.layout.header:  # concatenated files repeat the header
            titles = [title for title in header if title][:_MAX_REGEX_COLUMNS]
            escaped = ("".join(rf"\x{{{ord(letter):x}}}" for letter in title) for title in titles)
            gap = rf'[ \t"\x{ord(self.layout.syntax.separator):02x}]'
            end = "" if len(titles) == _MAX_REGEX_COLUMNS else f"{gap}*$"
            pattern = f"(?i)^{gap}*" + f"{gap}+".join(escaped) + end
            is_skipped = pc.or_(is_skipped, pc.match_substring_regex(body, pattern))
        return pc.indices_nonzero(pc.invert(is_skipped))

    def _read_csv(self, types: dict[int, Any]) -> Any | None:
        """Parse the columns in `types` with Arrow. Return None if Arrow rejects or could misparse them."""
        start, names = self.layout.first_record.offset, list(map(str, range(self.layout.n_columns)))
        if pa.string() in types.values() and any(self._data.find(c, start) >= 0 for c in self._forbidden):
            return None
        options = (
            csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            csv.ParseOptions(delimiter=self._delimiter, quote_char=False),
            csv.ConvertOptions(
                column_types={str(i): arrow_type for i, arrow_type in types.items()},
                include_columns=list(map(str, types)),
                null_values=[],
                check_utf8=False,
            ),
        )
        try:
            return run_arrow_reader(lambda stream: csv.read_csv(stream, *options), self._data, start)
        except pa.ArrowInvalid:
            return None

    def _split_integers(self) -> dict[int, Any] | None:
        """Parse two integers and an optional weight per record, the fastest path. Return None otherwise.

        Arrow also accepts 007, padding and 0x7, so the digit count must account for every byte of the text.
        """
        layout, data, start = self.layout, self._data, self.layout.first_record.offset
        fields, endpoints = layout.first_record.text.split(self._delimiter), (layout.source, layout.target)
        has_only_selected = len(fields) == layout.n_columns == len(self._selected) and layout.category is None
        if not has_only_selected or not all(fields[i].isdecimal() for i in endpoints):
            return None
        if any(data.find(character, start) >= 0 for character in (b"x", b"X")):
            return None
        table = self._read_csv({i: pa.int32() if i in endpoints else pa.string() for i in self._selected})
        if table is None:
            return None
        columns = {i: table[str(i)] for i in self._selected}
        size = len(table) * layout.n_columns - 1  # separators and line feeds
        size += sum(_count_digits(chunk.to_numpy()) for i in endpoints for chunk in columns[i].chunks)
        if layout.weight is not None:
            if not _is_plain_column(weights := columns[layout.weight]):
                return None
            size += pc.sum(pc.binary_length(weights)).as_py()
        tail = data[-100:]
        end = len(data) - len(tail) + len(tail.rstrip(b"\r\n"))
        if data.find(b"\r", start, end) >= 0:
            size += data.count(b"\r\n", start, end)
        return columns if size == end - start else None

    def _split_unquoted(self) -> dict[int, Any] | None:
        """Parse records without quotes, padding or interleaved comments. Return None otherwise."""
        layout, table = self.layout, self._read_csv(dict.fromkeys({0, *self._selected}, pa.string()))
        if table is None or not all(map(_is_plain_column, table.columns)):
            return None
        if layout.header:
            title, column = layout.header[layout.source], table[str(layout.source)]
            if pc.any(pc.equal(pc.ascii_lower(column), pc.ascii_lower(title))).as_py():
                return None
        return {i: table[str(i)] for i in self._selected}

    def _split_with_regex(self) -> dict[int, Any]:
        layout = self.layout
        records = self.lines[layout.first_record.number - 1 :].take(self._record_lines)
        if layout.n_columns > _MAX_REGEX_COLUMNS:
            return self._split_wide(records)
        pattern = layout.syntax.build_record_pattern(
            layout.n_columns, self._selected, layout.is_last_optional
        )
        fields = pc.extract_regex(records, pattern)
        if (row := find_first_true(fields.is_null())) is not None:
            raise self._build_record_error(row, records[row].as_py())
        if layout.is_last_optional and pc.any(is_omitted := pc.equal(fields.field("delimiter"), "")).as_py():
            self.is_omitted = is_omitted
        return {i: self._unquote(i, fields.field(f"c{i}")) for i in self._selected}

    def _split_wide(self, records: Any) -> dict[int, Any]:
        syntax, n_columns = self.layout.syntax, self.layout.n_columns
        required = n_columns if syntax.separator == SPACES else max(self._selected) + 1
        columns: dict[int, list[str]] = {i: [] for i in self._selected}
        for row, record in enumerate(records):
            fields = syntax.split_quoted(record.as_py())
            if len(fields) < required or any(field not in ("", '""') for field in fields[n_columns:]):
                raise self._build_record_error(row, record.as_py())
            for i, column in columns.items():
                column.append(fields[i])
        return {i: self._unquote(i, pa.array(column, pa.large_string())) for i, column in columns.items()}

    def _build_record_error(self, row: int, text: str) -> InputError:
        if not (fields := self.layout.syntax.split(text)):
            remedy = "Keep each name on one line, and double any quote inside it."
            return self.build_error(row, f"the quotes in {text[:80]!r} are unbalanced.", remedy)
        problem = f"{text[:80]!r} has {len(fields)} field(s) where {self.layout.n_columns} are expected."
        remedy = "Complete the line, quote any name containing the separator, or start a comment with #."
        error = FieldCountError(f"{self.get_location(row)}: {problem}", remedy=remedy)
        error.fields = fields
        return error.add_remedy(*SEPARATOR_REMEDY)

    def _unquote(self, index: int, fields: Any) -> Any:
        fields = pc.utf8_trim_whitespace(fields)
        if pc.any(is_quoted := pc.starts_with(fields, '"')).as_py():
            self.is_quoted[index] = is_quoted
            unquoted = pc.replace_substring(pc.utf8_slice_codeunits(fields, 1, -1), '""', '"')
            fields = pc.if_else(is_quoted, unquoted, fields)
        return pa.chunked_array([fields])


def split_lines(data: bytes) -> Any:
    text = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()


def _count_digits(numbers: np.ndarray) -> int:
    """Return the total digit count, which is an underestimate if any number is negative."""
    max_digits = len(str(numbers.max(initial=0)))
    return len(numbers) + sum(int(np.count_nonzero(numbers >= 10**k)) for k in range(1, max_digits))


def find_first_true(mask: Any) -> int | None:
    row = pc.index(mask, True).as_py()
    return None if row < 0 else row


def is_all_digits(column: Any) -> bool:
    return pc.all(pc.ascii_is_decimal(column), min_count=0).as_py()


def _is_plain_column(column: Any) -> bool:
    if is_all_digits(column):
        return True
    masks = (
        pc.not_equal(column, pc.utf8_trim_whitespace(column)),
        pc.equal(column, ""),
        *(pc.starts_with(column, prefix) for prefix in "#%,;"),
    )
    return not any(pc.any(mask).as_py() for mask in masks)


def _unescape(columns: dict[int, Any]) -> dict[int, Any]:
    """Remove the apostrophe before each formula, unless a bare formula shows that the file escapes none."""
    texts = {i: column for i, column in columns.items() if not pa.types.is_integer(column.type)}
    if not any(pc.any(pc.starts_with(column, "'")).as_py() for column in texts.values()):
        return columns
    for column in texts.values():
        formulas = column.filter(pc.match_substring_regex(column, f"^{FORMULA}"))
        if not pc.all(pc.match_substring_regex(formulas, f"^'|^{NUMBER}$"), min_count=0).as_py():
            return columns
    return columns | {i: pc.replace_substring_regex(texts[i], f"^'({FORMULA})", r"\1") for i in texts}
