"""The key members, attributes, reports and graph files of `gpucd detect`."""

import json
import re
from pathlib import Path

import networkx as nx
import pytest

from tests.cli.test_cli import TRIANGLES, run_cli

TEAMS = "team;id;x;y\n" + "".join(f"{'blå' if v > 2 else 'red'};{v};{v % 3};{v // 2}\n" for v in range(7))


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.txt").write_text(TRIANGLES)
    Path("nodes.csv").write_text(TEAMS, encoding="utf-8")


def run_detect(options):
    return run_cli("detect", "edges.txt", *options.split())


def test_the_summary_names_members_and_attributes():
    assert "Community 1: 3, 4, 5\nOutput" in run_detect("").stdout
    assert re.search(
        r"Community 1: 3, 4, 5\n +team: blå \(100%\)", run_detect("--attributes nodes.csv").stdout
    )
    assert "3 for 6 of the vertices, matched by 'id'" in run_detect("--attributes nodes.csv").stdout
    record = json.loads(run_detect("--attributes nodes.csv --json").stdout)
    assert record["key_members"] == [[0, 1, 2], [3, 4, 5]]
    assert record["typical_attributes"] == ["team: red (100%)", "team: blå (100%)"]


@pytest.mark.parametrize(("suffix", "read"), [("gexf", nx.read_gexf), ("graphml", nx.read_graphml)])
def test_graph_files_have_the_communities(suffix, read):
    assert run_detect(f"-o out.{suffix}").exit_code == 0
    graph = read(f"out.{suffix}")
    assert graph.number_of_edges() == 7 and [c for _, c in graph.nodes(data="community")] == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]


def test_min_size():
    assert json.loads(run_detect("--min-size 4 --json").stdout)["sizes"] == [6]


@pytest.mark.parametrize(("positions", "caption"), [("x,y", "x and y"), ("none", None)])
def test_a_report_at_given_positions(positions, caption):
    pytest.importorskip("matplotlib")
    assert "Verdict:" in run_detect(f"--attributes nodes.csv --positions {positions} -o r.html").stdout
    match = re.search("The positions are (.*?)[.]", Path("r.html").read_text(encoding="utf-8"))
    assert (match and match[1]) == caption


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--attribute-id id", "--attribute-id needs --attributes"),
        ("--positions x,y", "--positions applies only to a report"),
        ("--attributes nodes.csv --positions x -o r.html", "--positions must name two"),
        ("--attributes nodes.csv -o nodes.csv", "is an input file"),
        ("--attributes nodes.csv --attribute-side row", "applies only to a bipartite graph"),
        ("--attributes nodes.csv --attribute-id x", "is repeated"),
        ("--attributes absent.csv", "absent.csv: No such file"),
        ("--n-communities 2 --min-size 2", "--n-communities or --min-size, not both"),
    ],
)
def test_invalid_options(options, message):
    result = run_detect(options)
    assert result.exit_code == 1 and message in result.stderr


def test_the_advice_on_encodings_works():
    Path("nodes.csv").write_text(TEAMS, encoding="cp1252")
    assert "with --attribute-encoding" in run_detect("--attributes nodes.csv").stderr
    assert "blå" in run_detect("--attributes nodes.csv --attribute-encoding cp1252").stdout


def test_the_side_of_bipartite_attributes():
    Path("edges.txt").write_text(
        "".join(f"{u} {v}\n" for u in range(6) for v in range(6) if u // 3 == v // 3)
    )
    assert "with --attribute-side" in run_detect("--bipartite --attributes nodes.csv").stderr
    assert (
        "team: red (100%)" in run_detect("--bipartite --attributes nodes.csv --attribute-side column").stdout
    )


def test_openflights_becomes_a_report(shared_data):
    pytest.importorskip("matplotlib")
    routes, airports = (str(shared_data / "openflights" / name) for name in ("routes.dat", "airports.dat"))
    options = "--source 2 --target 4 --unweighted --duplicates sum -o flights.html"
    assert run_cli("detect", routes, "--attributes", airports, *options.split()).exit_code == 0
    page = Path("flights.html").read_text(encoding="utf-8")
    cards = re.findall("<article.*?</article>", page)
    for texts in (("ATL", "Atlanta", "United States"), ("PEK", "Beijing", "China"), ("SYD", "Australia")):
        assert any(all(text in card for text in texts) for card in cards)
    assert "The positions are column 7 and column 6" in page and "column 0" not in "".join(cards)
