"""Run a sweep, or read a stored one."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from gpucd._backend.memory import check_host_memory
from gpucd._utils.progress import Progress, track_progress
from gpucd._utils.seeds import Seed
from gpucd._utils.validation import check_boolean
from gpucd.experiments.cluster import DaskRunner
from gpucd.experiments.dependencies import compute_deep_digests
from gpucd.experiments.failures import warn_about_failures
from gpucd.experiments.plan import build_plan
from gpucd.experiments.runners import LocalRunner
from gpucd.experiments.schedule import Schedule
from gpucd.experiments.store import SweepStore, open_store
from gpucd.experiments.table import SweepTable
from gpucd.experiments.tasks import Task, split_tasks
from gpucd.experiments.trials import compute_batch_size
from gpucd.models.checks import whole

MAX_TRIALS_PER_TASK = 1 << 16
# Tasks with user code are small: it may be slow, and a task is the unit of progress and of storage.
MAX_USER_CODE_TRIALS, MAX_USER_CODE_BYTES = 32, 1 << 23
MAX_LABELS_PER_TASK = 1 << 24
BYTES_PER_CELL = 8


def sweep(
    models: Any,
    methods: Any = "leiden",
    repeats: int = 20,
    indices: Any = ("correlation",),
    seed: Seed = 0,
    out: str | PathLike[str] | None = None,
    client: Any = None,
    *,
    keep_labels: bool = False,
    progress: Progress = None,
    device: str = "auto",
) -> Any:
    """Run every method on the same sampled or given graphs, and score the results.

    Parameters
    ----------
    models : model, graph, (graph, truth), list or dict
        One entry, a list, or a dict by name. A model is any object whose ``sample(seed)`` returns a graph
        and its true labels. A graph without a truth is scored by quality and stability.
    methods : Method, str, callable, list or dict, default "leiden"
        One method, a list, or a dict by name. A string or a function is passed to `Method`.
    repeats : int, default 20
        The number of graphs to sample from each model, or of seeds on a given graph.
    indices : str, PairIndex, callable, list or dict, default ("correlation",)
        The similarity indices, as for `compare`. A function is called as ``index(truth, labels)`` with two
        NumPy arrays.
    seed : int, numpy.random.Generator or None, default 0
        A trial's seed is derived from this seed, the model's parameters and the repeat index.
    out : str or path-like, optional
        A directory that stores the rows as they finish. The same call resumes the sweep and retries its
        failed trials, and a call with more repeats, models, methods or indices extends it.
    client : dask.distributed.Client, optional
        A synchronous client whose workers run the trials.
    keep_labels : bool, default False
        Whether to keep the labels of the trials that this call runs: in `out`, where a later index needs
        no new detection, or without `out` in the column ``labels``.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        "auto" and "cuda" use every visible GPU. With `client`, this is each worker's device.

    Returns
    -------
    pandas.DataFrame
        One row per model, repeat and method.

    Raises
    ------
    InputError
        If an argument is invalid, or `out` is locked or contains anything other than this sweep.
    TypeError
        If a model is neither a graph nor has ``sample``, or `client` is not a synchronous client.
    MemoryError
        If the table or a single trial does not fit in memory.

    Warns
    -----
    UserWarning
        If a user function failed in any trial.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.RingOfCliques(4, 5)
    >>> gpucd.sweep(model, ["leiden", "louvain"], repeats=2)["correlation"].tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    plans, manifest = build_plan(models, methods, indices, seed, check_boolean("keep_labels", keep_labels))
    table = _create_table(manifest, whole("repeats", repeats), keep_labels and out is None)
    runner = LocalRunner(device) if client is None else DaskRunner(client, device)
    compute_digests = partial(compute_deep_digests, plans)
    with (
        track_progress(progress, "Sweeping") as report_progress,
        nullcontext() if out is None else open_store(Path(out), manifest, compute_digests) as store,
    ):
        schedule = Schedule(plans, table, store, report_progress)
        if schedule.remaining_count:
            concurrency, memory_budget = runner.get_capacity()
            trial_count = -(-schedule.remaining_count // len(manifest["methods"]))
            max_step = MAX_TRIALS_PER_TASK if concurrency == 1 else -(-trial_count // (2 * concurrency))
            get_step = partial(_compute_task_size, memory_budget, max_step)
            runner.run(split_tasks(schedule.iter_tasks(), get_step), schedule.handle_rows)
    frame = table.to_frame()
    warn_about_failures(frame)
    return frame


def read_sweep(path: str | PathLike[str], *, labels: bool = False) -> Any:
    """Read the rows of a stored sweep, which may be incomplete or from an earlier release of gpucd.

    Parameters
    ----------
    path : str or path-like
        The directory that was passed to `sweep` as `out`.
    labels : bool, default False
        Whether to add the column ``labels``, which is None for trials whose labels were not kept.

    Returns
    -------
    pandas.DataFrame
        The finished rows, with the columns that `sweep` returns.

    Raises
    ------
    InputError
        If `path` contains no sweep, a corrupt file or a newer format.

    Examples
    --------
    >>> import gpucd
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     table = gpucd.sweep(gpucd.models.RingOfCliques(4, 5), repeats=2, out=directory)
    ...     len(gpucd.read_sweep(directory))
    2
    """
    store = SweepStore(Path(path))
    parts, labels = store.list_parts(), check_boolean("labels", labels)
    table = _create_table(store.manifest, max((part.end for part in parts), default=0), labels)
    for part in parts:
        table.write_rows(part.model, part.first, store.read_part(part, labels))
    return table.to_frame()


def _create_table(manifest: dict[str, Any], repeats: int, has_labels: bool) -> SweepTable:
    row_count = len(manifest["models"]) * repeats * len(manifest["methods"])
    check_host_memory(row_count * BYTES_PER_CELL * (20 + len(manifest["indices"])), f"{row_count:,} rows")
    return SweepTable(manifest, repeats, has_labels)


def _compute_task_size(memory_budget: int, max_step: int, task: Task) -> int:
    """Return the number of trials in a task: at most one batch, and at most `max_step`."""
    plan, step = task.plan, MAX_USER_CODE_TRIALS
    if not plan.has_user_model:
        if plan.is_unbatched and task.labels is None:
            step = min(compute_batch_size(plan.model, MAX_USER_CODE_BYTES), step)
        else:
            step = compute_batch_size(plan.model, memory_budget)
        if plan.keeps_labels:
            step = min(step, max(MAX_LABELS_PER_TASK // (plan.model.n_vertices * len(plan.methods)), 1))
    return min(step, max_step, MAX_TRIALS_PER_TASK)
