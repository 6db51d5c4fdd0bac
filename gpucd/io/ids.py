"""Checks that the ids or labels of a text table are not marks, comments or damaged text."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucd._utils.errors import InputError, InputWarning, Text, warn
from gpucd.io.syntax import NUMBER, SPREADSHEET_ERROR, is_number
from gpucd.io.table import TextTable, is_all_digits

DELETE_REMEDY = "Correct or delete the line."
_MAX_DIGITS = 18  # always fits an int64
_MAX_NON_INTEGER_IDS, _MAX_NON_INTEGER_FRACTION = 3, 0.2
_MIN_ROWS_ABOVE_TOTAL = 4
_INTEGRAL_FLOAT = r"[0-9]+(\.0+|(\.[0-9]+)?[eE]\+[0-9]{1,3})"
_ROUNDED_INTEGER = r"^-?[0-9]([.,][0-9]{1,14})?[eE]\+(1[1-9]|[2-9][0-9])$"
_MISSING_MARK = rf"^({SPREADSHEET_ERROR}|<NA>|\\N)$"
_TOTAL = re.compile(
    r"(?:grand |sub)?totals?\b\W*(?:[0-9]*|edges|links|rows|nodes|vertices|count)|sum:?", re.IGNORECASE
)
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff")) | dict.fromkeys(map(ord, "\xa0\u2007\u202f"), " ")


def are_plain_integers(ids: Any) -> bool:
    """Return whether every id has the same text after conversion to int64, unlike 007."""
    if pa.types.is_integer(ids.type):
        return True
    if not is_all_digits(ids):
        return False
    is_padded = pc.and_(pc.starts_with(ids, "0"), pc.greater(pc.binary_length(ids), 1))
    return pc.all(mark_int64(ids)).as_py() and not pc.any(is_padded).as_py()


def mark_int64(ids: Any) -> Any:
    return pc.and_(pc.ascii_is_decimal(ids), pc.less_equal(pc.binary_length(ids), _MAX_DIGITS))


def check_filled(table: TextTable, index: int, noun: str) -> None:
    column = table.columns[index]
    table.check_values(pc.equal(column, ""), column, f"{noun} is empty.", "Complete or delete the line.")


def check_text(table: TextTable, indices: list[int], distinct: Any, remedy: Text = ()) -> None:
    """Raise if the columns `indices`, whose values are `distinct`, have a missing or damaged value."""
    if all(map(table.is_literal, indices)):
        return
    for index in filter(table.is_quoted.__contains__, indices):
        column, is_unquoted = table.columns[index], pc.invert(table.is_quoted[index])
        if pc.all(pc.equal(column.filter(is_unquoted), "NA")).as_py():
            problem = "the unquoted {} among quoted text is a missing value."
            table.check_values(is_unquoted, column, problem, "Complete or delete the line.")
    check_unrounded(table, indices, distinct)
    marks = distinct.filter(pc.match_substring_regex(distinct, _MISSING_MARK))
    _check_absent(table, indices, marks, "{} is a missing value.", (DELETE_REMEDY, *remedy))
    problem = "{} also occurs spelled another way."
    _check_absent(table, indices, _find_respellings(distinct), problem, ("Use one spelling.", *remedy))
    _warn_case_variants(distinct, ("Use one spelling.", *remedy))


def check_unrounded(table: TextTable, indices: list[int], distinct: Any) -> None:
    rounded = distinct.filter(pc.match_substring_regex(distinct, _ROUNDED_INTEGER))
    problem = "{} is an integer that a spreadsheet has rounded."
    _check_absent(table, indices, rounded, problem, ("Export the original again, with the column as text.",))


def _find_respellings(names: Any) -> Any:
    """Return the names that equal another after normalization, as 7.0 does 7, or NFD does NFC."""
    candidates = names.filter(pc.match_substring_regex(names, rf"^{_INTEGRAL_FLOAT}$|[^\x00-\x7f]"))
    normal_forms = {name: form for name in candidates.to_pylist() if (form := _normalize(name)) != name}
    counts = Counter(normal_forms.values())
    counts.update(names.filter(pc.is_in(names, pa.array(list(counts), names.type))).to_pylist())
    return pa.array([name for name, form in normal_forms.items() if counts[form] > 1], names.type)


def _normalize(name: str) -> str:
    if name.isascii():
        return f"{float(name):.17g}"
    return unicodedata.normalize("NFC", name).translate(_INVISIBLE).strip()


def _warn_case_variants(names: Any, remedy: Text) -> None:
    folded = pc.dictionary_encode(pc.utf8_lower(names))
    if count := len(names) - len(folded.dictionary):
        codes = folded.indices.to_numpy()
        first, second = names.filter(codes == np.bincount(codes).argmax())[:2].to_pylist()
        problem = (
            f"{count:,} name(s) differ from another only in letter case, such as {first!r} and {second!r}, "
            "and stay distinct."
        )
        warn(InputWarning(problem, remedy=remedy))


def check_non_integers(table: TextTable, indices: list[int], names: Any, codes: Any, remedy: Text) -> None:
    """Raise for a rare id such as "NaN" or a title among integers, which is unlikely to be a vertex."""
    is_non_integer = pc.invert(pc.match_substring_regex(names, "^(0|-?[1-9][0-9]*)$"))
    non_integers = names.filter(is_non_integer)
    if len(non_integers) > _MAX_NON_INTEGER_IDS or pc.any(pc.ascii_is_decimal(non_integers)).as_py():
        return
    is_rare = is_non_integer.to_numpy(zero_copy_only=False)[codes].mean() < _MAX_NON_INTEGER_FRACTION
    if is_rare and not all(map(table.is_literal, indices)):
        _check_absent(table, indices, non_integers, f"{{}} occurs among integer ids. {DELETE_REMEDY}", remedy)


def check_total_row(table: TextTable, indices: list[int]) -> None:
    """Raise if the last record has a unique name that is "Total" or precedes the only number of a column."""
    column, values = table.columns[min(indices)], table.columns[max(indices)]
    name = column[-1].as_py()
    has_count = len(values) > _MIN_ROWS_ABOVE_TOTAL and is_number(values[-1].as_py())
    has_count = has_count and not pc.any(pc.match_substring_regex(values[:-1], f"^{NUMBER}$")).as_py()
    if not (_TOTAL.fullmatch(name) or has_count) or table.is_literal(min(indices)):
        return
    if sum(pc.sum(pc.equal(table.columns[index], name)).as_py() for index in indices) == 1:
        remedy = "Delete the line, or move it up if it is a record."
        raise table.build_error(len(column) - 1, f"{name!r} looks like a row of totals.", remedy)


def _check_absent(table: TextTable, indices: list[int], ids: Any, problem: str, remedy: Text) -> None:
    for index in indices if len(ids) else ():
        table.check_values(pc.is_in(table.columns[index], ids), table.columns[index], problem, remedy)


def check_comments(data: bytes, table: TextTable, has_integer_ids: bool) -> None:
    """Raise if a line that was skipped as a comment may be a record, such as `#jazz,0` or `#REF!,3`."""
    layout = table.layout
    start = layout.first_record.offset
    pattern = f"^{SPREADSHEET_ERROR}" if has_integer_ids else r"^[ \t]*[#%][^\s#%]"
    has_mark = any(data.find(mark, start) >= 0 for mark in ((b"#",) if has_integer_ids else (b"#", b"%")))
    if not (has_mark or re.search(pattern, data[:start].decode().replace("\r", "\n"), re.MULTILINE)):
        return
    for index in pc.indices_nonzero(pc.match_substring_regex(table.lines, pattern)).to_pylist():
        line = table.lines[index].as_py().lstrip()
        fields = layout.syntax.split(line)
        is_record = layout.n_columns - layout.is_last_optional <= len(fields) <= layout.n_columns
        if is_record and layout.syntax.split(line[1:]) != layout.header:
            raise InputError(
                f"line {index + 1}: {fields[0]!r} may start a comment or be an id.",
                remedy=f"Put a space after the {line[0]} of a comment, or double quotes around a name.",
            )
