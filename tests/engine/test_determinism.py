"""A seed determines the result: on either device, at any thread count, in any batch and at any scale."""

import itertools

import numpy as np
import pytest

import gpucd
from gpucd import Graph, detect_many, leiden, louvain
from gpucd._backend import select_backend
from gpucd._backend.cpu import parallel
from gpucd._engine import annealing, driver
from gpucd._engine.cpu import cycle as cpu_cycle
from gpucd._engine.cpu import hierarchy, rating_map
from gpucd._engine.devices import get_device_engine
from tests import graphs
from tests.graphs import build_bridge, build_irregular, build_planted, set_tuning

parametrize_optimizers = pytest.mark.parametrize("detect", [louvain, leiden])


def assert_same_partition(first, second):
    assert np.array_equal(first.labels, second.labels)
    assert first.quality == second.quality


@parametrize_optimizers
@pytest.mark.parametrize("weights", ["none", "whole", "real"])
def test_cuda_equals_cpu_on_rows_of_every_length(cuda, detect, weights):
    graph, _ = build_planted(2300, 40, 5, 0.3, weights=weights, hubs=(12, 25, 60, 250, 500, 1000, 1100, 2200))
    assert_same_partition(detect(graph, device=cuda), detect(graph))


def test_cuda_equals_cpu_with_few_sub_rounds_and_dropped_levels(cuda):
    graph, _ = build_planted(4500, 300, 12, 0.5)
    assert_same_partition(leiden(graph, device=cuda), leiden(graph))


@pytest.mark.parametrize("weights", ["none", "real"])
def test_large_job_heuristics_agree_across_devices_and_batches(cuda, monkeypatch, weights):
    """Only some of these jobs use fast coarsening, and only some have an inner cycle."""
    set_tuning(monkeypatch, small_arcs=1500, always_kept_arcs=2500)
    shapes = [(100, 10, 6, 0.2), (250, 10, 8, 0.2), (1100, 12, 8, 0.1), (500, 100, 12, 0.8)]
    test_graphs = [build_planted(*shape, weights=weights)[0] for shape in shapes]
    refined = []

    def detect_and_record(device):
        backend = select_backend(device)
        engine = get_device_engine(backend)
        run_cycle = engine.run_cycle

        def record_refined(*arguments):
            result = run_cycle(*arguments)
            refined.append(result.refined.tolist())
            return result

        refined.clear()
        monkeypatch.setattr(engine, "run_cycle", record_refined)
        partitions = detect_many(test_graphs, device=device)
        assert refined[0] == [False, False, True, True]
        return partitions

    cpu_partitions, gpu_result = map(detect_and_record, ("cpu", cuda))
    for graph, first, second in zip(test_graphs, cpu_partitions, gpu_result, strict=True):
        assert_same_partition(first, second)
        assert_same_partition(first, leiden(graph))


@pytest.mark.parametrize("weights", ["none", "real"])
def test_hashed_sums_equal_those_of_cuda(cuda, weights):
    """The CPU hashes the labels of a large graph whose ids are scattered."""
    small_graph, _ = build_planted(1500, 30, 8, 0.3, weights=weights, hubs=(200,))
    entries, vertex_count = small_graph.to_scipy().tocoo(), rating_map.CACHED_VERTICES + 1000
    ids = np.random.default_rng(0).permutation(vertex_count)
    graph = Graph.from_edges(ids[entries.row], ids[entries.col], entries.data, n=vertex_count)
    assert_same_partition(louvain(graph, device=cuda), louvain(graph))


@pytest.mark.parametrize("weights", ["none", "real"])
def test_annealing_agrees_across_devices_and_batches(cuda, monkeypatch, weights):
    """The first two jobs are folded, annealed and split."""
    set_tuning(monkeypatch, small_arcs=1000)
    for name, value in {
        "MIN_VERTICES": 100,
        "ANNEALING_SWEEPS": 3,
        "MAX_CYCLES": 1,
        "GROUP_COUNT": 4,
    }.items():
        monkeypatch.setattr(annealing, name, value)
    monkeypatch.setattr(annealing, "MIN_EMERGED_SIGNAL", 0)
    monkeypatch.setattr(annealing, "MIN_MOVED_FRACTION", 0.01)
    monkeypatch.setattr(annealing, "MAX_SIGNAL", 2.5)
    test_graphs = [build_planted(n, 50, 14, 0.9, weights=weights, hubs=(n // 2,))[0] for n in (300, 200)]
    test_graphs.append(build_planted(200, 20, 8, 0.05, weights=weights)[0])
    calls, anneal_jobs = [], driver.anneal_jobs
    monkeypatch.setattr(
        driver, "anneal_jobs", lambda *args: calls.append(list(args[1])) or anneal_jobs(*args)
    )
    partitions = detect_many(test_graphs, device=cuda)
    assert calls == [[0, 1]]
    for graph, partition in zip(test_graphs, partitions, strict=True):
        assert_same_partition(partition, leiden(graph))


def test_cuda_equals_cpu_where_moves_are_reverted(cuda):
    assert_same_partition(
        leiden(graphs.build_star(3000, cuda), "cpm", 0.02), leiden(graphs.build_star(3000), "cpm", 0.02)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"quality": "correlation"},
        {"quality": "cpm"},
        {"n_communities": 9},
        {"fixed": np.arange(150) % 7 == 0},
    ],
)
def test_cuda_equals_cpu_with_options(cuda, options):
    graph, _ = build_planted(150, 25, 8, 0.3, weights="real")
    options = options | {"initial": np.arange(150) % 9}
    assert_same_partition(leiden(graph, device=cuda, **options), leiden(graph, **options))


@pytest.mark.gpu_scale
@parametrize_optimizers
@pytest.mark.parametrize("weights", ["none", "real"])
def test_cuda_equals_cpu_at_scale(cuda, detect, weights):
    graph, _ = build_planted(1_200_000, 200, 10, 0.3, weights=weights, hubs=(1_000_000, 50_000, 3000, 700))
    assert_same_partition(detect(graph, device=cuda), detect(graph))


@parametrize_optimizers
@pytest.mark.parametrize("weights", ["none", "real"])
def test_results_are_independent_of_thread_count(monkeypatch, detect, weights):
    monkeypatch.setattr(parallel, "WORK_PER_THREAD", 200)
    test_graphs = [
        build_planted(9000, 60, 8, 0.4, weights=weights, hubs=(5000,))[0],
        graphs.build_cycle(3000, weight=0.1),
    ]
    for graph in test_graphs:
        monkeypatch.setenv("GPUCD_THREADS", "1")
        expected = detect(graph)
        for thread_count, long_work in [(1, 1000), (2, 10**9), (3, 1000), (7, 10**9)]:
            with monkeypatch.context() as patch:
                patch.setenv("GPUCD_THREADS", str(thread_count))
                patch.setattr(parallel, "LONG_WORK", long_work)
                patch.setattr(cpu_cycle, "MAX_SERIAL_WORK", 100 * thread_count**2)
                assert_same_partition(detect(Graph(graph)), expected)


@pytest.mark.parametrize("quality", ["modularity", "cpm"])
def test_a_cycle_that_overflows_its_arena_is_repeated(monkeypatch, quality):
    test_graphs = [build_irregular(seed) for seed in range(30)] + [
        graphs.build_grid(40),
        graphs.build_star(3000),
        build_planted(2000, 50, 9, 0.7)[0],
    ]
    pin_options = {"initial": np.arange(2000) % 50, "fixed": np.arange(2000) % 9 == 0}

    def detect_all():
        batches = [
            detect_many(test_graphs, name, quality, seed=range(33), iterations=-1)
            for name in ("louvain", "leiden")
        ]
        return [*batches[0], *batches[1], leiden(test_graphs[-1], quality, **pin_options)]

    expected = detect_all()
    for limits in [
        {"MAX_DEPTH": 1},
        {"LOG_ENTRIES_PER_LEVEL": 1},
        {"VERTEX_COPIES": 1, "MAX_VERTEX_COPIES": 0, "MAX_EXTRA_VERTICES": 0},
        {"ARC_COPIES": 0, "MAX_EXTRA_ARCS": 100},
    ]:
        monkeypatch.undo()
        for name, value in limits.items():
            monkeypatch.setattr(hierarchy, name, value)
        for first, second in zip(detect_all(), expected, strict=True):
            assert_same_partition(first, second)
            assert list(map(list, first.levels)) == list(map(list, second.levels))


def test_a_coarse_degree_may_far_exceed_every_fine_degree():
    # The spine of a comb graph contracts to one vertex of degree 30,000; no fine degree exceeds 4.
    spine = np.arange(30_000)
    pairs = np.r_[np.c_[spine[:-1], spine[1:]], np.c_[spine, spine + 30_000]]
    graph, initial = graphs.build_from_pairs(pairs, 60_000), np.r_[0 * spine, spine + 1]
    options = {"initial": initial, "fixed": initial > 0, "resolution": 0}
    result = louvain(graph, **options)
    assert result.n_communities == 30_000  # the spine joins one of the pinned leaves
    assert result.sizes[0] == 30_001


@pytest.mark.parametrize("quality", ["modularity", "cpm", "correlation"])
@pytest.mark.parametrize(("optimizer", "iterations"), [("louvain", 1), ("leiden", 1), ("leiden", -1)])
def test_a_batch_equals_single_calls(monkeypatch, quality, optimizer, iterations):
    monkeypatch.setattr(parallel, "WORK_PER_THREAD", 2000)
    test_graphs = [build_irregular(seed) for seed in range(25)] + [
        build_planted(5000, 100, 10, 0.5)[0],
        graphs.build_grid(30),
    ]
    test_graphs += test_graphs[::4]
    result = detect_many(test_graphs, optimizer, quality, seed=range(len(test_graphs)), iterations=iterations)
    for seed, (graph, partition) in enumerate(zip(test_graphs, result, strict=True)):
        single = getattr(gpucd, optimizer)(graph, quality, seed=seed, iterations=iterations)
        assert_same_partition(partition, single)
        assert all(map(np.array_equal, partition.levels, single.levels))


def test_a_batch_is_split_to_fit_memory(cuda, emulator):
    import cupy

    graph = build_planted(500, 25, 8, 0.3)[0]
    expected, pool = detect_many(graph, "louvain", seed=range(10)), cupy.get_default_memory_pool()
    gpu_graph = graph.to(cuda)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gpucd._backend.memory.MIN_CHECKED_BYTES", 0)
        pool.set_limit(size=pool.used_bytes() + 700_000)
        try:
            result = detect_many(gpu_graph, "louvain", seed=range(10))
        finally:
            pool.set_limit(size=0)
    for first, second in zip(result, expected, strict=True):
        assert_same_partition(first, second)


def test_arguments_are_zipped_or_form_a_grid():
    graph, ring = build_bridge(), graphs.build_cycle(12)
    grid_partitions = detect_many([graph, ring], resolution=[0.25, 4], seed=[1, 2, 3], grid=True)
    jobs = itertools.product((graph, ring), (0.25, 4), (1, 2, 3))
    for partition, (job_graph, resolution, seed) in zip(grid_partitions, jobs, strict=True):
        assert_same_partition(partition, leiden(job_graph, resolution=resolution, seed=seed))
    partitions = detect_many(graph.to_scipy(), resolution=np.array([0.25, 1, 4]))
    assert [partition.n_communities for partition in partitions] == [1, 2, 6]
    assert len(detect_many(graph.to_scipy().toarray())) == 1
    assert detect_many([]) == []
    with pytest.raises(ValueError, match=r"graphs has 2, seed has 3.*grid=True"):
        detect_many([graph, ring], seed=[1, 2, 3])
    with pytest.raises(ValueError, match="optimizer must be one of"):
        detect_many(graph, "laden")


def test_seeds_determine_the_result():
    ring = graphs.build_cycle(60)

    def count_distinct(result):
        return len({tuple(partition.labels) for partition in result})

    assert count_distinct(detect_many(ring, seed=range(20))) > 5
    assert count_distinct(detect_many([ring] * 20, seed=None)) > 5
    assert count_distinct(detect_many(ring, seed=[2**32 * k for k in range(20)])) > 5
    assert count_distinct(detect_many([ring] * 20, seed=7)) == 1
    assert_same_partition(
        leiden(ring, seed=np.random.default_rng(1)), leiden(ring, seed=np.random.default_rng(1))
    )


@pytest.mark.parametrize("weights", ["none", "whole", "real"])
def test_results_are_invariant_to_edge_order_and_power_of_two_scaling(device, weights):
    graph, _ = build_planted(200, 20, 6, 0.4, weights=weights)
    expected, edges = leiden(graph), graph.to_scipy().tocoo()
    order = np.random.default_rng(0).permutation(edges.nnz)
    for scale in (1, 2.0**-1000, 0.25, 2.0**1000):
        columns = edges.row[order], edges.col[order], edges.data[order] * scale
        assert_same_partition(
            leiden(Graph.from_edges(*columns, n=200, duplicates="max", device=device)), expected
        )
