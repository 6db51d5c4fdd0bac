"""Run tasks on a Dask cluster. Workers receive each real graph once, then ranges of repeats."""

from __future__ import annotations

import os
import pickle
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from gpucd._backend import Backend, parse_device, select_backend
from gpucd._backend.threads import limit_threads
from gpucd.experiments.real_graphs import RealGraph
from gpucd.experiments.runners import run_within_memory
from gpucd.experiments.table import TrialRows
from gpucd.experiments.tasks import RowsHandler, Task, TaskSplitter
from gpucd.experiments.version import RESULTS_VERSION

TASKS_PER_THREAD = 2  # in flight, so that a worker never waits for the driver


class DaskRunner:
    def __init__(self, client: Any, device: str) -> None:
        if not hasattr(client, "nthreads") or getattr(client, "asynchronous", False):
            raise TypeError(
                f"client must be a synchronous dask.distributed.Client; got {client!r}. "
                "For a cluster or an address, pass Client(cluster)."
            )
        self._client, self._device = client, parse_device(device)
        self._gpu_by_worker: dict[str, str | None] = {}

    def _count_threads(self) -> tuple[int, dict[str, int]]:
        """Return the total thread count, at least 1, and the counts by "host" and by "host/GPU id"."""
        from distributed.comm import get_address_host

        by_worker, counts = self._client.nthreads(), Counter[str]()
        if new_workers := [address for address in by_worker if address not in self._gpu_by_worker]:
            gpu_ids = self._client.run(get_gpu_id, self._device, workers=new_workers, on_error="ignore")
            self._gpu_by_worker |= dict.fromkeys(new_workers) | gpu_ids  # None if a worker does not respond
        for address, count in by_worker.items():
            host = get_address_host(address)
            counts.update({host: count, f"{host}/{self._gpu_by_worker[address]}": count})
        return max(sum(by_worker.values()), 1), dict(counts)

    def get_capacity(self) -> tuple[int, int]:
        """Return the number of concurrent tasks and the memory budget of each. Wait for a worker first."""
        arguments = RESULTS_VERSION, self._device, self._count_threads()[1]
        memory_budget = self._client.submit(get_memory_budget, *arguments, pure=False).result()
        return self._count_threads()[0], memory_budget

    def run(self, tasks: Iterator[Task], handle_rows: RowsHandler) -> None:
        """Pass the rows of each task to `handle_rows`, and before raising, those of all finished tasks."""
        import cloudpickle
        from distributed import as_completed

        plugins, plugin_names = ExitStack(), dict[RealGraph, str]()

        def serialize_task(task: Task) -> bytes:
            """Return bytes, because Dask traverses and rebuilds structured arguments."""
            plan = task.plan
            if isinstance(plan.model, RealGraph):
                if plan.model not in plugin_names:
                    plugin_names[plan.model] = plugins.enter_context(self._share_graph(plan.model))
                plan = replace(plan, model=plugin_names[plan.model])
            return cloudpickle.dumps(task._replace(plan=plan, stored=None))

        running: dict[Any, Task] = {}
        received: list[tuple[Any, Any]] = []  # the future that is being handled, and its result
        # Fetch each result at once: Ctrl-C in a terminal also ends the workers of a LocalCluster.
        finished = as_completed(loop=self._client.loop, with_results=True, raise_errors=False)
        splitter = TaskSplitter()
        tasks = splitter.split(tasks)

        def submit_tasks() -> None:
            total_threads, thread_counts = self._count_threads()  # workers can join or leave at any time
            for task in islice(tasks, max(TASKS_PER_THREAD * total_threads - len(running), 0)):
                arguments = RESULTS_VERSION, self._device, thread_counts, serialize_task(task)
                future = self._client.submit(run_task, *arguments, pure=False)
                running[future] = task
                finished.add(future)

        try:
            submit_tasks()
            for future, rows in finished:
                received = [(future, rows)]
                if not isinstance(rows, TrialRows):
                    rows = future.result()  # raises the task's error
                splitter.record_duration(running[future], rows)
                handle_rows(running[future], rows)
                del running[future]
                future.release()
                submit_tasks()
        finally:
            with plugins:
                if running:
                    with suppress(Exception):  # the connection may be what failed
                        self._client.cancel(list(running))
                    for future, rows in received + finished.next_batch(block=False):
                        if future in running and isinstance(rows, TrialRows):
                            handle_rows(running[future], rows)

    @contextmanager
    def _share_graph(self, graph: RealGraph) -> Iterator[str]:
        """Send `graph` once to each current and future worker, and yield its key in `Worker.plugins`.

        Scattered data would be lost with its worker, and would attract all tasks to that worker.
        """
        from distributed import WorkerPlugin

        class GraphPlugin(WorkerPlugin):
            def __init__(self, graph: RealGraph) -> None:
                self.graph = graph

        name = f"gpucd-graph-{uuid.uuid4().hex}"
        self._client.register_plugin(GraphPlugin(graph), name)
        try:
            yield name
        finally:
            with suppress(Exception):  # the connection may be what failed
                self._client.unregister_worker_plugin(name)


def get_gpu_id(device: str) -> str:
    """Return the entry of CUDA_VISIBLE_DEVICES, which dask-cuda rotates per worker, for `device`."""
    ordinal = int(parse_device(device).partition(":")[2] or 0)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return (visible[ordinal].strip() if ordinal < len(visible) else "") or str(ordinal)


def get_memory_budget(version: int, device: str, thread_counts: dict[str, int]) -> int:
    with _limit_resources(version, device, thread_counts) as (_, memory_budget):
        return memory_budget


def run_task(version: int, device: str, thread_counts: dict[str, int], serialized_task: bytes) -> TrialRows:
    from distributed import get_worker

    with _limit_resources(version, device, thread_counts) as (backend, memory_budget):
        task = pickle.loads(serialized_task)
        if isinstance(task.plan.model, str):
            plugin: Any = get_worker().plugins[task.plan.model]
            task = task._replace(plan=replace(task.plan, model=plugin.graph))
        return run_within_memory(task, backend, memory_budget)


@contextmanager
def _limit_resources(
    version: int, device: str, thread_counts: dict[str, int]
) -> Iterator[tuple[Backend, int]]:
    """Limit this task to its fraction of the host's cores, and yield its backend and memory budget."""
    from dask.system import CPU_COUNT
    from distributed import get_worker
    from distributed.comm import get_address_host

    worker = get_worker()
    if version != RESULTS_VERSION:
        raise RuntimeError(
            f"The worker {worker.address} computes version {RESULTS_VERSION} of gpucd's results, and the "
            f"driver version {version}. Install one release of gpucd on both."
        )
    backend, worker_threads = select_backend(device), worker.state.nthreads
    host = get_address_host(worker.address)
    with limit_threads(max(CPU_COUNT // thread_counts.get(host, worker_threads), 1)):
        memory_budget = backend.get_batch_bytes()
        if backend.device != "cpu":
            memory_budget //= thread_counts.get(f"{host}/{get_gpu_id(device)}", worker_threads)
        elif worker.memory_manager.memory_limit:
            memory_budget = min(memory_budget, worker.memory_manager.memory_limit // (2 * worker_threads))
        yield backend, memory_budget
