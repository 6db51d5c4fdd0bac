"""Benchmark `densities` and `assess`.

python -m benchmarks.assessing [EDGES]

With EDGES, run only a default `assess` on a planted graph of that size, and report its time and peak memory.
"""

import resource
import sys
from functools import partial

import numpy as np

import gpucd
from benchmarks.harness import measure_best_times, print_table, time_call
from benchmarks.inputs import build_planted_graph, get_graph_factories
from gpucd.assessment.api import DEFAULT_NULL_GRAPHS
from gpucd.assessment.null_model import NullModel

DEFAULT_HEADER = [
    "Graph",
    "Edges",
    "Null model",
    "Null graphs",
    "Shuffles",
    "Significant",
    "assess, s",
    "leiden calls",
]


def create_labeled_graph(vertex_count, community_size, edge_count):
    """Return a graph and its labels: equal-sized communities that contain about 70% of the edges."""
    rng = np.random.default_rng(0)
    sources, random_targets = rng.integers(vertex_count, size=(2, edge_count))
    internal_targets = np.minimum(
        sources // community_size * community_size
        + (sources + rng.integers(1, community_size, edge_count)) % community_size,
        vertex_count - 1,
    )
    targets = np.where(rng.random(edge_count) < 0.7, internal_targets, random_targets)
    is_nonloop = sources != targets
    graph = gpucd.Graph.from_edges(
        sources[is_nonloop], targets[is_nonloop], n=vertex_count, duplicates="max", device="cpu"
    )
    return graph, np.arange(vertex_count) // community_size


def generate_density_rows(repeats, scale):
    graph, labels = create_labeled_graph(int(2_000_000 * scale), 20, int(11_400_000 * scale))
    calls = {
        "louvain": lambda: gpucd.louvain(graph),
        "densities": lambda: gpucd.densities(graph, labels),
        "densities, with the matrix": lambda: gpucd.densities(graph, labels).inter_densities,
    }
    times = measure_best_times(calls, repeats, timeout_seconds=8)
    for name, seconds in times.items():
        speedup = times["louvain"] / seconds
        yield name, f"{graph.n_edges:,}", f"{labels[-1] + 1:,}", f"{seconds:.3f}", f"{speedup:.1f}x"


def run_igraph_null_model(igraph_graph, swap_count, graph_count, iterations=1):
    for _ in range(graph_count):
        null_graph = igraph_graph.copy()
        null_graph.rewire(swap_count)
        null_graph.community_leiden("modularity", n_iterations=iterations)


def measure_assessment_row(vertex_count, igraph_graph_count, repeats):
    """Time `assess` against igraph, extrapolated from `igraph_graph_count` null graphs.

    The "lean" igraph run uses gpucd's number of swap attempts and one Leiden iteration.
    """
    graph, labels = create_labeled_graph(vertex_count, 25, 5 * vertex_count)
    igraph_graph, edge_count = graph.to_igraph(), graph.n_edges
    calls = {
        "gpucd": partial(gpucd.assess, graph, labels, null_graphs=DEFAULT_NULL_GRAPHS),
        "lean": partial(
            run_igraph_null_model,
            igraph_graph,
            NullModel(graph, 0).rounds * (edge_count // 2),
            igraph_graph_count,
        ),
        "default": partial(run_igraph_null_model, igraph_graph, 10 * edge_count, igraph_graph_count, 2),
    }
    gpucd_seconds, *igraph_seconds = measure_best_times(calls, repeats, timeout_seconds=10).values()
    extrapolated_seconds = (seconds * DEFAULT_NULL_GRAPHS / igraph_graph_count for seconds in igraph_seconds)
    return (
        f"{vertex_count:,}",
        f"{edge_count:,}",
        f"{gpucd_seconds:.3f}",
        *(f"{seconds:.3f} ({seconds / gpucd_seconds:.1f}x)" for seconds in extrapolated_seconds),
        igraph_graph_count,
    )


def measure_default_row(name, graph, repeats):
    """Time a default `assess` of default Leiden's labels, in `leiden` calls."""
    partition = gpucd.leiden(graph)
    result = gpucd.assess(graph, partition)
    calls = {"leiden": partial(gpucd.leiden, graph), "assess": partial(gpucd.assess, graph, partition)}
    leiden_seconds, seconds = measure_best_times(calls, repeats).values()
    draws = result.null_model, len(result.null_modularities), len(result.shuffled_gammas), result.significant
    return name, f"{graph.n_edges:,}", *draws, f"{seconds:.3f}", f"{seconds / leiden_seconds:.1f}"


def run_large_graph(edge_count):
    row = measure_default_row("planted", build_planted_graph(edge_count, 1000), 1)
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux reports kilobytes
    print_table([*DEFAULT_HEADER, "Peak, GB"], [(*row, f"{peak_gigabytes:.1f}")])


def run_suite(repeats, scale=1.0):
    time_call(lambda: gpucd.assess(*create_labeled_graph(200, 25, 1000)).inter_densities)  # warm-up
    factories = get_graph_factories().items()
    print_table(DEFAULT_HEADER, (measure_default_row(name, build(), repeats) for name, build in factories))
    header = ["Call", "Edges", "Clusters", "Seconds", "Speedup over louvain (target: over 1x)"]
    print_table(header, generate_density_rows(repeats, scale))
    header = [
        "Vertices",
        "Edges",
        "assess, s",
        "igraph lean, s (target: 5x)",
        "igraph default, s",
        "Graphs run",
    ]
    cases = (200, DEFAULT_NULL_GRAPHS), (int(100_000 * scale), 3)
    print_table(
        header,
        (
            measure_assessment_row(vertex_count, igraph_graph_count, repeats)
            for vertex_count, igraph_graph_count in cases
        ),
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run_large_graph(int(sys.argv[1]))
    else:
        run_suite(3)
