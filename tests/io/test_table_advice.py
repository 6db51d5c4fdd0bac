"""Ambiguous tables raise, and the advice of the error gives the right result in Python and on the CLI."""

import json
import re
import shlex

import pytest
from typer.testing import CliRunner

from gpucd import InputError, read_graph, read_labels
from gpucd._utils.errors import Argument
from gpucd.cli import app

EDGES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]
TRIANGLES = [{0, 1, 2}, {3, 4, 5}]
UNWEIGHTED, ENDPOINTS = {"weight": None}, {"source": 1, "target": 2}


def format_edges(template, header=""):
    return header + "".join(template.format(u=u, v=v, i=i, t=20 * i) + "\n" for i, (u, v) in enumerate(EDGES))


def get_edges(graph):
    names = [int(str(name).lstrip("p")) for name in graph.names]
    return {(names[u], names[v]): w for (u, v), w in graph.to_scipy().todok().items() if u <= v}


def run_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


# Each step is the text of an error and the arguments that it advises.
@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (format_edges("p{u} pp p{v}"), [("two that share ids", {"source": 0, "target": 2})]),
        (format_edges("{u}\tpp\t{v}"), [("two that share ids", {"source": 0, "target": 2})]),
        (format_edges("1{t}0 {u} {v}"), [("two that share ids", ENDPOINTS), ("may or may not", UNWEIGHTED)]),
        (
            format_edges("1{t}0\t{u}\t{v}\t3B\tPC"),
            [("two that share ids", ENDPOINTS), ("may or may not", UNWEIGHTED)],
        ),
        (format_edges("{t} {u} {v}", "time i j\n"), [("'time' may or may not", UNWEIGHTED)]),
        (format_edges("{u} {v} {t}"), [("timestamps", UNWEIGHTED)]),
        (format_edges("{u} {v} 108204096{i}.25"), [("timestamps", UNWEIGHTED)]),
        (format_edges("{u} {v} 1{i}", "# i j time\n"), [("'time' may or may not", UNWEIGHTED)]),
        (
            format_edges("2020-01-0{i},p{u},p{v}", "date,caller,callee\n"),
            [("columns 'date', 'caller', 'callee'", {"source": "caller", "target": "callee"})],
        ),
        (
            format_edges("p{u} p{v} 0 1", "protein1 protein2 neighborhood combined_score\n"),
            [("columns 'neighborhood', 'combined_score'", {"weight": "combined_score"})],
        ),
        (
            format_edges("9{i},{u},{v},1", "tx,from,to,amount\n"),
            [("columns 'tx', 'amount'", {"weight": "amount"})],
        ),
        (
            format_edges("2B,410,p{u},7{u},p{v},7{v},,0,CR2"),
            [
                (r"2 \('p0'\), 3 \('70'\), 4 \('p1'\)", {"source": 2, "target": 4}),
                (r"columns 1 \('410'\), 3 \('70'\), 5 \('71'\), 7 \('0'\) may", UNWEIGHTED),
            ],
        ),
        (format_edges("{u} {v}") + "4 5\n" * 50, [("occurs 1 to 51 times", {"duplicates": "max"})]),
        (format_edges("{u}|{v}"), [("not two ids", {"sep": "|"})]),
        (format_edges("{u} {v}").encode("utf-16"), [("not UTF-8", {"encoding": "utf-16"})]),
    ],
)
def test_advice_for_edge_tables(tmp_path, text, steps):
    (path := tmp_path / "edges.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    options, flags = {}, []
    for message, advised in steps:
        with pytest.raises(InputError, match=message) as caught:
            read_graph(path, **options)
        parts = [part for remedy in caught.value.remedies for part in remedy.text]
        result = run_cli("detect", path, *flags)
        assert result.exit_code == 1 and re.search(message, result.output)
        for name, value in advised.items():
            has_value = Argument(name, value) in parts
            assert has_value or Argument(name) in parts
            option = ["--unweighted"] if value is None else [f"--{name}", str(value)]
            assert shlex.join(option if has_value else option[:1]) in result.output
            options[name], flags = value, flags + option
    assert get_edges(read_graph(path, **options)) == dict.fromkeys(EDGES, 1)
    summary = json.loads(run_cli("detect", path, "--json", *flags).stdout)
    assert (summary["n_edges"], summary["sizes"], summary["is_weighted"]) == (7, [3, 3], False)


@pytest.mark.parametrize(
    "template", ["p{u} pp p{v}", "p{u} pp q{v}", "1{t}0 {u} {v}", "2020-01-0{i},p{u},p{v}"]
)
def test_ignoring_weights_does_not_select_other_endpoints(tmp_path, template):
    (path := tmp_path / "edges.txt").write_text(format_edges(template))
    with pytest.raises(InputError, match="which of the columns"):
        read_graph(path, weight=None)


def test_record_counts_as_weights(tmp_path):
    (path := tmp_path / "log.csv").write_text("a,b\nc,d\n" * 50 + "a,c\na,d\nb,c\nb,d\n")
    with pytest.raises(InputError, match='duplicates="sum"'):
        read_graph(path)
    assert read_graph(path, duplicates="sum").to_scipy().toarray()[0].tolist() == [0, 50, 1, 1]


def test_openflights_routes(shared_data):
    path = shared_data / "openflights" / "routes.dat"
    with pytest.raises(InputError, match=r"columns 1 \('410'\), 3 "):
        read_graph(path, source=2, target=4)
    assert read_graph(path, source=2, target=4, weight=None, duplicates="sum").n_vertices == 3425


@pytest.mark.parametrize(
    ("header", "template", "message", "advised"),
    [
        ("employee,team\n", "p{v},team {c}", "may be a header", {"vertex": "employee", "label": "team"}),
        ("Id,Label,team\n", "p{v},Name {v},{c}", "'Id', 'Label', 'team'", {"vertex": "Id", "label": "team"}),
        ("", "p{v},{v},{c}", r"2 \('0'\)", {"vertex": 0, "label": 2}),
        ("", "{c},p{v}", "swapped", {"vertex": 1, "label": 0}),
    ],
)
def test_advice_for_label_tables(tmp_path, header, template, message, advised):
    path, reference = tmp_path / "labels.csv", tmp_path / "reference.csv"
    path.write_text(header + "".join(template.format(v=v, c=v // 3) + "\n" for v in range(6)))
    reference.write_text("vertex,community\n" + "".join(f"p{v},{v // 3}\n" for v in range(6)))
    with pytest.raises(InputError, match=message):
        read_labels(path)
    assert read_labels(path, **advised).communities() == [{f"p{v}" for v in c} for c in TRIANGLES]
    assert re.search(message, run_cli("compare", reference, path).output)
    flags = [part for name, value in advised.items() for part in (f"--{name}", value)]
    for paths in ((reference, path), (path, reference)):
        assert json.loads(run_cli("compare", *paths, "--json", *flags).stdout) == {"correlation": 1}


def test_assess_names_the_options_of_the_label_file(tmp_path):
    (graph := tmp_path / "edges.txt").write_text(format_edges("{u} {v}"))
    (labels := tmp_path / "labels").write_text("".join(f"{v}|é{v // 3}\n" for v in range(6)), "utf-16")
    command = ["assess", graph, labels, "--external", "--json"]
    for option, value in (("--label-encoding", "utf-16"), ("--label-sep", "|")):
        assert option in run_cli(*command).output
        command += [option, value]
    assert json.dumps("é1") in run_cli(*command).stdout
