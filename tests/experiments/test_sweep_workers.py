"""Interrupted sweeps on several GPUs and on Dask."""

import _thread
import threading
import time

import pytest

from gpucd.experiments import Method, individual, read_sweep, sweep
from gpucd.experiments.store import SweepStore
from gpucd.experiments.tasks import TASK_SECONDS
from tests.experiments.test_sweep import MODELS, assert_tables_equal, label_by_parity
from tests.experiments.test_sweep_store import start_loopback_client

FINISHED_COUNT, WORKER_COUNT = 5, 2
LOCK, RELEASE, STARTED_SEEDS = threading.Lock(), threading.Event(), []


def block_then_interrupt(graph, seed):
    """Finish FINISHED_COUNT slow calls, then block each worker and interrupt the main thread."""
    with LOCK:
        STARTED_SEEDS.append(seed)
        call_count = len(STARTED_SEEDS)
    time.sleep(TASK_SECONDS)
    if call_count == FINISHED_COUNT + WORKER_COUNT:
        time.sleep(0.5)  # for the finished rows to reach the driver
        _thread.interrupt_main()
    if call_count > FINISHED_COUNT:
        RELEASE.wait(30)
    return label_by_parity(graph, seed)


def check_interrupted_sweep(directory, monkeypatch, **options):
    monkeypatch.setattr(individual, "_called_methods", {"slow"})  # so that no call is repeated
    STARTED_SEEDS.clear()
    RELEASE.clear()
    try:
        with pytest.raises(KeyboardInterrupt):
            sweep(
                MODELS[0], {"slow": Method(block_then_interrupt, version="1")}, 40, out=directory, **options
            )
    finally:
        RELEASE.set()
    assert sorted(read_sweep(directory)["seed"]) == sorted(STARTED_SEEDS[:FINISHED_COUNT])
    methods = {"slow": Method(label_by_parity, version="1")}
    assert_tables_equal(sweep(MODELS[0], methods, 40, out=directory), sweep(MODELS[0], methods, 40))


def test_several_gpus_keep_every_finished_trial(emulator, tmp_path, monkeypatch):
    threads = set(threading.enumerate())
    check_interrupted_sweep(tmp_path, monkeypatch, device="cuda")
    for thread in set(threading.enumerate()) - threads:
        if thread.name.startswith("gpucd-sweep"):
            thread.join()


def test_dask_keeps_every_finished_trial(tmp_path, monkeypatch):
    with start_loopback_client(n_workers=WORKER_COUNT, processes=False) as client:
        check_interrupted_sweep(tmp_path, monkeypatch, client=client)


@pytest.mark.parametrize("uses_dask", [False, True])
def test_an_interrupted_write_is_repeated(tmp_path, monkeypatch, uses_dask):
    write_part, row_counts = SweepStore.write_part, []

    def interrupt_once(*arguments):
        row_counts.append(len(arguments[-1]))
        if len(row_counts) == 1:
            raise KeyboardInterrupt
        write_part(*arguments)

    monkeypatch.setattr(SweepStore, "write_part", interrupt_once)
    with start_loopback_client(n_workers=1, processes=False) as client, pytest.raises(KeyboardInterrupt):
        sweep(MODELS[0], repeats=3, out=tmp_path, client=client if uses_dask else None)
    assert len(read_sweep(tmp_path)) == row_counts[0] == 3


def test_a_single_trial_excludes_compilation_from_seconds(monkeypatch):
    delays = [0.3]

    def compile_once(graph, seed):
        time.sleep(delays.pop() if delays else 0)
        return label_by_parity(graph, seed)

    monkeypatch.setattr(individual, "_called_methods", set())
    assert sweep(MODELS[0], compile_once, 1)["seconds"].item() < 0.3
