"""The tables of directed and bipartite graphs."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpucd
from tests.explanation.test_tables import check_links, check_vertices
from tests.graphs import draw_weights

RATINGS = np.array([[3, 2, 0, 0], [1, 1, 1, 0], [0, 0, 2, 5]])


@pytest.mark.parametrize("weights", ["none", "whole", "real"])
def test_directed_tables_match_networkx(device, weights):
    rng, reference = np.random.default_rng(0), nx.gnm_random_graph(30, 150, seed=0, directed=True)
    if (values := draw_weights(rng, weights, 150)) is not None:
        nx.set_edge_attributes(reference, dict(zip(reference.edges, values, strict=True)), "weight")
    labels = dict(enumerate(rng.integers(9, size=30).tolist()))
    members = pd.Series(labels).groupby(labels).groups
    with_loop = nx.DiGraph(reference)
    with_loop.add_edge(3, 3)
    explanation = gpucd.explain_partition(gpucd.Graph(with_loop, directed=True, device=device), labels)
    check_vertices(explanation, reference, labels)
    check_links(explanation, reference, labels)

    def sum_flow(source, target):
        edges = nx.edge_boundary(reference, members[source], members[target], "weight", default=1)
        return sum(weight for _, _, weight in edges)

    for link in explanation.links.itertuples():
        assert link.outflow == pytest.approx(sum_flow(link.source, link.target))
        assert link.inflow == pytest.approx(sum_flow(link.target, link.source))
    for row in explanation.communities[["size", "internal_edges", "cut_edges", "density"]].itertuples():
        subgraph = reference.subgraph(members[row.Index])
        assert row.internal_edges == subgraph.number_of_edges()
        assert row.cut_edges == nx.cut_size(reference, list(subgraph), set(reference) - set(subgraph))
        assert row.size == 1 or row.density == pytest.approx(nx.density(subgraph))


def test_bipartite_tables_describe_both_sides(device):
    ratings = pd.DataFrame(RATINGS, ["ann", "bob", "cy"], ["m1", "m2", "m3", "cy"])
    graph = gpucd.Graph(ratings, bipartite=True, device=device)
    explanation = gpucd.explain_partition(graph, [0, 0, 1, 0, 0, 1, 1], {"m1": "drama", "ann": "adult"})
    communities = explanation.communities
    assert communities[["n_rows", "n_columns", "density"]].to_numpy().tolist() == [[2, 2, 1], [1, 2, 1]]
    assert communities["key_rows"].tolist() == [("ann", "bob"), ("cy",)]
    assert communities["key_columns"].tolist() == [("m1", "m2"), ("cy", "m3")]
    assert communities["key_members"][1] == ("cy", "cy", "m3")
    assert explanation.links["density"].tolist() == pytest.approx([1 / 6])
    assert explanation.vertices["attribute"].dropna().to_dict() == {
        ("row", "ann"): "adult",
        ("column", "m1"): "drama",
    }


def test_a_name_on_both_sides_needs_its_side():
    graph, table = gpucd.Graph(RATINGS, bipartite=True), pd.DataFrame({"year": [1990, 2000]})
    with pytest.raises(gpucd.InputError, match="0 names both a row and a column"):
        gpucd.explain_partition(graph, [0] * 7, table)
    years = gpucd.explain_partition(graph, [0] * 7, pd.concat({"column": table})).vertices["year"]
    assert years.dropna().to_dict() == {("column", 0): 1990, ("column", 1): 2000}


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
def test_costly_columns_and_the_report(kind, tmp_path):
    matrix = np.random.default_rng(0).random((30, 30)) < np.kron(np.eye(3), np.full((10, 10), 0.8)) + 0.02
    graph = gpucd.Graph(matrix, **{kind: True})
    detected = gpucd.leiden(graph)
    for labels in (detected, detected.labels, gpucd.label_propagation(graph.to_undirected())):
        explanation = gpucd.explain_partition(graph, labels)
        assert explanation.vertices["stability"].min() > 0.7
    assert (explanation.communities["p_value"] < 0.05).all()
    explanation.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert kind in page and kind in repr(explanation) and "('row'" not in page + repr(explanation)
