"""Benchmark every graph function on untuned graph shapes. An outlier in a row indicates a slow path."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import gpucd
from benchmarks import inputs
from benchmarks.detection import LEIDEN_PEERS, measure_methods
from benchmarks.harness import measure_best_times, print_table

SMALL_EDGE_COUNT, LARGE_EDGE_COUNT = 3_000, 1_000_000
INDICES = ("adjusted_rand", "rand", "jaccard", "dice", "fowlkes_mallows")


def build_workloads(graph: gpucd.Graph, directory: Path) -> dict[str, Callable[[], Any]]:
    matrix, partition, other_partition = (
        graph.to_scipy(),
        gpucd.leiden(graph),
        gpucd.louvain(graph, resolution=2),
    )
    upper_triangle = scipy.sparse.triu(matrix).tocoo()
    order, is_weighted = np.random.default_rng(0).permutation(upper_triangle.nnz), graph.is_weighted
    edges = (
        upper_triangle.row[order],
        upper_triangle.col[order],
        upper_triangle.data[order] if is_weighted else None,
    )
    unweighted_graph = gpucd.Graph(graph, weight=None)  # required by the pair-counting indices
    gpucd.write_graph(graph, directory / "read.txt")
    return {
        "Graph.from_edges": partial(gpucd.Graph.from_edges, *edges, n=graph.n_vertices),
        "Graph(matrix)": partial(gpucd.Graph, matrix),
        "write_graph, text": partial(gpucd.write_graph, graph, directory / "written.txt"),
        "read_graph, text": partial(gpucd.read_graph, directory / "read.txt"),
        "louvain": partial(gpucd.louvain, graph),
        "leiden": partial(gpucd.leiden, graph),
        "leiden, until stable": partial(gpucd.leiden, graph, iterations=-1),
        "leiden, n_communities": partial(gpucd.leiden, graph, n_communities=partition.n_communities + 3),
        "leiden, cpm": partial(gpucd.leiden, graph, "cpm"),
        "leiden, correlation": partial(gpucd.leiden, graph, "correlation"),
        **{f"leiden, {index}": partial(gpucd.leiden, unweighted_graph, index) for index in INDICES},
        "leiden, Projection": partial(gpucd.leiden, graph, gpucd.Projection("jaccard", 1.0)),
        "Partition.levels": lambda: gpucd.louvain(graph).levels,
        "Partition.communities": lambda: gpucd.Partition(partition.labels).communities(),
        "score": partial(gpucd.score, graph, partition),
        "compare": partial(gpucd.compare, partition, other_partition),
        "compare_all": partial(gpucd.compare_all, partition, other_partition),
        "pair_counts, graph": partial(gpucd.pair_counts, unweighted_graph, partition),
        "consensus": partial(gpucd.consensus, graph),
        "resolution_profile": partial(gpucd.resolution_profile, graph),
        "describe": partial(gpucd.describe, graph, partition),
        "densities": partial(gpucd.densities, graph, partition),
        "assess, no null graphs": partial(gpucd.assess, graph, partition, fitted=False, null_graphs=0),
        "assess, 19 null graphs": partial(gpucd.assess, graph, partition, null_graphs=19),
        "recommend": partial(gpucd.recommend, graph),
    }


def run_suite(repeats: int) -> None:
    warnings.simplefilter("ignore")  # for example, that n_communities is unreachable
    for edge_count in SMALL_EDGE_COUNT, LARGE_EDGE_COUNT:
        graphs = {
            name: create_graph() for name, create_graph in inputs.get_shape_factories(edge_count).items()
        }
        columns = []
        for graph in graphs.values():
            with tempfile.TemporaryDirectory() as directory:
                columns.append(
                    measure_best_times(build_workloads(graph, Path(directory)), repeats, timeout_seconds=0.5)
                )
        rows = ([name, *(f"{1e3 * column[name]:,.1f}" for column in columns)] for name in columns[0])
        print_table([f"ms, {edge_count:,} edges", *graphs], rows)

    def generate_peer_rows() -> Iterator[list[str]]:
        for name, graph in graphs.items():
            seconds, quality = measure_methods(graph, 1)
            best_peer_seconds = min(seconds[peer] for peer in LEIDEN_PEERS)
            yield [
                name,
                f"{seconds['PLM'] / seconds['louvain']:.1f}x",
                f"{quality['louvain'] - quality['PLM refine']:+.4f}",
                f"{best_peer_seconds / seconds['leiden']:.1f}x",
                f"{quality['leiden'] - quality['igraph']:+.4f}",
            ]

    header = ["shape", "louvain vs PLM", "Q - PLM refine", "leiden vs fastest Leiden", "Q - igraph"]
    print_table(header, generate_peer_rows())
