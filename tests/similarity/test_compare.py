import json
import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from gpucd import Graph, PairIndex, Partition, score
from gpucd._backend import select_backend
from gpucd.similarity import (
    INDICES,
    PAIR_INDICES,
    compare,
    compare_all,
    compare_many,
    contingency,
    pair_counts,
    standardized_mutual_information,
)


def count_pairs_exactly(a, b):
    """Return the pair counts, computed with Python integers."""
    both, first, second = (
        sum(math.comb(size, 2) for size in Counter(labels).values())
        for labels in (zip(a.tolist(), b.tolist(), strict=True), a.tolist(), b.tolist())
    )
    return both, first - both, second - both, math.comb(len(a), 2) - first - second + both


def test_golden_values(device, shared_data):
    golden = json.loads((shared_data.parent / "papers" / "golden.json").read_text())
    for case in golden["label_pairs"]:
        expected = case["indices"] | case["recommended_where_null"] | {"mi": case["information"]["mi"]}
        expected = {name: math.nan if value is None else value for name, value in expected.items()}
        actual = compare_all(case["a"], case["b"], device=device)
        assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-12, nan_ok=True)
        assert pair_counts(case["a"], case["b"], device=device)._asdict() == case["pair_counts"]
    for case in golden["monotonicity_counterexamples"]:
        actual = compare_many([case["a"]], [case["b"], case["b_improved"]], case["index"], device=device)
        assert actual[0] == pytest.approx([case["before"], case["after"]], abs=1e-12)
    distance_names = sorted(name for name, index in INDICES.items() if index.lower_is_better)
    assert distance_names == golden["conventions"]["lower_is_better"] and len(PAIR_INDICES) == 27


def test_indices_match_scikit_learn(device):
    metrics = pytest.importorskip("sklearn.metrics")
    sklearn_scores = {
        "rand": metrics.rand_score,
        "adjusted_rand": metrics.adjusted_rand_score,
        "mi": metrics.mutual_info_score,
        "nmi": metrics.normalized_mutual_info_score,
        "nmi_max": lambda a, b: metrics.normalized_mutual_info_score(a, b, average_method="max"),
        "ami": metrics.adjusted_mutual_info_score,
        "fowlkes_mallows": metrics.fowlkes_mallows_score,
    }
    rng, degenerate = np.random.default_rng(0), [[0, 0, 0, 0], [0, 1, 2, 3], [0, 0, 1, 1], [0, 1, 0, 1]]
    cases = [(a, b) for a in degenerate for b in degenerate]
    for n, k in [(30, 3), (500, 120), (3000, 2), (3000, 40)]:
        a = rng.integers(k, size=n)
        cases += [(a, np.where(rng.random(n) < 0.5, a, rng.zipf(2, n)))]
    for name, sklearn_score in sklearn_scores.items():
        # Fowlkes-Mallows is 0/0 for singletons, where scikit-learn returns 0.
        defined_cases = [
            pair for pair in cases if name != "fowlkes_mallows" or all(x is not degenerate[1] for x in pair)
        ]
        actual = compare_many(*zip(*defined_cases, strict=True), name, paired=True, device=device)
        assert actual == pytest.approx([sklearn_score(a, b) for a, b in defined_cases], abs=1e-10), name
    for a, b in cases[-4:]:
        assert np.array_equal(
            contingency(a, b, device=device).toarray(), metrics.cluster.contingency_matrix(a, b)
        )


@pytest.mark.parametrize(
    ("n", "height", "width"), [(2, 2, 1), (70_000, 3, 4), (6000, 100, 100), (40_000, 900, 2500)]
)
def test_dense_and_sparse_tables(device, n, height, width):
    rng = np.random.default_rng(n)
    a, b = rng.integers(height, size=n) - 7, (rng.zipf(1.2, n) % width).astype(np.int32)
    assert pair_counts(a, b, device=device) == count_pairs_exactly(a, b)
    table = contingency(a, b, device=device).todok()
    ranks = (np.unique(labels, return_inverse=True)[1].tolist() for labels in (a, b))
    assert dict(table.items()) == Counter(zip(*ranks, strict=True))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_are_independent_of_thread_count(monkeypatch, threads):
    monkeypatch.setenv("GPUCD_THREADS", str(threads))
    rng = np.random.default_rng(1)
    for n, ks in [(700_000, [7, 1000, 300_000]), (20_000, [1, 3, 50, 400, 400, 9000, 20_000])]:
        rows = np.array([rng.integers(k, size=n) - k // 2 for k in ks])
        rows[0, -1] = rows[0].min() - 1
        expected = [[np.unique((a << 32) + b, return_counts=True)[1] for b in rows] for a in rows]
        n11 = [[(cells * (cells - 1) // 2).sum() for cells in row] for row in expected]
        joint = np.array([[-(cells / n * np.log(cells / n)).sum() for cells in row] for row in expected])
        self_counts = np.diagonal(n11)
        assert np.array_equal(compare_many(rows, rows, PairIndex(lambda a, b, c, d: a)), n11)
        assert np.array_equal(
            compare_many(rows, rows, PairIndex(lambda a, b, c, d: b)), self_counts[:, None] - n11
        )
        assert np.array_equal(compare_many(rows, rows, PairIndex(lambda a, b, c, d: c)), self_counts - n11)
        vi = 2 * joint - joint.diagonal() - joint.diagonal()[:, None]
        assert compare_many(rows, rows, "vi") == pytest.approx(vi, abs=1e-12)
        with ThreadPoolExecutor(3) as executor:
            assert list(executor.map(lambda b, a=rows[0]: pair_counts(a, b).n11, rows)) == n11[0]


@pytest.mark.parametrize("name", INDICES)
def test_batches_equal_single_calls_on_the_cpu(device, name):
    rng = np.random.default_rng(2)
    references, candidates = (
        np.array([rng.integers(k, size=40) + 10**6 * k for k in (1, 4, 25)]) for _ in range(2)
    )
    expected = np.array([[compare(a, b, name) for b in candidates] for a in references])
    tolerances = {"abs": 1e-12, "rel": 1e-12, "nan_ok": True}
    assert compare_many(references, list(candidates), name, device=device) == pytest.approx(
        expected, **tolerances
    )
    assert compare_many(references, candidates, name, True, device=device) == pytest.approx(
        expected.diagonal(), **tolerances
    )


def test_device_batch_uses_one_launch(cuda, emulator):
    rows = select_backend(cuda).to_device(
        np.random.default_rng(0).integers(5, size=(4, 5000), dtype=np.int32)
    )
    for name in ("correlation", "ami"):
        emulator.reset()
        assert compare_many(rows, rows, name).diagonal().tolist() == [1] * 4
        assert emulator.launches["count_cells"] == 1 and emulator.bytes_to_host < 4000


def test_batches_are_split_to_fit_memory(cuda, emulator, monkeypatch):
    rows = np.random.default_rng(0).integers(30, size=(3, 100))
    monkeypatch.setattr(select_backend(cuda), "get_batch_bytes", lambda: 10_000)
    for name in ("correlation", "nmi"):
        emulator.reset()
        assert compare_many(rows, rows, name, device=cuda) == pytest.approx(compare_many(rows, rows, name))
        assert emulator.launches["count_cells"] > 3


def test_precision_with_100_million_labels():
    n = 100_000_000
    parity, halves = np.zeros((2, n), np.int32)
    parity[1::2] = halves[n // 2 :] = 1
    assert pair_counts(parity, halves).n11 == 4 * math.comb(n // 4, 2)
    actual = compare_all(parity, halves)
    assert [actual["correlation"], actual["adjusted_rand"]] == pytest.approx(
        [-1 / (n - 2)] * 2, rel=1e-14, abs=0
    )
    assert actual["mi"] == 0 and actual["ami"] == pytest.approx(-1 / (2 * n * math.log(2)), rel=1e-5)
    halves[:] = parity
    halves[0] = 1
    a, b, c, d = pair_counts(parity, halves)
    squared_sine = 1 - Fraction((a * d - b * c) ** 2, (a + b) * (c + d) * (a + c) * (b + d))
    angle = math.asin(math.sqrt(squared_sine)) / math.pi
    assert compare(parity, halves, "correlation_distance") == pytest.approx(angle, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: [f"c{label}" for label in x],
        lambda x: np.array(x, np.uint64) + np.uint64(2**63),
        lambda x: (np.array(x) - 1) * (2**63 - 1),
        lambda x: np.array(x) + (2**63 - 3),
        lambda x: (np.array(x) * 127 - 127).astype(np.int8),
        lambda x: np.array(x, np.uint32),
        lambda x: np.array(x, ">i4"),
        lambda x: np.array(x, float),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: pd.Series(x, dtype="category"),
        lambda x: dict(enumerate(x)),
        Partition,
    ],
)
def test_label_types(device, convert):
    a, b = [0, 0, 0, 1, 1, 2, 2, 2], [0, 0, 1, 1, 1, 1, 2, 2]
    assert pair_counts(convert(a), b, device=device) == (3, 4, 5, 16)
    assert compare_many([convert(a)], [convert(b), a], "jaccard", device=device).tolist() == [[0.25, 1]]
    assert sorted(contingency(convert(a), b, device=device).data) == [1, 1, 2, 2, 2]


def test_names_are_matched(device):
    a, b = pd.Series([0, 0, 1, 1], list("wxyz")), {"z": 5, "w": 4, "y": 5, "x": 4}
    assert compare(a, b, device=device) == compare(Partition(a), Partition(b), device=device) == 1
    assert compare(Partition([0, 0, 1, 1]), pd.Series([0, 1, 0, 1], [0, 2, 1, 3]), device=device) == 1
    assert pair_counts(a, {"q": 1, "z": 2, "y": 2, "w": 1}, missing="drop", device=device) == (1, 0, 0, 2)
    frame = pd.DataFrame({"same": b, "other": {"w": 0, "x": 1, "y": 0, "z": 1}})
    assert compare_many([a], frame, device=device).tolist() == [[1, -0.5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare([0, 1], [0, 1, 1]), "candidate has 3 entries, but reference has 2"),
        (lambda: compare([0], [0]), r"must be in \[2, .*got 1"),
        (lambda: compare([0, np.nan], [0, 1]), "reference has a missing value"),
        (lambda: compare([0, 1], np.array([0, np.nan])), "candidate must .*got nan at index 1"),
        (lambda: contingency([0, 1], np.array([0, np.nan])), "candidate must .*got nan at index 1"),
        (lambda: compare([7, "7"], [0, 1]), "both 7 and '7'"),
        (lambda: compare([0, 1], [0, 1], "ARI"), "Did you mean 'adjusted_rand'"),
        (lambda: compare([0, 1], [0, 1], len), "PairIndex"),
        (lambda: compare({"a": 0, "b": 1}, {"a": 0, "c": 1}), "such as 'b'.*missing=\"drop\""),
        (lambda: compare({7: 0, 8: 1}, {"7": 0, 8: 1}, missing="drop"), "'7', which is not 7"),
        (lambda: compare([0, 1], [0, 1], missing="ignore"), "missing must be"),
        (lambda: compare(np.zeros((3, 1)), [0, 1, 1]), "one-dimensional"),
        (lambda: compare_many([0, 1], [[0, 1]]), "in a list"),
        (lambda: compare_many([[0, 1]], [[0, 1]] * 2, paired=True), "got 1 and 2"),
        (lambda: compare(Graph.from_edges([0], [1]), [0, 1], "nmi"), "needs two partitions"),
        (lambda: compare(Graph.from_edges([0], [1], [2.0]), [0, 1]), "weight=None"),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_graph_operands(device):
    rng, names = np.random.default_rng(3), [f"v{i}" for i in range(14)]
    labels = dict(zip(names, rng.integers(3, size=14).tolist(), strict=True))
    operands = [(labels, {frozenset(p) for p in combinations(names, 2) if labels[p[0]] == labels[p[1]]})]
    for vertices in (names, names[::-1], names[:2:-1]):
        endpoints = rng.choice(vertices, (2, 40)).tolist()
        graph = Graph.from_edges(*endpoints, vertices=vertices, duplicates="max", device=device)
        operands.append((graph, set(map(frozenset, zip(*endpoints, strict=True)))))
    for (a, in_a), (b, in_b) in permutations(operands, 2):
        common = names[3:] if operands[3][0] in (a, b) else names
        counts = Counter((p in in_a, p in in_b) for p in map(frozenset, combinations(common, 2)))
        assert pair_counts(a, b, missing="drop") == (counts[1, 1], counts[1, 0], counts[0, 1], counts[0, 0])
    graph = operands[1][0]
    assert compare_all(graph, labels) == pytest.approx(
        {name: score(graph, labels, name) for name in PAIR_INDICES}
    )
    assert compare_many([graph], [graph, labels])[0].tolist() == [1, compare(graph, labels)]


def test_registry():
    assert INDICES["hubert"].equivalents == ("rand", "rand_distance")
    assert INDICES["hubert"].properties == INDICES["rand"].properties != {}
    assert len(set(INDICES.values())) == len(INDICES)
    assert pickle.loads(pickle.dumps(INDICES["correlation"])) == INDICES["correlation"]
    assert math.isnan(compare([0, 1], [0, 1], PairIndex(lambda a, b, c, d: a / b)))


@pytest.mark.parametrize(("a", "b"), [("0001122", "0011112"), ("0000123", "0101022"), ("0011223", "0011223")])
def test_smi_and_ami_match_exhaustive_permutation(a, b):
    a, b = list(map(int, a)), list(map(int, b))
    null_values = compare_many([a], np.array(list(permutations(b))), "mi")[0]
    entropy = (compare(a, a, "mi") + compare(b, b, "mi")) / 2
    assert compare(a, b, "smi") == pytest.approx(
        (null_values[0] - null_values.mean()) / null_values.std(), abs=1e-11
    )
    assert compare(a, b, "ami") == pytest.approx(
        (null_values[0] - null_values.mean()) / (entropy - null_values.mean()), abs=1e-12
    )


@pytest.mark.parametrize(("n", "k"), [(60, 6), (2000, 3)])
def test_sampled_smi_is_within_standard_error(n, k):
    rng = np.random.default_rng(4)
    a = rng.integers(k, size=n)
    b = np.where(rng.random(n) < 0.3, a, rng.integers(k, size=n))
    exact, sampled = (standardized_mutual_information(a, b, samples) for samples in (None, 20_000))
    assert exact[1:] == (0, 0) and sampled.samples == 20_000
    assert 0 < abs(sampled.value - exact.value) < 4 * sampled.standard_error < 0.05 * exact.value


def test_smi_sampling_warns_and_is_device_independent(device):
    a, b = np.random.default_rng(5).integers(20, size=(2, 100_000))
    with pytest.warns(UserWarning, match="1,000 shuffles, with a standard error of 2%") as caught:
        assert abs(compare(a, b, "smi", device=device)) < 4
    assert caught[0].filename == __file__
    assert "smi" not in compare_all(a, b, device=device)
    actual = standardized_mutual_information(a[:50], b[:50], 20, seed=1, device=device)
    assert actual == pytest.approx(standardized_mutual_information(a[:50], b[:50], 20, seed=1), rel=1e-11)
    assert actual != standardized_mutual_information(a[:50], b[:50], 20, seed=2)
