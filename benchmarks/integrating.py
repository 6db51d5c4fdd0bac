"""Benchmark the NetworkX backend and the scanpy integration against the originals, including conversion."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpucd
from benchmarks import inputs
from benchmarks.harness import measure_best_times, print_table

HEADER = ["call", "input", "gpucd s", "peer s", "speedup", "target", "gpucd Q", "peer Q"]


def run_suite(repeats: int, scale: float = 1) -> None:
    print_table(HEADER, _generate_networkx_rows(repeats, int(200_000 * scale)))
    print_table(HEADER, _generate_scanpy_rows(repeats, int(50_000 * scale)))


def _format_cells(gpucd_seconds: float, peer_seconds: float, target: str, *qualities: float) -> list[str]:
    scores = [f"{quality:.4f}" for quality in qualities] or ["", ""]
    return [
        f"{gpucd_seconds:.4f}",
        f"{peer_seconds:.4f}",
        f"{peer_seconds / gpucd_seconds:.1f}x",
        target,
        *scores,
    ]


def _generate_networkx_rows(repeats: int, edge_count: int) -> Iterator[list[str]]:
    import networkx as nx

    def time_backends(function: Any, *args: Any, **kwargs: Any) -> tuple[list[float], list[Any]]:
        results = {}

        def call(backend: str) -> None:
            with nx.config(cache_converted_graphs=False):
                results[backend] = function(*args, **kwargs, backend=backend)

        call("gpucd")  # warm-up
        times = measure_best_times(
            {name: partial(call, name) for name in ("gpucd", "networkx")}, repeats, timeout_seconds=8
        )
        return list(times.values()), list(results.values())

    knn_graph = inputs.build_knn_graph(edge_count // 10).to_networkx()
    graphs = {
        "planted": inputs.build_planted_graph(edge_count, 100).to_networkx(),
        "weighted kNN, text names": nx.relabel_nodes(knn_graph, "v{}".format),
    }
    for name, graph in graphs.items():
        label = f"{name}, {graph.number_of_edges():,} edges"
        times, partitions = time_backends(nx.community.louvain_communities, graph, seed=0)
        qualities = [
            nx.community.modularity(graph, partition, backend="networkx") for partition in partitions
        ]
        yield ["louvain_communities", label, *_format_cells(*times[:2], "15x", *qualities)]
        times, qualities = time_backends(nx.community.modularity, graph, partitions[0])
        yield ["modularity", label, *_format_cells(*times[:2], "", *qualities)]
    times, (graph, _) = time_backends(
        nx.planted_partition_graph, max(edge_count // 1000, 2), 100, 0.14, 0.0003, seed=0
    )
    yield ["planted_partition_graph", f"{graph.number_of_edges():,} edges", *_format_cells(*times[:2], "")]


def _generate_scanpy_rows(repeats: int, cell_count: int) -> Iterator[list[str]]:
    import scanpy as sc
    from scipy import sparse

    from gpucd.integrations.scanpy import leiden

    matrix = sparse.csr_matrix(inputs.build_knn_graph(cell_count).to_scipy(), dtype=np.float32)
    adata = sc.AnnData(shape=(cell_count, 0), obsp={"connectivities": matrix}, uns={"neighbors": {}})
    calls = {
        "n_iterations=2": partial(leiden, adata, key_added="n_iterations=2", n_iterations=2),
        "until stable": partial(leiden, adata, key_added="until stable"),
    }
    for call in calls.values():
        call()  # warm-up
    peer = partial(sc.tl.leiden, adata, flavor="igraph", n_iterations=2, key_added="peer")
    times = measure_best_times(calls | {"peer": peer}, repeats)
    for key in calls:
        qualities = [gpucd.score(matrix, adata.obs[column].cat.codes.to_numpy()) for column in (key, "peer")]
        yield [
            f"leiden, {key}",
            f"{cell_count:,} cells",
            *_format_cells(times[key], times["peer"], "5x", *qualities),
        ]
