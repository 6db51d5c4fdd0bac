import json
from itertools import combinations, product

import numpy as np
import pytest

import gpucd
from gpucd import bounds

LECTURE_EDGES = [0, 0, 1, 2, 3, 3, 4, 4, 5], [1, 2, 2, 3, 4, 5, 5, 6, 6]
DISTANCES = "rand_distance", "jaccard_distance", "correlation_distance"


def test_golden_values_for_scalars_and_arrays(shared_data):
    cases = json.loads((shared_data.parent / "papers/golden.json").read_text())["theorem_9"]
    settings = np.array([[case[name]["value"] for name in bounds.Setting._fields] for case in cases])
    formulas = {
        "cc_graph_truth": bounds.truth_correlation,
        "valid_bound": bounds.correlation_bound,
        "mu_threshold": lambda p_g, p_t, mu: bounds.mixing_threshold(p_g, p_t),
        "corollary_1_limit": lambda p_g, p_t, mu: bounds.sparse_limit(p_t / p_g, mu),
    }
    for name, formula in formulas.items():
        expected = [case[name]["value"] if isinstance(case[name], dict) else case[name] for case in cases]
        scalar_values = [formula(*setting) for setting in settings.tolist()]
        assert all(type(value) is float for value in scalar_values)
        assert scalar_values == pytest.approx(expected, abs=1e-12)
        assert formula(*settings.T) == pytest.approx(expected, abs=1e-12)


def test_measured_settings(device):
    setting = bounds.measure(gpucd.Graph.from_edges(*LECTURE_EDGES, device=device), list("aaabbbb"))
    assert setting == pytest.approx((3 / 7, 3 / 7, 1 / 9), abs=1e-15)
    assert bounds.correlation_bound(*setting) == pytest.approx(193 / 648, abs=1e-12)
    cycle = gpucd.Graph.from_edges([0, 1, 2, 0], [1, 2, 3, 3], device=device)
    assert bounds.correlation_bound(*bounds.measure(cycle, [0, 1, 0, 1])) == -1
    for quality in ("correlation", "rand_distance", "modularity", "conductance"):
        assert bounds.assumption_holds(cycle, [0, 1, 0, 1], [0, 0, 1, 1], quality)
        assert not bounds.assumption_holds(cycle, [0, 0, 1, 1], [0, 1, 0, 1], quality)


def compute_distance(name, x, y):
    if name == "correlation_distance":
        return np.arccos(np.clip(np.corrcoef(x, y)[0, 1], -1, 1)) / np.pi
    return (x != y).sum() / (len(x) if name == "rand_distance" else (x | y).sum())


@pytest.mark.parametrize("name", DISTANCES)
def test_distance_bound_holds_for_every_sufficient_candidate(name):
    u, v = np.array(list(combinations(range(6), 2))).T
    candidates = {tuple(c[u] == c[v]) for c in map(np.array, product(range(3), repeat=6)) if c.std()}
    rng, truth, checked_count = np.random.default_rng(0), np.array([0, 0, 0, 1, 1, 2]), 0
    is_intra = truth[u] == truth[v]
    for _ in range(15):
        is_edge = is_intra ^ (rng.random(15) < 0.2)
        setting = bounds.measure(gpucd.Graph.from_edges(u[is_edge], v[is_edge], n=6), truth)
        bound = bounds.distance_bound(*setting, name)
        assert bound == pytest.approx(2 * compute_distance(name, is_edge, is_intra), abs=1e-7)
        for candidate in map(np.array, candidates):
            if compute_distance(name, is_edge, candidate) <= bound / 2:
                checked_count += 1
                assert compute_distance(name, is_intra, candidate) <= bound + 1e-7
    assert checked_count > 20


def test_correlation_bound_is_zero_at_mixing_threshold():
    p_g, p_t = np.array([[0.05], [0.06]]), np.array([0.05, 0.06, 0.08])
    assert bounds.correlation_bound(p_g, p_t, bounds.mixing_threshold(p_g, p_t)) == pytest.approx(
        np.zeros((2, 3)), abs=1e-12
    )


def test_rand_bound_condition():
    assert bounds.rand_bound_helps(0.1, 0.1, [0.24, 0.25, 0.26]).tolist() == [True, False, False]
    assert bounds.planted_rand_bound_helps(10, 10, 0.8, 0.02) is True
    p_in, p_out = np.random.default_rng(0).random((2, 500)) * [[1], [0.05]]
    p_t = 9 / 99
    p_g = p_in * p_t + p_out * (1 - p_t)
    is_informative = bounds.planted_rand_bound_helps(10, 10, p_in, p_out)
    assert 0 < is_informative.sum() < 500
    assert (is_informative == bounds.rand_bound_helps(p_g, p_t, 1 - p_in * p_t / p_g)).all()


def test_is_sufficient_tolerates_only_rounding_error():
    assert bounds.is_sufficient([0.3, 0.29, 0.4, np.nan], 0.1 + 0.2).tolist() == [True, False, True, False]


def test_invalid_input_raises():
    assert np.isnan(bounds.correlation_bound(0.1, 0.1, np.nan))
    with pytest.raises(ValueError, match=r"mu must be in \[0, 1\]; got 20"):
        bounds.correlation_bound(0.1, 0.1, [0.1, 20])
    with pytest.raises(ValueError, match="No graph has"):
        bounds.correlation_bound(0.5, 0.1, 0.1)
    with pytest.raises(ValueError, match="index must be one of correlation_distance"):
        bounds.distance_bound(0.1, 0.1, 0.1, "rand")
    with pytest.raises(ValueError, match="weight=None"):
        bounds.measure(gpucd.Graph.from_edges([0, 1], [1, 2], [1, 2]), [0, 0, 1])
