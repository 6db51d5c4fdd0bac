"""Statistical tests that the samplers follow the distributions of their models."""

import numpy as np
import pytest
from scipy import sparse, stats

from gpucd import models
from gpucd._backend import select_backend
from gpucd.models import patches, portable_math
from tests.graphs import measure_samples

SIGNIFICANCE_LEVEL = 1e-4  # for each family of comparisons


def sample_edge_indicators(model, count, device="cpu"):
    """Return a 0/1 matrix with one row per sample and one column per vertex pair."""
    backend, n = select_backend(device), model.n_vertices
    batch = model.sample_batch(np.arange(count), backend)
    indptr, indices = backend.to_host(batch.indptr), backend.to_host(batch.indices)
    matrices = sparse.csr_array((np.ones(len(indices), np.int8), indices, indptr), (count * n, n))
    matrices = matrices.toarray().reshape(count, n, n)
    assert (matrices == matrices.transpose(0, 2, 1)).all() and not matrices.diagonal(0, 1, 2).any()
    return matrices[:, *np.triu_indices(n, 1)]


def are_binomial_counts(counts, trials, p):
    tails = np.minimum(stats.binom.cdf(counts, trials, p), stats.binom.sf(counts - 1, trials, p))
    return tails.min() > SIGNIFICANCE_LEVEL / (2 * len(p))


def has_expected_frequencies(samples, p):
    deviation, standard_deviation = (
        samples.sum() - len(samples) * p.sum(),
        np.sqrt(len(samples) * (p * (1 - p)).sum()),
    )
    return (
        are_binomial_counts(samples.sum(axis=0), len(samples), p)
        and abs(deviation) <= 4.5 * standard_deviation
    )


def has_independent_pairs(samples, p):
    upper = np.triu_indices(len(p), 1)
    joint_counts = samples.T.astype(np.float32) @ samples.astype(np.float32)
    return are_binomial_counts(joint_counts[upper], len(samples), np.outer(p, p)[upper])


def get_pair_probabilities(matrix):
    return np.minimum(matrix, 1)[np.triu_indices(len(matrix), 1)]


def expand_block_matrix(matrix, sizes):
    return np.repeat(np.repeat(np.asarray(matrix, float), sizes, 0), sizes, 1)


def compute_plsbm_probabilities(sizes, alpha, x_in, beta, x_out):
    t = np.array(sizes, float)
    total = (t ** (beta + 1)).sum()
    matrix = x_out / (1 - ((t ** (beta + 1) / total) ** 2).sum()) * np.outer(t, t) ** beta / total
    np.fill_diagonal(matrix, x_in * t**alpha / np.maximum(t - 1, 1))
    return expand_block_matrix(matrix, sizes)


SIZES = [3, 11, 1, 5]
WEIGHTS = np.array([1, 30, 2, 0, 0.5, 3, 25, 1, 1, 4, 0.1, 2, 9, 1, 6, 0.7, 2, 12, 0.3, 1])
BLOCK_MATRIX = np.array([[1, 0.1, 0, 0.4], [0.1, 0.6, 1, 0], [0, 1, 0.3, 0.05], [0.4, 0, 0.05, 0]])
CHUNG_LU = np.outer(WEIGHTS, WEIGHTS) / WEIGHTS.sum()
SAME_COMMUNITY = expand_block_matrix(np.eye(4), SIZES)
SPLSBM_SCALE = 3 * 20 / (np.array(SIZES) ** 1.5).sum()
CASES = {
    "never": (lambda: models.ErdosRenyi(6, 0), np.zeros((6, 6))),
    "always": (lambda: models.ErdosRenyi(13, 1), np.ones((13, 13))),
    "rare": (lambda: models.ErdosRenyi(20, 0.01), np.full((20, 20), 0.01)),
    "several chunks": (lambda: models.ErdosRenyi(20, 0.8), np.full((20, 20), 0.8)),
    "planted": (lambda: models.PlantedPartition(SIZES, 0.7, 0.1), 0.1 + 0.6 * SAME_COMMUNITY),
    "sbm": (lambda: models.SBM(SIZES, BLOCK_MATRIX), expand_block_matrix(BLOCK_MATRIX, SIZES)),
    "chung-lu": (lambda: models.ChungLu(WEIGHTS, strict=False), CHUNG_LU),
    "dcsbm": (
        lambda: models.DCSBM(SIZES, WEIGHTS, sparse.coo_array(3 * BLOCK_MATRIX), strict=False),
        CHUNG_LU * expand_block_matrix(3 * BLOCK_MATRIX, SIZES),
    ),
    "ilfr": (
        lambda: models.ILFR(SIZES, WEIGHTS, 0.3, strict=False),
        0.3 * CHUNG_LU + 0.7 * SAME_COMMUNITY * np.outer(WEIGHTS, WEIGHTS) / (SAME_COMMUNITY @ WEIGHTS),
    ),
    "clipped plsbm": (
        lambda: models.PLSBM(SIZES, 0.4, 2, 0.8, 1.5, strict=False),
        compute_plsbm_probabilities(SIZES, 0.4, 2, 0.8, 1.5),
    ),
    "splsbm": (
        lambda: models.SPLSBM(SIZES, 3, 3, 0.4, 3),
        compute_plsbm_probabilities(SIZES, 0.5, 0.6 * SPLSBM_SCALE, 0.5, 0.4 * SPLSBM_SCALE),
    ),
}


@pytest.mark.filterwarnings("ignore:PLSBM clips")
@pytest.mark.parametrize("case", CASES)
def test_pairs_are_joined_independently_with_their_probabilities(case, device):
    create_model, matrix = CASES[case]
    samples = sample_edge_indicators(create_model(), 20_000 if device == "cpu" else 500, device)
    assert has_expected_frequencies(samples, get_pair_probabilities(matrix))
    assert has_independent_pairs(samples, get_pair_probabilities(matrix))


@pytest.mark.parametrize("case", ["chung-lu", "dcsbm", "ilfr", "splsbm"])
def test_fine_patches_and_chunks_preserve_the_distribution(case, monkeypatch):
    monkeypatch.setattr(patches, "_MAX_EXTRA_CANDIDATES", 0.3)
    monkeypatch.setattr(patches, "CANDIDATES_PER_CHUNK", 2)
    create_model, matrix = CASES[case]
    samples = sample_edge_indicators(create_model(), 20_000)
    assert has_expected_frequencies(samples, get_pair_probabilities(matrix)) and has_independent_pairs(
        samples, get_pair_probabilities(matrix)
    )


def test_poisson_draws_fail_the_frequency_test(device, monkeypatch):
    monkeypatch.setattr(patches, "compute_hazard", lambda p: p)  # joins with probability 1 - exp(-p)
    assert not has_expected_frequencies(
        sample_edge_indicators(models.ErdosRenyi(20, 0.2), 500, device), np.full(190, 0.2)
    )


def test_a_bias_of_one_percent_fails_the_frequency_test():
    assert not has_expected_frequencies(
        sample_edge_indicators(models.ChungLu(1.01 * WEIGHTS, strict=False), 20_000),
        get_pair_probabilities(CHUNG_LU),
    )


def test_chunks_that_share_a_stream_fail_the_independence_test():
    samples, p = np.tile(sample_edge_indicators(models.ErdosRenyi(10, 0.3), 500), 2), np.full(90, 0.3)
    assert has_expected_frequencies(samples, p) and not has_independent_pairs(samples, p)


def test_successive_seeds_are_independent():
    samples = sample_edge_indicators(models.ErdosRenyi(8, 0.4), 40_000).reshape(-1, 56)
    assert has_independent_pairs(samples, np.full(56, 0.4))


def test_the_portable_functions_match_numpy():
    p = np.concatenate([np.geomspace(1e-300, 0.5, 500), 1 - np.geomspace(1e-15, 0.9, 500)])
    np.testing.assert_allclose(portable_math.compute_hazard(p), -np.log1p(-p), rtol=2e-15)
    np.testing.assert_allclose(
        portable_math.power(np.arange(1, 1e5), -2.7), np.arange(1, 1e5) ** -2.7, rtol=2e-14
    )


@pytest.mark.parametrize(
    ("model", "degree", "mu"),
    [
        (models.SPLSBM(models.dfspl(3.5, 7, 50), 3.5, 3, 0.3, 7), 7, 0.3),
        (models.SPLSBM(models.dfspl(3.5, 14, 98), 3.5, 3, 0.5, 8), 8, 0.5),
        (models.GirvanNewman(0.25), 16, 0.25),
    ],
)
def test_degree_and_mixing_match_the_parameters(model, degree, mu, device):
    count = 5000 if device == "cpu" else 60
    actual = measure_samples(model.sample_batch(np.arange(count), select_backend(device)))
    edges = count * model.n_vertices * degree / 2
    assert actual.degree.mean() == pytest.approx(degree, rel=4 / edges**0.5)
    assert np.average(actual.mu, weights=actual.degree) == pytest.approx(mu, abs=2 / edges**0.5)


def test_the_three_power_laws_of_plsbm(device):
    gamma, alpha, beta = 2.9, 0.6, 0.3
    sizes = models.dfspl(gamma, *((20_000, 400_000) if device == "cpu" else (500, 10_000)))
    graph, truth = models.PLSBM(sizes, alpha, 1.2, beta, 0.8).sample(0, device)
    arcs = graph.to_scipy().tocoo()
    a, b = truth.labels[arcs.row], truth.labels[arcs.col]
    for is_counted, exponent in ((a == b, alpha + 1), (a != b, beta + 1)):
        totals = np.bincount(a[is_counted], minlength=len(sizes))
        distinct = np.unique(sizes[sizes < 0.02 * sizes.sum()])  # the laws hold for small communities
        means = [totals[sizes == size].mean() for size in distinct]
        assert np.polyfit(np.log(distinct), np.log(means), 1)[0] == pytest.approx(exponent, abs=0.05)


def test_degrees_have_the_exponent_tau(device):
    gamma, tau = 3.8, 4
    sizes = models.dfspl(gamma, *((10_000, 300_000) if device == "cpu" else (400, 12_000)))
    graph, _ = models.SPLSBM(sizes, gamma, tau, 0.3, 20).sample(0, device)
    degrees = np.diff(graph.to("cpu").csr.indptr)
    thresholds = np.geomspace(30, 130 if device == "cpu" else 60, 12)
    tail = [(degrees > threshold).mean() for threshold in thresholds]
    assert 1 - np.polyfit(np.log(thresholds), np.log(tail), 1)[0] == pytest.approx(tau, abs=0.35)


def test_pareto_samples():
    assert stats.kstest(models.pareto(2.5, 20_000, 3, seed=0), stats.pareto(1.5, scale=3).cdf).pvalue > 0.001


def test_random_partitions_are_uniform():
    samples = [models.random_partition([2, 1, 2], seed).labels for seed in range(1500)]
    distinct, counts = np.unique(samples, axis=0, return_counts=True)
    assert len(distinct) == 15 and stats.chisquare(counts).pvalue > 0.001
