"""Compare partitions with each other, and with graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Backend, select_backend
from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.seeds import Seed, draw_seed
from gpucd._utils.validation import check_integer
from gpucd.graph import Graph
from gpucd.graph.names import argsort_names, check_consistent_types, factorize
from gpucd.partition import renumber_labels
from gpucd.similarity import chance
from gpucd.similarity.edges import count_graph_pairs
from gpucd.similarity.inputs import (
    Operand,
    align_operands,
    count_rows,
    encode_labels,
    encode_operands,
    get_common_labels,
    is_matrix,
    read_operand,
    read_operands,
    select_operand_backend,
)
from gpucd.similarity.pair_indices import PAIR_INDICES, PairIndex
from gpucd.similarity.registry import Index, get_index
from gpucd.similarity.table_indices import TABLE_INDICES, Estimate, standardize
from gpucd.similarity.tables import Tables, tabulate

_SINGLE_PAIR = np.zeros((1, 2), np.int64)

_PAIR_BYTES, _SAMPLE_BYTES = 64, 24


class PairCounts(NamedTuple):
    """The number of unordered vertex pairs that are together in both, one or neither of two structures.

    Attributes
    ----------
    n11, n10, n01, n00 : int
        The pairs that are together in both, only the first, only the second, and neither.
    """

    n11: int
    n10: int
    n01: int
    n00: int


def compare(
    reference: Any,
    candidate: Any,
    index: str | Index = "correlation",
    *,
    missing: str = "raise",
    seed: Seed = 0,
    device: str = "auto",
) -> float:
    """Compute the similarity of two partitions.

    Parameters
    ----------
    reference, candidate : labels-like or graph-like
        Integer or string labels. A Partition, Series or dict is matched by name; an array or list by
        position. With a pair-counting index, either or both may be an unweighted graph.
    index : str or PairIndex, default "correlation"
        A name in `INDICES`, or a custom index.
    missing : {"raise", "drop"}, default "raise"
        Whether to raise or to omit a vertex that an input lacks or labels NaN or None.
    seed : int, numpy.random.Generator or None, default 0
        Used only if ``"smi"`` is estimated by sampling.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    float
        The value of the index, or NaN where it is undefined.

    Raises
    ------
    ValueError
        If `index` is unknown or does not apply to the inputs, or the vertices do not match.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, chapter 4.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.compare([0, 0, 1, 1], ["a", "a", "a", "b"], "jaccard")
    0.25
    """
    index = get_index(index)
    backend, first, second = _read_pair(reference, candidate, missing, device)
    with backend.activate():
        if isinstance(index, PairIndex):
            return index.value(*_count_pairs(backend, first, second))
        _check_partitions([first, second], repr(index.name))
        return float(index(_build_tables(backend, first, second, seed))[0])


def compare_all(
    reference: Any, candidate: Any, *, missing: str = "raise", device: str = "auto"
) -> dict[str, float]:
    """Compute every index that needs no sampling.

    Parameters
    ----------
    reference, candidate : labels-like or graph-like
        As in `compare`.
    missing : {"raise", "drop"}, default "raise"
        Whether to raise or to omit a vertex that an input lacks or labels NaN or None.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    dict of str to float
        The values by index name. ``"smi"`` is included only if it is exact. If an input is a graph, only
        the pair-counting indices are included.

    Raises
    ------
    ValueError
        If the vertices do not match, or a graph is weighted.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.compare_all([0, 0, 1, 1], [0, 0, 0, 1])["rand"]
    0.5
    """
    backend, first, second = _read_pair(reference, candidate, missing, device)
    with backend.activate():
        if _has_graph([first, second]):
            counts = _count_pairs(backend, first, second)
            return {name: index.value(*counts) for name, index in PAIR_INDICES.items()}
        codes = encode_labels(backend, first), encode_labels(backend, second)
        counts = derive_pair_counts(first.n, *backend.count_pairs(*codes, _SINGLE_PAIR)[0].tolist())
        values = {name: index.value(*counts) for name, index in PAIR_INDICES.items()}
        tables = Tables(backend, *codes, _SINGLE_PAIR)
        for name, index in TABLE_INDICES.items():
            if name != "smi" or chance.is_exact_feasible(*next(tables.size_counts())):
                values[name] = float(index(tables)[0])
        return values


def compare_many(
    references: Any,
    candidates: Any,
    index: str | Index = "correlation",
    paired: bool = False,
    *,
    missing: str = "raise",
    seed: Seed = 0,
    device: str = "auto",
) -> np.ndarray:
    """Compute one index for many pairs of partitions, in batches.

    Parameters
    ----------
    references, candidates : sequence, 2-D array or DataFrame
        A sequence of partitions or graphs, a matrix with one partition per row, or a DataFrame with one per
        column. All must have the same vertices, except that paired sequences may differ from pair to pair.
    index : str or PairIndex, default "correlation"
        A name in `INDICES`, or a custom index.
    paired : bool, default False
        Compare only ``references[i]`` with ``candidates[i]``.
    missing : {"raise", "drop"}, default "raise"
        Whether to raise or to omit a vertex that an input lacks or labels NaN or None.
    seed : int, numpy.random.Generator or None, default 0
        Used only if ``"smi"`` is estimated by sampling.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    numpy.ndarray
        A matrix with a row per reference and a column per candidate, or a vector if `paired`.

    Raises
    ------
    ValueError
        If the vertices do not match, or `paired` is set and the lengths differ.
    TypeError
        If `references` or `candidates` is a single partition.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.compare_many([[0, 0, 1, 1]], [[0, 0, 0, 1], [1, 1, 0, 0]], "jaccard").tolist()
    [[0.25, 1.0]]
    """
    index, base_seed = get_index(index), draw_seed(seed)
    left = read_operands(references, "references", device)
    right = read_operands(candidates, "candidates", device)
    height, width = count_rows(left), count_rows(right)
    if paired and height != width:
        problem = f" needs as many references as candidates; got {height:,} and {width:,}."
        raise InputError(Argument("paired", True), problem)
    if height * width == 0:
        return np.empty(0 if paired else (height, width))
    backend = select_operand_backend(left + right, device)
    with backend.activate():
        if not paired:
            check_host_memory(height * width * _PAIR_BYTES, f"{height:,} x {width:,} comparisons")
            operands = align_operands(left + right, missing)
            left, right = operands[: len(left)], operands[len(left) :]
            pairs = np.indices((height, width)).reshape(2, -1).T.copy()
            return _evaluate_pairs(backend, left, right, pairs, index, base_seed).reshape(height, width)
        if len(left) != len(right):
            left, right = _split_rows(left), _split_rows(right)
        by_size: dict[int, list[tuple[int, Operand, Operand]]] = {}
        for position, pair in enumerate(zip(left, right, strict=True)):
            first, second = align_operands(list(pair), missing)
            by_size.setdefault(first.n, []).append((position, first, second))
        values = np.empty(height)
        for group in by_size.values():
            positions, left, right = map(list, zip(*group, strict=True))
            pairs = np.arange(count_rows(left)).repeat(2).reshape(-1, 2)
            group_values = _evaluate_pairs(backend, left, right, pairs, index, base_seed)
            values[positions if len(by_size) > 1 else slice(None)] = group_values
        return values


def pair_counts(a: Any, b: Any, *, missing: str = "raise", device: str = "auto") -> PairCounts:
    """Count the vertex pairs that are together in both, one or neither of two structures.

    Parameters
    ----------
    a, b : labels-like or graph-like
        Partitions or unweighted graphs. In a graph, a pair is together if it is an edge.
    missing : {"raise", "drop"}, default "raise"
        Whether to raise or to omit a vertex that an input lacks or labels NaN or None.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    PairCounts
        A named tuple of the exact integers ``n11``, ``n10``, ``n01`` and ``n00``.

    Raises
    ------
    ValueError
        If the vertices do not match, or a graph is weighted.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.pair_counts([0, 0, 1, 1], [0, 0, 0, 1])
    PairCounts(n11=1, n10=1, n01=2, n00=2)
    """
    backend, first, second = _read_pair(a, b, missing, device)
    with backend.activate():
        return PairCounts(*_count_pairs(backend, first, second))


def contingency(
    a: Any, b: Any, *, as_frame: bool = False, missing: str = "raise", device: str = "auto"
) -> Any:
    """Build the contingency table of two partitions.

    Parameters
    ----------
    a, b : labels-like
        The partitions, as in `compare`.
    as_frame : bool, default False
        Whether to return a dense DataFrame with the labels on its axes.
    missing : {"raise", "drop"}, default "raise"
        Whether to raise or to omit a vertex that an input lacks or labels NaN or None.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    scipy.sparse.csr_array or pandas.DataFrame
        The vertex count for each label of `a` (rows) and of `b` (columns), both in sorted order.

    Raises
    ------
    ValueError
        If the vertices do not match, or an input is a graph.
    MemoryError
        If the DataFrame does not fit in memory.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.contingency(["y", "y", "x"], [5, 7, 7]).toarray().tolist()
    [[0, 1], [1, 1]]
    >>> gpucd.contingency(["y", "y", "x"], [5, 7, 7], as_frame=True)
       5  7
    x  0  1
    y  1  1
    """
    from scipy.sparse import csr_array

    backend, first, second = _read_pair(a, b, missing, device)
    _check_partitions([first, second], "A contingency table")
    with backend.activate():
        ranked = _rank_labels(backend, first), _rank_labels(backend, second)
        tables = _build_tables(backend, *ranked)
        counts, rows, columns = map(backend.to_host, (tables.counts, tables.rows, tables.columns))
    rows, columns = ((np.bincount(labels) > 0).cumsum()[labels] - 1 for labels in (rows, columns))
    table = csr_array((counts.astype(np.int64), (rows, columns)))
    if not as_frame:
        return table
    import pandas as pd

    row_count, column_count = table.shape
    check_host_memory(
        8 * row_count * column_count, f"A dense table of {row_count:,} x {column_count:,} cells"
    )
    return pd.DataFrame(table.toarray(), *map(_list_sorted_labels, (first, second), ranked), copy=False)


def _list_sorted_labels(operand: Operand, ranked: Operand) -> np.ndarray:
    """Return the distinct labels of `operand` on the host, in the order of their ranks."""
    to_host = select_backend("cpu").to_device
    return to_host(get_common_labels(operand))[np.unique(to_host(ranked.data), return_index=True)[1]]


def standardized_mutual_information(
    a: Any,
    b: Any,
    samples: int | None = None,
    *,
    missing: str = "raise",
    seed: Seed = 0,
    device: str = "auto",
) -> Estimate:
    """Compute the standardized mutual information (SMI) and its standard error.

    Parameters
    ----------
    a, b : labels-like
        The partitions, as in `compare`.
    samples : int, optional
        The number of shuffles, at least 2. By default the result is exact if that is feasible, and is
        estimated from 1,000 shuffles otherwise.
    missing : {"raise", "drop"}, default "raise"
        Whether to raise or to omit a vertex that an input lacks or labels NaN or None.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same result on every device. None uses fresh entropy.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    Estimate
        A named tuple of ``value``, ``standard_error`` and ``samples``, which is 0 for an exact value.

    Raises
    ------
    ValueError
        If `samples` is invalid, the vertices do not match, or an input is a graph.

    References
    ----------
    .. [1] S. Romano, J. Bailey, N. X. Vinh and K. Verspoor, "Standardized mutual information for clustering
       comparisons: one step further in adjustment for chance", ICML, 2014.

    Examples
    --------
    >>> import gpucd
    >>> estimate = gpucd.standardized_mutual_information([0, 0, 1, 1], [0, 0, 1, 1])
    >>> round(estimate.value, 3), estimate.samples
    (1.414, 0)
    """
    if samples is not None:
        samples = check_integer("samples", samples, 2)
        check_host_memory(samples * _SAMPLE_BYTES, f"{samples:,} samples")
    backend, first, second = _read_pair(a, b, missing, device)
    _check_partitions([first, second], "'smi'")
    with backend.activate():
        return standardize(_build_tables(backend, first, second, seed), samples)[0]


def _read_pair(reference: Any, candidate: Any, missing: str, device: str) -> tuple[Backend, Operand, Operand]:
    operands = [read_operand(reference, "reference", device), read_operand(candidate, "candidate", device)]
    first, second = align_operands(operands, missing)
    return select_operand_backend(operands, device), first, second


def _has_graph(operands: Sequence[Operand]) -> bool:
    return any(isinstance(operand.data, Graph) for operand in operands)


def _check_partitions(operands: Sequence[Operand], operation: str) -> None:
    if _has_graph(operands):
        remedy = "For graphs, use a pair-counting index such as ", Argument("index", "jaccard"), "."
        raise InputError(f"{operation} needs two partitions; got a graph.", remedy=remedy)


def derive_pair_counts(n: int, in_both: Any, in_first: Any, in_second: Any) -> tuple[Any, Any, Any, Any]:
    """Return (n11, n10, n01, n00) from the pairs that are together in both, the first and the second."""
    return in_both, in_first - in_both, in_second - in_both, n * (n - 1) // 2 - in_first - in_second + in_both


def _count_pairs(backend: Backend, first: Operand, second: Operand) -> tuple[int, int, int, int]:
    if _has_graph([first, second]):
        return derive_pair_counts(first.n, *count_graph_pairs(backend, first, second))
    sums = backend.count_pairs(encode_labels(backend, first), encode_labels(backend, second), _SINGLE_PAIR)
    return derive_pair_counts(first.n, *sums.tolist()[0])


def _build_tables(backend: Backend, first: Operand, second: Operand, seed: Seed = 0) -> Tables:
    codes = encode_labels(backend, first), encode_labels(backend, second)
    return Tables(backend, *codes, _SINGLE_PAIR, draw_seed(seed))


def _split_rows(operands: list[Operand]) -> list[Operand]:
    first = operands[0]
    return [first._replace(data=row) for row in first.data] if is_matrix(first) else operands


def _evaluate_pairs(
    backend: Backend, left: list[Operand], right: list[Operand], pairs: np.ndarray, index: Index, seed: int
) -> np.ndarray:
    if isinstance(index, PairIndex) and _has_graph(left + right):
        left, right = _split_rows(left), _split_rows(right)
        return index(*np.transpose([_count_pairs(backend, left[i], right[j]) for i, j in pairs.tolist()]))
    _check_partitions(left + right, repr(index.name))
    first, second = (encode_operands(backend, side, len(pairs) > count_rows(side)) for side in (left, right))
    if isinstance(index, PairIndex):
        return index(*derive_pair_counts(left[0].n, *backend.count_pairs(first, second, pairs).T))
    return np.concatenate([index(tables) for tables in tabulate(backend, first, second, pairs, seed)])


def _rank_labels(backend: Backend, operand: Operand) -> Operand:
    """Return `operand` with integer labels of a small range that sort like the original labels."""
    values = get_common_labels(operand)
    if values.dtype.kind not in "biuf":
        codes, distinct = factorize(values, operand.parameter_name)
        check_consistent_types(distinct, operand.parameter_name)
        values = np.argsort(argsort_names(distinct))[codes]
    elif values.dtype.kind == "f":
        renumber_labels(backend, values, operand.parameter_name)  # raises on NaN and non-integers
    values = backend.to_device(values)
    if values.dtype.kind != "i" or int(values.max()) - int(values.min()) > operand.n:
        values = backend.xp.unique(values, return_inverse=True)[1]
    return Operand(values, operand.n, operand.parameter_name)
