"""Invariants of the library, tested on small irregular graphs. PROMISE_SEED selects other graphs."""

import math
import os
import pickle
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import Graph, Partition, Quality, leiden, louvain, models, score
from gpucd._backend.cpu import parallel
from tests.graphs import assert_canonical, count_components, set_tuning

FIRST_SEED = 1000 * int(os.environ.get("PROMISE_SEED", "0"))
WEIGHTS = {
    "none": lambda rng, m: np.ones(m),
    "tenths": lambda rng, m: np.full(m, 0.1),
    "whole": lambda rng, m: rng.integers(1, 9, m).astype(float),
    "near int32": lambda rng, m: rng.integers(1, 2**31 // max(m, 1), m).astype(float),
    "wide": lambda rng, m: 10.0 ** rng.uniform(-30, 30, m),
    "one heavy": lambda rng, m: np.where(np.arange(m) == 0, 1e15, 1.0),
    "subnormal": lambda rng, m: rng.integers(1, 99, m) * 5e-324,
    "huge": lambda rng, m: rng.uniform(1, 17, m) * 1e307,
}
ORDINARY = ("none", "tenths", "whole", "near int32")


class Case(NamedTuple):
    n: int
    pairs: list  # distinct, with the smaller end first
    weights: np.ndarray
    kind: str
    labels: np.ndarray

    def build_graph(self, device="cpu", exponent=0):
        ends = np.array(self.pairs, int).reshape(-1, 2).T
        return Graph.from_edges(*ends, np.ldexp(self.weights, exponent), n=self.n, device=device)

    def list_edges(self):
        return [(u, v, Fraction(weight)) for (u, v), weight in zip(self.pairs, self.weights, strict=True)]


def draw_component(rng):
    size, seed = int(rng.integers(1, 14)), int(rng.integers(2**31))
    shapes = [
        lambda: nx.empty_graph(size // 4 + 1),
        lambda: nx.star_graph(size),
        lambda: nx.path_graph(size),
        lambda: nx.complete_graph(size // 2 + 1),
        lambda: nx.complete_bipartite_graph(2, size),
        lambda: nx.gnp_random_graph(2 * size, 0.2, seed),
        lambda: nx.planted_partition_graph(size // 2 + 2, 5, 0.8, 0.06, seed),
    ]
    return shapes[rng.integers(len(shapes))]()


def draw_case(rng, kinds):
    networkx_graph = nx.disjoint_union_all(draw_component(rng) for _ in range(rng.integers(1, 5)))
    n = max(len(networkx_graph), 2)
    ids = rng.permutation(n).tolist()
    pairs = [tuple(sorted((ids[u], ids[v]))) for u, v in networkx_graph.edges]
    pairs += [(v, v) for v in np.flatnonzero(rng.random(n) < rng.choice([0, 0, 0.2, 1])).tolist()]
    kind = str(rng.choice(kinds))
    labels = rng.integers(rng.choice([1, 2, 5, n, 9 * n]), size=n)
    return Case(n, pairs, WEIGHTS[kind](rng, len(pairs)), kind, labels)


def generate_cases(count, kinds=tuple(WEIGHTS)):
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        print("seed", seed)  # shown on failure
        rng = np.random.default_rng(seed)
        yield rng, draw_case(rng, kinds)


def compute_exact_quality(case, labels, vertex_weights=None, resolution=None):
    """Return modularity, or with `vertex_weights` the Potts model, in rational numbers."""
    edges = case.list_edges()
    total = sum(weight for *_, weight in edges)
    if total == 0:
        return 0.0
    inside, sums = sum(weight for u, v, weight in edges if labels[u] == labels[v]), Counter()
    if vertex_weights is None:
        for u, v, weight in edges:
            sums[labels[u]] += weight
            sums[labels[v]] += weight
        expected = sum(value**2 for value in sums.values()) / (4 * total)
        return float((inside - Fraction(1 if resolution is None else resolution) * expected) / total)
    vertex_weights = [Fraction(float(vertex_weight)) for vertex_weight in vertex_weights]
    for label, vertex_weight in zip(labels, vertex_weights, strict=True):
        sums[label] += vertex_weight
    squares = sum(vertex_weight**2 for vertex_weight in vertex_weights)
    together, all_pair_weight = (
        sum(value**2 for value in sums.values()) - squares,
        sum(vertex_weights) ** 2 - squares,
    )
    if resolution is None:
        resolution = (
            2 * sum(weight for u, v, weight in edges if u != v) / all_pair_weight if all_pair_weight else 0
        )
    return float((inside - Fraction(resolution) * together / 2) / total)


def draw_quality(rng, case):
    """Return the arguments of a detection, and the vertex weights that they imply."""
    vertex_weights = rng.integers(0, 4, case.n) * rng.choice([1, 0.1, 1e-100, 1e100])
    return [
        ({"quality": "modularity", "resolution": rng.choice([0, 1e-9, 0.5, 1, 1, 1, 3, 1e9])}, None),
        ({"quality": "modularity", "resolution": None}, None),
        ({"quality": "cpm", "resolution": None}, np.ones(case.n)),
        ({"quality": Quality(vertex_weights), "resolution": None}, vertex_weights),
    ][rng.integers(4)]


def approximate(value):
    return pytest.approx(value, rel=1e-12, abs=1e-12, nan_ok=True)


def summarize_partition(partition):
    return partition.labels.tolist(), repr(partition.quality), [level.tolist() for level in partition.levels]


@pytest.fixture(params=["small", "large"])
def select_code_path(request, monkeypatch):
    """As "large", most graphs take the code paths of large jobs, and the smallest of a batch do not."""
    if request.param == "large":
        set_tuning(monkeypatch, small_arcs=20, always_kept_arcs=50)


each_size = pytest.mark.usefixtures("select_code_path")


@each_size
def test_communities_are_connected_and_their_quality_is_exact():
    for rng, case in generate_cases(120):
        graph, (options, vertex_weights) = case.build_graph(), draw_quality(rng, case)
        options |= {"seed": int(rng.integers(99)), "iterations": int(rng.choice([1, 1, 2]))}
        reference = compute_exact_quality(case, range(case.n), vertex_weights, options["resolution"])
        for result in (louvain(graph, **options), leiden(graph, **options)):
            assert result.quality >= reference or result.quality == approximate(reference)
            assert_canonical(result.labels)
            assert len(result) == case.n
            assert result.quality == approximate(
                compute_exact_quality(case, result.labels, vertex_weights, options["resolution"])
            )
            for labels in result.levels:
                assert count_components(graph, labels) == len(set(labels))


@each_size
def test_a_start_is_never_worsened_and_its_pins_hold():
    for rng, case in generate_cases(120):
        graph, (options, vertex_weights) = case.build_graph(), draw_quality(rng, case)
        start = case.labels if rng.random() < 0.6 else leiden(graph, **options, iterations=-1).labels
        pinned = rng.random(case.n) < rng.choice([0, 0.1, 0.5, 1])
        result = rng.choice([louvain, leiden])(graph, **options, initial=start, fixed=pinned, seed=1)
        before, after = (
            compute_exact_quality(case, values, vertex_weights, options["resolution"])
            for values in (start, result.labels)
        )
        assert after >= before or after == approximate(before)
        assert_canonical(result.labels)
        old, new = start[pinned], result.labels[pinned]
        assert len(set(old)) == len(set(new)) == len(set(zip(old, new, strict=True)))
        networkx_graph = graph.to_networkx()
        for community in result.communities():
            parts = list(nx.connected_components(networkx_graph.subgraph(community)))
            assert len(parts) == 1 or all(pinned[list(part)].any() for part in parts)


@each_size
def test_a_stable_result_has_no_better_neighbor():
    for rng, case in generate_cases(40, ORDINARY):
        graph = case.build_graph()
        labels = rng.choice([louvain, leiden])(graph, iterations=-1).labels
        adjacency = graph.to_scipy().toarray()
        strengths = adjacency.sum(axis=1) + adjacency.diagonal()
        total = strengths.sum() or 1
        values = (adjacency - np.outer(strengths, strengths) / total) * (1 - np.eye(case.n)) / total
        members = np.eye(labels.max() + 2)[labels]  # the last community is empty
        community_gains = values @ members
        assert (community_gains.max(axis=1) <= community_gains[np.arange(case.n), labels] + 1e-12).all()
        assert np.triu(members.T @ community_gains, 1).max() <= 1e-12


@each_size
def test_the_correlation_is_pearsons_and_never_falls():
    for rng, case in generate_cases(30):
        graph, upper = case.build_graph(), np.triu_indices(case.n, 1)
        result = leiden(graph, "correlation", initial=case.labels if rng.random() < 0.5 else None)
        assert count_components(graph, result.labels) == result.n_communities
        weights = graph.to_scipy().toarray()[upper]
        together = (result.labels[:, None] == result.labels)[upper]
        if np.ptp(weights) and together.any() and not together.all():
            assert result.quality == approximate(np.corrcoef(weights / weights.max(), together)[0, 1])
        before = score(graph, case.labels, "correlation")
        assert not leiden(graph, "correlation", initial=case.labels).quality < before - 1e-12


@each_size
@pytest.mark.parametrize("quality", ["modularity", "cpm", "correlation"])
def test_batches_and_threads_change_nothing(monkeypatch, quality):
    graphs = [case.build_graph() for _, case in generate_cases(24)]
    graphs += graphs[::5]
    expected = [summarize_partition(leiden(graph, quality, seed=seed)) for seed, graph in enumerate(graphs)]
    monkeypatch.setattr(parallel, "WORK_PER_THREAD", 30)
    for threads, step in [("1", 1), ("3", -1)]:
        monkeypatch.setenv("GPUCD_THREADS", threads)
        result = gpucd.detect_many(graphs[::step], quality=quality, seed=range(len(graphs))[::step])
        assert list(map(summarize_partition, result[::step])) == expected
    assert [
        summarize_partition(leiden(graph, quality, seed=seed)) for seed, graph in enumerate(graphs[:4])
    ] == expected[:4]


@each_size
def test_the_order_of_the_edges_and_powers_of_two_change_nothing():
    for rng, case in generate_cases(60):
        expected = summarize_partition(leiden(case.build_graph()))
        order = rng.permutation(len(case.pairs))
        pairs = [case.pairs[i][:: rng.choice([1, -1])] for i in order]
        exponents = np.frexp(np.append(case.weights, case.weights[:1].sum() or 1))[1]
        lowest, highest = min(-1021 - exponents.min(), 0), 1024 - exponents.max()
        for exponent in (lowest, rng.integers(lowest, highest + 1), highest):
            graph = case._replace(pairs=pairs, weights=case.weights[order]).build_graph(
                exponent=int(exponent)
            )
            assert summarize_partition(leiden(graph)) == expected


def test_repeated_records_sum_equally_in_any_order(device):
    for rng, case in generate_cases(12, ["wide", "tenths", "subnormal"]):
        ends = np.repeat(np.array(case.pairs, int).reshape(-1, 2), 4, axis=0)
        weights, built = WEIGHTS[case.kind](rng, len(ends)), []
        for where in ("cpu", device):
            order = rng.permutation(len(ends))
            columns = rng.permuted(ends, axis=1)[order].T
            graph = Graph.from_edges(*columns, weights[order], case.n, "sum", where)
            built.append(graph.to_scipy().toarray())
        assert np.array_equal(*built)
        for (u, v), record_weights in zip(case.pairs, weights.reshape(-1, 4), strict=True):
            assert built[0][u, v] == pytest.approx(math.fsum(record_weights), rel=1e-15, abs=0)


@each_size
def test_both_devices_give_equal_partitions(cuda):
    for rng, case in generate_cases(10):
        options = draw_quality(rng, case)[0]
        if rng.random() < 0.4:
            options |= {"initial": case.labels, "fixed": rng.random(case.n) < 0.2}
        assert summarize_partition(leiden(case.build_graph(cuda), **options)) == summarize_partition(
            leiden(case.build_graph(), **options)
        )


def test_scores_are_exact_at_any_scale(device):
    for rng, case in generate_cases(100 if device == "cpu" else 16):
        graph, labels, (options, vertex_weights) = (
            case.build_graph(device),
            case.labels,
            draw_quality(rng, case),
        )
        value = score(graph, labels, **options)
        assert type(value) is float
        assert value == approximate(
            compute_exact_quality(case, labels, vertex_weights, options["resolution"])
        )
        volumes, cuts = Counter(), Counter()
        for u, v, weight in case.list_edges():
            for end in (u, v):
                volumes[labels[end]] += weight
                cuts[labels[end]] += weight * bool(labels[u] != labels[v])
        smaller_volumes = {label: min(volume, volumes.total() - volume) for label, volume in volumes.items()}
        minimum = min(
            (cuts[label] / volume for label, volume in smaller_volumes.items() if volume), default=math.nan
        )
        assert score(graph, labels, "conductance") == approximate(float(minimum))


def test_pair_counts_and_tables_are_those_of_plain_python(device):
    encodings = [
        lambda labels: labels,
        lambda labels: (labels % 256 - 128).astype(np.int8),
        lambda labels: np.uint64(2**64 - 1) - labels.astype(np.uint64),
        lambda labels: np.where(labels % 2, -(2**63) + labels, 2**63 - 1 - labels),
        lambda labels: [f"é{label}" for label in labels],
        lambda labels: labels[::-1].astype(">i4")[::-1],
    ]
    for rng, case in generate_cases(50 if device == "cpu" else 12, ["none"]):
        other = rng.integers(rng.choice([1, 3, case.n]), size=case.n)
        a, b = (encodings[rng.integers(len(encodings))](values) for values in (case.labels, other))
        pairs, joined = list(combinations(range(case.n), 2)), set(case.pairs)
        in_a, in_b = ([bool(values[u] == values[v]) for u, v in pairs] for values in (a, b))
        for first, flags in [(a, in_a), (case.build_graph(device), [pair in joined for pair in pairs])]:
            counts = Counter(zip(flags, in_b, strict=True))
            expected = counts[1, 1], counts[1, 0], counts[0, 1], counts[0, 0]
            assert gpucd.pair_counts(first, b, device=device) == expected
        cells = Counter(zip(a, b, strict=True))
        table = [[cells[row, column] for column in sorted(set(b))] for row in sorted(set(a))]
        assert gpucd.contingency(a, b, device=device).toarray().tolist() == table


def test_no_index_depends_on_the_order_of_the_vertices_or_on_the_device(device):
    for rng, case in generate_cases(20 if device == "cpu" else 5):
        a, b = case.labels, rng.integers(rng.choice([1, 3, case.n]), size=case.n)
        order = rng.permutation(case.n)
        expected = gpucd.compare_all(a, b)
        result = gpucd.compare_all(-a[order], b[order] * 10**12, device=device)
        assert result == approximate(expected)


@pytest.mark.parametrize("style", ["text", "digits", "integers"])
def test_every_call_matches_labels_by_name(style):
    format_name = {"text": "v{}".format, "digits": str, "integers": int}[style]
    for rng, case in generate_cases(8):
        names = [format_name(values) for values in rng.permutation(case.n)]
        ends = ([names[pair[side]] for pair in case.pairs] for side in (0, 1))
        graph = Graph.from_edges(*ends, case.weights, vertices=names)
        pinned, vertex_weights, order = (
            rng.random(case.n) < 0.3,
            rng.integers(3, size=case.n),
            rng.permutation(case.n),
        )
        labels, mask, weights = (
            pd.Series(values, names).iloc[order] for values in (case.labels, pinned, vertex_weights)
        )
        expected = leiden(case.build_graph(), Quality(vertex_weights), initial=case.labels, fixed=pinned)
        result = leiden(graph, Quality(weights), initial=labels, fixed=mask.to_dict())
        assert summarize_partition(result) == summarize_partition(expected)
        assert result.to_series().to_dict() == dict(zip(names, expected.to_series(), strict=True))
        assert np.array_equal(result.to_series()[pinned], np.asarray(case.labels)[pinned])

        calls = [
            lambda input_graph, _, input_labels: summarize_partition(
                louvain(input_graph, initial=input_labels)
            ),
            lambda input_graph, _, input_labels: score(input_graph, input_labels),
            lambda input_graph, _, input_labels: gpucd.densities(
                input_graph, input_labels
            ).cut_edges.tolist(),
            lambda input_graph, _, input_labels: (
                gpucd.assess(input_graph, input_labels, False, shuffles=19, null_graphs=0).label_p_value
            ),
            lambda input_graph, other, input_labels: summarize_partition(
                gpucd.consensus(input_graph, [input_labels, other, input_labels]).partition
            ),
            lambda _, other, input_labels: gpucd.pair_counts(other, input_labels),
            lambda _, other, input_labels: gpucd.compare_many([other], [other, input_labels]).tolist(),
        ]
        retyped_labels = labels.rename(int if style == "digits" else str)
        invalid_inputs = [
            labels.iloc[1:],
            labels.iloc[[0, *range(case.n - 1)]],
            labels.where(np.arange(case.n) > 0),
        ]
        for call in calls:
            by_position = repr(call(case.build_graph(), expected, case.labels))
            for input_labels in (labels, labels.to_dict(), Partition(labels.to_numpy(), list(labels.index))):
                assert repr(call(graph, result, input_labels)) == by_position
            first_invalid = int(call is calls[0])  # initial= may omit vertices, which is checked below
            for invalid_labels in invalid_inputs[first_invalid:] + [retyped_labels] * (style != "text"):
                with pytest.raises(ValueError, match=r"\d"):
                    call(graph, result, invalid_labels)
        completed = labels.where(np.arange(case.n) > 0, -1)
        partial_result = louvain(graph, initial=labels.iloc[1:])
        assert summarize_partition(partial_result) == summarize_partition(louvain(graph, initial=completed))
        shared = np.sort(order[: max(case.n // 2, 2)])
        assert gpucd.pair_counts(result, labels.iloc[: len(shared)], missing="drop") == gpucd.pair_counts(
            expected.labels[shared], case.labels[shared]
        )


def test_an_assessment_counts_what_networkx_counts_on_either_device(device):
    for _, case in generate_cases(30 if device == "cpu" else 3):
        result = gpucd.assess(case.build_graph(device), case.labels, shuffles=19, null_graphs=19)
        simple = nx.empty_graph(case.n)
        simple.add_edges_from((u, v) for u, v in case.pairs if u != v)
        clusters = result.partition.communities()
        inside = [nx.density(simple.subgraph(values)) for values in clusters if len(values) > 1]
        between = [nx.cut_size(simple, a, b) / len(a) / len(b) for a, b in combinations(clusters, 2)]
        assert result.mean_intra == approximate(np.mean(inside) if inside else math.nan)
        assert result.mean_inter == approximate(np.mean(between) if between else math.nan)
        assert result.parts.tolist() == [nx.number_connected_components(simple.subgraph(c)) for c in clusters]
        assert result.modularity == approximate(compute_exact_quality(case, case.labels))
        assert ((result.null_modularities >= -1e-12) & (result.null_modularities < 1)).all()
        assert "nan" not in str(result).split()
        repeated = gpucd.assess(
            case.build_graph(), [f"c{label}" for label in case.labels], shuffles=19, null_graphs=19
        )
        assert result.null_modularities.tolist() == repeated.null_modularities.tolist()
        assert result.shuffled_gammas.tolist() == repeated.shuffled_gammas.tolist()


def draw_models(rng):
    """Yield models, each with the probability of every pair or with an upper bound on every degree."""
    sizes = rng.choice([1, 1, 2, 3, 9], rng.integers(2, 6))
    n, blocks = int(sizes.sum()), np.repeat(np.arange(len(sizes)), sizes)
    probabilities = [0, 5e-324, 1e-20, 0.5, 1 - 2.0**-53, 1]
    p_in, p_out = rng.choice(probabilities, 2)
    p = rng.choice(probabilities, (len(sizes),) * 2)
    p, same = np.maximum(np.triu(p), np.triu(p).T), blocks[:, None] == blocks
    weights = rng.choice([0, 1e-150, 1, 5, 1e90], n)
    products = np.outer(weights, weights) / (weights.sum() or 1)
    totals = np.bincount(blocks, weights)[blocks]
    internal_products = np.outer(weights, weights) * same / np.where(totals > 0, totals, 1)
    degrees = 2 * rng.integers((n + 1) // 2, size=n)
    yield models.ErdosRenyi(n, p_in), np.full((n, n), p_in)
    yield models.PlantedPartition(sizes, p_in, p_out), np.where(same, p_in, p_out)
    yield models.SBM(sizes, p), p[blocks][:, blocks]
    yield models.ChungLu(weights, strict=False), products
    yield models.DCSBM(sizes, weights, p, strict=False), products * p[blocks][:, blocks]
    yield models.ILFR(sizes, weights, p_out, strict=False), p_out * products + (1 - p_out) * internal_products
    yield models.ConfigurationModel(degrees, strict=False), degrees
    yield models.RelaxedCaveman(sizes, p_out), sizes[blocks] - 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SPLSBM clips")
        clipped = models.SPLSBM(sizes, 3, 3, p_out, p_in * (n - 1), strict=False)
    yield clipped, np.full(n, n - 1)


def test_samples_are_simple_respect_probabilities_0_and_1_and_depend_only_on_the_seed(device):
    for rng, _ in generate_cases(25 if device == "cpu" else 3):
        for model, bounds in draw_models(rng):
            seeds = rng.integers(2**32, size=3).tolist()
            graphs, truths = model.sample_many(3, seeds, device)
            reference = pickle.loads(pickle.dumps(model)).sample(seeds[2])[0]
            matrix = graphs[2].to_scipy().toarray()
            assert np.array_equal(matrix, reference.to_scipy().toarray())
            assert np.array_equal(matrix, matrix.T) and matrix.max() <= 1 and not matrix.trace()
            assert reference.backend.is_canonical(*reference.csr[:3])
            assert_canonical(truths[2].labels)
            assert truths[2].sizes.tolist() == sorted(model.community_sizes, reverse=True)
            if bounds.ndim == 1:
                assert (matrix.sum(axis=1) <= bounds).all()
            else:
                assert not matrix[bounds < 1e-12].any()
                assert (matrix + np.eye(len(matrix)))[bounds > 1 - 1e-12].all()


def test_calls_of_every_kind_share_their_inputs_across_threads_and_do_not_modify_them():
    for _, case in generate_cases(4):
        matrix, labels = case.build_graph().to_scipy(), case.labels.astype(np.int32)
        model = models.PlantedPartition(np.bincount(labels) + 1, 0.5, 0.01)
        calls = [
            lambda input_graph, input_labels, _: summarize_partition(
                leiden(input_graph, Quality(input_labels), initial=input_labels)
            ),
            lambda input_graph, input_labels, _: summarize_partition(
                louvain(input_graph, gpucd.Projection("jaccard"))
            ),
            lambda input_graph, input_labels, _: score(input_graph, input_labels, "correlation"),
            lambda input_graph, input_labels, _: gpucd.compare_all(input_labels, input_labels[::-1]),
            lambda input_graph, input_labels, _: gpucd.assess(
                input_graph, input_labels, null_graphs=19
            ).null_modularities.tolist(),
            lambda input_graph, input_labels, source: source.sample(1)[0].csr.indices.tolist(),
        ]
        before = pickle.dumps((matrix, labels, model))
        expected = [repr(call(*pickle.loads(before))) for call in calls]
        for shared in (matrix, Graph(matrix)):
            with ThreadPoolExecutor(4) as pool:
                futures = [pool.submit(call, shared, labels, model) for call in calls for _ in range(2)]
            assert [repr(future.result()) for future in futures[::2] + futures[1::2]] == expected * 2
        saved = pickle.loads(before)
        for part in ("indptr", "indices", "data"):
            assert np.array_equal(getattr(matrix, part), getattr(saved[0], part))
        assert np.array_equal(labels, saved[1])
