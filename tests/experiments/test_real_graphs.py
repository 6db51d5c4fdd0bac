"""Given graphs, baselines and a method's options in sweeps."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd._engine import fixed_point
from gpucd.experiments import Method, api, grid, read_sweep, scoring, summarize, sweep
from tests.experiments.test_sweep import (
    METHODS,
    MODELS,
    assert_rows_reproducible,
    assert_tables_equal,
    fail_on_odd_seed,
    label_by_parity,
)

nx, igraph = pytest.importorskip("networkx"), pytest.importorskip("igraph")
KARATE = nx.relabel_nodes(nx.karate_club_graph(), str)
CLUBS = dict(reversed(list(KARATE.nodes("club"))))
NOISY_GRAPH = gpucd.models.RelaxedCaveman([6] * 10, 0.7).sample(0, "cpu")[0]


def cut_into_blocks(graph, seed, size, offset=0):
    return (np.arange(graph.n_vertices) + offset) // size


class ConstantModel:
    def __init__(self, graph, truth):
        self.sample = lambda seed: (graph, truth)


@pytest.mark.parametrize("methods", [METHODS, [*METHODS, Method("walktrap"), Method("infomap", "cpm")]])
def test_rows_of_a_graph_with_a_truth_are_reproducible(methods):
    looped = nx.Graph(KARATE)
    looped.add_edge("0", "0", weight=0.3)
    graphs = {"karate": (KARATE, CLUBS), "looped": (looped, pd.Series(CLUBS))}
    table = sweep(graphs, methods, 3, ["correlation", "ami"])
    assert table["seed"].nunique() == 6 and "stability" not in table
    named_models = {name: ConstantModel(*entry) for name, entry in graphs.items()}
    assert_rows_reproducible(table, named_models, methods, ["correlation", "ami"])


def test_a_graph_without_a_truth_has_quality_and_stability(device, monkeypatch):
    table = sweep({"noisy": NOISY_GRAPH}, "louvain", 6, device=device)
    partitions = gpucd.detect_many(NOISY_GRAPH, "louvain", seed=table["seed"].tolist())
    expected = [gpucd.compare(partitions[repeat], partitions[repeat ^ 1]) for repeat in range(6)]
    assert table["stability"].tolist() == pytest.approx(expected) and max(expected) < 1
    assert table["quality"].tolist() == [partition.quality for partition in partitions]
    assert table[["correlation", "actual_mu", "truth_quality", "sufficient", "bound"]].isna().all(axis=None)
    monkeypatch.setattr(api, "MAX_TRIALS_PER_TASK", 1)
    assert_tables_equal(sweep({"noisy": NOISY_GRAPH}, "louvain", 3, device=device), table[:3])


def test_a_pair_of_repeats_is_one_observation_of_stability():
    from scipy import stats

    table = sweep(NOISY_GRAPH, "louvain", 8)
    row, expected = summarize(table).iloc[0], stats.ttest_1samp(table["stability"][::2], 0)
    assert (row.stability_low, row.stability_high) == pytest.approx(expected.confidence_interval())


def test_stability_is_completed_after_a_failure(tmp_path):
    def run(function, repeats, out=None):
        return sweep(NOISY_GRAPH, Method(function, name="f", version="1"), repeats, out=out)

    def succeed(graph, seed):
        return gpucd.louvain(graph, seed=seed)

    with pytest.warns(UserWarning, match="failed in"):
        table = run(fail_on_odd_seed, 8)
        run(fail_on_odd_seed, 7, tmp_path)
    has_failure = table["error"].notna().groupby(table["repeat"] // 2).transform("any")
    assert table["stability"].isna().tolist() == has_failure.tolist()
    assert_tables_equal(run(succeed, 10, tmp_path), run(succeed, 10))


def test_every_form_of_a_graph_is_recognized():
    graph, truth = MODELS[0].sample(0)
    edges = list(graph.to_networkx().edges)
    forms = graph, graph.to_scipy(), graph.to_scipy().toarray(), graph.to_igraph(), edges, pd.DataFrame(edges)
    expected = sweep((graph, truth), repeats=1)
    for form in forms:
        assert_tables_equal(sweep((form, truth.labels), repeats=1), expected)
        assert sweep(form, repeats=1)["quality"].equals(expected["quality"])
    for entries in (
        [(graph, truth), KARATE],
        (graph, KARATE),
        [graph, MODELS[0]],
        [(edges, truth), (KARATE, CLUBS)],
    ):
        assert sweep(entries, repeats=1)["model"].nunique() == 2


def test_a_stored_graph_is_identified_by_its_content(tmp_path):
    expected = sweep({"g": (KARATE, CLUBS)}, repeats=2, out=tmp_path)
    renamed_clubs = [CLUBS[vertex].upper() for vertex in KARATE]
    assert sweep({"g": (gpucd.Graph(KARATE).to_scipy(), renamed_clubs)}, repeats=2, out=tmp_path).equals(
        expected
    )
    for changed in (gpucd.Graph(KARATE, weight=None), CLUBS), (KARATE, CLUBS | {"0": "other"}), KARATE:
        with pytest.raises(gpucd.InputError, match="edges or the truth of 'g' have changed"):
            sweep({"g": changed}, repeats=2, out=tmp_path)
    assert read_sweep(tmp_path).equals(expected)


def test_a_graph_is_quantized_and_its_truth_evaluated_once(monkeypatch):
    calls = []
    for owner, name in (fixed_point, "_choose_scale"), (scoring.GroundTruth, "__init__"):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=original, name=name: calls.append(name) or f(*a))
    monkeypatch.setattr(api, "MAX_TRIALS_PER_TASK", 4)
    sweep((KARATE, CLUBS), ["leiden", "louvain"], 20)
    assert sorted(calls) == ["__init__", "_choose_scale"]


def test_baselines_equal_igraph_with_weights_and_the_seed():
    converted = gpucd.Graph(KARATE).to_igraph()
    random.seed(3)
    expected = {
        Method("infomap"): converted.community_infomap("weight"),
        Method("walktrap", options={"steps": 2}): converted.community_walktrap("weight", 2).as_clustering(),
        Method("fast_greedy"): converted.community_fastgreedy("weight").as_clustering(),
    }
    state = random.getstate()
    for method, clustering in expected.items():
        assert gpucd.compare(method.detect(KARATE, 3).labels, clustering.membership) == 1
    assert random.getstate() == state


@pytest.mark.parametrize("name", ["infomap", "walktrap", "fast_greedy"])
def test_baselines_label_isolated_vertices_loops_and_components(name):
    graph = gpucd.Graph.from_edges([0, 1, 2, 3, 4, 5, 0], [1, 2, 0, 4, 5, 3, 0], [2, 2, 2, 1, 1, 1, 0.1], n=7)
    assert Method(name).detect(graph).labels.tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert Method(name).detect(np.zeros((3, 3))).n_communities == 3


def test_infomap_is_reproducible_while_other_threads_use_igraph():
    method, stop = Method("infomap", options={"trials": 1}), threading.Event()
    graph = gpucd.Graph(nx.grid_2d_graph(8, 8))

    def detect(seed):
        return tuple(method.detect(graph, seed).labels)

    def use_generator():
        while not stop.wait(1e-4):
            igraph.set_random_number_generator(random)
            igraph.Graph.Erdos_Renyi(5, 0.5)

    expected, interval = list(map(detect, range(40))), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as executor:
        executor.submit(use_generator)
        try:
            assert list(executor.map(detect, range(40))) == expected and len(set(expected)) > 5
        finally:
            stop.set()
            sys.setswitchinterval(interval)


def test_options_are_in_names_columns_and_the_stored_identity(tmp_path):
    methods = grid(cut_into_blocks, size=[5, 10], offset=0)
    assert methods == grid(Method, optimizer=cut_into_blocks, size=[5, 10], offset=0)
    table = sweep(gpucd.models.RingOfCliques(4, 5), [*methods, "leiden"], 1, out=tmp_path)
    assert table["method"][1] == "cut_into_blocks(size=10, offset=0)"
    assert table["n_communities"].tolist() == [4, 2, 4]
    assert summarize(read_sweep(tmp_path))["method_size"].tolist()[:2] == [5, 10]
    changed = {table["method"][1]: methods[0]}
    with pytest.raises(gpucd.InputError, match="have changed"):
        sweep(gpucd.models.RingOfCliques(4, 5), changed, 1, out=tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sweep({"g": "edges.csv"}), "read_graph"),
        (lambda: sweep({"g": (KARATE, [0, 1])}), "In 'g': truth .*2 entries"),
        (lambda: sweep({"g": np.zeros((1, 1))}), "In 'g': .*two vertices"),
        (lambda: sweep(MODELS, indices=lambda a, b, c, d: a), "index .*missing.*PairIndex"),
        (lambda: Method("fastgreedy"), "Did you mean 'fast_greedy'"),
        (lambda: Method("infomap", iterations=2), "does not apply to infomap"),
        (lambda: Method("leiden", initial=Method("infomap")), "built-in optimizer"),
        (lambda: grid(Method, optimizer="walktrap", steps=[0]), "steps must be"),
        (lambda: grid(Method, optimizer="leiden", steps=[2]), "leiden has no option 'steps'"),
        (lambda: grid(Method, optimizer=label_by_parity, size=[2]), "unexpected keyword argument 'size'"),
        (lambda: grid(gpucd.models.PlantedPartition, p_out=[0.1]), "missing 2 required"),
        (lambda: Method(cut_into_blocks), "missing a required argument: 'size'"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises((gpucd.InputError, TypeError), match=message):
        call()


def test_a_baseline_without_igraph_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    with pytest.raises(gpucd.InputError, match="pip install igraph"):
        Method("walktrap")
