"""The GPU costs of a detection are bounded; see docs/development/gpu-costs.md."""

import gc

import numpy as np
import pytest

import gpucd
from benchmarks import inputs
from benchmarks.gpu_costs import count_costs
from gpucd.detection import retention
from tests.graphs import build_planted

MODEL = gpucd.models.GirvanNewman(mu=0.3)


def assert_costs_within(costs, max_launches_and_operations, max_syncs):
    assert costs.launches >= 2
    assert costs.launches + costs.operations <= max_launches_and_operations
    assert costs.syncs <= max_syncs


def test_leiden_on_128_vertices(cuda, emulator):
    graph, _ = MODEL.sample(0, cuda)
    costs = count_costs(lambda: gpucd.leiden(graph), graph.n_edges)
    assert_costs_within(costs, 12, 3)
    assert costs.uploads == costs.launches


@pytest.mark.parametrize("graph_count", [1, 40])
def test_leiden_on_a_batch_of_128_vertex_graphs(cuda, emulator, graph_count):
    graphs = [MODEL.sample(seed, cuda)[0] for seed in range(graph_count)] * (40 // graph_count)
    assert_costs_within(count_costs(lambda: gpucd.detect_many(graphs, seed=range(40)), 40_000), 12, 3)


def test_leiden_on_wiki_math(cuda, emulator, shared_data):
    graph = gpucd.read_graph(shared_data / "large" / "wiki-math.edges.gz", device=cuda)
    partitions = []
    costs = count_costs(lambda: partitions.append(gpucd.leiden(graph)), graph.n_edges)
    assert_costs_within(costs, 12, 3)
    assert 8 < costs.missed < 680
    assert np.array_equal(partitions[0].labels, gpucd.leiden(graph, device="cpu").labels)


def test_leiden_on_a_planted_graph(cuda, emulator):
    graph = inputs.build_planted_graph(200_000, 100, cuda)
    costs = count_costs(lambda: gpucd.leiden(graph), graph.n_edges)
    assert_costs_within(costs, 12, 3)
    assert 8 < costs.missed < 750


def get_used_bytes():
    import cupy

    gc.collect()
    return cupy.get_default_memory_pool().used_bytes()


def test_partitions_take_four_bytes_per_vertex(cuda):
    graph = build_planted(512, 16, 8, 0.3)[0].to(cuda)
    gpucd.louvain(graph)  # the graph caches its fixed-point weights
    used_bytes = get_used_bytes()
    partitions = gpucd.detect_many(graph, seed=range(8))
    assert get_used_bytes() - used_bytes <= 4 * 512 * len(partitions)


def test_partitions_do_not_accumulate_graphs_on_the_device(cuda, monkeypatch):
    monkeypatch.setattr(retention, "MAX_ORPHAN_BYTES", 0)
    matrix, used_bytes = build_planted(256, 64, 8, 0.2)[0].to_scipy(), get_used_bytes()
    graph = gpucd.Graph(matrix, device=cuda)
    graph_bytes = get_used_bytes() - used_bytes
    del graph
    partitions = [gpucd.louvain(matrix, seed=seed, device=cuda) for seed in range(6)]
    assert get_used_bytes() - used_bytes <= 2 * graph_bytes + 4 * 256 * len(partitions)
    expected = gpucd.louvain(matrix, seed=0, device="cpu").levels
    assert len(expected) > 1
    assert list(map(list, partitions[0].levels)) == list(map(list, expected))


def test_levels_do_not_depend_on_later_changes_to_the_arguments(device):
    graph, _ = build_planted(200, 20, 8, 0.2)
    weights, initial = np.linspace(1, 2, 200), np.arange(200) // 2
    expected = gpucd.leiden(graph, gpucd.Quality(weights), initial=initial, device=device).levels
    partition = gpucd.leiden(graph, gpucd.Quality(weights), initial=initial, device=device)
    weights[:100], initial[:] = 50, 0
    assert len(expected) > 1
    assert list(map(list, partition.levels)) == list(map(list, expected))
