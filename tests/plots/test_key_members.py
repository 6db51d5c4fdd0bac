"""The selection of the members that label a community."""

import networkx as nx
import numpy as np
import pytest

import gpucd
from gpucd._metrics import find_key_members, split_strengths


def list_key_members(graph, partition):
    with graph.backend.activate():
        strengths = split_strengths(graph, graph.backend.to_device(partition.labels))[0]
    return np.hstack(find_key_members(graph, partition, strengths)).tolist()


@pytest.mark.parametrize("weight", [None, "weight"])
def test_key_members_match_networkx(device, weight):
    rng = np.random.default_rng(0)
    reference = nx.gnm_random_graph(60, 300, seed=0)
    nx.set_edge_attributes(reference, {edge: rng.integers(1, 4) / 10 for edge in reference.edges}, "weight")
    with_loop = reference.copy()
    with_loop.add_edge(59, 59, weight=100)
    graph = gpucd.Graph(with_loop, weight, device=device)
    partition = gpucd.Partition(rng.geometric(0.3, 60))
    expected = []
    for community in range(partition.n_communities):
        members = np.flatnonzero(partition.labels == community).tolist()
        strengths = reference.subgraph(members).degree(weight=weight)
        expected.append([*sorted(members, key=lambda v: -round(strengths[v], 6)), *[-1] * 4][:5])
    assert list_key_members(graph, partition) == expected


def test_key_members_without_edges(device):
    graph = gpucd.Graph.from_edges([0], [0], n=3, device=device)
    assert list_key_members(graph, gpucd.Partition([0, 1, 0])) == [[0, 2, -1, -1, -1], [1, -1, -1, -1, -1]]
