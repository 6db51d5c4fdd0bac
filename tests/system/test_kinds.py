"""Every public function that takes a graph handles directed and bipartite ones, or refuses them by name."""

import inspect
from importlib import import_module

import numpy as np
import pytest

import gpucd
from gpucd import bounds, models, plots
from tests.graphs import compute_pair_gains, get_arc_matrix

MODULES = ["gpucd", "gpucd.models", "gpucd.bounds", "gpucd.plots"]
GRAPH_PARAMETERS = {"graph", "graphs", "snapshots", "models", "interiors"}
RESULT_TYPES = {"Assessment", "Densities", "Explanation", "Profile", "Recommendation"}


@pytest.fixture(params=["directed", "bipartite"])
def sample(request, tmp_path, monkeypatch):
    """Return a graph of three clear communities, whose edges between communities are not symmetric."""
    monkeypatch.chdir(tmp_path)
    p = [[0.9, 0.15, 0], [0, 0.9, 0.1], [0.02, 0, 0.9]]
    if request.param == "directed":
        return models.DirectedSBM([14, 12, 10], p).sample(0)
    return models.BipartiteSBM([14, 12, 10], [9, 8, 7], p).sample(0)


def compute_modularity(graph, labels):
    labels = np.asarray(labels)
    return compute_pair_gains(graph, "modularity", 1)[labels[:, None] == labels].sum()


def assert_detected(graph, truth, partition):
    assert np.array_equal(partition.labels, truth.labels)
    assert partition.quality == pytest.approx(compute_modularity(graph, truth), abs=1e-12)
    assert hasattr(partition, "row_labels") == graph.is_bipartite


def compute_densities(graph, truth):
    """Return the fraction of the possible edges that each community has."""
    edges, possible = (
        get_arc_matrix(graph),
        get_arc_matrix(graph) - compute_pair_gains(graph, "cpm", 1) * graph.n_edges,
    )
    blocks = (np.ix_(*[truth.labels == label] * 2) for label in range(truth.n_communities))
    return [edges[block].sum() / possible[block].sum() for block in blocks]


def check_assess(graph, truth):
    assessment = gpucd.assess(graph, truth)
    assert assessment.modularity == pytest.approx(compute_modularity(graph, truth))
    assert assessment.significant
    assert plots.null_distribution(assessment).has_data()


def check_consensus(graph, truth):
    partition = gpucd.consensus(graph, runs=3).partition
    assert np.array_equal(partition.labels, truth.labels)
    assert hasattr(partition, "row_labels") == graph.is_bipartite


def check_densities(graph, truth):
    assert gpucd.densities(graph, truth).cluster_densities == pytest.approx(compute_densities(graph, truth))


def check_explanation(graph, truth):
    explanation = gpucd.explain_partition(graph, truth)
    assert explanation.communities["density"].tolist() == pytest.approx(compute_densities(graph, truth))
    assert ("inflow" in explanation.links) == graph.is_directed


def check_profile(graph, truth):
    profile = gpucd.resolution_profile(graph, [0.01, 1, 30], repeats=2)
    assert_detected(graph, truth, profile.get_best_partition())
    assert plots.draw_cluster_tree(profile).has_data()


def check_score(graph, truth):
    assert gpucd.score(graph, truth) == pytest.approx(compute_modularity(graph, truth), abs=1e-12)


def check_sweep(graph, truth):
    row = gpucd.sweep({"graph": (graph, truth)}, repeats=1).iloc[0]
    assert (row["quality"], row["n_edges"]) == pytest.approx(
        (compute_modularity(graph, truth), graph.n_edges)
    )


def check_files(graph, truth):
    gpucd.write_graph(graph, "graph.gpucd")
    gpucd.write_labels(truth, "labels.csv")
    restored = gpucd.read_graph("graph.gpucd")
    assert restored.kind == graph.kind
    assert np.array_equal(get_arc_matrix(restored), get_arc_matrix(graph))
    assert np.array_equal(gpucd.read_labels("labels.csv", restored).labels, truth.labels)


def check_measure(graph, truth):
    edges = get_arc_matrix(graph)
    assert models.measure(graph, truth).mu == pytest.approx(
        edges[truth.labels[:, None] != truth.labels].sum() / edges.sum()
    )


def check_assumption(graph, truth):
    assert not bounds.assumption_holds(graph, truth, [0] * len(truth), "modularity")
    with pytest.raises(gpucd.InputError, match=f"'correlation' does not support {graph.kind} graphs"):
        bounds.assumption_holds(graph, truth, truth)


def check_adjacency(graph, truth):
    order = np.argsort(truth.labels, kind="stable")
    expected = get_arc_matrix(graph) if graph.is_directed else graph.to_undirected().to_scipy().toarray()
    assert np.array_equal(plots.adjacency(graph, truth).images[0].get_array(), expected[np.ix_(order, order)])


def get_side_legend(ax):
    return [text.get_text() for legend in filter(None, [ax.get_legend()]) for text in legend.get_texts()]


def check_vertex_plot(graph, truth):
    ax = plots.draw_communities(graph, truth)
    line_count = sum(len(each.get_segments()) for each in ax.collections if hasattr(each, "get_segments"))
    assert (line_count, len(get_side_legend(ax))) == (graph.n_edges, 2 * graph.is_bipartite)


def check_community_plot(graph, truth):
    ax = plots.draw_community_graph(graph, truth)
    arrow_count = sum(type(artist).__name__ == "FancyArrowPatch" for artist in ax.get_children())
    assert (arrow_count, len(get_side_legend(ax))) == (3 * graph.is_directed, 2 * graph.is_bipartite)


HANDLED = {
    "gpucd.assess": check_assess,
    "gpucd.consensus": check_consensus,
    "gpucd.densities": check_densities,
    "gpucd.detect_many": lambda graph, truth: assert_detected(graph, truth, gpucd.detect_many([graph])[0]),
    "gpucd.explain_partition": check_explanation,
    "gpucd.leiden": lambda graph, truth: assert_detected(graph, truth, gpucd.leiden(graph)),
    "gpucd.louvain": lambda graph, truth: assert_detected(graph, truth, gpucd.louvain(graph)),
    "gpucd.Method.detect": lambda graph, truth: assert_detected(graph, truth, gpucd.Method().detect(graph)),
    "gpucd.read_labels": check_files,
    "gpucd.resolution_profile": check_profile,
    "gpucd.score": check_score,
    "gpucd.sweep": check_sweep,
    "gpucd.track_communities": lambda graph, truth: assert_detected(
        graph, truth, gpucd.track_communities([graph, graph]).partitions[1]
    ),
    "gpucd.write_graph": check_files,
    "gpucd.models.measure": check_measure,
    "gpucd.bounds.assumption_holds": check_assumption,
    "gpucd.plots.adjacency": check_adjacency,
    "gpucd.plots.draw_communities": check_vertex_plot,
    "gpucd.plots.draw_community_graph": check_community_plot,
}
REFUSED = {
    "gpucd.describe": gpucd.describe,
    "gpucd.heuristic_latitude": gpucd.heuristic_latitude,
    "gpucd.label_propagation": lambda graph, truth: gpucd.label_propagation(graph),
    "gpucd.recommend": lambda graph, truth: gpucd.recommend(graph),
    "gpucd.spectral": lambda graph, truth: gpucd.spectral(graph),
    "gpucd.bounds.measure": bounds.measure,
    "gpucd.models.HierarchicalConfigurationModel.from_interiors": lambda graph, truth: (
        models.HierarchicalConfigurationModel.from_interiors([graph], [0] * len(truth))
    ),
    # These take a graph in place of labels, or through another argument.
    "compare": gpucd.compare,
    "compare_all": gpucd.compare_all,
    "compare_many": lambda graph, truth: gpucd.compare_many([graph], [truth]),
    "contingency": gpucd.contingency,
    "pair_counts": gpucd.pair_counts,
    "rank_candidates": lambda graph, truth: gpucd.rank_candidates(graph, [truth, truth]),
    "standardized_mutual_information": gpucd.standardized_mutual_information,
    "a pair-counting quality": lambda graph, truth: gpucd.leiden(graph, "jaccard"),
    "Projection": lambda graph, truth: gpucd.score(graph, truth, gpucd.Projection()),
    "Method": lambda graph, truth: gpucd.sweep({"graph": graph}, "spectral"),
    "recommend(models=)": lambda graph, truth: gpucd.recommend(
        graph.to_undirected(), models=[(graph, truth)]
    ),
}


def list_graph_functions():
    for module_name in MODULES:
        module = import_module(module_name)
        for name in set(module.__all__) - RESULT_TYPES:
            value = getattr(module, name)
            members = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else ()
            methods = {f"{name}.{key}": each for key, each in members if not key.startswith("_")}
            for path, function in {name: value, **methods}.items():
                is_public = (
                    getattr(function, "__module__", "").startswith("gpucd")
                    and callable(function)
                    and "For internal use" not in (function.__doc__ or "")
                )
                if is_public and GRAPH_PARAMETERS & set(inspect.signature(function).parameters):
                    yield f"{module_name}.{path}"


def test_every_function_is_listed():
    listed = {name for name in HANDLED | REFUSED if name.startswith("gpucd.")}
    assert set(list_graph_functions()) == listed


@pytest.mark.parametrize("name", HANDLED)
def test_handled(sample, name):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    HANDLED[name](*sample)
    pyplot.close("all")


@pytest.mark.parametrize("name", REFUSED)
def test_refused_by_name(sample, name):
    with pytest.raises(gpucd.InputError, match=f"does not support {sample[0].kind} graphs"):
        REFUSED[name](*sample)
