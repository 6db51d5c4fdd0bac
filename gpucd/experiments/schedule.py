"""Decide which rows a sweep computes, and pass finished rows to its store and its table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpucd._utils.progress import Report
from gpucd.experiments.parts import Part
from gpucd.experiments.plan import ModelPlan
from gpucd.experiments.store import SweepStore
from gpucd.experiments.table import SweepTable, TrialRows
from gpucd.experiments.tasks import Task
from gpucd.experiments.updates import find_needed_work, iter_update_tasks, merge_rows


class Schedule:
    """Loads the stored rows into `table`. `remaining_count` counts the missing and the incomplete rows."""

    def __init__(
        self, plans: list[ModelPlan], table: SweepTable, store: SweepStore | None, report_progress: Report
    ) -> None:
        self._plans, self._table, self._store = {plan.name: plan for plan in plans}, table, store
        self._report_progress, self._row_count = report_progress, table.n_missing
        self._incomplete_parts: list[Part] = []
        self.remaining_count = 0
        if store is not None:
            self._load_rows(store)
        self.remaining_count += table.n_missing

    def _load_rows(self, store: SweepStore) -> None:
        for part in store.list_parts():
            if part.model in self._plans and part.first < self._table.repeats:
                rows = store.read_part(part, reads_labels=False)
                self._table.write_rows(part.model, part.first, rows)
                work = find_needed_work(self._plans[part.model], rows, self._table.repeats - part.first)
                if work.any():
                    self._incomplete_parts.append(part)
                    self.remaining_count += int(np.count_nonzero(work))

    def iter_tasks(self) -> Iterator[Task]:
        """Yield the tasks. A stored file's labels are in memory only while its tasks exist."""
        self._report_progress(1 - self.remaining_count / self._row_count)
        for part in self._incomplete_parts:
            assert self._store is not None
            rows, plan = self._store.read_part(part, reads_labels=True), self._plans[part.model]
            for task in iter_update_tasks(plan, part.first, rows, self._table.repeats - part.first):
                yield task._replace(stored=(part.first, rows))
        for plan in self._plans.values():
            for first, end, methods in self._table.iter_missing_ranges(plan.name):
                yield Task(plan.select_methods(methods), first, end)

    def handle_rows(self, task: Task, rows: TrialRows) -> None:
        first, row_count = task.first, len(rows) * len(rows.methods)
        if task.stored is not None:
            first, stored_rows = task.stored
            merge_rows(stored_rows, task.first - first, rows, task.labels is not None)
            rows = stored_rows
        if self._store is not None:
            self._store.write_part(task.plan.name, first, rows)
        self._table.write_rows(task.plan.name, first, rows)
        self.remaining_count = max(self.remaining_count - row_count, 0)
        self._report_progress(1 - self.remaining_count / self._row_count)
