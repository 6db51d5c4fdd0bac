"""Benchmark `sweep` against an igraph loop on sampled graphs, and against `detect_many` on a given graph."""

import random
import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpucd
from benchmarks.harness import measure_best_times, print_table
from gpucd.benchmark.inputs import create_lfr_model, create_planted_model
from gpucd.experiments import sweep
from gpucd.models import PlantedPartition

SMALL_MODEL, LARGE_MODEL = create_planted_model(14, 7, 6), create_planted_model(100, 100, 16)


def run_sweep(model: PlantedPartition, trial_count: int) -> Any:
    return sweep(model, "louvain", trial_count, ["adjusted_rand"], device="cpu")


def run_igraph_loop(model: PlantedPartition, trial_count: int) -> float:
    import igraph

    random.seed(0)
    sizes = model.sizes.tolist()
    probabilities = np.where(np.eye(len(sizes), dtype=bool), model.p_in, model.p_out).tolist()
    ground_truth, score_sum = np.repeat(np.arange(len(sizes)), sizes).tolist(), 0.0
    for _ in range(trial_count):
        clustering = igraph.Graph.SBM(probabilities, sizes).community_multilevel()
        score_sum += igraph.compare_communities(ground_truth, clustering.membership, "adjusted_rand")
    return score_sum / trial_count


def measure_working_bytes(trial_count: int) -> int:
    """Return the peak bytes allocated by Python and NumPy, excluding the result table."""
    tracemalloc.start()
    try:
        table = run_sweep(SMALL_MODEL, trial_count)
        return tracemalloc.get_traced_memory()[1] - int(table.memory_usage().sum())
    finally:
        tracemalloc.stop()


def generate_real_graph_rows(repeats: int, scale: float) -> Iterator[list[str]]:
    graph, truth = create_lfr_model(300_000 * scale).sample(0, "cpu")
    seed_count = max(int(200 * scale), 2)
    cases = {
        "no truth": (graph, "correlation"),
        "correlation": ((graph, truth), "correlation"),
        "ami": ((graph, truth), "ami"),
    }
    for optimizer in ("leiden", "louvain"):
        calls = {"detect_many": partial(gpucd.detect_many, graph, optimizer, seed=range(seed_count))}
        for name, (entry, index) in cases.items():
            sweep(entry, optimizer, 2, index)  # warm-up
            calls[name] = partial(sweep, entry, optimizer, seed_count, index)
        detection_seconds, *sweep_seconds = measure_best_times(calls, repeats).values()
        ratios = [f"{seconds / detection_seconds:.2f}x" for seconds in sweep_seconds]
        yield [
            f"{optimizer}, {seed_count} seeds, {graph.n_edges:,} edges",
            f"{detection_seconds:.2f}",
            *ratios,
            "at most 1.2x",
        ]


def run_suite(repeats: int, scale: float = 1) -> None:
    def measure_row(model: PlantedPartition, trial_count: int) -> list[str]:
        trial_count, scores = max(int(trial_count * scale), 2), {}
        run_sweep(model, trial_count)  # warm-up
        calls = {
            "gpucd": lambda: scores.update(gpucd=run_sweep(model, trial_count)["adjusted_rand"].mean()),
            "igraph": lambda: scores.update(igraph=run_igraph_loop(model, trial_count)),
        }
        gpucd_seconds, igraph_seconds = measure_best_times(calls, repeats, timeout_seconds=10).values()
        times = [
            f"{gpucd_seconds:.3f}",
            f"{igraph_seconds:.3f}",
            f"{igraph_seconds / gpucd_seconds:.1f}x",
            "5x",
        ]
        return [
            f"{trial_count:,} of {model.n_vertices:,} vertices",
            *times,
            *(f"{score:.4f}" for score in scores.values()),
        ]

    header = ["trials", "gpucd, s", "igraph, s", "speedup", "target", "gpucd's ARI", "igraph's ARI"]
    print_table(header, (measure_row(*case) for case in ((SMALL_MODEL, 20_000), (LARGE_MODEL, 200))))
    header = [
        "given graph",
        "detect_many, s",
        "sweep, no truth",
        "sweep, correlation",
        "sweep, ami",
        "target",
    ]
    print_table(header, generate_real_graph_rows(repeats, scale))
    counts = (max(int(trial_count * scale), 2) for trial_count in (100_000, 1_000_000))
    print_table(
        ["trials", "MB excluding the table"],
        ([f"{count:,}", f"{measure_working_bytes(count) / 1e6:.1f}"] for count in counts),
    )
