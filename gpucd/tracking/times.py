"""The order of the values in a time column, and their grouping into periods."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_real

# Without `period`, numbers and timestamps are taken for raw times if there are more distinct ones than the
# first count, or more than the second with fewer than MIN_MEAN_EDGES each.
MAX_TIMES, MAX_SPARSE_TIMES, MIN_MEAN_EDGES = 1000, 20, 3
_DIGITS = re.compile(r"([0-9]{1,100})")
_YEARS = range(1000, 3000)
_ORDER_REMEDY = (
    "Convert the column to dates, as with pandas.to_datetime(column, format=...), or state the order with "
    "pandas.Categorical(column, categories=[...], ordered=True)."
)


def rank_times(column: Any, period: Any) -> tuple[np.ndarray, Any]:
    """Return the snapshot index of each entry of a complete pandas Series, and an Index of their times."""
    import pandas as pd

    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    codes, times = pd.factorize(column, sort=is_ordered)
    if is_ordered and period is None:
        return codes, pd.Index(times.tolist(), tupleize_cols=False)
    times = pd.Index(times.tolist(), tupleize_cols=False) if times.dtype.kind == "O" else times
    keys = _convert_to_keys(times)
    if period is not None:
        times = keys = _group_times(keys, period, times[0])
    elif keys.dtype.kind in "iufMm":
        _check_time_count(keys, len(column))
    ranks, _ = pd.factorize(keys, sort=True)
    first_indices = np.unique(ranks, return_index=True)[1]
    if period is None and len(first_indices) < len(times):
        first, second = times[ranks == np.bincount(ranks).argmax()][:2]
        problem = f" has both {first!r} and {second!r}, which denote the same time."
        raise InputError(Argument("time"), problem, remedy=_ORDER_REMEDY)
    return ranks[codes], times[first_indices]


def _convert_to_keys(times: Any) -> Any:
    """Return an Index that sorts chronologically, with an entry for each of the distinct `times`."""
    import pandas as pd

    values, value_type = times.tolist(), pd.api.types.infer_dtype(times)
    if value_type in ("date", "datetime"):
        return pd.DatetimeIndex(pd.to_datetime(values, utc=getattr(values[0], "tzinfo", None) is not None))
    if value_type == "string":
        return _parse_times(values)
    if value_type == "decimal":
        return times.astype(float)
    if value_type.startswith("mixed") and not all(_is_numeric_tuple(value) for value in values):
        raise _build_order_error(values)
    return times


def _is_numeric_tuple(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(item, (int, float, np.number)) for item in value)


def _parse_times(texts: list[str]) -> Any:
    """Accept numbers, ISO 8601 dates, and texts that differ only in one number or start with a year."""
    import pandas as pd

    if not (numbers := pd.to_numeric(pd.Index(texts), errors="coerce")).hasnans:
        return numbers
    parts = [_DIGITS.split(text) for text in texts]
    fields = [tuple(map(int, text_parts[1::2])) for text_parts in parts]
    starts_with_year = all(field and field[0] in _YEARS for field in fields)
    if starts_with_year:
        dates = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
        if not dates.hasnans:
            return dates.tz_localize(None)
    if len({tuple(text_parts[::2]) for text_parts in parts}) == 1:
        varying_count = sum(len(set(values)) > 1 for values in zip(*fields, strict=True))
        may_be_negative = len(parts[0]) == 3 and re.search(r"(?i)(\b[tdw]|\W|^)-$", parts[0][0])
        if starts_with_year or (varying_count <= 1 and not may_be_negative):
            return pd.Index(fields, dtype=object, tupleize_cols=False)
    raise _build_order_error(texts)


def _build_order_error(values: list[Any]) -> InputError:
    examples = ", ".join(map(repr, values[:3]))
    return InputError(
        Argument("time"), f" has values of unknown order, such as {examples}.", remedy=_ORDER_REMEDY
    )


def _check_time_count(keys: Any, row_count: int) -> None:
    count = len(keys)
    if count > MAX_TIMES or (count > MAX_SPARSE_TIMES and row_count < MIN_MEAN_EDGES * count):
        if keys.dtype.kind == "M":
            example: Any = "M"
            meaning = ' for months, or "W", "D", "h" or "15min".'
        else:
            example = (keys.max() - keys.min()) / 10
            example = str(example.ceil("s")) if keys.dtype.kind == "m" else float(f"{example:.1g}")
            meaning = ", the length of each interval."
        problem = f" has {count:,} distinct values in {row_count:,} rows, and each would be a snapshot."
        error = InputError(Argument("time"), problem)
        error.add_remedy("Group them with an argument such as ", Argument("period", example), meaning)
        raise error.add_remedy(
            "To keep them all, convert the column with pandas.Categorical(column, ordered=True)."
        )


def _group_times(keys: Any, period: Any, example: object) -> Any:
    """Return the calendar period, or the start of the interval, that contains each key."""
    import pandas as pd

    if keys.dtype.kind in "iuf":
        width = check_real("period", period, excludes_low=True)
        if width.is_integer() and keys.dtype.kind in "iu":
            return keys.astype(np.int64) // int(width) * int(width)
        return np.floor((keys / width).round(9)) * width  # without rounding, 0.3 / 0.1 is below 3
    if isinstance(keys, pd.PeriodIndex):
        keys = keys.to_timestamp()
    if keys.dtype.kind not in "Mm":
        problem = f" applies to numbers and dates; the time column has values such as {example!r}."
        raise InputError(Argument("period"), problem, remedy="Omit it, or convert the column to dates.")
    try:
        if keys.dtype.kind == "m":
            return pd.to_timedelta(keys).floor(pd.Timedelta(period) if period[0].isdigit() else period)
        dates = pd.DatetimeIndex(keys).tz_localize(None)
        frequency = pd.Period("2000", period).freq if isinstance(period, str) else period
        return (
            dates.to_period(frequency) if getattr(frequency, "n", 0) == 1 else _floor_dates(dates, frequency)
        )
    except (ValueError, TypeError) as error:
        problem = f' must be a pandas period such as "Y", "Q", "M", "W", "D" or "6h"; got {period!r}.'
        raise InputError(Argument("period"), problem) from error


def _floor_dates(dates: Any, frequency: Any) -> Any:
    """Return the start of each interval of several calendar units, such as "2W", counted from 1970."""
    import pandas as pd

    frequency = pd.tseries.frequencies.to_offset(frequency)
    if frequency.n < 1:
        raise ValueError("The period is not positive.")
    ordinals = dates.to_period(frequency.base).asi8
    return pd.PeriodIndex.from_ordinals(ordinals - ordinals % frequency.n, freq=frequency.base).to_timestamp()
