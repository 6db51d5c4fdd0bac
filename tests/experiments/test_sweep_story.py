"""The manual's comparison of methods: in one process, on Dask, after a kill, and from the command line."""

import os
import re
import signal
import subprocess
import sys

import pandas as pd
import pytest

import gpucd
from gpucd.experiments import cluster, read_sweep, sweep
from tests.experiments.test_real_graphs import CLUBS, KARATE, NOISY_GRAPH
from tests.experiments.test_sweep import assert_tables_equal, label_by_parity
from tests.experiments.test_sweep_store import ROOT, requires_posix, run_command, start_loopback_client

STORY = re.search(
    r"## Comparing methods.*?```python\n(.*?)```", (ROOT / "docs/sweeps.md").read_text("utf-8"), re.S
)[1]
SHORT_STORY = STORY.replace("repeats=5,", "repeats=2, **options,")


@pytest.fixture(scope="module")
def client():
    with start_loopback_client(n_workers=2) as client:
        yield client


def run_story(**options):
    pyplot, namespace = pytest.importorskip("matplotlib.pyplot"), {"__name__": "__main__", "options": options}
    pyplot.switch_backend("agg")
    exec(SHORT_STORY, namespace)
    pyplot.close("all")
    return namespace["table"], namespace["ranking"]


@requires_posix
def test_the_story_gives_one_table_locally_on_dask_and_after_a_kill(client, tmp_path):
    assert len(list(filter(None, STORY.splitlines()))) <= 10 and SHORT_STORY != STORY
    expected_table, expected_ranking = run_story()
    assert expected_table["error"].isna().all() and expected_ranking.scores.shape == (7, 5)
    script = f"""
import itertools, os, signal
options, writes = {{"out": {str(tmp_path)!r}}}, itertools.count()
os.fsync = lambda file: next(writes) == 4 and os.kill(os.getpid(), signal.SIGKILL)
{SHORT_STORY}"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, timeout=300).returncode == -signal.SIGKILL
    assert 0 < len(read_sweep(tmp_path)) < len(expected_table)
    for table, ranking in run_story(client=client), run_story(out=tmp_path):
        assert_tables_equal(table, expected_table)
        pd.testing.assert_frame_equal(ranking.table, expected_ranking.table, check_exact=True)
        assert ranking.to_latex() == expected_ranking.to_latex()


def test_a_graph_is_sent_once_and_released(client, monkeypatch, tmp_path):
    graph, truth = gpucd.models.PlantedPartition([100] * 4, 0.5, 0.05).sample(0)
    task_sizes, plugins, submit, register = [], [], client.submit, client.register_plugin

    def record_task(function, *arguments, **options):
        if function is cluster.run_task:
            task_sizes.append(len(arguments[-1]))
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", record_task)
    monkeypatch.setattr(client, "register_plugin", lambda *a: plugins.append(a[1]) or register(*a))
    options = {"repeats": 8, "client": client, "out": tmp_path}
    sweep((graph, truth), **options, keep_labels=True)
    assert len(plugins) == 1 and len(task_sizes) == 4 and max(task_sizes) < graph.csr.indices.nbytes / 20
    assert not any(client.run(lambda dask_worker: plugins[0] in dask_worker.plugins).values())
    assert_tables_equal(
        sweep((graph, truth), **options, indices="nmi"), sweep((graph, truth), "leiden", 8, "nmi")
    )


CONFIG = """
repeats = 2
indices = ["ami", "own.py:count_communities"]
keep_labels = true

[[models]]
model = "abcd"
n = 100
tau = 2
min_degree = 4
max_degree = 10
gamma = 1
min_size = 20
max_size = 30
xi = 0.3

[[graphs]]
path = "karate.csv"
truth = "clubs.csv"
unweighted = true

[[graphs]]
path = "noisy.gpucd"
name = "no truth"

[[methods]]
optimizer = ["louvain", "fast_greedy"]

[[methods]]
function = "own.py:detect"
resolution = [0.5, 4]
"""
MODULE = """
import gpucd

def detect(graph, seed, resolution):
    return gpucd.leiden(graph, resolution=resolution, seed=seed)

def count_communities(truth, labels):
    return labels.max() + 1
"""


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own.py").write_text(MODULE)
    gpucd.write_graph(KARATE, tmp_path / "karate.csv")
    gpucd.write_graph(NOISY_GRAPH, tmp_path / "noisy.gpucd")
    pd.Series(CLUBS).to_csv(tmp_path / "clubs.csv", header=["community"], index_label="vertex")
    return tmp_path


def test_the_command_reads_graphs_and_functions_and_ends_with_the_ranking(client, directory):
    result = run_command(directory, CONFIG, "--scheduler", client.scheduler.address)
    assert result.exit_code == 0, result.output
    table = read_sweep(directory / "out")
    assert table["error"].isna().all() and len(table) == 24
    assert result.output.endswith(f"{gpucd.rank_methods(table, 'ami')}\n")
    assert str(gpucd.rank_methods(table.query("model == 'no truth'"), "quality")) in result.output
    graph = gpucd.read_graph(directory / "karate.csv", weight=None)
    for row in table.query("model == 'karate' and method == 'detect(resolution=4)'").itertuples():
        assert row.count_communities == gpucd.leiden(graph, resolution=4, seed=row.seed).n_communities > 4
    assert run_command(directory, CONFIG).output == result.output
    assert read_sweep(directory / "out").equals(table)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("own.py:detect", "own.py:missing", "own.py has no function 'missing'"),
        ("own.py:detect", "absent.py:detect", "Cannot import absent.py"),
        ("own.py:detect", "detect", "file.py:name"),
        ("resolution =", "scale =", "Cannot call detect(graph, seed, scale=...)"),
        ("karate.csv", "absent.csv", "absent.csv: No such file"),
        ('path = "karate.csv"', "", "needs a line like path"),
        ("unweighted = true", 'duplicates = "min"', "duplicates must be one of sum, max"),
        ("no truth", "karate", "unique names"),
    ],
)
def test_an_invalid_config_is_reported(directory, old, new, message):
    result = run_command(directory, CONFIG.replace(old, new))
    assert result.exit_code == 1 and message in result.output, result.output
    assert not (directory / "out").exists()


@requires_posix
def test_a_restarted_worker_receives_the_graph(client, tmp_path):
    def kill_workers_once(graph, seed, marker_path=tmp_path / "marker"):
        if not marker_path.exists():
            marker_path.touch()
            for process_id in sorted(process_ids, key=lambda process_id: process_id == os.getpid()):
                os.kill(process_id, signal.SIGKILL)
        return label_by_parity(graph, seed)

    process_ids = list(client.run(os.getpid).values())
    table = sweep(NOISY_GRAPH, {"f": kill_workers_once}, 4, client=client)
    assert (tmp_path / "marker").exists()
    assert_tables_equal(table, sweep(NOISY_GRAPH, {"f": label_by_parity}, 4))
