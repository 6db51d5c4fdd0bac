"""Mutated files give a valid result or an error that names the file.

FUZZ_ROUNDS sets the number of mutations per file, and FUZZ_SEED the seed.
"""

import gzip
import os
import random
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpucd import Graph, read_graph, write_graph
from gpucd.io import native
from gpucd.io.labels import read_labels
from gpucd.io.table import TextTable

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "120"))
SEED = os.environ.get("FUZZ_SEED", "")


def serialize(save):
    save(file := BytesIO())
    return file.getvalue()


SAMPLES = {
    "integers.txt": b"# from to\n10 2\n2 33\n33 4\n4 10\n0 2\n2 4\n",
    "weights.txt": b"1\t2\t0.5\r\n2\t3\t2\r\n3\t10\t1e3\r\n",
    "names.csv": 'Title\nSource;Target;Weight\n"Lee; A";José;0,5\nJosé;007;2\n'.encode(),
    "pandas.csv": b",0,1,2\n0,5,6,1.0\n1,6,7,2.0\n",
    "dicts.txt": b"a b {'weight': 2}\nb c {}\n",
    "sparse.mtx": b"%%MatrixMarket matrix coordinate real symmetric\n% c\n4 4 3\n2 1 .5\n3 3 2\n4 1 1\n",
    "dense.mtx": b"%%MatrixMarket matrix array integer general\n2 2\n0\n1\n1\n0\n",
    "weights.graph": b"% c\n4 2 11 1\n9 2 5 3 2\n9 1 5\n9 1 2\n9\n",
    "metis.txt": b"5 4\n2 3\n1 3\n1 2 5\n\n3\n",
    "graph.gpucd": (Path(__file__).parents[1] / "data" / "version-1.gpucd").read_bytes(),
    "compressed.gz": gzip.compress(b"a b\nb c\n", mtime=0) + gzip.compress(b"c d\n", mtime=0),
    "graph.gml": b'graph [\nnode [ id 1 label "a&#233;" ]\nnode [ id 2 label "b" ]\n'
    b"edge [ source 1 target 2 value 2.5 ]\n]\n",
    "graph.graphml": b'<graphml><key id="w" for="edge" attr.name="weight" attr.type="double"/><graph>'
    b'<node id="a"/><node id="b"/><edge source="a" target="b"><data key="w">2</data></edge>'
    b"</graph></graphml>",
    "graph.gexf": b'<gexf><graph><nodes count="2"><node id="0" label="a"/><node id="1" label="b"/></nodes>'
    b'<edges><edge source="0" target="1" weight="2"/></edges></graph></gexf>',
    "graph.net": b'*Vertices 3\n1 "a"\n2 "b c"\n3 "d"\n*Edges\n1 2 0.5\n2 3 2\n',
    "project.paj": b"*Partition p\n*Vertices 2\n1\n2\n*Network n\n*Vertices 3 1\n*Matrix\n1 2\n"
    b"*Arcslist\n2 3\n*Edges 1\n3 3 2\n",
    "graph.npz": serialize(lambda file: sparse.save_npz(file, sparse.csr_array(1 - np.eye(3)), False)),
    "graph.parquet": serialize(
        pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": 2.0}).to_parquet
    ),
    "labels.parquet": serialize(pd.DataFrame({"vertex": ["a", "b"], "community": [1, 2]}).to_parquet),
    "labels.tsv": b'# title\ncluster\tid\r\n"x y"\t7\r\nz\t10\r\n',
    "labels.csv": b"vertex,community\na,1\nb,1\nc,2\n",
    "labels.txt": b"3\n1\n3\n",
}
FRAGMENTS = [
    *(bytes([byte]) for byte in b" \t\r\n\0,;\"'#%{}-+.0129ex\xff\x0b\x1c"),
    b"nan",
    b"1e999",
    b"9" * 25,
]
FRAGMENTS += ["é".encode(), "²".encode(), "٣".encode(), "\u2028".encode(), b"\n\n", b""]


def mutate_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 0, 1, 1, 1, 4, len(data)])
        data = data[:start] + rng.choice([*FRAGMENTS, data[start // 2 : start]]) + data[end:]
    return data


def try_read(read, path):
    try:
        return read(path)
    except (ValueError, MemoryError) as error:
        assert str(error).startswith(f"{path}: ")
        return None


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files(tmp_path, name):
    rng, path, read = (
        random.Random(name + SEED),
        tmp_path / name,
        read_labels if "labels" in name else read_graph,
    )
    path.write_bytes(SAMPLES[name])
    read(path)
    for _ in range(ROUNDS):
        path.write_bytes(data := mutate_bytes(SAMPLES[name], rng))
        result = try_read(read, path)
        if result is not None and read is read_graph:
            assert result.backend.is_canonical(*result.csr[:3]), data
            assert np.isfinite(weights := result.to_scipy().data).all() and (weights > 0).all(), data
            assert result.names is None or len(set(result.names)) == result.n_vertices, data
        elif result is not None:
            assert 0 < len(result) <= len(data.splitlines()), data


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["integers.txt", "weights.txt", "sparse.mtx"])
def test_fast_parsers_agree_with_the_regex_parser(tmp_path, monkeypatch, name):
    def summarize_graph(path):
        graph = read_graph(path)
        return repr(graph.names), dict(graph.to_scipy().todok().items())

    rng, path = random.Random(name + SEED), tmp_path / name
    for _ in range(ROUNDS):
        path.write_bytes(data := mutate_bytes(SAMPLES[name], rng))
        fast = try_read(summarize_graph, path)
        with monkeypatch.context() as patch:
            patch.setattr(TextTable, "_read_csv", lambda *_: None)
            assert try_read(summarize_graph, path) == fast, data


def test_mutated_names_with_valid_checksums(tmp_path, monkeypatch):
    rng, path, graph = random.Random(SEED), tmp_path / "g.gpucd", Graph.from_edges([0, 1], [1, 2])
    repeated, unhashable, not_a_list = b"[1,2,1]", b"[1,2,{}]", b'"abc"'
    for text in [
        repeated,
        unhashable,
        not_a_list,
        *(mutate_bytes(b'[1,12,["a",2]]', rng) for _ in range(ROUNDS)),
    ]:
        monkeypatch.setattr(native, "_encode_names", lambda _, text=text: (2, np.frombuffer(text, np.uint8)))
        write_graph(graph, path)
        if (result := try_read(read_graph, path)) is not None:
            assert len(set(result.names)) == 3 and text != not_a_list, text
