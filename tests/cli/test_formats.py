"""Vertex ids, network selection and merged arcs on the command line."""

import json
from pathlib import Path

import pytest

from tests.cli.test_outputs import GENERATE, run_cli

EDGES = "2 1\n3 1\n3 2\n5 4\n6 4\n6 5\n4 3\n"
BANNER = "%%MatrixMarket matrix coordinate pattern "


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compare_files(*arguments):
    return json.loads(run_cli("compare", *arguments, "--json").stdout)["correlation"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.mtx", f"{BANNER}symmetric\n6 6 7\n{EDGES}"),
        ("b.graph", "6 7\n2 3\n1 3\n1 2 4\n3 5 6\n4 6\n4 5\n"),
        ("b.net", f"*Vertices 6\n*Edges\n{EDGES}"),
    ],
)
def test_vertices_keep_the_ids_of_the_file(name, text):
    Path(name).write_text(text)
    Path("truth.txt").write_text("6 1\n1 0\n2 0\n3 0\n4 1\n5 1\n")
    Path("truth.clu").write_text("*Vertices 6\n1\n1\n1\n2\n2\n2\n")
    assert "Merged" not in run_cli("detect", name, "-o", "out.csv").stdout
    for arguments in (["truth.txt"], ["truth.txt", "--shared"], ["truth.clu"]):
        assert compare_files("out.csv", *arguments) == pytest.approx(1)


@pytest.mark.parametrize("name", ["g.mtx", "g.mtx.gz", "g.graph", "g.net", "g.npz"])
def test_generated_truth_matches_the_graph(name):
    for output, stem in ((name, "actual"), ("g.gpucd", "expected")):
        run_cli(*GENERATE, "-o", output, "--truth", f"{stem}.truth.csv")
        run_cli("detect", output, "-o", f"{stem}.csv")
    assert compare_files("actual.csv", "actual.truth.csv") == compare_files(
        "expected.csv", "expected.truth.csv"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 1\n2 3\n", "3 directed arcs or repeated edges into 2 undirected edges"),
        ("*Vertices 3\n*Arcs\n1 2\n2 3\n", "2 directed arcs into 2 undirected edges"),
        (f"{BANNER}general\n3 3 3\n1 2\n2 1\n2 3\n", "3 directed arcs into 2 undirected edges"),
        ("graph [ directed 1 node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]", "1 directed arcs"),
        (
            '<graphml><graph edgedefault="directed"><edge source="a" target="b"/></graph></graphml>',
            "1 directed",
        ),
        ('{"directed": true, "nodes": [{}, {}], "links": [{"source": 0, "target": 1}]}', "1 directed arcs"),
        (f"{BANNER}general\n2 2 2\n1 2\n2 1\n", None),
        ("*Vertices 2\n*Arcs\n*Edges\n1 2\n", None),
        ("1 2 5\n3 3 0\n", None),
    ],
)
def test_summary_reports_merged_arcs(text, expected):
    Path("g").write_text(text)
    summary = run_cli("detect", "g").stdout
    assert expected in summary if expected else "Merged" not in summary
    assert json.loads(run_cli("detect", "g", "--json").stdout)["has_merged_arcs"] == bool(expected)


def test_advice_to_select_a_network_works():
    Path("g.paj").write_text(
        f"*Network a\n*Vertices 6\n*Edges\n{EDGES}*Network b\n*Vertices 2\n*Edges\n1 2\n"
    )
    assert "pass --network 0." in run_cli("detect", "g.paj").stderr
    assert "6 vertices" in run_cli("detect", "g.paj", "--network", "0").stdout
    assert "2 vertices" in run_cli("detect", "g.paj", "--network", "b").stdout
