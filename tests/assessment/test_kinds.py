"""Assessments of directed and bipartite graphs."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy import special, stats

import gpucd
from benchmarks import oriented_families
from gpucd import models
from gpucd.assessment.cluster_tests import bound_split
from gpucd.assessment.mean_densities import build_calculator
from gpucd.assessment.oriented_null_model import OrientedNullModel
from tests.graphs import build_oriented

KINDS = pytest.mark.parametrize("kind", ["directed", "bipartite"])
WEIGHTS = pytest.mark.parametrize("is_weighted", [False, True])


def build_graph(matrix, kind, device="cpu"):
    return gpucd.Graph(np.asarray(matrix, float), device=device, **{kind: True})


def sample_null_matrices(graph, count):
    with graph.backend.activate():
        graphs = OrientedNullModel(graph, 0).sample_graphs(np.arange(count))
    assert {(null.kind, null.n_rows) for null in graphs} == {(graph.kind, graph.n_rows)}
    return np.array([null.to_scipy().toarray() for null in graphs])


def compute_reference_densities(matrix, row_labels, column_labels, kind, count):
    """Return the density from each cluster to each other, and the overall one, from a dense matrix."""
    is_pair = 1 - np.eye(len(matrix)) if kind == "directed" else np.ones(matrix.shape)
    rows, columns = np.eye(count)[row_labels], np.eye(count)[column_labels]
    with np.errstate(invalid="ignore"):
        blocks = (rows.T @ (matrix * is_pair) @ columns) / (rows.T @ is_pair @ columns)
    return blocks, (matrix * is_pair).sum() / is_pair.sum()


def compute_reference_means(blocks):
    return np.nanmean(blocks.diagonal()), np.nanmean(blocks[~np.eye(len(blocks), dtype=bool)])


@KINDS
@WEIGHTS
def test_null_graphs_keep_degrees_reciprocal_pairs_weights_and_loops(kind, is_weighted):
    graph = build_oriented(kind, 0, 60, is_weighted)
    matrix = graph.to_scipy().toarray()
    for null in sample_null_matrices(graph, 4):
        assert ((null > 0) & (matrix > 0)).sum() < 0.6 * graph.n_edges
        for axis in 0, 1:
            assert (null > 0).sum(axis).tolist() == (matrix > 0).sum(axis).tolist()
        assert np.sort(null, axis=None).tolist() == np.sort(matrix, axis=None).tolist()
        if kind == "directed":
            assert null.diagonal().tolist() == matrix.diagonal().tolist() and null.diagonal().any()
            assert (null * null.T > 0).sum(0).tolist() == (matrix * matrix.T > 0).sum(0).tolist()
            assert (
                np.sort(null * null.T, axis=None).tolist() == np.sort(matrix * matrix.T, axis=None).tolist()
            )


@KINDS
def test_weights_stay_tied_to_the_degrees(kind):
    is_edge = oriented_families.sample_noise(kind, 0, exponent=2.5).graph.to_scipy().toarray()
    expected = np.outer(is_edge.sum(1), is_edge.sum(0))
    for null in sample_null_matrices(build_graph(is_edge * expected, kind), 2):
        assert stats.spearmanr(null[null > 0], expected[null > 0]).statistic > 0.9


@KINDS
@WEIGHTS
@pytest.mark.parametrize("cells", [0, 10**6])
def test_cuda_null_graphs_match_cpu(kind, is_weighted, cells, cuda, monkeypatch):
    monkeypatch.setattr("gpucd._backend.cpu.rewiring.MATRIX_CELLS_PER_EDGE", cells)
    graph = build_oriented(kind, cells, 30, is_weighted)
    np.testing.assert_array_equal(*(sample_null_matrices(graph.to(device), 2) for device in (cuda, "cpu")))


@KINDS
@WEIGHTS
def test_cuda_assessment_matches_cpu(kind, is_weighted, cuda):
    graph = build_oriented(kind, 1, 24, is_weighted).to("cpu")
    labels, options = np.arange(graph.n_vertices) % 4, {"shuffles": 9, "null_graphs": 3, "alpha": 0.25}
    expected, actual = (gpucd.assess(graph, labels, device=device, **options) for device in ("cpu", cuda))
    for name in "shuffled_gammas", "null_modularities", "cluster_p_values", "null_p_value", "too_large":
        assert getattr(actual, name) == pytest.approx(getattr(expected, name), rel=1e-12)
    assert abs(actual.inter_densities - expected.inter_densities).max() == 0


def test_bipartite_null_graphs_are_uniformly_distributed():
    rows = [[row for row in product((0, 1), repeat=4) if sum(row) == degree] for degree in (3, 2, 2, 2)]
    matrices = [matrix for matrix in product(*rows) if np.sum(matrix, 0).tolist() == [3, 2, 2, 2]]
    frequencies = Counter(map(bytes, sample_null_matrices(build_graph(matrices[0], "bipartite"), 3000)))
    assert len(frequencies) == len(matrices)
    assert stats.chisquare(list(frequencies.values())).pvalue > 0.001


def test_directed_null_graphs_are_uniformly_distributed():
    """Vertices 0 to 3 have one reciprocal pair, and one edge to or from each of two further vertices."""
    matrices = []
    for pairs in combinations(combinations(range(4), 2), 2):
        for order in permutations(range(4)):
            if len(set(sum(pairs, ()))) == 4 and order[0] < order[1] and order[2] < order[3]:
                matrix = np.zeros((6, 6))
                matrix[tuple(np.transpose(pairs))] = 1
                matrix += matrix.T
                matrix[order, [4, 4, 5, 5]] = 1
                matrices.append(matrix)
    frequencies = Counter(map(bytes, sample_null_matrices(build_graph(matrices[0], "directed"), 1500)))
    assert set(frequencies) == set(map(bytes, matrices))
    assert stats.chisquare(list(frequencies.values())).pvalue > 0.001


@KINDS
@WEIGHTS
@pytest.mark.parametrize("count", [3, 25])
def test_densities_count_ordered_or_row_column_pairs(kind, is_weighted, count):
    graph = build_oriented(kind, 2, 40, is_weighted)
    result = gpucd.densities(graph, np.random.default_rng(0).integers(count, size=graph.n_vertices))
    matrix, labels = graph.to_scipy().toarray(), result.partition.labels
    sides = (labels, labels) if kind == "directed" else np.split(labels, [graph.n_rows])
    assert (result.weighted is not None) == is_weighted
    for figures, values in ((result.weighted or result, matrix), (result, matrix > 0)):
        blocks, density = compute_reference_densities(values, *sides, kind, result.n_clusters)
        assert figures.cluster_densities == pytest.approx(blocks.diagonal(), nan_ok=True)
        actual = figures.density, figures.mean_intra, figures.mean_inter
        assert actual == pytest.approx((density, *compute_reference_means(blocks)), rel=1e-12)
    np.fill_diagonal(blocks, 0)
    assert result.inter_densities.toarray() == pytest.approx(np.nan_to_num(blocks))
    sources, targets = (labels[graph.backend.to_host(ends)] for ends in graph.list_edges()[:2])
    for cluster in range(result.n_clusters):
        assert result.internal_edges[cluster] == np.sum((sources == cluster) & (targets == cluster))
        assert result.cut_edges[cluster] == np.sum((sources == cluster) != (targets == cluster))


@KINDS
@WEIGHTS
def test_shuffles_and_moments_match_all_permutations(kind, is_weighted):
    rng, shape = np.random.default_rng(0), (6, 6) if kind == "directed" else (4, 4)
    matrix = (rng.random(shape) < 0.5) * (1 - np.eye(*shape)) * (rng.random(shape) if is_weighted else 1)
    labels = np.array([0, 0, 0, 1, 1, 2] if kind == "directed" else [0, 0, 1, 2, 0, 1, 1, 0], np.int32)
    shuffles = [(order, order) for order in set(permutations(labels))]
    if kind == "bipartite":
        shuffles = list(product(set(permutations(labels[:4])), set(permutations(labels[4:]))))

    def list_gammas(values):
        blocks = (compute_reference_densities(values, list(a), list(b), kind, 3)[0] for a, b in shuffles)
        return np.array([np.subtract(*compute_reference_means(each)) for each in blocks])

    graph, gammas = build_graph(matrix, kind), list_gammas(matrix)
    calculator = build_calculator(graph, labels, np.bincount(labels), "exclude")
    moments = np.multiply(calculator.compute_gamma_moments(), calculator.density_unit)
    assert moments == pytest.approx([gammas.mean(), gammas.std()], abs=1e-12)
    draws = gpucd.assess(graph, labels, False, null_graphs=0, shuffles=3000).shuffled_gammas
    assert stats.ks_2samp(draws.round(9), list_gammas(matrix > 0).round(9)).pvalue > 0.5


def test_the_cluster_bound_holds_for_oriented_pairings():
    """The number of edges inside a set is hypergeometric, given its out- and in-degree."""
    edge_count = 60
    out_degree, in_degree, internal = np.mgrid[1:edge_count, 1:edge_count, 1:edge_count].reshape(3, -1)
    is_possible = (internal <= np.minimum(out_degree, in_degree)) & (out_degree + in_degree - internal <= 60)
    out_degree, in_degree, internal = (values[is_possible] for values in (out_degree, in_degree, internal))
    volume = out_degree + in_degree
    bounds = bound_split(1, 2, volume, 2 * edge_count, volume - 2 * internal, 1, False)
    choose, counts = special.comb, np.arange(edge_count + 1)[:, None]
    masses = choose(out_degree, counts) * choose(edge_count - out_degree, in_degree - counts)
    tails = (masses * (counts >= internal)).sum(axis=0) / choose(edge_count, in_degree)
    assert (np.log(tails) <= bounds).all() and bounds.min() < -30


def assess_sample(sampler, seed):
    graph = sampler(seed).graph
    return gpucd.assess(graph, gpucd.leiden(graph, seed=1000 + seed), seed=seed, shuffles=39)


def test_noise_is_rarely_significant():
    counts = {
        name: sum(assess_sample(sampler, seed).has_structure for seed in range(2))
        for name, sampler in oriented_families.NOISE.items()
    }
    assert sum(counts.values()) <= 0.08 * 2 * len(counts), counts


@pytest.mark.parametrize("name", oriented_families.PLANTED)
def test_planted_communities_are_significant(name):
    result = assess_sample(oriented_families.PLANTED[name], 0)
    assert result.significant and result.null_model == "degrees"


def test_an_order_is_not_structure_but_directions_between_groups_are():
    ordered = assess_sample(oriented_families.NOISE["Directed, acyclic"], 0)
    assert ordered.modularity > ordered.null_modularities.max() and not ordered.has_structure
    assert ordered.null_p_value == ordered.undirected_p_value and "without directions" in str(ordered)
    graph, truth = models.DirectedSBM([40, 40], [[0.4, 0.8], [0, 0.4]]).sample(0)
    grouped = gpucd.assess(graph, truth)
    assert grouped.null_significant and grouped.has_structure and np.isnan(grouped.undirected_p_value)


def test_sources_and_sinks_are_not_mistaken_for_local_edges():
    probabilities = np.kron([[0, 1], [0, 0]], np.eye(4) * 0.18 + 0.006)
    for graph in models.DirectedSBM([25] * 8, probabilities).sample_many(4, 0)[0]:
        assert gpucd.assess(graph, gpucd.leiden(graph), null_graphs=19).significant


def test_a_directed_neighbor_graph_gets_the_geometric_null():
    points = np.random.default_rng(0).normal(size=(200, 3))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    graph = build_graph(np.isin(stats.rankdata(distances, axis=1), range(2, 12)), "directed")
    for null_model, options in ("geometric", {}), ("gaussian", {"points": points}):
        result = gpucd.assess(graph, gpucd.leiden(graph), **options)
        assert result.null_model == null_model and not result.significant
        assert "Directions are ignored" in dict(result.list_sections())["Null model"]


@KINDS
def test_scores_and_report_are_those_of_the_kind(kind):
    graph = build_oriented(kind, 3, 40, True)
    labels = np.random.default_rng(0).integers(8, size=graph.n_vertices)
    result, matrix = gpucd.assess(graph, labels), graph.to_scipy().toarray()
    labels = np.eye(8)[result.partition.labels]
    blocks = labels[: len(matrix)].T @ matrix @ labels[-matrix.shape[1] :] / matrix.sum()
    contributions = blocks.diagonal() - blocks.sum(0) * blocks.sum(1)
    assert result.modularity == pytest.approx(contributions.sum())
    assert result.too_large.tolist() == ((contributions <= 0) & (blocks.diagonal() > 0)).tolist()
    sections = dict(result.list_sections())
    assert {"directed": "ordered pairs", "bipartite": "row-column pairs"}[kind] in sections["Density test"]
    assert f"correlation is left out for a {kind} graph" in sections["Scores"]
    assert result.to_dict()["correlation"] is None and result.to_dict()["kind"] == kind


@KINDS
@pytest.mark.parametrize("matrix", [np.zeros((3, 3)), np.ones((3, 3)), np.eye(3), np.eye(3, k=1) / 2])
def test_graphs_without_freedom_are_not_significant(kind, matrix):
    graph = build_graph(matrix, kind)
    n = graph.n_vertices
    for labels in np.zeros(n), np.arange(n), np.arange(n) % 2, np.arange(n) < 3:
        result = gpucd.assess(graph, labels)
        assert not result.significant and "not significant" in str(result)


def test_unsupported_bipartite_inputs_are_refused():
    with pytest.raises(ValueError, match="assess with points does not support bipartite"):
        gpucd.assess(build_graph(np.eye(2), "bipartite"), [0, 1, 0, 1], points=np.eye(4))
    with pytest.raises(ValueError, match="must have rows and columns; got 2 x 0"):
        gpucd.assess(build_graph(np.eye(2), "bipartite"), [0, 1, None, None], missing="drop")


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True}])
def test_two_singletons_that_count_as_zero_are_not_significant(options):
    graph = gpucd.Graph.from_edges([0], [int("bipartite" not in options)], **options)
    assert not gpucd.assess(graph, [0, 1], singletons="zero").significant
