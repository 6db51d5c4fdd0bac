"""`describe`, `recommend` and `gpucd recommend`."""

import math
import pickle

import numpy as np
import pytest
from typer.testing import CliRunner

import gpucd
from benchmarks import recommending
from benchmarks.partitioners import create_weak_model
from gpucd import models
from gpucd._metrics import describe
from gpucd._metrics.description import _fit_tail_exponent
from gpucd.cli import app
from gpucd.io.write import write_graph
from gpucd.recommendation import api, recommend, scales, scan, surrogates
from gpucd.similarity import compare
from tests.assessment.test_null_choice import build_torus
from tests.graphs import build_irregular

CAVES = models.RelaxedCaveman([5] * 60, 0.1)


@pytest.fixture(autouse=True)
def limit_repeats(monkeypatch):
    monkeypatch.setattr(api, "MAX_REPEATS", 2)


def test_describe_counts_edges_and_not_their_weights():
    graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2, 0], [1, 2, 2, 4, 5, 5, 3, 0], weight=range(1, 9))
    description = describe(graph, list("aaabbb"))
    assert (description.n_vertices, description.n_edges, description.n_communities) == (6, 7, 2)
    assert (description.density, description.mixing, description.r) == pytest.approx((7 / 15, 1 / 7, 6 / 7))
    assert math.isnan(description.degree_exponent)
    assert describe(graph).mixing is None
    assert describe(np.zeros((0, 0)), []).n_communities == 0
    assert math.isnan(describe(np.zeros((3, 3)), [0, 0, 1]).mixing)


@pytest.mark.parametrize("exponent", [2.1, 3.0])
def test_the_exponent_of_a_discrete_power_law(exponent):
    assert _fit_tail_exponent(np.random.default_rng(0).zipf(exponent, 50_000)) == pytest.approx(
        exponent, abs=0.06
    )


def test_describe_recovers_a_models_exponents():
    description = describe(*models.PLSBM(models.dfspl(3, 1000, 30_000), 0.5, 1.0, 0.2, 1.5).sample(0))
    assert (description.interior_exponent, description.exterior_exponent) == pytest.approx(
        (0.5, 0.2), abs=0.04
    )
    assert description.size_exponent == pytest.approx(3, abs=0.25)
    degrees = np.random.default_rng(1).zipf(2.7, 20_000)
    degrees[0] += degrees.sum() % 2
    graph = models.ConfigurationModel(degrees).sample(0)[0]
    assert describe(graph).degree_exponent == pytest.approx(2.7, abs=0.1)


@pytest.mark.parametrize("model", [CAVES, models.PlantedPartition([400] * 2, 0.011, 0.0008)])
def test_recommend_beats_default_leiden_where_that_is_too_coarse_or_too_fine(model):
    graph, truth = model.sample(3)
    fractions = []
    result = recommend(graph, seed=4, progress=fractions.append)
    default = compare(truth, gpucd.leiden(graph, seed=4))
    best = max(compare(truth, method.detect(graph, 4)) for method in result.candidates)
    assert best - default > 0.2
    assert compare(truth, result.partition) - default >= 0.8 * (best - default)
    assert np.array_equal(result.partition.labels, result.method.detect(graph, 4).labels)
    assert result.has_structure
    assert result.assessment.n_clusters == result.partition.n_communities
    assert np.diff(fractions).min() > -1e-9 and fractions[-1] == 1

    table = result.table.set_index("method")
    assert table.index[table["chosen"]].tolist() == [result.method.name]
    rows = result.trials.pivot(index=["model", "repeat"], columns="method", values="correlation")
    assert table["correlation"].to_numpy() == pytest.approx(rows.mean()[table.index].to_numpy())
    behind = rows[table.index[0]] - rows[table.index[-1]]
    interval = pytest.importorskip("scipy.stats").ttest_1samp(behind, 0).confidence_interval()
    assert table.iloc[-1][["behind_low", "behind_high"]].tolist() == pytest.approx(list(interval))


def test_the_report_notes_no_structure_or_no_difference():
    noise_result = recommend(models.ErdosRenyi(150, 0.05).sample(0)[0])
    assert not noise_result.has_structure
    assert "no significant community structure" in str(noise_result)
    ring_result = recommend(models.RingOfCliques(4, 8).sample(0)[0], n_communities=16)
    assert "No candidate gives about 16" in str(ring_result)
    assert ring_result.partition.n_communities == 4
    assert ring_result.ties
    assert "cannot tell" in str(ring_result)


def test_an_approximate_count_selects_among_nested_scales():
    p = np.kron(np.eye(3), np.full((6, 6), 0.08)) + 0.8 * np.eye(18) + 0.003
    graph = models.SBM([10] * 18, p).sample(0)[0]
    assert [recommend(graph, hint).partition.n_communities for hint in (3, 20)] == [3, 18]


@pytest.mark.parametrize("large_edges", [0, 10**6])
def test_the_coarser_of_nested_scales_is_chosen_unless_a_hint_asks_for_the_finer(large_edges, monkeypatch):
    monkeypatch.setattr(api, "LARGE_EDGES", large_edges)
    monkeypatch.setattr(api, "EXTRA_MIXINGS", (0.0, 0.1))
    p = np.kron(np.eye(3), np.full((12, 12), 0.008)) + 0.35 * np.eye(36) + 0.0008
    graph, blocks = models.SBM([25] * 36, p).sample(0)
    assert compare(blocks.labels // 12, gpucd.leiden(graph)) < 0.6
    assert compare(blocks.labels // 12, recommend(graph).partition) > 0.98
    assert compare(blocks, recommend(graph, 40).partition) > 0.95


@pytest.mark.parametrize("large_edges", [api.LARGE_EDGES, 0], ids=["small", "large"])
def test_a_mesh_is_reported_as_untested_like_assess(monkeypatch, large_edges):
    monkeypatch.setattr(api, "LARGE_EDGES", large_edges)
    result = recommend(build_torus(16))
    assert result.has_structure is None and math.isnan(result.structure_p_value)
    assert "not tested for community structure: its edges are local" in str(result)
    assert "has structure" not in str(result) and "nan" not in " ".join(result.notes)
    assert (result.assessment.null_model, result.assessment.has_structure) == ("none", None)
    monkeypatch.setattr("gpucd.recommendation.result.MAX_EDGES", 100)
    assert "not tested for community structure: it has more than 100 edges" in str(result)


def test_weak_communities_get_a_spectral_start_that_a_sweep_can_repeat(monkeypatch):
    monkeypatch.setattr(api, "LARGE_EDGES", 0)
    monkeypatch.setattr(api, "EXTRA_MIXINGS", (0.0, 0.1))
    model = create_weak_model(2, 0.25, n=4000)
    graph, truth = model.sample(0)
    result = recommend(graph, seed=2)
    assert compare(truth, result.partition) > 0.6
    assert result.has_structure
    assert result.method.initial == gpucd.Method("spectral")
    start = gpucd.spectral(graph, seed=2)
    expected = gpucd.leiden(graph, resolution=result.method.resolution, seed=2, initial=start)
    assert np.array_equal(result.partition.labels, expected.labels)
    assert np.array_equal(result.method.detect(graph, 2).labels, expected.labels)
    assert gpucd.sweep(model, result.method, repeats=2)["correlation"].min() > 0.55


@pytest.mark.parametrize("seed", range(6))
def test_a_quotient_graph_keeps_the_modularity(seed, device):
    graph = build_irregular(seed, device)
    base = gpucd.leiden(graph, resolution=3)
    quotient = scan._contract_communities(graph, base)
    labels = np.random.default_rng(seed).integers(3, size=base.n_communities)
    assert gpucd.score(quotient, labels) == pytest.approx(gpucd.score(graph, labels[base.labels]))


@pytest.mark.parametrize("seed", range(8))
def test_irregular_graphs_get_a_reproducible_method(seed, monkeypatch):
    monkeypatch.setattr(api, "LARGE_EDGES", seed % 2 * 1000)
    monkeypatch.setattr(api, "EXTRA_MIXINGS", (0.0,))
    graph = build_irregular(seed)
    result = recommend(graph, (None, 1, 2, graph.n_vertices)[seed // 2], seed)
    assert np.array_equal(result.partition.labels, result.method.detect(graph, seed).labels)
    assert result.table["chosen"].sum() == 1


def test_user_models_and_a_distance():
    graph, truth = CAVES.sample(1)
    result = recommend(graph, models={"caves": CAVES}, index="correlation_distance")
    assert result.models == {"caves": CAVES}
    assert result.table["correlation_distance"].is_monotonic_increasing
    assert compare(truth, result.partition) > 0.95


def test_names_weights_loops_and_isolated_vertices():
    matrix = np.pad(1 + 20 * np.kron(np.eye(3), np.ones((6, 6))), (0, 2))
    sources, targets = np.triu(matrix).nonzero()
    names = np.array([f"v{number:02}" for number in range(20)])
    graph = gpucd.Graph.from_edges(names[sources], names[targets], matrix[sources, targets], vertices=names)
    result = pickle.loads(pickle.dumps(recommend(graph)))
    assert result.partition.sizes.tolist() == [6, 6, 6, 1, 1]
    assert result.partition.communities()[0] == set(names[:6])


@pytest.mark.parametrize("matrix", [1 - np.eye(2), 1 - np.eye(6), np.zeros((8, 8))])
def test_graphs_without_communities(matrix):
    matrix = matrix.copy()
    matrix[0, 1:] = matrix[1:, 0] = 1
    assert not recommend(matrix).has_structure
    assert recommend(matrix, n_communities=1).partition.n_communities == 1


def test_a_large_graph_gets_downscaled_models_and_a_short_test(monkeypatch):
    monkeypatch.setattr(api, "LARGE_EDGES", 1000)
    monkeypatch.setattr(api, "MAX_SURROGATE_EDGES", 1000)
    monkeypatch.setattr(surrogates, "MAX_SURROGATE_EDGES", 1000)
    graph, truth = models.RelaxedCaveman([6] * 300, 0.1).sample(0)
    result = recommend(graph)
    assert result.trials["n_edges"].max() < 1500
    assert compare(truth, result.partition) > 0.95
    assert result.structure_p_value < 0.001
    assert result.assessment.significant
    assert not recommend(models.ErdosRenyi(500, 0.012).sample(0)[0]).has_structure


@pytest.mark.parametrize("sizes", [[40] * 500, [5000] * 4])
def test_a_downscaled_model_keeps_the_degree_and_the_mixing(sizes):
    graph, truth = models.PlantedPartition(sizes, 8 / sizes[0], 2 / 20_000).sample(0)
    degrees = graph.degrees
    model = surrogates.fit_surrogate(scales.fit_scale(graph, truth, 1), degrees, 0).model
    assert model.n_vertices < 7000
    assert models.measure(*model.sample(0))[:2] == pytest.approx(models.measure(graph, truth)[:2], rel=0.08)


def test_results_are_equal_on_both_devices(cuda, monkeypatch):
    monkeypatch.setattr(api, "MAX_REPEATS", 1)
    monkeypatch.setattr(api, "EXTRA_MIXINGS", (0.0, 0.1))
    monkeypatch.setattr(api, "LARGE_EDGES", 1)
    monkeypatch.setattr(api, "MAX_SURROGATE_EDGES", 1)
    graph = models.RingOfCliques(3, 4).sample(0)[0]
    cpu_result, cuda_result = recommend(graph), recommend(graph, device=cuda)
    assert np.array_equal(cpu_result.partition.labels, cuda_result.partition.labels)
    assert str(cpu_result) == str(cuda_result)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n_communities": 0}, ValueError, "must be an integer"),
        ({"n_communities": 2.5}, ValueError, "must be an integer"),
        ({"index": "corelation"}, ValueError, "correlation"),
        ({"models": []}, ValueError, "no models"),
        ({"models": models.LFR}, TypeError, "sample"),
        ({"graph": np.eye(3)}, ValueError, "no edge"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        recommend(**{"graph": 1 - np.eye(4)} | arguments)


def test_the_command(tmp_path):
    graph, output = tmp_path / "ring.csv", tmp_path / "out.csv"
    write_graph(models.RingOfCliques(30, 4).sample(0)[0], graph)
    result = CliRunner().invoke(app, ["recommend", str(graph), "-o", str(output)])
    assert result.exit_code == 0
    assert "It finds 30 communities" in result.stdout
    written = output.read_text()
    assert written.splitlines()[:6] == ["vertex,community", "0,0", "1,0", "2,0", "3,0", "4,1"]
    result = CliRunner().invoke(app, ["recommend", str(graph), "-o", str(output), "--n-communities", "999"])
    assert (result.exit_code, output.read_text()) == (1, written)
    assert "[1, 120]" in result.stderr


def test_the_benchmark_runs(capsys):
    recommending.run_suite(1, edges=1000)
    assert len(capsys.readouterr().out.strip().splitlines()) == 4
