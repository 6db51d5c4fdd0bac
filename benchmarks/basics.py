"""Benchmark graph construction, scoring, CPM detection and writing against the peers that support them."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import gpucd
from benchmarks import inputs
from benchmarks.harness import measure_best_times, print_table
from gpucd._backend.threads import get_thread_count


def build_workloads(graph: gpucd.Graph, path: Path) -> dict[str, dict[str, Callable[[], Any]]]:
    import networkit

    networkit.setNumberOfThreads(get_thread_count())
    vertex_count, labels = graph.n_vertices, gpucd.leiden(graph).labels
    upper_triangle = scipy.sparse.triu(graph.to_scipy()).tocoo()
    order = np.random.default_rng(0).permutation(upper_triangle.nnz)
    sources, targets = upper_triangle.row[order], upper_triangle.col[order]
    to_networkit = partial(
        networkit.GraphFromCoo,
        (sources.astype(np.uint64), targets.astype(np.uint64)),
        n=vertex_count,
    )
    networkit_graph, igraph_graph, membership = to_networkit(), graph.to_igraph(), labels.tolist()
    partition = networkit.Partition(vertex_count, membership)
    partition.setUpperBound(max(membership) + 1)

    def to_scipy() -> Any:
        triangle = scipy.sparse.csr_array(
            (np.ones(len(sources)), (sources, targets)), shape=(vertex_count, vertex_count)
        )
        return triangle + triangle.T

    return {
        "`Graph.from_edges`": {
            "gpucd": partial(gpucd.Graph.from_edges, sources, targets, n=vertex_count),
            "NetworKit": to_networkit,
            "SciPy": to_scipy,
        },
        "`score`, modularity": {
            "gpucd": partial(gpucd.score, graph, labels),
            "NetworKit": partial(networkit.community.Modularity().getQuality, partition, networkit_graph),
            "igraph": partial(igraph_graph.modularity, membership),
        },
        "`leiden`, CPM": {
            "gpucd": partial(gpucd.leiden, graph, "cpm"),
            "igraph": partial(igraph_graph.community_leiden, "CPM", resolution=igraph_graph.density()),
        },
        "`write_graph`, text": {
            "gpucd": partial(gpucd.write_graph, graph, path),
            "NetworKit": partial(
                networkit.writeGraph, networkit_graph, str(path), networkit.Format.EdgeListSpaceZero
            ),
            "igraph": partial(igraph_graph.write_edgelist, str(path)),
        },
    }


def run_suite(repeats: int) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name, calls in build_workloads(
            inputs.build_planted_graph(10**6, 200), Path(directory) / "edges.txt"
        ).items():
            seconds = measure_best_times(calls, repeats)
            gpucd_seconds = seconds.pop("gpucd")
            peer = min(seconds, key=seconds.__getitem__)
            rows.append(
                [
                    name,
                    f"{gpucd_seconds:.4f}",
                    peer,
                    f"{seconds[peer]:.4f}",
                    f"{seconds[peer] / gpucd_seconds:.1f}x",
                ]
            )
    print_table(["Call", "gpucd, s", "Fastest peer", "Peer, s", "Speedup"], rows)
