import numpy as np
import pytest

from gpucd import Graph, detect_many
from gpucd.detection import consensus
from gpucd.similarity import compare, compare_many


def sample_planted(seed, device="cpu", n=240, p_in=0.25, p_out=0.045):
    truth = np.arange(n) // 30
    adjacency = np.random.default_rng(seed).random((n, n)) < np.where(truth[:, None] == truth, p_in, p_out)
    return Graph.from_edges(*np.triu(adjacency, 1).nonzero(), n=n, device=device), truth


def test_noisy_copies_recover_the_truth(device):
    (graph, truth), rng = sample_planted(0, device, p_in=0.6), np.random.default_rng(0)
    runs = [np.where(rng.random(240) < 0.2, rng.integers(8, size=240), truth) for _ in range(9)]
    runs += [np.minimum(truth, 6), np.arange(240)]
    result = consensus(graph, runs)
    assert result.partition.labels.tolist() == truth.tolist()
    overlaps = [
        [
            ((run == run[v]) & (truth == truth[v])).sum() / ((run == run[v]) | (truth == truth[v])).sum()
            for v in range(240)
        ]
        for run in runs
    ]
    assert result.stability == pytest.approx(np.mean(overlaps, 0))
    assert result.agreement == pytest.approx([compare(run, truth) for run in runs])


def test_consensus_beats_the_mean_run_and_misassigned_vertices_are_unstable():
    gains, contrasts = [], []
    for seed in range(5):
        graph, truth = sample_planted(seed)
        runs = detect_many(graph, "louvain", seed=range(20))
        partition, stability, _ = consensus(graph, runs)
        gains.append(compare(truth, partition) - compare_many([truth], runs).mean())
        majority_labels = np.array(
            [np.bincount(truth[partition.labels == c]).argmax() for c in partition.labels]
        )
        contrasts.append(
            stability[majority_labels == truth].mean() - stability[majority_labels != truth].mean()
        )
    assert min(gains) > 0.02 and min(contrasts) > 0.05


def test_results_are_equal_on_both_devices(cuda):
    runs = detect_many(sample_planted(1, p_out=0.08)[0], "louvain", seed=range(6))
    cpu_result, cuda_result = (
        consensus(sample_planted(1, device, p_out=0.08)[0], runs) for device in ("cpu", cuda)
    )
    assert all(np.array_equal(x, y) for x, y in zip(cpu_result, cuda_result, strict=True))


def test_communities_are_connected_and_named(device):
    graph = Graph.from_edges(list("ac"), list("bd"), vertices=list("abcde"), device=device)
    for result in (consensus(graph, [[0] * 5]), consensus(graph, runs=2, quality="cpm", resolution=0.5)):
        assert result.partition.communities() == [{"a", "b"}, {"c", "d"}, {"e"}]
    assert result.stability.tolist() == [1] * 5
    assert consensus(Graph.from_edges([], [], n=3, device=device), runs=2).partition.n_communities == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"runs": 0}, "runs must be an integer >= 1"),
        ({"partitions": []}, "empty"),
        ({"partitions": [[0, 1]], "quality": "cpm"}, "is given"),
        ({"partitions": [[0, 1], [0]]}, r"partitions\[1\] has 1 entries"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        consensus(Graph.from_edges([0], [1]), **arguments)
