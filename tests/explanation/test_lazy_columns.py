"""Tables with a costly column behave as plain DataFrames, and compute it at most once."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpucd
from gpucd.explanation import result
from gpucd.explanation.lazy_frame import LazyFrame
from tests.graphs import build_planted

PLAIN = pd.DataFrame({"a": [3, 1, 2], "lazy": [0.5, 0.25, 1.0], "size": [4.0, 5.0, 6.0]}, list("xyz"))
OTHER = pd.DataFrame({"a": [1, 2], "b": [7, 8]})


def assign_column(frame):
    frame["new"] = 1
    frame.loc["x", "a"] = 9
    return frame


def rename_columns(frame):
    frame.columns = ["p", "q", "r"]
    return frame


EAGER_OPERATIONS = [
    lambda frame: (len(frame), frame.shape, list(frame.columns), list(frame.index)),
    lambda frame: frame["size"],
    lambda frame: frame.a,
    lambda frame: frame[["size", "a"]].sort_values("a"),
    lambda frame: isinstance(frame, dict),
]
OPERATIONS = [
    lambda frame: frame["lazy"],
    lambda frame: frame.lazy,
    lambda frame: frame.size,
    lambda frame: frame[frame.a > 1],
    lambda frame: frame[["a", "lazy"]],
    lambda frame: frame.loc["y"],
    lambda frame: frame.sort_values("lazy"),
    lambda frame: frame.query("lazy < 1"),
    lambda frame: frame.to_csv(),
    lambda frame: frame.groupby("a").mean(),
    lambda frame: frame * 2,
    lambda frame: OTHER.merge(frame, on="a"),
    lambda frame: pd.merge(frame, OTHER),
    lambda frame: pd.concat([frame, OTHER]),
    lambda frame: pickle.loads(pickle.dumps(frame)),
    lambda frame: pa.table(frame).to_pandas(),
    lambda frame: np.asarray(frame).tolist(),
    lambda frame: frame.dtypes,
    pd.DataFrame,
    copy.deepcopy,
    repr,
    assign_column,
    rename_columns,
]


@pytest.mark.parametrize("operation", EAGER_OPERATIONS + OPERATIONS)
def test_operations_match_a_plain_frame(operation):
    calls = []
    frame = LazyFrame(PLAIN.drop(columns="lazy"), "lazy", 1, lambda: calls.append(1) or PLAIN["lazy"].values)
    actual, expected = operation(frame), operation(PLAIN.copy())
    assert type(actual) is type(expected)
    assert actual.equals(expected) if hasattr(expected, "equals") else actual == expected
    assert len(calls) == (operation in OPERATIONS)
    frame.copy()
    assert len(calls) == 1 and type(frame) is pd.DataFrame


def test_an_interrupted_computation_is_repeated_by_one_thread():
    calls = []

    def compute():
        calls.append(1)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return PLAIN["lazy"].values

    frame = LazyFrame(PLAIN.drop(columns="lazy"), "lazy", 1, compute)
    with pytest.raises(KeyboardInterrupt):
        frame.head()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: frame.equals(PLAIN), range(8)))
    assert len(calls) == 2


def test_eager_columns_and_the_display_run_no_costly_step(monkeypatch):
    monkeypatch.setattr(result, "assess", None)
    monkeypatch.setattr(result, "measure_stability", None)
    graph, truth = build_planted(120, 30, 10, 0.3)
    explanation = gpucd.explain_partition(graph, truth, {"group": truth})
    assert explanation.communities["size"].sum() == len(explanation.vertices["internal_fraction"]) == 120
    assert len(explanation.links) == 6 and repr(explanation)


def test_an_explanation_survives_pickling(device, monkeypatch):
    monkeypatch.setattr("gpucd.explanation.stability.RUN_COUNT", 2)
    monkeypatch.setattr(result, "assess", partial(gpucd.assess, shuffles=19, alpha=0.5, null_graphs=1))
    graph, truth = build_planted(60, 20, 6, 0.3, device=device)
    explanation = gpucd.explain_partition(graph, gpucd.leiden(graph, resolution=2), {"group": truth})
    restored = pickle.loads(pickle.dumps(explanation))
    for name in ("communities", "vertices", "links", "typical_attributes"):
        pd.testing.assert_frame_equal(getattr(restored, name), getattr(explanation, name))
