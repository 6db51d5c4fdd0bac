"""Benchmark the tables of `explain_partition` against `leiden`, and measure the HTML report.

python -m benchmarks.explaining [VERTICES]

With VERTICES, measure only the report, on a graph with that many vertices and a million edges.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpucd
from benchmarks.assessing import create_labeled_graph
from benchmarks.harness import measure_best_times, print_table, time_call


def build_attributes(truth):
    """Return a categorical attribute that follows `truth`, one of high cardinality, and a numeric one."""
    rng, n = np.random.default_rng(0), len(truth)
    columns = {"group": truth % 200, "city": rng.integers(n // 10, size=n)}
    table = pd.DataFrame({name: pd.Categorical(values) for name, values in columns.items()})
    return table.assign(age=rng.normal(40, 10, n)).rename_axis("vertex")


def add_weights(graph):
    sources, targets, _ = graph.list_edges()
    weights = np.random.default_rng(0).lognormal(size=len(sources))
    return gpucd.Graph.from_edges(sources, targets, weights, n=graph.n_vertices)


def build_tables(graph, labels, attributes):
    explanation = gpucd.explain_partition(graph, labels, attributes)
    return len(explanation.communities), len(explanation.vertices), len(explanation.links)


def generate_table_rows(repeats, edge_count):
    plain, truth = create_labeled_graph(edge_count // 10, 1000, edge_count)
    for name, graph, labels, attributes in (
        ("Leiden's labels", plain, None, None),
        ("with weights", add_weights(plain), None, None),
        ("with 3 attributes", plain, None, build_attributes(truth)),
        ("singletons", plain, np.arange(len(truth)), None),
    ):
        tables = partial(build_tables, graph, gpucd.leiden(graph) if labels is None else labels, attributes)
        community_count, _, link_count = tables()
        calls = {"leiden": partial(gpucd.leiden, graph), "tables": tables}
        leiden_seconds, seconds = measure_best_times(calls, repeats, timeout_seconds=2).values()
        counts = (f"{count:,}" for count in (graph.n_edges, community_count, link_count))
        yield name, *counts, f"{leiden_seconds:.2f}", f"{seconds:.2f}", f"{seconds / leiden_seconds:.2f}"


def measure_report_row(vertex_count, edge_count):
    graph, truth = create_labeled_graph(vertex_count, 1000, edge_count)
    explanation = gpucd.explain_partition(graph, gpucd.leiden(graph), build_attributes(truth))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "report.html")
        steps = (
            lambda: explanation.communities["p_value"],
            lambda: explanation.vertices["stability"],
            lambda: explanation.to_html(path),
        )
        times = [f"{time_call(step)[0]:.1f}" for step in steps]
        return f"{vertex_count:,}", f"{graph.n_edges:,}", *times, f"{path.stat().st_size / 1e6:.2f}"


def print_report_table(vertex_count, edge_count):
    measure_report_row(3000, 30_000)  # warm-up
    header = ["Vertices", "Edges", "p_value, s", "stability, s", "Rest of the report, s", "Size, MB"]
    print_table(header, [measure_report_row(vertex_count, edge_count)])


def run_suite(repeats, scale=1.0):
    header = ["Input", "Edges", "Communities", "Links", "leiden, s", "Tables, s", "leiden calls"]
    print_table(header, generate_table_rows(repeats, int(10_000_000 * scale)))
    print_report_table(int(100_000 * scale), int(1_000_000 * scale))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print_report_table(int(sys.argv[1]), 1_000_000)
    else:
        run_suite(3)
