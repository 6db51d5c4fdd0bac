import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import gpucd
from gpucd import Graph

TABLE_TYPES = [
    pd.DataFrame,
    pa.table,
    pa.record_batch,
    lambda data: pd.DataFrame(data).convert_dtypes(),
    lambda data: pytest.importorskip("polars").DataFrame(data, strict=False),
]
ENDPOINTS = ["NA", "007"], ["007", "é"]


@pytest.mark.parametrize("table_type", TABLE_TYPES)
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (
            {
                "Weight": [2, 0.5],
                "Target": ENDPOINTS[1],
                "id": [8, 9],
                "Source": ENDPOINTS[0],
                "note": ENDPOINTS[0],
            },
            {},
        ),
        ({"u": ENDPOINTS[0], "v": ENDPOINTS[1], "w": [2, 0.5]}, {}),
        ({"calls": [2, 0.5], "x": ENDPOINTS[0], "y": ENDPOINTS[1]}, {"weight": "calls"}),
        (
            {"a": ENDPOINTS[0], "b": [1, 1], "c": ENDPOINTS[1], "d": [2, 0.5]},
            {"source": "a", "target": 2, "weight": "d"},
        ),
    ],
)
def test_edge_tables(table_type, columns, options):
    graph = Graph(table_type(columns), **options)
    assert graph.names.tolist() == ["007", "NA", "é"]
    assert graph.to_scipy().toarray().tolist() == [[0, 2, 0.5], [2, 0, 0], [0.5, 0, 0]]


@pytest.mark.parametrize("table_type", TABLE_TYPES)
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"from": [1], "to": [2], "year": [1999]}, {}, "'year' may or may not"),
        ({"from": [1], "to": [2], "tx": [5], "amount": [3]}, {}, "columns 'tx', 'amount' may or may not"),
        ({"id": [1], "manager": [2], "salary": [3]}, {}, "which of the columns 'id', 'manager', 'salary'"),
        ({"src": [1], "source": [2], "target": [3]}, {}, "which of the columns"),
        ({"from": [1.2e17, 0.5], "to": [2, 3]}, {}, "rounded ids"),
        ({"from": [1, 1, 1, 2], "to": [2, 2, 2, 3]}, {}, 'occurs 1 to 3 times.*duplicates="sum"'),
        ({"a": [1], "b": [2], "c": [3]}, {}, "which of the columns"),
        ({"from": ["a", None], "to": ["b", "c"]}, {}, "'from' has 1 missing value.*row index 1"),
        ({"from": [1], "to": [2], "weight": [-1]}, {}, r"edge \(1, 2\) has weight -1"),
        ({"from": [1], "to": [2]}, {"weight": "w"}, "no column 'w'"),
        ({"from": [1], "to": [2]}, {"symmetrize": "max"}, 'duplicates="max"'),
        ({"from": [1], "to": [2]}, {"source": "to"}, "both"),
    ],
)
def test_ambiguous_or_invalid_tables_raise(table_type, columns, options, message):
    with pytest.raises(ValueError, match=message):
        Graph(table_type(columns), **options)


def test_table_is_accepted_as_graph(device):
    frame = pd.DataFrame(1000 * np.array([[0, 1], [0, 2], [1, 2], [3, 4], [3, 5], [4, 5], [2, 3]]))
    assert Graph(frame, device=device).names.tolist() == list(range(0, 6000, 1000))
    assert gpucd.louvain(frame).communities() == [{0, 1000, 2000}, {3000, 4000, 5000}]
    assert len(gpucd.detect_many(frame, seed=[0, 1])) == 2
    assert Graph(pd.concat([frame, frame]), duplicates="sum").to_scipy()[0, 1] == 2


def test_adjacency_frame():
    frame = pd.DataFrame([[3, 0], [0, 3]], index=["b", "a"], columns=["a", "b"])
    graph = Graph(frame)
    assert graph.names.tolist() == ["b", "a"] and graph.to_scipy().toarray().tolist() == [[0, 3], [3, 0]]
    with pytest.raises(ValueError, match="matrix or a list of edges"):
        Graph(pd.DataFrame([[0, 1], [1, 0]]))
    with pytest.raises(ValueError, match="only to a table of edges"):
        Graph(frame.to_numpy(), duplicates="sum")


@pytest.mark.parametrize("thread_count", [1, 2, 3, 7])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_multithreaded_construction(monkeypatch, thread_count, is_weighted):
    monkeypatch.setenv("GPUCD_THREADS", str(thread_count))
    monkeypatch.setattr("gpucd._backend.cpu.build._PAIRS_PER_THREAD", 100)
    src, dst = (np.random.default_rng(thread_count).random((2, 20_000)) ** 4 * 900).astype(int)
    graph = Graph.from_edges(src, dst, n=1000, duplicates="sum" if is_weighted else "max")
    counts = sparse.coo_array((np.ones(len(src)), (src, dst)), shape=(1000, 1000)).toarray()
    counts += counts.T - np.diag(counts.diagonal())
    assert (graph.to_scipy().toarray() == (counts if is_weighted else counts > 0)).all()
    assert graph.backend.is_canonical(*graph.csr[:3])
