"""Crosstabs, pivot tables, and the logs that resemble them."""

import numpy as np
import pandas as pd
import pytest

from gpucd import Graph, leiden, read_graph
from gpucd._utils.errors import InputError

LOG = pd.DataFrame(
    {"customer": [1, 1, 2, 2, 3, 3, 1], "product": [5, 6, 5, 6, 7, 7, 5], "count": [1, 2, 3, 4, 5, 6, 7]}
)
PIVOT = LOG.pivot_table("count", "customer", "product", "sum")
PAYMENTS = pd.DataFrame({"payer": list("aabd"), "payee": list("bcca"), "amount": [1, 2, 3, 4]})


def get_weights(graph):
    return {(u, v): weight for u, v, weight in graph.to_networkx().edges(data="weight", default=1)}


@pytest.mark.parametrize(
    "dtype",
    ["float64", "float32", "Int64", "double[pyarrow]", "Sparse[float]", pd.SparseDtype(float, 0), object],
)
def test_missing_cells_of_a_pivot_table_are_no_edges(dtype, device):
    expected = PIVOT.fillna(0).to_numpy()
    for weight, entries in (("weight", expected), (None, expected > 0)):
        graph = Graph(PIVOT.astype(dtype), weight, bipartite=True, device=device)
        np.testing.assert_array_equal(graph.to_scipy().toarray(), entries)


@pytest.mark.parametrize("weight", ["weight", None])
def test_missing_entry_of_another_matrix_raises(weight, device):
    with pytest.raises(InputError, match=r"edge \(0, 2\).*replace it with 0"):
        Graph(PIVOT.to_numpy(), weight, bipartite=True, device=device)
    frame = pd.DataFrame([[0, None], [None, 0]], list("ab"), list("ab"), "Int64")
    with pytest.raises(InputError, match=r"edge \(0, 1\)"):
        Graph(frame, weight, device=device)


@pytest.mark.parametrize("row_count", [3, 4])
def test_crosstab_with_different_axes_has_the_vertices_of_both(row_count, device):
    payments = PAYMENTS[:row_count]
    pivot = payments.pivot(index="payer", columns="payee", values="amount")
    expected = {(payer, payee): amount for payer, payee, amount in payments.to_numpy()}
    assert get_weights(Graph(pivot, directed=True, device=device)) == expected
    assert Graph(pivot, symmetrize="sum", device=device).n_edges == row_count
    with pytest.raises(InputError, match=r"bipartite=True.*directed=True"):
        Graph(pivot)


def test_file_of_a_crosstab_with_different_axes(tmp_path):
    pivot = PAYMENTS.pivot(index="payer", columns="payee", values="amount")
    pivot.to_csv(tmp_path / "a.csv")
    graph = read_graph(tmp_path / "a.csv", directed=True)
    assert get_weights(graph) == get_weights(Graph(pivot, directed=True))


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(LOG["customer"], LOG["product"], margins=True),
        pd.crosstab(LOG["customer"], LOG["product"], margins=True, margins_name="Summe"),
        pd.crosstab(LOG["customer"], LOG["product"], margins=True, normalize="columns"),
        pd.crosstab([LOG["customer"], LOG["count"]], LOG["product"], margins=True, normalize="index"),
        LOG.pivot_table(["count"], "customer", "product", "mean", margins=True),
    ],
)
def test_margins_raise(table):
    with pytest.raises(InputError, match="totals in its last"):
        Graph(table, bipartite=True)


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
def test_margins_in_a_file_raise(kind, tmp_path):
    pd.crosstab(pd.Series(list("abcd")), pd.Series(list("bcda")), margins=True).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="totals in its last row and column, 'All'"):
        read_graph(tmp_path / "a.csv", **{kind: True})


def test_vertex_named_like_a_margin_is_kept():
    crosstab = pd.crosstab(LOG["customer"], LOG["product"]).rename(columns={7: "Total"})
    assert Graph(crosstab, bipartite=True).column_names.tolist() == [5, 6, "Total"]


@pytest.mark.parametrize("index", [pd.RangeIndex(7, name="order"), pd.date_range("2020", periods=7)])
def test_indexed_log_is_never_a_matrix(index):
    log, options = LOG.set_axis(index), {"bipartite": True, "duplicates": "sum"}
    for table in (log, log[["customer", "product"]]):
        with pytest.raises(InputError, match="may be a biadjacency matrix or a list of edges"):
            Graph(table, bipartite=True)
    graph = Graph(log, "count", **options)
    np.testing.assert_array_equal(graph.to_scipy().toarray(), PIVOT.fillna(0))
    assert Graph(log[["customer", "product"]].add_suffix("_id"), **options).n_edges == graph.n_edges


def test_names_in_the_wrong_axis_raise_with_a_working_remedy():
    grouped = LOG.groupby(["customer", "product"]).sum()
    with pytest.raises(InputError, match="reset_index"):
        Graph(grouped, bipartite=True)
    with pytest.raises(InputError, match="row names as its index"):
        Graph(PIVOT.reset_index(), bipartite=True)
    assert get_weights(Graph(grouped.reset_index(), "count", bipartite=True)) == get_weights(
        Graph(PIVOT.reset_index().set_index("customer"), bipartite=True)
    )


def test_times_remain_names():
    days = pd.date_range("2020", periods=3).astype("datetime64[ns]")
    graph = Graph(PIVOT.set_axis(days.rename("day")), bipartite=True)
    assert graph.row_names.tolist() == days.tolist()
    assert graph.get_subgraph(days[:2]).n_rows == 2
    assert leiden(graph)[days[2]] == 1


def test_one_side_has_a_count_and_the_other_names():
    graph = Graph.from_edges([0], ["a"], n=(3, None), vertices=(None, ["b", "a"]), bipartite=True)
    assert graph.to_scipy().toarray().tolist() == [[0, 1], [0, 0], [0, 0]]


@pytest.mark.parametrize("dtype", ["Int64", object])
def test_adjacency_frame_of_objects(dtype, device):
    frame = pd.DataFrame([[0, 2], [1, 0]], list("ab"), list("ab"), dtype)
    assert get_weights(Graph(frame, directed=True, device=device)) == {("a", "b"): 2, ("b", "a"): 1}


def test_missing_cells_that_r_writes(tmp_path):
    PIVOT.add_prefix("p").to_csv(tmp_path / "a.csv", na_rep="NA")
    graph = read_graph(tmp_path / "a.csv", bipartite=True)
    np.testing.assert_array_equal(graph.to_scipy().toarray(), PIVOT.fillna(0))


def test_edges_to_numbered_vertices_are_no_crosstab(tmp_path):
    (tmp_path / "a.csv").write_text("ann,bo,1\nbo,1,1\ncy,0,1\n")
    assert ("ann", "bo") in get_weights(read_graph(tmp_path / "a.csv", directed=True))
