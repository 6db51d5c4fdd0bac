import csv
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gpucd
from gpucd._utils.errors import Argument, InputError
from gpucd.cli import app

TRIANGLES = "0 1\n0 2\n1 2\n3 4\n3 5\n4 5\n2 3\n"
LABELS = "vertex,community\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1\n"


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def run_detect(text, *options):
    Path("edges.txt").write_text(text, encoding="utf-8")
    return run_cli("detect", "edges.txt", "-o", "out.csv", *options)


def read_output_rows():
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def test_info_as_a_module():
    command = [sys.executable, "-m", "gpucd", "info"]
    stdout = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    fields = dict(line.split(":", 1) for line in stdout.splitlines())
    assert fields["Device"].strip() == "cpu" and "GPUCD_DEVICE" in fields["Reason"]
    assert int(fields["CPU threads"]) >= 1


def test_version():
    result = run_cli("--version")
    assert (result.exit_code, result.stdout) == (0, f"gpucd {gpucd.__version__}\n")


@pytest.mark.parametrize("name", ["n=100_mu=0.3.csv", "run seed=3 weight=None.csv"])
def test_file_names_are_unchanged_in_errors(name):
    Path(name).write_text("0,1,x\n1,2,3\n")
    Path("labels.txt").write_text("0\n1\n")
    assert run_cli("detect", name, "-o", "out.csv").stderr == (
        f"Error: {name}: line 1: the weight 'x' is not a number. "
        "Correct it, or pass --unweighted to ignore the weights.\n"
    )
    assert run_cli("compare", "labels.txt", name).stderr.startswith(f"Error: {name}: line 1: ")
    assert run_cli("sweep", name, "-o", "out").stderr.startswith(f"Error: {name}: ")
    Path(name).unlink()
    assert run_cli("detect", name, "-o", "out.csv").stderr.startswith(f"Error: {name}: No such file")


@pytest.mark.parametrize(
    ("argument", "remedy"),
    [
        (Argument("n_communities"), " Pass --n-communities."),
        (Argument("source", "a b"), " Pass --source 'a b'."),
        (Argument("source", 0), " Pass --source 0."),
        (Argument("weight", None), " Pass --unweighted."),
        (Argument("resolution", None), " Pass no --resolution."),
        (Argument("fitted", False), ""),  # an option of assess
        (Argument("missing", "drop"), ""),  # an option of compare
        (Argument("initial", [0, 1]), ""),
    ],
)
def test_remedies_name_only_options_of_the_running_command(monkeypatch, argument, remedy):
    def raise_error(*_, **__):
        error = InputError(Argument("seed"), " is invalid.", remedy=("Pass ", argument, "."))
        raise error.add_remedy("Pass an array.", is_python_only=True)

    monkeypatch.setattr(gpucd, "leiden", raise_error)
    assert run_detect(TRIANGLES).stderr == f"Error: --seed is invalid.{remedy}\n"


def test_config_errors_name_toml_keys():
    Path("sweep.toml").write_text('models = []\n[[methods]]\nquality = "correlation"\nresolution = 2\n')
    assert run_cli("sweep", "sweep.toml", "-o", "out").stderr.endswith(
        'Omit resolution. Or use quality = "cpm".\n'
    )


def test_demo_recovers_the_planted_groups():
    result = run_cli("demo")
    assert result.exit_code == 0 and "20 of the 20 planted groups" in result.stdout
    assert "correlation 1.000" in result.stdout and "Assessed:    significant" in result.stdout


@pytest.mark.parametrize("optimizer", ["leiden", "louvain"])
def test_detect(device, optimizer):
    result = run_detect(TRIANGLES, "--optimizer", optimizer, "--device", device)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "modularity 0.357143" in result.stdout and f"{optimizer} on {device}" in result.stdout
    assert Path("out.csv").read_text() == LABELS


def test_options_reach_the_optimizer(monkeypatch):
    received = {}

    def louvain(graph, progress, **options):
        received.update(options)
        return gpucd.leiden(graph, progress=progress)

    monkeypatch.setattr(gpucd, "louvain", louvain)
    options = "--optimizer louvain --quality cpm --resolution 0.5 --seed 7 --iterations -1 --n-communities 2"
    run_detect(TRIANGLES, *options.split())
    expected = {"quality": "cpm", "resolution": 0.5, "seed": 7, "iterations": -1, "n_communities": 2}
    assert received == expected | {"min_size": 1}


def test_options_reach_the_reader():
    Path("names.txt").write_text("c\nisolated\nb\na\n")
    options = "--sep | --source x --target y --weight 0 --duplicates max --vertices names.txt"
    result = run_detect("calls|x|y\n2|a|b\n3|a|b\n0|b|c\n", *options.split())
    assert (result.stderr, read_output_rows()) == (
        "",
        [["c", "1"], ["isolated", "2"], ["b", "0"], ["a", "0"]],
    )
    assert (
        "4 vertices, 1 edges, unweighted"
        in run_detect("0\t1\t5\n", "--n", "4", "--unweighted", "--sep", "tab").stdout
    )


def test_names_round_trip():
    run_detect('source,target\n007,NA\n"Lee, ""Bo""",[/bold]\nJosé,007\n')
    assert [name for name, _ in read_output_rows()] == ["007", "José", 'Lee, "Bo"', "NA", "[/bold]"]


def test_warnings_are_one_line_and_name_options():
    result = run_detect(TRIANGLES + "0 1\n")
    assert result.exit_code == 0 and result.stderr.count("\n") == 1
    assert result.stderr.startswith("Warning: 1 record") and "--duplicates sum" in result.stderr


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "0 1 [/x]\n1 2 3\n",
            [],
            "line 1: the weight '[/x]' is not a number. Correct it, or pass --unweighted",
        ),
        ('0 1 "a n=3"\n1 2 3\n', [], "the weight 'a n=3'"),
        ("from,to,call count\n0,1,5\n", [], "--weight 'call count'"),
        (TRIANGLES, ["--quality", "best"], "best"),
        (TRIANGLES, ["--device", "cuda:99"], "--device cpu"),
        (TRIANGLES, ["--weight", "2", "--unweighted"], "not both"),
        (TRIANGLES, ["--vertices", "absent.txt"], "absent.txt: No such file"),
    ],
)
def test_errors_preserve_the_output(text, options, message):
    Path("out.csv").write_text("original")
    result = run_detect(text, *options)
    assert result.exit_code == 1 and result.stderr.startswith("Error: ") and message in result.stderr
    assert Path("out.csv").read_text() == "original"
    assert {path.name for path in Path().iterdir()} == {"edges.txt", "out.csv"}


@pytest.mark.parametrize(
    ("output", "message"),
    [("./edges.txt", "is an input"), ("absent/out.csv", "Cannot write"), (".", "not a writable file")],
)
def test_output_is_validated_before_reading(output, message):
    Path("edges.txt").write_text("unreadable")
    result = run_cli("detect", "edges.txt", "-o", output)
    assert result.exit_code == 1 and message in result.stderr
    assert Path("edges.txt").read_text() == "unreadable"


def test_keyboard_interrupt(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(gpucd, "leiden", interrupt)
    result = run_detect(TRIANGLES)
    assert (result.exit_code, result.stderr) == (130, "Interrupted.\n")
    assert [path.name for path in Path().iterdir()] == ["edges.txt"]


def test_progress_bar_on_a_terminal(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = run_detect(TRIANGLES)
    assert "Finding communities" in result.stderr and "Finding communities" not in result.stdout
