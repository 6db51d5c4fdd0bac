"""Input graphs for the CPU benchmarks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import gpucd
from gpucd.benchmark.inputs import create_mesh_graph, create_planted_graph

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data" / "large"


def build_planted_graph(
    edge_count: int, community_size: int, device: str = "cpu", degree: int = 20, mixing: float = 0.3
) -> gpucd.Graph:
    """Return the "shuffled" graph of `gpucd benchmark`: equal-sized communities with shuffled vertex ids."""
    return create_planted_graph(edge_count, community_size, device, degree, mixing)


def build_knn_graph(vertex_count: int, device: str = "cpu", neighbor_count: int = 15) -> gpucd.Graph:
    """Return the kNN graph of a mixture of 30 Gaussians in 8 dimensions, with Gaussian kernel weights."""
    from scipy.spatial import KDTree

    rng = np.random.default_rng(0)
    centers = 1.5 * rng.normal(size=(30, 8))
    points = centers[rng.integers(30, size=vertex_count)] + rng.normal(size=(vertex_count, 8))
    distances, neighbors = (
        array[:, 1:] for array in KDTree(points).query(points, neighbor_count + 1, workers=-1)
    )
    weights = np.exp(-((distances / distances.mean(axis=1, keepdims=True)) ** 2))
    columns = np.repeat(np.arange(vertex_count), neighbor_count), neighbors.ravel(), weights.ravel()
    return gpucd.Graph.from_edges(*columns, n=vertex_count, duplicates="max", device=device)


def build_rmat_graph(edge_count: int, device: str = "cpu") -> gpucd.Graph:
    """Return a Graph500 R-MAT graph, which has high-degree hubs."""
    rng = np.random.default_rng(2)
    bit_count = max(edge_count // 16, 2).bit_length()
    sources, targets = np.zeros((2, edge_count), np.int32)
    for _ in range(bit_count):
        samples = rng.random(edge_count, np.float32)
        quadrants = np.searchsorted(np.float32([0.57, 0.76, 0.95]), samples).astype(np.int32)
        sources, targets = 2 * sources + (quadrants >> 1), 2 * targets + (quadrants & 1)
    return gpucd.Graph.from_edges(sources, targets, n=1 << bit_count, duplicates="max", device=device)


def get_graph_factories() -> dict[str, Callable[[], gpucd.Graph]]:
    """Return factories for the real graphs in `DATA_DIRECTORY`, if any, and for the generated graphs."""
    real_graphs = {
        path.name.removesuffix(".edges.gz"): partial(gpucd.read_graph, path, device="cpu")
        for path in sorted(DATA_DIRECTORY.glob("*.edges.gz"))
    }
    return real_graphs | {
        "knn-weighted": partial(build_knn_graph, 100_000),
        "planted-1M": partial(build_planted_graph, 10**6, 1000),
        "planted-10M": partial(build_planted_graph, 10**7, 1000),
    }


def build_triangle_graph(edge_count: int) -> gpucd.Graph:
    """Return a graph of disjoint triangles."""
    sources = np.arange(edge_count // 3 * 3, dtype=np.int32)
    return gpucd.Graph.from_edges(sources, sources - sources % 3 + (sources + 1) % 3, device="cpu")


def build_dense_graph(edge_count: int) -> gpucd.Graph:
    """Return a graph of four blocks with a density of about 0.5."""
    return gpucd.models.PlantedPartition([max(int(edge_count**0.5) // 2, 2)] * 4, 0.7, 0.43).sample(0, "cpu")[
        0
    ]


def get_shape_factories(edge_count: int) -> dict[str, Callable[[], gpucd.Graph]]:
    """Return factories for untuned graph shapes, with about `edge_count` edges each."""
    return {
        "weighted kNN": partial(build_knn_graph, edge_count // 22, neighbor_count=30),
        "grid": partial(create_mesh_graph, edge_count),
        "R-MAT": partial(build_rmat_graph, edge_count),
        "triangles": partial(build_triangle_graph, edge_count),
        "dense": partial(build_dense_graph, edge_count),
        "weakly planted": partial(build_planted_graph, edge_count, 50, degree=12, mixing=0.6),
    }
