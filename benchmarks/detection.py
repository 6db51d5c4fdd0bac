"""Benchmark `louvain` and `leiden` against NetworKit, igraph and sc-cluster-libreville."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

import gpucd
from benchmarks import inputs
from benchmarks.harness import compute_geometric_mean, print_table, time_call
from gpucd._backend.threads import get_thread_count

TIMEOUT_SECONDS = 12.0  # a method is not repeated on a graph once its total time reaches this
LEIDEN_PEERS = ("ParallelLeiden", "libreville", "igraph")


class Method(NamedTuple):
    run: Callable[[int], Any]  # takes a seed; only this call is timed
    get_labels: Callable[[Any], Any] = np.asarray


def convert_to_networkit(graph: gpucd.Graph) -> Any:
    """Return the graph for NetworKit, and give that library the same thread count."""
    import networkit

    networkit.setNumberOfThreads(get_thread_count())
    upper_triangle = scipy.sparse.triu(graph.to_scipy()).tocoo()
    endpoints = upper_triangle.row.astype(np.uint64), upper_triangle.col.astype(np.uint64)
    return networkit.GraphFromCoo(
        (upper_triangle.data, endpoints), n=graph.n_vertices, weighted=graph.is_weighted
    )


def build_methods(graph: gpucd.Graph) -> dict[str, Method]:
    """Return the methods by name. Graph conversion is not timed, and all use the same thread count."""
    import cluster_libreville
    import networkit

    matrix, igraph_graph = graph.to_scipy(), graph.to_igraph()
    networkit_graph, is_weighted = convert_to_networkit(graph), graph.is_weighted

    def wrap_networkit(algorithm: Any, **options: Any) -> Method:
        def run(seed: int) -> Any:
            networkit.setSeed(seed, True)
            return algorithm(networkit_graph, **options).run()

        return Method(run, lambda result: result.getPartition().getVector())

    def run_igraph(seed: int) -> Any:
        random.seed(seed)
        return igraph_graph.community_leiden("modularity", "weight" if is_weighted else None, n_iterations=2)

    def wrap_gpucd(detect: Any) -> Method:
        # Create a new Graph per run, so that the timing includes weight quantization.
        return Method(lambda seed: detect(gpucd.Graph(graph), seed=seed))

    libreville = partial(cluster_libreville.leiden, matrix, n_iterations=2, check_symmetry=False)
    return {
        "louvain": wrap_gpucd(gpucd.louvain),
        "PLM": wrap_networkit(networkit.community.PLM),
        "PLM refine": wrap_networkit(networkit.community.PLM, refine=True),
        "leiden": wrap_gpucd(gpucd.leiden),
        "ParallelLeiden": wrap_networkit(networkit.community.ParallelLeiden, iterations=2),
        "libreville": Method(lambda seed: libreville(seed=seed, threads=get_thread_count())),
        "igraph": Method(run_igraph, lambda result: result.membership),
    }


def compute_modularity(edges: scipy.sparse.coo_array, labels: Any) -> float:
    """Compute the modularity of a graph without self-loops, independently of the benchmarked libraries."""
    labels, total_weight = np.unique(labels, return_inverse=True)[1], edges.data.sum()
    volumes = np.bincount(labels[edges.row], edges.data) / total_weight
    return edges.data[labels[edges.row] == labels[edges.col]].sum() / total_weight - volumes @ volumes


def measure_methods(graph: gpucd.Graph, repeats: int) -> tuple[dict[str, float], dict[str, float]]:
    """Return median times and mean modularities. Runs are interleaved, so speed drift affects all equally."""
    methods, edges = build_methods(graph), graph.to_scipy().tocoo()
    for detect in gpucd.louvain, gpucd.leiden:
        detect(graph)  # warm-up
    times: dict[str, list[float]] = {name: [] for name in methods}
    qualities: dict[str, list[float]] = {name: [] for name in methods}
    for seed in range(repeats):
        for name, method in methods.items():
            if sum(times[name]) < TIMEOUT_SECONDS:
                seconds, result = time_call(partial(method.run, seed))
                times[name].append(seconds)
                qualities[name].append(compute_modularity(edges, method.get_labels(result)))
    medians = {name: float(np.median(values)) for name, values in times.items()}
    return medians, {name: float(np.mean(values)) for name, values in qualities.items()}


def run_suite(repeats: int) -> None:
    def generate_rows() -> Iterator[list[str]]:
        metrics = []
        for name, create_graph in inputs.get_graph_factories().items():
            graph = create_graph()
            seconds, quality = measure_methods(graph, repeats)
            metrics.append(
                (
                    seconds["PLM"] / seconds["louvain"],
                    quality["louvain"] - quality["PLM refine"],
                    min(seconds[peer] for peer in LEIDEN_PEERS) / seconds["leiden"],
                    quality["leiden"] - quality["igraph"],
                    seconds["PLM"] / seconds["leiden"],
                )
            )
            yield [name, f"{graph.n_edges:,}", *format_metrics(*metrics[-1]), f"{quality['leiden']:.4f}"]
        averages = (compute_geometric_mean, np.mean, compute_geometric_mean, np.mean, compute_geometric_mean)
        means = (
            average(column) for average, column in zip(averages, zip(*metrics, strict=True), strict=True)
        )
        yield ["**mean**", "", *format_metrics(*means), ""]

    def format_metrics(*metrics: float) -> list[str]:
        return [f"{metric:+.4f}" if index % 2 else f"{metric:.1f}x" for index, metric in enumerate(metrics)]

    louvain = ["louvain vs PLM", "Q - PLM refine"]
    leiden = ["leiden vs fastest Leiden", "Q - igraph", "leiden vs PLM", "leiden Q"]
    print_table(["graph", "edges", *louvain, *leiden], generate_rows())
