"""The projection method and the resolution profile, against dense pair vectors."""

import math

import numpy as np
import pytest

import gpucd
from gpucd import models
from gpucd._utils.seeds import offset_seeds
from gpucd.detection import resolution_profile
from gpucd.experiments import Method, sweep
from gpucd.qualities import Projection, heuristic_latitude
from gpucd.qualities.queries import QUERIES
from gpucd.similarity import compare


def sample_matrix(n, p, weighted=False, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.arange(n) % 4
    upper = np.triu(rng.random((n, n)) < np.where(groups[:, None] == groups, 4 * p, p), 1).astype(float)
    upper[:, 5] = upper[5] = 0
    upper *= rng.uniform(0.5, 2, (n, n)) if weighted else 1
    return upper + upper.T, groups


def compute_pair_vectors(matrix, query):
    """Return the weight and the product of vertex weights of every pair."""
    closed = (matrix > 0) + np.eye(len(matrix))
    common_counts, sizes = closed @ closed, closed.sum(axis=1)
    factor = {
        "common_neighbours": common_counts,
        "jaccard": common_counts / (sizes[:, None] + sizes - common_counts),
    }.get(query, 1)
    vertex_weights = matrix.sum(axis=1) if query == "modularity" else np.ones(len(matrix))
    pairs = np.triu_indices(len(matrix), 1)
    return (matrix * factor)[pairs], np.outer(vertex_weights, vertex_weights)[pairs]


def compute_latitude(vector):
    return math.acos(-vector.sum() / (math.sqrt(len(vector)) * np.linalg.norm(vector)))


def compute_pair_mask(labels):
    return np.equal.outer(labels, labels)[np.triu_indices(len(labels), 1)]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("query", QUERIES)
def test_the_quality_is_the_sum_of_the_query_at_that_latitude(query, weighted):
    from scipy.optimize import brentq

    matrix, groups = sample_matrix(48, 0.12, weighted)
    w, products = compute_pair_vectors(matrix, query)
    for latitude in (0.9, math.pi / 2, 1.7):
        penalty = brentq(lambda t: compute_latitude(w - t * products) - latitude, 0, 1e3, xtol=1e-15)  # noqa: B023
        vector, quality = (w - penalty * products) / w.sum(), Projection(query, latitude)
        partition = gpucd.leiden(matrix, quality, iterations=-1)
        assert partition.quality == pytest.approx(vector[compute_pair_mask(partition.labels)].sum(), abs=1e-9)
        assert gpucd.score(matrix, groups, quality) == pytest.approx(
            vector[compute_pair_mask(groups)].sum(), abs=1e-9
        )
        for vertex, label in np.ndindex(12, partition.n_communities + 1):
            moved = np.where(np.arange(48) == vertex, label, partition.labels)
            assert vector[compute_pair_mask(moved)].sum() <= partition.quality + 1e-9


@pytest.mark.parametrize("query", QUERIES)
def test_the_heuristic_follows_its_formula(query):
    matrix, groups = sample_matrix(48, 0.12, weighted=True)
    (w, products), truth = compute_pair_vectors(matrix, query), 2.0 * compute_pair_mask(groups) - 1
    theta = math.acos(np.corrcoef(w - w.mean() / products.mean() * products, truth)[0, 1])
    truth_latitude = compute_latitude(truth)
    expected = math.acos(
        math.cos(truth_latitude) * math.cos(theta) / (1 + math.sin(truth_latitude) * math.sin(theta))
    )
    assert heuristic_latitude(matrix, groups, query) == pytest.approx(expected)


def test_a_trained_latitude_passes_the_resolution_limit():
    model = models.RelaxedCaveman([6] * 120, 0.15)
    quality = Projection("jaccard", heuristic_latitude(*model.sample_many(3, seed=1), "jaccard"))
    methods = {"default": Method(), "projection": Method(quality=quality)}
    means = sweep(model, methods, repeats=3).groupby("method", observed=True)["correlation"].mean()
    assert means["projection"] > 0.9 > 0.6 > means["default"]


@pytest.mark.parametrize("query", QUERIES)
def test_the_poles_and_graphs_without_contrast(query):
    graph = models.RingOfCliques(3, 4).sample(0)[0]
    assert gpucd.leiden(graph, Projection(query, 1e-3)).n_communities == 12
    assert gpucd.leiden(graph, Projection(query, 3.14)).n_communities == 1
    for matrix in (np.zeros((0, 0)), np.eye(3), 1 - np.eye(4)):
        assert math.isfinite(gpucd.leiden(matrix, Projection(query, 1)).quality)


@pytest.mark.parametrize("query", ["modularity", "common_neighbours", "jaccard"])
def test_results_are_equal_in_any_batch_on_any_device(device, query):
    quality = Projection(query, 1.3)
    matrices = [sample_matrix(30, 0.1)[0], np.zeros((3, 3)), sample_matrix(24, 0.2, True)[0] + np.eye(24)]
    graphs = [gpucd.Graph(matrix, device=device) for matrix in matrices]
    batch = gpucd.detect_many([graphs[index] for index in (0, 1, 0, 2)], quality=quality)
    for index, partition in zip((0, 1, 0, 2), batch, strict=True):
        single = gpucd.leiden(matrices[index], quality, device="cpu")
        assert (partition.labels.tolist(), partition.quality) == (single.labels.tolist(), single.quality)


@pytest.mark.parametrize(("n", "p"), [(60, 0.05), (90, 0.3)])
def test_common_neighbors(device, n, p):
    matrix = sample_matrix(n, p)[0]
    graph = gpucd.Graph(matrix, device=device)
    with graph.backend.activate():
        counts = graph.backend.to_host(graph.backend.count_common_neighbors(*graph.csr[:2]))
    assert np.array_equal(counts, (matrix @ matrix)[matrix > 0])


def test_common_neighbors_on_several_threads(monkeypatch):
    monkeypatch.setenv("GPUCD_THREADS", "3")
    graph = models.PlantedPartition([50] * 200, 0.3, 0.0005).sample(0)[0]
    matrix = graph.to_scipy()
    expected = (matrix @ matrix * matrix + matrix).sorted_indices().data - 1
    assert np.array_equal(graph.backend.count_common_neighbors(*graph.csr[:2]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: Projection("cosine"), "query must be one of"),
        (lambda g: Projection("jaccard", 90), "latitude must be"),
        (lambda g: Projection("jaccard", math.nan), "latitude must be"),
        (lambda g: gpucd.leiden(g, Projection(), 1.0), "has no resolution"),
        (lambda g: heuristic_latitude(g, [0] * 12), "some pairs but not all"),
        (lambda g: heuristic_latitude([g, g], [[0] * 12]), "got 2 and 1"),
        (lambda g: resolution_profile(g, quality="correlation"), "must have a resolution"),
        (lambda g: resolution_profile(g, [0, 1]), "positive"),
        (lambda g: resolution_profile(g, 1), "list"),
        (lambda g: resolution_profile(g, repeats=0), "repeats"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(models.RingOfCliques(3, 4).sample(0)[0])


@pytest.mark.parametrize("quality", ["modularity", "cpm"])
def test_each_partition_of_a_profile_is_best_in_its_range(quality):
    matrix = sample_matrix(60, 0.08, weighted=True)[0]
    graph = gpucd.Graph(matrix)
    profile = resolution_profile(graph, quality=quality, repeats=3)
    table = profile.table
    assert table["resolution"][8] == pytest.approx(1 if quality == "modularity" else matrix.sum() / (60 * 59))
    for resolution in np.geomspace(0.003, 20, 15):
        scores = np.array(
            [gpucd.score(graph, partition, quality, resolution) for partition in profile.partitions]
        )
        is_in_range = (table["best_from"] <= resolution) & (resolution <= table["best_to"])
        assert np.array_equal(is_in_range, scores >= scores.max() - 1e-12)
    runs = [
        gpucd.leiden(graph, quality, table["resolution"][11], seed) for seed in offset_seeds(0, np.arange(3))
    ]
    stability = np.mean([compare(runs[i], runs[i - 1]) for i in range(3)])
    assert table["stability"][11] == pytest.approx(stability)
    assert table["quality"][11] == max(run.quality for run in runs)


def test_profiles_of_graphs_without_edges():
    for n in (0, 1, 3):
        assert set(resolution_profile(np.zeros((n, n)), quality="cpm").table["n_communities"]) == {n}


def test_the_plot_shows_the_profile():
    figures = pytest.importorskip("matplotlib.figure")
    from gpucd.plots.profile import profile_curves

    profile = resolution_profile(models.RingOfCliques(12, 4).sample(0)[0], repeats=2)
    ax = profile_curves(profile, ax=figures.Figure().subplots())
    assert list(ax.lines[0].get_ydata()) == profile.table["n_communities"].tolist()
    assert list(ax.figure.axes[1].lines[0].get_ydata()) == profile.table["stability"].tolist()
