"""Families of directed and bipartite random graphs, for `benchmarks.calibration`. Each takes a seed."""

from functools import partial

import numpy as np

import gpucd
from benchmarks.families import Sample, create_power_law_degrees, sample_model
from gpucd import models

VERTEX_COUNT, ROW_COUNT, COLUMN_COUNT = 200, 160, 80


def _wrap(matrix, kind, truth=None):
    return Sample(gpucd.Graph(matrix.astype(float), device="cpu", **{kind: True}), truth)


def _get_shape(kind):
    return (VERTEX_COUNT, VERTEX_COUNT) if kind == "directed" else (ROW_COUNT, COLUMN_COUNT)


def sample_noise(kind, seed, degree=5, exponent=None, weights=None, mixing=None):
    """Return independent edges with a mean out-degree of `degree`.

    With `exponent`, the expected out- and in-degrees follow independent power laws. `weights` is
    "lognormal", "normalized" by the out-degree, or None. `mixing` plants four communities.
    """
    rng, shape = np.random.default_rng(seed), _get_shape(kind)
    out_factors, in_factors = (
        np.ones(count) if exponent is None else rng.permutation(create_power_law_degrees(count, exponent, 1))
        for count in shape
    )
    probabilities, truth = np.outer(out_factors, in_factors) * degree / shape[1], None
    if mixing is not None:
        row_labels, column_labels = (np.arange(count) % 4 for count in shape)
        probabilities *= np.where(row_labels[:, None] == column_labels, 4 * (1 - mixing), 4 * mixing / 3)
        truth = row_labels if kind == "directed" else np.concatenate([row_labels, column_labels])
    matrix = rng.random(shape) < probabilities
    if weights == "lognormal":
        matrix = matrix * rng.lognormal(size=shape)
    elif weights == "normalized":
        matrix = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    return _wrap(matrix, kind, truth)


def orient_edges(model, reciprocity, reversal, seed):
    """Return a sample of the undirected `model`, whose edges are reciprocal with that probability.

    The others lead to the later vertex, or with probability `reversal` to the earlier one.
    """
    rng, (graph, truth) = np.random.default_rng(seed), model.sample(seed, "cpu")
    upper = np.triu(graph.to_scipy().toarray()) > 0
    is_reciprocal, is_reversed = rng.random((2, *upper.shape)) < [[[reciprocity]], [[reversal]]]
    matrix = upper & (is_reciprocal | ~is_reversed) | (upper & (is_reciprocal | is_reversed)).T
    return _wrap(matrix, "directed", truth.labels)


def sample_citations(seed, reference_count=5):
    """Return Price's model: each vertex cites earlier ones in proportion to their citations plus one."""
    rng, matrix = np.random.default_rng(seed), np.zeros((VERTEX_COUNT, VERTEX_COUNT), bool)
    for vertex in range(1, VERTEX_COUNT):
        attraction = matrix[:vertex, :vertex].sum(axis=0) + 1
        count = min(vertex, reference_count)
        matrix[vertex, rng.choice(vertex, count, replace=False, p=attraction / attraction.sum())] = True
    return _wrap(matrix, "directed")


def sample_counts(seed):
    """Return a contingency table of independent rows and columns."""
    rng = np.random.default_rng(seed)
    return _wrap(rng.poisson(np.outer(rng.lognormal(size=60), rng.lognormal(size=30)) / 2), "bipartite")


_ERDOS_RENYI, _GIRVAN_NEWMAN = models.ErdosRenyi(VERTEX_COUNT, 0.04), models.GirvanNewman(0.4)
_DENSE_ERDOS_RENYI = models.ErdosRenyi(VERTEX_COUNT, 0.3)
_SOURCES_AND_SINKS = models.DirectedSBM([120, 80], [[0, 0.08], [0, 0]])

NOISE = {
    "Directed, Erdős-Rényi": partial(sample_noise, "directed"),
    "Directed, exponent 2.1": partial(sample_noise, "directed", exponent=2.1),
    "Directed, lognormal weights": partial(sample_noise, "directed", weights="lognormal"),
    "Directed, normalized weights": partial(sample_noise, "directed", exponent=2.5, weights="normalized"),
    "Directed, 70% reciprocal": partial(orient_edges, _ERDOS_RENYI, 0.7, 0.5),
    "Directed, symmetric": partial(orient_edges, _ERDOS_RENYI, 1, 0),
    "Directed, acyclic": partial(orient_edges, _DENSE_ERDOS_RENYI, 0, 0),
    "Directed, 10% against the order": partial(orient_edges, _DENSE_ERDOS_RENYI, 0, 0.1),
    "Directed, Price's citations": sample_citations,
    "Directed, sources and sinks": partial(sample_model, _SOURCES_AND_SINKS),
    "Bipartite, Erdős-Rényi": partial(sample_noise, "bipartite"),
    "Bipartite, exponent 2.1": partial(sample_noise, "bipartite", exponent=2.1),
    "Bipartite, lognormal weights": partial(sample_noise, "bipartite", weights="lognormal"),
    "Bipartite, normalized weights": partial(sample_noise, "bipartite", exponent=2.5, weights="normalized"),
    "Bipartite, independent counts": sample_counts,
}
PLANTED = {
    "Directed, mu 0.35": partial(sample_noise, "directed", degree=6, mixing=0.35),
    "Directed, exponent 2.1, mu 0.3": partial(sample_noise, "directed", degree=8, exponent=2.1, mixing=0.3),
    "Directed, weights, mu 0.25": partial(
        sample_noise, "directed", degree=8, weights="lognormal", mixing=0.25
    ),
    "Directed, reciprocal Girvan-Newman": partial(orient_edges, _GIRVAN_NEWMAN, 0.7, 0.5),
    "Directed, acyclic Girvan-Newman": partial(orient_edges, _GIRVAN_NEWMAN, 0, 0),
    "Bipartite, mu 0.35": partial(sample_noise, "bipartite", degree=8, mixing=0.35),
    "Bipartite, exponent 2.1, mu 0.3": partial(
        sample_noise, "bipartite", degree=10, exponent=2.1, mixing=0.3
    ),
    "Bipartite, weights, mu 0.25": partial(
        sample_noise, "bipartite", degree=10, weights="lognormal", mixing=0.25
    ),
}
