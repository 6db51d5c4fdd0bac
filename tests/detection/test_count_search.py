"""The search for a requested number of communities."""

import numpy as np
import pytest
from scipy.sparse import block_diag
from typer.testing import CliRunner

from gpucd import Graph, Quality, leiden, louvain, read_labels, score
from gpucd.cli import app
from gpucd.integrations.sklearn import Leiden
from tests.graphs import BRIDGE, build_bridge, build_clique, build_planted

TINY_WARNING = "Tiny components .* do not count"


def add_cliques(graph, sizes, device="cpu"):
    return Graph(block_diag([part.to_scipy() for part in (graph, *map(build_clique, sizes))]), device=device)


@pytest.mark.parametrize("detect", [leiden, louvain])
@pytest.mark.parametrize("quality", ["modularity", "cpm"])
@pytest.mark.parametrize("sizes", [[1, 1, 1], [2], [20, 5, 3, 2, 2, 1], [1] * 1500])
def test_tiny_components_do_not_count(detect, quality, sizes):
    blocks, truth = build_planted(1000, 250, 20, 0.1)
    graph = add_cliques(blocks, sizes)
    with pytest.warns(UserWarning, match=TINY_WARNING):
        partition = detect(graph, quality, n_communities=4)
    assert partition.sizes.tolist() == [250] * 4 + sizes
    assert len(set(zip(partition.labels, truth, strict=False))) == 4
    assert partition.quality == pytest.approx(score(graph, partition, quality))


def test_an_unused_vertex_id_does_not_count(device):
    graph = Graph.from_edges(*(np.array(BRIDGE) + 1), device=device)
    with pytest.warns(UserWarning, match="has 3 communities. " + TINY_WARNING):
        assert leiden(graph, n_communities=2).labels.tolist() == [2, 0, 0, 0, 1, 1, 1]
    with pytest.warns(UserWarning, match=TINY_WARNING):
        assert leiden(add_cliques(build_bridge(), [2], device), n_communities=2).sizes.tolist() == [3, 3, 2]


def test_components_count_if_they_are_comparable_in_size_needed_or_pinned():
    assert leiden(add_cliques(build_clique(60), [12]), n_communities=2).sizes.tolist() == [60, 12]
    assert leiden(build_bridge(n=9), n_communities=9).n_communities == 9
    assert leiden(np.zeros((4, 4)), n_communities=4).n_communities == 4
    assert leiden(np.zeros((0, 0)), n_communities=0).n_communities == 0
    pinned = leiden(build_bridge(n=7), n_communities=3, initial=np.arange(7), fixed=np.arange(7) == 6)
    assert pinned.sizes.tolist() == [3, 3, 1]


def test_the_estimator_and_the_command_do_not_count_tiny_components(tmp_path):
    with pytest.warns(UserWarning, match=TINY_WARNING):
        labels = Leiden(n_clusters=2, affinity="precomputed").fit_predict(build_bridge(n=7).to_scipy())
    assert labels.tolist() == [0, 0, 0, 1, 1, 1, 2]
    edges, output = tmp_path / "edges.txt", tmp_path / "labels.csv"
    np.savetxt(edges, [*np.transpose(BRIDGE), (6, 7)], "%d")
    result = CliRunner().invoke(app, ["detect", str(edges), "--n-communities", "2", "-o", str(output)])
    assert "Tiny components" in result.stderr
    assert read_labels(output).sizes.tolist() == [3, 3, 2]


def test_merges_with_real_vertex_weights(device, monkeypatch):
    """The vertex weights need 64 bits, and the edge weights 32."""
    monkeypatch.setattr("gpucd.detection.count_search.starts_warm", lambda *_: [True])
    graph = Graph.from_edges(range(59), range(1, 60), device=device)
    quality = Quality(np.random.default_rng(0).random(60))
    assert leiden(graph, quality, n_communities=3).n_communities == 3
