"""The tables of a report, as JSON of bounded size."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from gpucd.explanation.formatting import format_value

MAX_BYTES = {"communities": 400_000, "vertices": 2_400_000, "links": 200_000}
MAX_COLUMNS = 30
_SAMPLE_ROWS = 500
_NAME_COLUMNS = "side", "vertex", "community", "runner_up", "source", "target"
_ROUNDED_COLUMNS = "internal_fraction", "stability", "runner_up_fraction", "density", "conductance", "p_value"
_MAX_SAFE_INTEGER = 2**53  # of JavaScript


def rank_vertices(vertices: pd.DataFrame, key_members: np.ndarray) -> np.ndarray:
    """Order the rows: the `key_members`, then in turn those of highest degree and the least attached."""
    by_degree = np.argsort(-vertices["degree"].to_numpy(), kind="stable")
    by_attachment = np.argsort(vertices["internal_fraction"].to_numpy(), kind="stable")
    return pd.unique(np.concatenate([key_members, np.column_stack([by_degree, by_attachment]).ravel()]))


def encode_table(table: pd.DataFrame, order: np.ndarray, max_bytes: int) -> tuple[str, int]:
    """Return the JSON of as many rows as fit, taken in `order`, and their number."""
    table, count = table.iloc[:, :MAX_COLUMNS], min(len(order), _SAMPLE_ROWS)
    size = len(_encode_rows(table.take(order[:: max(len(order) // _SAMPLE_ROWS, 1)][:count])).encode())
    count = min(len(order), max_bytes * count // size)
    while (size := len((text := _encode_rows(table.take(order[:count]))).encode())) > max_bytes and count:
        count = int(0.97 * count * max_bytes / size)
    return text, count


def _encode_rows(rows: pd.DataFrame) -> str:
    columns = [{"name": format_value(name), **_encode_column(name, column)} for name, column in rows.items()]
    # With "<" escaped, no text can end the script element that contains the JSON.
    return json.dumps(columns, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def _encode_column(name: Any, column: pd.Series) -> dict[str, Any]:
    """Return the type and the values. Text that repeats is stored once, as `categories`."""
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        if not (np.abs(numbers) >= _MAX_SAFE_INTEGER).any():
            is_fraction = (
                name in _ROUNDED_COLUMNS and not (numbers > 1.001).any()
            )  # an attribute may be so named
            kind = "name" if name in _NAME_COLUMNS else "rounded" if is_fraction else "number"
            digits = 3 if kind == "rounded" else 7
            return {"type": kind, "values": [_encode_number(number, digits) for number in numbers.tolist()]}
    is_float = column.dtype.kind == "f"
    texts = [
        repr(value) if is_float and pd.notna(value) else format_value(value) for value in column.tolist()
    ]
    codes, categories = pd.factorize(np.array(texts, object))
    if 2 * len(categories) > len(texts):
        return {"type": "text", "values": texts}
    return {"type": "text", "values": codes.tolist(), "categories": categories.tolist()}


def _encode_number(number: float, digits: int) -> float | None:
    if number != number:
        return None
    return int(number) if number.is_integer() else float(f"{number:.{digits}g}")
