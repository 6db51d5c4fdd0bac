"""Digests and short descriptions of parameters and code, identical in every process."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gpucd._backend.interchange import import_array, is_foreign_array
from gpucd.graph import UNDIRECTED, Graph, is_graph
from gpucd.partition import Partition

MAX_LIST_CHARACTERS = 60  # a longer list is displayed as its digest
SCALAR_TYPES = (Real, str, bytes, type(None))


def get_parameters(instance: Any) -> dict[str, Any]:
    """Return the first available of `parameters`, dataclass fields, public attributes and private ones."""
    if isinstance(getattr(instance, "parameters", None), Mapping):
        return {str(name): value for name, value in instance.parameters.items()}
    if is_dataclass(instance):
        return {field.name: getattr(instance, field.name) for field in fields(instance) if field.compare}
    slots = getattr(instance, "_fields", getattr(instance, "__slots__", ()))
    attributes = {name: getattr(instance, name, None) for name in slots if name[:2] != "__"}
    attributes.update(getattr(instance, "__dict__", {}))
    return {name: value for name, value in attributes.items() if name[0] != "_"} or attributes


def compute_digest(value: Any, ancestor_ids: tuple[int, ...] = ()) -> str:
    if id(value) in ancestor_ids:
        return "cycle"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        data = repr(value.shape).encode() + (np.asarray(value, "<f8") + 0.0).tobytes()
    elif isinstance(value, SCALAR_TYPES):
        data = repr(int(value) if isinstance(value, float) and value.is_integer() else value).encode()
    else:
        ancestor_ids += (id(value),)
        components = [compute_digest(component, ancestor_ids) for component in get_components(value)]
        is_unordered = isinstance(value, (Mapping, set, frozenset))
        data = " ".join(sorted(components) if is_unordered else components).encode()
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def get_components(value: Any) -> Any:
    if isinstance(value, (list, tuple, range, set, frozenset)):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, (type, ModuleType)):
        return [value.__name__]
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, FunctionType):
        return value.__code__, value.__defaults__, value.__kwdefaults__, _get_closure_constants(value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, Partition):
        return value.labels, value.names
    if isinstance(value, Graph):
        return *get_edge_components(value), value.names
    if hasattr(value, "to_numpy") and hasattr(value, "index"):
        return value.to_numpy(), value.index.to_numpy()
    if is_foreign_array(value):
        return [import_array(value, "cpu")]
    if hasattr(value, "tocoo"):
        entries = value.tocsr().sorted_indices()
        return entries.indptr, entries.indices, entries.data
    if is_graph(value):
        with suppress(ValueError):
            return [Graph(value, device="cpu")]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    components: list[Any] = [type(value).__name__, get_parameters(value)]
    if not components[1] and not hasattr(value, "__dict__"):  # an extension type with opaque state
        with suppress(Exception):
            components.append(pickle.dumps(value, 4))
    return [*components, type(value).__call__] if callable(value) else components


def get_edge_components(graph: Graph) -> tuple[Any, ...]:
    """Return the values that identify a graph apart from its names. Stored sweeps have digests of them."""
    csr, _, out_csr, n_rows, _ = graph.to("cpu").data
    return tuple(csr) if graph.kind == UNDIRECTED else (graph.kind, n_rows, *(out_csr or csr))


def _get_closure_constants(function: FunctionType) -> list[Any]:
    """Return the constants and functions in a closure. Other values may be mutable state, such as a cache."""
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return [value for value in values if isinstance(value, (*SCALAR_TYPES, tuple, FunctionType, partial))]


def get_function_name(function: Any) -> str:
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


def format_parameter(value: Any) -> bool | int | float | str | None:
    """Return a parameter's table cell: a scalar or string unchanged, or else a short description."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    values = value.tolist() if isinstance(value, np.ndarray) and value.ndim == 1 else value
    if isinstance(values, (list, tuple)) and all(isinstance(item, Real) for item in values):
        if len(values) > 1 and len(set(values)) == 1:
            return f"{len(values)}x{values[0]}"
        text = ",".join(map(str, values[: MAX_LIST_CHARACTERS + 1]))
        if len(text) <= MAX_LIST_CHARACTERS:
            return text
    return "#" + compute_digest(value)[:8]
