"""Logarithms and powers from basic arithmetic, because NumPy's differ in the last bit between processors."""

from typing import Any

import numpy as np

_LOG_2 = 0.6931471805599453


def _compute_log_ratio(s: Any) -> Any:
    """Return log((1 + s) / (1 - s)), for abs(s) <= 0.18."""
    square, total = s * s, 0.0
    for denominator in range(23, 0, -2):
        total = total * square + 2 / denominator
    return s * total


def log(x: Any) -> Any:
    exponent = np.frexp(x * 2**0.5)[1] - 1
    mantissa = np.ldexp(x, -exponent)
    return exponent * _LOG_2 + _compute_log_ratio((mantissa - 1) / (mantissa + 1))


def compute_hazard(p: np.ndarray) -> np.ndarray:
    """Return -log(1 - p), without loss of precision for small p."""
    return np.where(p < 0.25, _compute_log_ratio(p / (2 - p)), np.where(p < 1, -log(1 - p), np.inf))


def power(base: Any, exponent: float) -> Any:
    """Return base ** exponent, for base > 0."""
    x = np.clip(exponent * log(np.asarray(base, np.float64)), -1000, 1000)
    binary_exponent = np.rint(x / _LOG_2)
    remainder, total = x - binary_exponent * _LOG_2, 1.0
    for term in range(14, 0, -1):
        total = 1 + total * remainder / term
    return np.ldexp(total, binary_exponent.astype(np.int32))
