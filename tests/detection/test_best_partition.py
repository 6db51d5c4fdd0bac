"""The choice among the rows of a resolution profile."""

import pickle
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import gpucd
from gpucd import models


@pytest.mark.parametrize("quality", ["modularity", "cpm"])
@pytest.mark.parametrize(
    "model",
    [
        models.RingOfCliques(40, 5),  # resolution 1 merges cliques
        models.PlantedPartition([100, 100], 0.12, 0.01),
        models.PlantedPartition([15] * 30, 0.8, 0.01),
    ],
    ids=["ring", "two blocks", "small blocks"],
)
def test_the_best_partition_recovers_planted_communities(model, quality):
    graph, truth = model.sample(0)
    best = gpucd.resolution_profile(graph, quality=quality, repeats=3).get_best_partition()
    assert gpucd.compare(truth, best, "ami") > 0.95


def test_the_best_row_follows_the_documented_rule():
    reference = nx.les_miserables_graph()
    profile = gpucd.resolution_profile(reference, repeats=3)
    names, stabilities = profile.partitions[0].names, profile.table["stability"].to_numpy()
    modularities = np.array(
        [
            nx.community.modularity(reference, [names[p.labels == c] for c in range(p.n_communities)])
            for p in profile.partitions
        ]
    )
    correlations = gpucd.compare_many(profile.partitions, profile.partitions)
    np.fill_diagonal(correlations, stabilities)
    resolutions = profile.table["resolution"].to_numpy()
    weights = (abs(np.log2(resolutions[:, None] / resolutions)) < 1.01) * modularities.clip(1e-15)
    scores = modularities * stabilities * np.average(correlations, axis=1, weights=weights)
    assert scores[profile.best_row] == pytest.approx(scores.max())
    assert profile.get_best_partition() is profile.partitions[profile.best_row]


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_plateau_of_trivial_partitions_is_never_chosen(repeats):
    graph = nx.karate_club_graph()
    graph.add_nodes_from(range(34, 40))
    resolutions = [*np.geomspace(1e-4, 0.02, 10), 1, *np.geomspace(1e3, 1e5, 10)]
    assert gpucd.resolution_profile(graph, resolutions, repeats=repeats).best_row == 10


@pytest.mark.parametrize("n", [0, 1, 2, 5])
def test_graphs_without_structure_still_give_a_partition(n):
    for matrix, expected_count in ((np.zeros((n, n)), n), (1 - np.eye(n), min(n, 1))):
        assert gpucd.resolution_profile(matrix).get_best_partition().n_communities == expected_count


def test_the_choice_survives_pickling_and_is_the_same_on_each_device(device):
    graph = gpucd.Graph([*pairwise(range(12)), (0, 2), (3, 5), (6, 8), (9, 11)])
    profile = gpucd.resolution_profile(graph, [0.25, 0.5, 1, 2], repeats=2, device=device)
    copy = pickle.loads(pickle.dumps(profile))
    assert profile.best_row == copy.best_row
    assert profile.get_best_partition().labels.tolist() == np.repeat(range(4), 3).tolist()
