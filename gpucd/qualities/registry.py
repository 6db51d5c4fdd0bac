"""Resolves a `quality` argument, by its name or by its type."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_choice
from gpucd.qualities.base import QualityFunction

QUALITIES: dict[str, QualityFunction] = {}


def register_quality(quality: QualityFunction) -> None:
    QUALITIES[quality.name] = quality


@singledispatch
def convert_quality(quality: Any) -> QualityFunction:
    """Return the function of a public quality object. The module of each such type registers an overload."""
    problem = f" must be a name, a Quality, a Projection or a PairIndex; got {quality!r}."
    raise InputError(Argument("quality"), problem)


def get_quality(quality: Any, *, for_optimization: bool = True) -> QualityFunction:
    if not isinstance(quality, str):
        return convert_quality(quality)
    function = QUALITIES.get(quality)
    if function and (function.is_optimizable or not for_optimization):
        return function
    names = sorted(name for name in QUALITIES if QUALITIES[name].is_optimizable or not for_optimization)
    if function:
        problem = f" {quality!r} can be scored but not optimized."
        raise InputError(Argument("quality"), problem, remedy=f"Choose from: {', '.join(names)}.")
    return QUALITIES[check_choice("quality", quality, names)]
