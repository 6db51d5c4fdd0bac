"""Sweeps of directed and bipartite graphs."""

import random

import numpy as np
import pytest

import gpucd
from gpucd import Graph, Method, grid, models, read_sweep, sweep
from gpucd.experiments.identity import compute_digest
from gpucd.experiments.real_graphs import RealGraph
from tests.experiments.test_sweep import assert_tables_equal
from tests.graphs import build_oriented

DIRECTED = models.DirectedSBM([7, 5], [[0.4, 0.1], [0.02, 0.3]])  # some samples have no reciprocal pair
BIPARTITE = models.BipartiteSBM([8, 6], [4, 5], [[0.7, 0.1], [0.05, 0.6]])
METHODS = [Method("leiden"), Method("louvain", "cpm")]


class MixedModel:
    def sample(self, seed):
        model = models.DirectedSBM([23], [[0.1]]) if seed % 2 else BIPARTITE
        return model.sample(seed, "cpu")


def build_entries():
    entries = {"directed": DIRECTED, "bipartite": BIPARTITE, "mixed": MixedModel()}
    for kind in "directed", "bipartite":
        graph = build_oriented(kind, 0, 16, True)
        entries |= {f"real {kind}": (graph, np.arange(graph.n_vertices) % 4), f"unlabeled {kind}": graph}
    return entries


def label_by_kind(graph, seed):
    return np.arange(graph.n_vertices) % {"undirected": 1, "directed": 2, "bipartite": 3}[graph.kind]


@pytest.mark.parametrize(
    "methods", [METHODS, [*METHODS, Method(label_by_kind)]], ids=["batched", "unbatched"]
)
def test_rows_match_single_calls(methods):
    entries = build_entries()
    for row in sweep(entries, methods, 6).itertuples():
        entry, method = entries[row.model], next(method for method in methods if method.name == row.method)
        entry = entry.sample(row.seed) if hasattr(entry, "sample") else entry
        graph, truth = (entry, None) if isinstance(entry, Graph) else entry
        found, edges = method.detect(graph, row.seed), graph.to("cpu").list_edges()
        assert (row.n_edges, row.n_communities) == (graph.n_edges, found.n_communities)
        assert row.actual_degree == pytest.approx(2 * len(edges.rows) / graph.n_vertices)
        assert row.quality == pytest.approx(gpucd.score(graph, found, method.quality))
        assert np.isnan([row.graph_correlation, row.truth_graph_correlation, row.bound]).all()
        if truth is not None:
            labels = gpucd.Partition(truth).labels
            assert row.actual_mu == pytest.approx(np.mean(labels[edges.rows] != labels[edges.columns]))
            assert row.actual_r == pytest.approx(models.measure(graph, truth).r)
            assert row.correlation == pytest.approx(gpucd.compare(truth, found), nan_ok=True)
            assert row.truth_quality == pytest.approx(gpucd.score(graph, truth, method.quality))


def test_cuda_matches_cpu(cuda):
    entries = {name: build_entries()[name] for name in ("directed", "bipartite", "real directed")}
    assert_tables_equal(*(sweep(entries, repeats=2, device=device) for device in (cuda, "cpu")))


def test_a_stored_sweep_resumes_and_detects_reversed_edges(tmp_path):
    entries = build_entries()
    sweep(entries, METHODS[0], 2, out=tmp_path, keep_labels=True)
    expected = sweep(entries, METHODS, 4, ["correlation", "ami"])
    assert_tables_equal(sweep(entries, METHODS, 4, ["correlation", "ami"], out=tmp_path), expected)
    assert_tables_equal(read_sweep(tmp_path), expected)
    entries["unlabeled directed"] = Graph(entries["unlabeled directed"].to_scipy().T, directed=True)
    with pytest.raises(ValueError, match="'unlabeled directed' have changed"):
        sweep(entries, METHODS, 4, ["correlation", "ami"], out=tmp_path)


def test_dask_workers_receive_the_kind():
    distributed = pytest.importorskip("dask.distributed")
    arguments = build_entries(), ["leiden", label_by_kind], 2
    with distributed.Client(n_workers=1, processes=False, dashboard_address=None) as client:
        assert_tables_equal(sweep(*arguments, client=client), sweep(*arguments))


def test_digests_cover_the_kind_directions_and_sides():
    graphs = [
        Graph.from_edges([0], [2], n=3),
        Graph.from_edges([0], [2], n=3, directed=True),
        Graph.from_edges([2], [0], n=3, directed=True),
        Graph(np.array([[0, 1]]), bipartite=True),
        Graph(np.array([[1], [0]]), bipartite=True),
    ]
    assert len({RealGraph(None, graph).fingerprint for graph in graphs}) == len(graphs)
    assert len(set(map(compute_digest, graphs))) == len(graphs)
    assert RealGraph(None, graphs[0]).fingerprint == compute_digest(tuple(graphs[0].to("cpu").csr))


@pytest.mark.parametrize("model", [DIRECTED, BIPARTITE, DIRECTED.sample(0, "cpu")])
@pytest.mark.parametrize(
    "arguments",
    [
        {"optimizer": "spectral"},
        {"optimizer": "walktrap"},
        {"optimizer": "fast_greedy"},
        {"quality": "jaccard"},
        {"initial": "label_propagation"},
    ],
)
def test_unsupported_methods_are_refused_before_any_work(model, arguments, tmp_path):
    if arguments.get("optimizer") in ("walktrap", "fast_greedy"):
        pytest.importorskip("igraph")
    method, name = Method(**arguments), next(iter(arguments.values()))
    with pytest.raises(
        ValueError, match=f"{name}.* does not support (directed|bipartite) graphs, such as 'b'"
    ):
        sweep({"a": models.GirvanNewman(0.1), "b": model}, ["leiden", method], out=tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()
    with pytest.raises(ValueError, match=f"{name}.* does not support"):
        method.detect(model[0] if isinstance(model, tuple) else model.sample(0)[0])
    with pytest.raises(ValueError, match=f"{name}.* does not support"):
        sweep(MixedModel(), method)


def test_infomap_follows_the_directions():
    igraph = pytest.importorskip("igraph")
    graph, _ = models.DirectedSBM([20, 20], [[0.08, 0.04], [0, 0.08]]).sample(0)
    igraph.set_random_number_generator(random.Random(3))  # the baseline restores the default
    expected = igraph.Graph.Adjacency(graph.to_scipy().toarray().astype(int).tolist()).community_infomap()
    assert gpucd.compare(expected.membership, Method("infomap").detect(graph, 3)) == 1
    assert gpucd.compare(expected.membership, Method("infomap").detect(graph.to_undirected(), 3)) < 0.9


def test_grids_take_block_sizes_and_matrices_as_single_values():
    assert grid(models.DirectedSBM, sizes=DIRECTED.sizes.tolist(), p=DIRECTED.p.tolist()) == [DIRECTED]
    assert len(grid(models.BipartiteSBM, row_sizes=[2, 3], column_sizes=[[4], [5]], p=[[1], [0]])) == 2
