"""`draw_communities` and `draw_community_graph`, through the artists and files that they produce."""

import io
import pickle
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpucd
from gpucd.plots import communities, community_graph, draw_communities, draw_community_graph

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
parametrize_plots = pytest.mark.parametrize("draw", [draw_communities, draw_community_graph])

EDGES = [*combinations("abcd", 2), *combinations("efg", 2), ("d", "e")]
LABELS = dict(zip("abcdefg", "xxxxyyy", strict=True))
POSITIONS = {name: (index, index % 3) for index, name in enumerate("abcdefg")}


def get_collections(ax, type_name):
    return [collection for collection in ax.collections if type(collection).__name__ == type_name]


def get_vertex_colors(ax):
    (markers,) = get_collections(ax, "PathCollection")
    return dict(
        zip(map(tuple, markers.get_offsets().tolist()), map(tuple, markers.get_facecolors()), strict=True)
    )


def list_segments(ax):
    return [segment for lines in get_collections(ax, "LineCollection") for segment in lines.get_segments()]


def list_labels(ax):
    ax.figure.canvas.draw()
    return [text for text in ax.texts if text.get_visible() and text.get_bbox_patch()]


@pytest.mark.parametrize(
    "positions",
    [
        list(POSITIONS.values()),
        dict(reversed(POSITIONS.items())) | {"other": (9, 9)},
        pd.Series(POSITIONS)[::-1],
        pd.DataFrame([*POSITIONS.values(), (9, 9), (8, 8)], [*POSITIONS, "other", "other"])[::-1],
    ],
    ids=["list", "dict", "Series", "DataFrame"],
)
def test_vertices_and_edges_are_drawn_at_their_positions(create_axes, positions):
    ax = draw_communities(EDGES, LABELS, positions, create_axes())
    colors = get_vertex_colors(ax)
    assert set(colors) == set(POSITIONS.values())
    for u, v in combinations(LABELS, 2):
        assert (colors[POSITIONS[u]] == colors[POSITIONS[v]]) == (LABELS[u] == LABELS[v])
    segments = {frozenset(map(tuple, segment)) for segment in list_segments(ax)}
    assert segments == {frozenset((POSITIONS[u], POSITIONS[v])) for u, v in EDGES}


@pytest.mark.parametrize("dtype", [float, "Int64"])
def test_vertices_without_coordinates_are_left_out(create_axes, dtype):
    positions = pd.DataFrame(POSITIONS).T.reindex(list("abcd"))
    with pytest.raises(gpucd.InputError, match=r"lacks 3 of the 7 vertices, such as 'e'.*NaN"):
        draw_communities(EDGES, LABELS, positions)
    ax = draw_communities(EDGES, LABELS, positions.reindex(list(LABELS)).astype(dtype), create_axes())
    assert set(get_vertex_colors(ax)) == {POSITIONS[name] for name in "abcd"}
    assert len(list_segments(ax)) == 6
    assert [text.get_text() for text in list_labels(ax)] == ["x: a, b, c"]


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (np.zeros((7, 3)), r"two columns.*\(7, 3\)"),
        (np.zeros((6, 2)), "6 entries for 7 vertices"),
        (np.full((7, 2), np.inf), "infinite"),
        (np.full((7, 2), np.nan), "NaN coordinate for every vertex"),
        (POSITIONS | {"a": (1,)}, "two numbers"),
        (pd.DataFrame({"x": 1, "y": "north"}, list(LABELS)), "two numbers"),
        (pd.DataFrame(np.zeros((7, 2))), "matched by name"),
        (pd.DataFrame(np.zeros((8, 2)), [*LABELS, "a"]), "'a' is repeated"),
    ],
)
def test_invalid_positions_are_named(positions, message):
    with pytest.raises(gpucd.InputError, match=f"positions.*{message}"):
        draw_communities(EDGES, LABELS, positions)


@parametrize_plots
def test_an_empty_graph_is_rejected(draw):
    with pytest.raises(gpucd.InputError, match="no vertices"):
        draw(np.zeros((0, 0)), [])


@parametrize_plots
@pytest.mark.parametrize(
    ("matrix", "labels"),
    [
        (np.ones((1, 1)), [0]),
        (np.zeros((9, 9)), [0] * 8 + [1]),
        (np.ones((8, 8)), [0] * 8),
        (1e-300 * np.ones((8, 8)), range(8)),
        (np.outer(*[10.0 ** np.linspace(-150, 150, 14)] * 2), np.arange(14) % 2),
    ],
    ids=["loop", "no edges", "one community", "singletons", "extreme weights"],
)
def test_degenerate_graphs_are_drawn_inside_the_axes(create_axes, draw, matrix, labels):
    ax = draw(matrix, list(labels), ax=create_axes())
    assert len(list_labels(ax)) == len(set(labels))
    points = ax.collections[-1].get_offsets()
    assert len(np.unique(points, axis=0)) == (len(matrix) if draw is draw_communities else len(set(labels)))
    assert all(ax.viewLim.contains(*point) for point in points)


def test_the_layout_and_colors_depend_only_on_the_graph_and_labels(create_axes, device):
    graph, truth = gpucd.models.RelaxedCaveman([4] * 25, mu=0.2).sample(0)
    expected = get_vertex_colors(draw_communities(graph, truth, ax=create_axes()))
    assert get_vertex_colors(draw_communities(graph, truth, ax=create_axes(), device=device)) == expected
    positions = np.column_stack([truth.labels, np.arange(100)])
    colors = {
        x: c
        for (x, _), c in get_vertex_colors(draw_communities(graph, truth, positions, create_axes())).items()
    }
    disks = draw_community_graph(graph, truth, create_axes(), device=device).collections[-1]
    assert list(map(tuple, disks.get_facecolors())) == [colors[community] for community in range(25)]


@parametrize_plots
def test_labels_stay_disjoint_and_inside_after_resizing(create_axes, draw):
    graph, truth = gpucd.models.RelaxedCaveman(range(5, 20), mu=0.1).sample(0)
    graph = gpucd.Graph(graph.to_scipy(), names=[f"member number {v}" for v in range(graph.n_vertices)])
    ax, counts = draw(graph, truth.labels, ax=create_axes()), []
    for size in (10, 3):
        ax.figure.set_size_inches(size, size)
        boxes = [text.get_bbox_patch().get_window_extent() for text in list_labels(ax)]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())
        counts.append(len(boxes))
    assert counts[0] > counts[1] >= 3
    assert len(pickle.loads(pickle.dumps(ax.figure)).axes[0].texts) == len(ax.texts)


@parametrize_plots
def test_names_stay_text(create_axes, draw):
    from matplotlib import rc_context

    edges = [("$\\bad{$", "_a"), ("<b>&", "x\0\ny"), ("w" * 99, "z")]
    labels = {name: label for edge, label in zip(edges, ["_0", "$1$", "2"], strict=True) for name in edge}
    with rc_context({"svg.fonttype": "none"}):
        draw(edges, labels, ax=create_axes()).figure.savefig(file := io.BytesIO(), format="svg")
    texts = {element.text for element in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")}
    assert texts == {"_0: $\\bad{$, _a", "$1$: <b>&, x  y", f"2: {'w' * 25}…"}


def test_axes_may_be_shared(create_axes):
    figure = create_axes().figure
    figure.clear()
    for ax in figure.subplots(1, 2, sharex=True, sharey=True):
        draw_communities(EDGES, LABELS, POSITIONS, ax)
    assert [len(list_labels(ax)) for ax in figure.axes] == [2, 2]


def test_links_have_the_weights_of_the_quotient_graph(create_axes):
    graph = nx.les_miserables_graph()
    partition = gpucd.leiden(graph)
    lines, disks = draw_community_graph(graph, partition, create_axes()).collections
    centers = disks.get_offsets().tolist()
    widths = {
        tuple(sorted(map(centers.index, segment.tolist()))): width
        for segment, width in zip(lines.get_segments(), lines.get_linewidths(), strict=True)
    }
    members = [partition.names[partition.labels == c] for c in range(partition.n_communities)]
    cuts = {
        (a, b): nx.cut_size(graph, members[a], members[b], "weight")
        for a, b in combinations(range(len(members)), 2)
    }
    scale = max(widths.values()) / max(cuts.values())
    assert widths == pytest.approx({pair: max(scale * cut, 0.5) for pair, cut in cuts.items() if cut})


def test_arrows_follow_the_directions(create_axes):
    edges = [(0, 1), (2, 3), (4, 5), (0, 2), (1, 3), (3, 0), (2, 4)]
    graph = gpucd.Graph.from_edges(*zip(*edges, strict=True), directed=True)
    ax = draw_community_graph(graph, [0, 0, 1, 1, 2, 2], create_axes())
    ax.figure.canvas.draw()
    centers, widths = ax.collections[-1].get_offsets(), {}
    for arrow in ax.patches:
        ends = tuple(int(np.linalg.norm(centers - end, axis=1).argmin()) for end in arrow._posA_posB)
        widths[ends] = arrow.get_arrowstyle().tail_width
    assert widths == pytest.approx({(0, 1): 2 * widths[1, 2], (1, 0): widths[1, 2], (1, 2): widths[1, 2]})
    assert len(list_segments(draw_communities(graph, [0, 0, 1, 1, 2, 2], ax=create_axes()))) == len(edges)


def test_the_sides_of_a_bipartite_graph_have_their_own_markers(create_axes):
    graph = gpucd.Graph(pd.DataFrame([[1, 1, 0], [0, 1, 1]], ["ann", "bob"], list("xyz")), bipartite=True)
    positions = {"ann": (0, 0), "bob": (4, 0), "x": (0, 4), "y": (2, 4), "z": (4, 4)}
    ax = draw_communities(graph, [0, 1, 0, 0, 1], positions, create_axes())
    rows, columns = get_collections(ax, "PathCollection")
    assert (rows.get_offsets()[:, 1].tolist(), columns.get_offsets()[:, 1].tolist()) == ([0, 0], [4, 4, 4])
    assert len(rows.get_paths()[0]) != len(columns.get_paths()[0])
    assert [text.get_text() for text in list_labels(ax)] == ["0: ● ann\n■ x, y", "1: ● bob\n■ z"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["rows", "columns"]
    unnamed = gpucd.Graph(sparse.eye_array(2), bipartite=True)
    ax = draw_community_graph(unnamed, [0, 1, 0, 1], create_axes())
    assert [text.get_text() for text in list_labels(ax)] == ["0: ● 0\n■ 0", "1: ● 1\n■ 1"]


def test_large_graphs_are_sampled_and_rasterized(create_axes, monkeypatch):
    monkeypatch.setattr(communities, "MAX_DRAWN_VERTICES", 6000)
    monkeypatch.setattr(communities, "MAX_DRAWN_EDGES", 3000)
    monkeypatch.setattr(community_graph, "MAX_DRAWN_COMMUNITIES", 100)
    graph, truth = gpucd.models.RingOfCliques(2500, 4).sample(0)
    ax = draw_communities(graph, truth, ax=create_axes((4, 4)))
    assert ax.texts[-1].get_text() == "Showing 6,000 of 10,000 vertices and 3,000 of 17,500 edges"
    assert (len(get_vertex_colors(ax)), len(list_segments(ax))) == (6000, 3000)
    ax.figure.savefig(file := io.BytesIO(), format="svg")
    assert file.getvalue().count(b"<path") < 200
    caption = draw_community_graph(graph, truth, create_axes()).texts[-1].get_text()
    assert caption == "Showing the 100 largest of 2,500 communities (4.0% of the vertices)"
