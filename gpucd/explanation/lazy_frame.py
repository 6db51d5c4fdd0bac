"""A DataFrame with one column that is computed on first use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd

_STATE_KEY = "_lazy_state"


@dataclass
class _State:
    eager: pd.DataFrame  # the other columns
    columns: pd.Index
    name: str
    compute: Callable[[], np.ndarray]
    lock: RLock = field(default_factory=RLock)
    is_completing: bool = False


class LazyFrame(pd.DataFrame):
    """Answers requests for its axes and its other columns without the lazy column.

    Any other attribute access, including those inside pandas, first computes that column and turns the
    object into a plain DataFrame. So no operation can observe a placeholder or a missing column.
    """

    def __init__(self, eager: pd.DataFrame, name: str, index: int, compute: Callable[[], np.ndarray]) -> None:
        _get_fields(self)[_STATE_KEY] = _State(eager, eager.columns.insert(index, name), name, compute)

    def __getattribute__(self, name: str) -> Any:
        state = _get_fields(self).get(_STATE_KEY)
        if state is not None and name != "__class__" and not state.is_completing:
            if name == "columns":
                return state.columns
            if name == "shape":
                return len(state.eager), len(state.columns)
            if name == "index" or (name in state.eager.columns and not hasattr(pd.DataFrame, name)):
                return getattr(state.eager, name)
        if name != "__class__":
            _complete(self)
        return object.__getattribute__(self, name)

    def __getitem__(self, key: Any) -> Any:
        state, names = _get_fields(self).get(_STATE_KEY), key if isinstance(key, list) else [key]
        if state is not None and all(isinstance(name, str) and name in state.eager for name in names):
            return state.eager[key]
        return pd.DataFrame.__getitem__(self, key)


def get_computed_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` without a lazy column that has not been computed."""
    state = _get_fields(frame).get(_STATE_KEY)
    return frame if state is None else state.eager


def _get_fields(frame: pd.DataFrame) -> dict[str, Any]:
    return object.__getattribute__(frame, "__dict__")


def _complete(frame: pd.DataFrame) -> None:
    """Add the lazy column. If its computation raises, the next access tries again."""
    if (state := _get_fields(frame).get(_STATE_KEY)) is None:
        return
    with state.lock:
        if state.is_completing:  # this thread is inside the constructor below, or another has finished
            return
        complete = state.eager.copy(deep=False)
        complete.insert(state.columns.get_loc(state.name), state.name, np.array(state.compute()))
        complete.columns = state.columns
        state.is_completing = True
        pd.DataFrame.__init__(frame, complete)
        object.__setattr__(frame, "__class__", pd.DataFrame)
        del _get_fields(frame)[_STATE_KEY]
