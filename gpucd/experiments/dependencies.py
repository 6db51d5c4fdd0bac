"""Deep digests of user code, which cover the closures, globals, helper functions and classes that it uses."""

from __future__ import annotations

import dis
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from gpucd._backend.interchange import is_foreign_array
from gpucd.experiments.identity import SCALAR_TYPES, compute_digest, get_components, get_parameters
from gpucd.experiments.indices import is_label_function
from gpucd.experiments.plan import ModelPlan, is_built_in
from gpucd.graph import is_graph
from gpucd.partition import Partition
from gpucd.similarity import PairIndex

_CONTAINER_TYPES = (list, tuple, set, frozenset, dict, np.ndarray, partial, MethodType, Partition)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def compute_deep_digests(plans: list[ModelPlan]) -> dict[str, str]:
    """Return a digest, keyed like "methods/NAME", of everything with user code and no explicit version."""
    roots: dict[str, Any] = {}
    for plan in plans:
        is_user_model = plan.has_user_model or _is_user_class(type(plan.model))
        if is_user_model and not hasattr(plan.model, "version"):
            roots[f"models/{plan.name}"] = plan.model
    for method in plans[0].methods.values():
        if callable(method.optimizer) and method.version is None:
            roots[f"methods/{method.name}"] = method.get_function()
        if _is_user_index(method.quality):
            roots[f"qualities/{method.name}"] = method.quality
    for name, index in plans[0].indices.items():
        if _is_user_index(index) or is_label_function(index):
            roots[f"indices/{name}"] = index
    return {key: _compute_deep_digest(root, {}) for key, root in roots.items()}


def _is_user_index(value: Any) -> bool:
    return isinstance(value, PairIndex) and not getattr(value.function, "__module__", "").startswith("gpucd.")


def _is_user_source(module_name: str, path: str) -> bool:
    is_installed = path.startswith((_STANDARD_LIBRARY, "<frozen")) or re.search("(site|dist)-packages", path)
    return module_name == "__main__" or not (is_installed or module_name.partition(".")[0] == "gpucd")


def _is_user_module(module: ModuleType | None) -> bool:
    name, path = getattr(module, "__name__", ""), getattr(module, "__file__", None)
    return name == "__main__" or (path is not None and _is_user_source(name, path))


def _is_user_class(value: type) -> bool:
    return _is_user_module(sys.modules.get(value.__module__))


def _compute_deep_digest(value: Any, visited: dict[int, tuple[Any, str]]) -> str:
    """Return the digest of `value`. `visited` holds each object, so that its id is not reused."""
    is_numeric_array = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
    if is_numeric_array or isinstance(value, (*SCALAR_TYPES, np.generic, CodeType)):
        return compute_digest(value)
    if id(value) not in visited:
        visited[id(value)] = value, "cycle"
        digests = [_compute_deep_digest(item, visited) for item in _get_dependencies(value)]
        is_unordered = isinstance(value, (dict, set, frozenset))
        visited[id(value)] = value, compute_digest(" ".join(sorted(digests) if is_unordered else digests))
    return visited[id(value)][1]


def _get_dependencies(value: Any) -> Any:
    if isinstance(value, FunctionType):
        return _get_function_dependencies(value)
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        if not _is_user_class(value):
            return [value.__qualname__]
        members = {
            name: member
            for name, member in vars(value).items()
            if not name.startswith("__") or isinstance(member, FunctionType)
        }
        return value.__bases__, members
    if isinstance(value, (property, cached_property)):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, _CONTAINER_TYPES):
        return get_components(value)
    if _is_user_class(type(value)) or isinstance(value, SimpleNamespace):
        return type(value), getattr(value, "__dict__", None) or get_parameters(value)
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    is_table = hasattr(value, "to_numpy") and hasattr(value, "index")
    if is_table or is_graph(value) or is_foreign_array(value) or hasattr(value, "tocoo"):
        with suppress(TypeError, ValueError):
            return [compute_digest(value), list(getattr(value, "columns", ())) if is_table else None]
    if is_dataclass(value) or is_built_in(value):
        return type(value), get_parameters(value)
    if isinstance(value, Mapping) and value is not os.environ:
        return [dict(value)]
    # The attributes of other library objects, such as loggers and locks, are process state.
    return [type(value), None if value is os.environ else _ADDRESS.sub("", repr(value))]


def _get_function_dependencies(function: FunctionType) -> list[Any]:
    closure = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            closure.append(cell.cell_contents)
    code, namespace = function.__code__, function.__globals__
    if not _is_user_source(namespace.get("__name__", ""), code.co_filename):
        is_local = "<locals>" in function.__qualname__
        return [function.__qualname__, getattr(function, "__wrapped__", None), closure if is_local else None]
    instructions = list(_iter_instructions(code))
    global_names = {item.argval for item in instructions if item.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    values = {name: namespace[name] for name in sorted(global_names) if name in namespace}
    attribute_names = sorted({item.argval for item in instructions if item.opcode in dis.hasname})
    modules = [value for value in (*closure, *values.values()) if isinstance(value, ModuleType)]
    attributes = []
    for module in modules:  # grows by the submodules, for an expression such as package.module.helper
        if _is_user_module(module):
            members = {name: vars(module)[name] for name in attribute_names if name in vars(module)}
            attributes.append(members)
            modules += [
                item for item in members.values() if isinstance(item, ModuleType) and item not in modules
            ]
    return [code, function.__defaults__, function.__kwdefaults__, vars(function), closure, values, attributes]


def _iter_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_instructions(constant)
