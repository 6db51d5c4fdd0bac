"""Adding methods and indices to a stored sweep, and directories of earlier releases."""

import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import models
from gpucd.experiments import Method, api, individual, plan, read_sweep, scoring, sweep
from tests.experiments.test_real_graphs import CLUBS, KARATE, NOISY_GRAPH
from tests.experiments.test_sweep import MODELS, VariableSizeModel, assert_tables_equal, label_by_parity
from tests.experiments.test_sweep_store import ROOT, read_files

GRAPHS = {"caves": MODELS[1], "own": VariableSizeModel(0.1), "karate": (KARATE, CLUBS), "noisy": NOISY_GRAPH}


def compute_agreement(truth, labels):
    return np.mean(truth == labels)


@pytest.fixture
def detection_counts(monkeypatch):
    """The number of detections by method name."""
    counts, solve, record = Counter(), scoring.solve_method, individual._record_detection

    def count_batch(method, batch, *arguments):
        counts[method.name] += batch.job_count
        return solve(method, batch, *arguments)

    monkeypatch.setattr(scoring, "solve_method", count_batch)
    monkeypatch.setattr(individual, "_record_detection", lambda *a: counts.update([a[0].name]) or record(*a))
    return counts


def test_a_new_method_computes_only_its_own_rows(tmp_path, detection_counts):
    first = sweep(GRAPHS, {"a": "louvain"}, 4, out=tmp_path)
    methods, files = {"b": label_by_parity, "a": "louvain", "c": "walktrap"}, read_files(tmp_path)
    detection_counts.clear()
    grown = sweep(GRAPHS, methods, 4, out=tmp_path)
    assert detection_counts == {"b": 16, "c": 16}
    assert grown.query("method == 'a'")["seconds"].tolist() == first["seconds"].tolist()
    assert all(read_files(tmp_path)[name] == files[name] for name in files if name.endswith("parquet"))
    assert_tables_equal(grown, sweep(GRAPHS, methods, 4))
    assert len(pd.read_parquet(tmp_path)) == len(read_sweep(tmp_path)) == 48


@pytest.mark.parametrize("keep_labels", [False, True])
def test_a_new_index_needs_no_detection_where_labels_were_kept(
    tmp_path, detection_counts, keep_labels, device
):
    methods, indices = {"a": Method("louvain", "cpm")}, ["jaccard", compute_agreement, "correlation"]
    first = sweep(GRAPHS, methods, 2, out=tmp_path, keep_labels=keep_labels, device=device)
    detection_counts.clear()
    grown = sweep(GRAPHS, methods, 2, indices, out=tmp_path, device=device)
    assert detection_counts == ({} if keep_labels else {"a": 6})  # no index applies to the fourth graph
    assert grown["seconds"].equals(first["seconds"])
    assert_tables_equal(grown, sweep(GRAPHS, methods, 2, indices))
    detection_counts.clear()
    assert sweep(GRAPHS, methods, 2, indices, out=tmp_path).equals(grown) and not detection_counts


def test_kept_labels_and_label_functions_match_single_calls(tmp_path):
    metrics = pytest.importorskip("sklearn.metrics")
    indices = {"ari": metrics.adjusted_rand_score, "built_in": "adjusted_rand", "own": compute_agreement}
    table = sweep(MODELS[0], "louvain", 3, indices, keep_labels=True)
    sweep(MODELS[0], "louvain", 3, indices, out=tmp_path, keep_labels=True)
    assert table["ari"].tolist() == pytest.approx(table["built_in"].tolist())
    for row, stored_labels in zip(
        table.itertuples(), read_sweep(tmp_path, labels=True)["labels"], strict=True
    ):
        graph, truth = MODELS[0].sample(row.seed)
        expected = gpucd.louvain(graph, seed=row.seed).labels
        assert row.labels.tolist() == stored_labels.tolist() == expected.tolist()
        assert row.own == compute_agreement(truth.labels, expected)


@pytest.mark.filterwarnings("ignore:.*failed in")
@pytest.mark.parametrize("seed", range(2))
def test_any_sequence_of_calls_gives_the_table_of_a_fresh_sweep(tmp_path, monkeypatch, seed):
    rng, graphs = np.random.default_rng(seed), {name: GRAPHS[name] for name in ("caves", "noisy")}
    methods = [
        Method("louvain"),
        Method("leiden", "cpm"),
        Method(lambda g, s: label_by_parity(g, 1 / (s % 3))),
    ]
    indices = ["correlation", "nmi", compute_agreement]
    for _ in range(8):
        monkeypatch.setattr(api, "MAX_TRIALS_PER_TASK", int(rng.integers(2, 6)))
        selection = [
            [values[i] for i in rng.permutation(3)[: rng.integers(1, 4)]] for values in (methods, indices)
        ]
        arguments, fractions = (graphs, selection[0], int(rng.integers(1, 7)), selection[1]), []
        stored = sweep(*arguments, out=tmp_path, keep_labels=bool(rng.integers(2)), progress=fractions.append)
        assert_tables_equal(stored, sweep(*arguments))
        assert fractions == sorted(fractions) and fractions[-1] == 1
        assert not pd.read_parquet(tmp_path).duplicated(["model", "repeat", "method"]).any()


def test_a_changed_label_function_is_rejected(tmp_path):
    sweep(MODELS[0], repeats=1, indices={"own": compute_agreement}, out=tmp_path)
    with pytest.raises(gpucd.InputError, match="'own' have changed"):
        sweep(MODELS[0], repeats=1, indices={"own": lambda truth, labels: 0}, out=tmp_path)


@pytest.fixture
def released_sweep(tmp_path):
    """A copy of a directory with format 1 and results version 1, and the arguments that wrote it."""
    return {
        "models": {"ring": models.RingOfCliques(3, 4), "caves": models.RelaxedCaveman([4, 4, 3], 0.25)},
        "methods": {"cpm": Method("leiden", "cpm", 0.5), "broken": Method(lambda g, s: 1 / 0, version="1")},
        "indices": ["correlation", "nmi"],
        "repeats": 3,
        "out": shutil.copytree(ROOT / "tests/data/sweep-format-1", tmp_path / "sweep"),
    }


def test_format_1_opens_with_every_stored_value(released_sweep):
    expected, table = pd.read_parquet(released_sweep["out"]), read_sweep(released_sweep["out"])
    assert set(table) - set(expected) == {"count", "size", "sizes", "mu", "resolution"} and len(table) == 12
    for name in expected:
        assert table[name].dropna().tolist() == expected[name].dropna().tolist()
        assert table[name].isna().equals(expected[name].isna())


@pytest.mark.filterwarnings("ignore:.*failed in")
def test_format_1_is_migrated_when_it_grows(released_sweep, monkeypatch):
    monkeypatch.setattr(plan, "RESULTS_VERSION", 1)
    directory, expected = released_sweep["out"], read_sweep(released_sweep["out"])
    released_sweep["methods"]["new"] = "louvain"
    sweep(**released_sweep | {"methods": {"new": "louvain"}})
    assert json.loads((directory / "_sweep.json").read_text())["format"] == 2
    table = read_sweep(directory)
    old_rows = table.query("method != 'new'").reset_index(drop=True)
    assert len(table) == 18 and old_rows.drop(columns="method").equals(expected.drop(columns="method"))
    grown = sweep(**released_sweep | {"indices": ["nmi", "ami"]})
    assert grown["ami"].notna().tolist() == [True, False, True] * 6


@pytest.mark.filterwarnings("ignore:.*failed in")
@pytest.mark.parametrize("change", [{}, {"repeats": 5}, {"methods": "louvain"}, {"indices": "ami"}])
def test_another_results_version_is_never_mixed_in(released_sweep, monkeypatch, change, tmp_path):
    monkeypatch.setattr(plan, "RESULTS_VERSION", max(plan.RESULTS_VERSION, 2))
    before = read_files(released_sweep["out"])
    with pytest.raises(
        gpucd.InputError, match=r"version 1 .*set out to a new.*install the release.*read_sweep"
    ):
        sweep(**released_sweep | change)
    assert read_files(released_sweep["out"]) == before
    assert read_sweep(released_sweep["out"]).attrs["results_version"] == 1
    assert len(sweep(**released_sweep | {"out": tmp_path / "new"})) == 12
