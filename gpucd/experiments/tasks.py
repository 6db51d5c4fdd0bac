"""The unit of work of a sweep, and its size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from gpucd.experiments.plan import ModelPlan
from gpucd.experiments.table import TrialRows

TASK_SECONDS = 0.1  # the target duration of a task with user code


class Task(NamedTuple):
    """The repeats ``range(first, end)`` of the plan's model and methods."""

    plan: ModelPlan
    first: int
    end: int
    labels: np.ndarray | None = None  # stored label arrays by repeat and method, which replace detection
    stored: tuple[int, TrialRows] | None = None  # the first repeat and the rows of the file that it updates

    def split_off(self, step: int) -> tuple[Task, Task | None]:
        """Return a task of about `step` repeats, and the rest. No pair of repeats for stability is split."""
        middle = self.first + step
        if self.plan.measures_stability:
            middle += middle % 2 * (1 if step == 1 else -1)
        if middle >= self.end:
            return self, None
        head, tail = (None, None) if self.labels is None else np.split(self.labels, [middle - self.first])
        return self._replace(end=middle, labels=head), self._replace(first=middle, labels=tail)


# Receives the rows of a task. After an interruption it may receive the same rows again.
RowsHandler: TypeAlias = Callable[[Task, TrialRows], None]


def split_tasks(tasks: Iterator[Task], get_step: Callable[[Task], int]) -> Iterator[Task]:
    rest: Task | None
    for rest in tasks:
        while rest is not None:
            task, rest = rest.split_off(get_step(rest))
            yield task


class TaskSplitter:
    """Splits tasks with user code by their measured speed, so that a slow trial is a task of its own.

    An interruption loses the tasks that other threads or processes are running.
    """

    def __init__(self) -> None:
        self._steps: dict[tuple[str, ...], int] = {}

    def split(self, tasks: Iterator[Task]) -> Iterator[Task]:
        return split_tasks(tasks, self._get_step)

    def _get_step(self, task: Task) -> int:
        if task.labels is None and (task.plan.is_unbatched or task.plan.has_user_model):
            return self._steps.get((task.plan.name, *task.plan.methods), 1)
        return task.end - task.first

    def record_duration(self, task: Task, rows: TrialRows) -> None:
        step = int(TASK_SECONDS * len(rows) / max(rows.elapsed_seconds, 1e-9))
        if task.labels is None:
            self._steps[task.plan.name, *task.plan.methods] = max(min(step, 2 * len(rows)), 1)
