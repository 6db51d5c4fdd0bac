"""A quality that is defined and registered in one place works through every interface."""

import numpy as np
import pytest
from typer.testing import CliRunner

import gpucd
from gpucd._engine import Objective
from gpucd.cli import app
from gpucd.qualities import QualityFunction
from gpucd.qualities.registry import QUALITIES
from tests.graphs import TRIANGLES, build_bridge


class EdgeSurplus(QualityFunction):
    """The internal edges of an unweighted graph minus `resolution` (by default 0.5) per internal pair."""

    name = "edge_surplus"

    def prepare(self):
        self.batch = self.batch.unit_weight_batch
        self.resolutions = np.nan_to_num(self.resolutions, nan=0.5)

    def linearize(self, solution=None):
        return Objective(self.batch, self.resolutions)

    def evaluate(self, solution):
        return solution.compute_objective(self.resolutions)


@pytest.fixture(autouse=True)
def register_edge_surplus(monkeypatch):
    monkeypatch.setitem(QUALITIES, "edge_surplus", EdgeSurplus())


def test_detection_and_scoring(device):
    graph = build_bridge(device)
    partition = gpucd.leiden(graph, "edge_surplus")
    assert (partition.levels[-1].tolist(), partition.quality) == (TRIANGLES, 3)
    assert gpucd.score(graph, [0] * 6, "edge_surplus", 0.25) == 7 - 15 / 4
    assert gpucd.louvain(graph, "edge_surplus", n_communities=1).n_communities == 1


def test_profiles_and_sweeps():
    profile = gpucd.resolution_profile(build_bridge(), [0.0625, 0.5, 2], "edge_surplus")
    assert profile.table["n_communities"].tolist() == [1, 2, 6]
    table = gpucd.sweep(gpucd.models.RingOfCliques(4, 5), gpucd.Method(quality="edge_surplus"), repeats=2)
    assert table[["correlation", "quality", "truth_quality"]].to_numpy().tolist() == [[1, 20, 20]] * 2


def test_the_command_line(tmp_path):
    gpucd.write_graph(build_bridge(), tmp_path / "graph.csv")
    paths = [str(tmp_path / "graph.csv"), "-o", str(tmp_path / "labels.csv")]
    assert (
        "edge_surplus 3.0" in CliRunner().invoke(app, ["detect", *paths, "--quality", "edge_surplus"]).stdout
    )
