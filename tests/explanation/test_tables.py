"""The columns of the three tables, against NetworkX and pandas."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpucd
from tests.graphs import build_bridge, build_irregular, build_planted

EAGER_VERTEX_COLUMNS = ["community", "degree", "internal_fraction", "runner_up", "runner_up_fraction"]


def list_arcs(reference, labels):
    """Return both directions of each edge that is not a loop, with the communities of its endpoints."""
    edges = [(u, v, w) for u, v, w in reference.edges(data="weight", default=1.0) if u != v]
    arcs = pd.DataFrame(edges + [(v, u, w) for u, v, w in edges], columns=["u", "v", "weight"])
    return arcs.assign(source=arcs.u.map(labels), target=arcs.v.map(labels)).astype({"weight": float})


def check_vertices(explanation, reference, labels):
    arcs, order = list_arcs(reference, labels), list(explanation.communities.index)
    sums = {vertex: group.groupby("target").weight.sum() for vertex, group in arcs.groupby("u")}
    for vertex, row in explanation.vertices[EAGER_VERTEX_COLUMNS].to_dict("index").items():
        assert row["community"] == labels[vertex]
        assert row["degree"] == len(set(nx.all_neighbors(reference, vertex)) - {vertex})
        if vertex not in sums:
            assert pd.isna([row["internal_fraction"], row["runner_up"], row["runner_up_fraction"]]).all()
            continue
        fractions = (sums[vertex] / sums[vertex].sum()).to_dict()
        assert row["internal_fraction"] == pytest.approx(fractions.pop(labels[vertex], 0))
        assert row["runner_up_fraction"] == pytest.approx(max(fractions.values(), default=0))
        best = max(fractions, key=lambda label: (fractions[label], -order.index(label)), default=None)
        assert pd.isna(row["runner_up"]) if best is None else row["runner_up"] == best


def check_links(explanation, reference, labels):
    arcs, links = list_arcs(reference, labels), explanation.links.set_index(["source", "target"])
    expected = arcs[arcs.source != arcs.target].groupby(["source", "target"]).weight.agg(["size", "sum"])
    assert 2 * len(links) == len(expected) and links.index.is_unique
    assert links["edges"].tolist() == expected["size"][links.index].tolist()
    assert links["weight"].tolist() == pytest.approx(expected["sum"][links.index].tolist())


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 7, 8])
def test_tables_match_networkx(device, seed):
    graph = build_irregular(seed, device)
    reference, values = graph.to_networkx(), np.random.default_rng(seed).geometric(0.3, graph.n_vertices)
    labels = {vertex: f"c{value}" if seed % 2 else int(value) for vertex, value in enumerate(values)}
    explanation = gpucd.explain_partition(graph, labels)
    check_vertices(explanation, reference, labels)
    check_links(explanation, reference, labels)
    loopless = nx.restricted_view(reference, [], nx.selfloop_edges(reference))
    columns = ["size", "internal_edges", "cut_edges", "density", "conductance", "key_members"]
    for label, row in explanation.communities[columns].to_dict("index").items():
        members = [vertex for vertex in reference if labels[vertex] == label]
        subgraph = loopless.subgraph(members)
        assert (row["size"], row["internal_edges"]) == (len(members), subgraph.number_of_edges())
        assert row["cut_edges"] == nx.cut_size(reference, members)
        assert row["density"] == pytest.approx(
            nx.density(subgraph) if len(members) > 1 else np.nan, nan_ok=True
        )
        if 0 < nx.volume(reference, members) < 2 * reference.number_of_edges():
            assert row["conductance"] == pytest.approx(nx.conductance(reference, members, weight="weight"))
        strengths = subgraph.degree(weight="weight")
        assert row["key_members"] == tuple(sorted(members, key=lambda v: -round(strengths[v], 8))[:5])
    sizes, links = explanation.communities["size"], explanation.links
    assert np.allclose(links.density, links.edges / links.source.map(sizes) / links.target.map(sizes))


@pytest.mark.parametrize("weights", ["none", "real"])
def test_runners_up_of_hubs_with_many_communities(device, weights):
    graph, _ = build_planted(1500, 10, 4, 0.5, weights=weights, device=device, hubs=[1400, 300])
    labels = gpucd.Partition(np.random.default_rng(0).integers(700, size=1500)).labels
    sums = graph.to_scipy() @ np.eye(labels.max() + 1)[labels]
    sums[np.arange(1500), labels] = 0
    runners_up = gpucd.explain_partition(graph, labels).vertices["runner_up"]
    assert runners_up.fillna(-1).tolist() == np.where(sums.any(axis=1), sums.argmax(axis=1), -1).tolist()


def test_several_threads_give_the_same_runners_up():
    graph, truth = build_planted(20_000, 50, 12, 0.5, weights="whole")
    matrix = graph.to_scipy()
    sums = (matrix @ pd.get_dummies(truth, sparse=True).sparse.to_coo().astype(float)).toarray()
    sums[np.arange(len(truth)), truth] = 0
    fractions = gpucd.explain_partition(graph, truth).vertices["runner_up_fraction"]
    assert np.allclose(fractions.fillna(0) * (matrix.sum(axis=1) - matrix.diagonal()), sums.max(axis=1))


@pytest.mark.parametrize("labels", [[0] * 4, [0, 1, 2, 3]])
@pytest.mark.parametrize("edges", [([], []), ([0], [0]), ([0, 1], [1, 2])])
def test_degenerate_partitions(device, edges, labels):
    explanation = gpucd.explain_partition(gpucd.Graph.from_edges(*edges, n=4, device=device), labels)
    assert explanation.communities["size"].sum() == len(explanation.vertices.copy()) == 4
    assert len(explanation.links) == (2 if len(edges[0]) == 2 and labels[1] else 0)
    assert len(explanation.communities["p_value"]) == len(set(labels))


def test_p_values_are_those_of_assess():
    graph, truth = build_planted(120, 30, 10, 0.3)
    for fitted in (True, False):
        explanation = gpucd.explain_partition(graph, truth, fitted=fitted, seed=3)
        expected = gpucd.assess(graph, truth, fitted, 3).clusters.set_index("label")["p_value"]
        assert explanation.communities["p_value"].to_dict() == expected.to_dict()


def test_invalid_arguments():
    with pytest.raises(gpucd.InputError, match="labels has 2 entries"):
        gpucd.explain_partition(build_bridge(), [0, 1])
    with pytest.raises(gpucd.InputError, match="at least 2 vertices"):
        gpucd.explain_partition(gpucd.Graph.from_edges([0], [0]), [0])
