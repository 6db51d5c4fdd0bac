"""`gpucd benchmark` on tiny inputs. No time is compared with a threshold."""

import json
import math
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gpucd._backend import select_backend
from gpucd.benchmark import precompile, runner, timing, workloads
from gpucd.benchmark.tables import render_tables
from gpucd.cli import app

OUTPUT = Path("gpucd-benchmark.json")
MESH_ONLY = "--suite", "detection", "--shape", "mesh"


@pytest.fixture(autouse=True)
def configure_short_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timing, "MAX_RUNS", 1)
    monkeypatch.setattr(runner, "precompile_cpu_code", lambda *_: nullcontext())


def run_command(*options):
    return CliRunner().invoke(app, ["benchmark", "--max-edges", "1000", *options], catch_exceptions=False)


def read_records():
    return json.loads(OUTPUT.read_text())["workloads"]


def test_every_workload_runs_and_agrees(cuda, monkeypatch):
    monkeypatch.setattr(runner, "precompile_cpu_code", precompile.precompile_cpu_code)
    result = run_command("--device", cuda, "--time-limit", "3600")
    assert result.exit_code == 0, result.output
    results = json.loads(OUTPUT.read_text())
    assert {record["suite"] for record in results["workloads"]} == set(workloads.SUITES)
    assert [record["equal"] for record in results["checks"] + results["workloads"]] == [True] * 36
    for record in results["workloads"]:
        profile = record["gpu"]["profile"]
        kernel_seconds = sum(kernel["seconds"] for kernel in profile["kernels"].values())
        assert record["item_count"] > 0 and record["cpu"]["seconds"] > 0 and kernel_seconds > 0
        assert kernel_seconds + profile["host_and_cupy_seconds"] == pytest.approx(profile["seconds"])
        assert len(record["gpu"]["run_seconds"]) == (3 if record["headline"] else 1)
    assert results["environment"]["gpu"]["name"] in result.stdout
    assert run_command("--from", str(OUTPUT)).stdout == result.stdout


def test_the_default_workloads_include_the_headline_inputs():
    largest = {workload.series: workload for workload in workloads.select_workloads()}
    assert [largest[series].describe_input() for series in workloads.HEADLINE_SERIES] == [
        "1,000,000 trials of 98 vertices",
        "shuffled, 100,000,000 edges",
    ]


def test_the_deadline_skips_all_but_the_headline_workloads():
    result = run_command("--time-limit", "0")
    assert result.exit_code == 0 and "skipped: time limit" in result.stdout
    for record in read_records():
        is_headline = (record["call"], record["variant"]) in {("sweep", "small"), ("louvain", "shuffled")}
        assert record["cpu"]["status"] == ("done" if is_headline else "skipped")


def test_a_workload_that_would_pass_the_deadline_does_not_start(monkeypatch):
    monkeypatch.setattr(runner, "time_repeatedly", lambda *_: [600.0])
    series = [workloads.Detection("louvain", "mesh", size) for size in (1000, 2000, 8000)]
    results = runner.run_benchmark(series, select_backend("cpu"), OUTPUT, time_limit=3600)
    assert [record["cpu"].get("reason") for record in results["workloads"]] == [None, None, "time limit"]


def test_headlines_run_first_and_large_cpu_workloads_last(cuda, monkeypatch):
    steps = []

    def record_step(self, workload, key, is_check):
        steps.append((workload, key, is_check))

    monkeypatch.setattr(runner._Run, "_run_step", record_step)
    runner.run_benchmark(workloads.select_workloads(), select_backend(cuda), OUTPUT)
    assert [is_check for _, _, is_check in steps] == [True] * 36 + [False] * (len(steps) - 36)
    timed = [(workload.series, workload.size, key) for workload, key, _ in steps[36:]]
    assert timed[:2] == [(series, 10**8, "gpu") for series in workloads.HEADLINE_SERIES]
    tiers = [(size == 10**8, size == 10**8 and key == "cpu") for _, size, key in timed[2:]]
    assert tiers == sorted(tiers)


def test_different_labels_fail_the_command(cuda, monkeypatch):
    def get_arrays(self, result):
        return [result.labels + (result.backend.device == "cpu")]

    monkeypatch.setattr(workloads.Detection, "get_arrays", get_arrays)
    result = run_command("--device", cuda, *MESH_ONLY)
    assert result.exit_code == 1 and "results differ" in result.stderr and "**no**" in result.stdout


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([0.5 + 1e-13], True), ([0.5 + 1e-11], False), ([np.nan], False), ([0.5] * 2, False)],
)
def test_scores_are_compared_with_a_tolerance(scores, expected):
    fingerprints = (runner.compute_fingerprint([np.array(values)]) for values in ([0.5], scores))
    assert runner.compare_fingerprints(*fingerprints) is expected


def test_workloads_that_do_not_fit_are_skipped(cuda, monkeypatch):
    monkeypatch.setattr(type(select_backend(cuda)), "get_free_bytes", lambda self: 10**9)
    monkeypatch.setattr(
        type(select_backend(cuda)), "can_allocate", lambda self, byte_count: byte_count <= 10**9
    )
    results = runner.run_benchmark(
        [workloads.Detection("louvain", "mesh", 10**8)], select_backend(cuda), OUTPUT, compare_with_cpu=False
    )
    assert results["workloads"][0]["gpu"]["reason"] == "memory"
    assert "skipped: memory" in render_tables(results)


@pytest.mark.parametrize(
    ("error", "exit_code", "status"),
    [(MemoryError, 0, "skipped"), (TypeError, 1, "failed"), (KeyboardInterrupt, 130, "pending")],
)
def test_an_error_keeps_the_other_results(cuda, monkeypatch, error, exit_code, status):
    def raise_error(graph):
        raise error

    monkeypatch.setitem(workloads._OPTIMIZERS, "leiden", raise_error)
    assert run_command("--device", cuda, "--no-cpu", *MESH_ONLY).exit_code == exit_code
    assert [record["gpu"]["status"] for record in read_records()] == ["done", status]
    assert run_command("--from", str(OUTPUT)).stdout.count("| `leiden` | mesh") == 1


def test_profiling_passes_arguments_through_and_restores_launch(cuda, monkeypatch):
    from gpucd._backend.cuda.launch import Module, load

    calls = []

    def launch(self, *args, **kwargs):
        calls.append((args, kwargs))

    def call():
        for grid in (2, 0, 1):
            load("probe").launch("kernel", grid, 32, None, shared_bytes=64)

    backend = select_backend(cuda)
    monkeypatch.setattr(Module, "launch", launch)
    assert timing.profile_call(call, backend)["kernels"]["kernel"]["launch_count"] == 2
    assert calls == [(("kernel", grid, 32, None), {"shared_bytes": 64}) for grid in (2, 0, 1)]
    assert Module.launch is launch


def test_the_tables_derive_rates_speedups_and_fractions(cuda):
    assert run_command("--device", cuda, *MESH_ONLY).exit_code == 0
    results = json.loads(OUTPUT.read_text())
    record = results["workloads"][0]
    record["item_count"], record["gpu"]["seconds"], record["cpu"]["seconds"] = 10**8, 0.05, 2.0
    record["gpu"]["profile"] = {
        "seconds": 2.0,
        "host_and_cupy_seconds": 0.5,
        "kernels": {"a": {"seconds": 0.5, "launch_count": 3}, "b": {"seconds": 1.0, "launch_count": 1}},
        "phase_fractions": {"move": 0.75},
    }
    tables = render_tables(results)
    assert "| 50.0 | 2.00 billion edges | 2,000 | 40.0x | yes |" in tables
    assert "| 4 | 25% | `b` 50%, `a` 25%; phases: move 75% |" in tables


def test_precompilation_fills_the_disk_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    with precompile.precompile_cpu_code(
        runner.group_cpu_tasks([workloads.Sampling("sample", "SBM", 1000)]), math.inf
    ):
        pass
    assert list(tmp_path.rglob("*.nbc"))


def test_precompilation_stops_at_the_deadline(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    with precompile.precompile_cpu_code(
        runner.group_cpu_tasks([workloads.Sampling("sample", "SBM", 1000)]), deadline=0
    ):
        pass
    assert not list(tmp_path.rglob("*.nbc"))


def test_without_a_gpu_the_command_names_the_cpu_option():
    variables = {"GPUCD_DEVICE": "auto", "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "gpucd", "benchmark"]
    process = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert process.returncode == 1 and not OUTPUT.exists()
    assert "Cannot use cuda:0" in process.stderr and "--device cpu" in process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--suite", "x"], "Unknown suite 'x'"),
        (["--shape", "x"], "Unknown shape 'x'"),
        (["--time-limit", "inf"], "must be finite"),
        (["--no-cpu"], "needs a GPU"),
        (["-o", "."], "not a writable file"),
        (["-o", "missing/results.json"], "Cannot write"),
        (["--from", "missing.json"], "No such file"),
        (["--from", "other.json"], "not a result file"),
        (["--from", "incomplete.json"], "missing or invalid field"),
    ],
)
def test_invalid_options_are_reported(options, message):
    Path("other.json").write_text("[]")
    Path("incomplete.json").write_text('{"benchmark_format": 1}')
    result = run_command(*options)
    assert result.exit_code == 1 and message in result.stderr
