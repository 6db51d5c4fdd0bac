"""The forms of the `snapshots` argument, the order of times, and the result's presentation."""

import datetime
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpucd


def build_table(times):
    """Return shuffled edges, where the snapshot at index i has i + 2 vertices."""
    counts = np.arange(1, len(times) + 1)
    targets = np.concatenate([np.arange(1, count + 1) for count in counts])
    table = pd.DataFrame({"when": pd.Series(times).repeat(counts).array, "a": 0, "b": targets})
    return table.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "times",
    [
        [-1, 9, 10],
        [0.5, 1.25, 10.0],
        ["9", "10", "11"],
        ["week 9", "week 10", "week 11"],
        ["2023-12", "2024-2", "2024-10"],
        ["2023Q4", "2024Q1", "2024Q2"],
        ["2024-01-01T23:00+09:00", "2024-01-01T15:00Z", "2024-01-02T00:00Z"],
        [(2023, 12), (2024, 2), (2024, 10)],
        [datetime.date(2024, month, 1) for month in (2, 9, 10)],
        pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"),
        pd.period_range("2023-11", periods=3, freq="M"),
        pd.to_timedelta([1, 20, 100], "s"),
        pd.Categorical(["Nov", "Dec", "Jan"], ["Oct", "Nov", "Dec", "Jan"], ordered=True),
        pd.Categorical(["9", "10", "11"]),
        pd.array([9, 10, 11], "Int64"),
        pd.array(["9", "10", "11"], "string[pyarrow]"),
        ["January"],
    ],
    ids=lambda times: str(times[0]),
)
def test_times_are_in_chronological_order(times):
    tracking = gpucd.track_communities(build_table(times), time="when")
    assert list(tracking.times) == list(tracking.labels.columns) == list(tracking.partitions) == list(times)
    assert tracking.labels.count().tolist() == list(range(2, len(times) + 2))
    assert "no events" in repr(tracking)


@pytest.mark.parametrize(
    "times",
    [
        ["Jan", "Feb"],
        ["01/02/2024", "02/01/2024"],
        ["t-2", "t-1"],
        [1, "b"],
        ["1", "01"],
        ["Q4 2023", "Q1 2024"],
    ],
    ids=str,
)
def test_an_ambiguous_order_raises_and_the_advice_works(times):
    table = build_table(times)
    with pytest.raises(gpucd.InputError, match="ordered=True"):
        gpucd.track_communities(table, time="when")
    table["when"] = pd.Categorical(table["when"], categories=times, ordered=True)
    assert list(gpucd.track_communities(table, time="when").times) == times


SECONDS = np.arange(1200) * 7000


@pytest.mark.parametrize(
    ("times", "period", "expected"),
    [
        (pd.to_datetime(SECONDS, unit="s"), "M", ["1970-01", "1970-02", "1970-03", "1970-04"]),
        (pd.to_datetime(SECONDS, unit="s").astype(str), "Q", ["1970Q1", "1970Q2"]),
        (pd.to_datetime(SECONDS, unit="s", utc=True), "2M", ["1970-01-01", "1970-03-01"]),
        (pd.to_datetime(SECONDS, unit="s"), pd.Timedelta(days=50), ["1970-01-01", "1970-02-20"]),
        (pd.to_timedelta(SECONDS, unit="s"), "50D", ["0 days", "50 days"]),
        (SECONDS, 5e6, ["0", "5000000"]),
        (SECONDS / 1e7, 0.5, ["0.0", "0.5"]),
    ],
    ids=range(7),
)
def test_raw_times_need_a_period(times, period, expected):
    table = pd.DataFrame({"source": np.arange(1200), "target": -1, "time": times})
    with pytest.raises(gpucd.InputError, match="1,200 distinct values") as error:
        gpucd.track_communities(table, time="time")
    advised_period = error.value.remedies[0].text[1].value
    assert 1 < len(gpucd.track_communities(table, time="time", period=advised_period).times) < 20
    assert list(gpucd.track_communities(table, time="time", period=period).times.astype(str)) == expected


@pytest.mark.parametrize("library", ["pandas", "arrow", "polars"])
@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}], ids=str)
def test_a_table_equals_its_graphs(library, kind):
    rng = np.random.default_rng(0)
    columns = {"day": rng.integers(3, size=300), "minutes": rng.random(300)}
    columns |= {name: rng.integers(60, size=300).astype(str) for name in ("caller", "callee")}
    options = {"source": 2, "target": "callee", "weight": "minutes", "duplicates": "sum", **kind}
    expected = gpucd.track_communities(
        {day: gpucd.Graph(rows, **options) for day, rows in pd.DataFrame(columns).groupby("day")}
    )
    convert = {"pandas": pd.DataFrame, "arrow": pa.table}.get(library) or pytest.importorskip(
        "polars"
    ).DataFrame
    actual = gpucd.track_communities(convert(columns), time="day", **options)
    pd.testing.assert_frame_equal(actual.labels, expected.labels)
    assert actual.labels[2].dropna().to_dict() == actual.partitions[2].to_series().to_dict()


def test_the_sides_of_unnamed_bipartite_graphs_are_matched_separately():
    first = np.kron(np.eye(2), np.ones((2, 2)))
    labels = gpucd.track_communities([first, np.vstack([first, first[:1]])], bipartite=True).labels
    assert labels[0]["column"].tolist() == labels[1]["column"].tolist() == [0, 0, 1, 1]
    assert labels.loc["row", 4].tolist() == [pd.NA, 0]


def test_an_empty_snapshot_interrupts_no_id():
    tracking = gpucd.track_communities(
        graph for graph in [nx.karate_club_graph(), nx.Graph(), nx.karate_club_graph()]
    )
    assert tracking.labels[1].isna().all()
    assert tracking.labels[2].tolist() == tracking.labels[0].tolist()


TABLE, EDGES = build_table([1, 2]), [("a", "b")]


@pytest.mark.parametrize(
    ("snapshots", "options", "message"),
    [
        ([], {}, "is empty"),
        (TABLE, {}, "select its time column"),
        (TABLE[:0], {"time": "when"}, "is empty"),
        (TABLE, {"time": "month"}, "no column 'month'"),
        (TABLE.assign(when=[1, None, 2]), {"time": "when"}, "missing value"),
        (TABLE, {"time": "when", "source": "when", "target": "b"}, "different columns"),
        (TABLE, {"time": "when", "period": "M"}, "period must be a finite number"),
        (build_table(["2024-01-01"]), {"time": "when", "period": "monthly"}, "pandas period"),
        (build_table(["2024-01-01"]), {"time": "when", "period": 3}, "pandas period"),
        ([EDGES], {"time": "when"}, "only to a table"),
        ([EDGES], {"period": "M"}, "only to a table"),
        ({"May": [("a", "b", -1)]}, {}, "Snapshot May: "),
        ([[(7, 8)], [("7", "8")]], {}, "one type"),
        ([EDGES, np.ones((2, 2))], {}, "no vertex names"),
        ([nx.path_graph(2), nx.path_graph(2, nx.DiGraph)], {}, "mixes kinds"),
    ],
)
def test_invalid_input_raises(snapshots, options, message):
    with pytest.raises(gpucd.InputError, match=message):
        gpucd.track_communities(snapshots, **options)


def test_times_are_shown_as_text_and_survive_pickling():
    tracking = pickle.loads(pickle.dumps(gpucd.track_communities({"<i>": EDGES, "\x1b[2J": [("c", "d")]})))
    assert "1 birth, 1 death" in repr(tracking)
    assert "\x1b" not in repr(tracking)
    assert "&lt;i&gt;" in tracking._repr_html_()
    assert tracking.partitions["\x1b[2J"]["c"] == 1
