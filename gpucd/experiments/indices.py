"""The indices of a sweep: built-in ones, PairIndex objects and functions of two label arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.protocol.comparing import LabelMatrix
from gpucd._utils.errors import InputError
from gpucd.experiments.identity import get_function_name
from gpucd.experiments.methods import find_binding_error
from gpucd.similarity import PairIndex
from gpucd.similarity.api import derive_pair_counts
from gpucd.similarity.evaluator import IndexEvaluator
from gpucd.similarity.registry import Index, get_index
from gpucd.similarity.tables import tabulate


def is_label_function(index: Any) -> bool:
    return callable(index) and not isinstance(index, Index)


def get_index_name(index: Any) -> str:
    """Validate `index`, and return its default name."""
    if not is_label_function(index):
        return get_index(index).name
    name = get_function_name(index)
    if problem := find_binding_error(index, 2, {}):
        remedy = "Wrap a function of the four pair counts in PairIndex."
        raise InputError(f"Cannot call the index {name}(truth, labels): {problem}.", remedy=remedy)
    return name


def compare_on_device(
    backend: Backend, indices: dict[str, Any], first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return each pair's indices other than label functions, and its vertex pairs together in `second`."""
    resolved = {name: get_index(index) for name, index in indices.items() if not is_label_function(index)}
    sums = backend.count_pairs(first, second, pairs).T
    counts = derive_pair_counts(first.values.shape[1], *sums)
    columns = {name: index(*counts) for name, index in resolved.items() if isinstance(index, PairIndex)}
    if table_indices := {name: index for name, index in resolved.items() if not isinstance(index, PairIndex)}:
        batches = tabulate(backend, first, second, pairs)
        values = np.hstack([[index(tables) for index in table_indices.values()] for tables in batches])
        columns.update(zip(table_indices, values, strict=True))
    return columns, sums[2]


def apply_label_function(function: Any, truth: np.ndarray, labels: np.ndarray) -> float:
    return IndexEvaluator(function, None, "cpu").compute_scores(truth[None], labels[None]).item()
