"""Offsets beyond 32 bits work, and what exceeds a limit of docs/limits.md is rejected before allocation."""

import gzip
import json
import os
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from gpucd import leiden, louvain
from gpucd._backend.cpu import parallel
from gpucd._engine import MAX_BATCH_VERTICES, split_to_fit, stack_graphs
from gpucd.detection import batches
from tests.graphs import build_bridge, build_planted, set_tuning

linux = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's handling of address space")


def prepend_zeros(backend, values, shift):
    """Return the values after `shift` zeros, which take no memory as long as nothing writes to them."""
    if values is None:
        return None
    try:
        padded = backend.xp.zeros(shift + len(values), values.dtype)
    except MemoryError:
        pytest.skip("needs 16 GiB of address space")
    padded[shift:] = values
    return padded


@linux
@pytest.mark.parametrize("weights", ["none", "whole", "real"])
@pytest.mark.parametrize("size", ["small", "large"])
def test_a_detection_on_rows_beyond_arc_2_to_the_31(device, monkeypatch, weights, size):
    monkeypatch.setattr("tests.emulator.fake_cupy.machine.DEVICE_BYTES", 2**36)
    if size == "small":
        graph = build_planted(120, 12, 6, 0.3, weights=weights)[0]
    else:
        graph = build_planted(1200, 20, 4, 0.2, weights=weights, hubs=(20, 60, 300, 1100))[0]
        set_tuning(monkeypatch, small_arcs=1000)
        monkeypatch.setattr(parallel, "WORK_PER_THREAD", 200)
    options = {"initial": np.arange(graph.n_vertices) // 2}  # so that the finest level is refined as well
    expected = louvain(graph), leiden(graph, **options)
    shift, shifted = 2**31 - len(graph.csr.indices) // 3, []

    def stack_with_offset(graphs, pinned):
        batch = stack_graphs(graphs, pinned)
        backend, level = batch.backend, batch.level
        arcs = {
            name: prepend_zeros(backend, getattr(level, name), shift) for name in ("neighbors", "weights")
        }
        shifted.append(int(level.ends.max()) + shift)
        return replace(
            batch, level=replace(level, starts=level.starts + shift, ends=level.ends + shift, **arcs)
        )

    monkeypatch.setattr(batches, "stack_graphs", stack_with_offset)
    actual = louvain(graph, device=device), leiden(graph, device=device, **options)
    assert len(shifted) == 2 and min(shifted) > 2**31
    for first, second in zip(actual, expected, strict=True):
        assert np.array_equal(first.labels, second.labels) and first.quality == second.quality


@linux
def test_sums_over_rows_beyond_arc_2_to_the_31():
    graph, labels = build_planted(200, 20, 8, 0.3, weights="real")
    backend, labels, coefficients = graph.backend, labels.astype(np.int32), np.arange(1, 11)

    def compute_sums(indptr, indices, weights):
        return (
            backend.split_row_weights(indptr, indices, weights, 1.0, labels),
            backend.sum_densities(
                indptr, indices, weights, 1.0, labels[None], coefficients, coefficients / 3
            ),
            backend.count_common_neighbors(indptr, indices)[indptr[0] :],
            backend.sum_segments(weights, indptr),
            backend.quantize(indptr, weights, (1024.0, 1.0), None)[0],
        )

    indptr, indices, weights, _ = graph.csr
    shift = 2**31 - len(indices) // 3
    actual = compute_sums(
        indptr + shift, prepend_zeros(backend, indices, shift), prepend_zeros(backend, weights, shift)
    )
    for first, second in zip(actual, compute_sums(indptr, indices, weights), strict=True):
        assert np.array_equal(first, second)


def test_a_batch_of_detections_is_split_at_the_vertex_limit_regardless_of_memory(monkeypatch):
    backend = build_bridge().backend
    monkeypatch.setattr(type(backend), "get_batch_bytes", lambda _: 2**60)
    jobs = np.full(5, MAX_BATCH_VERTICES // 2)
    assert list(split_to_fit(backend, jobs, 0 * jobs)) == [(0, 2), (2, 4), (4, 5)]


SPARE_BYTES = 2**28
# Evaluates calls with only SPARE_BYTES bytes of address space to spare, and prints what each raised.
LIMITED_SCRIPT = f"""
import itertools, json, resource, sys
import numpy as np, pandas, pyarrow.parquet
from scipy import sparse
import gpucd.io.formats
from gpucd import *
from gpucd.models import *
from tests.graphs import TRIANGLES as T, build_bridge

B = build_bridge()
def zeros(count):
    return np.broadcast_to(np.int32(0), count)
def with_arcs(count):
    return Graph.from_csr(B.csr._replace(indices=zeros(count)), B.backend)

def limit_address_space():
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + {SPARE_BYTES}, resource.getrlimit(resource.RLIMIT_AS)[1]))

calls, directory = json.load(sys.stdin), sys.argv[1]
limit_address_space()
outcomes = {{"free": B.backend.get_free_bytes()}}
for call in calls:
    limit_address_space()  # again, since Arrow keeps the address space that it has reserved
    try:
        outcomes[call] = repr(eval(call))
    except Exception as error:
        base = next(base for base in (ValueError, MemoryError, Exception) if isinstance(error, base))
        outcomes[call] = f"{{base.__name__}}: {{error}}"
print(json.dumps(outcomes))
"""
# NumPy's own MemoryError, from an allocation that was tried, matches neither.
TOO_MANY, OUT_OF_MEMORY = "ValueError: .*1,073,741,824", r"MemoryError: .*\d MB free"
EXPECTED_ERRORS = {
    "compare_many(np.zeros((10**5, 4), int), np.zeros((10**5, 4), int))": OUT_OF_MEMORY,
    "detect_many(B, seed=range(10**10))": OUT_OF_MEMORY,
    "detect_many(B, seed=range(10**5), resolution=range(10**5), grid=True)": OUT_OF_MEMORY,
    "consensus(B, runs=10**10)": OUT_OF_MEMORY,
    "resolution_profile(B, repeats=10**10)": OUT_OF_MEMORY,
    "standardized_mutual_information(T, T, samples=10**11)": OUT_OF_MEMORY,
    "Graph.from_edges([0], [1], n=2**30 + 1)": TOO_MANY,
    "Graph.from_edges([0], [1], n=2**30)": OUT_OF_MEMORY,
    "Graph.from_edges([0], [1], vertices=range(2**30 + 1))": TOO_MANY,
    "Graph.from_edges([0], [2**40])": "ValueError: Most of the vertex indices",
    "Graph(sparse.coo_array((2**31, 2**31)))": TOO_MANY,
    "Graph(sparse.coo_array((2**30, 2**30)))": OUT_OF_MEMORY,
    "Partition(zeros(2**30 + 1))": TOO_MANY,
    "Partition(range(2**32))": TOO_MANY,
    "Partition(T, names=range(2**32))": TOO_MANY,
    "score(B, range(2**32))": TOO_MANY,
    "pair_counts(zeros(2**30 + 1), zeros(2**30 + 1))": TOO_MANY,
    "compare(range(2**32), range(2**32))": TOO_MANY,
    "check_index('jaccard', n=8)": r"ValueError: n must be an integer in \[3, 7\]",
    "assess(with_arcs(2**31 + 2), T)": TOO_MANY + " edges",
    "assess(B, T, shuffles=10**7 + 1)": "ValueError: .*10,000,000",
    "assess(B, T, null_graphs=10**7 + 1)": "ValueError: .*10,000,000",
    "assess(B, T, alpha=1e-300)": "ValueError: .*10,000,000",
    "plots.adjacency(B, T, pixels=4097)": "ValueError: .*4,096",
    "sweep(GirvanNewman(0.1), repeats=10**9)": OUT_OF_MEMORY,
    "ErdosRenyi(2**30 + 1, 0)": TOO_MANY,
    "RingOfCliques(2**30, 2)": TOO_MANY,
    "PlantedPartition([2**30, 1], 0.1, 0.1)": TOO_MANY,
    "ErdosRenyi(10**6, 0).sample_many(10**4)": TOO_MANY,
    "ErdosRenyi(1, 0).sample_many(10**6)": OUT_OF_MEMORY,
    "ErdosRenyi(1, 0).sample_many(2, seed=itertools.count())": "ValueError: There are too many seeds",
    "ErdosRenyi(2**30, 1).sample()": OUT_OF_MEMORY,
    "RingOfCliques(2**29, 2).sample()": OUT_OF_MEMORY,
    "SBM([2**29] * 2, np.eye(2)).sample()": OUT_OF_MEMORY,
    "SPLSBM([2**29] * 2, 3, 3, 0.1, 8).sample()": OUT_OF_MEMORY,
    "RelaxedCaveman([10**5] * 2, 1).sample()": OUT_OF_MEMORY,
    "ChungLu(np.full(10**5, 1e5)).sample()": OUT_OF_MEMORY,
    "ConfigurationModel(np.full(10**5, 10**5 - 2)).sample()": OUT_OF_MEMORY,
    "LFR(2**30, 20, 50, 2, 1, 50, 100, 0.3)": OUT_OF_MEMORY,
    "dfspl(3, 2, 2**48 + 1)": "ValueError: .*281,474,976,710,656",
    "dfspl(3, 2**30, 2**40)": OUT_OF_MEMORY,
    "pareto(3, 2**30)": OUT_OF_MEMORY,
    "random_partition([2**30])": OUT_OF_MEMORY,
    "read_graph(directory + '/entries.mtx')": "ValueError: .*declares 1,000,000,000,000 entries",
    "read_graph(directory + '/dense.mtx')": "ValueError: .*declares 1,000,000,000,000 entries",
    "read_graph(directory + '/edges.graph')": "ValueError: .*declares 1,000,000,000,000 METIS edges",
    "read_graph(directory + '/vertices.net')": OUT_OF_MEMORY,
    "read_graph(directory + '/names.net')": OUT_OF_MEMORY,
    **{
        f"read_graph(directory + '/{name}')": OUT_OF_MEMORY
        for name in ("vertices.mtx", "vertices.graph", "long.txt", "long.gz", "long.npz", "long.parquet")
    },
    **{
        f"read_labels(directory + '/{name}')": f"MemoryError: .*{name}: .*MB free"
        for name in ("long.txt", "long.gz", "long.parquet")
    },
}


def write_large_files(directory):
    banner = "%%MatrixMarket matrix"
    headers = {
        "entries.mtx": f"{banner} coordinate pattern general\n2 2 {10**12}\n1 2\n",
        "dense.mtx": f"{banner} array real general\n{10**6} {10**6}\n1\n",
        "vertices.mtx": f"{banner} coordinate pattern general\n{2**30} {2**30} 0\n",
        "edges.graph": f"2 {10**12}\n2\n1\n",
        "vertices.graph": f"{2**30} 0\n",
        "vertices.net": f"*Vertices {2**30}\n",
        "names.net": f"*Vertices {2**21}\n1 a\n",
    }
    for name, text in headers.items():
        (directory / name).write_text(text)
    with (directory / "long.txt").open("wb") as file:
        file.truncate(2 * SPARE_BYTES)
    (directory / "long.gz").write_bytes(gzip.compress(b"0 1\n" * 2**18) * (2 * SPARE_BYTES >> 20))
    with zipfile.ZipFile(directory / "long.npz", "w") as archive:
        archive.writestr("data.npy", b"")
        archive.getinfo("data.npy").file_size = 2 * SPARE_BYTES
    rows = pa.table({"source": pa.nulls(2**20), "target": pa.nulls(2**20)})
    with parquet.ParquetWriter(directory / "long.parquet", rows.schema) as writer:
        for _ in range(SPARE_BYTES >> 22):
            writer.write_table(rows)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    write_large_files(directory := tmp_path_factory.mktemp("large"))
    process = subprocess.run(
        [sys.executable, "-c", LIMITED_SCRIPT, str(directory)],
        input=json.dumps(list(EXPECTED_ERRORS)),
        cwd=Path(__file__).parents[2],
        env=os.environ | {"GPUCD_DEVICE": "cpu", "GPUCD_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@linux
def test_free_memory_obeys_a_limit_on_the_address_space(outcomes):
    assert SPARE_BYTES // 2 < outcomes["free"] <= SPARE_BYTES


@linux
@pytest.mark.parametrize("call", EXPECTED_ERRORS)
def test_input_beyond_a_limit_is_rejected_before_allocation(outcomes, call):
    assert re.match(EXPECTED_ERRORS[call], outcomes[call])
