import json
import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import gpucd
from gpucd import plots
from gpucd.assessment import assess, densities
from gpucd.cli import app

LECTURE_EDGES = [0, 0, 1, 2, 3, 3, 4, 4, 5], [1, 2, 2, 3, 4, 5, 5, 6, 6]


def sample_planted_partition(seed, k=4, size=15, p_in=0.6, p_out=0.05, device="cpu"):
    truth = np.arange(k * size) // size
    probabilities = np.where(truth[:, None] == truth, p_in, p_out)
    u, v = np.nonzero(np.triu(np.random.default_rng(seed).random(probabilities.shape) < probabilities, 1))
    return gpucd.Graph.from_edges(u, v, n=len(truth), device=device), truth


def build_ring_of_cliques(count, size):
    graph = np.kron(np.eye(count), 1 - np.eye(size))
    endpoints = np.arange(count) * size
    graph[endpoints, endpoints - 1] = graph[endpoints - 1, endpoints] = 1
    return graph, np.arange(count * size) // size


def get_report_text(result):
    return " ".join(str(result).split())


def test_lecture_example_matches_golden_values(device, shared_data):
    golden = json.loads((shared_data.parent / "papers/golden.json").read_text())["lecture_example"]
    graph = gpucd.Graph.from_edges(*np.transpose(golden["edges"]), device=device)
    result = assess(graph, golden["labels"], fitted=False, null_graphs=0)
    names = {"density": "global_density", "cpm": "er_modularity", "conductance": "conductance_min"}
    for name in ("mean_intra", "mean_inter", "gamma", "modularity", *names):
        assert getattr(result, name) == pytest.approx(golden[names.get(name, name)]["value"], abs=1e-12)
    assert result.correlation == pytest.approx(golden["cc_graph_vs_labels"], abs=1e-12)
    table = result.clusters.sort_values("label")
    for name, golden_name in (("density", "kappa_intra"), ("conductance", "conductance_per_cluster")):
        assert table[name].tolist() == pytest.approx(
            [entry["value"] for entry in golden[golden_name]], abs=1e-12
        )
    assert result.inequalities_hold and result.significant and not result.t_test_applies
    assert result.label_p_value == pytest.approx(1 / 35, abs=0.015)


def test_shuffles_converge_to_exact_permutation_distribution():
    result = assess(gpucd.Graph.from_edges(*LECTURE_EDGES), list("aaabbbb"), shuffles=100_000)
    assert result.label_p_value == pytest.approx(1 / 35, abs=0.002)
    assert result.shuffled_gammas.mean() == pytest.approx(0, abs=0.003)
    assert result.shuffled_gammas.var() == pytest.approx(1 / 14, rel=0.02)
    assert result.t_statistic == pytest.approx(5 / 6 * 14**0.5, rel=0.01)
    assert result.t_p_value == pytest.approx(stats.t.sf(result.t_statistic, 99_999))


@pytest.mark.parametrize("seed", range(4))
def test_statistics_match_dense_matrices_and_networkx(seed, device):
    nx = pytest.importorskip("networkx")
    rng, n = np.random.default_rng(seed), 50
    upper = np.triu((rng.random((n, n)) < 0.15) * (rng.random((n, n)) if seed % 2 else 1.0))
    matrix, labels = upper + np.triu(upper, 1).T, rng.geometric(0.2, n)
    singletons = "zero" if seed > 1 else "exclude"
    result = assess(matrix, labels, False, shuffles=19, null_graphs=0, singletons=singletons, device=device)

    membership = (labels[:, None] == result.cluster_names).astype(float)
    is_edge, sizes = (matrix > 0) & ~np.eye(n, dtype=bool), membership.sum(axis=0)
    kappa = membership.T @ is_edge @ membership / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    assert (sizes == 1).any() and result.sizes.tolist() == sizes.tolist()
    assert result.density == is_edge.sum() / (n * (n - 1))
    assert result.mean_intra == pytest.approx(kappa.diagonal()[sizes > (seed < 2)].mean(), abs=1e-14)
    assert result.mean_inter == pytest.approx(kappa[np.triu_indices(len(sizes), 1)].mean(), abs=1e-14)
    np.testing.assert_allclose(result.inter_densities.toarray(), kappa - np.diag(kappa.diagonal()))

    graph, groups = nx.from_numpy_array(matrix), [np.flatnonzero(column).tolist() for column in membership.T]
    assert result.modularity == pytest.approx(nx.community.modularity(graph, groups))
    assert result.coverage == pytest.approx(nx.community.modularity(graph, groups, resolution=0))
    assert result.coverage + result.gini_simpson - 1 == pytest.approx(result.modularity)
    assert result.parts.tolist() == [
        nx.number_connected_components(graph.subgraph(group)) for group in groups
    ]
    volumes = np.array([sum(dict(graph.degree(group, "weight")).values()) for group in groups])
    cuts = [nx.cut_size(graph, group, weight="weight") for group in groups]
    np.testing.assert_allclose(result.conductances, cuts / np.minimum(volumes, volumes.sum() - volumes))
    assert result.conductance == gpucd.score(result.graph, labels, "conductance")


def test_cuda_matches_cpu(cuda):
    on_cpu, on_cuda = (
        assess(*sample_planted_partition(0, 3, 8, device=device), seed=5, shuffles=39, null_graphs=19)
        for device in ("cpu", cuda)
    )
    np.testing.assert_array_equal(on_cuda.shuffled_gammas, on_cpu.shuffled_gammas)
    np.testing.assert_array_equal(on_cuda.null_modularities, on_cpu.null_modularities)
    assert on_cuda.to_dict() == on_cpu.to_dict() and on_cuda.significant


def test_edges_are_not_copied_to_host(emulator):
    graph, truth = sample_planted_partition(0, 4, 100, device="cuda")
    emulator.reset()
    assess(graph, truth, False, shuffles=19, null_graphs=0)
    assert emulator.bytes_to_host < graph.n_edges and emulator.launches["sum_densities"] == 2


def test_result_depends_on_seed_but_not_thread_count(monkeypatch):
    graph, truth = sample_planted_partition(0, 10, 100)
    results = []
    for threads, seed in (("1", 0), ("3", 0), ("3", 1)):
        monkeypatch.setenv("GPUCD_THREADS", threads)
        result = assess(graph, truth, seed=seed, shuffles=19, null_graphs=19)
        results.append(np.concatenate([result.shuffled_gammas, result.null_modularities]))
    assert (results[0] == results[1]).all() and (results[0] != results[2]).all()


def test_labels_fitted_to_noise_pass_only_density_test():
    results = []
    for seed in range(60):
        graph, _ = sample_planted_partition(seed, 1, 150, 0.05)
        results.append(assess(graph, gpucd.leiden(graph, iterations=-1), seed=seed, shuffles=99))
    assert all(result.density_significant for result in results)
    assert sum(result.significant for result in results) <= 8
    assert any(result.modularity > result.graph_modularity for result in results)
    assert all(result.null_statistic == min(result.modularity, result.graph_modularity) for result in results)


def test_verdicts_and_report_text():
    graph, truth = sample_planted_partition(0)
    good = assess(graph, truth)
    assert (good.significant, good.null_p_value, good.label_p_value) == (True, 0.01, 0.001)
    assert "is significant at the 5% level" in get_report_text(good) and "both tests" in get_report_text(good)
    weak = np.where(np.arange(60) % 15 < 7, truth, 4)  # informative, but far below the fitted modularity
    fitted, external = assess(graph, weak), assess(graph, weak, fitted=False)
    assert external.significant and "decides alone" in get_report_text(external)
    assert (
        not fitted.significant
        and fitted.has_structure
        and "Other labels capture more" in get_report_text(fitted)
    )
    strict = assess(graph, truth, alpha=0.002)
    assert strict.significant and len(strict.null_modularities) == 2499
    assert pickle.loads(pickle.dumps(good)).to_dict() == good.to_dict()


@pytest.mark.parametrize(
    ("matrix", "labels", "sentence"),
    [
        (1 - np.eye(4), [0] * 4, "100% of all pairs"),
        (1 - np.eye(4), [0, 1, 2, 3], "Every vertex is alone"),
        (1 - np.eye(6), [0, 0, 0, 1, 1, 1], "higher than the next"),
        (np.zeros((4, 4)), [0, 0, 1, 1], "higher than the next"),
        (np.eye(4), [0, 0, 1, 1], "higher than the next"),
        (1 - np.eye(2), [0, 0], "one cluster"),
    ],
)
def test_degenerate_input_is_never_significant(matrix, labels, sentence, device):
    result = assess(matrix, labels, alpha=0.25, shuffles=3, null_graphs=3, device=device)
    assert not (result.significant or result.density_significant or result.has_structure)
    assert sentence in get_report_text(result) and math.isnan(result.t_statistic)
    assert result.inter_densities.shape == (result.n_clusters,) * 2
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["t_p_value"] is None


def test_too_small_is_set_when_merging_increases_modularity():
    for count, is_flagged in ((20, False), (22, False), (24, True), (40, True)):
        graph, truth = build_ring_of_cliques(count, 5)
        result = assess(graph, truth, False, null_graphs=0)
        assert result.too_small.tolist() == [is_flagged] * count and not result.too_large.any()
        assert (gpucd.score(graph, truth // 2) > result.modularity + 1e-12) == is_flagged
        assert ("too small for modularity" in get_report_text(result)) == is_flagged
        assert ("A t-test gives" in get_report_text(result)) == (count > 30)


def test_notes_use_input_labels_and_escape_html():
    graph, truth = build_ring_of_cliques(4, 5)
    result = assess(graph, np.array(["<b>x</b>", "y", "<b>x</b>", "z"])[truth])
    assert "1 cluster is disconnected" in get_report_text(result) and "'<b>x</b>'" in get_report_text(result)
    assert "<b>x" not in result._repr_html_() and "&lt;b&gt;x" in result._repr_html_()
    unbalanced = assess(graph, np.arange(20) == 7)
    assert unbalanced.too_large.tolist() == [True, False] and "too large" in get_report_text(unbalanced)


def test_million_small_terms_sum_without_rounding_error():
    labels = np.repeat([0, 1, 2, 3], [700, 703, 1, 1])
    result = densities(1 - np.eye(len(labels)), labels)
    assert result.mean_inter == pytest.approx(1, abs=1e-15) and not result.inequalities_hold


def test_cost_is_not_quadratic_in_cluster_count():
    n = 400_000
    result = densities(gpucd.Graph.from_edges(np.arange(n - 1), np.arange(1, n)), np.arange(n) // 2)
    assert (result.mean_intra, result.inter_densities.nnz) == (1, n - 2)
    assert result.mean_inter == pytest.approx(1 / n, rel=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": 5}, r"alpha must be a finite number in \(0, 1\)"),
        ({"alpha": 1e-12}, "larger level"),
        ({"shuffles": 10}, "nothing could be significant"),
        ({"null_graphs": 99, "alpha": 0.001}, "nothing could be significant"),
        ({"null_graphs": 0}, "fitted=False"),
        ({"shuffles": 99.5}, "shuffles must be an integer"),
        ({"fitted": "no"}, "True or False"),
        ({"singletons": "one"}, "exclude"),
        ({"labels": [0, 1]}, "2 entries for 7"),
        ({"graph": np.zeros((1, 1)), "labels": [0]}, "at least 2 vertices"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        assess(**{"graph": gpucd.Graph.from_edges(*LECTURE_EDGES), "labels": list("aaabbbb")} | arguments)


def test_assess_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.txt").write_text("".join(f"v{u} v{v}\n" for u, v in zip(*LECTURE_EDGES, strict=True)))
    teams = ["[red]sales"] * 3 + ["ops"] * 4
    Path("l.csv").write_text("vertex,label\n" + "".join(f"v{v},{teams[v]}\n" for v in reversed(range(7))))

    def run_command(*options):
        return CliRunner().invoke(app, ["assess", "g.txt", "l.csv", *options], catch_exceptions=False)

    assert (
        "is not significant" in run_command().stdout and "is significant" in run_command("--external").stdout
    )
    output = json.loads(run_command("--json", "--external", "--alpha", "0.01").stdout)
    assert output["gamma"] == pytest.approx(5 / 6) and output["significant"] is False
    assert [(row["label"], row["size"]) for row in output["clusters"]] == [("ops", 4), ("[red]sales", 3)]
    failure = run_command("--null-graphs", "0")
    assert failure.exit_code == 1 and "--external" in failure.stderr
    assert "--null-graphs must be positive" in failure.stderr


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def test_null_distribution_plot(ax):
    result = assess(*sample_planted_partition(0))
    for statistic, draws, observed in ((None, 99, result.null_statistic), ("gamma", 999, result.gamma)):
        ax.clear()
        plots.null_distribution(result, statistic, ax)
        assert sum(bar.get_height() for bar in ax.patches) == draws and ax.lines[0].get_xdata()[0] == observed
    with pytest.raises(ValueError, match="no random graphs"):
        plots.null_distribution(assess(*sample_planted_partition(0), False, null_graphs=0), "modularity", ax)


def test_adjacency_plot(ax, device):
    graph, truth = sample_planted_partition(0, device=device)
    labels = np.random.default_rng(0).permutation(truth)
    order = np.argsort(gpucd.Partition(labels).labels, kind="stable")
    matrix = graph.to_scipy().toarray()[order][:, order]
    np.testing.assert_array_equal(plots.adjacency(graph, labels, ax).images[0].get_array(), matrix)
    blocks = matrix.reshape(12, 5, 12, 5).sum(axis=(1, 3)) / (25 - 5 * np.eye(12))
    np.testing.assert_allclose(plots.adjacency(graph, labels, ax, pixels=12).images[1].get_array(), blocks)


def test_plots_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="pip install matplotlib"):
        plots.adjacency(*sample_planted_partition(0))
