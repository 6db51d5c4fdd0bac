"""Planted events are reported at their snapshot, and sampling noise causes none."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import gpucd
from benchmarks.scenarios import plant_events, sample_snapshot, summarize_events


def sample_sequence(block_sequence, seed=0, degree=14, mixing=0.15):
    rng = np.random.default_rng(seed)
    return [sample_snapshot(blocks, np.arange(len(blocks)), degree, mixing, rng) for blocks in block_sequence]


def join_cliques(*groups):
    return [edge for group in groups for edge in combinations(group, 2)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mixing": 0.4},
        {"turnover": 0.3},
        {"parts": (1, 9), "size": 30},
        {"parts": (1, 1, 1)},
        {"block_count": 100, "size": 30, "degree": 12},  # a cold run joins blocks by chance
        {"directed": True},
        {"bipartite": True, "turnover": 0.1},
    ],
    ids=str,
)
def test_planted_events_are_the_only_ones(options, seed):
    graphs, expected = plant_events(seed, **options)
    tracking = gpucd.track_communities(graphs, seed=seed)
    assert summarize_events(tracking) == expected
    for graph, partition in zip(graphs, tracking.partitions.values(), strict=True):
        assert partition.quality == pytest.approx(gpucd.score(graph, partition))
        assert partition.quality > gpucd.leiden(graph).quality - 0.005


@pytest.mark.parametrize(
    "quality", ["cpm", "correlation", "jaccard", gpucd.Projection("jaccard", 1.3)], ids=str
)
def test_other_qualities_find_the_events(quality):
    graphs, expected = plant_events(0, size=15, degree=60, mixing=0.05)
    assert summarize_events(gpucd.track_communities(graphs, quality)) == expected


def test_events_name_the_ids_of_the_labels():
    tracking = gpucd.track_communities(plant_events(0, parts=(1, 2))[0])
    for row in tracking.events.itertuples():
        before, after = (set(tracking.labels[time].dropna()) for time in (row.time - 1, row.time))
        assert set(row.after) - set(row.before) == after - before
        assert set(row.before) - set(row.after) == before - after
    assert tracking.labels[2].value_counts()[[0, 10]].tolist() == [80, 40]  # the larger part keeps the id


@pytest.mark.parametrize("event", ["split", "merge"])
def test_a_gradual_change_is_one_event(event):
    blocks = np.arange(30).repeat(60)
    halved = np.where(np.arange(len(blocks)) < 30, 30, blocks)
    rng, graphs = np.random.default_rng(0), []
    for seed, fraction in enumerate(np.linspace(0, 1, 12)):
        tables = [
            pd.DataFrame(graph.to_igraph().get_edgelist())
            for graph in sample_sequence([blocks, halved], seed)
        ]
        edges = pd.concat(
            [
                tables[0].sample(frac=1 - fraction, random_state=rng),
                tables[1].sample(frac=fraction, random_state=rng),
            ]
        )
        graphs.append(gpucd.Graph(edges, duplicates="max"))
    tracking = gpucd.track_communities(graphs if event == "split" else graphs[::-1])
    assert tracking.events["event"].tolist() == [event]


@pytest.mark.parametrize(("block_count", "shuffled_count"), [(8, 8), (60, 4)])
def test_shuffled_communities_leave_no_trace(block_count, shuffled_count):
    blocks = np.arange(block_count).repeat(40)
    shuffled = np.r_[
        np.random.default_rng(0).permutation(blocks[: 40 * shuffled_count]), blocks[40 * shuffled_count :]
    ]
    tracking = gpucd.track_communities(sample_sequence([blocks, shuffled]))
    assert gpucd.compare(shuffled, tracking.partitions[1], "ami") > 0.99
    assert tracking.events["event"].tolist() == ["birth"] * shuffled_count + ["death"] * shuffled_count


def test_a_change_of_weights_alone_is_an_event():
    def build_matrix(blocks, scale):
        return scale * np.where(blocks[:, None] == blocks, 1, 0.02) * (1 - np.eye(len(blocks)))

    whole, halves = np.arange(80) // 20, np.r_[np.arange(70) // 20, [9] * 10]
    tracking = gpucd.track_communities(
        [build_matrix(whole, 1e-9), build_matrix(halves, 1), build_matrix(whole, 1e9)]
    )
    assert summarize_events(tracking) == [(1, "split", 2), (2, "merge", 2)]


def test_isolated_vertices_are_like_absent_ones():
    full, partial = join_cliques(range(12), range(12, 24)), join_cliques(range(12))
    graphs = [gpucd.Graph.from_edges(*zip(*edges, strict=True), n=24) for edges in (full, partial, full)]
    for snapshots in (graphs, [full, partial, full]):
        tracking = gpucd.track_communities(snapshots)
        assert summarize_events(tracking) == [(1, "death", 1), (2, "birth", 1)]
        assert tracking.labels[2].tolist() == tracking.labels[0].tolist()


def test_named_vertex_weights_serve_all_snapshots():
    graphs, expected = plant_events(0)
    quality = gpucd.Quality(pd.Series(1.0, np.arange(1000)))
    assert summarize_events(gpucd.track_communities(graphs, quality)) == expected


def test_later_snapshots_do_not_change_earlier_ids():
    graphs, _ = plant_events(1, mixing=0.5, turnover=0.1)
    prefix = gpucd.track_communities(graphs[:4]).labels
    pd.testing.assert_frame_equal(gpucd.track_communities(graphs).labels.iloc[: len(prefix), :4], prefix)


@pytest.mark.parametrize("duplicates", ["sum", "max"])
def test_airports_keep_their_ids_between_samples(shared_data, duplicates):
    routes = pd.read_csv(shared_data / "openflights/routes.dat", header=None, keep_default_na=False)[[2, 4]]
    samples = [routes.sample(frac=0.8, random_state=seed) for seed in range(5)]
    tracking = gpucd.track_communities(samples, duplicates=duplicates)
    labels = tracking.labels
    retentions = [(labels[time] == labels[time - 1]).mean() for time in range(1, 5)]
    assert min(retentions) >= 0.94
    assert tracking.snapshots["retention"][1:].tolist() == pytest.approx(retentions)
    assert tracking.events.empty


@pytest.mark.parametrize(
    "options", [{}, {"directed": True}, {"bipartite": True}, {"duplicates": "sum"}], ids=str
)
def test_devices_agree(cuda, options):
    graphs, _ = plant_events(0, block_count=8, size=9, degree=8, mixing=0.1, turnover=0.1, **options)
    expected, actual = (gpucd.track_communities(graphs[1:5], device=device) for device in ("cpu", cuda))
    assert actual.partitions[0].backend.device.startswith("cuda")
    pd.testing.assert_frame_equal(actual.labels, expected.labels)
    pd.testing.assert_frame_equal(actual.events, expected.events)


@pytest.mark.parametrize("seed", range(30))
def test_random_sequences_have_connected_communities_of_good_quality(seed):
    rng, graphs = np.random.default_rng(seed), []
    kind = [{}, {"directed": True}, {"bipartite": True}][seed % 3]
    for edge_count in rng.integers(1, 120, 5):
        table = pd.DataFrame(
            rng.integers(rng.integers(1, 90), size=(edge_count, 2)), columns=["source", "target"]
        )
        table["weight"] = rng.lognormal(0, 3, edge_count) if seed % 2 else 1
        graphs.append(gpucd.Graph(table, duplicates="max", **kind))
    for graph, partition in zip(graphs, gpucd.track_communities(graphs).partitions.values(), strict=True):
        peer = graph.to_igraph()
        groups = (np.flatnonzero(partition.labels == label) for label in range(partition.n_communities))
        assert all(peer.subgraph(group).is_connected("weak") for group in groups)
        assert len(set(partition.community_names)) == partition.n_communities
        assert partition.quality >= gpucd.leiden(graph).quality - 0.02
