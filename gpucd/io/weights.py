"""Conversion of a text column to edge weights."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucd.io.remedies import WEIGHT_REMEDY, build_remedy
from gpucd.io.syntax import ATTRIBUTES, NUMBER
from gpucd.io.table import TextTable, find_first_true

_TIMESTAMP_RANGES = ((1800, 2100), (18000101, 21001231), (3e8, np.inf))  # years, dates, Unix times
_MIN_TIME_STEPS, _MIN_LARGE_TIME, _MIN_LARGE_TIME_STEPS = 10, 100, 5


def read_weights(table: TextTable, text: Any, is_inferred: bool) -> np.ndarray | None:
    """Parse the column `text`. `is_inferred` means that neither the caller nor a header selected it."""
    if table.layout.attribute is not None:
        text = _extract_attribute(table, text, table.layout.attribute)
        if text is None:
            return None
    elif table.is_omitted is not None:
        text = pc.if_else(table.is_omitted, "1", text)
    text = _normalize_decimal_marks(table, text)
    try:
        weights = pc.cast(text, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        is_number = pc.match_substring_regex(text, f"^{NUMBER}$")
        table.check_values(pc.invert(is_number), text, "the weight {} is not a number.", WEIGHT_REMEDY)
        raise
    is_invalid = pa.array(~((weights >= 0) & (weights < np.inf)))
    table.check_values(is_invalid, text, "the weight {} is negative or not finite.", WEIGHT_REMEDY)
    if is_inferred and table.layout.attribute is None and (row := _find_timestamp(weights)) is not None:
        problem = f"the third column has no title and looks like timestamps, such as {text[row].as_py()}."
        error = table.build_error(row, problem, build_remedy("To ignore it", weight=None))
        raise error.add_remedy(*build_remedy("If it contains weights", weight=table.layout.weight))
    return weights


def _extract_attribute(table: TextTable, dicts: Any, key: str) -> Any | None:
    """Return the entry `key` of each NetworkX attribute dict, with "1" as the default."""
    is_dict = pc.match_substring_regex(dicts, f"^{ATTRIBUTES}$")
    table.check_values(pc.invert(is_dict), dicts, "{} is not a dict like those above it.", WEIGHT_REMEDY)
    entries = pc.extract_regex(dicts, rf"'{re.escape(key)}': *(?:np\.\w+\()?(?P<value>[^,)}}]*)")
    if entries.null_count < len(entries):
        return pc.fill_null(pc.struct_field(entries, "value"), "1")
    if key != "weight":
        raise table.build_error(0, f"no edge has the attribute {key!r}.", WEIGHT_REMEDY)
    return None


def _normalize_decimal_marks(table: TextTable, text: Any) -> Any:
    """Replace decimal commas with points. Raise if the mark could be a thousands separator."""
    for mark in ",." if table.layout.syntax.separator == ";" else ",":
        has_mark = pc.match_substring(text, mark)
        if (row := find_first_true(has_mark)) is None:
            continue
        grouped_pattern = rf"^[1-9][0-9]{{0,2}}(\{mark}[0-9]{{3}})+$"
        is_grouped = pc.match_substring_regex(text.filter(has_mark), grouped_pattern)
        if pc.all(is_grouped).as_py() or (mark == "," and pc.any(pc.match_substring(text, ".")).as_py()):
            raise table.build_error(
                row,
                f"in the weight {text[row].as_py()!r}, {mark!r} may mark decimals or thousands.",
                "Save the weights without thousands separators and with one kind of decimal mark, "
                "or with a fourth decimal digit.",
            )
        return pc.replace_substring(text, ",", ".")
    return text


def _find_timestamp(values: np.ndarray) -> int | None:
    """Return the index of an example if the values may be times: from 0, in a calendar range, or sorted."""
    smallest, largest = values.min(), values.max()
    if smallest == 0 and (values[0] == 0 or largest >= _MIN_LARGE_TIME):  # an offset from the first event
        return int(values.argmin())
    if any(low <= smallest and largest <= high for low, high in _TIMESTAMP_RANGES):
        return 0
    if (values[1:] < values[:-1]).any():
        return None
    step_count = np.count_nonzero(values[1:] > values[:-1])
    return (
        0 if step_count >= (_MIN_TIME_STEPS if largest < _MIN_LARGE_TIME else _MIN_LARGE_TIME_STEPS) else None
    )
