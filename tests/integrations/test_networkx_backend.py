"""The NetworkX backend, called through NetworkX's dispatch."""

import dis
import os
import pickle
import subprocess
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import gpucd
from _gpucd_networkx import describe
from tests.emulator.host import skip_outside_ci

nx = pytest.importorskip("networkx")
backend = pytest.importorskip("gpucd.integrations.networkx")
community = nx.community
pytestmark = pytest.mark.filterwarnings("error:Note. conversions to backend graphs")
leiden_by_modularity = partial(community.leiden_communities, metric="modularity")  # NetworkX 3.7 uses CPM
parametrize_detectors = pytest.mark.parametrize(
    "detect", [community.louvain_communities, leiden_by_modularity], ids=["louvain", "leiden"]
)


@pytest.fixture(autouse=True)
def skip_if_unregistered():
    if "gpucd" not in community.leiden_communities.backends:
        skip_outside_ci("gpucd's entry points are not installed")


def create_irregular_graph(graph_type, seed):
    """Return a graph with shuffled mixed-type nodes, loops, an isolated node, and missing or zero weights."""
    rng = np.random.default_rng(seed)
    nodes = [*range(10), *"abcde", "1", (0, 1), frozenset([2]), 2.5]
    graph = graph_type()
    graph.add_nodes_from(["isolated", *(nodes[i] for i in rng.permutation(len(nodes)))])
    for u, v in rng.integers(len(nodes), size=(60, 2)):
        graph.add_edge(nodes[u], nodes[v], **[{}, {"weight": rng.random()}, {"cost": int(u % 3)}][v % 3])
    return graph


def test_networkx_test_suite_passes(tmp_path):
    report = tmp_path / "report.xml"
    modules = "networkx.algorithms.community", "networkx.generators.tests.test_community"
    # The naive greedy method does not dispatch to gpucd, and takes longer than all other tests together.
    options = "-q", "-p", "no:cacheprovider", f"--junitxml={report}", "-k", "not naive_greedy"
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *modules],
        env=os.environ | {"NETWORKX_TEST_BACKEND": "gpucd", "NETWORKX_FALLBACK_TO_NX": "True"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    cases = list(ElementTree.parse(report).iter("testcase"))
    not_passed = [skipped for case in cases for skipped in case.iter("skipped")]
    assert [skipped.attrib for skipped in not_passed if skipped.get("type") != "pytest.xfail"] == []
    assert {skipped.get("message") for skipped in not_passed} <= set(backend.EXPECTED_FAILURES.values())
    assert sum("test_leiden" in case.get("classname") and len(case) == 0 for case in cases) >= 10
    assert len(cases) - len(not_passed) > 120


@pytest.mark.skipif(not hasattr(community, "constant_potts_model"), reason="needs NetworkX 3.7")
def test_default_leiden_reaches_the_cpm_quality_of_networkx():
    for graph in nx.karate_club_graph(), nx.les_miserables_graph():
        for resolution in 0.2, 1:
            get_quality = partial(community.constant_potts_model, graph, resolution=resolution)
            detect = partial(community.leiden_communities, graph, resolution=resolution)
            actual, expected = (
                np.mean([get_quality(detect(seed=seed, backend=name)) for seed in range(5)])
                for name in ("gpucd", "networkx")
            )
            assert actual > 0.99 * expected > 0


def test_backend_info_matches_module_and_has_no_imports():
    dispatched = {name for name in nx.utils.backends._registered_algorithms if hasattr(backend, name)}
    assert set(describe()["functions"]) == dispatched == set(backend.__all__)
    assert "gpucd" in community.louvain_communities.__doc__
    source = Path(describe.__code__.co_filename).read_text()
    assert "IMPORT_NAME" not in {op.opname for op in dis.get_instructions(source)}


@pytest.mark.parametrize("graph_type", [nx.Graph, nx.MultiGraph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("weight", ["weight", "cost", None])
def test_conversion_matches_networkx(graph_type, weight):
    irregular = create_irregular_graph(graph_type, 0)
    numbered = nx.convert_node_labels_to_integers(irregular)
    reversed_graph = nx.relabel_nodes(numbered, lambda node: len(irregular) - 1 - node)
    for graph in (
        irregular,
        numbered,
        reversed_graph,
        irregular.subgraph(list(irregular)[3:]),
        numbered.subgraph([9, 2, 5, 4]),
    ):
        expected = nx.to_numpy_array(graph, weight=weight)
        if graph.is_directed():
            expected += expected.T - np.diag(expected.diagonal())
        if weight == "cost" and not nx.get_edge_attributes(graph, "cost"):
            continue
        converted = gpucd.Graph(graph, weight, "sum" if graph.is_directed() else None)
        assert converted.names.tolist() == list(graph)
        np.testing.assert_allclose(converted.to_scipy().toarray(), expected)


@pytest.mark.parametrize("graph_type", [nx.Graph, nx.MultiGraph, nx.DiGraph, nx.MultiDiGraph])
def test_modularity_matches_networkx_with_cached_graph(graph_type):
    for seed in range(3):
        graph = create_irregular_graph(graph_type, seed)
        communities = [set(list(graph)[start::3]) for start in range(3)] + [set()]
        for weight in "weight", "cost", None, "absent":
            for resolution in 0, 1, 2.5:
                actual = community.modularity(graph, iter(communities), weight, resolution, backend="gpucd")
                assert type(actual) is float
                assert actual == pytest.approx(
                    community.modularity(graph, communities, weight, resolution), abs=1e-12
                )


@pytest.mark.parametrize(
    "communities", [[{0, 1}], [{0, 1}, {1, 2}], [{0, 1}, {7}], [[0, 0], [1]], [{0, 1}, {2, 3}]]
)
def test_modularity_rejects_invalid_partition(communities):
    with pytest.raises(community.quality.NotAPartition):
        community.modularity(nx.path_graph(3), communities, backend="gpucd")


@parametrize_detectors
def test_community_quality_matches_networkx(detect):
    graph = nx.les_miserables_graph()
    actual, expected = (
        np.mean([community.modularity(graph, detector(graph, seed=seed, backend=name)) for seed in range(5)])
        for detector, name in [(detect, "gpucd"), (community.louvain_communities, "networkx")]
    )
    assert actual > expected - 0.005


@pytest.mark.parametrize("graph_type", [nx.DiGraph, nx.MultiDiGraph])
def test_directed_louvain_reaches_the_modularity_of_networkx(graph_type):
    graph = graph_type(nx.planted_partition_graph(4, 15, 0.3, 0.05, seed=0, directed=True))
    graph.add_edges_from([(0, 0), (1, 20), (1, 20)])
    actual, expected = (
        np.mean(
            [
                community.modularity(graph, community.louvain_communities(graph, seed=seed, backend=name))
                for seed in range(5)
            ]
        )
        for name in ("gpucd", "networkx")
    )
    assert actual > expected - 0.005


def test_directed_graphs_see_edits_and_keep_their_direction():
    graph, halves = nx.DiGraph([(0, 1), (1, 0), (2, 3), (1, 2)]), [{0, 1}, {2, 3}]
    for weight in 1, 7:
        graph[1][2]["weight"] = weight
        actual = community.modularity(graph, halves, backend="gpucd")
        assert actual == pytest.approx(community.modularity(graph, halves, backend="networkx"))
        assert actual != pytest.approx(
            community.modularity(nx.MultiGraph(list(graph.edges(data=True))), halves)
        )


def test_directed_leiden_follows_the_version_of_networkx():
    graph = nx.barbell_graph(3, 0).to_directed()
    if hasattr(community, "constant_potts_model"):  # NetworkX 3.7
        assert leiden_by_modularity(graph, seed=0, backend="gpucd") == [{0, 1, 2}, {3, 4, 5}]
    else:
        with pytest.raises(nx.NetworkXNotImplemented):
            community.leiden_communities(graph, backend="gpucd")
    # In NetworkX's directed CPM, merging the triangles gains 2 - 18 * resolution.
    detect = partial(backend.leiden_communities, backend.convert_from_nx(graph), metric="cpm", seed=0)
    assert [len(detect(resolution=resolution)) for resolution in (0.1, 0.12, 1.1)] == [1, 2, 6]


@parametrize_detectors
def test_communities_contain_original_nodes(detect, device):
    graph = nx.Graph([(1, 2.5), (2.5, 3), (3, 1), (10, 11)])
    result = detect(graph, seed=0, backend="gpucd", device=device)
    assert [sorted(map(repr, nodes)) for nodes in result] == [["1", "2.5", "3"], ["10", "11"]]
    assert detect(nx.Graph(), backend="gpucd") == []
    irregular = create_irregular_graph(nx.MultiGraph, 1)
    assert community.is_partition(irregular, detect(irregular, backend="gpucd", device=device))


@pytest.mark.parametrize("create_state", [int, np.random.RandomState, np.random.default_rng])
def test_seed_determines_result(create_state):
    ring = nx.cycle_graph(100)
    result = [leiden_by_modularity(ring, seed=create_state(seed), backend="gpucd") for seed in (1, 1, 2)]
    assert result[0] == result[1] != result[2]


@parametrize_detectors
def test_parallel_edges_count_as_their_sum(detect):
    simple, multigraph = nx.karate_club_graph(), nx.MultiGraph(nx.karate_club_graph())
    simple[0][31]["weight"] += 40
    multigraph.add_edge(0, 31, weight=40)
    result = detect(multigraph, seed=3, backend="gpucd")
    assert result == detect(simple, seed=3, backend="gpucd")
    assert any({0, 31} <= nodes for nodes in result)


def test_levels_nest_and_stop_at_the_threshold():
    ring = nx.cycle_graph(300)
    levels = list(community.louvain_partitions(ring, seed=0, backend="gpucd"))
    assert len(levels) > 2
    assert levels[-1] == community.louvain_communities(ring, seed=0, backend="gpucd")
    for finer, coarser in pairwise(levels):
        assert all(any(small <= large for large in coarser) for small in finer)
    gains = np.diff([community.modularity(ring, level) for level in [[{v} for v in ring], *levels]])
    for threshold in gains + 1e-9:
        expected = levels[np.argmax(gains <= threshold)]
        assert community.louvain_communities(ring, threshold=threshold, seed=0, backend="gpucd") == expected


def test_leiden_accepts_keywords_of_later_networkx_versions():
    barbell = backend.convert_from_nx(nx.barbell_graph(3, 0))
    options = {"weight": "weight", "metric": "cpm", "seed": 0, "theta": 0.01}
    counts = [len(backend.leiden_communities(barbell, resolution=r, **options)) for r in (0.1, 0.12, 1.1)]
    assert counts == [1, 2, 6]  # merging the triangles gains 1 - 9 * resolution
    for unsupported in {"theta": 0.5}, {"metric": "surprise"}:
        with pytest.raises(NotImplementedError, match=next(iter(unsupported))):
            backend.leiden_partitions(barbell, **unsupported)


@pytest.mark.parametrize(
    ("graph", "options", "reason"),
    [
        (nx.Graph([(0, 1, {"weight": -1}), (1, 2, {"weight": 5})]), {}, r"\(0, 1\) has weight -1"),
        (nx.path_graph(3), {"resolution": -1}, "resolution"),
        (nx.path_graph(3), {"weight": len}, "function"),
    ],
)
def test_unsupported_call_raises_or_falls_back(graph, options, reason):
    calls = [
        lambda **kwargs: list(community.louvain_partitions(graph, seed=0, **options, **kwargs)),
        lambda **kwargs: community.modularity(graph, iter([{0}, {1, 2}]), **options, **kwargs),
    ]
    for call in calls:
        with pytest.raises(NotImplementedError) as caught:
            call(backend="gpucd")
        with pytest.raises(NotImplementedError, match=reason):
            raise caught.value.__cause__
        with nx.config.backend_priority(algos=["gpucd"]):
            assert call() == call(backend="networkx")


def test_modified_graph_invalidates_cache():
    graph = nx.path_graph(4)
    view, halves = graph.subgraph(range(4)), [{0, 1}, {2, 3}]
    for weight in 1, 9:
        graph.add_edge(1, 2, weight=weight)
        for variant in graph, view:
            assert community.modularity(variant, halves, backend="gpucd") == pytest.approx(
                2 / (2 + weight) - 0.5
            )
    assert nx.utils.graphs_equal(pickle.loads(pickle.dumps(graph)), graph)


def test_edited_edge_attribute_is_used():
    graph, halves = nx.barbell_graph(3, 0), [{0, 1, 2}, {3, 4, 5}]
    for weight in 1, 100:
        graph[2][3]["weight"] = weight
        assert community.modularity(graph, halves, backend="gpucd") == pytest.approx(6 / (6 + weight) - 0.5)
        assert (leiden_by_modularity(graph, seed=0, backend="gpucd") == halves) == (weight == 1)


def test_deterministic_block_model_matches_networkx(device):
    arguments = [2, 0, 3], [[1, 1, 1], [1, 0, 0], [1, 0, 0]], ["e", (1, 2), 0, "b", "a"]
    actual = nx.stochastic_block_model(*arguments, backend="gpucd", device=device)
    assert type(actual) is nx.Graph
    assert nx.utils.graphs_equal(actual, nx.stochastic_block_model(*arguments))
    for generator, generator_arguments in (
        (nx.random_partition_graph, ([3, 4], 1, 0)),
        (nx.planted_partition_graph, (0, 3, 0, 1)),
    ):
        assert nx.utils.graphs_equal(
            generator(*generator_arguments, backend="gpucd"), generator(*generator_arguments)
        )


@pytest.mark.parametrize(
    ("generator", "arguments"),
    [
        (nx.stochastic_block_model, ([100, 200], [[0.2, 0.02], [0.02 + 1e-10, 0.2]])),
        (nx.random_partition_graph, ([100, 200], 0.2, 0.02)),
        (nx.planted_partition_graph, (3, 100, 0.2, 0.02)),
        (nx.gaussian_random_partition_graph, (300, 50, 10, 0.2, 0.02)),
    ],
)
def test_block_models_have_expected_densities(generator, arguments):
    graph, same_seed, other_seed = (generator(*arguments, seed=seed, backend="gpucd") for seed in (1, 1, 2))
    assert list(graph) == list(range(300))
    assert graph.edges == same_seed.edges != other_seed.edges
    blocks = np.array([block for _, block in graph.nodes(data="block")])
    assert graph.graph["partition"] == [set(np.flatnonzero(blocks == b)) for b in np.unique(blocks)]
    upper = np.triu_indices(300, 1)
    is_edge, is_internal = nx.to_numpy_array(graph)[upper], (blocks[:, None] == blocks)[upper]
    for pairs, p in (is_internal, 0.2), (~is_internal, 0.02):
        assert is_edge[pairs].mean() == pytest.approx(p, abs=5 * np.sqrt(p / pairs.sum()))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"directed": True}, NotImplementedError),
        ({"selfloops": True}, NotImplementedError),
        ({"p": [[1, 0]]}, nx.NetworkXException),
        ({"p": [[1, 0], [1, 1]]}, nx.NetworkXException),
        ({"p": [[2, 0], [0, 1]]}, nx.NetworkXException),
        ({"nodelist": [0, 1, 2, 2]}, nx.NetworkXException),
    ],
)
def test_block_model_rejects_invalid_arguments(options, error):
    with pytest.raises(error):
        nx.stochastic_block_model(**{"sizes": [2, 2], "p": np.eye(2)} | options, backend="gpucd")
