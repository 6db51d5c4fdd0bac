"""The levels of one job, in an arena that is allocated before the cycle starts."""

from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._backend.cpu.compiling import inlined
from gpucd._backend.cpu.intrinsics import FALSE, TRUE, Pointer, pointer
from gpucd._engine.config import MIN_ROUND_BITS
from gpucd._engine.cpu.contraction import ContractionBuffers
from gpucd._engine.cpu.level_view import JobGraph
from gpucd._engine.cpu.proposals import JobState, Proposals
from gpucd._engine.cpu.rating_map import RatingMap

# These capacities suffice unless the hierarchy is unusually deep. Unused pages take no physical memory.
MAX_DEPTH = 32
VERTEX_COPIES, MAX_EXTRA_VERTICES = 2, 20_000
# Each level repeats the finished communities, and a graph with more arcs than vertices has more levels.
VERTICES_PER_SURPLUS_ARC, MAX_VERTEX_COPIES, MAX_SURPLUS_VERTICES = 5, 14, 100_000_000
ARC_COPIES, MAX_EXTRA_ARCS = 1.6, 120_000
LOG_ENTRIES_PER_LEVEL = 128

# The fields of a level's frame. Its per-vertex arrays start at FIRST_SLOT, after those of the finer levels.
VERTEX_COUNT, ARC_COUNT, FIRST_SLOT, FIRST_ARC, ALLOCATED_ARCS, IS_KEPT, STARTS_INNER_CYCLE = range(7)
FRAME_SIZE = 8
# Each thread has a header before its frames.
LOG_END, SLAB = 0, 2
# Scratch arrays precede the levels. These are their total lengths, in multiples of the vertex count. The
# int64 ones also take the three slots of the finest level, which has its own rows.
INT64_SCRATCH, INT32_SCRATCH, FLAG_SCRATCH = 1, 4, 1
PADDING = 3  # for rounding up the lengths of the three arrays of proposals


class Arena(NamedTuple):
    """Arrays with a row for each job that runs at the same time."""

    int64s: np.ndarray
    int32s: np.ndarray
    flags: np.ndarray
    # Two stacks, for the odd and the even depths. So a level that is freed is always on top of its stack.
    neighbors: np.ndarray
    weights: np.ndarray
    # The counts that control the cycle. A thread that starts late replays the control flow from them, so
    # a shared job has its own row, and no entry is used twice.
    logs: np.ndarray


def allocate_arena(
    row_count: int, log_count: int, sizes: PerJob, arcs: PerJob, weight_type: type, scale: int
) -> Arena:
    """Return an arena for jobs with these vertex and arc counts, with `scale` times the usual capacity."""
    n, arc_count = int(sizes.max()), int(arcs.max())
    surplus = min(
        VERTICES_PER_SURPLUS_ARC * max(arc_count - n, 0), MAX_VERTEX_COPIES * n, MAX_SURPLUS_VERTICES
    )
    slot_count = scale * (VERTEX_COPIES * n + surplus + min(10 * n, MAX_EXTRA_VERTICES))
    stack_shape = (
        row_count,
        2 * scale * (int(ARC_COPIES * arc_count) + min(3 * arc_count, MAX_EXTRA_ARCS) + 1),
    )
    return Arena(
        np.empty((row_count, INT64_SCRATCH * n + 3 * slot_count), np.int64),
        np.empty((row_count, INT32_SCRATCH * n + PADDING + 2 * slot_count), np.int32),
        np.empty((row_count, FLAG_SCRATCH * n + 3 * slot_count), np.uint8),
        np.empty(stack_shape, np.int32),
        np.empty(stack_shape, weight_type),
        np.zeros((log_count, scale * MAX_DEPTH * LOG_ENTRIES_PER_LEVEL), np.int64),
    )


def allocate_frames(thread_count: int, scale: int) -> np.ndarray:
    return np.empty((thread_count, (1 + scale * MAX_DEPTH) * FRAME_SIZE), np.int64)


class Capacities(NamedTuple):
    depth: int
    slot_count: int  # the vertices of all levels
    log_size: int


@inlined
def get_capacities(arena: Arena, frames: np.ndarray, n: int) -> Capacities:
    """Return the capacities for a job with `n` vertices."""
    slot_count = (arena.flags.shape[1] - FLAG_SCRATCH * n) // 3
    return Capacities(frames.shape[1] // FRAME_SIZE - 1, slot_count, arena.logs.shape[1])


class Hierarchy(NamedTuple):
    """One thread's view of a job. All threads of a shared job keep equal frames, without communication."""

    finest: JobGraph
    finest_labels: Pointer
    int64s: Pointer
    int32s: Pointer
    flags: Pointer
    neighbors: Pointer
    weights: Pointer
    stack_size: int
    log: Pointer
    header: Pointer
    second_term: tuple[bool, ...]  # see JobState


@inlined
def get_frame(levels: Hierarchy, depth: int) -> Pointer:
    return pointer(levels.header, (1 + depth) * FRAME_SIZE)


@inlined
def get_log_end(levels: Hierarchy) -> Pointer:
    """Return the unused entries of the log, which are zero."""
    return pointer(levels.log, levels.header[LOG_END])


@inlined
def get_clusters(levels: Hierarchy, depth: int) -> Pointer:
    """Return the array that maps each vertex of a level to its vertex on the next one."""
    return pointer(
        levels.int32s, INT32_SCRATCH * levels.finest.n + PADDING + 2 * get_frame(levels, depth)[FIRST_SLOT]
    )


@inlined
def get_job_state(levels: Hierarchy, depth: int, penalty: float, is_shared: bool) -> JobState:
    frame, graph, labels = get_frame(levels, depth), levels.finest, levels.finest_labels
    n, slot = frame[VERTEX_COUNT], frame[FIRST_SLOT]
    flags = pointer(levels.flags, FLAG_SCRATCH * graph.n + 3 * slot)
    if depth > 0:
        starts = pointer(levels.int64s, INT64_SCRATCH * graph.n + 3 * slot)
        first_arc = (depth & 1) * levels.stack_size + frame[FIRST_ARC]
        arcs = pointer(levels.neighbors, first_arc), pointer(levels.weights, first_arc), TRUE
        vertices = pointer(starts, 2 * n), pointer(flags, 2 * n), graph.has_pinned
        graph = JobGraph(n, starts, pointer(starts, n), *arcs, *vertices)
        labels = pointer(get_clusters(levels, depth), n)
    state = labels, levels.int64s, flags, pointer(flags, n)
    return JobState(graph, *state, labels, FALSE, levels.finest.n, penalty, is_shared, levels.second_term)


@inlined
def get_refinement_state(levels: Hierarchy, job: JobState) -> JobState:
    """Return the state of the clusters inside the communities of `job`. Contraction overwrites it."""
    state = levels.int32s, pointer(levels.int64s, 2 * levels.finest.n), levels.flags, job.border
    constants = job.first_empty_label, job.penalty, job.is_shared, job.second_term
    return JobState(job.graph, *state, job.labels, TRUE, *constants)


@inlined
def get_representatives(levels: Hierarchy) -> Pointer:
    """Return a scratch array with an entry for each label. Contraction overwrites it."""
    return pointer(levels.int32s, levels.finest.n)


@inlined
def get_contraction_buffers(levels: Hierarchy, ratings: RatingMap) -> ContractionBuffers:
    members, member_ends = get_representatives(levels), pointer(levels.int32s, 2 * levels.finest.n)
    slab = pointer(levels.header, SLAB)
    return ContractionBuffers(levels.int32s, members, member_ends, ratings, slab, get_log_end(levels))


@inlined
def get_proposals(levels: Hierarchy) -> Proposals:
    n = levels.finest.n
    run_count, entries = ((n - 1) >> MIN_ROUND_BITS) + 1, pointer(levels.int32s, 3 * n)
    limits = pointer(levels.int64s, 3 * n)
    return Proposals(entries, pointer(entries, run_count), pointer(entries, 2 * run_count), limits)
