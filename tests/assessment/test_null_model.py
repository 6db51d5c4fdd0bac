from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import gpucd
from gpucd._backend import select_backend
from gpucd._backend.cpu import CpuBackend
from gpucd._utils.progress import ignore_progress
from gpucd.assessment.null_model import NullModel, optimize_modularities


def build_random_matrix(kind, n=40):
    rng = np.random.default_rng(1)
    vertex_weights = 6 / np.arange(1, n + 1) ** 0.8
    p = {
        "sparse": 4 / n,
        "dense": 0.8,
        "hubs": np.outer(vertex_weights, vertex_weights) / 2,
        "weighted": 0.2,
        "complete": 1,
    }
    weights = rng.random((n, n)) if kind in ("weighted", "complete") else 1.0
    upper = np.triu((rng.random((n, n)) < p[kind]) * weights, 0 if kind == "weighted" else 1)
    return upper + np.triu(upper, 1).T


def sample_null_graphs(graph, count):
    with graph.backend.activate():
        batch = NullModel(graph, 0).sample(np.arange(count))
    level = batch.level
    arrays = level.neighbors, level.weights, level.vertex_weights
    return batch, *(None if a is None else graph.backend.to_host(a).reshape(count, -1) for a in arrays)


KINDS = pytest.mark.parametrize("kind", ["sparse", "dense", "hubs", "weighted", "complete"])


@KINDS
def test_null_graphs_are_simple_with_the_same_degrees_and_weights(kind):
    matrix = build_random_matrix(kind)
    graph = gpucd.Graph(matrix)
    batch, neighbors, weights, _ = sample_null_graphs(graph, 4)
    indptr, _, original_weights, loops = graph.csr
    modularities = optimize_modularities(batch, np.arange(4))
    for job, indices in enumerate(neighbors):
        float_weights = None if weights is None else np.ldexp(weights[job], -batch.exponents[job])
        assert graph.backend.is_canonical(indptr, indices, float_weights)
        if float_weights is not None:
            assert np.sort(float_weights) == pytest.approx(np.sort(original_weights), abs=1e-15)
        null = gpucd.Graph.from_csr(graph.csr._replace(indices=indices, weights=float_weights), graph.backend)
        assert not np.allclose(null.to_scipy().toarray(), matrix)
        assert modularities[job] == pytest.approx(gpucd.leiden(null, seed=job).quality, abs=1e-12)
    assert (loops is not None) == (kind == "weighted")


@KINDS
def test_cuda_swaps_match_cpu(kind, cuda):
    matrix = build_random_matrix(kind, 23)
    on_cpu, on_cuda = (
        sample_null_graphs(gpucd.Graph(matrix, device=device), 3)[1:] for device in ("cpu", cuda)
    )
    for expected, actual in zip(on_cpu, on_cuda, strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("cells", [0, 10**6])
def test_cpu_hash_set_and_adjacency_matrix_match_cuda(cells, cuda, monkeypatch):
    monkeypatch.setattr("gpucd._backend.cpu.rewiring.MATRIX_CELLS_PER_EDGE", cells)
    on_cpu, on_cuda = (
        sample_null_graphs(gpucd.Graph(build_random_matrix("hubs", 300), device=d), 2)[1]
        for d in ("cpu", cuda)
    )
    np.testing.assert_array_equal(on_cuda, on_cpu)


def test_null_graphs_are_uniformly_distributed():
    degrees = [3, 3, 2, 2, 2, 2]
    all_graphs = [
        np.array(edges)
        for edges in combinations(combinations(range(6), 2), 7)
        if np.bincount(np.ravel(edges), minlength=6).tolist() == degrees
    ]
    frequencies = Counter(map(bytes, sample_null_graphs(gpucd.Graph.from_edges(*all_graphs[0].T), 20_000)[1]))
    assert len(frequencies) == len(all_graphs)
    assert stats.chisquare(list(frequencies.values())).pvalue > 0.001


def test_swaps_erase_planted_communities_at_any_thread_count(monkeypatch):
    rng, n = np.random.default_rng(0), 10_000
    src = rng.integers(n, size=40_000)
    graph = gpucd.Graph.from_edges(
        src, src // 500 * 500 + rng.integers(500, size=len(src)), n=n, duplicates="max"
    )
    results = []
    for threads in "13":
        monkeypatch.setenv("GPUCD_THREADS", threads)
        results.append(sample_null_graphs(graph, 3)[1])
    np.testing.assert_array_equal(*results)
    sources = np.repeat(np.arange(n), np.diff(graph.csr.indptr))
    assert (sources // 500 == results[0] // 500).mean(axis=1) == pytest.approx([0.05] * 3, abs=0.005)
    assert all(graph.backend.is_canonical(graph.csr.indptr, row, None) for row in results[0])


def test_modularities_are_independent_of_batch_size(monkeypatch):
    model, seeds = NullModel(gpucd.Graph(build_random_matrix("weighted")), 0), np.arange(7)
    expected = model.sample_modularities(seeds, seeds, ignore_progress)
    monkeypatch.setattr(CpuBackend, "get_rewiring_batch_size", lambda *_: 3)
    monkeypatch.setattr("gpucd._engine.batching.BYTES_PER_VERTEX", 1 << 30)
    monkeypatch.setattr(CpuBackend, "get_batch_bytes", lambda _: 1)
    np.testing.assert_array_equal(model.sample_modularities(seeds, seeds, ignore_progress), expected)


@pytest.mark.parametrize("n", [2, 3, 5, 6])
def test_short_shuffles_are_uniformly_distributed(n):
    seeds = np.random.default_rng(0).integers(2**32, size=50_000)
    frequencies = Counter(
        map(bytes, select_backend("cpu").shuffle_labels(np.arange(n, dtype=np.int32), seeds))
    )
    assert len(frequencies) == np.prod(range(1, n + 1))
    assert stats.chisquare(list(frequencies.values())).pvalue > 0.001


@pytest.mark.parametrize("n", [1, 64, 100, 5000])
def test_shuffles_are_permutations_and_agree_across_devices(n, cuda):
    labels, seeds, backend = np.arange(n, dtype=np.int32), np.array([0, 1, 2**32 - 1]), select_backend(cuda)
    shuffled = select_backend("cpu").shuffle_labels(labels, seeds)
    assert (np.sort(shuffled) == labels).all()
    with backend.activate():
        on_cuda = backend.shuffle_labels(backend.to_device(labels), seeds)
    np.testing.assert_array_equal(backend.to_host(on_cuda), shuffled)


@pytest.mark.parametrize("n", [60, 100, 4200])
def test_gamma_distribution_on_ring_matches_numpy_shuffles(n):
    ring, labels = np.arange(n), np.arange(n) * 4 // n
    graph = gpucd.Graph.from_edges(ring, (ring + 1) % n)
    actual = gpucd.assess(graph, labels, False, null_graphs=0, shuffles=3000).shuffled_gammas
    shuffled = np.random.default_rng(0).permuted(np.tile(labels, (3000, 1)), axis=1)
    internal_edges, size = (shuffled == np.roll(shuffled, 1, axis=1)).sum(axis=1), n // 4
    expected = internal_edges / (2 * size * (size - 1)) - (n - internal_edges) / (6 * size**2)
    assert stats.ks_2samp(actual.round(12), expected.round(12)).pvalue > 0.001
