"""Multilevel cycles; see kernels/cycle.cu."""

from functools import cache

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.launch import Module, StructValue
from gpucd._engine.config import (
    INNER_ITERATION,
    STEPS_PER_LEVEL,
    CycleConfig,
    CycleResult,
    Tuning,
    get_first_step,
)
from gpucd._engine.cuda.jobs import get_module, run_jobs
from gpucd._engine.cuda.labels import EVALUATION_RESULTS, create_solution
from gpucd._engine.cuda.launch_plan import Kernel
from gpucd._engine.cuda.profiling import step_clocks
from gpucd._engine.level import Level
from gpucd._utils.progress import Report

# This workspace suffices unless the hierarchy is unusually deep.
RUN_CYCLES = Kernel(
    "cycle", "run_cycles", EVALUATION_RESULTS + 4, bytes_per_vertex=200, arc_copies=3, max_extra_arcs=300_000
)
TAIL_SIZE = 32_768  # a single block processes coarse levels up to this size


def run_cycle(level: Level, labels: Array | None, config: CycleConfig, report: Report) -> CycleResult:
    module = get_module(RUN_CYCLES, level)
    penalty_bits = config.penalties.astype(np.float64, copy=False).view(np.int64)
    parameters = penalty_bits, config.seeds, config.failure_counts, config.edge_weights
    new_labels = cupy.empty(level.vertex_count, np.int32)
    clusters: Array = (
        cupy.empty(config.contraction_capacity, np.int32) if config.contraction_capacity else None
    )
    arguments = module.struct(
        "CycleConfig",
        tuning=_create_tuning(module, config.tuning, cupy.cuda.runtime.getDevice()),
        initial_labels=labels,
        labels=new_labels,
        contractions=clusters,
        contraction_capacity=config.contraction_capacity,
        step_clocks=step_clocks.get(),
        first_step=get_first_step(config.iteration),
        first_inner_step=get_first_step(INNER_ITERATION),
        steps_per_level=STEPS_PER_LEVEL,
        annealing_sweeps=config.annealing_sweeps,
        refines=config.refines,
        contracts=config.contracts,
        until_convergence=config.until_convergence,
        tail_size=TAIL_SIZE,
    )
    results = run_jobs(RUN_CYCLES, level, [arguments], parameters)
    proposed, refined, final_move_counts, recorded_counts = results[EVALUATION_RESULTS:]
    solution = create_solution(level, new_labels, results)
    return CycleResult(solution, proposed > 0, refined > 0, final_move_counts, clusters, recorded_counts)


@cache
def _create_tuning(module: Module, tuning: Tuning, device_id: int) -> StructValue:
    return module.struct("Tuning", **tuning._asdict())
