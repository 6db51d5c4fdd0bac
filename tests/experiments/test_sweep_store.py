"""Stored sweeps, sweeps on Dask, and the sweep command."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import gpucd
from gpucd import models
from gpucd._backend.threads import get_thread_count
from gpucd.cli import app
from gpucd.experiments import Method, api, cluster, grid, plan, read_sweep, runners, summarize, sweep
from tests.emulator.fake_cupy import machine
from tests.experiments.test_sweep import (
    METHODS,
    MODELS,
    VariableSizeModel,
    assert_tables_equal,
    fail_on_odd_seed,
    label_by_parity,
)

ROOT = Path(__file__).parents[2]
requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and locks")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture
def trial_counts(monkeypatch):
    """The number of trials in each task that this process runs."""
    counts, run = [], runners.run_trials
    monkeypatch.setattr(runners, "run_trials", lambda *args: counts.append(args[2] - args[1]) or run(*args))
    return counts


def test_a_directory_is_extended_and_only_failed_trials_are_recomputed(tmp_path, trial_counts):
    methods, all_models = [*METHODS, fail_on_odd_seed], [VariableSizeModel(0.2), *MODELS]
    first = sweep(MODELS, methods, 3, out=tmp_path)
    pd.testing.assert_frame_equal(read_sweep(tmp_path), first, check_exact=True)
    assert len(pd.read_parquet(tmp_path)) == len(first)
    extended = sweep(all_models, methods[::-1], 5, out=tmp_path)
    fewer = sweep(MODELS[1], methods, 2, out=tmp_path)
    retry_count = first["error"].count() + fewer["error"].count()
    assert sum(trial_counts) == 15 + retry_count and len(read_sweep(tmp_path)) == 60
    assert_tables_equal(extended, sweep(all_models, methods[::-1], 5))
    assert_tables_equal(fewer, sweep(MODELS[1], methods, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "its seed is 0, not 1"),
        ({"indices": {"correlation": "ami"}}, "'correlation' have changed"),
        ({"methods": {"a": Method("louvain", resolution=2), "f": label_by_parity}}, "'a' have changed"),
        ({"methods": {"a": "louvain", "f": fail_on_odd_seed}}, "'f' have changed"),
        ({"models": {"m": MODELS[1]}}, "'m' have changed"),
        ({"models": {"other": MODELS[1]}}, "must also list"),
        ({}, "version 1000"),
    ],
)
def test_a_different_sweep_is_rejected(tmp_path, monkeypatch, change, message):
    arguments = {
        "models": {"m": MODELS[0]},
        "methods": {"a": "louvain", "f": label_by_parity},
        "out": tmp_path,
    }
    table, before = sweep(**arguments, repeats=2), read_files(tmp_path)
    if not change:
        monkeypatch.setattr(plan, "RESULTS_VERSION", 1000)
    with pytest.raises(ValueError, match=message):
        sweep(**arguments | change)
    assert read_files(tmp_path) == before
    assert_tables_equal(read_sweep(tmp_path), table)


def test_an_explicit_version_replaces_the_code_digest(tmp_path):
    sweep(MODELS[0], Method(label_by_parity, name="f", version="1"), 1, out=tmp_path)
    assert len(sweep(MODELS[0], Method(fail_on_odd_seed, name="f", version="1"), 2, out=tmp_path)) == 2
    with pytest.raises(ValueError, match="changed"):
        sweep(MODELS[0], Method(label_by_parity, name="f", version="2"), 1, out=tmp_path)


def test_unrelated_and_corrupt_directories_are_not_modified(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out, message in ((tmp_path, "no sweep"), (tmp_path / "notes.txt", "is a file")):
        with pytest.raises(ValueError, match=message):
            sweep(MODELS, out=out)
    assert read_files(tmp_path) == {"notes.txt": b"mine"}

    out = tmp_path / "out"
    expected, part = sweep(MODELS, out=out), min(out.glob("*.parquet"))
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(ValueError, match=f"{part.name}.*delete it"):
        sweep(MODELS, out=out)
    part.unlink()
    assert len(read_sweep(out)) == 20
    assert_tables_equal(sweep(MODELS, out=out), expected)
    for text, message in (("{", "corrupt"), ('{"format": 3}', "Upgrade")):
        (out / "_sweep.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            sweep(MODELS, out=out)


@requires_posix
def test_a_directory_has_one_writer(tmp_path):
    with pytest.raises(ValueError, match="Another sweep is writing"):
        sweep(MODELS, out=tmp_path, progress=lambda _: sweep(MODELS, out=tmp_path))
    assert len(read_sweep(tmp_path)) == 0
    assert len(sweep(MODELS, repeats=1, out=tmp_path)) == 2  # the error released the lock


@requires_posix
@pytest.mark.parametrize("error_code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_supported(tmp_path, monkeypatch, error_code):
    def fail_to_lock(*_):
        raise OSError(error_code, os.strerror(error_code))

    monkeypatch.setattr("fcntl.flock", fail_to_lock)
    for repeats in (1, 2):
        assert_tables_equal(sweep(MODELS, repeats=repeats, out=tmp_path), read_sweep(tmp_path))


def test_a_rejected_sweep_directory_gets_no_lock_file(tmp_path):
    directory = shutil.copytree(ROOT / "tests/data/sweep-format-1", tmp_path / "sweep")
    before = read_files(directory)
    with pytest.raises(gpucd.InputError, match="different sweep") as raised:
        sweep(MODELS, out=directory)
    assert raised.value.parameter == "out" and read_files(directory) == before


def test_a_version_1_directory_still_opens():
    table = read_sweep(ROOT / "tests/data/sweep-format-1")
    assert table.attrs["results_version"] == 1 and table["mu"].tolist()[-1] == 0.25
    assert table["model"].tolist() == ["ring"] * 6 + ["caves"] * 6
    assert table["method"].tolist() == ["cpm", "broken"] * 6
    assert table["repeat"].tolist() == [0, 0, 1, 1, 2, 2] * 2
    assert table.loc[0, ["correlation", "nmi", "n_communities", "n_edges", "resolution"]].tolist() == [
        1,
        1,
        3,
        21,
        0.5,
    ]
    assert table["error"][1] == "ZeroDivisionError: division by zero" and pd.isna(table["sufficient"][1])
    assert summarize(table)["errors"].tolist() == [0, 3, 0, 3]


@requires_posix
def test_a_driver_killed_while_writing_resumes(tmp_path, trial_counts):
    script = f"""
import itertools, os, signal
from gpucd.experiments import api
from tests.experiments.test_sweep import METHODS, MODELS, fail_on_odd_seed
api.MAX_TRIALS_PER_TASK, writes = 3, itertools.count()
os.fsync = lambda file: next(writes) == 3 and (os.ftruncate(file, 50), os.kill(os.getpid(), signal.SIGKILL))
api.sweep(MODELS, [*METHODS, fail_on_odd_seed], 8, out={str(tmp_path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, timeout=300).returncode == -signal.SIGKILL
    assert len(read_sweep(tmp_path)) == 6 * 4 and list(tmp_path.glob(".gpucd-*.tmp"))
    retry_count = read_sweep(tmp_path)["error"].count()
    resumed = sweep(MODELS, [*METHODS, fail_on_odd_seed], 8, out=tmp_path)
    assert (
        sum(trial_counts) == 10 + retry_count
        and len(pd.read_parquet(tmp_path)) == 64
        and not list(tmp_path.glob(".gpucd-*.tmp"))
    )
    assert_tables_equal(resumed, sweep(MODELS, [*METHODS, fail_on_odd_seed], 8))


@contextmanager
def start_loopback_client(**settings):
    distributed = pytest.importorskip("distributed")
    settings |= {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "silence_logs": 50}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(threads_per_worker=1, **settings) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with start_loopback_client(n_workers=2) as client:
        yield client


def test_a_worker_in_this_process_uses_cuda_and_does_not_modify_the_environment(emulator):
    threads = os.environ.get("GPUCD_THREADS")
    with start_loopback_client(n_workers=1, processes=False) as client:
        result = sweep(MODELS, METHODS[0], 3, client=client, device="cuda")
    assert emulator.launches and os.environ.get("GPUCD_THREADS") == threads
    assert_tables_equal(result, sweep(MODELS, METHODS[0], 3))


def test_dask_gives_the_same_table_with_few_tasks_in_flight(client, monkeypatch, tmp_path):
    custom_index = gpucd.PairIndex(lambda a, b, c, d: a - b, name="own")
    arguments = (
        [*MODELS, VariableSizeModel(0.1)],
        [*METHODS, fail_on_odd_seed],
        8,
        ["correlation", "nmi", custom_index],
    )
    expected, submitted, in_flight, submit = sweep(*arguments), [], [], client.submit
    monkeypatch.setattr(api, "MAX_TRIALS_PER_TASK", 2)
    monkeypatch.setattr(client, "submit", lambda *a, **k: submitted.append(a[0]) or submit(*a, **k))

    def record_in_flight(fraction):
        in_flight.append(submitted.count(cluster.run_task) - len(in_flight[1:]))  # one call per task

    assert_tables_equal(sweep(*arguments, client=client, out=tmp_path, progress=record_in_flight), expected)
    assert max(in_flight) == 4
    assert_tables_equal(read_sweep(tmp_path), expected)
    assert_tables_equal(sweep(*arguments, client=client, out=tmp_path), expected)  # retries on the workers


def test_workers_share_the_cores(client):
    def raise_thread_count(graph, seed):
        raise RuntimeError(get_thread_count())

    from dask.system import CPU_COUNT

    expected_threads = min(max(CPU_COUNT // 2, 1), get_thread_count())
    assert set(sweep(MODELS, raise_thread_count, 4, client=client)["error"]) == {
        f"RuntimeError: {expected_threads}"
    }
    assert set(client.run(get_thread_count).values()) == {get_thread_count()}


@pytest.mark.parametrize(("visible_devices", "workers_per_gpu"), [(["0,1", "1,0"], 1), (["1,0", "1"], 2)])
def test_workers_divide_only_the_gpu_that_they_share(emulator, visible_devices, workers_per_gpu):
    def prepare_worker(visible):
        from tests.emulator import fake_cupy

        for name in [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]:
            del sys.modules[name]
        fake_cupy.install()
        os.environ["CUDA_VISIBLE_DEVICES"] = visible  # as dask-cuda sets it

    with start_loopback_client(n_workers=2) as client:
        client.wait_for_workers(2)
        for address, visible in zip(client.nthreads(), visible_devices, strict=True):
            client.run(prepare_worker, visible, workers=[address])
        task_count, memory_budget = cluster.DaskRunner(client, "cuda").get_capacity()
    assert (task_count, memory_budget) == (
        2,
        pytest.approx(machine.DEVICE_BYTES * 3 / 4 / workers_per_gpu, rel=0.01),
    )


def test_workers_must_match_the_device_and_the_version(client, monkeypatch):
    with pytest.raises(RuntimeError, match="Cannot use cuda:99"):
        sweep(MODELS, client=client, device="cuda:99")
    monkeypatch.setattr(cluster, "RESULTS_VERSION", 1000)
    with pytest.raises(RuntimeError, match="driver version 1000"):
        sweep(MODELS, client=client)


CONFIG = """
repeats = 3
seed = 5
indices = ["correlation", "ami"]

[[models]]
model = "relaxed-caveman"
sizes = ["4x5", "sizes.txt"]
mu = [0.1, 0.4]

[[methods]]
optimizer = "louvain"
quality = ["modularity", "correlation"]
"""


def run_command(directory, config, *options):
    (directory / "sizes.txt").write_text("6\n4\n")
    (directory / "sweep.toml").write_text(config)
    return CliRunner().invoke(
        app, ["sweep", str(directory / "sweep.toml"), "--out", str(directory / "out"), *options]
    )


def test_the_command_runs_locally_or_on_a_scheduler(client, tmp_path, trial_counts):
    expected = sweep(
        grid(models.RelaxedCaveman, sizes=[[5] * 4, [6, 4]], mu=[0.1, 0.4]),
        grid(Method, optimizer="louvain", quality=["modularity", "correlation"]),
        3,
        ["correlation", "ami"],
        seed=5,
    )
    for options, local_trial_count in (([], 12), (["--scheduler", client.scheduler.address], 0)):
        trial_counts.clear()
        result = run_command(tmp_path, CONFIG, *options)
        assert result.exit_code == 0 and {"ami_high", "errors"} <= set(result.output.split()), result.output
        assert sum(trial_counts) == local_trial_count
        assert_tables_equal(read_sweep(tmp_path / "out"), expected)
        shutil.rmtree(tmp_path / "out")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repeats", "repeat", "Unknown key 'repeat'"),
        ("repeats = 3", "repeats = ", "line 2"),
        ("repeats = 3", "repeats = 'many'", "repeats"),
        ("[[models]]", "[models]", "[[models]]"),
        ("relaxed-caveman", "caves", "relaxed-caveman"),
        ("mu = [0.1, 0.4]", "", "also needs mu"),
        ("0.4", "4", "mu"),
        ("4x5", "4xx", "Cannot read sizes"),
        ("optimizer", "resolution = 2\noptimizer", 'Omit resolution. Or use quality = "cpm"'),
        ('"ami"', "3", "list of names"),
    ],
)
def test_an_invalid_config_is_reported(tmp_path, old, new, message):
    result = run_command(tmp_path, CONFIG.replace(old, new))
    assert result.exit_code == 1 and message in result.output, result.output
    assert not (tmp_path / "out").exists()


@requires_posix
def test_a_killed_worker_loses_no_row(client, tmp_path, monkeypatch):
    def kill_worker_once(graph, seed, marker_path=tmp_path / "marker"):
        if seed == fatal_seed and not marker_path.exists():
            marker_path.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return label_by_parity(graph, seed)

    expected = sweep(MODELS, {"a": METHODS[0], "b": label_by_parity}, 8)
    fatal_seed, workers = int(expected["seed"][20]), client.run(os.getpid).values()
    monkeypatch.setattr(api, "MAX_TRIALS_PER_TASK", 2)
    assert_tables_equal(sweep(MODELS, {"a": METHODS[0], "b": kill_worker_once}, 8, client=client), expected)
    assert int((tmp_path / "marker").read_text()) in workers
