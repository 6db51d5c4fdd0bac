"""Seeds give the labels, samples and scores of RESULTS_VERSION 2. A change to them raises that version."""

import json
import sys
import zlib

import numpy as np
import pytest

import gpucd
from gpucd import models
from gpucd.experiments.version import RESULTS_VERSION

SMALL = models.PlantedPartition([25] * 8, 0.2, 0.03)
LARGE = models.PlantedPartition([40] * 250, 0.25, 0.0006)
CASES = {
    "louvain": (gpucd.louvain, SMALL, {}),
    "leiden": (gpucd.leiden, SMALL, {}),
    "until stable": (gpucd.leiden, SMALL, {"iterations": -1, "quality": "cpm"}),
    "correlation": (gpucd.leiden, SMALL, {"quality": "correlation"}),
    "count": (gpucd.leiden, SMALL, {"n_communities": 5}),
    "pinned": (gpucd.leiden, SMALL, {"initial": np.arange(200) // 2, "fixed": np.arange(200) % 30 == 0}),
    "projection": (gpucd.louvain, SMALL, {"quality": gpucd.Projection("jaccard", 1.0)}),
    "weak": (gpucd.leiden, models.PlantedPartition([400] * 5, 0.015, 0.0025), {}),
    "large louvain": (gpucd.louvain, LARGE, {}),
    "large leiden": (gpucd.leiden, LARGE, {}),
}
CHECKSUMS = {
    "louvain": 1767828648,
    "leiden": 2390530228,
    "until stable": 3674305136,
    "correlation": 90680991,
    "count": 3930313404,
    "pinned": 4025081869,
    "projection": 895061396,
    "weak": 3677786608,
    "large louvain": 1144733541,
    "large leiden": 3680277976,
}


def compute_checksum(name):
    detect, model, options = CASES[name]
    levels = detect(model.sample(1)[0], seed=2, **options).levels
    return zlib.crc32(np.array(levels, "<i4").tobytes())


@pytest.mark.parametrize("name", CASES)
def test_labels_and_levels(name):
    assert (RESULTS_VERSION, compute_checksum(name)) == (2, CHECKSUMS[name])


SIZES, WEIGHTS = [20, 12, 8], np.arange(40) % 7 + 1.0
SAMPLE_CHECKSUMS = [
    (models.ErdosRenyi(40, 0.2), 753720708),
    (models.PlantedPartition(SIZES, 0.5, 0.1), 1983859455),
    (models.GirvanNewman(0.3), 1304442092),
    (models.SBM([20, 12], [[0.5, 0.1], [0.1, 0.7]]), 2216177822),
    (models.ChungLu(WEIGHTS), 3948480065),
    (models.DCSBM([20, 20], WEIGHTS, [[1.5, 0.5], [0.5, 1.5]]), 253313592),
    (models.ILFR([20, 20], WEIGHTS, 0.3), 2596324510),
    (models.PLSBM(SIZES, 0.5, 1.0, 0.2, 0.5), 1373554424),
    (models.SPLSBM(SIZES, 3.5, 3, 0.2, 4), 3984493271),
    (models.RingOfCliques(5, 4), 1353261541),
    (models.ConfigurationModel([2, 3] * 20), 1911209589),
    (models.HierarchicalConfigurationModel([3, 3], [[0, 1], [1, 2], [3, 4]], [1, 2, 1, 2, 1, 1]), 4055050410),
    (models.RelaxedCaveman(SIZES, 0.2), 2248192235),
    (models.LFR(200, 8, 20, 2.0, 1.0, 20, 50, 0.2), 2828396608),
]


def compute_array_checksum(*arrays):
    """A checksum of the values, rounded so that the order of a float sum does not matter."""
    values = np.concatenate([np.asarray(array, float).ravel() for array in arrays])
    return zlib.crc32((np.nan_to_num(values, nan=-7, posinf=-8).round(9) + 0.0).astype("<f8").tobytes())


def compute_sample_checksum(model):
    graphs, truths = model.sample_many(3, seed=5)
    matrices = [graph.to_scipy().toarray() for graph in graphs]
    return compute_array_checksum(*matrices, *truths, list(bytes.fromhex(model.fingerprint)))


@pytest.mark.parametrize(("model", "expected"), SAMPLE_CHECKSUMS, ids=lambda value: type(value).__name__)
def test_samples_and_fingerprints(model, expected):
    assert compute_sample_checksum(model) == expected


def run_assessment(graph, truth):
    result = gpucd.assess(graph, truth, seed=3, shuffles=30, null_graphs=20)
    return result.shuffled_gammas, result.null_modularities, result.graph_modularity


def run_recommendation(graph, truth):
    result = gpucd.recommend(graph, seed=3)
    return result.partition, result.trials["seed"], result.trials["correlation"]


def run_sweep(graph, truth):
    qualities = ["modularity", "cpm", "jaccard", gpucd.Quality(WEIGHTS), gpucd.Projection("modularity", 1.5)]
    methods = [gpucd.Method("leiden", quality) for quality in qualities]
    table = gpucd.sweep(models.ILFR([20, 20], WEIGHTS, 0.3), methods, 4, ["correlation", "ami"], seed=3)
    return (table.loc[:, "repeat":].drop(columns=["method", "seconds", "error"]).astype(float),)


SEEDED_CALLS = {
    "assess": (run_assessment, 3472717405),
    "recommend": (run_recommendation, 3359643827),
    "sweep": (run_sweep, 1389740955),
    "consensus": (lambda graph, truth: gpucd.consensus(graph, runs=6, seed=3), 1126244515),
    "profile": (
        lambda graph, truth: [gpucd.resolution_profile(graph, quality="cpm", seed=3).table],
        1871950635,
    ),
    "smi": (
        lambda graph, truth: gpucd.standardized_mutual_information(truth, np.arange(200) % 3, 50),
        1426005534,
    ),
    "sequences": (
        lambda graph, truth: (models.pareto(2.5, 9, seed=3), models.random_partition(SIZES, seed=3)),
        3663614811,
    ),
}


@pytest.mark.parametrize("name", SEEDED_CALLS)
def test_child_seeds_and_scores(name):
    call, expected = SEEDED_CALLS[name]
    assert compute_array_checksum(*call(*SMALL.sample(1))) == expected


def compute_manifest_checksum(directory, methods, indices):
    gpucd.sweep(models.RingOfCliques(10, 4), methods, 1, indices, out=directory)
    return zlib.crc32(json.dumps(json.loads((directory / "_sweep.json").read_text())).encode())


def compute_quality_manifest_checksum(directory):
    qualities = ["cpm", gpucd.Quality(WEIGHTS), gpucd.Projection("common_neighbours", 1.5)]
    return compute_manifest_checksum(directory, [gpucd.Method("leiden", q) for q in qualities], ["nmi"])


def compute_index_manifest_checksum(directory):
    methods = [gpucd.Method("leiden", gpucd.PAIR_INDICES["correlation"])]
    return compute_manifest_checksum(directory, methods, list(gpucd.INDICES.values()))


def test_digests_of_qualities(tmp_path):
    assert compute_quality_manifest_checksum(tmp_path) == 51798032


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the digest of a function covers its bytecode")
def test_digests_of_index_objects(tmp_path):
    assert compute_index_manifest_checksum(tmp_path) == 3124162848
