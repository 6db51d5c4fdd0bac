"""Count the GPU operations of a detection on the emulator; see docs/development/gpu-costs.md."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

import gpucd
from benchmarks import inputs
from benchmarks.harness import print_table
from tests.emulator import fake_cupy
from tests.emulator.fake_cupy.machine import counters
from tests.emulator.simt.library import measure_traffic

CACHE_BYTES_PER_EDGE = 0.5  # the ratio of an H100's 50 MB L2 cache to a graph of 100M edges


class Costs(NamedTuple):
    launches: int
    operations: int
    syncs: int
    uploads: int
    # Bytes of global memory per edge.
    read: float
    written: float
    missed: float
    operation_bytes: float


def count_costs(call: Callable[[], Any], edge_count: int) -> Costs:
    counters.reset()
    with measure_traffic(int(CACHE_BYTES_PER_EDGE * edge_count)) as traffic:
        call()
    counts = counters.launches.total(), counters.operations, counters.syncs, counters.uploads
    byte_counts = traffic.read, traffic.written, traffic.missed, counters.operation_bytes
    return Costs(*counts, *(byte_count / edge_count for byte_count in byte_counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="graph files to measure in addition to the generated graphs")
    options = parser.parse_args()
    fake_cupy.install()
    graphs = {
        "128 vertices": gpucd.models.GirvanNewman(mu=0.3).sample(0, "cuda")[0],
        "planted": inputs.build_planted_graph(200_000, 100, "cuda"),
        **{path: gpucd.read_graph(path, device="cuda") for path in options.files},
    }
    rows = (
        [name, f"{graph.n_edges:,}", detect.__name__]
        + [f"{cost:,.0f}" for cost in count_costs(lambda: detect(graph), graph.n_edges)]  # noqa: B023
        for name, graph in graphs.items()
        for detect in (gpucd.louvain, gpucd.leiden)
    )
    print_table(["graph", "edges", "call", *Costs._fields], rows)


if __name__ == "__main__":
    main()
