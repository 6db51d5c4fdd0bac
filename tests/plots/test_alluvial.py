"""The alluvial diagram."""

import networkx as nx
import numpy as np
import pytest

import gpucd
from benchmarks.scenarios import plant_events

Figure = pytest.importorskip("matplotlib.figure").Figure


def draw_tracking(snapshots, **options):
    ax = gpucd.plots.draw_alluvial(gpucd.track_communities(snapshots), ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


def test_bars_have_the_sizes_and_bands_do_not_cross():
    ax = draw_tracking(plant_events(0, mixing=0.05, parts=(1, 1, 1))[0])
    bands, bars = ax.collections[:8], ax.collections[8:]
    assert sorted(round(np.ptp(path.vertices[:, 1])) for path in bars[2].get_paths()) == [40] * 3 + [60] * 9
    for collection in bands:
        outlines = [path.vertices for path in collection.get_paths()]
        starts, ends = np.array(
            [(outline[0, 1], outline[outline[:, 0].argmax(), 1]) for outline in outlines]
        ).T
        assert starts.argsort().tolist() == ends.argsort().tolist()
    markers = {line.get_label(): list(line.get_xdata()) for line in ax.lines}
    assert markers == {"split": [1], "merge": [4], "birth": [5], "death": [6]}


def test_communities_with_events_are_shown_first():
    ax = draw_tracking(plant_events(0, block_count=30, size=30)[0], max_communities=6)
    assert max(len(collection.get_paths()) for collection in ax.collections[8:]) == 7
    assert len(ax.lines) == 4
    assert "other\n(not to scale)" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("graph", [nx.path_graph(4), nx.empty_graph(3), nx.Graph()])
def test_times_are_text(graph):
    ax = draw_tracking({"$x^{$": graph, "b": graph})
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$x^{$", "b"]


def test_other_arguments_raise():
    with pytest.raises(TypeError, match="track_communities"):
        gpucd.plots.draw_alluvial([0, 1])
