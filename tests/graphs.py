"""Small graphs for the detection tests, and reference implementations."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from gpucd import Graph
from gpucd._engine import driver
from gpucd.models import Figures

BRIDGE = ([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])  # two triangles, joined by the last edge
TRIANGLES = [0, 0, 0, 1, 1, 1]


def set_tuning(monkeypatch, **constants):
    """Change constants of the algorithm, so that small graphs take the paths of large ones."""
    monkeypatch.setattr(driver, "TUNING", driver.TUNING._replace(**constants))


def build_bridge(device="cpu", **options):
    return Graph.from_edges(*BRIDGE, device=device, **options)


def build_from_pairs(pairs, n, device="cpu", weight=None):
    ends = np.array(pairs, dtype=int).reshape(-1, 2)
    return Graph.from_edges(ends[:, 0], ends[:, 1], weight, n=n, duplicates="max", device=device)


def draw_weights(rng, kind, count):
    """Return None, integers (stored as int32), or reals (stored as int64)."""
    return {"none": None, "whole": rng.integers(1, 9, count), "real": rng.lognormal(0, 1.5, count)}[kind]


def build_planted(n, size, degree, mixing, seed=0, weights="none", device="cpu", hubs=()):
    """Return a graph with shuffled ids and its planted labels. `hubs` has the degrees of extra stars."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(n, size=n * degree // 2)
    inside = np.minimum(sources // size * size + rng.integers(size, size=len(sources)), n - 1)
    targets = np.where(rng.random(len(sources)) < mixing, rng.integers(n, size=len(sources)), inside)
    pairs = [np.c_[sources, targets]]
    pairs += [
        np.c_[np.full(count, hub), rng.choice(n, count, replace=False)] for hub, count in enumerate(hubs)
    ]
    ids = rng.permutation(n)
    edges = ids[np.concatenate(pairs)]
    return build_from_pairs(edges, n, device, draw_weights(rng, weights, len(edges))), np.argsort(ids) // size


def build_irregular(seed, device="cpu", weights=None):
    """Return a small random graph, often with loops, isolated vertices and several components."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 40))
    pairs = rng.integers(n, size=(int(rng.integers(0, 4 * n)), 2))
    kind = weights or ("none", "whole", "real")[seed % 3]
    return build_from_pairs(pairs, n, device, draw_weights(rng, kind, len(pairs)))


def build_star(leaves, device="cpu"):
    return build_from_pairs([(0, leaf + 1) for leaf in range(leaves)], leaves + 1, device)


def build_cycle(n, device="cpu", weight=None):
    return build_from_pairs([(v, (v + 1) % n) for v in range(n)], n, device, weight and [weight] * n)


def build_clique(n, device="cpu", weight=None):
    pairs = [(u, v) for u in range(n) for v in range(u)]
    return build_from_pairs(pairs, n, device, weight and np.full(len(pairs), weight, np.float32))


def build_grid(side, device="cpu"):
    ids = np.arange(side * side).reshape(side, side)
    sources, targets = (
        np.r_[ids[:-1].ravel(), ids[:, :-1].ravel()],
        np.r_[ids[1:].ravel(), ids[:, 1:].ravel()],
    )
    return build_from_pairs(np.c_[sources, targets], side * side, device)


def measure_samples(samples):
    """Return the Figures of each graph in a batch of samples, counted on the host."""
    indptr, indices, truth = map(samples.backend.to_host, (samples.indptr, samples.indices, samples.truth))
    graph_indices, sources = np.divmod(np.repeat(np.arange(len(indptr) - 1), np.diff(indptr)), len(truth))
    edge_counts = np.bincount(graph_indices, minlength=samples.count) / 2
    internal_counts = np.bincount(graph_indices, truth[sources] == truth[indices], samples.count) / 2
    pair_count = (samples.sizes * (samples.sizes - 1) // 2).sum()
    return Figures(2 * edge_counts / len(truth), 1 - internal_counts / edge_counts, pair_count / edge_counts)


def count_components(graph, labels):
    """Return the number of connected components of the communities."""
    edges = graph.to_scipy().tocoo()
    inside = labels[edges.row] == labels[edges.col]
    kept = csr_array((edges.data[inside], (edges.row[inside], edges.col[inside])), shape=edges.shape)
    return connected_components(kept, directed=False)[0]


def assert_canonical(labels):
    values, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    assert labels.dtype == np.int32
    assert values.tolist() == list(range(len(values)))
    order = list(zip(-sizes, firsts, strict=True))
    assert order == sorted(order)


def compute_pair_values(graph, quality, resolution):
    """Return what each pair in one community adds to the quality, as a dense matrix."""
    adjacency = graph.to_scipy().toarray()
    strengths = adjacency.sum(axis=1) + adjacency.diagonal()
    total = max(strengths.sum() / 2, 1e-300)
    null = np.outer(strengths, strengths) / (2 * total) if quality == "modularity" else 1
    values = (adjacency - resolution * null) / total
    np.fill_diagonal(values, 0)
    return values


def enumerate_partitions(n):
    partitions = [[0]]
    for _ in range(n - 1):
        partitions = [[*labels, label] for labels in partitions for label in range(max(labels) + 2)]
    return partitions


def build_oriented(kind, seed, n, is_weighted):
    """Return a directed or bipartite graph with four blocks, a hub, and an isolated vertex."""
    rng = np.random.default_rng(seed)
    is_internal = np.arange(n)[:, None] % 4 == np.arange(n) % 4
    matrix = rng.random((n, n)) < np.where(is_internal, min(12 / n, 0.7), 1 / n)
    matrix[0] = True
    matrix[1] = matrix[:, 1] = False
    matrix = matrix * rng.lognormal(size=(n, n)) if is_weighted else matrix
    return Graph(matrix[:, : n - 3 * (kind == "bipartite")], **{kind: True})


def get_arc_matrix(graph):
    """Return the dense matrix of the edges, which in a bipartite graph lead from rows to columns."""
    matrix = graph.to_scipy().toarray()
    return matrix if graph.is_directed else np.pad(matrix, [(0, graph.n_columns), (graph.n_rows, 0)])


def compute_pair_gains(graph, quality, resolution):
    """Return what each ordered pair in one community adds to the quality, from its definition."""
    matrix = get_arc_matrix(graph)
    if quality == "modularity":
        expected = np.outer(matrix.sum(axis=1), matrix.sum(axis=0)) / matrix.sum()
    elif graph.is_directed:
        expected = 1 - np.eye(len(matrix))
    else:
        is_row = np.arange(len(matrix)) < graph.n_rows
        expected = np.outer(is_row, ~is_row)
    return (matrix - resolution * expected) / matrix.sum()
