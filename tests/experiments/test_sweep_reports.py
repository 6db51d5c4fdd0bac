"""The intervals, curves and timings that describe a sweep."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from gpucd import models
from gpucd.experiments import grid, individual, summarize, sweep
from gpucd.plots import sweep_curves
from tests.experiments.test_sweep import MODELS, assert_tables_equal, fail_on_odd_seed, label_by_parity


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@dataclass
class FixedGraphModel:
    graph_seed: int

    def sample(self, seed):
        return models.RelaxedCaveman([5] * 8, 0.6).sample(self.graph_seed)


@pytest.mark.parametrize(
    ("arguments", "by", "unit"),
    [
        ((grid(FixedGraphModel, graph_seed=range(8)), "louvain", 5), "method", "model"),
        ((FixedGraphModel(0), "louvain", 8), "method", "seed"),
        ((MODELS, "louvain", 8), "method", "seed"),
        ((MODELS[1], ["louvain", "leiden"], 8), "model", "seed"),
    ],
)
def test_intervals_take_graphs_as_the_unit(arguments, by, unit):
    table = sweep(*arguments).assign(sufficient=True)
    means, row = table.groupby(unit, observed=True)["correlation"].mean(), summarize(table, by=by).iloc[0]
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert (row.correlation_low, row.correlation_high) == pytest.approx(expected)
    expected = stats.binomtest(len(means), len(means)).proportion_ci(method="wilson")
    assert (row.sufficiency_low, row.sufficiency_high) == pytest.approx(expected)


def test_failures_are_reported(ax):
    with pytest.warns(UserWarning, match="'f' failed in .* of 12 trials.*KeyError"):
        table = sweep(MODELS[1], {"f": fail_on_odd_seed, "g": "leiden"}, 12)
    failure_count = (table["seed"] % 2).sum() // 2
    for report in (summarize, lambda table: sweep_curves(table, "mu", ax=ax)):
        with pytest.warns(UserWarning, match=f"failed in {failure_count} of 12"):
            report(table)
    assert get_legend_labels(ax) == [f"f ({failure_count} of 12 failed)", "g"]


def test_curves_separate_swept_parameters_and_bands_stay_in_range(ax):
    table = sweep(grid(models.RelaxedCaveman, sizes=[[4] * 4, [9] * 4], mu=[0.3, 0.6]), {"m": "leiden"}, 2)
    sweep_curves(table, "mu", bound=True, ax=ax)
    assert get_legend_labels(ax) == [
        f"{name}, sizes={sizes}" for name in ("m", "bound (Theorem 9)") for sizes in ("4x4", "4x9")
    ]
    expected = table.pivot_table("correlation", "sizes", "mu", observed=True).to_numpy()
    assert np.array([line.get_ydata() for line in ax.lines[:2]]) == pytest.approx(expected)
    assert summarize(table)["correlation_high"].max() > 1
    assert max(np.abs(band.get_paths()[0].vertices[:, 1]).max() for band in ax.collections) == 1


def test_curves_separate_model_classes_and_methods(ax):
    class OtherCaveman(models.RelaxedCaveman):
        pass

    both = [make([5] * 4, mu) for make in (models.RelaxedCaveman, OtherCaveman) for mu in (0.1, 0.2)]
    sweep_curves(sweep(both, {"a": "leiden", "b": "louvain"}, 2), "mu", by="sizes", ax=ax)
    assert [len(line.get_xdata()) for line in ax.lines] == [2] * 4
    assert "4x5, OtherCaveman, b" in get_legend_labels(ax)


def test_model_names_are_not_mathtext(ax):
    names = ["cost_$5_$10", "a$^$", "b$_$"]
    sweep_curves(sweep(dict.fromkeys(names, MODELS[0]), repeats=2), "model", ax=ax)
    ax.figure.draw_without_rendering()
    assert [(text.get_text(), text.get_parse_math()) for text in ax.get_xticklabels()] == [
        (name, False) for name in names
    ]


@pytest.mark.parametrize("parameters", [{"n": range(10**5), "p": range(10**5)}, {"n": range(10**12)}])
def test_an_oversized_grid_is_rejected(parameters):
    with pytest.raises(MemoryError, match="combinations would take"):
        grid(models.ErdosRenyi, **parameters)


def test_seconds_covers_one_call_without_compilation(monkeypatch):
    clock = SimpleNamespace(now=0, compilation_seconds=100)

    def read_clock():
        clock.now += 1
        return clock.now

    def compile_once(graph, seed):
        clock.now += clock.compilation_seconds
        clock.compilation_seconds = 0
        return label_by_parity(graph, seed)

    monkeypatch.setattr(individual, "time", SimpleNamespace(perf_counter=read_clock))
    assert sweep(MODELS[0], ["leiden", compile_once], 4)["seconds"].tolist() == [1] * 8


def test_the_documented_igraph_method_obeys_its_seed():
    igraph = pytest.importorskip("igraph")
    page, namespace = (Path(__file__).parents[2] / "docs/sweeps.md").read_text("utf-8"), {}
    exec(re.search(r"import random.*?(?=table =)", page, re.DOTALL)[0], namespace)
    try:
        assert_tables_equal(*(sweep(FixedGraphModel(0), namespace["multilevel"]) for _ in range(2)))
    finally:
        igraph.set_random_number_generator(namespace["random"])
