"""Local moves and Leiden's refinement; the CPU implementation of kernels/moves.cuh.

A sub-round has four phases: its vertices propose their best move from frozen labels; all moves are applied;
each move is checked against its limit on the weights of its two communities, which concurrent moves may have
changed; and the rejected moves are reverted.
"""

from typing import NamedTuple

from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import inlined, subroutine
from gpucd._backend.cpu.hashing import LOW32, SPREAD, mix
from gpucd._backend.cpu.intrinsics import (
    FALSE,
    TRUE,
    ZERO,
    Pointer,
    atomic_add,
    disable_unrolling,
    fetch_add,
    pointer,
    prefetch_for_write,
)
from gpucd._engine.cpu.proposals import JobState, Proposals, Sweep, propose_moves, weigh
from gpucd._engine.cpu.rating_map import RatingMap

PREFETCH_DISTANCE = 16
SELECTED, PROPOSED, REJECTED = range(3)  # a chunk's results: the end index of each list


class Phase(NamedTuple):
    """The parameters of one phase of moves.

    A sweep has ``2 ** round_bits`` sub-rounds. Each run of that many consecutive vertices gives one vertex to
    each sub-round, in an order hashed from the key and the sweep.
    """

    key: int
    round_bits: int  # at least MIN_ROUND_BITS
    prunes: bool  # a visit deactivates a vertex until a neighbor moves; otherwise every sweep visits all
    # For a large level from singletons. The first sweep only pairs singletons, by the weight of one arc, and
    # `convergence_threshold` is a fraction of its moves. A vertex that cannot move is deactivated.
    fast_coarsening: bool
    max_sweeps: int
    convergence_threshold: float  # the phase ends once a sweep moves at most this fraction of the vertices
    unpruned_sweeps: int  # these first sweeps deactivate no vertex
    discounted_sweeps: int  # in these first sweeps the discount falls linearly from `max_discount`
    max_discount: float


@subroutine
def move_job(
    context: parallel.WorkerContext,
    job: JobState,
    proposals: Proposals,
    ratings: RatingMap,
    phase: Phase,
    sweep_counts: Pointer,
) -> None:
    """Move the active vertices to their best communities, and add each sweep's proposals to `sweep_counts`.

    In Leiden's refinement, vertices start as singletons, and may join a cluster that has the same parent.
    """
    for index in range(phase.max_sweeps):
        key, pairs = mix(phase.key + index), phase.fast_coarsening and index == 0
        remaining_count = phase.discounted_sweeps - index
        discount = (
            int(2**16 * phase.max_discount) * max(remaining_count, 0) // max(phase.discounted_sweeps, 1)
        )
        prunes = phase.prunes and index >= phase.unpruned_sweeps
        sweep = Sweep(key, phase.round_bits, prunes, phase.fast_coarsening, pairs, discount)
        if parallel.is_single_chunk(context):
            sweep_counts[index] += _sweep_serially(job, proposals, ratings, sweep)
        else:
            _sweep_in_chunks(context, job, proposals, ratings, sweep, pointer(sweep_counts, index))
        reference_count = sweep_counts[0] if phase.fast_coarsening else job.graph.n
        if remaining_count <= 0 and sweep_counts[index] <= phase.convergence_threshold * reference_count:
            break


@inlined
def _sweep_serially(job: JobState, proposals: Proposals, ratings: RatingMap, sweep: Sweep) -> int:
    """Run one sweep without chunks, whose overhead would be a quarter of a small job's time."""
    run_count, move_count = ((job.graph.n - 1) >> sweep.round_bits) + 1, 0
    for sub_round in range(1 << sweep.round_bits):
        selected_end = _select_vertices(job, proposals.vertices, ZERO, run_count, sweep, sub_round)
        proposed_end = propose_moves(job, proposals, ratings, ZERO, selected_end, sweep)
        if proposed_end:
            _apply_moves(job, proposals, ZERO, proposed_end, FALSE)
            _apply_moves(job, proposals, ZERO, _check_moves(job, proposals, ZERO, proposed_end), TRUE)
            move_count += proposed_end
    return move_count


@inlined
def _sweep_in_chunks(
    context: parallel.WorkerContext,
    job: JobState,
    proposals: Proposals,
    ratings: RatingMap,
    sweep: Sweep,
    move_count: Pointer,
) -> None:
    run_count = ((job.graph.n - 1) >> sweep.round_bits) + 1
    for sub_round in range(1 << sweep.round_bits):
        for chunk, low, high in parallel.iter_chunks(context, run_count):
            results = parallel.get_chunk_results(context, chunk)
            results[SELECTED] = _select_vertices(job, proposals.vertices, low, high, sweep, sub_round)
        for chunk, low, _ in parallel.iter_chunks(context, run_count):
            results = parallel.get_chunk_results(context, chunk)
            results[PROPOSED] = propose_moves(job, proposals, ratings, low, results[SELECTED], sweep)
        for chunk, low, _ in parallel.iter_chunks(context, run_count):
            _apply_moves(job, proposals, low, parallel.get_chunk_results(context, chunk)[PROPOSED], FALSE)
        for chunk, low, _ in parallel.iter_chunks(context, run_count):
            results = parallel.get_chunk_results(context, chunk)
            results[REJECTED] = _check_moves(job, proposals, low, results[PROPOSED])
        for chunk, low, _ in parallel.iter_chunks(context, run_count):
            results = parallel.get_chunk_results(context, chunk)
            _apply_moves(job, proposals, low, results[REJECTED], TRUE)
            if results[PROPOSED] > low:
                atomic_add(move_count, 0, results[PROPOSED] - low)


@subroutine
def _select_vertices(
    job: JobState, vertices: Pointer, low: int, high: int, sweep: Sweep, sub_round: int
) -> int:
    """List this sub-round's active vertices from ``vertices[low]`` on, and return the list's end."""
    disable_unrolling()
    end, bits = low, sweep.round_bits
    for run in range(low, high):
        v = run << bits | ((((run ^ sweep.key) * SPREAD & LOW32) >> (32 - bits)) ^ sub_round)
        if v < job.graph.n:
            vertices[end] = v
            end += job.active[v]
    if sweep.prunes:
        for index in range(low, end):
            job.active[vertices[index]] = 0
    return end


@subroutine
def _apply_moves(job: JobState, proposals: Proposals, low: int, high: int, reverts: bool) -> None:
    disable_unrolling()
    for index in range(low, high):
        if index + PREFETCH_DISTANCE < high:
            prefetch_for_write(job.community_weights, proposals.sources[index + PREFETCH_DISTANCE])
            prefetch_for_write(job.community_weights, proposals.targets[index + PREFETCH_DISTANCE])
        v, source, target = proposals.vertices[index], proposals.sources[index], proposals.targets[index]
        if reverts:
            source, target = target, source
        job.labels[v] = target
        fetch_add(job.community_weights, source, -job.graph.vertex_weights[v], job.is_shared)
        fetch_add(job.community_weights, target, job.graph.vertex_weights[v], job.is_shared)
        if reverts:
            job.active[v] = 1
        elif job.is_refining:
            job.active[target] = 0  # a representative cannot move once another vertex joins it


@inlined
def _check_moves(job: JobState, proposals: Proposals, low: int, high: int) -> int:
    """Replace the listed moves with those to revert, and return the list's new end."""
    end = low
    for index in range(low, high):
        source, target = proposals.sources[index], proposals.targets[index]
        vertex_weight = job.graph.vertex_weights[proposals.vertices[index]]
        difference = weigh(job, vertex_weight, job.community_weights[target])
        difference -= weigh(job, vertex_weight, job.community_weights[source])
        if difference > proposals.limits[index] or (job.is_refining and job.labels[target] != target):
            proposals.vertices[end] = proposals.vertices[index]
            proposals.sources[end], proposals.targets[end] = source, target
            end += 1
    return end
