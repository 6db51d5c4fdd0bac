"""A whole multilevel cycle on each job, in one compiled call.

It is the state machine of kernels/cycle.cu, and tests check that both give the same labels.
"""

from typing import NamedTuple

import numpy as np

from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import inlined, kernel
from gpucd._backend.cpu.hashing import mix
from gpucd._backend.cpu.intrinsics import FALSE, TRUE, ZERO, Pointer, pointer
from gpucd._engine.config import STEPS_PER_LEVEL, Tuning
from gpucd._engine.cpu import contraction, hierarchy
from gpucd._engine.cpu.hierarchy import (
    ALLOCATED_ARCS,
    ARC_COUNT,
    FIRST_ARC,
    FIRST_SLOT,
    IS_KEPT,
    LOG_END,
    STARTS_INNER_CYCLE,
    VERTEX_COUNT,
    Arena,
    Hierarchy,
    get_clusters,
    get_frame,
)
from gpucd._engine.cpu.labels import renumber_job
from gpucd._engine.cpu.level_view import LevelArrays, get_job_graph
from gpucd._engine.cpu.moves import Phase, move_job
from gpucd._engine.cpu.rating_map import RatingMap, get_worker_map
from gpucd._engine.cpu.steps import initialize_coarse_level, initialize_communities, project_labels

# The values of the first three enter the hash keys.
MOVE_DOWN, REFINE, MOVE_UP, RENUMBER, RENUMBER_REFINED, CONTRACT, DONE = range(7)
OUT_OF_MEMORY, PROPOSED, REFINED, FINAL_MOVE_COUNT, RECORDED_COUNT, RESULT_COUNT = range(6)


class CyclePlan(NamedTuple):
    """The CycleConfig as compiled code takes it."""

    tuning: Tuning
    from_singletons: bool
    refines: bool
    contracts: bool
    until_convergence: bool
    annealing_sweeps: int
    first_step: int
    first_inner_step: int
    max_serial_work: int  # one thread runs a level with at most this many arcs plus four per vertex
    arcs: np.ndarray
    penalties: np.ndarray
    multipliers: np.ndarray
    seeds: np.ndarray
    failure_counts: np.ndarray
    second_term: tuple[bool, ...]  # see JobState


class CycleOutput(NamedTuple):
    labels: np.ndarray  # initially those to start from
    contractions: np.ndarray  # the clusters of each level of a single job, end to end, as far as they fit
    results: np.ndarray


class Descent(NamedTuple):
    """One descent through the levels and the ascent back. Leiden's inner cycle is a second one."""

    first_step: int
    from_singletons: bool
    refines: bool
    convergence_threshold: float


@kernel
def run_cycles(
    scheduler_state: np.ndarray,
    worker: int,
    level: LevelArrays,
    plan: CyclePlan,
    arenas: tuple[Arena, Arena],
    frames: np.ndarray,
    rating_maps: RatingMap,
    output: CycleOutput,
) -> None:
    """Run a cycle on each job. `arenas` has one for the serial jobs and one for the shared jobs."""
    context, ratings = parallel.get_context(scheduler_state, worker), get_worker_map(rating_maps, worker)
    for job_index in parallel.iter_jobs(context):
        is_serial = parallel.is_single_chunk(context)
        arena, row = arenas[0] if is_serial else arenas[1], worker * is_serial
        log_row = worker if is_serial else parallel.get_shared_job_rank(context)
        levels = Hierarchy(
            get_job_graph(level, job_index),
            pointer(output.labels, level.offsets[job_index]),
            pointer(arena.int64s, row * arena.int64s.shape[1]),
            pointer(arena.int32s, row * arena.int32s.shape[1]),
            pointer(arena.flags, row * arena.flags.shape[1]),
            pointer(arena.neighbors, row * arena.neighbors.shape[1]),
            pointer(arena.weights, row * arena.weights.shape[1]),
            arena.neighbors.shape[1] // 2,
            pointer(arena.logs, log_row * arena.logs.shape[1]),
            pointer(frames, worker * frames.shape[1]),
            plan.second_term,
        )
        capacities = hierarchy.get_capacities(arena, frames, levels.finest.n)
        results = _run_cycle(context, levels, capacities, ratings, plan, job_index, output.contractions)
        if is_serial or worker == 0:  # the caller does not wait for the other threads of a shared job
            for column in range(RESULT_COUNT):
                pointer(output.results, job_index * RESULT_COUNT)[column] = results[column]
        for index in range(levels.header[LOG_END] * is_serial):
            levels.log[index] = 0


@inlined
def _run_cycle(
    context: parallel.WorkerContext,
    levels: Hierarchy,
    capacities: hierarchy.Capacities,
    ratings: RatingMap,
    plan: CyclePlan,
    job_index: int,
    contractions: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Return the job's row of the results."""
    tuning, finest_arcs, frame = plan.tuning, plan.arcs[job_index], get_frame(levels, 0)
    levels.header[LOG_END] = frame[FIRST_SLOT] = frame[STARTS_INNER_CYCLE] = 0
    frame[VERTEX_COUNT], frame[ARC_COUNT], frame[IS_KEPT] = levels.finest.n, finest_arcs, 1
    threshold = tuning.convergence_threshold * (plan.from_singletons or not plan.until_convergence)
    descent = Descent(
        plan.first_step, plan.from_singletons, plan.refines and not plan.from_singletons, threshold
    )
    multiplier, max_kept_arcs = plan.multipliers[job_index], tuning.kept_fraction * finest_arcs
    has_inner_cycle = plan.from_singletons and plan.refines and finest_arcs > tuning.always_kept_arcs
    proposed = refined = final_move_count = recorded_count = depth = cluster_count = ZERO
    step = ZERO + MOVE_DOWN
    while step != DONE:
        frame, counts = get_frame(levels, depth), hierarchy.get_log_end(levels)
        n, arc_count = frame[VERTEX_COUNT], frame[ARC_COUNT]
        penalty = (1.0 if step == MOVE_UP else multiplier) * plan.penalties[job_index]
        phase = _schedule_phase(plan, job_index, descent, frame, depth, step)
        log_size = max(phase.max_sweeps * (step <= MOVE_UP), 2)
        if levels.header[LOG_END] + log_size > capacities.log_size or (
            step == CONTRACT and not _push_frame(levels, depth, cluster_count, capacities)
        ):
            return 1 + ZERO, ZERO, ZERO, ZERO, ZERO
        is_recorded = step == CONTRACT and descent.first_step == plan.first_step
        is_first = levels.header[LOG_END] == 0

        for team in parallel.iter_teams(context, arc_count + 4 * n <= plan.max_serial_work):
            job = hierarchy.get_job_state(levels, depth, penalty, parallel.is_shared(team))
            if step in (REFINE, RENUMBER_REFINED):
                job = hierarchy.get_refinement_state(levels, job)
            if is_first or step == REFINE:
                initialize_communities(team, job, plan.from_singletons or step == REFINE)
            if step == MOVE_UP:
                project_labels(team, levels, depth, job)
            clusters = get_clusters(levels, depth)
            if step <= MOVE_UP:
                move_job(team, job, hierarchy.get_proposals(levels), ratings, phase, counts)
            elif step != CONTRACT:
                representatives = hierarchy.get_representatives(levels)
                renumber_job(team, n, job.labels, representatives, clusters, counts)
            else:
                if is_recorded and recorded_count + n <= len(contractions):
                    for _, low, high in parallel.iter_chunks(team, n):
                        for v in range(low, high):
                            pointer(contractions, recorded_count)[v] = clusters[v]
                coarse = hierarchy.get_job_state(levels, depth + 1, penalty, FALSE)
                buffers = hierarchy.get_contraction_buffers(levels, ratings)
                contraction.contract_job(team, job.graph, arc_count, clusters, coarse.graph, buffers)
                initialize_coarse_level(team, job, coarse, buffers.members, buffers.member_ends)

        levels.header[LOG_END] += log_size
        ends_level = FALSE
        if step == MOVE_DOWN:
            proposed |= counts[0] > 0
            step = REFINE if descent.refines else RENUMBER
            ends_level = not plan.contracts
        elif step == REFINE:
            step = RENUMBER_REFINED
        elif step == MOVE_UP:
            proposed |= counts[0] > 0
            final_move_count, ends_level = counts[0], TRUE
            parallel.set_progress(context, 0.8 + 0.15 / (1 + depth))
        elif step == CONTRACT:
            depth, recorded_count = depth + 1, recorded_count + n * is_recorded
            frame = get_frame(levels, depth)
            frame[ARC_COUNT], frame[ALLOCATED_ARCS] = (
                counts[contraction.ARC_COUNT],
                counts[contraction.ALLOCATED_ARCS],
            )
            frame[IS_KEPT] = frame[ARC_COUNT] <= max(max_kept_arcs, tuning.always_kept_arcs)
            if frame[IS_KEPT]:
                max_kept_arcs = tuning.kept_fraction * frame[ARC_COUNT]
            frame[STARTS_INNER_CYCLE] = 0
            is_small = frame[ARC_COUNT] <= tuning.inner_cycle_fraction * finest_arcs
            if has_inner_cycle and not refined and frame[IS_KEPT] and is_small:
                refined, frame[STARTS_INNER_CYCLE] = 1 + ZERO, frame[ARC_COUNT] > 0
            is_stalled = frame[ARC_COUNT] > tuning.stalled_fraction * arc_count
            multiplier = 1.0 if is_stalled else max(multiplier / 2, 1.0)
            step, ends_level = MOVE_DOWN, frame[ARC_COUNT] == 0
            if descent.first_step == plan.first_step:
                parallel.set_progress(context, 0.8 - 0.8 / (1 + depth))
        else:
            cluster_count = counts[0]
            if 0 < cluster_count < n or (cluster_count == n and multiplier > 1):
                step = CONTRACT
            elif step == RENUMBER_REFINED:
                step = RENUMBER  # whole communities are contracted instead, so that they are tried as a whole
            else:
                ends_level = TRUE

        if ends_level and frame[STARTS_INNER_CYCLE]:
            frame[STARTS_INNER_CYCLE], step = 0, MOVE_DOWN
            descent = Descent(plan.first_inner_step, FALSE, TRUE, tuning.convergence_threshold)
            multiplier, max_kept_arcs = 1.0, tuning.kept_fraction * frame[ARC_COUNT]
        elif ends_level:
            step, depth = MOVE_UP if depth else DONE, depth - 1
    return ZERO, proposed, refined, final_move_count, recorded_count


@inlined
def _schedule_phase(
    plan: CyclePlan, job_index: int, descent: Descent, frame: Pointer, depth: int, step: int
) -> Phase:
    tuning, first_step = plan.tuning, plan.first_step if step == MOVE_UP else descent.first_step
    key = mix(mix(plan.seeds[job_index]) + first_step + depth * STEPS_PER_LEVEL + step)
    is_small = frame[VERTEX_COUNT] <= tuning.small_vertices
    bits = (tuning.small_round_bits if is_small else tuning.min_round_bits) + plan.failure_counts[job_index]
    prunes = not (step == MOVE_DOWN and descent.from_singletons)  # otherwise too many vertices move
    fast_coarsening = not prunes and frame[ARC_COUNT] > tuning.small_arcs
    annealing_sweeps = plan.annealing_sweeps * (step == MOVE_DOWN and depth == 0)
    discounted_sweeps, discount = annealing_sweeps, tuning.max_discount
    if step == MOVE_UP and depth > 0 and plan.from_singletons and plan.arcs[job_index] > tuning.small_arcs:
        discounted_sweeps, discount = tuning.coarse_discounted_sweeps, tuning.coarse_discount
    max_sweeps, threshold = tuning.max_sweeps + annealing_sweeps, descent.convergence_threshold
    if not prunes:
        max_sweeps = tuning.max_initial_sweeps
        threshold = tuning.fast_threshold if fast_coarsening else tuning.small_threshold
    elif step == REFINE:
        max_sweeps = 1
    elif step == MOVE_UP and not frame[IS_KEPT]:
        max_sweeps = 0
    return Phase(
        key,
        bits,
        prunes,
        fast_coarsening,
        max_sweeps,
        threshold,
        annealing_sweeps,
        discounted_sweeps,
        discount,
    )


@inlined
def _push_frame(levels: Hierarchy, depth: int, cluster_count: int, capacities: hierarchy.Capacities) -> bool:
    """Describe the level after `depth`, and return whether it fits the arena."""
    if depth + 1 == capacities.depth:
        return FALSE
    frame, coarse = get_frame(levels, depth), get_frame(levels, depth + 1)
    coarse[VERTEX_COUNT], coarse[FIRST_ARC] = cluster_count, 0
    coarse[FIRST_SLOT] = frame[FIRST_SLOT] + frame[VERTEX_COUNT]
    if depth >= 2:
        finer = get_frame(levels, depth - 1)
        coarse[FIRST_ARC] = finer[FIRST_ARC] + finer[ALLOCATED_ARCS] * finer[IS_KEPT]
    arc_end = coarse[FIRST_ARC] + contraction.get_arc_capacity(frame[ARC_COUNT], cluster_count)
    return coarse[FIRST_SLOT] + cluster_count <= capacities.slot_count and arc_end <= levels.stack_size
