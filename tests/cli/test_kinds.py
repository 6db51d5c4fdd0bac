"""Directed and bipartite graphs on the command line."""

import json
from pathlib import Path

import pandas as pd
import pytest

import gpucd
from tests.cli.test_cli import run_cli
from tests.cli.test_formats import compare_files

PURCHASES = "customer,product\n1,1\n1,2\n2,1\n2,2\n3,3\n3,4\n4,3\n4,4\n"
PROBABILITIES = "--p", "0.8,0.02;0.05,0.8"
MODELS = {
    "directed": ["directed-sbm", "--sizes", "15,12", *PROBABILITIES],
    "bipartite": ["bipartite-sbm", "--row-sizes", "15,12", "--column-sizes", "10,17", *PROBABILITIES],
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_summary_names_the_option_that_keeps_directions():
    Path("g.net").write_text("*Vertices 3\n*Arcs\n1 2\n2 1\n2 3\n")
    assert "Pass --directed" in run_cli("detect", "g.net").stdout
    summary = run_cli("detect", "g.net", "--directed").stdout
    assert "3 vertices, 3 directed edges" in summary and "Merged" not in summary
    record = json.loads(run_cli("detect", "g.net", "--directed", "--json").stdout)
    assert (record["kind"], record["has_merged_arcs"]) == ("directed", False)


def test_customers_and_products_stay_apart():
    Path("g.csv").write_text(PURCHASES)
    assert (
        "8 vertices (4 rows, 4 columns), 8 edges"
        in run_cli("detect", "g.csv", "--bipartite", "-o", "p.csv").stdout
    )
    assert pd.read_csv("p.csv").to_dict("list") == {
        "side": ["row"] * 4 + ["column"] * 4,
        "vertex": [1, 2, 3, 4] * 2,
        "community": [0, 0, 1, 1] * 2,
    }
    run_cli("detect", "g.csv", "--bipartite", "-o", "g.gexf")
    assert (
        compare_files("p.csv", "g.gexf") == compare_files("g.gexf", "p.csv", "--shared") == pytest.approx(1)
    )


def test_key_members_are_listed_by_side():
    Path("g.csv").write_text(PURCHASES)
    summary = run_cli("detect", "g.csv", "--bipartite").stdout
    assert "rows: 1, 2" in summary and "columns: 3, 4" in summary
    record = json.loads(run_cli("detect", "g.csv", "--bipartite", "--json").stdout)
    assert record["key_rows"] == record["key_columns"] == [[1, 2], [3, 4]]
    assert record["key_members"] == [[1, 2, 1, 2], [3, 4, 3, 4]]


def test_compare_matches_a_side_that_has_text_in_one_file():
    records = "side,vertex,community\nrow,1,0\nrow,2,1\ncolumn,1,0\ncolumn,2,1\n"
    Path("a.csv").write_text(records)
    Path("b.csv").write_text(records + "row,guest,1\n")
    assert compare_files("a.csv", "b.csv", "--shared") == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Pass --bipartite."),
        (["--bipartite", "--directed"], "Pass --directed or --bipartite, not both."),
        (["--bipartite", "--n", "4"], "--n does not apply with --bipartite."),
    ],
)
def test_errors_name_the_options(options, message):
    gpucd.write_graph(gpucd.Graph.from_edges([0, 1], [0, 1], bipartite=True), "g.csv")
    assert message in run_cli("detect", "g.csv", *options).stderr


@pytest.mark.parametrize("suffix", ["csv", "mtx", "npz", "gpucd", "net", "graphml"])
@pytest.mark.parametrize("kind", MODELS)
def test_generated_graphs_are_detected(kind, suffix):
    run_cli("generate", *MODELS[kind], "-o", f"g.{suffix}")
    run_cli("detect", f"g.{suffix}", f"--{kind}", "-o", "p.csv")
    assert compare_files("p.csv", "g.truth.csv") == pytest.approx(1)


@pytest.mark.parametrize("kind", MODELS)
def test_assess_reads_the_kind(kind):
    run_cli("generate", *MODELS[kind], "-o", "g.csv")
    actual = json.loads(run_cli("assess", "g.csv", "g.truth.csv", f"--{kind}", "--external", "--json").stdout)
    graph = gpucd.read_graph("g.csv", **{kind: True})
    expected = gpucd.assess(graph, gpucd.read_labels("g.truth.csv", graph), fitted=False, seed=0)
    assert graph.kind == kind and actual == json.loads(json.dumps(expected.to_dict()))
