"""Sweeps in one process, checked against the single-graph functions."""

import tracemalloc
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import bounds, models
from gpucd._backend import select_backend
from gpucd._utils.seeds import get_trial_seeds
from gpucd.experiments import Method, api, grid, runners, summarize, sweep
from gpucd.experiments.identity import compute_digest
from gpucd.plots import sweep_curves

MODELS = [models.PlantedPartition([8, 6, 6], 0.7, 0.15), models.RelaxedCaveman([5] * 4, 0.4)]
METHODS = [Method("louvain"), Method("leiden", "cpm", 0.3), Method("louvain", "correlation")]


def assert_tables_equal(a, b):
    pd.testing.assert_frame_equal(a.drop(columns="seconds"), b.drop(columns="seconds"), check_exact=True)


def label_by_parity(graph, seed):
    return np.arange(graph.n_vertices) % 2


def fail_on_odd_seed(graph, seed):
    if seed % 2:
        raise KeyError("odd")
    return gpucd.louvain(graph, seed=seed)


@dataclass
class VariableSizeModel:
    """Graphs of several sizes, with and without weights and loops, as dense matrices."""

    density: float
    seed: int = 7  # collides with a column

    def sample(self, seed):
        rng = np.random.default_rng(seed)
        n = 12 + 2 * (seed % 2)
        truth = np.arange(n) % 3
        upper = np.triu(rng.random((n, n)) < self.density + 0.5 * (truth == truth[:, None]), seed % 3 > 0)
        upper = upper * (rng.random((n, n)) if seed % 5 < 2 else 1.0)
        return upper + np.triu(upper, 1).T, [f"c{label}" for label in truth]


def assert_rows_reproducible(table, named_models, methods, indices):
    methods = {method.name: method for method in methods}
    for row in table.itertuples():
        graph, truth = named_models[row.model].sample(row.seed)
        graph, method = gpucd.Graph(graph), methods[row.method]
        result = method.detect(graph, row.seed)
        quality_arguments = method.quality, method.resolution
        expected = {index: gpucd.compare(truth, result, index) for index in indices}
        expected |= {f"actual_{name}": x for name, x in models.measure(graph, truth)._asdict().items()}
        expected |= {
            "n_vertices": graph.n_vertices,
            "n_edges": graph.n_edges,
            "n_communities": result.n_communities,
            "quality": gpucd.score(graph, result, *quality_arguments),
            "truth_quality": gpucd.score(graph, truth, *quality_arguments),
            "graph_correlation": gpucd.score(graph, result, "correlation"),
            "truth_graph_correlation": gpucd.score(graph, truth, "correlation"),
            "bound": bounds.bound_from_correlation(gpucd.score(graph, truth, "correlation")),
        }
        assert {name: getattr(row, name) for name in expected} == pytest.approx(expected, 1e-12, nan_ok=True)
        assert row.sufficient == bounds.assumption_holds(graph, truth, result, *quality_arguments)
        assert row.seconds > 0


def test_every_row_is_reproducible_by_single_calls():
    named_models = dict(zip("abc", [*MODELS, models.ErdosRenyi(20, 0)], strict=True))
    methods = [
        *METHODS,
        Method("leiden", "jaccard_distance", iterations=2),
        Method("louvain", gpucd.Quality(np.arange(20) % 3 + 1)),
        Method(label_by_parity, "cpm"),
    ]
    indices = ["correlation", "ami", "wallace1", "fmeasure_precision"]
    table = sweep(named_models, methods, 3, indices)
    assert len(table) == 54 and table["error"].isna().all()
    assert table.groupby(["model", "repeat"], observed=True)["seed"].nunique().eq(1).all()
    assert table["p_in"].tolist()[:18] == [0.7] * 18 and table["p_in"][18:].isna().all()
    assert table["sizes"].tolist()[17:19] == ["8,6,6", "4x5"]
    assert_rows_reproducible(table, named_models, methods, indices)


def test_a_projection_is_scored_on_the_graphs_own_weights():
    methods = [Method("louvain", gpucd.Projection("jaccard", 1.2))]
    assert_rows_reproducible(sweep({"a": MODELS[0]}, methods, 3), {"a": MODELS[0]}, methods, ["correlation"])


def test_a_model_is_any_object_with_sample():
    methods = [*METHODS, Method(label_by_parity)]
    table = sweep(VariableSizeModel(0.1), methods, 12, ["correlation", "nmi"])
    assert set(table["n_vertices"]) == {12, 14} and set(table["model_seed"]) == {7}
    assert_rows_reproducible(
        table,
        {"VariableSizeModel(density=0.1, seed=7)": VariableSizeModel(0.1)},
        methods,
        ["correlation", "nmi"],
    )


def test_a_model_may_return_one_named_graph_every_time():
    nx = pytest.importorskip("networkx")

    class Karate:
        graph = gpucd.Graph(nx.relabel_nodes(nx.karate_club_graph(), str))

        def sample(self, seed):
            return self.graph, {
                str(v): club for v, club in reversed(list(nx.karate_club_graph().nodes("club")))
            }

    methods = [*METHODS, Method(lambda g, seed: nx.community.louvain_communities(g.to_networkx(), seed=seed))]
    assert_rows_reproducible(sweep(Karate(), methods, 2), {"Karate()": Karate()}, methods, ["correlation"])


def test_scores_agree_with_igraph_and_scikit_learn():
    pytest.importorskip("igraph")
    metrics = pytest.importorskip("sklearn.metrics")
    table = sweep(
        MODELS[0], lambda g, _: g.to_igraph().community_fastgreedy().as_clustering(), 4, "adjusted_rand"
    )
    for row in table.itertuples():
        graph, truth = MODELS[0].sample(row.seed)
        result = graph.to_igraph().community_fastgreedy().as_clustering()
        assert row.quality == pytest.approx(result.modularity)
        assert row.adjusted_rand == pytest.approx(
            metrics.adjusted_rand_score(truth.labels, result.membership)
        )


def test_a_seed_depends_only_on_sweep_seed_parameters_and_repeat():
    full_table = sweep(MODELS, METHODS, 5, seed=3)
    single_table = sweep({"renamed": models.RelaxedCaveman(np.full(4, 5), 0.4)}, METHODS[1], 3, seed=3)
    subset = full_table[(full_table["mu"] == 0.4) & (full_table["method"] == METHODS[1].name)][:3]
    assert (
        subset[["seed", "quality"]].to_numpy().tolist()
        == single_table[["seed", "quality"]].to_numpy().tolist()
    )
    assert not set(full_table["seed"]) & set(sweep(MODELS, METHODS, 5, seed=4)["seed"])
    assert full_table["seed"].nunique() == 10
    assert len(np.unique(get_trial_seeds(compute_digest(1), 0, 300_000))) == 300_000


def test_batches_do_not_change_the_table(monkeypatch):
    arguments = [*MODELS, VariableSizeModel(0.1)], METHODS, 7, ["correlation", "nmi"]
    expected = sweep(*arguments)
    monkeypatch.setattr(type(select_backend("cpu")), "get_batch_bytes", lambda _: 30_000)
    assert_tables_equal(sweep(*arguments), expected)


def test_a_batch_that_runs_out_of_memory_is_retried_smaller(monkeypatch):
    expected, run = sweep(MODELS, METHODS, 4), runners.run_trials

    def run_with_memory_limit(plan, first, end, backend, memory_budget, labels):
        if memory_budget > backend.get_batch_bytes() // 16:
            raise MemoryError
        return run(plan, first, end, backend, memory_budget, labels)

    monkeypatch.setattr(runners, "run_trials", run_with_memory_limit)
    assert_tables_equal(sweep(MODELS, METHODS, 4), expected)


def test_cuda_gives_the_same_table(cuda):
    arguments = (
        [*MODELS, VariableSizeModel(0.1)],
        [*METHODS, fail_on_odd_seed],
        3,
        ["correlation", "jaccard", "nmi"],
    )
    result, expected = sweep(*arguments, device=cuda), sweep(*arguments, device="cpu")
    assert result.pop("nmi").to_numpy() == pytest.approx(expected.pop("nmi").to_numpy(), 1e-12, nan_ok=True)
    assert_tables_equal(result, expected)


def test_every_visible_gpu_is_used_unless_one_is_named(emulator):
    def get_used_devices(device):
        seen = set()
        sweep(
            MODELS[0],
            lambda graph, seed: seen.add(graph.device) or label_by_parity(graph, seed),
            4,
            device=device,
        )
        return seen

    assert get_used_devices("cuda") == {"cuda:0", "cuda:1"}
    assert get_used_devices("cuda:1") == {"cuda:1"}


@pytest.mark.parametrize(("variable", "task_count"), [("", 2), (" CUDA ", 2), ("cuda:0", 1), ("cpu", 1)])
def test_the_environment_variable_selects_the_gpus(emulator, monkeypatch, variable, task_count):
    monkeypatch.setenv("GPUCD_DEVICE", variable)
    assert runners.LocalRunner("auto").get_capacity()[0] == task_count


def test_only_scores_leave_the_gpu_and_launches_do_not_scale_with_trials(emulator):
    def measure_cost(size, repeats):
        emulator.reset()
        sweep(models.RingOfCliques(3, size), "louvain", repeats, device="cuda:0")
        return emulator.bytes_to_host, sum(emulator.launches.values())

    measure_cost(4, 2)
    (baseline_bytes, baseline_launches), (_, scaled_launches) = measure_cost(4, 2), measure_cost(4, 10)
    assert scaled_launches < 2 * baseline_launches
    assert measure_cost(40, 2)[0] - baseline_bytes < 2 * 3 * 36  # under a byte for each additional vertex


def test_errors_of_a_function_are_recorded_and_counted():
    table = sweep(
        MODELS[0], {"failing": fail_on_odd_seed, "short": lambda *_: [0], "reference": "louvain"}, 12
    )
    failing_rows, reference_rows = (
        table[table["method"] == name].reset_index() for name in ("failing", "reference")
    )
    failed = failing_rows["seed"] % 2 == 1
    assert 0 < failed.sum() < 12 and set(failing_rows["error"][failed]) == {"KeyError: 'odd'"}
    scores = ["correlation", "quality", "graph_correlation", "n_communities", "sufficient"]
    assert failing_rows[scores][failed].isna().all(axis=None)
    pd.testing.assert_frame_equal(failing_rows[scores][~failed], reference_rows[scores][~failed])
    assert "1 entries for 20 vertices" in table["error"][1]
    summary = summarize(table)
    assert summary["errors"].tolist() == [failed.sum(), 12, 0] and summary["trials"].eq(12).all()
    assert summary["correlation"][0] == pytest.approx(reference_rows["correlation"][~failed].mean())
    assert summary.loc[1, ["correlation", "sufficiency", "sufficiency_high"]].isna().all()


def test_the_summary_has_students_and_wilsons_intervals():
    from scipy import stats

    table = sweep(MODELS, [Method("louvain"), label_by_parity], 9, ["correlation", "vi"])
    table.loc[[0, 2], "sufficient"] = False
    summary = summarize(table, confidence=0.9)
    assert summary["mu"].tolist()[2:] == [0.4, 0.4]
    for row in summary.itertuples():
        rows = table[(table["model"] == row.model) & (table["method"] == row.method)]
        wilson = stats.binomtest(int(rows["sufficient"].sum()), 9).proportion_ci(0.9, "wilson")
        assert (row.sufficiency_low, row.sufficiency_high) == pytest.approx(wilson)
        if row.method != "label_by_parity":
            assert (row.vi_low, row.vi_high) == pytest.approx(
                stats.ttest_1samp(rows["vi"], 0).confidence_interval(0.9)
            )
    assert summarize(table, "actual_mu", by="method")["trials"].tolist() == [18, 18]


@pytest.mark.parametrize("optimizer", ["louvain", "leiden"])
def test_thesis_experiments_are_sufficient_and_meet_the_bound(optimizer):
    """Check Chapter 9 of Gösgens, "A framework for community detection": Assumption 1 and Theorem 9."""
    mu, sizes = np.arange(10) / 10, models.dfspl(3.5, 14, 98)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*clips block probabilities")
        thesis_models = grid(models.RelaxedCaveman, sizes=[[7] * 14, sizes], mu=mu) + grid(
            models.SPLSBM,
            sizes=[sizes, models.dfspl(3.5, 7, 98)],
            gamma=3.5,
            tau=3,
            mu=mu,
            degree=405 / 49,
            strict=False,
        )
    table = sweep(thesis_models, Method(optimizer, "correlation"), repeats=20)
    assert len(table) == 800 and table["sufficient"].sum() == 800
    assert (table["graph_correlation"] >= table["truth_graph_correlation"] - 1e-12).all()
    assert (table["correlation"] >= table["bound"] - 1e-12).all()
    assert (table["bound"] > 0).sum() > 100  # the bound is not vacuous


def test_working_memory_does_not_scale_with_trials(monkeypatch):
    monkeypatch.setattr(api, "MAX_TRIALS_PER_TASK", 500)
    # On a busy machine a late pool thread keeps the previous call's arrays alive, so the peak would vary.
    monkeypatch.setenv("GPUCD_THREADS", "1")

    def measure_working_memory(repeats):
        tracemalloc.start()
        try:
            table = sweep(MODELS[0], "louvain", repeats)
            return tracemalloc.get_traced_memory()[1] - table.memory_usage().sum()
        finally:
            tracemalloc.stop()

    measure_working_memory(500)
    assert measure_working_memory(10_000) <= 1.1 * measure_working_memory(1000)


def test_progress_rises_to_one():
    seen = []
    sweep(MODELS, repeats=2, progress=seen.append)
    assert seen == sorted(seen) and {0, 0.5, 1} == set(seen)


def test_grid():
    assert [m.name for m in grid(Method, quality=["cpm", "modularity"], resolution=np.array([1, 2]))] == [
        "leiden(cpm, 1.0)",
        "leiden(cpm, 2.0)",
        "leiden(modularity, 1.0)",
        "leiden(modularity, 2.0)",
    ]
    assert len(grid(models.SBM, sizes=[2, 3], p=np.eye(2))) == 1
    assert len(grid(models.SBM, sizes=[[2, 3], [3, 3]], p=[np.eye(2), np.ones((2, 2))])) == 4
    assert len(grid(models.ErdosRenyi, n=range(4, 7), p=[0.1, 0.2])) == 6


def test_digests_depend_on_values_and_code():
    def create_multiplier(factor):
        return lambda x: factor * x

    large_array = np.zeros(5000)
    distinct_values = [
        create_multiplier(1),
        create_multiplier(2),
        lambda x: x + 1,
        lambda x: x + 2,
        large_array,
        np.r_[large_array[1:], 1],
        VariableSizeModel(1),
        "1",
        1,
    ]
    assert len(set(map(compute_digest, distinct_values))) == len(distinct_values)
    assert compute_digest([create_multiplier(1), {"a": 1, "b": 2.0}]) == compute_digest(
        [create_multiplier(1), {"b": np.int8(2), "a": 1}]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sweep([]), "no models"),
        (lambda: sweep(models.GirvanNewman), "object with sample"),
        (lambda: sweep([MODELS[0]] * 2), "models must have unique names; got .* 2 times"),
        (
            lambda: sweep(MODELS, [lambda *_: 0, lambda *_: 1]),
            "methods must have unique names; got .* 2 times",
        ),
        (lambda: sweep(MODELS, "spinglass"), "optimizer must be one of"),
        (lambda: sweep(MODELS, repeats=0), "repeats"),
        (lambda: sweep(MODELS, METHODS, repeats=10**9), "rows would take"),
        (lambda: sweep(MODELS, indices=["ari"]), "adjusted_rand"),
        (lambda: sweep(MODELS, indices=gpucd.PairIndex(max, name="seed")), "column 'seed'"),
        (lambda: sweep(MODELS, client="somewhere"), "Client"),
        (lambda: sweep(models.ErdosRenyi(1, 0)), "at least two"),
        (lambda: Method(quality="correlation", resolution=1), "no resolution"),
        (lambda: Method(label_by_parity, iterations=2), "does not apply"),
        (lambda: Method(version="2"), "only to a user function"),
        (lambda: grid(models.GirvanNewman, mu=[]), "empty"),
        (lambda: summarize(sweep(MODELS, repeats=1), "nmi"), "no column 'nmi'"),
        (lambda: summarize(sweep(MODELS, repeats=1), confidence=95), r"confidence must be .* in \(0, 1\)"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call()


def test_curves_show_the_summary():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    table = sweep(
        grid(models.RelaxedCaveman, sizes=[5] * 4, mu=[0.5, 0.2]),
        {"_$a^$": "leiden", "b": label_by_parity},
        5,
    )
    ax = sweep_curves(table, "mu", bound=True, ax=figure.subplots())
    expected = summarize(table).query("method != 'b'").sort_values("mu")
    assert ax.lines[0].get_xydata() == pytest.approx(expected[["mu", "correlation"]].to_numpy())
    assert ax.collections[0].get_paths()[0].vertices[:, 1].min() == pytest.approx(
        expected["correlation_low"].min()
    )
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_$a^$", "b", "bound (Theorem 9)"]
    assert len(sweep_curves(table, "mu", "sufficiency", None, ax=figure.add_subplot()).lines) == 1
    figure.draw_without_rendering()
