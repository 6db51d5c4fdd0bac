"""Checks of scalar arguments. Each returns the value as a built-in type, or raises InputError."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError


def _is_finite(value: Any) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and abs(value if isinstance(value, int) else float(value)) <= sys.float_info.max


def check_integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Check that `value` is in [low, high]. An integral float such as 1e6 is accepted, and a bool is not."""
    if not (_is_finite(value) and value == int(value) and low <= int(value) <= high):
        bounds = f">= {low:,}" if high == math.inf else f"in [{low:,}, {high:,}]"
        raise InputError(Argument(name), f" must be an integer {bounds}; got {value!r}.")
    return int(value)


def check_real(
    name: str,
    value: Any,
    low: float = 0,
    high: float = math.inf,
    *,
    excludes_low: bool = False,
    excludes_high: bool = False,
) -> float:
    """Check that `value` is finite and between `low` and `high`. The result is never -0.0."""
    number = float(value) + 0.0 if _is_finite(value) else math.nan
    if not low <= number <= high or (excludes_low and number == low) or (excludes_high and number == high):
        bounds = f"in {'[('[excludes_low]}{low:,}, {high:,}{'])'[excludes_high]}"
        if high == math.inf:
            bounds = f"{'>' if excludes_low else '>='} {low:,}"
        raise InputError(Argument(name), f" must be a finite number {bounds}; got {value!r}.")
    return number


def check_boolean(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise InputError(Argument(name), f" must be True or False; got {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Check that `value` is one of `choices`. The error suggests the closest one."""
    if not isinstance(value, str) or value not in choices:
        matches = get_close_matches(str(value).lower(), choices, 1)
        remedy = f"Did you mean {matches[0]!r}?" if matches else ()
        problem = f" must be one of {', '.join(choices)}; got {value!r}."
        raise InputError(Argument(name), problem, remedy=remedy)
    return value
