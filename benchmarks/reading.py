"""Benchmark reading and writing graph files in the page cache: ``python -m benchmarks reading``."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import gpucd
from benchmarks.harness import measure_best_times, print_table
from benchmarks.inputs import build_planted_graph
from benchmarks.memory import measure_time_and_peak_memory
from gpucd._backend.threads import get_thread_count
from gpucd.io.write import write_graph


def write_edges(graph, path, shuffled):
    """Write each edge once: sorted as in SNAP files or, if `shuffled`, in random order and direction."""
    indptr, indices = graph.csr[:2]
    arc_sources = np.repeat(np.arange(graph.n_vertices, dtype=np.int32), np.diff(indptr))
    sources, targets = arc_sources[arc_sources < indices], indices[arc_sources < indices]
    if shuffled:
        order = np.random.default_rng(0).permutation(len(sources))
        sources, targets = sources[order], targets[order]
        sources[::2], targets[::2] = targets[::2].copy(), sources[::2].copy()
    options = csv.WriteOptions(include_header=False, delimiter=" ")
    csv.write_csv(pa.table({"u": sources, "v": targets}), path, options)


def measure_text_row(graph, path, shuffled, repeats):
    import networkit

    networkit.setNumberOfThreads(get_thread_count())
    write_edges(graph, path, shuffled)
    read_with_gpucd = partial(gpucd.read_graph, path, device="cpu")
    read_with_networkit = partial(networkit.graphio.EdgeListReader(" ", 0).read, str(path))
    assert read_with_gpucd().n_edges == read_with_networkit().numberOfEdges() == graph.n_edges
    times = measure_best_times(
        {"gpucd": read_with_gpucd, "networkit": read_with_networkit}, repeats, timeout_seconds=15
    )
    seconds = (f"{times[name]:.3f}" for name in ("gpucd", "networkit"))
    speedup = f"{times['networkit'] / times['gpucd']:.1f}x"
    return "shuffled" if shuffled else "sorted", f"{graph.n_edges:,}", *seconds, speedup, "2x"


def generate_native_rows(graph, path, repeats):
    write_graph(graph, path)
    calls = {"read_graph": partial(gpucd.read_graph, path, device="cpu"), "raw read": path.read_bytes}
    megabytes = path.stat().st_size / 1e6
    for name, seconds in measure_best_times(calls, repeats).items():
        yield name, f"{megabytes:,.0f}", f"{seconds:.3f}", f"{megabytes / seconds:,.0f}"


def measure_graphml_read(library, path, warmup_path):
    """Return the seconds and the peak bytes of one read. Call it in a new process."""
    import networkx

    read = partial(gpucd.read_graph, device="cpu") if library == "gpucd" else networkx.read_graphml
    read(warmup_path)  # loads the modules and the compiled code
    return measure_time_and_peak_memory(partial(read, path))


def generate_graphml_rows(directory, max_edge_count, repeats):
    """Read weighted graphs that NetworkX wrote. Equal bytes per edge at both sizes show linear memory."""
    import networkx

    def write_graphml(edge_count):
        network = build_planted_graph(edge_count, 50).to_networkx()
        weights = np.random.default_rng(0).uniform(1, 10, network.number_of_edges()).tolist()
        networkx.set_edge_attributes(network, dict(zip(network.edges, weights, strict=True)), "weight")
        networkx.write_graphml(network, path := Path(directory, f"{edge_count}.graphml"))
        return path, len(weights)

    warmup_path, _ = write_graphml(20_000)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as executor:
        for path, edge_count in map(write_graphml, (max_edge_count // 4, max_edge_count)):
            measurements = [
                [
                    executor.submit(measure_graphml_read, library, path, warmup_path).result()
                    for library in ("gpucd", "networkx")
                ]
                for _ in range(min(repeats, 3))
            ]
            seconds, peak_bytes = np.min(measurements, axis=0).T
            yield (
                f"{edge_count:,}",
                *(f"{value:.2f}" for value in seconds),
                f"{seconds[1] / seconds[0]:.1f}x",
                *(f"{value / 1e6:,.0f}" for value in peak_bytes),
                f"{peak_bytes[0] / edge_count:,.0f}",
            )


def generate_writing_rows(directory, edge_count, repeats):
    """Write a graph with its communities in each format that stores them."""
    graph = build_planted_graph(edge_count, 50)
    partition = gpucd.leiden(graph)
    paths = [Path(directory, f"g.{suffix}") for suffix in ("gexf", "graphml", "gml", "json", "cyjs", "paj")]
    calls = {path: partial(write_graph, graph, path, labels=partition) for path in paths}
    for path, seconds in measure_best_times(calls, repeats).items():
        yield path.suffix, f"{graph.n_edges:,}", f"{path.stat().st_size / 1e6:,.0f}", f"{seconds:.2f}"


def run_suite(repeats, edge_count=10**7):
    graph = build_planted_graph(edge_count, 1000)
    with tempfile.TemporaryDirectory() as directory:
        print_table(
            ["Text file", "Edges", "gpucd (s)", "NetworKit (s)", "Speedup", "Target"],
            (
                measure_text_row(graph, Path(directory, "edges.txt"), shuffled, repeats)
                for shuffled in (False, True)
            ),
        )
        print_table(
            [".gpucd file", "MB", "Seconds", "MB/s"],
            generate_native_rows(graph, Path(directory, "g.gpucd"), repeats),
        )
        print_table(
            [
                "GraphML edges",
                "gpucd (s)",
                "NetworkX (s)",
                "Speedup",
                "gpucd (MB)",
                "NetworkX (MB)",
                "gpucd (bytes per edge)",
            ],
            generate_graphml_rows(directory, edge_count // 10, repeats),
        )
        print_table(
            ["Written with labels", "Edges", "MB", "Seconds"],
            generate_writing_rows(directory, edge_count // 10, repeats),
        )
