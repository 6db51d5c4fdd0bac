"""Measure the searches that consist of several detections, in default `leiden` calls."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gpucd
from benchmarks import inputs
from benchmarks.harness import measure_best_times, print_table, time_call

MAX_EDGES = 3_000_000


def list_searches(graph: gpucd.Graph) -> dict[str, Callable[[], Any]]:
    """Return the calls to measure. The counts are below, near and above that of the default partition."""
    indices = ["correlation"] if graph.is_weighted else ["correlation", "jaccard"]
    count = gpucd.leiden(graph).n_communities - gpucd.leiden(graph, resolution=0).n_communities + 1
    searches: dict[str, Callable[[], Any]] = {name: partial(gpucd.leiden, graph, name) for name in indices}
    for target in (max(count // 4, 2), count + 3, 5 * count):
        searches[f"n_communities={target}"] = partial(gpucd.leiden, graph, n_communities=target)
    return searches | {
        call.__name__: partial(call, graph) for call in (gpucd.resolution_profile, gpucd.consensus)
    }


def format_result(graph: gpucd.Graph, result: Any) -> str:
    if isinstance(result, gpucd.Partition):
        return f"quality {result.quality:.4f}, {result.n_communities:,} communities"
    if isinstance(result, gpucd.Profile):
        quality, stability = result.table[["quality", "stability"]].mean()
        return f"mean quality {quality:.4f}, stability {stability:.3f}"
    return f"modularity {gpucd.score(graph, result.partition):.4f}, stability {result.stability.mean():.3f}"


def measure_rows(name: str, graph: gpucd.Graph, repeats: int) -> Iterator[list[str]]:
    for label, search in list_searches(graph).items():
        seconds, result = time_call(search)
        # A profile or a consensus is long enough to need no repetition.
        calls = {"search": search} if isinstance(result, gpucd.Partition) else {}
        times = measure_best_times(calls | {"leiden": partial(gpucd.leiden, graph)}, repeats)
        ratio = times.get("search", seconds) / times["leiden"]
        yield [name, f"{graph.n_edges:,}", label, f"{ratio:.1f}", format_result(graph, result)]


def run_suite(repeats: int) -> None:
    factories = inputs.get_graph_factories() | {
        f"planted, size {size:,}": partial(inputs.build_planted_graph, 10**6, size) for size in (50, 10_000)
    }
    graphs = ((name, create_graph()) for name, create_graph in factories.items())
    rows = (
        row
        for name, graph in graphs
        if graph.n_edges <= MAX_EDGES
        for row in measure_rows(name, graph, repeats)
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about tiny components
        print_table(["Graph", "Edges", "Search", "Default leiden calls", "Result"], rows)
