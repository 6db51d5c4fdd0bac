"""Measure time and memory per edge at 10M and 100M edges, with a new process per call (Linux only)."""

import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpucd
from benchmarks import inputs
from benchmarks.harness import print_table
from benchmarks.memory import measure_time_and_peak_memory
from gpucd.assessment.null_model import NullModel

EDGE_COUNTS = 10**7, 10**8


def prepare_null_graph_run(graph: gpucd.Graph) -> Callable[[], Any]:
    """Return a function that processes one null graph."""
    seeds = np.arange(1)
    return partial(NullModel(graph, 0).sample_modularities, seeds, seeds, lambda fraction: None)


WORKLOADS: dict[str, Callable[[gpucd.Graph, np.ndarray], Callable[[], Any]]] = {
    "louvain": lambda graph, labels: partial(gpucd.louvain, graph),
    "leiden": lambda graph, labels: partial(gpucd.leiden, graph),
    "compare": lambda graph, labels: partial(gpucd.compare, labels, labels // 2),
    "compare with the graph": lambda graph, labels: partial(gpucd.compare, graph, labels),
    "assess, 19 shuffles and no null graph": lambda graph, labels: partial(
        gpucd.assess, graph, labels, fitted=False, shuffles=19, null_graphs=0
    ),
    "assess, each null graph": lambda graph, labels: prepare_null_graph_run(graph),
}


def write_inputs(edge_count: int, directory: Path) -> None:
    graph = inputs.build_planted_graph(edge_count, 1000)
    gpucd.write_graph(graph, directory / f"{edge_count}.gpucd")
    np.save(directory / f"{edge_count}.npy", gpucd.louvain(graph).labels)


def measure_per_edge(name: str, edge_count: int, directory: Path) -> tuple[float, float]:
    small = inputs.build_planted_graph(200_000, 1000)
    WORKLOADS[name](small, gpucd.louvain(small).labels)()  # loads the compiled code
    graph = gpucd.read_graph(directory / f"{edge_count}.gpucd")
    seconds, peak_bytes = measure_time_and_peak_memory(
        WORKLOADS[name](graph, np.load(directory / f"{edge_count}.npy"))
    )
    return 1e9 * seconds / graph.n_edges, peak_bytes / graph.n_edges


def run_suite(repeats: int) -> None:
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as name, executor:
        directory = Path(name)
        list(executor.map(partial(write_inputs, directory=directory), EDGE_COUNTS))

        def generate_rows() -> Iterator[list[str]]:
            for call in WORKLOADS:
                small, large = executor.map(partial(measure_per_edge, call, directory=directory), EDGE_COUNTS)
                cells = (
                    f"{small_value:,.1f} to {large_value:,.1f} ({large_value / small_value:.2f}x)"
                    for small_value, large_value in zip(small, large, strict=True)
                )
                yield [call, *cells]

        print_table(["call", "ns per edge", "bytes per edge, beyond the graph"], generate_rows())
