"""Read the operands of a comparison, align them on common vertices, and encode them for the kernels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Array, Backend, get_array_backend, is_cuda_array, select_backend
from gpucd._backend.interchange import import_array, is_cudf_object
from gpucd._backend.protocol.comparing import LabelMatrix, get_max_label_range
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_choice
from gpucd.graph import UNDIRECTED, Graph, as_graph
from gpucd.graph.core import is_graph
from gpucd.graph.csr import MAX_VERTICES
from gpucd.graph.kinds import get_sided_names
from gpucd.graph.names import check_name_types, count_row_names, find_names, match_names
from gpucd.graph.objects import is_anndata
from gpucd.partition import Partition, renumber_labels, split_labels
from gpucd.partition.communities import is_clustering, is_collection_of
from gpucd.partition.missing import find_labeled

_KERNEL_DTYPES: dict[np.dtype, type] = {np.dtype(name): np.int32 for name in ("i1", "u1", "i2", "u2", "i4")}
_KERNEL_DTYPES |= {np.dtype(name): np.int64 for name in ("u4", "i8")}
_MAX_NARROW_RANGE = 2**16


class Operand(NamedTuple):
    """One partition or graph, or a matrix with one partition per row."""

    data: Any  # an array or a Graph
    n: int
    parameter_name: str
    names: np.ndarray | None = None
    has_implicit_names: bool = False  # if names is None, the vertices are matched as the names 0..n-1
    n_communities: int | None = None  # set if the labels are a Partition's canonical labels
    common_indices: np.ndarray | None = None  # None if the common vertices are all vertices, in order
    is_ordered: bool = True  # False for sets of vertices, whose names define no vertex order
    n_rows: int | None = None  # set for a Partition of a bipartite graph


def _is_graph_operand(data: Any) -> bool:
    return is_graph(data) and not isinstance(data, list)  # a list of tuples contains labels or partitions


def read_operand(data: Any, parameter_name: str, device: str = "auto") -> Operand:
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype in _KERNEL_DTYPES:
        return Operand(data, len(data), parameter_name)
    if not is_cudf_object(data):  # a Series keeps its index
        data = import_array(data, device)
    if getattr(data, "ndim", 2) != 1 and _is_graph_operand(data):
        shape = (0, 0) if is_anndata(data) else getattr(data, "shape", (0, 0))
        if len(shape) != 2 or shape[0] != shape[1]:
            problem = f" must be one-dimensional labels or a square matrix; got shape {shape}."
            error = InputError(Argument(parameter_name), problem)
            raise error.add_remedy("For several partitions, use compare_many.", is_python_only=True)
        graph = as_graph(data, device)
        graph.check_kind("A comparison of pairs", UNDIRECTED)
        return Operand(graph, graph.n_vertices, parameter_name, graph.names, True)
    data = list(data) if isinstance(data, Iterator) else data
    values, names = split_labels(data, parameter_name, device)
    if isinstance(data, Partition):
        return Operand(
            values, len(values), parameter_name, names, True, data.n_communities, n_rows=data.n_rows
        )
    return Operand(values, len(values), parameter_name, names, is_ordered=not is_collection_of(data, Set))


def read_operands(data: Any, parameter_name: str, device: str = "auto") -> list[Operand]:
    """Read partitions or graphs from a sequence, the rows of a matrix, or the columns of a DataFrame."""
    expected = f"{parameter_name} must be a sequence of partitions"
    if not is_cudf_object(data):
        data = import_array(data, device)
    if isinstance(data, np.ndarray) or is_cuda_array(data):
        is_plain = not isinstance(data, np.ma.MaskedArray) and data.dtype.isnative
        if is_plain and data.ndim == 2 and data.dtype.kind in "iu" and len(data):
            return [Operand(data, data.shape[1], parameter_name)]
    elif hasattr(data, "columns") and hasattr(data, "items"):
        data = [column for _, column in data.items()]
    elif (
        isinstance(data, (Partition, Mapping, str))
        or _is_graph_operand(data)
        or not isinstance(data, Iterable)
    ):
        raise TypeError(f"{expected}. Wrap a single partition in a list.")
    elif is_clustering(data) or (is_collection_of(data, Set) and not is_collection_of(next(iter(data)), Set)):
        raise TypeError(f"{expected}; got communities. Wrap them in a list.")
    operands = []
    for position, item in enumerate(data):
        if np.isscalar(item) or getattr(item, "ndim", 1) == 0:
            raise TypeError(f"{expected}; got labels. Wrap them in a list.")
        operands.append(read_operand(item, f"{parameter_name}[{position}]", device))
    return operands


def is_matrix(operand: Operand) -> bool:
    return getattr(operand.data, "ndim", 1) == 2


def count_rows(operands: list[Operand]) -> int:
    return sum(operand.data.shape[0] if is_matrix(operand) else 1 for operand in operands)


def select_operand_backend(operands: Sequence[Operand], device: str) -> Backend:
    """Return the backend of `device`. With "auto", prefer that of a Graph or a GPU array operand."""
    for operand in operands if device == "auto" else ():
        if isinstance(operand.data, Graph):
            return operand.data.backend
        if type(operand.data) is not np.ndarray:
            return get_array_backend(operand.data)
    return select_backend(device)


def align_operands(operands: list[Operand], missing: str) -> list[Operand]:
    """Restrict `operands` to their common vertices, in the order of the first operand that has names."""
    check_choice("missing", missing, ("raise", "drop"))
    operands = _name_bipartite_operands(operands)
    named = [operand for operand in operands if operand.names is not None]
    anchor = next((operand for operand in named if operand.is_ordered), (named or operands)[0])
    has_order = anchor.is_ordered or np.array_equal(np.asarray(anchor.names), np.arange(anchor.n))
    for operand in operands:
        is_positional = anchor.names is None or (operand.names is None and not operand.has_implicit_names)
        if is_positional and not has_order:
            raise InputError(
                f"{operand.parameter_name} is matched by position, "
                f"but the sets of {anchor.parameter_name} define no vertex order.",
                remedy=f"Pass {operand.parameter_name} as a Series or dict keyed by vertex name.",
            )
        if is_positional and operand.n != anchor.n:
            raise InputError(
                f"{operand.parameter_name} has {operand.n:,} entries, "
                f"but {anchor.parameter_name} has {anchor.n:,}.",
                remedy="Give one label per vertex in each.",
            ).add_remedy("To match vertices by name, pass Series or dicts.", is_python_only=True)
    if anchor.names is not None:
        operands = _match_operands(operands, anchor.names, missing == "drop")
    if missing == "drop":
        operands = _drop_unlabeled(operands)
    if not 2 <= operands[0].n <= MAX_VERTICES:
        raise InputError(f"The common vertex count must be in [2, {MAX_VERTICES:,}]; got {operands[0].n:,}.")
    return operands


def _name_bipartite_operands(operands: list[Operand]) -> list[Operand]:
    """Name the vertices of unnamed bipartite partitions by side and index, if another has different sides."""
    shapes = {(operand.n_rows, operand.n) for operand in operands if operand.n_rows is not None}
    has_unnamed = any(operand.n_rows is not None and operand.names is None for operand in operands)
    if not has_unnamed or (
        len(shapes) == 1 and all(count_row_names(each.names) is None for each in operands)
    ):
        return operands
    return [
        operand._replace(names=get_sided_names(None, operand.n_rows, operand.n))
        if operand.names is None
        else operand
        for operand in operands
    ]


def _match_operands(operands: list[Operand], anchor_names: np.ndarray, drops_missing: bool) -> list[Operand]:
    index_maps: list[np.ndarray | None] = []
    for operand in operands:
        is_implicit = operand.names is None and operand.has_implicit_names
        names = np.arange(operand.n) if is_implicit else operand.names
        if names is None or names is anchor_names or np.array_equal(names, anchor_names):
            index_maps.append(None)
        elif drops_missing:
            index_maps.append(positions := find_names(anchor_names, names))
            check_name_types(anchor_names[positions < 0], names, operand.parameter_name)
        else:
            try:
                index_maps.append(match_names(anchor_names, names, operand.parameter_name))
            except InputError as error:
                error.add_remedy("To compare the shared vertices, pass ", Argument("missing", "drop"), ".")
                raise
    is_common = np.ones(len(anchor_names), bool)
    for indices in index_maps:
        is_common &= True if indices is None else indices >= 0
    common_indices = None if is_common.all() else np.flatnonzero(is_common)
    n = int(is_common.sum())
    return [
        operand._replace(n=n, common_indices=common_indices if indices is None else indices[is_common])
        for operand, indices in zip(operands, index_maps, strict=True)
    ]


def _drop_unlabeled(operands: list[Operand]) -> list[Operand]:
    """Restrict aligned `operands` to the vertices that have a label in all of them."""
    is_labeled = np.ones(operands[0].n, bool)
    for operand in operands:
        if not isinstance(operand.data, Graph) and operand.data.dtype.kind not in "biu":
            is_labeled &= find_labeled(get_common_labels(operand))
    if is_labeled.all():
        return operands
    kept = np.flatnonzero(is_labeled)
    index_maps = (kept if each.common_indices is None else each.common_indices[kept] for each in operands)
    pairs = zip(operands, index_maps, strict=True)
    return [operand._replace(n=len(kept), common_indices=indices) for operand, indices in pairs]


def get_common_labels(operand: Operand) -> Array:
    values: Array = operand.data
    if operand.common_indices is None:
        return values
    source_backend = get_array_backend(values)
    with source_backend.activate():
        return values.take(source_backend.to_device(operand.common_indices), axis=values.ndim - 1)


def encode_labels(backend: Backend, operand: Operand) -> LabelMatrix:
    """Return integer labels of a small range without copying, and renumber any other labels."""
    values = get_common_labels(operand)
    if operand.n_communities is not None:
        return LabelMatrix(backend.to_device(values).reshape(1, -1), [0], [operand.n_communities])
    dtype = _KERNEL_DTYPES.get(values.dtype)
    if dtype is not None:
        rows = backend.xp.ascontiguousarray(backend.to_device(values), dtype).reshape(-1, operand.n)
        lows, highs = backend.compute_min_max(rows)
        bounds = [high - low + 1 for low, high in zip(lows, highs, strict=True)]
        if max(bounds) <= get_max_label_range(operand.n):
            return LabelMatrix(rows, lows, bounds)
    if values.ndim == 1:
        labels, count = renumber_labels(backend, values, operand.parameter_name)
        return LabelMatrix(labels.reshape(1, -1), [0], [count])
    renumbered = [renumber_labels(backend, row, operand.parameter_name) for row in values]
    rows = backend.xp.stack([row for row, _ in renumbered])
    return LabelMatrix(rows, [0] * len(rows), [count for _, count in renumbered])


def encode_operands(backend: Backend, operands: list[Operand], is_reused: bool) -> LabelMatrix:
    """Stack `operands` into one matrix. A single operand is narrowed only if `is_reused`."""
    parts = [encode_labels(backend, operand) for operand in operands]
    bounds = [bound for part in parts for bound in part.bounds]
    dtype = backend.narrow_label_type if max(bounds) <= _MAX_NARROW_RANGE else np.int32
    if len(parts) == 1 and (not is_reused or parts[0].values.dtype == dtype):
        return parts[0]
    values, start = backend.xp.empty((len(bounds), operands[0].n), dtype), 0
    for part in parts:
        rows = values[start : start + len(part.lows)]
        rows[...] = part.values  # may overflow, which the subtraction undoes
        if any(part.lows):
            rows -= backend.to_device(np.array(part.lows).astype(dtype).reshape(-1, 1))
        start += len(rows)
    return LabelMatrix(values, [0] * len(bounds), bounds)
