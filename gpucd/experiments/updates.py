"""Complete stored rows: retry failed trials, and compute the indices that they lack."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpucd.experiments.plan import ModelPlan
from gpucd.experiments.table import LABELS, TrialRows, find_ranges
from gpucd.experiments.tasks import Task

_COMPLETE, _NEEDS_SCORES, _NEEDS_DETECTION = range(3)


def find_needed_work(plan: ModelPlan, rows: TrialRows, repeats: int) -> np.ndarray:
    """Return a code for each of the first `repeats` stored rows and each method, which is 0 if complete."""
    work = np.zeros(rows.columns["seed"].shape, np.int8)
    if plan.measures_stability:  # no index applies. The stability is NaN if either trial of a pair failed.
        work[np.isnan(rows.columns["stability"])] = _NEEDS_DETECTION
    else:
        for name in rows.pending.keys() & plan.indices.keys():
            work[rows.pending[name]] = _NEEDS_DETECTION
        if LABELS in rows.columns:
            has_labels = np.vectorize(lambda labels: labels is not None)(rows.columns[LABELS])
            work[has_labels & (work > 0)] = _NEEDS_SCORES
    for cell in rows.errors:
        work[cell] = _NEEDS_DETECTION
    work[:, [name not in plan.methods for name in rows.methods]] = _COMPLETE
    return work[:repeats]


def iter_update_tasks(plan: ModelPlan, first: int, rows: TrialRows, repeats: int) -> Iterator[Task]:
    """Yield the tasks that complete the first `repeats` of the stored `rows`, which start at `first`."""
    work = find_needed_work(plan, rows, repeats)
    plan = replace(plan, keeps_labels=plan.keeps_labels or LABELS in rows.columns)
    for code in _NEEDS_SCORES, _NEEDS_DETECTION:
        for low, high, method_indices in find_ranges(work == code):
            task_plan = plan.select_methods([rows.methods[index] for index in method_indices])
            # A repeated detection keeps its stored time, so a built-in method can run in batches.
            is_unbatched = any(method.is_external for method in task_plan.methods.values())
            task_plan = replace(task_plan, is_unbatched=is_unbatched)
            labels = rows.columns[LABELS][low:high, method_indices] if code == _NEEDS_SCORES else None
            yield Task(task_plan, first + low, first + high, labels)


def merge_rows(stored: TrialRows, offset: int, rows: TrialRows, is_rescored: bool) -> None:
    """Overwrite the cells of `stored` from the repeat `offset` on. An unchanged result keeps its time."""
    method_indices = [stored.methods.index(name) for name in rows.methods]
    cells = slice(offset, offset + len(rows)), method_indices
    is_unchanged = is_rescored | np.logical_and.reduce(
        [stored.columns[name][cells] == rows.columns[name] for name in ("quality", "graph_correlation")]
    )
    if LABELS in rows.columns:
        stored.columns.setdefault(LABELS, np.full(stored.columns["seed"].shape, None))
    for name, column in stored.columns.items():
        if name not in rows.columns:  # an index that this sweep does not list
            stored.pending.setdefault(name, np.zeros(column.shape, bool))[cells] |= ~is_unchanged
        elif name == "seconds":
            column[cells] = np.where(is_unchanged, column[cells], rows.columns[name])
        else:
            column[cells] = rows.columns[name]
            if name in stored.pending:
                stored.pending[name][cells] = False
    for row in range(len(rows)):
        for method_index in method_indices:
            stored.errors.pop((offset + row, method_index), None)
    for (row, index), message in rows.errors.items():
        stored.errors[offset + row, method_indices[index]] = message
