"""Measure the memory of a detection, excluding its graph, as the peak RSS of a new process (Linux only)."""

import ctypes
import multiprocessing
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import gpucd
from benchmarks import inputs
from benchmarks.harness import print_table, time_call
from gpucd._backend.threads import get_thread_count


def _read_status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def measure_time_and_peak_memory(call: Callable[[], Any]) -> tuple[float, int]:
    ctypes.CDLL(None).malloc_trim(0)  # otherwise reused free pages would not increase the RSS
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    baseline_bytes = _read_status_bytes("VmRSS")
    return time_call(call)[0], _read_status_bytes("VmHWM") - baseline_bytes


def measure_peak_bytes(graph: gpucd.Graph, optimizer: str) -> int:
    detect = getattr(gpucd, optimizer)
    detect(inputs.build_planted_graph(50_000, 50))  # loads the compiled code and starts the threads
    detect(inputs.build_knn_graph(6000))
    return measure_time_and_peak_memory(partial(detect, graph))[1]


def run_suite(repeats: int) -> None:
    def generate_rows() -> Iterator[list[str]]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as executor:
            for name, create_graph in inputs.get_graph_factories().items():
                graph = create_graph()
                csr_bytes = sum(array.nbytes for array in graph.csr if array is not None)
                budget_bytes = 4 * csr_bytes + (64 + 12 * get_thread_count()) * graph.n_vertices
                peaks = [
                    executor.submit(measure_peak_bytes, graph, optimizer).result()
                    for optimizer in ("louvain", "leiden")
                ]
                yield [name, f"{budget_bytes / 1e6:.0f}", *(f"{peak / budget_bytes:.0%}" for peak in peaks)]

    print_table(["graph", "budget, MB", "louvain", "leiden"], generate_rows())
