"""ABCD's degrees, sizes and mixing, against its definition."""

import numpy as np
import pytest

from gpucd import models
from tests.models.test_stub_models import get_degrees, is_simple


def compute_distribution_distance(values, exponent, low, high):
    """Return the largest difference from the cumulative distribution of the truncated power law."""
    expected = np.cumsum(np.arange(low, high + 1.0) ** -exponent)
    actual = np.cumsum(np.bincount(values - low, minlength=len(expected)))
    return abs(actual / len(values) - expected / expected[-1]).max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("xi", [0.05, 0.3, 0.6, 1])
def test_degrees_sizes_and_mixing_match_the_parameters(xi, device):
    model = models.ABCD(1000, 2.5, 5, 30, 1.5, 60, 150, xi)
    for graph, truth in zip(*model.sample_many(10 if device == "cpu" else 1, 0, device), strict=True):
        degrees, labels = get_degrees(graph), truth.labels
        assert is_simple(graph) and degrees.min() == 5 and 28 <= degrees.max() <= 30
        assert compute_distribution_distance(degrees, 2.5, 5, 30) < 0.002
        assert truth.sizes.min() >= 60 and truth.sizes.max() <= 150
        rows, columns = graph.to_scipy().nonzero()
        volume_fractions = np.bincount(labels, degrees) / degrees.sum()
        expected_mixing = xi * (1 - volume_fractions @ volume_fractions)
        assert np.mean(labels[rows] != labels[columns]) == pytest.approx(expected_mixing, abs=0.015)
        assert (np.bincount(rows, labels[rows] != labels[columns]) <= np.ceil(xi * degrees) + 1).all()


@pytest.mark.filterwarnings("error")
def test_a_large_sample_follows_both_power_laws():
    graph, truth = models.ABCD(50_000, 2.2, 4, 100, 1.5, 20, 300, 0.4).sample(0)
    assert compute_distribution_distance(get_degrees(graph).clip(4), 2.2, 4, 100) < 0.002
    assert compute_distribution_distance(truth.sizes, 1.5, 20, 300) < 0.01
    required_sizes = 0.6 * get_degrees(graph) + 1
    assert (truth.sizes[truth.labels] >= required_sizes).all()


def test_a_community_keeps_its_share_of_the_background():
    graph, truth = models.ABCD(4000, 2.5, 6, 20, 0.5, 200, 2000, 0.5).sample(0)
    rows, columns = (truth.labels[ends] for ends in graph.to_scipy().nonzero())
    volumes = np.bincount(rows)
    assert np.bincount(rows, rows != columns) / volumes == pytest.approx(
        0.5 * (1 - volumes / volumes.sum()), abs=0.025
    )


def test_zero_xi_gives_disconnected_communities():
    assert models.measure(*models.ABCD(500, 2, 3, 15, 1, 30, 60, 0).sample(0)).mu == 0


def test_any_accepted_parameters_give_a_simple_graph_within_the_limits(recwarn):
    rng, valid_count = np.random.default_rng(0), 0
    for seed in range(200):
        n = int(rng.integers(4, 200))
        degree_limits, size_limits = (
            np.sort(rng.integers(1, n // 2 + 1, 2)),
            np.sort(rng.integers(1, n + 1, 2)),
        )
        xi = rng.choice([0, 1, rng.random(), rng.random()])
        try:
            model = models.ABCD(n, rng.uniform(0, 3), *degree_limits, 1.5, *size_limits, xi, strict=False)
        except ValueError as error:
            assert str(error).endswith(".")
            continue
        recwarn.clear()
        (graph, truth), valid_count = model.sample(seed), valid_count + 1
        assert is_simple(graph) and get_degrees(graph).max() <= degree_limits[1]
        assert size_limits[0] <= truth.sizes.min() <= truth.sizes.max() <= size_limits[1]
        assert recwarn.list or graph.n_edges >= 0.97 * model.edge_estimate
    assert valid_count > 50
