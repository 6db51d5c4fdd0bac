"""The launcher of kernels built on kernels/jobs.cuh, which assign each job to a team of blocks."""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._backend.cuda.launch import Module, load, load_weighted_module
from gpucd._backend.cuda.transfer import upload
from gpucd._engine.cuda.launch_plan import Kernel, Launch, get_weight_type, plan_launches
from gpucd._engine.level import Level


def get_module(kernel: Kernel, level: Level) -> Module:
    if level.term_count == 2:
        return load(kernel.source, Weight="i64", TERM_COUNT=2)
    return load_weighted_module(kernel.source, get_weight_type(level))


def run_jobs(
    kernel: Kernel, level: Level, arguments: Sequence[Any], parameters: Sequence[PerJob] = ()
) -> np.ndarray:
    """Run `kernel` on each job, and return an int64 array with one row per result.

    `parameters` are the kernel's own integer columns of `Jobs::parameters`. This takes one upload, one
    workspace and one read-back, unless a job has to be repeated with twice the workspace.
    """
    module, columns = get_module(kernel, level), [level.offsets[:-1], level.sizes, level.arcs, *parameters]
    results = cupy.empty((1 + kernel.result_count, len(level.arcs)), np.int64)
    rows, scale = None, 1
    while True:
        launches = [plan.scale_workspace(scale) for plan in plan_launches(module, kernel, level, rows)]
        _launch_all(module, kernel.name, level, arguments, launches, columns, results)
        host_results = results.get()
        rows, scale = host_results[0].nonzero()[0], 2 * scale
        if len(rows) == 0:
            return host_results[1:]


def _launch_all(
    module: Module,
    kernel: str,
    level: Level,
    arguments: Sequence[Any],
    launches: list[Launch],
    columns: list[PerJob],
    results: cupy.ndarray,
) -> None:
    team_words = 2 * module.get_constant("COUNTER_STRIDE")
    counter_sizes = [team_words * launch.team_count * (launch.blocks_per_team > 1) for launch in launches]
    job_lists = [launch.rows for launch in launches if launch.rows is not None]
    counters = np.zeros(sum(counter_sizes), np.int64)
    table = upload(np.concatenate([counters, *job_lists, *columns], dtype=np.int64))
    workspaces = cupy.empty(max(launch.team_count * launch.workspace_bytes for launch in launches), np.uint8)
    job_count, weights = len(level.arcs), level.weights
    if weights is not None:
        weights = weights.astype(get_weight_type(level), copy=False)
    counters_start, rows_start = 0, sum(counter_sizes)
    for launch, counter_size in zip(launches, counter_sizes, strict=True):
        jobs = module.struct(
            "Jobs",
            starts=level.starts,
            ends=level.ends,
            neighbors=level.neighbors,
            weights=weights,
            vertex_weights=level.vertex_weights,
            pinned=level.pinned,
            parameters=table[-len(columns) * job_count :],
            results=results,
            row_count=job_count,
            count=job_count if launch.rows is None else len(launch.rows),
            rows=None if launch.rows is None else table[rows_start:],
            blocks_per_team=launch.blocks_per_team,
            shared_bytes=launch.shared_bytes,
            counters=table[counters_start:].view(np.uint64) if counter_size else None,
            workspaces=workspaces,
            workspace_bytes=launch.workspace_bytes,
        )
        shape = launch.team_count * launch.blocks_per_team, launch.block_size
        shared_bytes, cooperative = launch.shared_bytes, launch.blocks_per_team > 1
        module.launch(kernel, *shape, jobs, *arguments, shared_bytes=shared_bytes, cooperative=cooperative)
        counters_start += counter_size
        rows_start += 0 if launch.rows is None else len(launch.rows)
