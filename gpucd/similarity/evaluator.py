"""A uniform interface to built-in indices, PairIndex objects and functions of two label arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd.graph.names import as_read_only
from gpucd.similarity.api import compare_many
from gpucd.similarity.registry import Index, get_index


class IndexEvaluator:
    def __init__(self, index: Any, lower_is_better: bool | None, device: str) -> None:
        self.index: Any = index
        self._device = device
        if not callable(index) or isinstance(index, Index):
            if lower_is_better is not None:
                raise InputError(Argument("lower_is_better"), " applies only to a function of labels.")
            self.index = get_index(index)
            lower_is_better = self.index.lower_is_better
        self.sign = -1 if lower_is_better else 1

    def compute_scores(self, references: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Score every reference row against every candidate row, signed so that higher is better."""
        if isinstance(self.index, Index):
            return self.sign * compare_many(references, candidates, self.index, device=self._device)
        rows = list(as_read_only(candidates))
        scores = [[self._evaluate_pair(a, b) for b in rows] for a in as_read_only(references)]
        return self.sign * np.array(scores)

    def _evaluate_pair(self, a: np.ndarray, b: np.ndarray) -> float:
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                value = float(self.index(a, b))
        except ZeroDivisionError:
            return np.nan
        return value if np.isfinite(value) else np.nan
