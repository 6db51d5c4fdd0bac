"""Detection with concurrent threads, processes, signals and memory limits."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from gpucd import leiden, louvain, score
from gpucd._backend.cpu import parallel
from tests import graphs
from tests.graphs import TRIANGLES, build_bridge, build_planted

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run_script(code):
    preamble = (
        "import os, signal, threading, time, numpy as np, gpucd\nfrom tests.graphs import build_planted\n"
    )
    process = subprocess.run(
        [sys.executable, "-c", preamble + code],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"GPUCD_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.split()


def test_several_threads_at_once(monkeypatch, device):
    monkeypatch.setattr(parallel, "WORK_PER_THREAD", 200)
    graph, _ = build_planted(6000 if device == "cpu" else 150, 30, 8, 0.4, weights="real", device=device)
    with ThreadPoolExecutor(4) as pool:
        concurrent_labels = list(pool.map(lambda seed: leiden(graph, seed=seed).labels, range(8)))
    for seed, labels in enumerate(concurrent_labels):
        assert np.array_equal(labels, leiden(graph, seed=seed, device="cpu").labels)


@posix
def test_after_fork_and_during_shutdown():
    output = run_script("""
from gpucd._backend.cpu import parallel
parallel.LONG_WORK = 1000  # the caller waits for the pool, which a child does not inherit
graph = build_planted(20000, 50, 10, 0.3)[0]
expected = gpucd.leiden(graph).quality
if os.fork() == 0:
    os._exit(gpucd.leiden(graph).quality != expected)
print(os.wait()[1])

def run_during_shutdown():
    large = build_planted(100000, 50, 10, 0.3)[0]  # building and comparing have threads of their own
    labels = np.arange(3_000_000) % 7
    print(gpucd.leiden(graph).quality == expected, large.n_vertices, gpucd.compare(labels, labels))

threading.Timer(0.2, run_during_shutdown).start()
""")
    assert output == ["0", "True", "100000", "1.0"]


@posix
def test_ctrl_c_stops_a_compiled_call_midway():
    output = run_script("""
from gpucd._backend.cpu import parallel
graph = build_planted(300000, 300000, 16, 1)[0]
expected = gpucd.louvain(build_planted(20000, 50, 10, 0.3)[0]).quality
submit_task, calls = parallel.submit_task, []

def submit_and_interrupt(function, state, worker, *args):
    future = submit_task(function, state, worker, *args)
    if function.__name__ == "run_cycles":
        calls.append((future, args[2][1].logs[0, :32]))
        if worker == 0:
            threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
    return future

parallel.submit_task = submit_and_interrupt
try:
    gpucd.louvain(graph, initial=np.arange(300000))
except KeyboardInterrupt:
    (first_worker, moves_by_sweep), (second_worker, _) = calls
    first_worker.result(), second_worker.result()
    print(np.count_nonzero(moves_by_sweep) < 10)  # uninterrupted, it takes all 32 sweeps
parallel.submit_task = submit_task
print(gpucd.louvain(build_planted(20000, 50, 10, 0.3)[0]).quality == expected)
""")
    assert output == ["True", "True"]


def test_inputs_are_not_modified():
    graph, truth = build_planted(500, 25, 8, 0.3, weights="real")
    start, fixed, previous = truth.astype(np.int32), np.arange(500) < 20, louvain(graph)
    inputs = [*graph.csr, start, fixed, previous.device_labels]
    before = [array.copy() for array in inputs]
    leiden(graph, resolution=3, initial=start, fixed=fixed)
    leiden(graph, "correlation", initial=previous)
    assert all(map(np.array_equal, inputs, before))


def test_a_partition_pickles_with_its_levels(device):
    partition = leiden(build_planted(200, 20, 6, 0.3, device=device)[0])
    copy = pickle.loads(pickle.dumps(partition))
    assert len(copy.levels) == len(partition.levels) > 1


@pytest.mark.parametrize("quality", ["modularity", "correlation"])
def test_memory_follows_the_edges_not_the_communities(quality):
    pairs = graphs.build_from_pairs(np.arange(200_000).reshape(-1, 2), 200_000)
    leiden(build_bridge(), quality)
    tracemalloc.start()
    partition = leiden(pairs, quality)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert partition.n_communities == 100_000
    assert peak < 250 * 200_000


def test_too_little_gpu_memory(cuda):
    import cupy

    graph, pool = build_planted(20_000, 50, 10, 0.3, device=cuda)[0], cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=pool.used_bytes() + 200_000)
    try:
        with pytest.raises(MemoryError, match=r'too little memory.*device="cpu"'):
            leiden(graph)
    finally:
        pool.set_limit(size=0)
    assert leiden(build_bridge(cuda)).labels.tolist() == TRIANGLES


def test_the_gpu_path_stays_on_the_gpu(cuda, emulator, monkeypatch):
    graph, _ = build_planted(2300, 40, 5, 0.3, device=cuda, hubs=(12, 25, 60, 500, 1100))
    monkeypatch.setattr(parallel.ParallelExecutor, "run", None)  # every threaded CPU kernel goes through it
    emulator.reset()
    partition = leiden(graph)
    score(graph, partition)
    assert emulator.syncs <= 20
    assert emulator.bytes_to_host < 2000
    assert partition.device_labels.device.id == 0
