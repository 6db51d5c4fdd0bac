"""The validity of the p-values, the tests of clusters, and the early stops."""

from itertools import permutations

import numpy as np
import pytest

import gpucd
from benchmarks import families
from gpucd import models
from gpucd._utils.progress import ignore_progress
from gpucd.assessment.cluster_tests import bound_split
from gpucd.assessment.moments import WeightSums, compute_gamma_moments
from gpucd.assessment.null_model import NullModel, compute_core_degrees
from gpucd.assessment.p_values import DrawPlan, compute_p_value, draw_sequentially


def compute_gamma(matrix, labels, singletons):
    membership = np.eye(labels.max() + 1)[labels]
    sizes = membership.sum(axis=0)
    kappa = membership.T @ matrix @ membership / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    return (
        kappa.diagonal()[sizes > (singletons == "exclude")].mean()
        - kappa[np.triu_indices(len(sizes), 1)].mean()
    )


@pytest.mark.parametrize("singletons", ["exclude", "zero"])
@pytest.mark.parametrize("labels", [[0, 0, 1], [0, 0, 0, 1, 1, 2]])
def test_weighted_gamma_and_its_moments_match_enumeration(labels, singletons, device):
    labels, upper = np.array(labels), np.triu(np.random.default_rng(0).random((len(labels),) * 2), 1)
    matrix = 7 * (upper + upper.T)
    graph = gpucd.Graph(matrix, device=device)
    gammas = [compute_gamma(matrix, np.array(order), singletons) for order in set(permutations(labels))]
    with graph.backend.activate():
        moments = compute_gamma_moments(WeightSums.from_graph(graph), np.bincount(labels), singletons)
    assert np.multiply(moments, matrix.max()) == pytest.approx([np.mean(gammas), np.std(gammas)])
    with_loops = gpucd.densities(
        matrix + 50 * np.eye(len(labels)), labels, singletons=singletons, device=device
    )
    assert with_loops.weighted.gamma == pytest.approx(compute_gamma(matrix, labels, singletons))
    assert with_loops.weighted.density == pytest.approx(matrix[np.triu_indices(len(labels), 1)].mean())


def test_weighted_blocks_of_a_full_matrix_are_significant():
    graph, truth, _ = families.sample_weighted_blocks(100, 0)
    result = gpucd.assess(graph, truth, shuffles=19, null_graphs=19)
    assert result.significant and not result.inequalities_hold and result.label_p_value == 1
    assert (result.clusters["p_value"] < 1e-6).all() and result.indistinct_pairs.empty


def test_sequential_p_values_are_valid_and_independent_of_batches():
    plan, p_values, counts = DrawPlan(99, 0.05, True), [], []
    for observed, *values in np.random.default_rng(0).random((2000, 100)):
        sample = lambda jobs, _, values=values: np.array(values[jobs])  # noqa: E731
        draws = draw_sequentially(sample, observed, plan, 12, ignore_progress)
        assert len(draws) == len(draw_sequentially(sample, observed, plan, 99, ignore_progress))
        p_values.append(compute_p_value(draws, observed))
        counts.append(len(draws))
        assert (p_values[-1] <= 0.05) == (compute_p_value(np.array(values), observed) <= 0.05)
    assert all(np.mean(np.array(p_values) <= level) <= level + 0.02 for level in (0.05, 0.2, 0.5))
    assert np.mean(counts) < 25


def test_split_bound_exceeds_the_tail_of_random_pairings():
    stubs = np.random.default_rng(0).permuted(np.tile(np.arange(120) < 40, (20_000, 1)), axis=1)
    cuts, limits = (stubs[:, ::2] != stubs[:, 1::2]).sum(axis=1), np.arange(10, 26, 2)
    bounds = np.exp(bound_split(10, 30, 40, 120, limits, 1, False))
    assert ((cuts[:, None] <= limits).mean(axis=0) <= bounds).all() and bounds[0] < 1e-3


@pytest.mark.parametrize("block_density", [0.3, 1])
def test_only_the_real_block_passes(block_density):
    for seed in range(4):
        graph, is_block, _ = families.sample_block_in_noise(seed, block_density)
        result = gpucd.assess(graph, gpucd.leiden(graph), shuffles=19, null_graphs=1, alpha=0.5)
        block = np.bincount(result.partition.labels[is_block]).argmax()
        assert np.flatnonzero(result.cluster_p_values <= 0.05).tolist() == [block]


def test_parts_of_one_block_are_not_distinct():
    graph, truth = models.PlantedPartition([90, 90], 0.3, 0.01).sample(0)
    parts = truth.labels * 3 + np.arange(180) % 3
    pairs = gpucd.assess(graph, parts, shuffles=19, null_graphs=19).indistinct_pairs
    assert len(pairs) == 6 and (pairs["first"] // 3 == pairs["second"] // 3).all()


def test_core_degrees_match_networkx():
    nx = pytest.importorskip("networkx")
    for seed in range(10):
        graph = models.ErdosRenyi(200, 0.008).sample(seed)[0]
        core = nx.k_core(graph.to_networkx(), 2)
        assert compute_core_degrees(graph).tolist() == [len(core[v]) if v in core else 0 for v in range(200)]


def test_null_weights_stay_tied_to_the_degrees():
    graph = families.sample_normalized_noise(0).graph
    batch, degrees = NullModel(graph, 0).sample(np.arange(1)), graph.degrees
    expected = (np.repeat(degrees, degrees) * degrees[batch.level.neighbors]) ** -0.5
    assert np.corrcoef(batch.arc_weights.astype(float), expected)[0, 1] > 0.98


@pytest.mark.parametrize(("p_out", "null_count", "shuffle_count"), [(0.002, 2, 999), (0.03, 0, 19)])
def test_bounds_decide_large_graphs(p_out, null_count, shuffle_count):
    graph, truth = models.PlantedPartition([100] * 20, 0.22 if null_count else 0.6, p_out).sample(0)
    result = gpucd.assess(graph, truth)
    assert (len(result.null_modularities), len(result.shuffled_gammas)) == (null_count, shuffle_count)
    assert result.significant and result.null_p_value < 1e-6 and "p <= " in " ".join(str(result).split())


def test_large_noise_stops_early():
    graph = models.ErdosRenyi(3000, 0.005).sample(0)[0]
    result = gpucd.assess(graph, gpucd.louvain(graph), shuffles=19)
    assert not result.significant and len(result.null_modularities) < 19 and result.null_p_value > 0.05
