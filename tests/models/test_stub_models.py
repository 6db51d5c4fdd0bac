"""Stub matching, and LFR."""

import numpy as np
import pytest
from scipy import stats

from gpucd import models
from gpucd._backend import select_backend
from tests.graphs import measure_samples
from tests.models.test_model_statistics import are_binomial_counts, sample_edge_indicators


def get_degrees(graph):
    return np.diff(graph.to("cpu").csr.indptr)


def is_simple(graph):
    return select_backend("cpu").is_canonical(*graph.to("cpu").csr[:3])


@pytest.mark.parametrize(("stubs", "matchings"), [(4, 3), (6, 15), (8, 105)])
def test_all_matchings_are_equally_likely(stubs, matchings, device):
    samples = sample_edge_indicators(
        models.ConfigurationModel([1] * stubs), 40_000 if device == "cpu" else 1500, device
    )
    _, counts = np.unique(samples @ (1 << np.arange(samples.shape[1])), return_counts=True)
    assert len(counts) == matchings and stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize("stubs", [50, 226])
def test_all_partners_are_equally_likely(stubs):
    graphs = models.ConfigurationModel([1] * stubs).sample_batch(np.arange(20_000), select_backend("cpu"))
    codes = graphs.indices.reshape(-1, stubs) + stubs * np.arange(stubs)
    counts = np.bincount(codes.ravel(), minlength=stubs**2).reshape(stubs, -1)[np.triu_indices(stubs, 1)]
    assert are_binomial_counts(counts, 20_000, np.full(len(counts), 1 / (stubs - 1)))
    assert counts.var() / counts.mean() == pytest.approx(1, abs=0.15)


def test_the_configuration_model_erases_the_expected_edge_count(device):
    graphs, _ = models.ConfigurationModel([3] * 100).sample_many(200, 0, device)
    assert is_simple(graphs[7]) and get_degrees(graphs[7]).max() == 3
    erased_counts = [150 - graph.n_edges for graph in graphs]
    assert np.mean(erased_counts) == pytest.approx(2, abs=0.35)  # 1 loop, 1 parallel edge


def test_the_hierarchical_model_keeps_its_interiors(device):
    path = np.eye(4, k=1) + np.eye(4, k=-1)
    model = models.HierarchicalConfigurationModel.from_interiors([path, 1 - np.eye(3)], [1, 0, 0, 0, 0, 0, 1])
    for graph in model.sample_many(3, 0, device)[0]:
        edges = [(u, v) for u, v in np.argwhere(graph.to_scipy().toarray()).tolist() if u <= v]
        assert edges == [(0, 1), (0, 6), (1, 2), (2, 3), (4, 5), (4, 6), (5, 6)]


@pytest.mark.parametrize(
    ("sizes", "erased_fraction", "mixing"),
    [([7] * 14, 0.014, 0.284), (models.dfspl(3.5, 14, 98), 0.053, 0.234)],
)
def test_relaxed_caveman_matches_an_independent_simulation(sizes, erased_fraction, mixing, device):
    actual = measure_samples(
        models.RelaxedCaveman(sizes, 0.3).sample_batch(np.arange(150), select_backend(device))
    )
    assert (1 - 1 / actual.r).mean() == pytest.approx(erased_fraction, abs=0.004)
    assert actual.mu.mean() == pytest.approx(mixing, abs=0.008)


def test_relaxed_caveman_with_zero_mu_gives_cliques(device):
    graph, truth = models.RelaxedCaveman([4, 1, 3], 0).sample(0, device)
    assert models.measure(graph, truth) == (18 / 8, 0, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("tau", "gamma"), [(2, 1), (3, 2)])
@pytest.mark.parametrize("mu", [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8])
def test_lfr_matches_its_parameters(tau, gamma, mu, device):
    model = models.LFR(1000, 20, 50, tau, gamma, 50, 100, mu)
    for graph, truth in zip(*model.sample_many(20 if device == "cpu" else 1, 0, device), strict=True):
        rows, columns = graph.to_scipy().nonzero()
        external_degrees = np.bincount(rows, truth.labels[rows] != truth.labels[columns])
        degrees = get_degrees(graph)
        assert is_simple(graph) and graph.csr.loops is None
        assert degrees.mean() == pytest.approx(20, rel=0.03) and 45 <= degrees.max() <= 50
        assert external_degrees.sum() / degrees.sum() == pytest.approx(mu, abs=0.02)
        assert np.quantile(abs(external_degrees - mu * degrees), 0.98) <= 1
        assert truth.sizes.min() >= 50 and truth.sizes.max() <= 100


@pytest.mark.filterwarnings("error")
def test_lfr_matches_both_exponents_and_shuffles_degrees():
    graph, truth = models.LFR(100_000, 10, 100, 2.5, 1.5, 100, 400, 0.3).sample(0)
    for values, bins, exponent in (
        (get_degrees(graph), np.array([8, 16, 32, 64]), 2.5),
        (truth.sizes, np.array([100, 160, 250, 400]), 1.5),
    ):
        density = np.histogram(values, bins - 0.5)[0] / np.diff(bins)
        slope = np.polyfit(np.log((bins[:-1] - 0.5) * (bins[1:] - 0.5)) / 2, np.log(density), 1)[0]
        assert -slope == pytest.approx(exponent, abs=0.1)
    assert abs(np.corrcoef(get_degrees(graph), np.arange(100_000))[0, 1]) < 0.02
    assert models.measure(graph, truth)[:2] == pytest.approx((10, 0.3), rel=0.005)


def test_lfr_terminates_and_warns_exactly_when_outside_tolerance(recwarn):
    rng, valid_count = np.random.default_rng(0), 0
    for seed in range(400):
        n = int(rng.integers(4, 300))
        max_degree, (low, high) = rng.integers(1, n), np.sort(rng.integers(1, n // 2 + 1, 2))
        degree, mu = rng.uniform(1, max_degree), rng.choice([0, 1, rng.random(), rng.random()])
        try:
            model = models.LFR(n, degree, max_degree, *rng.uniform(1, 3, 2), low, high, mu, strict=False)
        except ValueError as error:
            assert str(error).endswith(".")
            continue
        recwarn.clear()
        graph, truth = model.sample(seed)
        actual, valid_count = models.measure(graph, truth), valid_count + 1
        assert is_simple(graph) and low <= truth.sizes.min() <= truth.sizes.max() <= high and len(truth) == n
        is_within_tolerance = abs(actual.mu - mu) <= 0.02 and abs(actual.degree / degree - 1) <= 0.03
        assert is_within_tolerance != bool(recwarn.list)
    assert valid_count > 50
