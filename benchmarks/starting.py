"""Benchmark startup time, per-call overhead and concurrent processes."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import gpucd
from benchmarks import inputs
from benchmarks.harness import measure_best_times, print_table, time_call
from gpucd._backend.threads import get_thread_count

# Prints one line after the warm-up, then runs ten detections and prints one line per line of stdin.
WORKER_SCRIPT = """
import sys, gpucd
graph = gpucd.read_graph(sys.argv[1])
print(gpucd.leiden(graph).quality, flush=True)
for _ in sys.stdin:
    print([gpucd.leiden(graph, seed=seed).quality for seed in range(10)], flush=True)
"""


def measure_command_rows(directory: Path, repeats: int) -> list[list[str]]:
    gpucd.write_graph(inputs.build_planted_graph(1000, 20), directory / "edges.txt")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache"), "GPUCD_DEVICE": "auto"}
    run = partial(subprocess.run, cwd=directory, env=environment, check=True, capture_output=True)
    calls = {
        "import": partial(run, [sys.executable, "-c", "import numba, scipy.sparse, pyarrow"]),
        "detect": partial(run, [sys.executable, "-m", "gpucd", "detect", "edges.txt", "-o", "out.csv"]),
    }
    first_run_seconds, seconds = time_call(calls["detect"])[0], measure_best_times(calls, repeats)
    peer = "importing numba, scipy.sparse and pyarrow"
    return [
        format_row("`gpucd detect`, first run", first_run_seconds, peer, seconds["import"], 50),
        format_row("`gpucd detect`, later runs", seconds["detect"], peer, seconds["import"], 3),
    ]


def measure_karate_row(repeats: int) -> list[str]:
    import igraph
    import leidenalg

    karate = igraph.Graph.Famous("Zachary")
    calls = {
        "gpucd": partial(gpucd.leiden, gpucd.Graph(karate)),
        "peer": partial(leidenalg.find_partition, karate, leidenalg.ModularityVertexPartition),
    }
    seconds = measure_best_times(calls, 100 * repeats)
    return format_row("`leiden` on karate", seconds["gpucd"], "leidenalg", seconds["peer"], 1)


def measure_processes_row(directory: Path, repeats: int) -> list[str]:
    """Time concurrent against sequential processes. Each uses the default of one thread per core."""
    gpucd.write_graph(inputs.build_planted_graph(500_000, 100), directory / "graph.gpucd")
    command = [sys.executable, "-c", WORKER_SCRIPT, directory / "graph.gpucd"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = [subprocess.Popen(command, **pipes) for _ in range(get_thread_count())]

    def run_workers(group: list[subprocess.Popen], message: str = "\n") -> None:
        for worker in group:
            worker.stdin.write(message)
        for worker in group:
            worker.stdout.readline()

    run_workers(workers, message="")
    calls = {
        "concurrent": partial(run_workers, workers),
        "sequential": lambda: [run_workers([worker]) for worker in workers],
    }
    seconds = measure_best_times(calls, repeats)
    for worker in workers:
        worker.communicate()
    return format_row(
        "A process per core, concurrently",
        seconds["concurrent"],
        "the same sequentially",
        seconds["sequential"],
        1,
    )


def format_row(name: str, seconds: float, peer: str, peer_seconds: float, max_ratio: int) -> list[str]:
    return [
        name,
        f"{seconds:.3g}",
        peer,
        f"{peer_seconds:.3g}",
        f"{seconds / peer_seconds:.2f}",
        str(max_ratio),
    ]


def run_suite(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        rows = [
            *measure_command_rows(Path(name), repeats),
            measure_karate_row(repeats),
            measure_processes_row(Path(name), repeats),
        ]
    print_table(["Workload", "Seconds", "Baseline", "Seconds", "Ratio", "Target, at most"], rows)
