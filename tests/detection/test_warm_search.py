"""The searches on large graphs, which continue from earlier runs. Small graphs take their path here."""

import numpy as np
import pytest

from gpucd import Graph, Partition, Quality, compare, detect_many, leiden, louvain, score
from gpucd._engine import merge_communities, merging, stack_graphs
from gpucd._engine.search import Search
from gpucd.detection import warm_start
from gpucd.similarity import PAIR_INDICES
from tests.graphs import (
    build_clique,
    build_cycle,
    build_irregular,
    build_planted,
    build_star,
    count_components,
)

pytestmark = pytest.mark.filterwarnings("ignore:(No resolution gave|This partition has)")
INDICES = [name for name, index in PAIR_INDICES.items() if index.optimisable]


@pytest.fixture
def warm(monkeypatch):
    monkeypatch.setattr(warm_start, "MAX_COLD_ARCS", 0)


@pytest.fixture
def cycles(monkeypatch):
    """The job indices of each call of Search.run_cycle."""
    calls, run_cycle = [], Search.run_cycle
    monkeypatch.setattr(
        Search, "run_cycle", lambda *args, **fields: calls.append(args[1]) or run_cycle(*args, **fields)
    )
    return calls


def assert_connected(graph, labels):
    assert count_components(graph, labels) == labels.max() + 1


@pytest.mark.parametrize("quality", INDICES)
def test_each_index_is_near_that_of_the_exhaustive_series(monkeypatch, quality):
    for size, degree, mixing in [(8, 8, 0.2), (40, 16, 0.3), (150, 40, 0.05)]:
        graph, truth = build_planted(600, size, degree, mixing)
        expected = leiden(graph, quality).quality
        with monkeypatch.context() as patch:
            patch.setattr(warm_start, "MAX_COLD_ARCS", 0)
            actual = leiden(graph, quality).quality
        sign = -1 if PAIR_INDICES[quality].lower_is_better else 1
        assert sign * (actual - expected) >= -0.01 * abs(expected)
        assert sign * (actual - score(graph, truth, quality)) >= -1e-12


@pytest.mark.parametrize("degree", [6, 16])
def test_heavy_tailed_weights_converge_to_a_high_penalty(monkeypatch, degree):
    graph = build_planted(3000, 50, degree, 0.3, weights="real")[0]
    expected = leiden(graph, "correlation").quality
    monkeypatch.setattr(warm_start, "MAX_COLD_ARCS", 0)
    assert leiden(graph, "correlation").quality >= 0.99 * expected


def test_large_sparse_communities_win_where_they_correlate_best(warm):
    graph, truth = build_planted(3000, 1000, 60, 0.02)
    assert compare(leiden(graph, "correlation"), truth) == 1


@pytest.mark.parametrize("options", [{"quality": "correlation"}, {"quality": "jaccard"}, 5, 70, 300])
def test_a_search_on_a_large_graph_takes_few_cycles(cycles, options):
    graph = build_planted(12_000, 200, 10, 0.3)[0]
    leiden(graph)
    default_count = len(cycles)
    leiden(graph, **options if isinstance(options, dict) else {"n_communities": options})
    assert sum(map(len, cycles[default_count:])) <= 6 * default_count


@pytest.mark.parametrize("weights", ["none", "whole", "real"])
@pytest.mark.parametrize("count", [2, 7, 25])
def test_a_count_below_the_default_adds_at_most_two_cycles(cycles, weights, count):
    graph = build_planted(9000, 300, 16, 0.2, weights=weights)[0]
    assert leiden(graph).n_communities > count
    default_count = len(cycles)
    assert leiden(graph, n_communities=count).n_communities == count
    assert len(cycles[default_count:]) <= default_count + 2


@pytest.mark.parametrize(("size", "mixing"), [(1000, 0.3), (100, 0.1), (20, 0.2)])
def test_the_correlation_takes_four_cycles_with_or_without_a_restart(warm, cycles, size, mixing):
    graph, truth = build_planted(6000, size, 20, mixing)
    assert leiden(graph, "correlation").quality >= score(graph, truth, "correlation") - 1e-12
    assert len(cycles) <= 4


@pytest.mark.parametrize("detect", [leiden, louvain])
@pytest.mark.parametrize("quality", ["modularity", "cpm", Quality(np.arange(600) % 3 + 0.1)])
def test_every_count_is_reached(warm, detect, quality):
    graph = build_planted(600, 50, 12, 0.2, weights="real")[0]
    for count in (1, 2, 5, 12, 13, 30, 200, 599, 600):
        partition = detect(graph, quality, n_communities=count)
        assert partition.n_communities == count
        assert partition.quality == pytest.approx(score(graph, partition, quality))
        assert_connected(graph, partition.labels)


def test_counts_that_no_resolution_gives_are_reached(warm):
    for graph in (build_clique(12), build_star(40)):
        assert [leiden(graph, n_communities=count).n_communities for count in (2, 7)] == [2, 7]


def test_the_true_count_recovers_blocks_below_the_resolution_limit(warm):
    graph, truth = build_planted(3000, 15, 14, 0.15)
    assert leiden(graph).n_communities < 150
    assert compare(leiden(graph, n_communities=200), truth) > 0.98


def test_irregular_graphs_get_the_count_beside_their_tiny_components(warm):
    for seed in range(40):
        graph = build_irregular(seed)
        component_count = count_components(graph, np.zeros(graph.n_vertices))
        count = int(np.random.default_rng(seed).integers(component_count, graph.n_vertices + 1))
        partition = leiden(graph, n_communities=count)
        assert count <= partition.n_communities < count + component_count
        assert_connected(graph, partition.labels)


@pytest.mark.parametrize("options", [{"quality": "correlation"}, {"n_communities": 1}, "all", "half"])
def test_pinned_vertices_keep_their_relations(warm, options):
    for seed in range(20):
        graph, rng = build_irregular(seed), np.random.default_rng(seed)
        n = graph.n_vertices
        initial, fixed = rng.integers(4, size=n), rng.random(n) < 0.3
        keywords = (
            options if isinstance(options, dict) else {"n_communities": n if options == "all" else n // 2 + 1}
        )
        partition = leiden(graph, initial=initial, fixed=fixed, **keywords)
        assert np.array_equal(Partition(partition.labels[fixed]).labels, Partition(initial[fixed]).labels)
        if "quality" in keywords:
            assert partition.quality >= score(graph, initial, "correlation") - 1e-12


@pytest.mark.parametrize("options", [{"quality": "correlation"}, {"n_communities": 4}, {"n_communities": 30}])
def test_levels_and_progress(warm, options):
    graph, fractions = build_planted(400, 20, 6, 0.3)[0], []
    partition = leiden(graph, progress=fractions.append, **options)
    assert np.diff([0, *fractions]).min() >= -1e-12
    assert len(partition.levels) > 1
    assert np.array_equal(partition.levels[-1], partition.labels)
    for fine, coarse in zip(partition.levels, partition.levels[1:], strict=False):
        assert len(set(zip(fine, coarse, strict=True))) == fine.max() + 1


@pytest.mark.parametrize("quality", ["correlation", "dice"])
def test_a_batch_of_both_sizes_equals_single_calls(monkeypatch, quality):
    monkeypatch.setattr(warm_start, "MAX_COLD_ARCS", 500)
    shapes = [(40, 8, 6, 0.2), (600, 200, 30, 0.4), (300, 8, 8, 0.2), (50, 10, 4, 0.3), (400, 40, 16, 0.2)]
    graphs = [build_star(400), *(build_planted(*shape)[0] for shape in shapes)]
    for seed, partition in enumerate(detect_many(graphs, quality=quality, seed=range(len(graphs)))):
        assert np.array_equal(partition.labels, leiden(graphs[seed], quality, seed=seed).labels)


@pytest.mark.parametrize(
    "options",
    [
        {"quality": "correlation"},
        {"n_communities": 2},
        {"n_communities": 7},
        {"n_communities": 20, "initial": np.arange(123) % 9, "fixed": np.arange(123) % 17 == 0},
    ],
)
def test_cuda_equals_cpu(warm, cuda, options):
    matrix = build_planted(120, 20, 12, 0.15, weights="real")[0].to_scipy().copy()
    matrix.resize(123, 123)
    expected = leiden(Graph(matrix, device="cpu"), **options)
    assert np.array_equal(leiden(Graph(matrix, device=cuda), **options).labels, expected.labels)


def test_one_merge_is_the_best_one():
    graph, truth = build_planted(200, 20, 10, 0.3, weights="whole")
    batch = stack_graphs([graph])
    solution = batch.evaluate_labels(truth.astype(np.int32))
    penalty = 0.5 / (batch.total_edge_weights + batch.total_loop_weights)[0]
    expected = max(score(graph, np.where(truth == a, b, truth)) for a in range(10) for b in range(a))
    assert score(graph, merge_communities(batch, solution, 9, penalty).labels) == pytest.approx(expected)


@pytest.mark.parametrize("graph", [build_cycle(4000), build_star(4000), build_clique(200)])
def test_merges_take_a_logarithmic_number_of_rounds(monkeypatch, graph):
    rounds, choose_merges = [], merging._choose_best_merges
    monkeypatch.setattr(
        merging, "_choose_best_merges", lambda *args: rounds.append(1) or choose_merges(*args)
    )
    batch = stack_graphs([graph]).unit_weight_batch
    singletons = batch.evaluate_labels(np.arange(graph.n_vertices, dtype=np.int32))
    assert merge_communities(batch, singletons, 2, 0.01).counts[0] == 2
    assert len(rounds) <= 6 * np.log2(graph.n_vertices)
