"""The choice of threads, blocks and memory for the jobs of a level. No result depends on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cupy
import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._backend.cuda.launch import Module, get_device_properties
from gpucd._engine.level import Level

SIZE_PER_VERTEX = 4  # a job's size, with which its time grows, is its arcs plus this for each vertex
SMALL_JOB_SIZE = 8192  # all jobs up to this size share a launch; above it, those within a factor of two
MAX_BLOCK_SIZE = 512
SIZE_PER_BLOCK = 4096  # a team has at most one block per this much job size
# Few jobs get many threads each, for latency. Many jobs get few, for throughput.
MIN_SIZE_PER_THREAD, MAX_SIZE_PER_THREAD = 8, 256
THREADS_PER_MULTIPROCESSOR = 1024
SHARED_WORDS_PER_VERTEX = 12  # of the weight type, for the vertex arrays of all levels of a typical job

EXTRA_WORKSPACE_BYTES = 4096
MIN_WORKSPACE_BUDGET = 1 << 24


class Kernel(NamedTuple):
    """A kernel built on kernels/jobs.cuh, and the initial workspace size of a job."""

    source: str
    name: str
    result_count: int
    bytes_per_vertex: int
    arc_copies: int = 0
    max_extra_arcs: int = 0  # one more copy of up to this many arcs


class Launch(NamedTuple):
    rows: PerJob | None  # the jobs, or None for all
    block_size: int
    blocks_per_team: int
    team_count: int
    shared_bytes: int
    workspace_bytes: int  # of each team

    def scale_workspace(self, factor: int) -> Launch:
        """Enlarge the workspaces and use fewer teams, so that the total grows only with a single team."""
        team_count = -(-self.team_count // factor)
        return self._replace(team_count=team_count, workspace_bytes=factor * self.workspace_bytes)


def get_weight_type(level: Level) -> type[np.signedinteger]:
    """Return the kernels' `Weight` type, which holds a job's total arc weight and total vertex weight."""
    return np.int64 if level.has_wide_vertex_weights else level.weight_type


def plan_launches(module: Module, kernel: Kernel, level: Level, rows: PerJob | None) -> Iterator[Launch]:
    """Plan one launch per size class among the jobs `rows`, or among all jobs if it is None."""
    sizes = np.maximum(level.arcs + SIZE_PER_VERTEX * level.sizes, SMALL_JOB_SIZE)
    sizes = sizes if rows is None else sizes[rows]
    if len(sizes) == 1 or 2 * sizes.min() > sizes.max():
        yield _plan_launch(module, kernel, level, rows)
        return
    size_classes = np.frexp(sizes.max() / sizes)[1]
    for size_class in np.unique(size_classes):
        members = np.flatnonzero(size_classes == size_class)
        yield _plan_launch(module, kernel, level, members if rows is None else rows[members])


def _plan_launch(module: Module, kernel: Kernel, level: Level, rows: PerJob | None) -> Launch:
    vertex_counts, arc_counts = level.sizes, level.arcs
    if rows is not None:
        vertex_counts, arc_counts = vertex_counts[rows], arc_counts[rows]
    weight_bytes = np.dtype(get_weight_type(level)).itemsize
    job_count, vertex_count, arc_count = len(arc_counts), int(vertex_counts.max()), int(arc_counts.max())
    size = max(arc_count + SIZE_PER_VERTEX * vertex_count, 1)
    multiprocessor_count = get_device_properties(cupy.cuda.runtime.getDevice())["multiProcessorCount"]
    thread_limit = THREADS_PER_MULTIPROCESSOR * multiprocessor_count
    shared_limit = module.get_shared_limit(kernel.name)
    slots_per_thread = 3 * module.get_constant("WEIGHT_BYTES_PER_THREAD") // (2 * weight_bytes)
    thread_bytes = slots_per_thread * (4 + weight_bytes)
    thread_bytes += module.get_constant("ROW_BYTES") + module.get_constant("ROW_WEIGHTS") * weight_bytes

    thread_count = max(thread_limit // job_count, size // MAX_SIZE_PER_THREAD)
    max_threads = min(size // MIN_SIZE_PER_THREAD, MAX_BLOCK_SIZE, shared_limit // thread_bytes)
    block_size = 1 << (max(min(thread_count, max_threads), 32).bit_length() - 1)
    shared_bytes = block_size * thread_bytes
    block_limit = module.count_resident_blocks(kernel.name, block_size, shared_bytes)
    blocks_per_team = max(min(size // SIZE_PER_BLOCK, block_limit // job_count), 1)
    if blocks_per_team == 1:
        # The vertex arrays go to shared memory too. With many jobs they may at most double its use.
        state_bytes = min(SHARED_WORDS_PER_VERTEX * weight_bytes * vertex_count, shared_limit - shared_bytes)
        if 4 * job_count > block_limit:
            state_bytes = min(state_bytes, shared_bytes)
        shared_bytes += state_bytes // 256 * 256
        block_limit = module.count_resident_blocks(kernel.name, block_size, shared_bytes)

    workspace_bytes = kernel.bytes_per_vertex * vertex_count + EXTRA_WORKSPACE_BYTES + 16 * blocks_per_team
    workspace_arcs = kernel.arc_copies * arc_count + min(arc_count, kernel.max_extra_arcs)
    workspace_bytes += (4 + weight_bytes) * workspace_arcs
    workspace_bytes = -(-workspace_bytes // 256) * 256
    team_count = min(job_count, block_limit // blocks_per_team)
    if team_count > 1 and team_count * workspace_bytes > MIN_WORKSPACE_BUDGET:
        # Each workspace fits the largest job, but together they take little more than the jobs' own sizes.
        total_size = int(arc_counts.sum()) + SIZE_PER_VERTEX * int(vertex_counts.sum())
        team_count = min(team_count, 9 * total_size // (8 * size) + 1)
    return Launch(rows, block_size, blocks_per_team, team_count, shared_bytes, workspace_bytes)
