import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gpucd import models, read_graph
from gpucd.cli import app

COMMANDS = {
    "erdos-renyi --n 50 --p 0.02": models.ErdosRenyi(50, 0.02),
    "planted-partition --sizes 3x5,8 --p-in 0.5 --p-out 0.1": models.PlantedPartition([5, 5, 5, 8], 0.5, 0.1),
    "girvan-newman --mu 0.2": models.GirvanNewman(0.2),
    "sbm --sizes 4,6 --p '1,0.1;0.1,0.5'": models.SBM([4, 6], [[1, 0.1], [0.1, 0.5]]),
    "chung-lu --weights pareto:3,40,2": models.ChungLu(models.pareto(3, 40, 2, seed=4)),
    "dcsbm --sizes 2,2 --weights w.txt --affinity w.txt --no-strict": models.DCSBM(
        [2, 2], [3, 1, 1, 2], [[3, 1], [1, 2]], strict=False
    ),
    "ilfr --sizes 2x10 --weights 20x4 --mu 0.2": models.ILFR([10, 10], [4] * 20, 0.2),
    "plsbm --sizes 9,9 --alpha .5 --x-in 1 --beta .4 --x-out .3": models.PLSBM([9, 9], 0.5, 1, 0.4, 0.3),
    "SPLSBM --sizes dfspl:3.5,7,50 --gamma 3.5 --tau 3 --mu 0.3 --degree 7": models.SPLSBM(
        models.dfspl(3.5, 7, 50), 3.5, 3, 0.3, 7
    ),
    "configuration-model --degrees 10x3": models.ConfigurationModel([3] * 10),
    "hierarchical-configuration-model --sizes 2,2 --edges 0,1 --degrees 4x1": (
        models.HierarchicalConfigurationModel([2, 2], [(0, 1)], [1] * 4)
    ),
    "relaxed-caveman --sizes 14x7 --mu 0.3": models.RelaxedCaveman([7] * 14, 0.3),
    "lfr --n 300 --degree 9 --max-degree 20 --tau 2 --gamma 1 --min-size 20 --max-size 50 --mu 0.3": (
        models.LFR(300, 9, 20, 2, 1, 20, 50, 0.3)
    ),
    "ring-of-cliques --count 3 --size 4": models.RingOfCliques(3, 4),
}


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("w.txt").write_text("# a matrix, or a list\n3 1\n1 2\n")


def run_generate(command):
    return CliRunner().invoke(app, ["generate", "-o", "g.csv.gz", "--seed", "4", *shlex.split(command)])


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_output_files_contain_the_sample(command):
    result = run_generate(command)
    graph, truth = COMMANDS[command].sample(4)
    assert (result.exit_code, result.stderr) == (0, "")
    assert (read_graph("g.csv.gz").to_scipy() != graph.to_scipy()).nnz == 0
    assert np.loadtxt("g.truth.csv", delimiter=",", skiprows=1).tolist() == [
        *map(list, enumerate(truth.labels))
    ]
    assert f"mixing {models.measure(graph, truth).mu:.4g}" in result.stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("watts", "Choose from erdos-renyi"),
        ("erdos-renyi --n 5", "also needs --p"),
        ("girvan-newman --mu 0.1 --n 5", "does not take --n"),
        ("girvan-newman --mu 2", "--mu must be a finite number in [0, 1]"),
        ("girvan-newman --mu 0.1 --truth ./g.csv.gz", "two files"),
        ("girvan-newman --mu 0.1 --truth absent/t.csv", "Cannot write"),
        ("chung-lu --weights w.txt --truth w.txt", "is an input"),
        ("chung-lu --weights 9,1,1", "pass --no-strict"),
        ("girvan-newman --mu 0.1 --no-strict", "does not take --no-strict"),
        ("chung-lu --weights absent.txt", "No such file"),
        ("chung-lu --weights dfspl:3,4", "Cannot read --weights"),
        ("chung-lu --weights dfspl:3,0,10", "Invalid --weights 'dfspl:3,0,10': "),
        ("sbm --sizes 2,2 --p '1,0;0'", "Cannot read --p"),
        ("erdos-renyi --n 100000000 --p 0.5", "would take about"),
    ],
)
def test_errors_write_nothing(command, message):
    result = run_generate(command)
    assert result.exit_code == 1 and message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["w.txt"]
