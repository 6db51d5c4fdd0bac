"""A work-stealing scheduler that runs a batch of jobs on several threads inside one compiled call.

Every thread runs the same code::

    context = get_context(scheduler_state, worker)
    for job in iter_jobs(context):
        for chunk, low, high in iter_chunks(context, n): ...  # one phase
        for chunk, low, high in iter_chunks(context, n): ...  # starts once the previous phase is done

A serial job runs on one thread, as a single chunk. In a shared job each thread claims its own chunks and then
steals from the others. A phase waits for chunks, never for threads: a thread that starts late skips the
finished phases and blocks no other. So code outside the chunks may read only data that no later phase writes.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.cpu.compiling import inlined, subroutine
from gpucd._backend.cpu.intrinsics import (
    Pointer,
    atomic_add,
    atomic_load,
    compare_and_swap,
    pointer,
    yield_core,
)
from gpucd._backend.threads import get_thread_count, submit_task, wait_for_result
from gpucd._utils.progress import Report, ignore_progress

WORK_PER_THREAD = 20_000  # in arcs and vertices: the minimum that amortizes starting a thread
LONG_WORK = 4_000_000  # from this size on the calling thread only waits, so that it can handle Ctrl-C
CHUNKS_PER_THREAD = 8
MAX_SPINS = 2_000  # before a waiting thread yields its core

# The scheduler state is an int64 array: a header of three cache lines, a block per thread, and the job queue.
CACHE_LINE = 8
CANCELED, WORKER_COUNT, SERIAL_JOB_COUNT, JOB_COUNT = range(4)
SERIAL_JOBS_CLAIMED, SERIAL_JOBS_DONE = CACHE_LINE, CACHE_LINE + 1
SHARED_PROGRESS, PROGRESS_UNITS = CACHE_LINE + 2, 1000
CHUNKS_DONE = 2 * CACHE_LINE
HEADER_SIZE = 3 * CACHE_LINE
# A thread's block: its position in the program, the number of its chunks claimed, and their results.
JOB, SHARED, PHASE, VICTIM, PENDING_CHUNKS, SERIAL_END, PENDING_JOBS = range(7)
TICKET = CACHE_LINE
SERIAL_RESULTS = 2 * CACHE_LINE
SERIAL_BLOCK = 3 * CACHE_LINE  # the first three lines of a block for the serial steps of a shared job
CHUNK_RESULTS = 6 * CACHE_LINE
BLOCK_SIZE = CHUNK_RESULTS + CHUNKS_PER_THREAD * CACHE_LINE


def choose_thread_count(work: float, work_per_thread: int, max_threads: int = sys.maxsize) -> int:
    """Return the largest available number of threads that each get `work_per_thread`, and at least 1."""
    thread_count = int(work // work_per_thread)
    return 1 if thread_count < 2 else min(thread_count, max_threads, get_thread_count())


def split_evenly(item_count: int, part_count: int) -> list[int]:
    return [item_count * part // part_count for part in range(part_count + 1)]


def split_by_offsets(offsets: np.ndarray, part_count: int) -> list[int]:
    """Return bounds that split the ranges of `offsets` into parts with about equally many items."""
    targets = split_evenly(int(offsets[-1]), part_count)[1:-1]
    return [0, *(offsets.searchsorted(targets).tolist() if targets else []), len(offsets) - 1]


class WorkerContext(NamedTuple):
    scheduler_state: Pointer
    worker_state: Pointer
    worker: int


class ParallelExecutor:
    """Runs kernels on one batch, with a thread count chosen from the `work` of each job."""

    def __init__(
        self,
        work: np.ndarray,
        share_jobs: bool = True,
        serial_work_factor: int = 1,
        shared_work_factor: float = 1,
    ) -> None:
        """The factors scale the work where threads take whole jobs, and where they share a job."""
        total_work, jobs = int(work.sum()), work.nonzero()[0]
        self.is_interruptible = total_work >= LONG_WORK
        self.size = choose_thread_count(shared_work_factor * total_work, WORK_PER_THREAD)
        self.serial_jobs, self.shared_jobs = jobs, jobs[:0]
        if share_jobs and (self.size > 1 or self.is_interruptible):
            # A job is shared if running it serially would delay the batch or the response to Ctrl-C.
            is_shared_job = work[jobs] > min(max(total_work // (4 * self.size), WORK_PER_THREAD), LONG_WORK)
            self.serial_jobs, self.shared_jobs = jobs[~is_shared_job], jobs[is_shared_job]
            jobs = np.concatenate([self.serial_jobs, self.shared_jobs])
        serial_count = len(self.serial_jobs)
        if serial_count > self.size:
            self.size = choose_thread_count(serial_work_factor * total_work, WORK_PER_THREAD, serial_count)
        self._initial_state = np.zeros(HEADER_SIZE + self.size * BLOCK_SIZE + len(jobs), np.int64)
        self._initial_state[:4] = 0, self.size, serial_count, len(jobs)
        self._initial_state[HEADER_SIZE + self.size * BLOCK_SIZE :] = jobs

    def run(self, function: Callable[..., None], *args: Any, report: Report = ignore_progress) -> None:
        """Call ``function(scheduler_state, worker, *args)`` on every thread, and wait for all jobs.

        `report` receives the progress of a long call.
        """
        scheduler_state = self._initial_state.copy()
        if self.size == 1 and not self.is_interruptible:
            function(scheduler_state, 0, *args)
            return
        try:
            if self.is_interruptible and not function.signatures:  # type: ignore[attr-defined]
                # Compile on the calling thread, where Ctrl-C can interrupt it.
                function(np.zeros(HEADER_SIZE + BLOCK_SIZE, np.int64), 0, *args)
            workers = range(0 if self.is_interruptible else 1, self.size)
            futures = [submit_task(function, scheduler_state, worker, *args) for worker in workers]
            if self.is_interruptible and not futures[0].cancelled():
                wait_for_result(futures[0], lambda: report(_get_progress(scheduler_state)))
            else:
                function(scheduler_state, 0, *args)
        finally:
            scheduler_state[CANCELED] = 1


def _get_progress(state: np.ndarray) -> float:
    return float((state[SERIAL_JOBS_DONE] + state[SHARED_PROGRESS] / PROGRESS_UNITS) / state[JOB_COUNT])


@inlined
def set_progress(context: WorkerContext, fraction: float) -> None:
    """Record the completed `fraction` of the current job, if it is shared."""
    if context.worker == 0 and context.worker_state[SHARED]:
        progress = int((get_shared_job_rank(context) + fraction) * PROGRESS_UNITS)
        context.scheduler_state[SHARED_PROGRESS] = max(context.scheduler_state[SHARED_PROGRESS], progress)


@inlined
def get_context(scheduler_state: np.ndarray, worker: int) -> WorkerContext:
    state = pointer(scheduler_state, 0)
    return WorkerContext(state, pointer(state, HEADER_SIZE + worker * BLOCK_SIZE), worker)


@subroutine
def _wait_for_counter(state: Pointer, counter: int, target: int) -> None:
    spin_count = 0
    while atomic_load(state, counter) < target and not atomic_load(state, CANCELED):
        spin_count += 1
        if spin_count > MAX_SPINS:
            yield_core()


@subroutine
def _claim_job(context: WorkerContext) -> int:
    """Return this thread's next job, or -1 when the whole batch is done."""
    state, worker_state = context.scheduler_state, context.worker_state
    serial_count = state[SERIAL_JOB_COUNT]
    worker_state[JOB] += 1
    if not worker_state[SHARED] and worker_state[JOB] >= worker_state[SERIAL_END]:
        atomic_add(state, SERIAL_JOBS_DONE, worker_state[PENDING_JOBS])
        claim_size = 1 + serial_count // (64 * max(state[WORKER_COUNT], 1))
        worker_state[JOB] = min(atomic_add(state, SERIAL_JOBS_CLAIMED, claim_size), serial_count)
        worker_state[SERIAL_END] = min(worker_state[JOB] + claim_size, serial_count)
        worker_state[PENDING_JOBS] = worker_state[SERIAL_END] - worker_state[JOB]
        worker_state[SHARED] = worker_state[PENDING_JOBS] == 0
    if worker_state[JOB] >= state[JOB_COUNT] or atomic_load(state, CANCELED):
        _wait_for_counter(state, SERIAL_JOBS_DONE, serial_count)
        return -1
    return state[HEADER_SIZE + state[WORKER_COUNT] * BLOCK_SIZE + worker_state[JOB]]


@subroutine
def _claim_chunk(context: WorkerContext) -> int:
    """Return this thread's next chunk of the current phase, or -1 when all chunks of the phase are done."""
    state, worker_state = context.scheduler_state, context.worker_state
    if not worker_state[SHARED]:
        worker_state[PENDING_CHUNKS] ^= 1
        return worker_state[PENDING_CHUNKS] - 1
    worker_count = state[WORKER_COUNT]
    first_ticket = worker_state[PHASE] * CHUNKS_PER_THREAD
    while worker_state[VICTIM] < worker_count and not atomic_load(state, CANCELED):
        owner = (context.worker + worker_state[VICTIM]) % worker_count
        ticket_index = HEADER_SIZE + owner * BLOCK_SIZE + TICKET
        ticket = atomic_load(state, ticket_index)
        if ticket >= first_ticket + CHUNKS_PER_THREAD:
            worker_state[VICTIM] += 1
        elif compare_and_swap(state, ticket_index, ticket, ticket + 1):
            worker_state[PENDING_CHUNKS] += 1
            return owner * CHUNKS_PER_THREAD + ticket - first_ticket
    atomic_add(state, CHUNKS_DONE, worker_state[PENDING_CHUNKS])
    worker_state[PENDING_CHUNKS] = 0
    worker_state[VICTIM] = 0
    worker_state[PHASE] += 1
    _wait_for_counter(state, CHUNKS_DONE, worker_state[PHASE] * CHUNKS_PER_THREAD * worker_count)
    return -1


@subroutine
def iter_jobs(context: WorkerContext) -> Iterator[int]:
    while True:
        job = _claim_job(context)
        if job < 0:
            return
        yield job


@subroutine
def iter_chunks(context: WorkerContext, count: int) -> Iterator[tuple[int, int, int]]:
    """Run one phase: yield each chunk that this thread claims, with its part of ``range(count)``."""
    while True:
        chunk = _claim_chunk(context)
        if chunk < 0:
            return
        low, high = get_chunk_range(context, chunk, count)
        yield chunk, low, high


@subroutine
def iter_teams(context: WorkerContext, is_serial: bool) -> Iterator[WorkerContext]:
    """Run one step of several phases: yield its context once, or with `is_serial` to only one thread."""
    state, worker_state = context.scheduler_state, context.worker_state
    if not (is_serial and worker_state[SHARED]):
        yield context
        return
    if context.worker:  # the first thread has the data in its cache, so it gets a head start
        for _ in range(MAX_SPINS):
            if atomic_load(state, HEADER_SIZE + TICKET) > worker_state[PHASE] * CHUNKS_PER_THREAD:
                break
    while True:
        chunk = _claim_chunk(context)
        if chunk < 0:
            return
        if chunk == 0:
            yield WorkerContext(state, pointer(worker_state, SERIAL_BLOCK), context.worker)


@inlined
def get_shared_job_rank(context: WorkerContext) -> int:
    """Return the number of shared jobs before the current one."""
    return context.worker_state[JOB] - context.scheduler_state[SERIAL_JOB_COUNT]


@inlined
def get_team_size(context: WorkerContext) -> int:
    return context.scheduler_state[WORKER_COUNT] if context.worker_state[SHARED] else 1


@inlined
def is_single_chunk(context: WorkerContext) -> bool:
    """Return whether the current job is serial."""
    return context.worker_state[SHARED] == 0


@inlined
def is_shared(context: WorkerContext) -> bool:
    """Return whether other threads also work on the current job."""
    return get_team_size(context) > 1


@inlined
def get_chunk_range(context: WorkerContext, chunk: int, count: int) -> tuple[int, int]:
    """Return the chunk's part of ``range(count)``."""
    if not context.worker_state[SHARED]:
        return 0, count
    chunk_count = context.scheduler_state[WORKER_COUNT] * CHUNKS_PER_THREAD
    return count * chunk // chunk_count, count * (chunk + 1) // chunk_count


@inlined
def get_chunk_results(context: WorkerContext, chunk: int) -> Pointer:
    """Return a cache line of integers that persist for `chunk` from one phase to the next."""
    if not context.worker_state[SHARED]:
        return pointer(context.worker_state, SERIAL_RESULTS)
    owner, index = chunk // CHUNKS_PER_THREAD, chunk % CHUNKS_PER_THREAD
    offset = HEADER_SIZE + owner * BLOCK_SIZE + CHUNK_RESULTS + index * CACHE_LINE
    return pointer(context.scheduler_state, offset)


@inlined
def sum_earlier_results(context: WorkerContext, chunk: int) -> int:
    """Sum the first result of all chunks before `chunk`: the second pass of a parallel prefix sum."""
    total = 0
    for earlier_chunk in range(chunk):
        total += get_chunk_results(context, earlier_chunk)[0]
    return total
