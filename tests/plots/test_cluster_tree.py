"""`draw_cluster_tree`, against contingency tables from pandas."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd.plots import draw_cluster_tree, draw_community_graph

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_tree_shows_each_cluster_and_overlap(create_axes):
    graph = nx.les_miserables_graph()
    profile = gpucd.resolution_profile(graph, repeats=2)
    ax = draw_cluster_tree(profile, create_axes())
    lines, markers = ax.collections
    points, best = markers.get_offsets(), profile.best_row
    clusters = {}
    for row, partition in enumerate(profile.partitions):
        x = points[
            points[:, 1] == row, 0
        ]  # each cluster takes its share of the row, which identifies its size
        assert len(x) == partition.n_communities
        bounds = [0]
        for center in x:
            bounds.append(2 * center - bounds[-1])
        clusters |= {
            (center, row): round(77 * width) for center, width in zip(x, np.diff(bounds), strict=True)
        }
        assert sorted(clusters[center, row] for center in x) == sorted(partition.sizes)
    expected = []
    for row, (upper, lower) in enumerate(pairwise(profile.partitions)):
        fractions = pd.crosstab(upper.labels, lower.labels, normalize="columns").to_numpy()
        expected += [(row, upper.sizes[a], lower.sizes[b]) for a, b in np.argwhere(fractions >= 0.1)]
    drawn = [(start[1], clusters[tuple(start)], clusters[tuple(end)]) for start, end in lines.get_segments()]
    assert sorted(drawn) == sorted(expected)

    marked = [
        (tick.get_position()[1], tick.get_text())
        for tick in ax.get_yticklabels()
        if "best" in tick.get_text()
    ]
    assert marked == [(best, f"best: {profile.table['resolution'][best]:.3g}")]
    disks = draw_community_graph(graph, profile.get_best_partition(), create_axes()).collections[-1]
    best_colors = markers.get_facecolors()[points[:, 1] == best].tolist()
    for text in ax.texts:
        index = points[points[:, 1] == best, 0].tolist().index(text.get_position()[0])
        assert best_colors[index] == disks.get_facecolors()[int(text.get_text())].tolist()
    assert len(ax.texts) > 1


def test_nested_partitions_have_no_crossing_lines(create_axes):
    order = np.random.default_rng(0).permutation(64)
    graph = gpucd.Graph.from_edges(order[:-1], order[1:])
    partitions = [gpucd.Partition(np.argsort(order) // size) for size in (32, 16, 4, 1)]
    table = pd.DataFrame({"resolution": [1, 2, 4, 8], "n_communities": [2, 4, 16, 64], "stability": 1.0})
    lines, _ = draw_cluster_tree(gpucd.Profile(table, partitions, graph), create_axes()).collections
    segments = np.array(lines.get_segments())
    assert len(segments) == 84
    for row in range(3):
        starts, ends = segments[segments[:, 0, 1] == row, :, 0].T
        assert (np.diff(starts[np.argsort(ends)]) >= 0).all()


def test_thousands_of_clusters_are_thinned_evenly(create_axes):
    graph, _ = gpucd.models.RingOfCliques(3000, 4).sample(0)
    ax = draw_cluster_tree(gpucd.resolution_profile(graph, [1000, 2000], repeats=1), create_axes())
    assert np.histogram(ax.collections[-1].get_offsets()[:, 0], 10, (0, 1))[0].tolist() == [40] * 10
    assert ax.texts[-1].get_text().startswith("Showing 400 of 6,000 clusters")


@pytest.mark.parametrize("row_count", [1, 100])
@pytest.mark.parametrize("matrix", [np.zeros((1, 1)), np.zeros((3, 3))])
def test_profiles_of_any_length_without_edges(create_axes, matrix, row_count):
    ax = draw_cluster_tree(
        gpucd.resolution_profile(matrix, np.geomspace(1, 9, row_count), repeats=1), create_axes()
    )
    ax.figure.canvas.draw()
    assert len(ax.collections[-1].get_offsets()) == row_count * len(matrix)
    assert len(ax.get_yticks()) <= 30


def test_a_partition_is_not_a_profile():
    with pytest.raises(TypeError, match="resolution_profile; got Partition"):
        draw_cluster_tree(gpucd.Partition([0, 1]))


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
def test_other_kinds_of_graph_have_a_best_partition_and_a_tree(create_axes, kind):
    blocks = np.arange(36) // 12
    matrix = np.random.default_rng(0).random((36, 36)) < np.where(blocks[:, None] == blocks, 0.7, 0.03)
    names = [f"v{index}" for index in range(36)]
    profile = gpucd.resolution_profile(
        gpucd.Graph(pd.DataFrame(matrix, names, names), **{kind: True}), repeats=2
    )
    best = profile.get_best_partition()
    assert gpucd.compare(np.resize(blocks, len(best)), best.labels) == 1
    assert sorted(text.get_text() for text in draw_cluster_tree(profile, create_axes()).texts)[:3] == list(
        "012"
    )
