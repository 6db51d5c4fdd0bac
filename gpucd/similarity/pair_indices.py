"""Pair-counting indices: functions of how many pairs are together in both, one or neither of two structures.

In the formulas a, b, c and d are n11, n10, n01 and n00, and the first structure is the reference.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy import sqrt

from gpucd.similarity.property_flags import parse_property_flags

# Stored sweep digests hash the field names of PairIndex, and the bytecode, docstring and global and attribute
# names of its __call__ and of each formula. Changing any of these stops stored sweeps from resuming;
# test_digests_of_index_objects in tests/system/test_pinned_results.py checks them.

_EXACT_PRODUCTS = 2.0**53
_DEKKER_FACTOR = 2.0**27 + 1


@dataclass(frozen=True)
class PairIndex:
    """A similarity index defined by a function of the four pair counts.

    To serve as a quality, the function should increase with n11 and decrease with n01.

    Parameters
    ----------
    function : callable
        ``function(n11, n10, n01, n00)``. It receives floats, which need not be integral. Where it divides
        by zero, the index is NaN.
    name : str, default "custom"
        The name in messages and in the columns of a sweep.
    lower_is_better : bool, default False
        True for a distance.
    best : float, optional
        The value for identical structures, if it is constant. It replaces 0/0 there.
    vectorised : bool, default False
        Whether `function` accepts arrays of counts.
    optimisable : bool, default True
        Whether a gain in its linearization is a gain in the index, so that it can serve as a quality.
    equivalents : tuple of str, default ()
        The indices that are linear functions of this one, possibly with the arguments swapped.
    properties : mapping of str to bool, optional
        The known properties, by the names that `check_index` uses.

    Raises
    ------
    TypeError
        If `function` is not callable.

    Examples
    --------
    >>> import gpucd
    >>> jaccard = gpucd.PairIndex(lambda n11, n10, n01, n00: n11 / (n11 + n10 + n01))
    >>> float(jaccard(3, 4, 5, 16))
    0.25
    """

    function: Callable[..., Any]
    _: KW_ONLY
    name: str = "custom"
    lower_is_better: bool = False
    best: float | None = None
    vectorised: bool = False
    optimisable: bool = True
    equivalents: tuple[str, ...] = field(default=(), compare=False, repr=False)
    properties: Mapping[str, bool] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be a callable of (n11, n10, n01, n00); got {self.function!r}.")

    def __call__(self, n11: Any, n10: Any, n01: Any, n00: Any) -> np.ndarray:
        a, b, c, d = (np.asarray(count, np.float64) for count in (n11, n10, n01, n00))
        function = self.function if self.vectorised else np.vectorize(self._one, otypes=[np.float64])
        with np.errstate(divide="ignore", invalid="ignore"):
            values = function(a, b, c, d)
        values = np.where(np.isfinite(values), values, np.nan)
        return values if self.best is None else np.where((b == 0) & (c == 0), self.best, values)

    def value(self, n11: int, n10: int, n01: int, n00: int) -> float:
        """Evaluate the index for one set of counts, without array overhead. For internal use."""
        if self.best is not None and n10 == n01 == 0:
            return float(self.best)
        with np.errstate(divide="ignore", invalid="ignore"):
            function = self.function if self.vectorised else self._one
            value = float(function(*map(np.float64, (n11, n10, n01, n00))))
        return value if math.isfinite(value) else math.nan

    def _one(self, *counts: float) -> float:
        try:
            return self.function(*map(float, counts))
        except ZeroDivisionError:
            return np.nan


def _anywhere(condition: Any) -> bool:
    return bool(condition.any() if getattr(condition, "ndim", 0) else condition)


def _product_error(x: Any, y: Any) -> Any:
    """Return the rounding error of x * y, by Dekker's splitting."""
    x_high, y_high = (z * _DEKKER_FACTOR - (z * _DEKKER_FACTOR - z) for z in (x, y))
    x_low, y_low = x - x_high, y - y_high
    return x_high * y_high - x * y + x_high * y_low + x_low * y_high + x_low * y_low


def _determinant(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return ad - bc, compensated for rounding where large products nearly cancel."""
    rounded = a * d >= _EXACT_PRODUCTS
    if _anywhere(rounded):
        return a * d - b * c + rounded * (_product_error(a, d) - _product_error(b, c))
    return a * d - b * c


def _correlation(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Where a structure is trivial (no pair together, or all) this follows the embedding on the sphere."""
    first, second = (a + b) * (c + d), (a + c) * (b + d)
    value = np.minimum(np.maximum(_determinant(a, b, c, d) / sqrt(first * second), -1.0), 1.0)
    if not _anywhere(first * second <= 0):
        return value
    trivial = np.where((first == 0) & (second == 0), np.where(b + c == 0, 1.0, -1.0), 0.0)
    return np.where(first * second > 0, value, trivial)


def _correlation_distance(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The angle from its sine and its cosine, because an arccosine blurs small angles."""
    cosine, variances = _correlation(a, b, c, d), (a + b) * (c + d) * (a + c) * (b + d)
    squared_sine = (a + b + c + d) * (a * d * (b + c) + b * c * (a + d)) / variances
    squared_sine = np.where(variances > 0, np.maximum(squared_sine, 0), 1 - cosine**2)
    return np.arctan2(sqrt(squared_sine), cosine) / np.pi


def _sokal_sneath_1(a: Any, b: Any, c: Any, d: Any) -> Any:
    value = (a / (a + b) + a / (a + c) + d / (d + b) + d / (d + c)) / 4
    return np.where(np.isnan(value), (1 + _correlation(a, b, c, d)) / 2, value)


def _adjusted_rand(a: Any, b: Any, c: Any, d: Any) -> Any:
    return 2 * _determinant(a, b, c, d) / ((a + b) * (b + d) + (a + c) * (c + d))


def _fowlkes_mallows(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a / sqrt((a + b) * (a + c))


def _yule(a: Any, b: Any, c: Any, d: Any) -> Any:
    return _determinant(a, b, c, d) / (a * d + b * c)


def _baulieu_1(a: Any, b: Any, c: Any, d: Any) -> Any:
    return (a + d) / (a + b + c + d) + ((b - c) / (a + b + c + d)) ** 2


def _sokal_sneath_3(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a * d / sqrt((a + b) * (a + c) * (d + b) * (d + c))


# name: (formula, best value). These are ratios of linear functions of n11 and n11 + n01, or otherwise
# quasi-convex in the two, which makes them optimizable.
_OPTIMIZABLE: dict[str, tuple[Callable[..., Any], float | None]] = {
    "correlation": (_correlation, 1),
    "correlation_distance": (_correlation_distance, 0),
    "adjusted_rand": (_adjusted_rand, 1),
    "rand": (lambda a, b, c, d: (a + d) / (a + b + c + d), 1),
    "rand_distance": (lambda a, b, c, d: (b + c) / (a + b + c + d), 0),
    "hubert": (lambda a, b, c, d: (a + d - b - c) / (a + b + c + d), 1),
    "jaccard": (lambda a, b, c, d: a / (a + b + c), 1),
    "jaccard_distance": (lambda a, b, c, d: (b + c) / (a + b + c), 0),
    "dice": (lambda a, b, c, d: 2 * a / (2 * a + b + c), 1),
    "fowlkes_mallows": (_fowlkes_mallows, 1),
    "minkowski": (lambda a, b, c, d: sqrt((b + c) / (a + b)), 0),
    "sokal_sneath_2": (lambda a, b, c, d: a / (a + 2 * (b + c)), 1),
    "gower_legendre": (lambda a, b, c, d: (a + d) / (a + (b + c) / 2 + d), 1),
    "rogers_tanimoto": (lambda a, b, c, d: (a + d) / (a + 2 * (b + c) + d), 1),
    "fager_mcgowan": (lambda a, b, c, d: _fowlkes_mallows(a, b, c, d) - 0.5 / sqrt(a + b), None),
    "baulieu_2": (lambda a, b, c, d: _determinant(a, b, c, d) / (a + b + c + d) ** 2, None),
}
_NON_OPTIMIZABLE: dict[str, tuple[Callable[..., Any], float | None]] = {
    "wallace1": (lambda a, b, c, d: a / (a + b), 1),
    "wallace2": (lambda a, b, c, d: a / (a + c), 1),
    "sokal_sneath_1": (_sokal_sneath_1, 1),
    "sokal_sneath_3": (_sokal_sneath_3, 1),
    "kulczynski": (lambda a, b, c, d: (a / (a + b) + a / (a + c)) / 2, 1),
    "mcconnaughey": (lambda a, b, c, d: (a * a - b * c) / ((a + b) * (a + c)), 1),
    "yule": (_yule, 1),
    "goodman_kruskal": (_yule, 1),
    "baulieu_1": (_baulieu_1, 1),
    "russell_rao": (lambda a, b, c, d: a / (a + b + c + d), None),
    "peirce": (lambda a, b, c, d: _determinant(a, b, c, d) / ((a + c) * (d + b)), 1),
}

# Optional metadata, from Table 2 and Figure 4.2 of Gösgens, "A framework for community detection", with the
# corrections in docs/errata.md. The first member of a class holds the flags of all its members.
_EQUIVALENCE_CLASSES = (
    ("rand", "rand_distance", "hubert"),
    ("jaccard", "jaccard_distance"),
    ("wallace1", "wallace2"),
    ("kulczynski", "mcconnaughey"),
    ("yule", "goodman_kruskal"),
)
PAIR_PROPERTY_FLAGS = {
    "rand": "+++++-++-",
    "adjusted_rand": "++++-+--+",
    "jaccard": "++-++----",
    "wallace1": "---+-----",
    "dice": "++-+-----",
    "correlation": "++++-++++",
    "sokal_sneath_1": "++++-++++",
    "correlation_distance": "+++++-+++",
}


def _create_index(name: str, formula: Callable[..., Any], best: float | None) -> PairIndex:
    members = next((members for members in _EQUIVALENCE_CLASSES if name in members), (name,))
    return PairIndex(
        formula,
        name=name,
        lower_is_better=best == 0,
        best=best,
        vectorised=True,
        optimisable=name in _OPTIMIZABLE,
        equivalents=tuple(other for other in members if other != name),
        properties=parse_property_flags(PAIR_PROPERTY_FLAGS.get(members[0], "")),
    )


PAIR_INDICES = {
    name: _create_index(name, *entry) for name, entry in (_OPTIMIZABLE | _NON_OPTIMIZABLE).items()
}
