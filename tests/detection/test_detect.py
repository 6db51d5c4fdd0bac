"""The results of leiden and louvain, on both devices."""

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import Graph, Partition, leiden, louvain, score
from gpucd.similarity import PAIR_INDICES
from tests import graphs
from tests.graphs import (
    BRIDGE,
    TRIANGLES,
    assert_canonical,
    build_bridge,
    build_irregular,
    build_planted,
    count_components,
)

each_optimizer = pytest.mark.parametrize("detect", [louvain, leiden])
QUALITIES = ["modularity", "cpm", *(name for name, index in PAIR_INDICES.items() if index.optimisable)]


@each_optimizer
@pytest.mark.parametrize(
    ("quality", "resolution", "labels", "value"),
    [
        ("modularity", None, TRIANGLES, 5 / 14),
        ("modularity", 0.25, [0] * 6, 0.75),
        ("modularity", 2, TRIANGLES, -1 / 7),
        ("modularity", 4, list(range(6)), -34 / 49),
        ("cpm", None, TRIANGLES, (6 - 6 * 7 / 15) / 7),
        ("cpm", 0, [0] * 6, 1),
        ("cpm", 0.1, [0] * 6, 5.5 / 7),
        ("cpm", 1.01, list(range(6)), 0),
        ("correlation", None, TRIANGLES, 48 / np.sqrt(7 * 6 * 9 * 8)),
        ("jaccard", None, TRIANGLES, 6 / 7),
        ("rand_distance", None, TRIANGLES, 1 / 15),
    ],
)
def test_two_triangles(detect, device, quality, resolution, labels, value):
    partition = detect(build_bridge(device), quality, resolution)
    assert partition.labels.tolist() == labels
    assert partition.quality == pytest.approx(value, abs=1e-14)
    assert type(partition.quality) is float


@each_optimizer
def test_isolated_vertices_names_and_loops(detect, device):
    assert detect(build_bridge(device, n=8)).labels.tolist() == [*TRIANGLES, 2, 3]
    names = np.array(list("fedcba"))
    named = detect(Graph.from_edges(names[BRIDGE[0]], names[BRIDGE[1]], device=device))
    assert named.communities() == [set("abc"), set("def")]
    looped = Graph.from_edges([*BRIDGE[0], *range(6)], [*BRIDGE[1], *range(6)], device=device)
    assert detect(looped, "cpm", 0.5).labels.tolist() == TRIANGLES
    one_loop = Graph.from_edges([*BRIDGE[0], 0], [*BRIDGE[1], 0], device=device)
    assert detect(one_loop).quality == pytest.approx(47 / 128)
    zero_weight_partition = detect(build_bridge(device, weight=[0] * 7))
    assert (zero_weight_partition.n_communities, zero_weight_partition.quality) == (6, 0)


@pytest.mark.parametrize("quality", QUALITIES)
def test_degenerate_graphs_under_every_quality(device, quality):
    edgeless = [graphs.build_from_pairs([], n, device) for n in (0, 1, 2, 5)]
    only_loops = graphs.build_from_pairs([(0, 0), (1, 1)], 3, device)
    others = [
        graphs.build_star(12, device),
        graphs.build_grid(4, device),
        graphs.build_clique(6, device),
        graphs.build_clique(2, device),
    ]
    cases = [*edgeless, only_loops, *others]
    for graph, partition in zip(cases, gpucd.detect_many(cases, quality=quality), strict=True):
        assert len(partition) == graph.n_vertices
        assert count_components(graph, partition.labels) == partition.n_communities
        assert partition.quality == pytest.approx(score(graph, partition, quality), nan_ok=True)
        if device == "cpu":
            assert louvain(graph, quality).levels[-1].shape == (graph.n_vertices,)
        if graph in edgeless or graph is only_loops:
            assert partition.n_communities == graph.n_vertices


@each_optimizer
def test_cliques(detect):
    assert detect(graphs.build_clique(6, weight=0.1)).n_communities == 1
    assert detect(graphs.build_clique(6), "correlation").quality == 1
    pairs = [(5 * c + u, 5 * c + v) for c in range(8) for u in range(5) for v in range(u)]
    ring = graphs.build_from_pairs(pairs + [(5 * c, (5 * c + 6) % 40) for c in range(8)], 40)
    assert detect(ring).labels.tolist() == np.repeat(range(8), 5).tolist()


@each_optimizer
def test_simultaneous_moves_do_not_overfill_the_community_of_a_hub(detect):
    # The hub and k leaves score k - 0.005 * k * (k + 1) / 2, which peaks at 99.5.
    partition = detect(graphs.build_star(10_000), "cpm", 0.005)
    assert partition.quality * 10_000 == pytest.approx(99.5, abs=0.5)


@each_optimizer
def test_large_planted_communities_are_recovered(detect):
    graph, truth = build_planted(60_000, 500, 20, 0.3)
    assert detect(graph).quality >= score(graph, truth) - 1e-4


@each_optimizer
def test_a_grid_is_cut_better_than_by_sequential_louvain(detect):
    pytest.importorskip("igraph")
    graph = graphs.build_grid(120)
    assert detect(graph).quality > score(graph, graph.to_igraph().community_multilevel().membership)


@pytest.mark.parametrize(
    ("name", "best"),
    [("karate", 0.419790), ("dolphins", 0.528519), ("polbooks", 0.527237), ("football", 0.604570)],
)
@pytest.mark.parametrize("iterations", [1, -1])
def test_best_known_modularity(shared_data, name, best, iterations):
    graph = gpucd.read_graph(shared_data / "truth" / f"{name}.edges.gz")
    partition = gpucd.detect_many(graph, seed=range(20), iterations=iterations)
    assert max(run.quality for run in partition) == pytest.approx(best, abs=1e-6)


@each_optimizer
@pytest.mark.parametrize("quality", ["modularity", "cpm"])
def test_when_stable_no_move_and_no_merge_helps(detect, quality):
    cases = [build_irregular(seed) for seed in range(60)] + [
        build_planted(600, 30, 6, 0.6, 1, "real")[0],
        graphs.build_grid(20),
    ]
    for seed, graph in enumerate([*cases, graphs.build_star(700), graphs.build_cycle(300)]):
        resolution = [0.3, 1, 2.5][seed % 3] * (1 if quality == "modularity" else 0.1)
        labels = detect(graph, quality, resolution, seed, iterations=-1).labels
        members = np.eye(labels.max() + 2)[labels]  # the last community is empty
        to_community = graphs.compute_pair_values(graph, quality, resolution) @ members
        assert (to_community - to_community[np.arange(len(labels)), labels][:, None]).max() < 1e-12
        merges = members.T @ to_community
        assert (merges - np.diag(merges.diagonal())).max() < 1e-12


@each_optimizer
@pytest.mark.parametrize("quality", ["modularity", "cpm", "correlation"])
def test_labels_are_canonical_connected_and_never_worse_than_the_start(detect, quality):
    for seed in range(45):
        graph = build_irregular(seed)
        initial_labels = np.random.default_rng(seed).integers(1 + seed % 5, size=graph.n_vertices)
        for partition in (
            detect(graph, quality, seed=seed),
            detect(graph, quality, seed=seed, initial=initial_labels),
        ):
            assert_canonical(partition.labels)
            assert count_components(graph, partition.labels) == partition.n_communities
            assert partition.quality == pytest.approx(score(graph, partition.labels, quality), abs=1e-12)
        assert partition.quality >= score(graph, initial_labels, quality) - 1e-12
        assert detect(graph, quality, seed=seed + 1, initial=partition).quality >= partition.quality - 1e-12


@each_optimizer
def test_a_disconnected_start_is_split(detect, device):
    graph = Graph.from_edges(BRIDGE[0][:6], BRIDGE[1][:6], device=device)
    assert detect(graph, resolution=0, initial=[0] * 6).labels.tolist() == TRIANGLES


@each_optimizer
def test_pins(detect, device):
    graph = build_bridge(device)
    apart = detect(graph, initial=range(6), fixed=np.isin(range(6), [0, 2])).labels
    assert apart[0] != apart[2]
    same_community = detect(
        graph, resolution=4, initial=[0, 1, 2, 3, 4, 0], fixed=np.isin(range(6), [0, 5])
    ).labels
    assert same_community.tolist() == [0, 1, 2, 3, 4, 0]
    by_name = detect(
        graph, initial=dict(enumerate("abcdef")), fixed=pd.Series([True] * 6, index=range(5, -1, -1))
    )
    assert by_name.n_communities == 6


@each_optimizer
@pytest.mark.parametrize("quality", ["modularity", "correlation"])
def test_pinned_vertices_keep_their_relations(detect, quality):
    for seed in range(30):
        graph, rng = build_irregular(seed), np.random.default_rng(seed)
        initial_labels, fixed = rng.integers(4, size=graph.n_vertices), rng.random(graph.n_vertices) < 0.3
        partition = detect(graph, quality, seed=seed, initial=initial_labels, fixed=fixed)
        assert np.array_equal(
            Partition(partition.labels[fixed]).labels, Partition(initial_labels[fixed]).labels
        )
        assert partition.quality >= score(graph, initial_labels, quality) - 1e-12
        # Every component of a disconnected community has a pinned vertex.
        free = ~np.isin(partition.labels, partition.labels[fixed])
        pinned_apart = np.where(free, partition.labels, -1 - np.arange(len(free)))
        assert count_components(graph, pinned_apart) == len(set(pinned_apart))


@each_optimizer
def test_levels_are_nested_connected_and_end_in_the_labels(detect, device):
    graph, _ = build_planted(400, 20, 6, 0.3, device=device)
    partition = detect(graph)
    counts = [level.max() + 1 for level in partition.levels]
    assert len(counts) > 1
    assert counts == sorted(set(counts), reverse=True)
    assert np.array_equal(partition.levels[-1], partition.labels)
    for fine, coarse in zip(partition.levels, partition.levels[1:], strict=False):
        assert_canonical(fine)
        assert len(set(zip(fine, coarse, strict=True))) == count_components(graph, fine) == fine.max() + 1


@each_optimizer
@pytest.mark.parametrize("quality", ["modularity", "cpm"])
def test_a_requested_number_of_communities(detect, quality):
    graph, truth = build_planted(600, 50, 12, 0.2)
    assert detect(build_bridge(), quality, n_communities=2).labels.tolist() == TRIANGLES
    for count in (1, 5, 12, 30, 600):
        partition = detect(graph, quality, n_communities=count)
        assert partition.n_communities == count
        assert partition.quality == pytest.approx(score(graph, partition, quality))
    assert detect(graph, quality, n_communities=12).quality >= score(graph, truth, quality)


def test_a_number_of_communities_that_cannot_be_reached(device):
    triangles = Graph(np.kron(np.eye(4), 1 - np.eye(3)), device=device)
    with pytest.warns(
        UserWarning, match="No resolution gave 2 communities.*per component.* has 4"
    ) as records:
        assert leiden(triangles, n_communities=2).n_communities == 4
    assert records[0].filename == __file__


@pytest.mark.parametrize("quality", [name for name in QUALITIES if name not in ("modularity", "cpm")])
def test_pair_counting_qualities_reach_the_optimum_of_tiny_graphs(quality):
    partitions = np.array(graphs.enumerate_partitions(7))
    same_community = partitions[:, :, None] == partitions[:, None, :]
    index, upper, optimal_count = PAIR_INDICES[quality], np.triu(np.ones((7, 7), bool), 1), 0
    for seed in range(20):
        edges = upper & (np.random.default_rng(seed).random((7, 7)) < 0.4)
        counts = [
            (a & b & upper).sum(axis=(1, 2))
            for a in (edges, ~edges)
            for b in (same_community, ~same_community)
        ]
        best = (np.nanmin if index.lower_is_better else np.nanmax)(index(*counts))
        partition = leiden(Graph(edges | edges.T), quality, seed=seed).quality
        assert abs(partition - best) < 0.15
        optimal_count += abs(partition - best) < 1e-12
    assert optimal_count >= 15


@pytest.mark.parametrize("weights", ["none", "real"])
@pytest.mark.parametrize(
    ("size", "degree", "mixing"), [(7, 8, 0.2), (25, 8, 0.4), (100, 6, 0.1), (10, 20, 0.6)]
)
def test_the_correlation_is_at_least_that_of_the_truth(size, degree, mixing, weights):
    for seed in range(5):
        graph, truth = build_planted(200, size, degree, mixing, seed, weights)
        assert louvain(graph, "correlation", seed=seed).quality >= score(graph, truth, "correlation")


def test_user_defined_qualities(device):
    graph, _ = build_planted(120, 12, 6, 0.3, device=device)
    degrees = graph.to_scipy().sum(axis=1) + graph.to_scipy().diagonal()
    as_modularity = leiden(graph, gpucd.Quality(degrees), 1 / degrees.sum())
    assert np.array_equal(as_modularity.labels, leiden(graph).labels)
    for vertex_weights in (np.ones(120), np.full(120, 0.1)):
        as_cpm, cpm = leiden(graph, gpucd.Quality(vertex_weights)), leiden(graph, "cpm")
        assert as_cpm.quality == pytest.approx(cpm.quality, abs=1e-12)
    user_index = gpucd.PairIndex(lambda n11, n10, n01, n00: n11 / (n11 + n10 + n01) if n11 else 0)
    assert np.array_equal(louvain(graph, user_index).labels, louvain(graph, "jaccard").labels)
    assert leiden(graph, gpucd.Quality(np.zeros(120))).n_communities == count_components(graph, np.zeros(120))


@pytest.mark.parametrize("options", [{}, {"iterations": -1}, {"quality": "dice"}, {"n_communities": 7}])
def test_progress_rises_to_one(options):
    fractions = []
    leiden(build_planted(3000, 20, 8, 0.3)[0], progress=fractions.append, **options)
    assert len(fractions) > 3
    assert np.diff([0, *fractions]).min() >= -1e-12
    assert fractions[-1] == 1
    assert leiden(build_bridge(), progress=True).n_communities == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quality": "modularty"}, "quality must be one of.*Did you mean 'modularity'"),
        ({"quality": "conductance"}, "scored but not optimized"),
        ({"quality": "wallace1"}, "scored but not optimized"),
        ({"quality": "correlation", "resolution": 1}, "has no resolution"),
        ({"resolution": -1}, "resolution must be a finite number >= 0"),
        ({"resolution": np.nan}, "finite"),
        ({"resolution": [1, 2]}, "finite number"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 1.5}, "seed must be"),
        ({"iterations": 0}, "iterations must be"),
        ({"initial": [0, 1]}, "2 entries for 6 vertices"),
        ({"fixed": [True] * 6}, "Pass initial too"),
        ({"initial": TRIANGLES, "fixed": [0, 1, 2, 3, 4, 5]}, "mask"),
        ({"n_communities": 7}, r"n_communities must be an integer in \[1, 6\]"),
        ({"n_communities": 2, "resolution": 1}, "Omit resolution"),
        ({"n_communities": 2, "quality": "jaccard"}, "use a linear quality"),
        ({"quality": gpucd.Quality([1, 1, 1, -1, 1, 1])}, "negative"),
        ({"quality": gpucd.Quality([1, 1, 1, np.nan, 1, 1])}, "missing value"),
        ({"progress": "yes"}, "progress must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        leiden(build_bridge(), **options)


def test_weights_that_a_quality_rejects():
    with pytest.raises(ValueError, match="needs an unweighted graph"):
        leiden(build_bridge(weight=[2] * 6 + [1]), "jaccard")
    wide = build_bridge(weight=[1e30] + [1] * 6)
    with pytest.raises(ValueError, match="too wide a range"):
        leiden(wide, "cpm", 0.5)
    assert leiden(wide).labels[3:].tolist() == [0, 0, 0]
