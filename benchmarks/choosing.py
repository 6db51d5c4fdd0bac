"""Compare `Profile.get_best_partition` with simpler rules, and with the row nearest to the known labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import gpucd
from benchmarks.harness import print_table
from benchmarks.recommending import GROUND_TRUTH_DIRECTORY
from gpucd import models

LabeledGraphs = Iterator[tuple[gpucd.Graph, Any]]


def sample_planted_graphs(seed: int) -> LabeledGraphs:
    for mixing in (0.1, 0.3, 0.5):
        for count, size in ((2, 500), (5, 200), (20, 50), (150, 20)):
            external = 12 * mixing * (1 - 1 / count)
            model = models.PlantedPartition(
                [size] * count, (12 - external) / size, external / size / (count - 1)
            )
            yield model.sample(seed)
        for min_size, max_size in ((10, 50), (30, 600)):
            yield models.LFR(3000, 12, 40, 2.5, 1.5, min_size, max_size, mixing).sample(seed)
            yield models.ABCD(3000, 2.5, 5, 40, 1.5, min_size, max_size, mixing).sample(seed)
    yield models.RingOfCliques(100, 5).sample(seed)


def build_neighbor_graph(points: np.ndarray, neighbor_count: int) -> gpucd.Graph:
    from sklearn.neighbors import kneighbors_graph

    return gpucd.Graph(kneighbors_graph(points, neighbor_count), symmetrize="max")


def sample_blob_graphs(seed: int) -> LabeledGraphs:
    from sklearn.datasets import make_blobs

    rng = np.random.default_rng(seed)
    for count in (3, 8, 25):
        for dimension, deviation in ((2, 0.5), (2, 1.0), (5, 2.0), (10, 4.0), (30, 8.0)):
            sizes = 20 + rng.multinomial(2500, rng.dirichlet([2] * count))
            points, truth = make_blobs(
                sizes, dimension, cluster_std=deviation, random_state=rng.integers(2**31)
            )
            yield build_neighbor_graph(points, 15), truth


def build_digit_graphs(seed: int) -> LabeledGraphs:
    from sklearn.datasets import load_digits

    points, truth = load_digits(return_X_y=True)
    return ((build_neighbor_graph(points, count), truth) for count in (5, 10, 15, 30))


def read_labeled_graphs(seed: int) -> LabeledGraphs:
    for path in sorted(GROUND_TRUTH_DIRECTORY.glob("*.edges.gz")):
        truth = gpucd.read_labels(path.with_name(path.name.replace(".edges", ".labels")))
        yield gpucd.read_graph(path, n=len(truth)), truth


FAMILIES = {
    "planted": sample_planted_graphs,
    "kNN of blobs": sample_blob_graphs,
    "kNN of digits": build_digit_graphs,
    "real": read_labeled_graphs,
}


def score_choices(graph: gpucd.Graph, truth: Any, seed: int) -> list[float]:
    profile = gpucd.resolution_profile(graph, seed=seed)
    scores = np.array([gpucd.compare(truth, partition, "ami") for partition in profile.partitions])
    table = profile.table
    nontrivial = table[table["n_communities"].between(2, graph.n_vertices - 1)]
    ends = nontrivial[["best_from", "best_to"]].clip(*table["resolution"].iloc[[0, -1]])
    widest = (ends["best_to"] / ends["best_from"]).idxmax()
    rows = [table["resolution"].searchsorted(1), nontrivial["stability"].idxmax(), widest, profile.best_row]
    return [*scores[rows], scores.max()]


def run_suite(repeats: int) -> None:
    def generate_rows() -> Iterator[list[object]]:
        for name, factory in FAMILIES.items():
            if scores := [score_choices(*pair, seed) for seed in range(repeats) for pair in factory(seed)]:
                yield [name, len(scores), *(f"{mean:.3f}" for mean in np.mean(scores, axis=0))]

    rules = ["resolution 1", "most stable", "widest range", "get_best_partition", "best row"]
    print_table(["mean AMI", "profiles", *rules], generate_rows())
