import tracemalloc

import numpy as np
import pytest

from gpucd import Graph, compare_many, consensus, resolution_profile
from gpucd._backend import select_backend
from gpucd.detection import agreement
from gpucd.detection.agreement import compute_mean_correlation, sum_correlations
from gpucd.detection.profile import _find_optimal_ranges
from tests.graphs import build_cycle

GRAPH = Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3], device="cpu")


@pytest.mark.parametrize("shape", [(6, 9), (300, 2), (300, 9), (300, 301)])
def test_correlation_sums_equal_those_of_the_full_matrix(shape):
    runs, backend = np.random.default_rng(0).integers(3, size=shape, dtype=np.int32), select_backend("cpu")
    runs[0], runs[1:3], runs[3] = 0, np.arange(shape[1]), runs[4]
    matrix = compare_many(runs, runs, device="cpu")
    assert sum_correlations(backend, runs) == pytest.approx(matrix.sum(1), abs=1e-11)
    expected = matrix[np.triu_indices(len(runs), 1)].mean()
    assert compute_mean_correlation(backend, runs) == pytest.approx(expected, abs=1e-13)


def test_tangents_of_a_parabola_are_optimal_between_their_midpoints():
    points = np.random.default_rng(0).permutation(np.arange(1.0, 601).repeat(2))
    low, high = _find_optimal_ranges(-(points**2), -2 * points)
    assert low.tolist() == np.where(points == 1, 0, points - 0.5).tolist()
    assert high.tolist() == np.where(points == 600, np.inf, points + 0.5).tolist()


@pytest.mark.parametrize(
    "run",
    [
        lambda count: consensus(GRAPH, runs=count),
        lambda count: resolution_profile(GRAPH, [1], repeats=count),
        lambda count: _find_optimal_ranges(*np.random.default_rng(0).random((2, count))),
    ],
)
def test_memory_is_not_quadratic(run):
    run(2000)  # compiles the kernels, some of which only a large count uses
    peaks = []
    for count in (500, 2000):
        tracemalloc.start()
        try:
            run(count)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] < 5 * peaks[0]


def test_too_many_resolutions_are_refused_before_iteration():
    with pytest.raises(MemoryError, match="partitions"):
        resolution_profile(GRAPH, range(1, 10**9))


def test_optimal_ranges_equal_those_of_all_pairs_of_lines():
    rng = np.random.default_rng(0)
    for _ in range(300):
        intercepts, slopes = rng.integers(6, size=(2, rng.integers(1, 12))) / 8  # with ties of every kind
        for line, bounds in enumerate(np.transpose(_find_optimal_ranges(intercepts, slopes))):
            gaps = list(zip(intercepts[line] - intercepts, slopes[line] - slopes, strict=True))
            low = max([0, *(gap / slope_gap for gap, slope_gap in gaps if slope_gap < 0)])
            high = min([np.inf, *(gap / slope_gap for gap, slope_gap in gaps if slope_gap > 0)])
            is_dominated = low > high or any(gap < 0 == slope_gap for gap, slope_gap in gaps)
            np.testing.assert_array_equal(bounds, [np.nan] * 2 if is_dominated else [low, high])


def test_optimal_ranges_of_more_lines_than_all_pairs_would_allow():
    points = np.arange(1.0, 100_001)
    assert np.array_equal(_find_optimal_ranges(-(points**2), -2 * points)[1][:-1], points[:-1] + 0.5)


@pytest.mark.parametrize("function", ["consensus", "mean"])
def test_the_number_of_comparisons_is_linear_in_the_runs(monkeypatch, function):
    pair_counts = []

    def count_pairs(first, second, device):
        pair_counts[-1] += len(first) * len(second)
        return compare_many(first, second, device=device)

    monkeypatch.setattr(agreement, "compare_many", count_pairs)
    monkeypatch.setattr(agreement, "MAX_GROUP_RUNS", 32)
    for count in (64, 256):
        pair_counts.append(0)
        runs = np.random.default_rng(0).integers(3, size=(count, 40), dtype=np.int32)
        if function == "mean":
            assert abs(compute_mean_correlation(select_backend("cpu"), runs)) < 0.01
        else:
            consensus(build_cycle(40), runs)
    assert 0 < pair_counts[1] <= 4 * pair_counts[0]


def test_profiles_of_consecutive_seeds_share_no_run():
    ring = build_cycle(300)
    profiles = [resolution_profile(ring, [1], seed=seed) for seed in range(6)]
    assert len({profile.partitions[0].labels.tobytes() for profile in profiles}) == 6
