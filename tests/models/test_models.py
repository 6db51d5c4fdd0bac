"""Behavior common to all models: seeds, batches, equality, statistics and errors."""

import dataclasses
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import gpucd
from gpucd import models
from gpucd._backend import select_backend
from gpucd._backend.cpu import adjacency, sampling
from gpucd._engine import stack_graphs
from gpucd.models import registry
from tests.graphs import measure_samples

WEIGHTS = models.pareto(2.2, 600, 2, seed=0)
MODELS = [
    models.ErdosRenyi(300, 0.02),
    models.ErdosRenyi(1, 0.5),
    models.PlantedPartition([20, 50, 20, 1], 0.4, 0.02),
    models.GirvanNewman(0.3),
    models.SBM([30, 40], sparse.csr_array([[0, 0.2], [0.2, 0.5]])),
    models.SBM([1, 700], [[0, 1], [1, 0.001]]),  # a row too long for rank sorting
    models.ChungLu(WEIGHTS, strict=False),
    models.ChungLu([0, 0, 0]),
    models.DCSBM([100, 500], WEIGHTS, [[3, 0.2], [0.2, 1]], strict=False),
    models.ILFR([100, 300, 200], WEIGHTS, 0.3, strict=False),
    models.PLSBM([10, 80, 30, 10], 0.5, 1, 0.3, 0.5),
    models.SPLSBM(models.dfspl(3.5, 14, 98), 3.5, 3, 0.4, 8),
    models.ConfigurationModel([600] + [2] * 700, strict=False),
    models.ConfigurationModel([0, 0]),
    models.HierarchicalConfigurationModel([3, 4], [(0, 1), (4, 3)], [2] * 7),
    models.RelaxedCaveman([7, 12, 1, 5], 0.3),
    models.LFR(300, 10, 30, 2, 1, 20, 50, 0.2),
    models.LFR(3000, 4, 8, 2, 1, 10, 30, 0.8),  # several assignment threads and shards
    models.LFR(100, 6, 10, 2, 1, 20, 30, 0),
    models.ABCD(300, 2.5, 4, 30, 1.5, 10, 50, 0.3),  # some communities reject stubs
    models.ABCD(3000, 2, 3, 8, 1, 10, 30, 0.8),  # several assignment threads and shards
    models.ABCD(100, 2, 3, 10, 1, 20, 30, 0),
    models.RingOfCliques(4, 3),
]
parametrize_models = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def are_graphs_equal(first, second):
    return all(map(np.array_equal, first.to("cpu").csr[:2], second.to("cpu").csr[:2]))


@parametrize_models
def test_a_graph_depends_only_on_its_model_and_seed(model, device):
    seeds = [5, 2**32 - 1, 0]
    for seed, graph, truth in zip(seeds, *model.sample_many(3, seeds, device), strict=True):
        single_graph, single_truth = model.sample(seed, "cpu")
        assert graph.device.startswith(device) and are_graphs_equal(graph, single_graph)
        assert (
            select_backend("cpu").is_canonical(*single_graph.csr[:3])
            and single_graph.n_vertices == model.n_vertices
        )
        blocks = np.repeat(np.arange(truth.n_communities), model.community_sizes)
        assert (
            truth.labels.tolist() == single_truth.labels.tolist() == gpucd.Partition(blocks).labels.tolist()
        )


@parametrize_models
def test_samples_do_not_depend_on_threads_or_chunks(model, monkeypatch):
    expected = model.sample_many(9, 1)[0]
    monkeypatch.setenv("GPUCD_THREADS", "3")
    monkeypatch.setattr(adjacency, "WORK_PER_THREAD", 10)
    monkeypatch.setattr(adjacency, "LONG_WORK", 500)
    monkeypatch.setattr(sampling, "_MAX_BUFFER_PAIRS", 0)
    for count in (1, 2, 9):
        assert all(map(are_graphs_equal, model.sample_many(count, 1)[0], expected))


@parametrize_models
def test_models_have_value_semantics(model):
    graph, _ = model.sample(3)
    for copy in (pickle.loads(pickle.dumps(model)), dataclasses.replace(model)):
        assert copy == model and hash(copy) == hash(model) and are_graphs_equal(copy.sample(3)[0], graph)
    assert MODELS.count(model) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(model, next(iter(model.parameters)), 1)


def test_parameters_are_copied_and_compared_by_value():
    sizes = np.array([3, 4])
    model = models.PlantedPartition(sizes, 1, 0)
    sizes[0] = 9
    assert model == models.PlantedPartition((3.0, 4), 1.0, -0.0) != models.PlantedPartition([4, 3], 1, 0)


def test_the_registry_lists_every_model():
    assert set(registry.MODELS.values()) == {*map(type, MODELS), models.DirectedSBM, models.BipartiteSBM}


def test_seeds():
    model = models.GirvanNewman(0.3)
    graphs, _ = model.sample_many(50, 7)
    assert (
        are_graphs_equal(graphs[0], model.sample(7)[0])
        and len({g.csr.indices.tobytes() for g in graphs}) == 50
    )
    assert not are_graphs_equal(model.sample()[0], model.sample()[0])
    assert are_graphs_equal(*(model.sample(np.random.default_rng(1))[0] for _ in range(2)))
    assert model.sample_many(0) == ([], [])


def test_batches_are_ready_for_detection(device):
    model = models.RingOfCliques(8, 5)
    graphs, truths = model.sample_many(2, 0, device)
    assert graphs[1].n_edges == 88 and np.array_equal(gpucd.detect_many(graphs)[1].labels, truths[1].labels)


def test_a_batch_is_stacked_without_copies_and_measured_per_graph():
    model = models.GirvanNewman(0.3)
    batch = model.sample_batch(np.arange(4), select_backend("cpu"))
    level, figures = stack_graphs(batch).level, measure_samples(batch)
    assert level.neighbors is batch.indices and np.shares_memory(level.starts, batch.indptr)
    assert level.offsets.tolist() == [0, 128, 256, 384, 512]
    assert tuple(values[2] for values in figures) == pytest.approx(
        models.measure(*model.sample(2)), abs=1e-14
    )


@pytest.mark.parametrize("model", [models.GirvanNewman(0.3), MODELS[15], MODELS[16]])
def test_a_batch_stays_on_the_device_and_has_a_constant_launch_count(model, emulator):
    model.sample(0, "cuda")  # the first sample also waits for the model's cached arrays
    costs = []
    for count in (2, 12):
        emulator.reset()
        model.sample_batch(np.arange(count), select_backend("cuda"))
        costs.append((dict(emulator.launches), emulator.syncs, emulator.bytes_to_host))
    assert costs[0] == costs[1] and costs[1][2] < 200


def test_measure_ignores_weights_and_loops(device):
    graph = gpucd.Graph.from_edges([*"aabddecc"], [*"bcceffdc"], weight=np.arange(1, 9), device=device)
    assert models.measure(graph, dict(zip("fedcba", "xxxyyy", strict=True))) == (14 / 6, 1 / 7, 6 / 7)
    assert np.isnan(models.measure(*models.ErdosRenyi(3, 0).sample(0, device)).mu)


def test_dfspl():
    assert models.dfspl(3.5, 14, 98).tolist() == [20, 10, 9, 7, 7, 6, 6, 5, 5, 5, 5, 5, 4, 4]
    assert models.dfspl(3.5, 7, 98).tolist() == [30, 16, 13, 11, 10, 9, 9]


def test_clipping_is_reported_with_the_actual_figures():
    with pytest.warns(
        UserWarning, match=r"up to 1.36 at 1. Expect mean degree 7.87, mixing 0.105 and r 1.05"
    ):
        model = models.SPLSBM(models.dfspl(3.5, 14, 98), 3.5, 3, 0.1, 405 / 49)
    assert model.expected == pytest.approx(
        (7.867867342074462, 0.10505141689729769, 1.0505141689729771), 1e-12
    )
    with pytest.warns(UserWarning, match="clips"):
        model = models.PLSBM([3, 30, 1, 12], 0.5, 0.5, 0.9, 1.5, strict=False)  # only between the largest
    actual = measure_samples(model.sample_batch(np.arange(2000), select_backend("cpu")))
    assert [values.mean() for values in actual] == pytest.approx(model.expected, rel=0.003)


def test_candidate_count_is_proportional_to_edge_count():
    k = 100_000
    for model, edges in (
        (models.PlantedPartition([k, k], 1.5 / k, 0.5 / k), 2 * k),
        (models.SBM([5] * k, sparse.eye_array(k) / 2), 5 * k),
        (models.SPLSBM(models.dfspl(3.5, k, 10 * k), 3.5, 3, 0.3, 2), 10 * k),
        (models.ChungLu(weights := models.pareto(3, k, 2, seed=1)), weights.sum() / 2),
    ):
        assert model.sample(0)[0].n_edges == pytest.approx(edges, rel=0.01)
        assert model._patches.candidates < 1.4 * edges


def test_peak_memory_is_under_three_times_the_graph():
    models.SPLSBM([5, 5], 3.5, 3, 0.3, 2).sample(0)
    tracemalloc.start()
    graph, _ = models.SPLSBM(models.dfspl(3.5, 1000, 100_000), 3.5, 3, 0.3, 20).sample(0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * (graph.csr.indptr.nbytes + graph.csr.indices.nbytes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.ErdosRenyi(10, 1.5), r"p must be .* in \[0, 1\]"),
        (lambda: models.ErdosRenyi(10, float("nan")), "got nan"),
        (lambda: models.ErdosRenyi(2.5, 0.1), "n must be an integer"),
        (lambda: models.ErdosRenyi(2**31, 0), "n must be"),
        (lambda: models.PlantedPartition([3, 0], 1, 0), "sizes must contain only integers"),
        (lambda: models.PlantedPartition([], 1, 0), "one or more"),
        (lambda: models.SBM([2, 2], [[1, 0.1], [0.2, 1]]), "symmetric"),
        (lambda: models.SBM([2, 2], sparse.csr_array([[1, 0.1], [0, 1]])), "symmetric"),
        (lambda: models.SBM([2, 2], [[2, 0], [0, 1]]), r"in \[0, 1\]"),
        (lambda: models.SBM([2, 2], [[1]]), r"shape \(2, 2\)"),
        (lambda: models.ChungLu([1, -1]), "got -1"),
        (lambda: models.ILFR([2, 2], [1, 1, 1], 0.1), "one entry per vertex"),
        (lambda: models.SPLSBM([9], 3.5, 3, 0.1, 2), "two or more"),
        (lambda: models.SPLSBM([9, 9], 4, 3, 0.1, 2), r"less than tau \+ 1"),
        (lambda: models.SPLSBM([9, 9], 3.5, 3, 0.1, 18), "degree must be"),
        (lambda: models.ConfigurationModel([1, 1, 1]), "odd"),
        (lambda: models.ConfigurationModel([3, 1]), "less than the vertex count, 2"),
        (lambda: models.HierarchicalConfigurationModel([2, 2], [(1, 2)], [0] * 4), r"\[1, 2\]"),
        (lambda: models.LFR(20, 15, 15, 2, 1, 10, 10, 0.9), "too few"),
        (lambda: models.LFR(1000, 20, 50, 2, 1, 10, 15, 0.1), "too small"),
        (lambda: models.LFR(1000, 2, 500, 2, 1, 10, 50, 0.1), "degree must be at least"),
        (lambda: models.LFR(100, 5, 10, 2, 1, 40, 45, 0.1), "No community sizes"),
        (lambda: models.ABCD(1000, 2, 20, 50, 1, 10, 15, 0.1), "too small.*Raise xi"),
        (lambda: models.ABCD(1000, 2, 20, 10, 1, 50, 100, 0.1), r"min_degree must be .*\[1, 10\]"),
        (lambda: models.ABCD(1000, 2, 5, 10, 1, 50, 100, 1.5), "xi must be"),
        (lambda: models.dfspl(2.1, 10, 50), "to zero"),
        (lambda: models.dfspl(2, 10, 50), "> 2"),
        (lambda: models.GirvanNewman(0.1).sample(-1), "seed"),
        (lambda: models.GirvanNewman(0.1).sample_many(3, [1, 2]), "2 seeds for 3"),
        (lambda: models.GirvanNewman(0.1).sample_many(10**8), "at most 1,073,741,824 vertices.*Lower count"),
    ],
)
def test_invalid_parameters_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "model",
    [models.ErdosRenyi(2**30, 0.5), models.RelaxedCaveman([10**7], 0.5), models.RingOfCliques(9, 10**7)],
)
def test_a_graph_that_exceeds_memory_raises(model, device):
    with pytest.raises(MemoryError, match="edges would take about"):
        model.sample(0, device)
