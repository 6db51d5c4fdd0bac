"""The alignment of attributes, and the choice of typical values."""

import numpy as np
import pandas as pd
import pytest

import gpucd
from tests.graphs import build_bridge, build_cycle

COLORS = dict(zip("fedcba", ["blue"] * 3 + ["red"] * 3, strict=True))
FRAME = pd.DataFrame({"color": COLORS})


def explain(attributes):
    graph = gpucd.Graph.from_edges(list("aabddec"), list("bcceffd"))
    return gpucd.explain_partition(graph, list("xxxyyy"), attributes)


@pytest.mark.parametrize(
    "attributes",
    [
        FRAME,
        FRAME.astype("category"),
        FRAME.astype("string"),
        FRAME["color"],
        FRAME.reset_index(),
        pd.concat([FRAME, pd.DataFrame({"color": ["green", "pink"]}, ["extra", "extra"])]),
        COLORS,
        {"color": COLORS},
        {"color": FRAME["color"]},
        {"color": ["red"] * 3 + ["blue"] * 3},
        FRAME.to_dict("index"),
        np.repeat(["red", "blue"], 3),
    ],
)
def test_each_form_is_aligned(attributes):
    explanation = explain(attributes)
    name = explanation.vertices.columns[-1]
    assert explanation.vertices[name].to_dict() == COLORS
    expected = {"x": f"{name}: red (100%)", "y": f"{name}: blue (100%)"}
    assert explanation.communities["typical_attributes"].to_dict() == expected


def test_a_vertex_may_lack_a_row():
    vertices = explain(pd.DataFrame({"count": [2**60 + 1, 5], "flag": [True, False]}, ["e", "a"])).vertices
    assert vertices["count"].dropna().to_dict() == {"a": 5, "e": 2**60 + 1}
    assert vertices["flag"].isna().sum() == 4


def test_an_id_column_is_preferred_to_row_numbers():
    table = pd.DataFrame({"node_id": [5, 4, 3, 2, 1, 0], "color": list(COLORS.values())})
    vertices = gpucd.explain_partition(build_bridge(), [0] * 6, table).vertices
    assert vertices["color"].tolist() == ["red"] * 3 + ["blue"] * 3
    vertices = gpucd.explain_partition(
        build_bridge(), [0] * 6, table.rename(columns={"node_id": "x"})
    ).vertices
    assert vertices["color"].tolist() == table["color"].tolist()


def test_attributes_do_not_replace_columns():
    columns = explain(
        {"community": COLORS, "stability": COLORS, "community_attribute": COLORS}
    ).vertices.columns
    assert list(columns[-3:]) == [
        "community_attribute_attribute",
        "stability_attribute",
        "community_attribute",
    ]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (pd.DataFrame({"x": [1, 2]}), "none of the vertex names, such as 'a'"),
        (pd.Series([1, 2], ["a", "a"]), "'a' is repeated"),
        (pd.DataFrame({"id": list("abca"), "x": 1}), "'a' is repeated"),
        (pd.DataFrame({"grade": list("abbb")}), "none of the vertex names"),
        ("nodes.csv", "pandas.read_csv"),
        ({"x": [1, 2]}, "2 entries for 6 vertices"),
        (pd.concat([FRAME, FRAME], axis=1), "several columns named 'color'"),
    ],
)
def test_misaligned_attributes_raise(attributes, message):
    with pytest.raises(gpucd.InputError, match=message):
        explain(attributes)


def test_names_of_another_type_raise():
    with pytest.raises(gpucd.InputError, match="'1', which is not 1"):
        gpucd.explain_partition(build_bridge(), [0] * 6, {0: "x", "1": "y"})
    with pytest.raises(gpucd.InputError, match="'1', which is not 1"):
        gpucd.explain_partition([(1, 2)], [0, 0], pd.DataFrame({"id": ["2", "1"], "x": [5, 6]}))


def test_typical_values_match_pandas():
    rng, n = np.random.default_rng(0), 3000
    labels = np.arange(n) // 300
    table = pd.DataFrame(
        {
            "country": np.where(rng.random(n) < 0.6, labels, rng.integers(10, size=n)).astype(str),
            "grade": np.where(labels == 4, 7, rng.integers(5, size=n)),
            "age": rng.normal(40, 5, n) + 20 * (labels == 2),
            "serial": np.arange(n) + 1000,
            "customer_id": np.arange(n) * 1000,
            "name": [f"name{i // 2 if i < 50 else i}" for i in range(n)],
            "constant": "same",
            "empty": np.nan,
            "noise": rng.integers(40, size=n).astype(str),
            "outliers": rng.pareto(0.5, n),
            "lists": [[i] for i in range(n)],
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n), "D"),
        }
    ).rename_axis("vertex")
    table.loc[::7, ["country", "age"]] = np.nan
    typical = gpucd.explain_partition(build_cycle(n), labels, table).typical_attributes
    assert set(typical["attribute"]) == {"country", "grade", "age"}
    countries = typical[typical["attribute"] == "country"]
    assert countries["value"].tolist() == list(map(str, range(10)))
    fractions = pd.crosstab(labels, table["country"], normalize="index")
    assert countries["fraction"].tolist() == pytest.approx(np.diag(fractions).tolist())
    assert typical.query("attribute == 'grade' and community == 4")["value"].tolist() == [7]
    (age,) = typical[typical["attribute"] == "age"].itertuples()
    assert (age.community, age.value) == (2, "high")
    means = table["age"].groupby(labels == 2).mean()
    assert (age.mean, age.mean_elsewhere) == pytest.approx((means[True], means[False]))


def test_many_communities_and_values_need_no_dense_table():
    labels = np.arange(200_000) // 4
    explanation = gpucd.explain_partition(build_cycle(len(labels)), labels, {"team": labels.astype(str)})
    assert explanation.communities["typical_attributes"][49_999] == "team: 49999 (100%)"
