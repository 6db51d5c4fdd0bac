"""Time the plots of communities on graphs of about a million edges, and measure their files."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpucd
from benchmarks import inputs
from benchmarks.harness import print_table, time_call
from gpucd import plots
from gpucd.benchmark.inputs import create_mesh_graph

EDGE_COUNT = 10**6


def measure_plot(draw: Callable[[], Any]) -> list[str]:
    """Return the seconds to draw and to save a PNG file, and the megabytes of the PNG and SVG files."""
    from matplotlib import pyplot

    png, svg = io.BytesIO(), io.BytesIO()
    draw_seconds, ax = time_call(draw)
    save_seconds, _ = time_call(partial(ax.figure.savefig, png, format="png"))
    ax.figure.savefig(svg, format="svg")
    pyplot.close(ax.figure)
    return [f"{value:.2f}" for value in (draw_seconds, save_seconds, png.tell() / 1e6, svg.tell() / 1e6)]


def generate_rows() -> Iterator[list[str]]:
    planted, mesh = inputs.build_planted_graph(EDGE_COUNT, 1000), create_mesh_graph(EDGE_COUNT)
    partition = gpucd.leiden(planted)
    cases = {
        "planted": (planted, partition),
        "100,000 cliques": gpucd.models.RingOfCliques(EDGE_COUNT // 10, 5).sample(0),
        "grid, one community": (mesh, np.zeros(mesh.n_vertices, int)),
    }
    for name, (graph, labels) in cases.items():
        for function in (plots.draw_communities, plots.draw_community_graph):
            yield [name, function.__name__, *measure_plot(partial(function, graph, labels))]
    positions = np.random.default_rng(0).random((planted.n_vertices, 2))
    draw = partial(plots.draw_communities, planted, partition, positions)
    yield ["planted, random positions", "draw_communities", *measure_plot(draw)]
    profile = gpucd.resolution_profile(inputs.build_planted_graph(EDGE_COUNT, 25), repeats=1)
    yield ["planted, size 25", "draw_cluster_tree", *measure_plot(partial(plots.draw_cluster_tree, profile))]


def run_suite(repeats: int) -> None:
    import matplotlib

    matplotlib.use("agg")
    measure_plot(partial(plots.draw_communities, *gpucd.models.RingOfCliques(4, 8).sample(0)))  # warm-up
    print_table(["graph", "plot", "draw (s)", "save (s)", "PNG (MB)", "SVG (MB)"], generate_rows())
