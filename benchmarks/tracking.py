"""Measure the id retention, events and time of `track_communities`, and the time of `match_labels`."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

import gpucd
from benchmarks import inputs
from benchmarks.harness import measure_best_times, print_table, time_call
from benchmarks.scenarios import plant_events, summarize_events

SAMPLE_COUNT, SAMPLE_FRACTION, SCENARIO_SEEDS = 6, 0.8, 10
SCENARIOS = {
    "10 blocks of 60": {},
    "mixing 0.45": {"mixing": 0.45},
    "40% turnover": {"turnover": 0.4},
    "1:9 split": {"parts": (1, 9), "size": 30},
    "three-way events": {"parts": (1, 1, 1)},
    "100 blocks of 30": {"block_count": 100, "size": 30, "degree": 12},
    "directed": {"directed": True},
    "bipartite": {"bipartite": True},
}


def sample_edges(graph: gpucd.Graph, seed: int) -> gpucd.Graph:
    """Return a random fraction of the edges, and the vertices that they touch."""
    sources, targets, _ = graph.list_edges()
    is_kept = np.random.default_rng(seed).random(len(sources)) < SAMPLE_FRACTION
    sources, targets = sources[is_kept], targets[is_kept]
    return gpucd.Graph.from_edges(sources, targets, vertices=np.union1d(sources, targets))


def measure_retention(name: str, graph: gpucd.Graph) -> list[str]:
    samples = [sample_edges(graph, seed) for seed in range(SAMPLE_COUNT)]
    tracking, cold = gpucd.track_communities(samples), gpucd.detect_many(samples)
    matched = [
        gpucd.match_labels(current, previous).sub(previous.to_series()).dropna().eq(0).mean()
        for previous, current in pairwise(cold)
    ]
    retentions = tracking.snapshots["retention"]
    loss = np.mean([partition.quality for partition in cold]) - tracking.snapshots["quality"].mean()
    cells = [f"{value:.1%}" for value in (retentions.mean(), retentions.min(), np.mean(matched))]
    return [name, *cells, f"{loss:.4f}", str(len(tracking.events))]


def measure_events() -> Iterator[list[str]]:
    for name, options in SCENARIOS.items():
        found_count = planted_count = reported_count = 0
        for seed in range(SCENARIO_SEEDS):
            graphs, planted = plant_events(seed, **options)
            reported = summarize_events(gpucd.track_communities(graphs, seed=seed))
            found_count += len(set(planted) & set(reported))
            planted_count, reported_count = planted_count + len(planted), reported_count + len(reported)
        yield [name, f"{found_count} of {planted_count}", str(reported_count - found_count)]


def measure_times(size: int, repeats: int, includes_peer: bool) -> list[str]:
    graphs, _ = plant_events(0, block_count=20, size=size, mixing=0.3, turnover=0.05)
    functions = {
        "tracking": partial(gpucd.track_communities, graphs),
        "cold": lambda: [gpucd.leiden(graph) for graph in graphs],
    }
    seconds, peer_cell = measure_best_times(functions, repeats, 4), ""
    if includes_peer:
        import leidenalg

        arguments = [graph.to_igraph() for graph in graphs], leidenalg.ModularityVertexPartition
        peer_seconds, _ = time_call(
            partial(leidenalg.find_partition_temporal, *arguments, vertex_id_attr="name", seed=0)
        )
        peer_cell = f"{peer_seconds / seconds['tracking']:.0f}x"
    cells = f"{seconds['tracking']:.2f}", f"{seconds['tracking'] / seconds['cold']:.1f}", peer_cell
    return [f"{len(graphs)} x {graphs[0].n_edges:,}", *cells]


def measure_matching(noise: float) -> list[str]:
    rng = np.random.default_rng(0)
    previous, random_labels = rng.integers(200_000, size=(2, 1_000_000))
    current = np.where(rng.random(len(previous)) < noise, random_labels, previous)
    return [f"{noise:.0%}", f"{time_call(partial(gpucd.match_labels, current, previous))[0]:.1f}"]


def run_suite(repeats: int) -> None:
    graphs = {
        "LFR, mu 0.3": gpucd.models.LFR(10_000, 15, 100, 2.5, 1.5, 30, 300, 0.3).sample(0, "cpu")[0],
        "nearest neighbors": inputs.build_knn_graph(10_000),
    }
    print_table(
        ["80% samples of", "ids kept", "worst pair", "by matching cold runs", "Q lost", "events"],
        (measure_retention(name, graph) for name, graph in graphs.items()),
    )
    print_table(["scenario", "planted events found", "other events"], measure_events())
    print_table(
        ["edges", "seconds", "in cold runs", "speed vs leidenalg"],
        (measure_times(size, repeats, size <= 150) for size in (150, 6000)),
    )
    print_table(["random labels among 1M", "match_labels, seconds"], map(measure_matching, (0.3, 1.0)))
