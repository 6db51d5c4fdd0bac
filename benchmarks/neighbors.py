"""Benchmark `Graph.from_points` against scikit-learn's exact search with the same number of threads."""

from functools import partial

import numpy as np

import gpucd
from benchmarks.harness import measure_best_times, print_table, time_call
from gpucd._backend.threads import get_thread_count

NEIGHBOR_COUNT = 15
TIMEOUT_SECONDS = 3  # after which a call is not repeated
CASES = (  # the points, the dimension, the metric, and scikit-learn's algorithm
    (100_000, 50, "euclidean", "brute"),
    (2_000, 64, "euclidean", "brute"),
    (1_000_000, 2, "euclidean", "kd_tree"),
    (10_000, 384, "cosine", "brute"),
)


def run_suite(repeats: int, scale: float = 1) -> None:
    from threadpoolctl import threadpool_limits

    header = ["Points", "Dimensions", "Metric", "gpucd, s", "scikit-learn", "scikit-learn, s", "Speedup"]
    warm_up_points = np.random.default_rng(0).normal(size=(300, 3))
    gpucd.Graph.from_points(warm_up_points)
    _search_with_scikit_learn(warm_up_points, "euclidean", "brute")  # loads the libraries to be limited
    with threadpool_limits(get_thread_count()):
        print_table(header, (_measure_row(repeats, int(count * scale), *case) for count, *case in CASES))


def _search_with_scikit_learn(points: np.ndarray, metric: str, algorithm: str):
    from sklearn.neighbors import NearestNeighbors

    job_count = None if algorithm == "brute" else get_thread_count()  # brute force uses OpenMP and BLAS
    search = NearestNeighbors(
        n_neighbors=NEIGHBOR_COUNT, metric=metric, algorithm=algorithm, n_jobs=job_count
    )
    return search.fit(points).kneighbors_graph()


def _measure_row(repeats: int, point_count: int, dimension: int, metric: str, algorithm: str) -> list[str]:
    points = np.random.default_rng(0).normal(size=(point_count, dimension))
    calls = {
        "gpucd": partial(gpucd.Graph.from_points, points, NEIGHBOR_COUNT, metric),
        "peer": partial(_search_with_scikit_learn, points, metric, algorithm),
    }
    (seconds, graph), (peer_seconds, expected) = map(time_call, calls.values())
    if (graph.to_scipy() != expected.maximum(expected.T)).nnz:
        raise AssertionError(f"The graphs of {point_count:,} points in {dimension} dimensions differ.")
    if repeats > 1 and peer_seconds < TIMEOUT_SECONDS:
        seconds, peer_seconds = measure_best_times(calls, repeats, TIMEOUT_SECONDS).values()
    times = f"{seconds:.3g}", algorithm, f"{peer_seconds:.3g}", f"{peer_seconds / seconds:.1f}x"
    return [f"{point_count:,}", str(dimension), metric, *times]
