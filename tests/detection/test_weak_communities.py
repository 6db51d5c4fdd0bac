"""Leiden on graphs whose communities are weak or absent."""

import random

import numpy as np
import pytest

import gpucd
from gpucd._engine.search import Search
from gpucd.models import ErdosRenyi, PlantedPartition
from tests.graphs import build_planted

N = 20_000


def sample_planted(block_count, mixing):
    size = N // block_count
    return PlantedPartition([size] * block_count, 10 * (1 - mixing) / size, 10 * mixing / (N - size)).sample(
        4
    )


@pytest.fixture
def cycle_options(monkeypatch):
    """The options of each cycle that runs."""
    calls, run_cycle = [], Search.run_cycle

    def record_options(*arguments, **options):
        calls.append(options)
        return run_cycle(*arguments, **options)

    monkeypatch.setattr(Search, "run_cycle", record_options)
    return calls


@pytest.mark.parametrize(
    ("block_count", "mixing", "min_recovery"), [(10, 0.43, 0.8), (4, 0.3, 0.85), (40, 0.5, 0.75)]
)
def test_weakly_planted_blocks_are_recovered(block_count, mixing, min_recovery):
    graph, truth = sample_planted(block_count, mixing)
    partition = gpucd.leiden(graph)
    assert gpucd.compare(truth, partition) > min_recovery
    assert partition.quality > gpucd.score(graph, truth) - 0.01


@pytest.mark.parametrize("degree", [5, 10, 30])
def test_modularity_of_a_random_graph_reaches_that_of_igraph(degree):
    pytest.importorskip("igraph")
    graph = ErdosRenyi(5000, degree / 5000).sample(1)[0]
    random.seed(0)
    expected = graph.to_igraph().community_leiden("modularity", n_iterations=2).modularity
    assert gpucd.leiden(graph).quality > expected - 0.01


def test_clear_communities_take_one_cycle(cycle_options):
    gpucd.leiden(build_planted(N, 100, 12, 0.2)[0])
    assert len(cycle_options) == 1


@pytest.mark.parametrize("n", [5000, 50_000])
def test_the_cycles_until_stable_do_not_grow_with_the_graph(cycle_options, n):
    for graph in (
        gpucd.Graph.from_edges(np.arange(2 * n), np.arange(2 * n) + 1),
        ErdosRenyi(n, 6 / n).sample(0)[0],
    ):
        cycle_options.clear()
        gpucd.leiden(graph, iterations=-1)
        assert 2 < len(cycle_options) <= 20
