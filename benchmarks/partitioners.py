"""Benchmark `label_propagation` against NetworKit's PLP, and `spectral` against SciPy and scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse.linalg

import gpucd
from benchmarks import inputs
from benchmarks.detection import convert_to_networkit
from benchmarks.harness import compute_geometric_mean, measure_best_times, print_table

WEAK_SETTINGS = (10, 0.43), (10, 0.5), (10, 0.55), (4, 0.3), (4, 0.4), (2, 0.25)  # blocks and mixing


def create_weak_model(block_count: int, mixing: float, n: int = 20_000) -> gpucd.models.PlantedPartition:
    """Return a model with equal blocks and the mean degree 10."""
    size = n // block_count
    internal_probability, external_probability = 10 * (1 - mixing) / (size - 1), 10 * mixing / (n - size)
    return gpucd.models.PlantedPartition([size] * block_count, internal_probability, external_probability)


def cluster_with_scipy(graph: gpucd.Graph, count: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    degrees = graph.degrees
    r = np.sqrt(degrees @ degrees / degrees.sum() - 1)
    matrix = scipy.sparse.diags_array(r * r - 1 + degrees) - r * graph.to_scipy()
    vectors = scipy.sparse.linalg.eigsh(matrix, count, which="SA", tol=1e-3)[1]
    return KMeans(count, n_init=1, random_state=0).fit_predict(vectors)


def generate_propagation_rows(repeats: int) -> Iterator[list[str]]:
    from networkit.community import PLP

    ratios = []
    for name, create_graph in inputs.get_graph_factories().items():
        graph = create_graph()
        peer_graph = convert_to_networkit(graph)
        calls = {
            "gpucd": lambda graph=graph: gpucd.label_propagation(gpucd.Graph(graph)),
            "PLP": lambda peer_graph=peer_graph: PLP(peer_graph).run(),
        }
        qualities = calls["gpucd"]().quality, gpucd.score(graph, calls["PLP"]().getPartition().getVector())
        times = measure_best_times(calls, repeats)
        ratios.append(times["PLP"] / times["gpucd"])
        yield [name, f"{graph.n_edges:,}", f"{ratios[-1]:.1f}x", *(f"{value:.3f}" for value in qualities)]
    yield ["**mean**", "", f"{compute_geometric_mean(ratios):.1f}x", "", ""]


def generate_spectral_rows(repeats: int) -> Iterator[list[object]]:
    for block_count, mixing in WEAK_SETTINGS:
        graph, truth = create_weak_model(block_count, mixing).sample(0)
        calls = [partial(gpucd.spectral, graph, count) for count in (None, block_count)]
        calls.append(partial(cluster_with_scipy, graph, block_count))
        scores = [f"{gpucd.compare(truth, call()):.2f}" for call in calls]
        times = measure_best_times({str(index): call for index, call in enumerate(calls)}, repeats).values()
        yield [block_count, mixing, *(f"{a} in {b:.2f} s" for a, b in zip(scores, times, strict=True))]


def run_suite(repeats: int) -> None:
    header = ["graph", "edges", "label_propagation vs PLP", "Q", "PLP's Q"]
    print_table(header, generate_propagation_rows(repeats))
    header = ["blocks", "mixing", "spectral", "spectral, given the count", "SciPy, given the count"]
    print_table(header, generate_spectral_rows(repeats))
