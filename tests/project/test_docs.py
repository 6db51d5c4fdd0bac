"""Test that the manual's examples run, its links resolve, and docs/api.md matches the code.

A page's Python blocks, and the `gpucd` commands in its shell blocks, run in order in a directory of sample
files. A comment ``# -> text`` specifies a line that the block prints, where ``...`` is a wildcard.
Only blocks that start with ``# Needs a GPU`` or ``# Needs a remote cluster`` are skipped.
"""

import gzip
import inspect
import logging
import math
import re
import shlex
import sys
from functools import partial
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from unittest import mock

import pytest
from typer.testing import CliRunner

import gpucd
from gpucd.cli import app
from gpucd.qualities.registry import QUALITIES

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "notebooks/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
SKIP_MARKERS = "# Needs a GPU", "# Needs a remote cluster"
API_MODULES = [
    "gpucd",
    *(f"gpucd.{name}" for name in ("models", "bounds", "plots")),
    *(f"gpucd.integrations.{name}" for name in ("networkx", "scanpy", "sklearn")),
]
# Callers do not construct these types, so the reference omits their signatures.
TYPES_WITHOUT_SIGNATURE = {
    "Assessment",
    "Densities",
    "Description",
    "Explanation",
    "Figures",
    "InputError",
    "Model",
    "Profile",
    "Ranking",
    "Recommendation",
    "Setting",
    "Tracking",
}
# The kernels/example.cu of docs/development/emulator.md.
EXAMPLE_KERNEL = """
struct Rows {
    const long long* starts;
    const Weight* weights;
    int n;
};
extern "C" __global__ void scale(Rows rows, double* out, double factor) {
    if (threadIdx.x < rows.n) out[threadIdx.x] = factor * rows.starts[threadIdx.x];
}
"""

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def iter_code_blocks(page):
    """Yield the language and code of each block. Padding keeps the code's line numbers in tracebacks."""
    text = page.read_text(encoding="utf-8")
    for match in FENCE.finditer(text):
        code = re.sub(f"(?m)^{match[1]}", "", match[3])
        if not code.startswith(SKIP_MARKERS):
            yield match[2], "\n" * text.count("\n", 0, match.start(3)) + code


def read_prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def iter_cli_arguments(code):
    for command in re.split(r"\n|&&", code.replace("\\\n", " ")):
        if re.match(r"\s*([\w./]*/)?gpucd\s", command):
            yield shlex.split(command, comments=True)[1:]


@pytest.fixture
def sample_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph, truth = gpucd.models.RelaxedCaveman([6] * 20, mu=0.1).sample(seed=0)
    for name in ("edges.csv", "edges.csv.gz", "edges.txt"):
        gpucd.write_graph(graph, name)
    Path("edges.txt.gz").write_bytes(gzip.compress(Path("edges.txt").read_bytes()))
    for name in ("truth.txt", "departments.txt", "departments.csv"):
        gpucd.write_labels(truth, name)
    for name in ("found.csv", "communities.csv"):
        gpucd.write_labels(gpucd.leiden(graph), name)
    Path("nodes.csv").write_text("id,team\n" + "".join(f"{v},t{v // 6}\n" for v in range(graph.n_vertices)))
    Path("routes.dat").write_text("".join(f"X,1,{u},1,{v},2,,0,Y\n" for u, v in ("AB", "BC", "CA", "CD")))
    airports = (f"{i},Port {v},City,Land,{v},X{v},{i}.5,9{i}.5,0,1,U,Zone\n" for i, v in enumerate("ABCD"))
    Path("airports.dat").write_text("".join(airports))
    Path("calls.csv").write_text("caller,callee,minutes\na,b,3\nb,c,1.5\nc,a,2\nc,d,1\n")


@pytest.fixture
def namespace(page, request, monkeypatch):
    """Yield the globals of a page's examples. Only emulator.md has predefined names."""
    names, text = {"__name__": "__main__"}, page.read_text(encoding="utf-8")
    if "LocalCluster(" in text:
        distributed = pytest.importorskip("dask.distributed")
        loopback_cluster = partial(
            distributed.LocalCluster,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        monkeypatch.setattr(distributed, "LocalCluster", loopback_cluster)
    if "import scanpy" in text:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "cupy", None)  # AnnData imports modules that fake_cupy lacks
            pytest.importorskip("scanpy")
    if page.name == "emulator.md":
        request.getfixturevalue("cuda")
        import cupy

        from gpucd._backend.cuda.launch import Module

        names["load"] = lambda name, **defines: Module(EXAMPLE_KERNEL, defines)
        names |= {"starts": cupy.arange(3, dtype="int64"), "out": cupy.zeros(3), "grid": 1, "block": 32}
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    monkeypatch.setattr(logging.root, "handlers", list(logging.root.handlers))
    logger = logging.getLogger("gpucd")
    level = logger.level
    with mock.patch.dict(QUALITIES):  # undoes the registration in development/extending.md
        yield names
    logger.setLevel(level)
    pyplot.close("all")


@parametrize_pages
@pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
def test_examples_run(page, namespace, sample_files, capsys):
    for language, code in iter_code_blocks(page):
        if language == "toml":
            Path("sweep.toml").write_text(code)
        elif language == "sh":
            for arguments in iter_cli_arguments(code):
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, f"gpucd {shlex.join(arguments)}\n{result.output}"
        elif language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            output = capsys.readouterr().out
            lines = iter(output.splitlines())
            for expected in re.findall(r"# -> (.*)", code):
                pattern = ".*".join(map(re.escape, expected.split("...")))
                assert any(re.fullmatch(pattern, line) for line in lines), f"{expected} is not in:\n{output}"


def get_anchors(page):
    """Return the heading anchors that GitHub generates. A repeated heading gets a numeric suffix."""
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{slug}-{repeat}" if repeat else slug for slug in slugs for repeat in range(slugs.count(slug))}


@parametrize_pages
def test_links_resolve(page):
    broken_links = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", read_prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in get_anchors(target)):
            broken_links.append(link)
    assert not broken_links


def test_readme_links_to_every_page():
    readme = read_prose(ROOT / "README.md")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"]({path})" not in readme] == []


def get_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    # A dataclass field with a factory shows its default as a placeholder.
    return [
        (parameter.name, parameter.kind, {} if repr(parameter.default) == "<factory>" else parameter.default)
        for parameter in parameters
        if parameter.name != "self"
    ]


@pytest.mark.parametrize("module_name", API_MODULES)
def test_api_reference_matches_names_and_signatures(module_name):
    module = import_module(module_name)
    section = read_prose(ROOT / "docs/api.md").split(f"\n## `{module_name}`\n")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| `([\w.]+)(\(.*?\))?` \| .+ \| \[.+\]\(.+\) \|$", section)
    defined_names = [
        name for name, value in vars(module).items() if getattr(value, "__module__", "") == module_name
    ]
    public_names = getattr(module, "__all__", [name for name in defined_names if not name.startswith("_")])
    assert sorted(name for name, _ in rows if "." not in name) == sorted(public_names)
    for name, signature in rows:
        actual = attrgetter(name)(module)
        if callable(actual) and name not in TYPES_WITHOUT_SIGNATURE:
            documented = eval(f"lambda {signature[1:-1]}: None", {"pi": math.pi})
            assert get_parameters(documented) == get_parameters(actual), name
        else:
            assert not signature, name
