from itertools import combinations

import numpy as np
import pytest

from gpucd import PairIndex
from gpucd.similarity import (
    INDICES,
    baseline_test,
    check_index,
    compare,
    property_tables,
    rank_candidates,
    selection_bias_test,
)


def test_computed_properties_match_registry():
    general, pair_counting = property_tables()
    assert general.shape == (7, 6) and pair_counting.shape == (8, 9)
    for table in (general, pair_counting):
        assert table.to_dict("index") == {name: INDICES[name].properties for name in table.index}


@pytest.mark.parametrize("name", [name for name, index in INDICES.items() if index.equivalents])
def test_equivalents_are_linearly_related(name):
    a, b, c, d = np.random.default_rng(0).integers(1, 50, (4, 30))
    for other in INDICES[name].equivalents:
        correlations = [
            np.corrcoef(INDICES[name](a, b, c, d), INDICES[other](a, *x, d))[0, 1] for x in ((b, c), (c, b))
        ]
        assert max(np.abs(correlations)) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("name", ["fmeasure", "jaccard", "fnmi", "smi", "baulieu_1"])
def test_monotonicity_counterexamples_are_valid(name):
    a, b, improved, values = check_index(name, "monotonicity", n=5)["monotonicity"].counterexample.values()
    before, after = (
        {(u, v) for u, v in combinations(range(len(a)), 2) if (a[u] == a[v]) == (x[u] == x[v])}
        for x in (b, improved)
    )
    assert before < after and values[1] < values[0] + 1e-9
    assert values == pytest.approx((compare(a, b, name), compare(a, improved, name)))


def test_distance_and_strong_monotonicity_counterexamples_are_valid():
    verdicts = check_index("adjusted_rand")
    a, b, c, _ = verdicts["distance"].counterexample.values()
    ab, bc, ac = (1 - compare(*pair, "adjusted_rand") for pair in ((a, b), (b, c), (a, c)))
    assert ac > ab + bc
    before, after, _ = verdicts["strong_monotonicity"].counterexample.values()
    assert np.subtract(after, before) @ [1, -1, -1, 1] == 1
    assert INDICES["adjusted_rand"](*after) <= INDICES["adjusted_rand"](*before)


@pytest.mark.parametrize(
    ("name", "biases"),
    [
        ("rand", {"npinc", "npdec", "ground_truth"}),
        *((name, {"npinc"}) for name in ("jaccard", "jaccard_distance", "dice", "wallace1")),
        *(
            (name, set())
            for name in ("correlation", "correlation_distance", "adjusted_rand", "sokal_sneath_1")
        ),
    ],
)
def test_biases(name, biases):
    verdicts = check_index(name, [f"no_{bias}_bias" for bias in ("npinc", "npdec", "ground_truth")])
    assert {property_name[3:-5] for property_name, verdict in verdicts.items() if not verdict} == biases


def test_custom_indices():
    rand = check_index(PairIndex(lambda a, b, c, d: (a + d) / (a + b + c + d)), n=4)
    assert rand == check_index("rand", n=4) and rand["pair_counting_monotonicity"]
    assert not check_index("jaccard", n=3)["pair_counting_monotonicity"]

    def compute_mirkin(a, b):
        return ((a[:, None] == a) != (b[:, None] == b)).sum()

    failed = [
        property_name
        for property_name, verdict in check_index(compute_mirkin, n=4, lower_is_better=True).items()
        if not verdict
    ]
    assert failed == ["constant_baseline"]
    assert baseline_test(compute_mirkin, 50, repeats=10).p_value < 1e-6
    assert selection_bias_test(compute_mirkin, 50, repeats=10, lower_is_better=True).per_sizes.tolist() == [
        0,
        0,
        10,
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check_index("nmi", ["minimal_agreement"]), "properties must be one of .*got 'minimal_"),
        (lambda: check_index("nmi", n=12), r"n must be an integer in \[3, 7\]"),
        (lambda: check_index("vi", lower_is_better=True), "lower_is_better applies only to a function"),
        (lambda: baseline_test("rand", 20, [[10, 10], [5, 5]]), "sum to 20"),
        (lambda: baseline_test("wallace2", 20, [[10, 10], [1] * 20]), "undefined"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_statistical_tests():
    for name in ("rand", "jaccard", "nmi", "vi", "fmeasure", "bcubed"):
        assert baseline_test(name, 200).p_value < 0.01
        assert selection_bias_test(name, 200, repeats=500).p_value < 0.01
    for name in ("adjusted_rand", "correlation", "sokal_sneath_1", "ami", "smi"):
        assert sum(baseline_test(name, 100, seed=seed).p_value < 0.05 for seed in range(10)) <= 3
    constant = PairIndex(lambda a, b, c, d: 1)
    assert baseline_test(constant, 50).p_value == 1
    assert selection_bias_test(constant, 50, repeats=300).per_sizes.min() > 70


def test_rankings_differ():
    truth = np.arange(60) // 20
    candidates = {"exact": truth, "merged": np.minimum(truth, 1), "split": np.arange(60) // 5}
    ranking = rank_candidates(truth, candidates, ["wallace1", "wallace2", "vi"])
    assert ranking.ranks.to_numpy().tolist() == [[1, 1, 3], [1, 3, 1], [1, 2, 3]]
    assert ranking.disagreements == [("merged", "split", ["wallace1", "vi"], ["wallace2"])]
    assert rank_candidates(truth, list(candidates.values())).scores.loc["correlation", 0] == 1
