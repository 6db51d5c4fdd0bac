"""The geometry of the layout, and the colors of the communities."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

import gpucd
from gpucd.plots import layout
from gpucd.plots.colors import GRAY, assign_colors

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LINK_GRAPHS = {
    "single": lambda: nx.empty_graph(1),
    "unlinked": lambda: nx.empty_graph(50),
    "complete": lambda: nx.complete_graph(20),
    "star": lambda: nx.star_graph(600),
    "path": lambda: nx.path_graph(30),
    "components": lambda: nx.gnm_random_graph(3000, 2500, seed=0),
}


def build_links(graph):
    return gpucd.Graph(graph).to_scipy()


def draw_sizes(count):
    return np.sort(np.random.default_rng(0).zipf(1.8, count).clip(1, 10**4))[::-1]


@pytest.mark.parametrize("name", LINK_GRAPHS)
def test_disks_are_disjoint_compact_and_keep_their_size(name, monkeypatch):
    monkeypatch.setattr(layout, "_STEP_BUDGET", 50_000)
    links = build_links(LINK_GRAPHS[name]())
    sizes = draw_sizes(links.shape[0])
    centers, radii = layout.place_disks(links, sizes, np.sqrt(sizes))
    gaps = abs(centers[:, None] - centers) - radii[:, None] - radii
    np.fill_diagonal(gaps, 0)
    assert gaps.min() > -1e-9
    assert (radii**2).sum() > 0.8 * sizes.sum()
    assert (radii**2).sum() > 0.15 * (abs(centers - np.average(centers, weights=sizes)) + radii).max() ** 2


@pytest.mark.parametrize("side", [6, 30])
def test_linked_disks_are_close(side):
    links = build_links(nx.grid_2d_graph(side, side))
    centers, _ = layout.place_disks(links, np.ones(side**2), np.ones(side**2))
    sources, targets = links.nonzero()
    assert np.median(abs(centers[sources] - centers[targets])) < 3.5  # touching disks have a distance of 2


def test_the_search_for_overlaps_has_linear_work(monkeypatch):
    pair_counts = []

    class CountingTree(KDTree):
        def query_pairs(self, *arguments, **options):
            pairs = super().query_pairs(*arguments, **options)
            pair_counts.append(len(pairs))
            return pairs

    monkeypatch.setattr("scipy.spatial.KDTree", CountingTree)
    monkeypatch.setattr(layout, "_STEP_BUDGET", 0)
    sizes = np.r_[10**6, 10**5, np.ones(20_000)]
    layout.place_disks(build_links(nx.star_graph(len(sizes) - 1)), sizes, np.sqrt(sizes))
    assert 0 < max(pair_counts) < 10 * len(sizes)


def test_members_lie_near_their_neighbors_and_face_other_communities():
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(24, 12))
    adjacency, labels = build_links(graph), np.arange(288) // 144
    points = layout.place_members(adjacency, labels, np.array([0, 5j]))
    sources, targets = adjacency.nonzero()
    is_internal = labels[sources] == labels[targets]
    assert abs(points).max() <= 1 + 1e-12
    assert abs(points[sources] - points[targets])[is_internal].mean() < 0.25  # 0.9 for random points
    assert points[132:144].imag.mean() > 0.5 and points[144:156].imag.mean() < -0.5


@pytest.mark.parametrize("name", LINK_GRAPHS)
def test_linked_communities_have_distinct_colors(name):
    links = build_links(LINK_GRAPHS[name]())
    sizes = draw_sizes(links.shape[0])
    colors = assign_colors(links, sizes)
    sources, targets = links.nonzero()
    assert (colors[sources] != colors[targets]).any(axis=1).all()
    assert ((colors == GRAY).all(axis=1) == (sizes == 1) & (links.sum(axis=1) == 0)).all()


def test_a_conflict_of_colors_falls_on_the_lightest_link():
    weights = 5 * (1 - np.eye(21))
    weights[20, 7] = weights[7, 20] = 1
    colors = assign_colors(sparse.csr_array(weights), np.full(21, 2))
    assert np.flatnonzero((colors == colors[20]).all(axis=1)).tolist() == [7, 20]
