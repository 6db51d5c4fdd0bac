"""Chooses the null model that fits a graph, by recognizing graphs whose edges join nearby points."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpucd._backend.arrays import compute_offsets
from gpucd._metrics import drop_loops
from gpucd.graph import Graph

DENSE_FRACTION = 0.25  # of all pairs; a weighted graph this dense is treated as a similarity matrix
SKELETON_NEIGHBORS = 15
SKELETON_BLOCK_ENTRIES = 1 << 22
MIN_NEIGHBORS = 5
MAX_DEGREE_VARIATION = 0.5  # the standard deviation over the mean
MAX_SQUARE_DEGREE = (
    6  # up to this mean degree, 4-cycles count beside triangles, since a lattice may have none
)
SAMPLED_ARCS, SAMPLED_CUT_EDGES, SAMPLED_ENTRIES = 100_000, 2000, 1_000_000
MIN_CYCLES_PER_EDGE = 0.05
CYCLE_THRESHOLDS = (
    1.3,
    4,
)  # the ratio to the expected count, and the z-score, above which a graph is geometric
# Few points in many dimensions have a low ratio, but many of them have only their own k neighbors.
MIN_FLOOR_FRACTION, FLOOR_CYCLE_THRESHOLDS = 0.1, (1.08, 6)


def build_skeleton(graph: Graph, rng: np.random.Generator) -> Graph:
    """Return the simple graph to examine for geometry: of a similarity matrix, each row's largest entries."""
    n = graph.n_vertices
    if not graph.is_weighted or graph.n_arcs < n * max(DENSE_FRACTION * n, 3 * SKELETON_NEIGHBORS):
        return graph.drop_weights_and_loops()
    matrix, row_count, edges = (
        drop_loops(graph.to_undirected()).to_scipy(),
        max(SKELETON_BLOCK_ENTRIES // n, 1),
        [],
    )
    for first in range(0, n, row_count):
        block = matrix[first : first + row_count].toarray()
        block *= -1 + 1e-9 * rng.random(block.shape)  # breaks ties at random
        columns = np.argpartition(block, SKELETON_NEIGHBORS, axis=1)[:, :SKELETON_NEIGHBORS]
        rows, ranks = np.nonzero(np.take_along_axis(block, columns, 1))
        edges.append((first + rows, columns[rows, ranks]))
    sources, targets = np.concatenate(edges, axis=1)
    return Graph.from_edges(sources, targets, n=n, device=graph.device)


def infer_neighbor_count(degrees: np.ndarray) -> int | None:
    """Return k if `degrees` fit a k-nearest-neighbor graph: at least k, and at most 2k on average.

    One vertex in 100 may have fewer neighbors, as after a few were removed.
    """
    count = int(np.quantile(degrees, 0.01, method="lower"))
    return count if count >= MIN_NEIGHBORS and degrees.mean() <= 2 * count else None


def _gather_rows(graph: Graph, indptr: np.ndarray, vertices: np.ndarray) -> Any:
    """Return the rows of `vertices` as a SciPy CSR array."""
    from scipy.sparse import csr_array

    backend, degrees = graph.backend, indptr[vertices + 1] - indptr[vertices]
    offsets = compute_offsets(degrees)
    arcs = np.arange(offsets[-1]) + np.repeat(indptr[vertices] - offsets[:-1], degrees)
    columns = backend.to_host(graph.csr.indices[backend.to_device(arcs)])
    return csr_array((np.ones(len(arcs)), columns, offsets), shape=(len(vertices), graph.n_vertices))


def _drop_columns(rows: Any, *columns: np.ndarray) -> Any:
    """Remove the entry ``column[i]`` from each row i, in place."""
    for column in columns:
        rows.data[rows.indices == np.repeat(column, np.diff(rows.indptr))] = 0
    rows.eliminate_zeros()
    return rows


def count_cut_cycles(graph: Graph, labels: np.ndarray, rng: np.random.Generator) -> tuple[float, float, int]:
    """Count the short cycles through a sample of the edges between communities.

    Returns that count, its expectation, and the size of the sample. The expectation is that of a block model:
    each neighbor of an endpoint is redrawn from its own community, in proportion to the degrees.
    """
    from scipy.sparse import csr_array

    backend, degrees = graph.backend, graph.degrees.astype(np.float64)
    indptr, mean_degree = backend.to_host(graph.csr.indptr), graph.n_arcs / np.count_nonzero(degrees)
    arcs = rng.choice(graph.n_arcs, min(graph.n_arcs, SAMPLED_ARCS), replace=False)
    sources = np.searchsorted(indptr, arcs, "right") - 1
    targets = backend.to_host(graph.csr.indices[backend.to_device(arcs)])
    sample_size = min(SAMPLED_CUT_EDGES, math.ceil(SAMPLED_ENTRIES / mean_degree))
    cut_edges = np.flatnonzero((labels[sources] != labels[targets]) & (sources < targets))[:sample_size]
    if not len(cut_edges):
        return 0, 0, 0
    sources, targets = sources[cut_edges], targets[cut_edges]
    near = _drop_columns(_gather_rows(graph, indptr, sources), targets)
    far = _drop_columns(_gather_rows(graph, indptr, targets), sources)
    if mean_degree <= MAX_SQUARE_DEGREE:
        steps = csr_array((near.data, np.arange(near.nnz), near.indptr), shape=(len(sources), near.nnz))
        near = near + _drop_columns(steps @ _gather_rows(graph, indptr, near.indices), sources, targets)
    volumes = np.maximum(np.bincount(labels, degrees), 1)
    match_rates = np.bincount(labels, degrees * (degrees - 1)) / volumes**2
    near_counts, far_counts = (
        csr_array((rows.data, labels[rows.indices], rows.indptr), (len(sources), len(volumes)), copy=True)
        for rows in (near, far)
    )
    near_counts.sum_duplicates()
    far_counts.sum_duplicates()
    expected = (near_counts.multiply(far_counts) @ match_rates).sum()
    return float(near.multiply(far).sum()), float(expected), len(sources)


def choose_null_model(skeleton: Graph, labels: np.ndarray, rng: np.random.Generator) -> str:
    """Return "degrees", "geometric" or "none", given the `labels` of a search on the graph.

    In a block model, an edge between communities closes short cycles only by chance. In a geometric graph it
    is as local as any other edge. Such a graph also has narrow degrees, unlike most social and web graphs.
    """
    degrees = skeleton.degrees[skeleton.degrees > 0]
    if not len(degrees):
        return "degrees"
    neighbor_count = infer_neighbor_count(degrees)
    if neighbor_count is None and degrees.std() > MAX_DEGREE_VARIATION * degrees.mean():
        return "degrees"
    count, expected, edge_count = count_cut_cycles(skeleton, labels, rng)
    has_floor = neighbor_count is not None and (degrees == neighbor_count).mean() >= MIN_FLOOR_FRACTION
    thresholds = [CYCLE_THRESHOLDS, FLOOR_CYCLE_THRESHOLDS] if has_floor else [CYCLE_THRESHOLDS]
    chance_limit = min(
        max(ratio * expected, expected + z * math.sqrt(expected + 1)) for ratio, z in thresholds
    )
    if count <= max(chance_limit, MIN_CYCLES_PER_EDGE * edge_count):
        return "degrees"
    return "none" if neighbor_count is None else "geometric"
