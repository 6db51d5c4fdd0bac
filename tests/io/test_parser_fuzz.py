"""Mutations of whole tokens and lines, for the parsers of formats other than tables.

Only an InputError or a memory guard's error may escape. FUZZ_ROUNDS and FUZZ_SEED apply.
"""

import random
import re
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from gpucd import InputError, read_graph, read_labels
from gpucd._backend import select_backend
from gpucd._utils.errors import OutOfMemoryError
from gpucd.graph.csr import check_vertex_count
from gpucd.io import files, formats
from gpucd.io.assembly import assemble_graph
from gpucd.io.layout import ColumnOptions
from gpucd.io.pajek_partition import parse_pajek_partition
from tests.io import test_read_fuzz, test_read_gexf, test_read_pajek
from tests.io.test_read_fuzz import ROUNDS, SEED, mutate_bytes

pytestmark = pytest.mark.filterwarnings("ignore::gpucd._utils.errors.InputWarning")

FREE_BYTES = 2**26
TIMEOUT_SECONDS = 5  # of CPU time; detects a hang or quadratic cost
SAMPLES = {
    name: data
    for name, data in test_read_fuzz.SAMPLES.items()
    if name.endswith((".mtx", ".graph", ".gml", ".graphml", ".net", ".paj"))
} | {
    "defaults.gexf": test_read_gexf.GEXF.encode(),
    "defaults.graphml": b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml>\n'
    b'<key id="w" attr.name="weight">\n<default>3</default>\n</key>\n'
    b'<graph edgedefault="directed">\n<node id="n0">\n<data key="d">\n'
    b'<y:NodeLabel>a</y:NodeLabel>\n</data>\n</node>\n<edge source="n0" target="n1"/>\n</graph>\n</graphml>',
    "networkx.json": b'{"multigraph": false, "nodes": [{"id": [0, 1]}, {"id": "b"}, {"id": 3}],\n'
    b'"edges": [{"source": [0, 1], "target": "b", "weight": 2.5}, {"source": 3, "target": 3}]}',
    "d3.json": b'{"nodes": [{"name": "a"}, {"name": "b"}],\n'
    b'"links": [{"source": 0, "target": 1, "value": 2}]}',
    "cytoscape.cyjs": b'{"elements": {"nodes": [{"data": {"id": "1", "SUID": 1, "name": "a"}},\n'
    b'{"data": {"id": "2"}}], "edges": [{"data": {"source": "1", "target": 2, "weight": 2}}]}}',
    "graph.adjlist": b"#writer\n# title\n1 2 30\n2 30 # comment\n30\n4\n",
    "graph.sif": b"a\tpp\tb\tc d\nb\tpd\ta\ne\n",
    "partition.clu": (test_read_pajek.PARTITION + "*Vector v\n*Vertices 1\n0.5\n").encode(),
}
TOKENS = [b"0", b"-1", b"1000000", b"999999999", b"9" * 18, b"9" * 5000, b"1e999", b"NaN", b"null", b"true"]
TOKENS += [b"[]", b"{}", b'""', b"&#55296;", b"&#99999999;", b"\\ud800", b"0x1p9999", b"*Matrix", b"utf-7"]


def mutate_tokens(data, rng):
    """Delete, duplicate, move or replace a token or a line."""
    parts = rng.choice([re.findall(rb"[\w.]+|[^\w.]", data), data.splitlines(keepends=True)])
    index, other = rng.randrange(len(parts)), rng.choice(parts)
    parts[index] = rng.choice([b"", other, other + parts[index], rng.choice(TOKENS), rng.choice(TOKENS)])
    return b"".join(parts)


def parse_file(name, data):
    """Parse without `prefix_errors`, which would convert any ValueError to an InputError."""
    if name.endswith(".clu"):
        names, labels = parse_pajek_partition(data, None, None)
        assert len(names) == len(labels) > 0
        return
    backend, file_format = select_backend("cpu"), files.detect_format(data, Path(name))
    if file_format != files.EDGE_LIST:
        options = ColumnOptions(None, None, "auto", None)
        parsed = formats.parse_graph(
            file_format, data, options, None, None, lambda n: check_vertex_count(backend, n), None
        )
        graph = assemble_graph(parsed, backend, None, None, None).graph
        assert backend.is_canonical(*graph.csr[:3]) and np.isfinite(graph.to_scipy().data).all()
        assert graph.names is None or len(graph.names) == graph.n_vertices


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files(monkeypatch, name):
    monkeypatch.setattr("gpucd._backend.cpu.CpuBackend.get_free_bytes", lambda _: FREE_BYTES // 4)
    rng = random.Random(name + SEED)
    parse_file(name, SAMPLES[name])
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            data = SAMPLES[name]
            for _ in range(rng.randint(1, 2)):
                data = rng.choice([mutate_tokens, mutate_tokens, mutate_bytes])(data, rng) or b" "
            start = time.process_time()
            with suppress(InputError, OutOfMemoryError):
                parse_file(name, data)
            assert time.process_time() - start < TIMEOUT_SECONDS, data
            assert tracemalloc.get_traced_memory()[1] < FREE_BYTES, data
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", SAMPLES)
def test_long_runs_take_linear_time(tmp_path, name):
    """Repeat a token 100,000 times, where a quadratic regular expression would exceed the timeout."""
    rng, path, parts = random.Random(name + SEED), tmp_path / name, re.findall(rb"\w+|\W", SAMPLES[name])
    for _ in range(ROUNDS // 20):
        index = rng.randrange(len(parts))
        path.write_bytes(b"".join([*parts[:index], parts[index] * 100_000, *parts[index + 1 :]]))
        start = time.process_time()
        with suppress(InputError):
            (read_labels if name.endswith(".clu") else read_graph)(path)
        assert time.process_time() - start < TIMEOUT_SECONDS, (index, parts[index])
