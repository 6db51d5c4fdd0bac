"""Panels, categories and the styles of series."""

import numpy as np
import pytest

import gpucd
from gpucd import Method, grid, models, summarize, sweep
from gpucd.plots import draw_sweep_panels, sweep_curves
from tests.experiments.test_real_graphs import NOISY_GRAPH, cut_into_blocks
from tests.experiments.test_sweep import MODELS


@pytest.fixture(autouse=True)
def close_figures():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def table():
    caves = grid(models.RelaxedCaveman, sizes=[[4] * 4, [8] * 4], mu=[0.2, 0.5])
    return sweep(caves, grid(cut_into_blocks, size=[2, 4, 8]), 3, ["ami", "rand"])


def test_panels_show_each_index_and_value_with_one_legend(table):
    axes = draw_sweep_panels(table.query("sizes == '4x4' or size != 2"), "mu", panel="sizes")
    assert [ax.get_title() for ax in axes[0]] == ["sizes = 4x4", "sizes = 4x8"]
    expected = table.query("sizes == '4x8' and size == 8").groupby("mu")["rand"].mean()
    assert axes[1, 1].lines[-1].get_ydata() == pytest.approx(expected.to_numpy())
    assert len({(line.get_label(), line.get_marker()) for ax in axes.flat for line in ax.lines}) == 3
    assert len(axes[0, 0].figure.legends[0].get_texts()) == 3
    assert axes[0, 0].get_ylim() == axes[0, 1].get_ylim()


def test_series_differ_without_color(table):
    lines = sweep_curves(table, "mu", "ami").lines
    assert len({line.get_marker() for line in lines}) == len(lines) == 6


def test_an_option_or_a_resolution_is_one_curve(table):
    (line,) = sweep_curves(table.query("sizes == '4x4' and mu == 0.2"), "size", "ami").lines
    assert line.get_label() == "cut_into_blocks" and line.get_xdata().tolist() == [2, 4, 8]
    methods = grid(Method, optimizer=["leiden", "louvain"], resolution=[1e-5, 2])
    lines = sweep_curves(sweep(MODELS[0], methods, 2), "resolution").lines
    assert [line.get_label() for line in lines] == ["leiden(modularity)", "louvain(modularity)"]


def test_categories_get_separate_points_with_intervals():
    table = sweep(
        {"z": MODELS[0], "none": NOISY_GRAPH, "a": MODELS[1]}, grid(cut_into_blocks, size=[3, 4]), 5
    )
    ax = sweep_curves(table, "model", "graph_correlation")
    assert [text.get_text() for text in ax.get_xticklabels()] == ["z", "none", "a"]
    assert {line.get_linestyle() for line in ax.lines} == {"None"}
    assert (ax.lines[0].get_xdata() < ax.lines[1].get_xdata()).all()
    expected = summarize(table, "graph_correlation")[["graph_correlation_low", "graph_correlation_high"]][::2]
    assert np.array(ax.collections[0].get_segments())[:, :, 1] == pytest.approx(expected.to_numpy())
    assert [text.get_text() for text in sweep_curves(table, "model").get_xticklabels()] == ["z", "a"]
    assert draw_sweep_panels(table, "size", ["correlation", "stability"], panel="model").shape == (2, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"panel": "mu"}, "must differ"), ({"panel": "nu"}, "no column 'nu'"), ({"y": []}, "got 0")],
)
def test_invalid_panels_raise(table, arguments, message):
    with pytest.raises(gpucd.InputError, match=message):
        draw_sweep_panels(table, "mu", **arguments)
