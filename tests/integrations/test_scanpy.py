"""The scanpy adapter on a real AnnData, compared with scanpy's implementation."""

import inspect
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpucd
from benchmarks import integrating
from gpucd.integrations.scanpy import leiden

with pytest.MonkeyPatch.context() as patch:
    patch.setitem(sys.modules, "cupy", None)  # AnnData imports submodules that the fake CuPy lacks
    sc = pytest.importorskip("scanpy")
igraph = pytest.importorskip("igraph")
adjusted_rand_score = pytest.importorskip("sklearn.metrics").adjusted_rand_score


@pytest.fixture(scope="module")
def base_adata():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(12), 20))
    cells = sc.AnnData((10 * np.eye(12)[truth] + rng.normal(size=(240, 12))).astype(np.float32))
    cells.obs["truth"] = pd.Categorical(truth.astype(str))
    # The Gaussian kernel, because UMAP's takes many seconds to import.
    sc.pp.neighbors(cells, 10, method="gauss")
    sc.pp.neighbors(cells, 40, method="gauss", key_added="wide")
    return cells


@pytest.fixture
def adata(base_adata):
    return base_adata.copy()


def compute_scanpy_modularity(matrix, column, resolution=1, use_weights=True):
    graph = sc._utils.get_igraph_from_adjacency(matrix, directed=False)
    return graph.modularity(column.cat.codes.tolist(), "weight" if use_weights else None, resolution)


def test_defaults_match_scanpy():
    actual, expected = (inspect.signature(function).parameters for function in (leiden, sc.tl.leiden))
    excluded = {"partition_type", "flavor", "n_jobs"}
    if "out" in expected:  # scanpy 1.13 has placeholders for the same defaults
        excluded |= {"key_added", "directed"}
    for name in set(expected) - excluded:
        assert actual[name].default == expected[name].default


def test_default_keys_follow_the_neighbors_settings(adata):
    expected = leiden(adata, obsp="wide_connectivities", copy=True).uns["leiden"]
    adata.uns["neighbors"]["connectivities_key"] = "wide_connectivities"
    for neighbors_key in None, "neighbors":
        assert leiden(adata, key_added=None, neighbors_key=neighbors_key, copy=True).uns["leiden"] == expected


@pytest.mark.skipif("out" not in inspect.signature(sc.tl.leiden).parameters, reason="needs scanpy 1.13")
def test_accessors_match_scanpy(adata):
    from anndata.acc import A

    for use, out in (A.obsp["wide_connectivities"], A.obs["a"]), ("obsp.wide_connectivities", "obs.b"):
        expected = sc.tl.leiden(adata, flavor="igraph", n_iterations=2, use=use, out=True)
        assert adjusted_rand_score(leiden(adata, use=use, out=True), expected) == 1
        leiden(adata, use=use, out=out)
    assert list(adata.obs) == ["truth", "a", "b"]
    assert adata.uns["a"] == leiden(adata, obsp="wide_connectivities", copy=True).uns["leiden"]
    for options in {"out": A.var["a"]}, {"use": A.obsm["a"]}, {"use": A.varp["a"]}:
        with pytest.raises(ValueError, match="must select a key"):
            leiden(adata, **options)


def test_results_match_scanpy(adata, device):
    original = adata.obsp["connectivities"].copy()
    expected = sc.tl.leiden(adata, flavor="igraph", n_iterations=2, copy=True)
    assert leiden(adata, flavor="igraph", n_iterations=2, device=device) is None
    actual = adata.obs["leiden"]
    assert adjusted_rand_score(actual, expected.obs["leiden"]) == 1
    pd.testing.assert_index_equal(actual.cat.categories, expected.obs["leiden"].cat.categories)
    assert list(actual.cat.categories) == [str(index) for index in range(12)]
    assert adata.uns["leiden"]["params"] == expected.uns["leiden"]["params"]
    assert adata.uns["leiden"]["modularity"] == pytest.approx(compute_scanpy_modularity(original, actual))
    assert np.array_equal(adata.obsp["connectivities"].indices, original.indices)
    adata.obs.loc["0", "leiden"] = "1"  # the column must be writable


def test_results_can_be_saved(adata, tmp_path):
    leiden(adata, np.array([0.5, 1]), rng=np.random.default_rng(0))
    with pytest.importorskip("anndata").settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(tmp_path / "cells.h5ad")
    loaded = sc.read_h5ad(tmp_path / "cells.h5ad")
    assert loaded.obs["leiden_0.5"].tolist() == adata.obs["leiden_0.5"].tolist()
    assert loaded.uns["leiden_1.0"] == adata.uns["leiden_1.0"]


def test_batch_matches_single_calls(adata):
    leiden(adata, [1, 30], random_state=np.random.RandomState(5))
    leiden(adata, (1, 30), random_state=np.random.RandomState(5), key_added=["coarse", "fine"])
    for resolution, key in (1, "coarse"), (30, "fine"):
        single = leiden(adata, resolution, random_state=np.random.RandomState(5), copy=True)
        assert single.obs["leiden"].equals(adata.obs[f"leiden_{resolution}"])
        assert single.obs["leiden"].equals(adata.obs[key])
        assert single.uns["leiden"] == adata.uns[key]
    assert adata.obs["fine"].nunique() > adata.obs["coarse"].nunique()
    assert "leiden" not in adata.obs


def test_restrict_to_matches_scanpy(adata):
    options = {
        "restrict_to": ("truth", ["10", "2"]),
        "resolution": 0.3,
        "flavor": "igraph",
        "n_iterations": 2,
    }
    expected = sc.tl.leiden(adata, copy=True, **options).obs["leiden_R"]
    leiden(adata, **options)
    actual, outside = adata.obs["leiden_R"], ~adata.obs["truth"].isin(["10", "2"])
    assert list(actual.cat.categories) == list(expected.cat.categories)
    assert adjusted_rand_score(actual, expected) == 1
    assert actual[outside].tolist() == adata.obs["truth"][outside].tolist()


def test_adjacency_arguments_are_equivalent(adata):
    wide = adata.obsp["wide_connectivities"]
    expected = gpucd.leiden(wide, resolution=20, iterations=-1).labels
    for options in {"neighbors_key": "wide"}, {"obsp": "wide_connectivities"}, {"adjacency": wide.toarray()}:
        leiden(adata, 20, **options)
        assert np.array_equal(adata.obs["leiden"].cat.codes, expected)


@pytest.mark.parametrize("use_weights", [True, False])
@pytest.mark.parametrize("is_symmetric", [True, False])
def test_loops_and_asymmetry_count_as_in_scanpy(adata, use_weights, is_symmetric):
    matrix = sparse.random(240, 240, 0.03, "csr", random_state=0)
    matrix = (matrix + matrix.T if is_symmetric else matrix) + sparse.identity(240)
    leiden(adata, 2, adjacency=matrix, use_weights=use_weights)
    expected = compute_scanpy_modularity(matrix, adata.obs["leiden"], 2, use_weights)
    assert adata.uns["leiden"]["modularity"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"obsp": "connectivities", "neighbors_key": "wide"}, ValueError, "not both"),
        ({"obsp": "absent"}, KeyError, "pp.neighbors"),
        ({"neighbors_key": "absent"}, KeyError, "pp.neighbors"),
        ({"adjacency": np.eye(3)}, ValueError, r"shape \(240, 240\); got shape \(3, 3\)"),
        ({"adjacency": -np.ones((240, 240))}, ValueError, "non-negative"),
        ({"restrict_to": ("truth", [1])}, ValueError, "strings"),
        ({"restrict_to": ("truth", ["99"])}, ValueError, "'99' is not a category"),
        ({"resolution": [1, 1]}, ValueError, "unique key"),
        ({"resolution": [1, -1]}, ValueError, "resolution"),
        ({"objective_function": "CPM"}, TypeError, "objective_function"),
        ({"flavor": "vanilla"}, ValueError, "flavor"),
    ],
)
def test_invalid_call_does_not_modify_adata(adata, options, error, message):
    with pytest.raises(error, match=message):
        leiden(adata, **options)
    assert list(adata.obs) == ["truth"]
    assert set(adata.uns) == {"neighbors", "wide"}


def test_only_asymmetry_is_retried_with_symmetrize(adata, monkeypatch):
    graph_type = Mock(wraps=gpucd.Graph)
    monkeypatch.setattr("gpucd.integrations.scanpy.Graph", graph_type)
    with pytest.raises(ValueError, match="non-negative"):
        leiden(adata, adjacency=-np.ones((240, 240)))
    assert graph_type.call_count == 1


def test_benchmark_runs(capsys):
    if "gpucd" not in pytest.importorskip("networkx").community.modularity.backends:
        pytest.skip("gpucd's entry points are not installed")
    integrating.run_suite(1, scale=0.005)
    output = capsys.readouterr().out
    assert output.count("| 15x |") == output.count("| 5x |") == 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_keys_omit_rounding_errors(base_adata, dtype):
    result = leiden(base_adata, np.arange(0.1, 1.05, 0.1, dtype=dtype), copy=True)
    assert list(result.obs.filter(like="leiden")) == [f"leiden_{tenths / 10}" for tenths in range(1, 11)]


def compute_internal_fractions(matrix, column):
    weights, labels = matrix.toarray(), column.to_numpy()
    return (weights * (labels[:, None] == labels)).sum(axis=1) / weights.sum(axis=1)


def test_confidence_columns_follow_each_key_and_copy(adata, tmp_path):
    original_columns, matrix = list(adata.obs), adata.obsp["connectivities"]
    options = {"key_added": ["coarse", "fine"], "random_state": 3}
    result = leiden(adata, [1, 12], confidence=True, copy=True, **options)
    assert list(adata.obs) == original_columns
    for key, resolution in ("coarse", 1), ("fine", 12):
        expected = compute_internal_fractions(matrix, result.obs[key])
        np.testing.assert_allclose(result.obs[f"{key}_internal_fraction"], expected, rtol=1e-5)
        partition = gpucd.leiden(matrix, resolution=resolution, seed=3, iterations=-1)
        stabilities = gpucd.explain_partition(matrix, partition, seed=3).vertices["stability"]
        np.testing.assert_allclose(result.obs[f"{key}_stability"], stabilities)
    assert result.obs["fine_stability"].mean() < result.obs["coarse_stability"].mean()

    result.write_h5ad(tmp_path / "cells.h5ad")
    result = sc.read_h5ad(tmp_path / "cells.h5ad")
    result.obs["leiden_stability"] = 0.5  # the caller's own column
    for key in "fine", "leiden":
        leiden(result, key_added=key)
    extra_columns = {name for name in result.obs if "_" in name}
    assert extra_columns == {"coarse_internal_fraction", "coarse_stability", "leiden_stability"}


def test_confidence_with_restrict_to_describes_the_subgraph(adata):
    leiden(adata, 3, restrict_to=("truth", ["1", "4"]), confidence=True)
    is_selected = adata.obs["truth"].isin(["1", "4"]).to_numpy()
    columns = adata.obs[["leiden_R_internal_fraction", "leiden_R_stability"]]
    assert columns[~is_selected].isna().all(axis=None) and columns[is_selected].notna().all(axis=None)
    subset = adata[is_selected]
    expected = compute_internal_fractions(subset.obsp["connectivities"], subset.obs["leiden_R"])
    np.testing.assert_allclose(subset.obs["leiden_R_internal_fraction"], expected, rtol=1e-5)

    adata.obs["first"] = pd.Categorical(["yes"] + ["no"] * 239)
    leiden(adata, restrict_to=("first", ["yes"]), confidence=True)
    assert adata.obs["leiden_R_stability"].isna().all()


def test_confidence_needs_a_column_to_write(adata):
    with pytest.raises(gpucd.InputError, match=r"confidence=True.*out=True"):
        leiden(adata, confidence=True, out=True)


@pytest.mark.parametrize("options", [{"directed": True}, {"flavor": "leidenalg"}])
def test_directed_modularity(adata, options):
    leiden(adata, obsp="distances", **options)
    graph = sc._utils.get_igraph_from_adjacency(adata.obsp["distances"], directed=True)
    expected = graph.modularity(adata.obs["leiden"].cat.codes.tolist(), "weight")
    assert adata.uns["leiden"]["modularity"] == pytest.approx(expected, abs=1e-12)
