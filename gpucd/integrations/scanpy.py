"""Leiden on an AnnData, with the arguments and results of ``scanpy.tl.leiden``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_boolean, check_choice
from gpucd.detection import detect_many
from gpucd.explanation import explain_partition
from gpucd.graph import AsymmetricMatrixError, Graph
from gpucd.graph.objects import get_connectivities_key
from gpucd.integrations.seeds import as_seed
from gpucd.partition import Partition

_MAX_KEY_DIGITS = 12
_CONFIDENCE_COLUMNS = "internal_fraction", "stability"


def leiden(
    adata: Any,
    resolution: float | Iterable[float] | None = 1,
    *,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    random_state: Any = 0,
    rng: Any = None,
    key_added: str | Sequence[str] | None = "leiden",
    adjacency: Any = None,
    directed: bool | None = None,
    use_weights: bool = True,
    n_iterations: int = -1,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    copy: bool = False,
    flavor: str | None = None,
    use: Any = None,
    out: Any = False,
    confidence: bool = False,
    device: str = "auto",
    **clustering_args: Any,
) -> Any:
    """Cluster cells by modularity, into ``adata.obs[key_added]`` and ``adata.uns[key_added]``.

    Parameters
    ----------
    adata : anndata.AnnData
        The cells, usually after ``scanpy.pp.neighbors``.
    resolution : float or iterable of float, default 1
        Higher values give smaller clusters. Multiple values run as one batch, with keys such as
        ``"leiden_0.5"``.
    restrict_to : tuple of (str, sequence of str), optional
        A column of ``adata.obs`` and some of its categories. Only those cells are clustered.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, default 0
        The seed.
    rng : int, numpy.random.Generator or numpy.random.RandomState, optional
        Overrides `random_state`.
    key_added : str, sequence of str or None, default "leiden"
        The key of the results. With multiple resolutions, a prefix or one key per resolution. None
        selects the default.
    adjacency : matrix, optional
        The adjacency matrix. The default is the result of ``scanpy.pp.neighbors``.
    directed : bool, optional
        If True, an asymmetric matrix is a directed graph. Otherwise its two directions are summed.
    use_weights : bool, default True
        If False, each nonzero entry has weight 1.
    n_iterations : int, default -1
        The number of iterations. A negative value iterates until convergence.
    neighbors_key : str, optional
        The key of the neighbors settings in ``adata.uns``.
    obsp : str, optional
        The key of the adjacency matrix in ``adata.obsp``.
    copy : bool, default False
        Return a modified copy instead of modifying `adata`.
    flavor : {"igraph", "leidenalg"}, optional
        As in scanpy, ``"leidenalg"`` makes `directed` default to True.
    use : accessor or str, optional
        The graph, as in scanpy 1.13: ``A.obsp["name"]`` with `anndata.acc.A`, or ``"obsp.name"``.
    out : bool, accessor or str, default False
        As in scanpy 1.13, True returns the labels and writes nothing, and ``A.obs["name"]`` or
        ``"obs.name"`` is the column to write.
    confidence : bool, default False
        Also write the columns `internal_fraction` and `stability` of `explain_partition` to ``adata.obs``,
        with keys such as ``"leiden_stability"``. Cells outside `restrict_to` get NaN. This costs 20 further
        runs per resolution.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
    **clustering_args
        Only ``partition_type=None``, ``n_jobs=None`` and ``objective_function="modularity"`` are accepted.

    Returns
    -------
    anndata.AnnData, pandas.Categorical, list or None
        The modified copy if `copy` is True. If `out` is True, the labels, or a list with those of each
        resolution if there are several.

    Raises
    ------
    KeyError
        If `adata` does not contain the adjacency matrix.
    TypeError
        If `clustering_args` contains an unsupported option.
    ValueError
        If another argument is invalid.

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> import gpucd
    >>> import numpy as np
    >>> from anndata import AnnData
    >>> adata = AnnData(np.zeros((4, 1)))
    >>> adata.obsp["connectivities"] = gpucd.Graph.from_edges([0, 2], [1, 3]).to_scipy()
    >>> gpucd.integrations.scanpy.leiden(adata)
    >>> adata.obs["leiden"].tolist()
    ['0', '0', '1', '1']
    """
    _check_scanpy_options(flavor, clustering_args)
    if check_boolean("confidence", confidence) and out is True:
        conflict = " writes to adata.obs, which ", Argument("out", True), " forbids."
        raise InputError(Argument("confidence", True), *conflict, remedy="Omit one of them.")
    key_added = "leiden" if key_added is None else key_added
    is_default_key = isinstance(key_added, str) and key_added == "leiden"
    if not isinstance(out, bool):
        if not is_default_key:
            raise InputError("Pass ", Argument("out"), " or ", Argument("key_added"), ", not both.")
        key_added = _get_accessor_key(out, "out", "obs")
    elif restrict_to is not None and is_default_key:
        key_added = "leiden_R"
    if use is not None:
        if not (adjacency is None and obsp is None and neighbors_key is None):
            raise InputError(
                Argument("use"), " excludes adjacency, obsp and neighbors_key.", remedy="Pass one."
            )
        obsp = _get_accessor_key(use, "use", "obsp")
    resolutions = _map_keys_to_resolutions(resolution, key_added)
    matrix = _find_adjacency(adata, obsp, neighbors_key) if adjacency is None else adjacency
    if (shape := getattr(matrix, "shape", None)) != (adata.n_obs, adata.n_obs):
        problem = f" must be a matrix of shape ({adata.n_obs}, {adata.n_obs}); got shape {shape}."
        raise InputError(Argument("adjacency"), problem)
    cells = np.arange(adata.n_obs)
    if restrict_to is not None:
        cells = _select_cells(adata, *restrict_to)
        matrix = (matrix.tocsr() if hasattr(matrix, "tocsr") else matrix)[cells][:, cells]
    graph = _as_graph(matrix, use_weights, flavor == "leidenalg" if directed is None else directed, device)
    seed = as_seed(random_state if rng is None else rng)
    partitions = detect_many(
        graph, resolution=list(resolutions.values()), seed=seed, iterations=max(n_iterations, -1)
    )
    columns = [
        _as_column(partition) if restrict_to is None else _as_subclusters(partition, adata, *restrict_to)
        for partition in partitions
    ]
    if out is True:
        return columns if len(columns) > 1 else columns[0]

    confidence_columns = [
        _compute_confidence(graph, partition, seed, cells, adata.n_obs) if confidence else {}
        for partition in partitions
    ]

    adata = adata.copy() if copy else adata
    for key, column, partition, extra in zip(
        resolutions, columns, partitions, confidence_columns, strict=True
    ):
        adata.obs[key] = column
        _drop_confidence(adata, key)
        params = {"resolution": resolutions[key], "random_state": seed, "n_iterations": n_iterations}
        adata.uns[key] = {"params": params, "modularity": partition.quality}
        for name, values in extra.items():
            adata.obs[f"{key}_{name}"] = values
            adata.uns[key].setdefault("confidence_keys", []).append(f"{key}_{name}")
    return adata if copy else None


def _compute_confidence(
    graph: Graph, partition: Partition, seed: int, cells: np.ndarray, cell_count: int
) -> dict[str, np.ndarray]:
    """Return each column for all cells, with NaN for those that are not among the graph's `cells`."""
    columns = {name: np.full(cell_count, np.nan) for name in _CONFIDENCE_COLUMNS}
    if len(cells) > 1:
        vertices = explain_partition(graph, partition, seed=seed).vertices
        for name, values in columns.items():
            values[cells] = vertices[name].to_numpy()
    return columns


def _drop_confidence(adata: Any, key: str) -> None:
    """Remove the confidence columns of an earlier call with this key, which describe other labels."""
    previous = adata.uns.get(key)
    if isinstance(previous, Mapping):
        for name in adata.obs.columns.intersection(previous.get("confidence_keys", [])):
            del adata.obs[name]


def _check_scanpy_options(flavor: str | None, options: dict[str, Any]) -> None:
    if flavor is not None:
        check_choice("flavor", flavor, ("igraph", "leidenalg"))
    for name, value in options.items():
        if (name, value) not in (
            ("partition_type", None),
            ("n_jobs", None),
            ("objective_function", "modularity"),
        ):
            raise TypeError(
                f"gpucd does not support {name}={value!r}. For other qualities or an initial partition, call "
                'gpucd.leiden(adata.obsp["connectivities"], quality=..., initial=...).'
            )


def _get_accessor_key(accessor: Any, parameter: str, slot: str) -> str:
    """Return the key that an `anndata.acc` accessor, or its string form, selects in "obs" or "obsp"."""
    from anndata.acc import A

    resolved = A.resolve(accessor) if isinstance(accessor, str) else accessor
    key = getattr(resolved, "idx" if slot == "obs" else "k", None)
    if not isinstance(key, str) or resolved != getattr(A, slot)[key]:
        raise InputError(Argument(parameter), f" must select a key of adata.{slot}; got {accessor!r}.")
    return key


def _map_keys_to_resolutions(resolution: Any, key_added: str | Sequence[str]) -> dict[str, Any]:
    is_sequence = isinstance(resolution, Iterable) and getattr(resolution, "ndim", 1) > 0
    values = list(resolution) if is_sequence else [resolution]
    if isinstance(key_added, str):
        keys = (
            [f"{key_added}_{_format_resolution(value)}" for value in values] if is_sequence else [key_added]
        )
    else:
        keys = list(key_added)
    if not 0 < len(values) == len(keys) == len(set(keys)):
        problem = f" must have one or more values, each with a unique key; got {values} with keys {keys}."
        raise InputError(Argument("resolution"), problem)
    return dict(zip(keys, values, strict=True))


def _format_resolution(value: Any) -> str:
    """Format `value` without the rounding error of arithmetic: 0.1 + 0.2 gives "0.3", and 1.0 gives "1.0"."""
    if not isinstance(value, float | np.floating):
        return str(value)
    digit_count = min(np.finfo(type(value)).precision, _MAX_KEY_DIGITS)
    return str(float(f"{value:.{digit_count}g}"))


def _find_adjacency(adata: Any, obsp: str | None, neighbors_key: str | None) -> Any:
    if obsp is not None and neighbors_key is not None:
        raise InputError("Pass ", Argument("obsp"), " or ", Argument("neighbors_key"), ", not both.")
    if neighbors_key not in (None, "neighbors") and neighbors_key not in adata.uns:
        raise KeyError(f"adata.uns has no {neighbors_key!r}. Run scanpy.pp.neighbors with that key_added.")
    key = get_connectivities_key(adata, neighbors_key or "neighbors") if obsp is None else obsp
    if key not in adata.obsp:
        raise KeyError(f"adata.obsp has {list(adata.obsp)} but no {key!r}. Run scanpy.pp.neighbors first.")
    return adata.obsp[key]


def _select_cells(adata: Any, key: str, categories: Sequence[str]) -> np.ndarray:
    if isinstance(categories, str) or not len(categories) or not all(isinstance(c, str) for c in categories):
        problem = f" must contain a list of strings, such as ({key!r}, ['1']); got {categories!r}."
        raise InputError(Argument("restrict_to"), problem)
    column = adata.obs[key].astype("category")
    for category in categories:
        if category not in column.cat.categories:
            problem = f": {category!r} is not a category of adata.obs[{key!r}]."
            raise InputError(Argument("restrict_to"), problem)
    return np.flatnonzero(column.isin(categories))


def _as_graph(matrix: Any, use_weights: bool, directed: bool, device: str) -> Graph:
    """Build scanpy's graph of one edge per entry, at half the weight if symmetric with a zero diagonal."""
    weight = "weight" if use_weights else None
    try:
        graph = Graph(matrix, weight, device=device)
    except AsymmetricMatrixError:
        return Graph(matrix, weight, None if directed else "sum", device, directed=bool(directed))
    return graph if graph.csr.loops is None else Graph(matrix, weight, "sum", device)


def _as_column(partition: Partition) -> Any:
    return pd.Categorical.from_codes(partition.labels.copy(), list(map(str, range(partition.n_communities))))


def _as_subclusters(partition: Partition, adata: Any, key: str, categories: Sequence[str]) -> Any:
    from natsort import natsorted  # AnnData depends on it

    labels = adata.obs[key].astype(str).to_numpy(object, copy=True)
    labels[_select_cells(adata, key, categories)] = [f"{'-'.join(categories)},{c}" for c in partition.labels]
    column = pd.Categorical(labels)
    return column.reorder_categories(natsorted(column.categories))
