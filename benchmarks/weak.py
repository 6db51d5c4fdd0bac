"""Compare default `leiden` with igraph's on graphs whose communities are weak or absent."""

import random
from collections.abc import Iterator
from functools import partial

import numpy as np

import gpucd
from benchmarks import inputs
from benchmarks.detection import compute_modularity
from benchmarks.harness import print_table, time_call

VERTEX_COUNT, DEGREE = 20_000, 10
BLOCK_COUNTS = (2, 4, 10, 20, 40)
MIXING_STEP = 0.04


def sample_planted(block_count: int, mixing: float, seed: int) -> tuple[gpucd.Graph, gpucd.Partition]:
    size = VERTEX_COUNT // block_count
    probabilities = DEGREE * (1 - mixing) / (size - 1), DEGREE * mixing / (VERTEX_COUNT - size)
    return gpucd.models.PlantedPartition([size] * block_count, *probabilities).sample(seed, "cpu")


def compare_with_igraph(graph: gpucd.Graph, seed: int) -> tuple[float, float, float]:
    """Return the lead in modularity over igraph, and the seconds of gpucd and of igraph."""
    edges, peer_graph = graph.to_scipy().tocoo(), graph.to_igraph()
    random.seed(seed)
    peer_seconds, clustering = time_call(partial(peer_graph.community_leiden, "modularity", n_iterations=2))
    seconds, partition = time_call(partial(gpucd.leiden, graph, seed=seed))
    lead = compute_modularity(edges, partition.labels) - compute_modularity(edges, clustering.membership)
    return lead, seconds, peer_seconds


def format_row(name: str, graphs: Iterator[gpucd.Graph]) -> list[str]:
    leads, seconds, peer_seconds = np.array(
        [compare_with_igraph(graph, seed) for seed, graph in enumerate(graphs)]
    ).T
    cells = [f"{statistic(leads):+.4f}" for statistic in (np.min, np.mean, np.max)]
    return [name, str(len(leads)), *cells, f"{peer_seconds.sum() / seconds.sum():.1f}x"]


def run_suite(repeats: int) -> None:
    def generate_rows() -> Iterator[list[str]]:
        for count in BLOCK_COUNTS:
            mixings = np.arange(MIXING_STEP, 1 - 1 / count, MIXING_STEP).repeat(repeats)
            graphs = (sample_planted(count, mixing, seed)[0] for seed, mixing in enumerate(mixings))
            yield format_row(f"{count} blocks", graphs)
        models = [gpucd.models.ErdosRenyi(VERTEX_COUNT, degree / VERTEX_COUNT) for degree in (3, 5, 10, 30)]
        yield format_row(
            "Erdős-Rényi", (model.sample(seed, "cpu")[0] for model in models for seed in range(repeats))
        )
        yield format_row("R-MAT", map(inputs.build_rmat_graph, (50_000, 200_000, 1_000_000)))

    gpucd.leiden(sample_planted(2, 0.4, 0)[0])  # warm-up
    print_table(["graphs", "count", "Q - igraph, least", "mean", "most", "speed vs igraph"], generate_rows())
