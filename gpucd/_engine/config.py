"""The inputs and outputs of a multilevel cycle, on either device."""

from __future__ import annotations

from typing import NamedTuple

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine.solution import Solution

MIN_ROUND_BITS = 2
STEPS_PER_LEVEL = 4
INNER_ITERATION = -1  # the iteration number of Leiden's inner cycle


class Tuning(NamedTuple):
    """The constants of the algorithm. They apply to a job by its own size, on any device and in any batch."""

    # Up to this size a sweep has 16 sub-rounds. Beyond it simultaneous moves conflict less, and 4 suffice.
    small_vertices: int = 4096
    small_round_bits: int = 4
    min_round_bits: int = MIN_ROUND_BITS
    small_arcs: int = 20_000  # a level with at most this many arcs skips fast coarsening
    max_sweeps: int = 32
    # A phase ends once a sweep moves at most this fraction of the vertices.
    convergence_threshold: float = 0.005
    # From singletons, a level is contracted once few enough of its vertices still move, and uncoarsening
    # corrects the rest.
    max_initial_sweeps: int = 10
    small_threshold: float = 0.02
    fast_threshold: float = 0.33  # of the first sweep's moves, under fast coarsening
    # From singletons, the penalty starts up to this many times too high and halves with each level.
    # The densest groups then form first, before hubs can absorb their members.
    max_penalty_multiplier: float = 16
    stalled_fraction: float = 0.8  # a contraction that leaves more of the arcs resets the multiplier to 1
    # To bound memory, a level that barely shrank is freed once contracted and has no moves when uncoarsening.
    kept_fraction: float = 0.65
    always_kept_arcs: int = 100_000
    inner_cycle_fraction: float = (
        0.3  # the inner cycle starts on a level with at most this fraction of the arcs
    )
    max_discount: float = 0.65  # of a vertex's internal weight, in the first annealing sweep
    # From singletons, a large job also starts each coarse level of its uncoarsening with discounted sweeps.
    coarse_discount: float = 0.3
    coarse_discounted_sweeps: int = 2


class CycleConfig(NamedTuple):
    penalties: PerJob
    seeds: PerJob
    failure_counts: PerJob  # consecutive cycles without gain; each doubles the number of sub-rounds
    edge_weights: PerJob
    tuning: Tuning
    iteration: int
    refines: bool = False  # Leiden does, Louvain does not
    until_convergence: bool = False  # a phase continues until no vertex moves, rather than until few do
    contracts: bool = True  # otherwise vertices only move on the finest level
    annealing_sweeps: int = 0  # on the finest level, from given labels
    contraction_capacity: int = 0  # only for a single job


class CycleResult(NamedTuple):
    solution: Solution  # with connected communities
    proposed: PerJob  # whether any vertex on any level proposed a move; if not, no move and no merge gains
    refined: PerJob  # whether a cycle from singletons included Leiden's inner cycle
    final_move_counts: PerJob  # the proposals of the first sweep after uncoarsening to the finest level
    # Each vertex's vertex on the next level, for all levels end to end, if their length fits the capacity.
    contractions: Array
    contraction_lengths: PerJob


def get_first_step(iteration: int) -> int:
    """Return the step number from which the hash keys of a cycle's phases are counted."""
    return iteration % 2**20 * 256 * STEPS_PER_LEVEL
