"""Run tasks in this process: on the CPU, on one GPU, or on several GPUs with one thread each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from gpucd._backend import Backend, select_backend
from gpucd._backend.threads import POLL_SECONDS
from gpucd._utils.errors import warn
from gpucd.experiments.table import TrialRows
from gpucd.experiments.tasks import RowsHandler, Task, TaskSplitter
from gpucd.experiments.trials import TrialsInterrupted, run_trials


def run_within_memory(task: Task, backend: Backend, max_bytes: int) -> TrialRows:
    """Run trials. After a MemoryError, retry with fewer bytes per batch, since the device may be shared."""
    plan, first, end, labels, _ = task
    for divisor in (1, 4):
        try:
            return run_trials(plan, first, end, backend, max_bytes // divisor, labels)
        except MemoryError:
            if end - first == 1:
                raise
    return run_trials(plan, first, end, backend, max_bytes // 64, labels)


class LocalRunner:
    def __init__(self, device: str) -> None:
        self._backends = [select_backend(device)]
        # Only a name without an ordinal selects every GPU; parse_device would turn "cuda" into "cuda:0".
        requested = os.environ.get("GPUCD_DEVICE", "") if device == "auto" else device
        if ":" not in requested and self._backends[0].device != "cpu":
            for ordinal in range(1, self._backends[0].xp.cuda.runtime.getDeviceCount()):
                try:
                    self._backends.append(select_backend(f"cuda:{ordinal}"))
                except RuntimeError as error:
                    warn(UserWarning(f"The sweep skips cuda:{ordinal}: {error.__cause__}."))

    def get_capacity(self) -> tuple[int, int]:
        """Return the number of concurrent tasks and the memory budget of each."""
        return len(self._backends), min(backend.get_batch_bytes() for backend in self._backends)

    def run(self, tasks: Iterator[Task], handle_rows: RowsHandler) -> None:
        """Pass the rows of each task to `handle_rows`, and before raising, those of all finished trials."""

        def run_task(backend: Backend, task: Task) -> TrialRows:
            return run_within_memory(task, backend, backend.get_batch_bytes())

        if len(self._backends) > 1:
            self._run_concurrently(run_task, TaskSplitter(), tasks, handle_rows)
            return
        for task in tasks:
            try:
                rows = run_task(self._backends[0], task)
            except TrialsInterrupted as interruption:
                for first, rows in interruption.finished:
                    handle_rows(task._replace(first=first, end=first + len(rows)), rows)
                raise KeyboardInterrupt from None
            try:
                handle_rows(task, rows)
            except KeyboardInterrupt:
                handle_rows(task, rows)
                raise

    def _run_concurrently(
        self,
        run_task: Callable[[Backend, Task], TrialRows],
        splitter: TaskSplitter,
        tasks: Iterator[Task],
        handle_rows: RowsHandler,
    ) -> None:
        executor, tasks = ThreadPoolExecutor(len(self._backends), "gpucd-sweep"), splitter.split(tasks)
        running: dict[Future[TrialRows], tuple[Backend, Task]] = {}

        def submit_next_task(backend: Backend) -> None:
            if task := next(tasks, None):
                running[executor.submit(run_task, backend, task)] = backend, task

        try:
            for backend in self._backends:
                submit_next_task(backend)
            while running:
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    rows, (backend, task) = future.result(), running[future]
                    splitter.record_duration(task, rows)
                    submit_next_task(backend)
                    handle_rows(task, rows)
                    del running[future]
        finally:
            executor.shutdown(wait=False)
            for future, (_, task) in running.items():
                if future.done() and future.exception() is None:
                    handle_rows(task, future.result())
