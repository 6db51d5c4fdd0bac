"""Streams, all-or-nothing writes, termination signals and control characters."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gpucd
from gpucd._utils.errors import Argument, InputError
from tests.cli.test_cli import LABELS, TRIANGLES, run_cli

GENERATE = ["generate", "ring-of-cliques", "--count", "3", "--size", "30"]
COMMAND = [sys.executable, "-m", "gpucd"]
requires_posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX files, signals or limits")


@pytest.fixture(autouse=True)
def use_directory_with_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(gpucd.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
    Path("edges.txt").write_text(TRIANGLES)


def read_directory():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@requires_posix
def test_redirected_stdout_is_appended_to():
    Path("all.txt").write_text("original\n")
    with Path("all.txt").open("a") as file:
        command = [*COMMAND, "detect", "edges.txt", "-o", "/dev/stdout"]
        process = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, check=True)
    assert Path("all.txt").read_text() == "original\n" + LABELS and "0.357143" in process.stderr


def test_dash_is_stdout():
    result = run_cli("detect", "edges.txt", "-o", "-", "--json")
    assert result.stdout == LABELS and json.loads(result.stderr)["output"] == "-"
    result = run_cli(*GENERATE, "-o", "-")
    assert len(result.stdout.splitlines()) == 1 + 3 * 435 + 3 and "--truth" in result.stderr
    assert "two files" in run_cli(*GENERATE, "-o", "-", "--truth", "-").stderr
    assert list(read_directory()) == ["edges.txt"]


def test_detect_without_output():
    assert "modularity 0.357143" in run_cli("detect", "edges.txt").stdout
    record = json.loads(run_cli("detect", "edges.txt", "--json").stdout)
    assert (record["n_edges"], record["sizes"], record["output"]) == (7, [3, 3], None)
    assert record["score"] == pytest.approx(5 / 14, abs=1e-12)
    assert list(read_directory()) == ["edges.txt"]


def test_default_truth_is_not_overwritten():
    Path("g.truth.csv").write_text("original")
    expected = read_directory()
    result = run_cli(*GENERATE, "-o", "g.csv")
    assert result.exit_code == 1 and "Pass --truth g.truth.csv " in result.stderr
    assert read_directory() == expected
    assert run_cli(*GENERATE, "-o", "g.csv", "--truth", "g.truth.csv").exit_code == 0
    assert len(gpucd.read_labels("g.truth.csv")) == 90 and len(read_directory()) == 3


@requires_posix
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "npz", "mtx", "gpucd", "graphml"])
def test_write_error_preserves_both_outputs(suffix):
    import resource

    arguments = *GENERATE, "-o", f"g.{suffix}", "--truth", "t.csv"
    assert run_cli(*arguments).exit_code == 0
    Path("t.csv").write_text("original")
    expected, limits = read_directory(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600, limits[1]))  # only the truth fits
    try:
        result = run_cli(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, result.stderr) == (1, f"Error: g.{suffix}: File too large.\n")
    assert read_directory() == expected


@pytest.mark.parametrize("existing_names", [[], ["g.csv", "t.csv"]])
def test_failed_rename_restores_the_first_output(monkeypatch, existing_names):
    for name in existing_names:
        Path(name).write_text("original")
    expected, replace = read_directory(), Path.replace

    def replace_except_truth(source, target):
        if target.name == "t.csv":
            raise PermissionError(13, "Permission denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_except_truth)
    assert run_cli(*GENERATE, "-o", "g.csv", "--truth", "t.csv").stderr.startswith("Error: t.csv: ")
    assert read_directory() == expected


@requires_posix
def test_sigterm_leaves_no_temporary_file():
    expected = read_directory()
    program = (
        "import gpucd.cli, signal; "
        "gpucd.leiden = lambda *_, **__: signal.raise_signal(signal.SIGTERM); gpucd.cli.main()"
    )
    process = subprocess.run([sys.executable, "-c", program, "detect", "edges.txt", "-o", "out.csv"])
    assert process.returncode == -signal.SIGTERM and read_directory() == expected


def test_control_characters_are_escaped(monkeypatch):
    Path("titles.csv").write_text("from,to,a\x1b[2Jb\x9b\n0,1,5\n", encoding="utf-8")
    result = run_cli("detect", "titles.csv")
    assert "\\x1b[2J" in result.stderr and result.stderr.rstrip("\n").isprintable()
    monkeypatch.setattr(gpucd.recommendation, "recommend", lambda *_, **__: "a\x1b]0;b\x07\r")
    assert run_cli("recommend", "edges.txt").stdout == "a\\x1b]0;b\\x07\\r\n"


@requires_posix
def test_escaped_remedy_is_a_valid_shell_word(monkeypatch):
    title = "it's \\\x1b[2J\x9bé"

    def raise_error(*_, **__):
        raise InputError(Argument("weight", title))

    monkeypatch.setattr(gpucd, "leiden", raise_error)
    word = run_cli("detect", "edges.txt").stderr.removeprefix("Error: --weight ")
    assert subprocess.check_output(["bash", "-c", f"printf %s {word}"]) == os.fsencode(title)


@requires_posix
def test_names_are_escaped_only_on_a_terminal():
    partition = gpucd.Partition({"a\x1b[2J": 0})
    controller, terminal = os.openpty()
    with os.fdopen(controller, "rb") as reader, os.fdopen(terminal, "wb"):
        gpucd.write_labels(partition, f"/dev/fd/{terminal}")
        assert [reader.readline().strip() for _ in range(2)] == [b"vertex,community", b'"a\\x1b[2J",0']
    gpucd.write_labels(partition, "labels.csv")
    assert "a\x1b[2J" in Path("labels.csv").read_text()
