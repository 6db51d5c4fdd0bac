"""Families of random graphs with a known verdict, for `benchmarks.calibration`. Each takes a seed."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

import gpucd
from gpucd import models

DIMENSIONS = 2, 3, 5, 10, 20, 50  # successive seeds cycle through these
NEIGHBOR_COUNT = 15


class Sample(NamedTuple):
    graph: gpucd.Graph
    truth: Any = None
    points: np.ndarray | None = None


def create_power_law_degrees(vertex_count, exponent, mean_degree):
    """Return heavy-tailed expected degrees, shuffled so that they are independent of the communities."""
    weights = np.arange(1, vertex_count + 1) ** (-1 / (exponent - 1))
    return np.random.default_rng(0).permutation(weights * mean_degree / weights.mean())


def sample_model(model, seed):
    return Sample(*model.sample(seed, "cpu"))


def sample_normalized_noise(seed, vertex_count=300):
    """Return a Chung-Lu graph with the weights ``1 / sqrt(d_u * d_v)``."""
    graph = models.ChungLu(create_power_law_degrees(vertex_count, 2.5, 8), strict=False).sample(seed, "cpu")[
        0
    ]
    scales = np.maximum(graph.degrees, 1) ** -0.5
    return Sample(gpucd.Graph(graph.to_scipy() * np.outer(scales, scales)))


def sample_tree(seed, vertex_count=300):
    """Return a uniform random tree: the first visits of a random walk on the complete graph."""
    walk = np.random.default_rng(seed).integers(vertex_count, size=40 * vertex_count)
    first_visits = np.sort(np.unique(walk, return_index=True)[1])[1:]
    return Sample(gpucd.Graph.from_edges(walk[first_visits - 1], walk[first_visits]))


def sample_giant_component(seed, vertex_count=500):
    matrix = models.ErdosRenyi(vertex_count, 2 / vertex_count).sample(seed, "cpu")[0].to_scipy()
    components = connected_components(matrix)[1]
    kept = np.flatnonzero(components == np.bincount(components).argmax())
    return Sample(gpucd.Graph(matrix[kept][:, kept]))


def sample_groups(sizes, distance, seed):
    """Return the neighbor graph of unit Gaussians, whose closest centers are `distance` apart."""
    dimension, count = DIMENSIONS[seed % len(DIMENSIONS)], len(sizes)
    centers = np.eye(count, dimension) * distance / 2**0.5
    if count > dimension:  # a regular polygon instead of a simplex
        angles = 2 * np.pi * np.arange(count) / count
        centers[:] = 0
        centers[:, :2] = (
            np.column_stack([np.cos(angles), np.sin(angles)]) * distance / (2 * np.sin(np.pi / count))
        )
    truth = np.repeat(np.arange(count), sizes)
    points = centers[truth] + np.random.default_rng(seed).standard_normal((len(truth), dimension))
    return Sample(gpucd.Graph(gpucd.Graph.from_points(points, NEIGHBOR_COUNT).to_scipy()), truth, points)


def sample_weighted_blocks(contrast, seed, vertex_count=120):
    """Return a full matrix of uniform weights, which are `contrast` times heavier inside four blocks."""
    truth = np.arange(vertex_count) % 4
    upper = np.triu(np.random.default_rng(seed).random((vertex_count, vertex_count)), 1)
    return Sample(gpucd.Graph((upper + upper.T) * np.where(truth[:, None] == truth, contrast, 1)), truth)


def sample_block_in_noise(seed, block_density=0.3):
    """Return a graph of density 0.02 on 500 vertices, of which the first 50 form a denser block."""
    truth = np.arange(500) < 50
    probabilities = np.where(truth[:, None] & truth, block_density, 0.02)
    edges = np.nonzero(np.triu(np.random.default_rng(seed).random((500, 500)) < probabilities, 1))
    return Sample(gpucd.Graph.from_edges(*edges, n=500), truth)


def sample_correlations(seed, vertex_count=150):
    """Return the positive correlations of independent series."""
    matrix = np.triu(np.corrcoef(np.random.default_rng(seed).standard_normal((vertex_count, 50))).clip(0), 1)
    return Sample(gpucd.Graph(matrix + matrix.T))


def sample_radius_graph(seed, vertex_count=400):
    """Return the graph that joins uniform points of the unit square within a fixed distance."""
    points = np.random.default_rng(seed).random((vertex_count, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return Sample(gpucd.Graph.from_edges(*np.nonzero(np.triu(distances < 0.1, 1)), n=vertex_count))


def sample_small_world(seed, vertex_count=400):
    """Return a ring lattice of degree 10, with a tenth of its edges redirected at random."""
    rng, sources = np.random.default_rng(seed), np.repeat(np.arange(vertex_count), 5)
    offsets = np.tile(np.arange(1, 6), vertex_count)
    offsets = np.where(rng.random(len(sources)) < 0.1, rng.integers(1, vertex_count, len(sources)), offsets)
    return Sample(gpucd.Graph.from_edges(sources, (sources + offsets) % vertex_count))
