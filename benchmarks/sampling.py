"""Benchmark sampling random graph models, including construction of the Graph."""

import random
import tracemalloc
from functools import partial

import numpy as np

from benchmarks.harness import measure_best_times, print_table, time_call
from gpucd import models
from gpucd._backend.threads import get_thread_count
from gpucd.benchmark.inputs import (
    DEGREE,
    MIXING,
    compute_block_parameters,
    create_lfr_model,
    create_splsbm_model,
)


def generate_networkit_lfr(vertex_count: int) -> object:
    import networkit

    networkit.setNumberOfThreads(get_thread_count())
    generator = networkit.generators.LFRGenerator(vertex_count)
    generator.generatePowerlawDegreeSequence(DEGREE, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(50, 100, -1)
    generator.setMu(MIXING)
    return generator.generate()


def run_suite(repeats: int, scale: float = 1) -> None:
    import igraph

    def measure_row(name, run_gpucd, peer, run_peer, target_speedup):
        run_gpucd()
        gpucd_seconds, peer_seconds = measure_best_times(
            {"gpucd": run_gpucd, peer: run_peer}, repeats
        ).values()
        return (
            name,
            f"{gpucd_seconds:.4f}",
            peer,
            f"{peer_seconds:.4f}",
            f"{peer_seconds / gpucd_seconds:.1f}x",
            target_speedup,
        )

    def measure_sbm_row(edge_count, block_count, target_speedup):
        sizes, probabilities = compute_block_parameters(edge_count, block_count)
        run_peer = partial(igraph.Graph.SBM, probabilities.tolist(), sizes)
        name = f"SBM, {edge_count:,.0f} edges, {block_count} blocks"
        return measure_row(
            name,
            lambda: models.SBM(sizes, probabilities).sample(0, "cpu"),
            "igraph",
            run_peer,
            target_speedup,
        )

    def measure_lfr_row(edge_count, target_speedup):
        run_peer = partial(generate_networkit_lfr, create_lfr_model(edge_count).n)
        return measure_row(
            f"LFR, {edge_count:,.0f} edges",
            lambda: create_lfr_model(edge_count).sample(0, "cpu"),
            "NetworKit",
            run_peer,
            target_speedup,
        )

    def measure_abcd_row(edge_count):
        n = create_lfr_model(edge_count).n

        def sample_abcd():  # degrees of 10 to 50 have a mean of 19.6, and LFR's of 20
            return models.ABCD(round(n * DEGREE / 19.6), 2, 10, 50, 1, 50, 100, MIXING).sample(0, "cpu")

        name = f"ABCD, {sample_abcd()[0].n_edges:,} edges"
        return measure_row(
            name, sample_abcd, "gpucd's LFR", lambda: create_lfr_model(edge_count).sample(0, "cpu"), "1x"
        )

    def generate_rows():
        yield measure_sbm_row(5e6 * scale, 100, "4x")
        yield measure_sbm_row(5e6 * scale, 10, "4x")
        yield measure_sbm_row(1e4, 10, "")
        yield measure_lfr_row(2e6 * scale, "10x")
        yield measure_lfr_row(1e4, "")
        yield measure_abcd_row(2e6 * scale)
        yield measure_abcd_row(1e4)
        graph_count, probabilities = (
            int(10_000 * scale),
            np.where(np.eye(4), 16 / 31 * (1 - MIXING), MIXING / 6).tolist(),
        )
        yield measure_row(
            f"{graph_count:,} Girvan-Newman graphs",
            lambda: models.GirvanNewman(MIXING).sample_many(graph_count, 0, "cpu"),
            "igraph",
            lambda: [igraph.Graph.SBM(probabilities, [32] * 4) for _ in range(graph_count)],
            "",
        )

    igraph.set_random_number_generator(None)  # igraph's built-in generator is faster than Python's
    try:
        print_table(["Model", "gpucd (s)", "Peer", "Peer (s)", "Speedup", "Target"], generate_rows())
    finally:
        igraph.set_random_number_generator(random)

    tracemalloc.start()  # traces every array, because compiled code allocates nothing
    seconds, (graph, ground_truth) = time_call(lambda: create_splsbm_model(1e8 * scale).sample(0, "cpu"))
    peak_bytes, csr_bytes = (
        tracemalloc.get_traced_memory()[1],
        graph.csr.indptr.nbytes + graph.csr.indices.nbytes,
    )
    tracemalloc.stop()
    name = (
        f"SPLSBM, {len(ground_truth):,} vertices, {ground_truth.n_communities:,} communities, "
        f"{graph.n_edges:,} edges"
    )
    print_table(
        ["Model", "gpucd (s)", "Peak (MB)", "Peak / CSR", "Target"],
        [
            (
                name,
                f"{seconds:.2f}",
                f"{peak_bytes / 1e6:,.0f}",
                f"{peak_bytes / csr_bytes:.2f}x",
                "at most 3x",
            )
        ],
    )
