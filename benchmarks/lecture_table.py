"""Reproduce the table of Miasnikof's lecture at full size: about 10,000 vertices, 200 clusters, 50M edges.

python -m benchmarks.lecture_table

The inter-cluster density is 1 and the intra-cluster density varies. The lecture omits the cluster sizes;
here they are evenly spaced from 1 to about 100, and singletons have density 0. Requires about 4 GB of memory.
"""

import sys

import numpy as np

import gpucd
from benchmarks.harness import print_table

CLUSTER_COUNT = 200
METRICS = "density", "mean_intra", "mean_inter", "conductance", "modularity"
# The edge of a two-vertex cluster changes the mean intra-cluster density by 0.005.
TOLERANCES = 0.0002, 0.02, 1e-12, 0.0005, 0.0002
# Intra-cluster density in percent: (vertex count, edge count, *METRICS) as published in the lecture.
PUBLISHED_VALUES = {
    0: (10_048, 50_142_500, 0.9934, 0.0000, 1, 1.0000, -0.0067),
    25: (9_725, 47_052_100, 0.9951, 0.2640, 1, 0.9974, -0.0050),
    50: (10_374, 53_631_600, 0.9968, 0.4995, 1, 0.9952, -0.0033),
    75: (9_490, 44_950_500, 0.9983, 0.7523, 1, 0.9922, -0.0018),
    100: (9_700, 47_040_200, 1.0000, 0.9900, 1, 0.9899, -0.0001),
}


def compute_cluster_sizes(vertex_count):
    """Return two of each size from 1 to 100, with the middle sizes adjusted to sum to `vertex_count`."""
    sizes = np.arange(CLUSTER_COUNT) // 2 + 1
    remainder = vertex_count - sizes.sum()
    np.add.at(sizes, 20 + np.arange(abs(remainder)) % (CLUSTER_COUNT - 40), np.sign(remainder))
    return sizes


def build_graph(vertex_count, intra_density, rng):
    sizes = compute_cluster_sizes(vertex_count)
    adjacency = np.ones((vertex_count, vertex_count), bool)
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        upper_triangle = np.triu(rng.random((size, size)) < intra_density, 1)
        adjacency[end - size : end, end - size : end] = upper_triangle | upper_triangle.T
    return gpucd.Graph(adjacency), np.repeat(np.arange(CLUSTER_COUNT), sizes)


def compute_row(percent, rng):
    vertex_count, edge_count, *expected = PUBLISHED_VALUES[percent]
    graph, labels = build_graph(vertex_count, percent / 100, rng)
    result = gpucd.assess(graph, labels, fitted=False, shuffles=35, null_graphs=0, singletons="zero")
    actual = [getattr(result, name) for name in METRICS]
    is_match = np.allclose(actual, expected, rtol=0, atol=TOLERANCES) and not result.significant
    cells = (
        f"{actual_value:.4f} ({expected_value:.4f})"
        for actual_value, expected_value in zip(actual, expected, strict=True)
    )
    return (
        f"{percent}%",
        f"{vertex_count:,}",
        f"{graph.n_edges:,} ({edge_count:,})",
        *cells,
        "yes" if is_match else "NO",
    )


def main():
    rng = np.random.default_rng(0)
    rows = [compute_row(percent, rng) for percent in PUBLISHED_VALUES]
    print("The lecture's values are in parentheses.")
    print_table(["Intra-cluster density", "Vertices", "Edges", *METRICS, "Matches"], rows)
    return int(any(row[-1] != "yes" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
