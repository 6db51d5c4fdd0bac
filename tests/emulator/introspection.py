"""Collect the signatures and exceptions of a `cupy` module. As a script, print those of the real CuPy."""

import inspect
import json
import pkgutil
import re

import numpy as np

# CuPy rejects these without calling the driver. `a` and `b` are int64 arrays of four elements.
INVALID_EXPRESSIONS = [
    "np.asarray(a)",
    "range(a[0])",
    "[1, 2][a[0]]",
    "hash(a[0])",
    "round(a[0])",
    "len(a[0])",
    "json.dumps(a[0])",
    "a[4]",
    "a[0, 0]",
    "bool(a)",
    "a.reshape(3)",
    "a.view('i4')[::2].view('i8')",
    "a.set(np.zeros(4, 'i4'))",
    "a.set(np.zeros(3, 'i8'))",
    "a.sum(where=b)",
    "a.max(initial=0)",
    "a.sort(kind='mergesort')",
    "cupy.zeros(a[0])",
    "cupy.argsort(a, kind='mergesort')",
    "cupy.argsort(a, stable=True)",
    "cupy.lexsort((a, b))",
    "cupy.unique(a, sorted=True)",
    "cupy.searchsorted(a, np.int64(1))",
    "cupy.searchsorted(np.arange(4), a)",
    "cupy.bincount(a.view('f8'))",
    "cupy.repeat(a, np.arange(4))",
    "cupy.insert(a, 0, 1)",
    "cupy.RawModule(code='', options=['-DA=1'])",
    "cupy.RawModule('')",
]


def get_exception_name(expression, cupy, a, b):
    """Return the name of the exception that `expression` raises, or None."""
    try:
        eval(expression, {"cupy": cupy, "np": np, "json": json, "a": a, "b": b})
    except Exception as error:
        return type(error).__name__
    return None


def get_parameters(function):
    """Return [name, kind, default] for each parameter, or None if the signature is unavailable."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        signature = _parse_docstring_signature(function)
    return signature and [[p.name, p.kind.name, repr(p.default)] for p in signature.parameters.values()]


def _parse_docstring_signature(function):
    """Parse the signature that Cython writes, with C types, on the first line of a docstring."""
    match = re.fullmatch(r"[\w.]+\((.*?)\)( -> .*)?", (function.__doc__ or "").split("\n")[0])
    if match is None:
        return None
    untyped = re.sub(r"\b\w+ (?=\w)", "", match[1])
    try:
        return inspect.signature(eval(f"lambda {untyped}: None"))
    except (SyntaxError, NameError):
        return None


def _inspect_real_cupy(paths):
    import cupy

    def make_unbacked_array():
        memory = cupy.cuda.UnownedMemory(4096, 32, None, device_id=0)
        return cupy.ndarray(4, "i8", cupy.cuda.MemoryPointer(memory, 0))

    parameters_by_path = {}
    for path in paths:
        try:
            value = pkgutil.resolve_name(path.replace(":", "."))
        except AttributeError:
            continue
        parameters_by_path[path] = get_parameters(value) if callable(value) else None
    a, b = make_unbacked_array(), make_unbacked_array()
    return {
        "parameters": parameters_by_path,
        "exceptions": {
            expression: get_exception_name(expression, cupy, a, b) for expression in INVALID_EXPRESSIONS
        },
    }


if __name__ == "__main__":
    print(json.dumps(_inspect_real_cupy(json.loads(input()))))
