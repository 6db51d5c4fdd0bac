"""`label_propagation` and `spectral`, alone and wherever an optimizer is named."""

import json
import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from typer.testing import CliRunner

import gpucd
from gpucd import Method, models
from gpucd._backend.cpu import parallel
from gpucd._engine import subspace, tall_matrices
from gpucd._engine.cpu.eigenproblems import solve_eigenproblems
from gpucd._metrics.communities import count_components
from gpucd._utils.errors import InputWarning
from gpucd.cli import app
from gpucd.detection import optimizers
from tests.graphs import build_cycle, build_irregular, build_planted, build_star

NAMES = ["label_propagation", "spectral"]
RING, CLIQUES = models.RingOfCliques(4, 10).sample()


def assert_canonical_and_connected(graph, partition):
    assert np.array_equal(gpucd.Partition(partition.labels).labels, partition.labels)
    assert (count_components(graph, partition.device_labels, partition.n_communities) == 1).all()


def assert_equal_labels(partitions, expected):
    assert [entry.labels.tolist() for entry in partitions] == [entry.labels.tolist() for entry in expected]


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_equals_single_calls_with_connected_communities(name):
    graphs = [build_irregular(seed) for seed in range(45)] + [build_star(30), build_cycle(60)]
    graphs += [gpucd.Graph(np.zeros((n, n))) for n in (0, 3)] + [gpucd.Graph(1 - np.eye(n)) for n in (2, 20)]
    graphs += [build_planted(400, 16, 10, 0.1)[0], RING, RING]
    partitions = gpucd.detect_many(graphs, name, seed=range(len(graphs)))
    assert_equal_labels(partitions, [getattr(gpucd, name)(graph, seed=i) for i, graph in enumerate(graphs)])
    for graph, partition in zip(graphs, partitions, strict=True):
        assert_canonical_and_connected(graph, partition)
        assert partition.quality == pytest.approx(gpucd.score(graph, partition))
    assert len(pickle.loads(pickle.dumps(partitions[-1])).levels) == 1


@pytest.mark.parametrize("name", NAMES)
def test_labels_are_equal_on_both_devices(name, cuda, monkeypatch):
    monkeypatch.setattr(tall_matrices, "TILE_ROWS", 16)
    monkeypatch.setattr(subspace, "INITIAL_WIDTH", 4)
    graphs = [build_irregular(seed) for seed in (2, 3, 4, 6)] + [build_planted(90, 18, 8, 0.2)[0]] * 2
    if name == "label_propagation":
        graphs.append(build_planted(4200, 30, 4, 0.2, hubs=[4150])[0])
    seeds = range(len(graphs))
    expected = gpucd.detect_many(graphs, name, seed=seeds)
    assert_equal_labels(gpucd.detect_many(graphs, name, seed=seeds, device=cuda), expected)


@pytest.mark.parametrize("name", NAMES)
def test_labels_depend_on_neither_the_threads_nor_the_unit_of_weight(name, monkeypatch):
    graph = build_planted(5000, 1000, 10, 0.4, weights="real")[0]
    monkeypatch.setattr(parallel, "get_thread_count", lambda: 1)
    expected = getattr(gpucd, name)(graph)
    monkeypatch.setattr(parallel, "get_thread_count", lambda: 3)
    assert_equal_labels(gpucd.detect_many([graph, graph.to_scipy() * 2.0**-70], name), [expected] * 2)


@pytest.mark.parametrize("weights", ["none", "whole", "real"])
def test_propagation_ends_with_a_majority_label_at_every_vertex(weights):
    for graph in [build_planted(6000, 40, 6, 0.3, weights=weights)[0], build_cycle(50), build_star(9)]:
        adjacency, labels = graph.to_scipy(), gpucd.label_propagation(graph).labels
        adjacency.setdiag(0)
        totals = adjacency @ scipy.sparse.eye_array(len(labels)).tocsr()[labels]
        assert totals[np.arange(len(labels)), labels] == pytest.approx(totals.max(axis=1).toarray().ravel())


def test_propagation_recovers_strong_communities():
    graph, truth = build_planted(3000, 50, 16, 0.2)
    assert gpucd.compare(truth, gpucd.label_propagation(graph)) > 0.97


@pytest.mark.parametrize(("size", "mixing"), [(600, 1), (300, 0.35), (100, 0.3), (25, 0.1)])
def test_the_estimate_is_the_number_of_negative_eigenvalues(size, mixing):
    graph = build_planted(600, size, 14, mixing)[0].drop_weights_and_loops()
    adjacency, degrees = graph.to_scipy().toarray(), graph.degrees
    r = np.sqrt(degrees @ degrees / degrees.sum() - 1)
    eigenvalues = np.linalg.eigvalsh(np.diag(r * r - 1 + degrees) - r * adjacency)
    assert gpucd.spectral(graph).n_communities == (eigenvalues < 0).sum() == 600 // size


def test_spectral_recovers_communities_near_the_detectability_threshold():
    graph, truth = build_planted(6000, 3000, 10, 0.5)
    partition = gpucd.spectral(graph)
    assert partition.sizes[2:].sum() == (graph.degrees == 0).sum()
    assert gpucd.compare(truth, partition) > 0.55


def test_spectral_finds_communities_in_the_weights_alone():
    truth = np.arange(90) // 30
    noise = np.random.default_rng(0).lognormal(0, 1, (90, 90))
    matrix = (noise + noise.T) * np.where(truth[:, None] == truth, 5, 1)
    assert gpucd.compare(truth, gpucd.spectral(matrix)) == pytest.approx(1)


def test_heavy_tailed_weights_are_not_taken_for_communities():
    partition = gpucd.spectral(build_planted(2000, 2000, 10, 1, weights="real")[0])
    assert partition.sizes[0] > 1990


@pytest.mark.parametrize("count", [None, 3])
def test_small_components_are_further_communities(count):
    graph, truth = build_planted(1500, 500, 14, 0.3)
    blocks = [graph.to_scipy(), *[1 - np.eye(5)] * 300, np.zeros((7, 7))]
    partition = gpucd.spectral(scipy.sparse.block_diag(blocks), count)
    assert partition.sizes[3:].tolist() == [5] * 300 + [1] * 7
    assert gpucd.compare(truth, partition.labels[:1500]) > 0.95


@pytest.mark.parametrize("count", [1, 2, 7, 30])
def test_a_connected_graph_gets_the_given_count(count):
    graphs = [RING, build_cycle(200), build_star(40), 1 - np.eye(30), build_planted(300, 300, 14, 1)[0]]
    partitions = gpucd.detect_many(graphs, "spectral", n_communities=count)
    assert [partition.n_communities for partition in partitions] == [count] * len(graphs)


def test_an_estimate_at_the_limit_warns(monkeypatch):
    monkeypatch.setattr(optimizers, "MAX_EIGENVECTORS", 16)
    with pytest.warns(InputWarning, match="limit of 16"):
        assert gpucd.spectral(models.RingOfCliques(40, 6).sample()[0]).n_communities == 16


def test_the_eigenproblems_match_lapack():
    rng = np.random.default_rng(0)
    vectors, matrix = rng.normal(size=(2, 30, 12)), rng.normal(size=(30, 30))
    vectors[1, :, 5] = vectors[1, :, 2] - vectors[1, :, 3]
    matrices, grams = vectors.mT @ (matrix + matrix.T) @ vectors, vectors.mT @ vectors
    values, rotations = solve_eigenproblems(matrices.copy(), grams.copy())
    assert values[0] == pytest.approx(scipy.linalg.eigvalsh(matrices[0], grams[0])[::-1])
    assert matrices[0] @ rotations[0] == pytest.approx(grams[0] @ rotations[0] * values[0], abs=1e-6)
    assert np.isinf(values).sum(axis=1).tolist() == [0, 1]


def test_a_sweep_row_equals_a_single_call(tmp_path):
    model = models.PlantedPartition([40] * 3, 0.2, 0.03)
    methods = [*map(Method, NAMES), Method("spectral", n_communities=2), Method(initial="spectral")]
    methods.append(Method("louvain", "cpm", initial=methods[2]))
    by_name = {method.name: method for method in methods}
    assert list(by_name) == [*NAMES, "spectral(2)", "leiden(modularity, from spectral)", methods[4].name]
    for _ in range(2):
        table = gpucd.sweep(model, methods, repeats=3, out=tmp_path)
    for row in table.itertuples():
        graph, truth = model.sample(row.seed)
        partition = by_name[row.method].detect(graph, row.seed)
        assert (row.quality, row.correlation) == pytest.approx(
            (partition.quality, gpucd.compare(truth, partition))
        )


@pytest.mark.parametrize("name", NAMES)
def test_consensus_and_the_command_take_the_name(name, tmp_path):
    assert gpucd.compare(CLIQUES, gpucd.consensus(RING, optimizer=name, runs=5).partition) == 1
    gpucd.write_graph(RING, path := str(tmp_path / "ring.csv"))
    command = ["detect", path, "--optimizer", name, "--json"]
    assert json.loads(CliRunner().invoke(app, command).stdout)["sizes"] == [10] * 4
    assert "--resolution does not apply" in CliRunner().invoke(app, [*command, "--resolution", "2"]).stderr


@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        ("spectral", {"resolution": 1}),
        ("spectral", {"quality": "cpm"}),
        ("spectral", {"n_communities": 0}),
        ("spectral", {"n_communities": 257}),
        ("label_propagation", {"iterations": 2}),
        ("label_propagation", {"n_communities": 2}),
        ("leiden", {"n_communities": 2}),
    ],
)
def test_an_argument_that_does_not_apply_raises(optimizer, options):
    for call in (Method, lambda *arguments, **options: gpucd.detect_many(RING, *arguments, **options)):
        with pytest.raises(gpucd.InputError) as error:
            call(optimizer, **options)
        assert [error.value.parameter] == list(options)


def test_other_bad_arguments():
    with pytest.raises(gpucd.InputError, match=r"\[1, 40\]"):
        gpucd.spectral(RING, 41)
    with pytest.raises(gpucd.InputError, match="does not apply"):
        gpucd.resolution_profile(RING, optimizer="spectral")
    for optimizer, initial in ("spectral", "leiden"), ("leiden", "spectrl"), ("leiden", Method(print)):
        with pytest.raises(gpucd.InputError, match="initial"):
            Method(optimizer, initial=initial)
