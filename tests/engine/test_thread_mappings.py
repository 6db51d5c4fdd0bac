"""CUDA gives the CPU's results under any mapping of jobs to blocks, and from any initial workspace size."""

import numpy as np
import pytest

import gpucd
from gpucd import Quality, detect_many, leiden, louvain
from gpucd.assessment.density import count_edges_between
from tests import graphs
from tests.graphs import build_irregular, build_planted, set_tuning

# Values for constants of gpucd/_engine/cuda. With blocks of 32 threads, a row of over 256 arcs is a hub.
MAPPINGS = {
    "default": {},
    "warps": {"launch_plan.MAX_BLOCK_SIZE": 32, "launch_plan.SIZE_PER_BLOCK": 10**9},
    "teams": {"launch_plan.MAX_BLOCK_SIZE": 32, "launch_plan.SIZE_PER_BLOCK": 1000, "cycle.TAIL_SIZE": 0},
    "teams with a tail": {
        "launch_plan.MAX_BLOCK_SIZE": 64,
        "launch_plan.SIZE_PER_BLOCK": 600,
        "cycle.TAIL_SIZE": 3000,
    },
    "size classes": {"launch_plan.SMALL_JOB_SIZE": 1, "launch_plan.SHARED_WORDS_PER_VERTEX": 0},
}


def set_constants(monkeypatch, constants):
    for name, value in constants.items():
        monkeypatch.setattr(f"gpucd._engine.cuda.{name}", value)


@pytest.fixture(params=MAPPINGS)
def mapping(request, cuda, monkeypatch):
    set_constants(monkeypatch, MAPPINGS[request.param])


def assert_same_partition(actual, expected):
    assert np.array_equal(actual.labels, expected.labels)
    assert actual.quality == expected.quality
    assert list(map(list, actual.levels)) == list(map(list, expected.levels))


@pytest.mark.parametrize("optimizer", ["louvain", "leiden"])
def test_batches_of_mixed_sizes(cuda, mapping, optimizer):
    test_graphs = [build_irregular(seed) for seed in range(15)] + [
        graphs.build_grid(9),
        graphs.build_clique(40),
        graphs.build_star(300),
    ]
    options = {
        "resolution": np.linspace(0.5, 2, len(test_graphs)),
        "seed": range(len(test_graphs)),
        "iterations": -1,
    }
    gpu_result = detect_many(test_graphs, optimizer, device=cuda, **options)
    for actual, expected in zip(gpu_result, detect_many(test_graphs, optimizer, **options), strict=True):
        assert_same_partition(actual, expected)


@pytest.mark.parametrize("weights", ["none", "real"])
def test_hubs_with_fast_coarsening_and_an_inner_cycle(cuda, mapping, monkeypatch, weights):
    set_tuning(monkeypatch, small_vertices=100, small_arcs=1000, always_kept_arcs=1500)
    graph, _ = build_planted(700, 12, 6, 0.05, weights=weights, hubs=(257, 300, 690))
    assert_same_partition(leiden(graph, iterations=2, device=cuda), leiden(graph, iterations=2))


def test_pinned_hubs_and_vertex_weights_beyond_32_bits(cuda, mapping):
    graph, _ = build_planted(600, 20, 5, 0.3, weights="whole", hubs=(280, 590))
    quality = Quality(np.random.default_rng(0).random(600))
    degrees = np.diff(graph.csr.indptr)
    options = {
        "initial": np.arange(600) % 50,
        "fixed": (np.arange(600) % 9 == 0) | (degrees == degrees.max()),
    }
    assert_same_partition(leiden(graph, quality, device=cuda, **options), leiden(graph, quality, **options))


@pytest.mark.parametrize("label_count", [1, 3, 500])
def test_edges_between_communities(cuda, mapping, label_count):
    graph, _ = build_planted(500, 25, 8, 0.3, hubs=(400,))
    labels = np.random.default_rng(0).integers(label_count, size=500).astype(np.int32)
    rows, columns = graph.to_scipy().nonzero()
    expected = np.zeros((label_count, label_count), np.int64)
    np.add.at(expected, (labels[rows], labels[columns]), 1)
    np.fill_diagonal(expected, 0)
    gpu_graph = graph.to(cuda)
    actual = count_edges_between(gpu_graph, gpu_graph.backend.to_device(labels), label_count)
    assert np.array_equal(actual.toarray(), expected)


@pytest.mark.parametrize("bytes_per_vertex", [1, 25, 45, 70])
@pytest.mark.parametrize("name", ["warps", "teams with a tail"])
def test_a_job_that_runs_out_of_workspace_is_repeated(cuda, emulator, monkeypatch, name, bytes_per_vertex):
    from gpucd._engine.cuda.cycle import RUN_CYCLES

    kernel = RUN_CYCLES._replace(bytes_per_vertex=bytes_per_vertex, arc_copies=0, max_extra_arcs=0)
    constants = {"launch_plan.EXTRA_WORKSPACE_BYTES": 0, "launch_plan.SHARED_WORDS_PER_VERTEX": 0}
    set_constants(monkeypatch, MAPPINGS[name] | constants | {"cycle.RUN_CYCLES": kernel})
    test_graphs = [
        build_planted(300, 10, 5, 0.2, hubs=(290,))[0],
        graphs.build_cycle(300),
        graphs.build_grid(6),
    ]
    gpu_result = detect_many(test_graphs, device=cuda)
    assert emulator.launches["run_cycles"] > 4
    for actual, expected in zip(gpu_result, detect_many(test_graphs), strict=True):
        assert_same_partition(actual, expected)


def test_graphs_without_vertices_or_edges_in_a_batch(cuda, mapping):
    test_graphs = [gpucd.Graph.from_edges([], [], n=n) for n in (0, 1, 70)] + [graphs.build_grid(5)]
    for actual, graph in zip(detect_many(test_graphs, "louvain", device=cuda), test_graphs, strict=True):
        assert_same_partition(actual, louvain(graph))


def test_the_mappings_reach_every_step_of_a_cycle(cuda, monkeypatch):
    from gpucd._engine.cuda.profiling import STEPS, record_step_clocks

    set_constants(monkeypatch, MAPPINGS["teams with a tail"])
    with record_step_clocks() as clocks:
        leiden(build_planted(700, 12, 6, 0.05)[0], device=cuda)
    assert [step for step, ticks in zip(STEPS, clocks.sum(axis=0), strict=True) if ticks == 0] == []


@pytest.mark.parametrize(("kind", "is_weighted"), [("directed", True), ("bipartite", False)])
def test_two_terms(cuda, mapping, monkeypatch, kind, is_weighted):
    set_tuning(monkeypatch, small_arcs=500, always_kept_arcs=500, small_vertices=100)
    test_graphs = [graphs.build_oriented(kind, seed, n, is_weighted) for seed, n in enumerate([300, 12, 40])]
    for options in {"iterations": 2}, {"quality": "cpm", "optimizer": "louvain", "min_size": 4}:
        gpu_result = detect_many(test_graphs, device=cuda, **options)
        for actual, expected in zip(gpu_result, detect_many(test_graphs, **options), strict=True):
            assert_same_partition(actual, expected)
