"""Multilevel cycles on the CPU: allocates their memory and runs `cycle_kernel.run_cycles`."""

import math

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._backend.cpu.fixed_point import sum_squares
from gpucd._backend.cpu.parallel import ParallelExecutor
from gpucd._backend.limbs import limbs_to_float
from gpucd._engine.config import INNER_ITERATION, CycleConfig, CycleResult, get_first_step
from gpucd._engine.cpu.cycle_kernel import RESULT_COUNT, CycleOutput, CyclePlan, run_cycles
from gpucd._engine.cpu.hierarchy import Arena, allocate_arena, allocate_frames
from gpucd._engine.cpu.level_view import SHARED_WORK_FACTOR, get_level_arrays, get_work
from gpucd._engine.cpu.rating_map import allocate_rating_maps
from gpucd._engine.cpu.solutions import evaluate_labels
from gpucd._engine.level import Level
from gpucd._engine.terms import add_terms
from gpucd._utils.progress import Report

WORK_FACTOR = 8  # the work of a cycle relative to one step
MAX_SERIAL_WORK = 30_000  # of a level that is faster on one thread than on two


def run_cycle(level: Level, labels: Array | None, config: CycleConfig, report: Report) -> CycleResult:
    executor = ParallelExecutor(
        get_work(level), serial_work_factor=WORK_FACTOR, shared_work_factor=SHARED_WORK_FACTOR
    )
    plan = CyclePlan(
        config.tuning,
        labels is None,
        config.refines,
        config.contracts,
        config.until_convergence,
        config.annealing_sweeps,
        get_first_step(config.iteration),
        get_first_step(INNER_ITERATION),
        int(MAX_SERIAL_WORK * math.sqrt(executor.size / 2)),
        level.arcs,
        config.penalties.astype(np.float64, copy=False),
        _get_initial_multipliers(level, config) if labels is None else np.ones(len(level.arcs)),
        config.seeds,
        config.failure_counts,
        (True,) * (level.term_count - 1),
    )
    scale = 1
    while True:
        output = _run_with_arenas(executor, level, labels, plan, scale, config.contraction_capacity, report)
        is_out_of_memory, proposed, refined, final_move_counts, recorded_counts = output.results.T
        if not is_out_of_memory.any():
            break
        scale *= 2
    solution, recording = evaluate_labels(level, output.labels, split=True), output.contractions
    return CycleResult(solution, proposed > 0, refined > 0, final_move_counts, recording, recorded_counts)


def _run_with_arenas(
    executor: ParallelExecutor,
    level: Level,
    labels: Array | None,
    plan: CyclePlan,
    scale: int,
    contraction_capacity: int,
    report: Report,
) -> CycleOutput:
    def allocate(row_count: int, log_count: int, jobs: PerJob) -> Arena:
        return allocate_arena(
            row_count, log_count, level.sizes[jobs], level.arcs[jobs], level.weight_type, scale
        )

    thread_count, serial_jobs, shared_jobs = executor.size, executor.serial_jobs, executor.shared_jobs
    arenas = [allocate(thread_count, thread_count, serial_jobs)] if len(serial_jobs) else []
    arenas += [allocate(1, len(shared_jobs), shared_jobs)] if len(shared_jobs) else []
    output = CycleOutput(
        np.empty(level.vertex_count, np.int32) if labels is None else labels.copy(),
        np.empty(contraction_capacity, np.int32),
        np.zeros((len(level.arcs), RESULT_COUNT), np.int64),
    )
    rating_maps = allocate_rating_maps(thread_count, int(level.sizes.max()), level.weight_type)
    scratch = (arenas[0], arenas[-1]), allocate_frames(thread_count, scale), rating_maps
    executor.run(run_cycles, get_level_arrays(level), plan, *scratch, output, report=report)
    return output


def _get_initial_multipliers(level: Level, config: CycleConfig) -> PerJob:
    """Return each job's initial penalty multiplier.

    It is ``edge_weights / arcs / (4 * penalty * mean(vertex_weight ** 2))``, capped at
    `max_penalty_multiplier`, or 1 if that is below 2. With two terms, a square is ``(a + b) ** 2 / 2``.
    """
    scaled_edge_weight = config.edge_weights / np.maximum(level.arcs, 1) * level.sizes
    squares = limbs_to_float(sum_squares(level.offsets, add_terms(level.vertex_weights, level.term_count)))
    cost = 4 // level.term_count * config.penalties * squares
    capped_weight = np.minimum(scaled_edge_weight, config.tuning.max_penalty_multiplier * cost)
    multipliers = capped_weight / np.where(cost > 0, cost, 1)
    return np.where(multipliers >= 2, multipliers, 1)
