"""Rankings against formulas and exact enumeration, and their table and diagram."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import Method, rank_methods, sweep
from gpucd.plots import draw_critical_difference
from tests.experiments.test_sweep import MODELS, label_by_parity


def create_table(scores, names="abcde", repeats=1):
    rows = [
        (f"graph {block}", repeat, names[method], score)
        for (block, method), score in np.ndenumerate(scores)
        for repeat in range(repeats)
    ]
    return pd.DataFrame(rows, columns=["model", "repeat", "method", "ami"])


def compute_ranks(values):
    return np.array([(values < value).sum() + ((values == value).sum() + 1) / 2 for value in values])


def compute_signed_rank_p_value(differences):
    differences = differences[differences != 0]
    ranks = compute_ranks(abs(differences))
    totals = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
    return np.mean(abs(totals) >= abs(np.sign(differences) @ ranks))


@pytest.mark.parametrize(("has_ties", "reference"), [(False, None), (False, "c"), (True, None)])
def test_ranks_and_p_values_match_an_independent_computation(has_ties, reference):
    scores = np.random.default_rng(1).normal(size=(7 if has_ties else 11, 5)) + np.arange(5)
    scores = scores.round() if has_ties else scores
    ranking = rank_methods(create_table(scores / 10, repeats=3), "ami", reference)
    ranks = np.array([compute_ranks(-row) for row in scores])
    assert ranking.table["mean_rank"].sort_index().tolist() == pytest.approx(ranks.mean(0))
    assert ranking.table["mean_rank"].is_monotonic_increasing
    assert ranking.table["wins"].sort_index().tolist() == (scores.max(1) == scores.T).sum(1).tolist()
    statistic = 4 * (((ranks - 3).sum(0)) ** 2).sum() / ((ranks - 3) ** 2).sum()
    assert ranking.p_value == pytest.approx(math.exp(-statistic / 2) * (1 + statistic / 2))  # 4 degrees
    pairs = [pair for pair in itertools.combinations(range(5), 2) if reference is None or 2 in pair]
    raw = {(a, b): compute_signed_rank_p_value(scores[:, a] - scores[:, b]) for a, b in pairs}
    for (a, b), p_value in raw.items():
        terms = [q * sum(r >= q for r in raw.values()) for q in raw.values() if q <= p_value]
        assert ranking.pairwise.loc["abcde"[a], "abcde"[b]] == pytest.approx(min(max(terms), 1))
    assert ranking.pairwise.count().sum() == 2 * len(pairs)
    assert ranking.table["p_value"].equals(ranking.pairwise[reference or "e"])


def test_repeats_on_one_graph_are_one_block():
    graph, truth = MODELS[1].sample(0)
    table = sweep({"given": (graph, truth), "sampled": MODELS[0]}, ["leiden", label_by_parity], 8)
    assert len(rank_methods(table).scores) == 2 and rank_methods(table).p_value == 0.5
    assert len(rank_methods(table, over="graph").scores) == 9
    assert rank_methods(table, reference="leiden").reference == "leiden(modularity)"
    single = rank_methods(table.query("model == 'given'"), over="graph")
    assert math.isnan(single.p_value) and single.table["mean_rank"].tolist() == [1, 2]
    assert "no test" in str(single) and len(single.groups) == 1


def test_the_direction_follows_the_index():
    distance = gpucd.PairIndex(lambda a, b, c, d: b + c, name="disagreements", lower_is_better=True)
    table = sweep(MODELS, {"good": "leiden", "bad": label_by_parity}, 2, ["vi", "ami", distance])
    for index in None, "ami", "disagreements", "quality":
        assert rank_methods(table, index).table.index[0] == "good"
    assert rank_methods(table, "ami", lower_is_better=True).table.index[0] == "bad"


def test_rounding_errors_are_ties():
    ranking = rank_methods(create_table(np.tile([0.3, 0.1 + 0.2, 0.3], (8, 1))), "ami")
    assert ranking.p_value == 1 and set(ranking.table["mean_rank"]) == {2}
    assert ranking.pairwise.min(axis=None) == 1


def test_incomplete_blocks_are_excluded():
    scores = np.array([[1, 2], [1, np.nan], [np.nan, np.nan], [1, 2]])
    with pytest.warns(UserWarning, match="1 of 3 .* such as 'b'"):
        assert rank_methods(create_table(scores), "ami").scores.index.tolist() == ["graph 0", "graph 3"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rank_methods(create_table(np.eye(2)), "nmi"), "no column 'nmi'"),
        (lambda: rank_methods(create_table(np.eye(2)), "method"), "numeric"),
        (lambda: rank_methods(create_table(np.eye(2)), "ami", "z"), "reference must be one of a, b"),
        (lambda: rank_methods(create_table(np.eye(1)), "ami"), "two methods"),
        (lambda: rank_methods(create_table(np.array([[1, np.nan]])), "ami"), "Remove that method"),
        (lambda: rank_methods(sweep(1 - np.eye(3), ["leiden", "louvain"], 2)), 'index="quality"'),
        (lambda: rank_methods(sweep(MODELS, ["leiden", Method(quality="cpm")], 1), "quality"), "comparable"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(gpucd.InputError, match=message):
        call()


def test_latex_escapes_names():
    names = ["a_b & 5%", "[x]\n\\end{y}$"]
    lines = rank_methods(create_table(np.tile([0.75, -0.5], (3, 1)), names), "ami").to_latex().splitlines()
    assert lines[5:7] == [
        r"\textbf{a\_b \& 5\%} & \textbf{1.00} & $0.750$ & 3 & -- \\",
        r"{[}x] \textbackslash{}end\{y\}\$ & 2.00 & $-0.500$ & 0 & 0.250 \\",
    ]


@pytest.mark.parametrize(("reference", "expected"), [(None, ["$a^$b", "cd"]), ("d", ["cd"])])
def test_the_diagram_joins_the_methods_that_do_not_differ(reference, expected):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    scores = np.array([9, 9, 5, 5, 1]) + np.outer(np.tile([1, -1], 8), [1.1, 0, 1.1, 0, 0])
    scores[0, [0, 2]] += 1
    ranking = rank_methods(create_table(scores, ["$a^$", *"bcde"]), "ami", reference)
    assert ["".join(group) for group in ranking.groups] == expected
    ax = draw_critical_difference(ranking, ax=figure.subplots())
    figure.draw_without_rendering()
    assert [line.get_xdata()[0] for line in ax.lines[:5]] == [1.5, 1.5, 3.5, 3.5, 5]
    assert [list(line.get_xdata()) for line in ax.lines[5:]] == [[1.5, 1.5], [3.5, 3.5]][-len(expected) :]
