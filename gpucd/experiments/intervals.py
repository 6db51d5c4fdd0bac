"""Confidence intervals whose independent unit is the graph."""

from __future__ import annotations

from typing import Any

import numpy as np

_GRAPH_COLUMNS = "n_vertices", "n_edges", "actual_mu", "actual_degree", "actual_r", "truth_graph_correlation"


def assign_units(table: Any, group_ids: np.ndarray) -> np.ndarray:
    """Return an integer for each row, which is equal for the rows of one graph.

    A model whose graph columns are constant is one graph, unless it is the only model in its group: the
    interval then describes the seeds on that graph.
    """
    trial_columns = [name for name in ("repeat", "seed") if name in table]
    if "model" not in table or not trial_columns:
        return np.arange(len(table))
    model_ids = table.groupby("model", observed=True, dropna=False).ngroup()
    is_fixed = model_ids.groupby(group_ids).transform("nunique").to_numpy() > 1
    if is_fixed.any():
        is_fixed &= find_fixed_graphs(table)
    trial_ids = table.groupby(["model", *trial_columns], observed=True, dropna=False).ngroup()
    return np.where(is_fixed, -1 - model_ids, trial_ids)


def find_fixed_graphs(table: Any) -> np.ndarray:
    """Return whether each row's model has the same graph columns in all repeats."""
    models, is_fixed = table.groupby("model", observed=True, dropna=False), np.ones(len(table), bool)
    for name in table.columns.intersection(_GRAPH_COLUMNS):
        is_fixed &= models[name].transform("nunique").to_numpy() <= 1
    return is_fixed


def compute_student_interval(
    column: Any, group_ids: np.ndarray, units: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each group's mean and its limits at the quantile `level`, by the cluster-robust variance."""
    from scipy.special import stdtrit

    groups = column.groupby(group_ids)
    residuals = (column - groups.transform("mean")).groupby([group_ids, units]).sum(min_count=1)
    squares = (residuals**2).groupby(level=0)
    unit_count = squares.count().where(lambda count: count > 1)
    standard_error = np.sqrt(squares.sum() * unit_count / (unit_count - 1)) / groups.count()
    mean, margin = groups.mean().to_numpy(), (stdtrit(unit_count - 1, level) * standard_error).to_numpy()
    return mean, mean - margin, mean + margin


def compute_wilson_interval(
    column: Any, group_ids: np.ndarray, units: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each group's proportion and its limits at the quantile `level`, by Kish's effective size."""
    from scipy.special import ndtri

    groups, unit_sizes = column.groupby(group_ids), column.groupby([group_ids, units]).count()
    fraction = groups.mean().to_numpy()
    weight = (ndtri(level) ** 2 * (unit_sizes**2).groupby(level=0).sum() / groups.count() ** 2).to_numpy()
    center, margin = fraction + weight / 2, np.sqrt(weight * fraction * (1 - fraction) + weight**2 / 4)
    low, high = (center - margin) / (1 + weight), (center + margin) / (1 + weight)
    return fraction, np.where(fraction == 0, 0.0, low), np.where(fraction == 1, 1.0, high)
