"""Conversion of one-dimensional input, and lookup of vertex names."""

import re
from collections.abc import Iterable, Mapping, Set, Sized
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpucd._backend import Array, is_cuda_array
from gpucd._backend.interchange import import_array, to_pandas
from gpucd._utils.errors import Argument, InputError

_INTEGER_PATTERN = re.compile(r"[+-]?[0-9]{1,4000}")  # int() rejects more than 4,300 digits
SIDES = ("row", "column")  # the name of a vertex of a bipartite graph is a tuple (side, name)
MAX_VERTICES = 2**30  # leaves one bit of an int32 for the direction of a record


def build_error(parameter: str, problem: str, remedy: str = "") -> InputError:
    """Return an error about `parameter`, which is an identifier or a description such as "node ids"."""
    return InputError(Argument(parameter) if parameter.isidentifier() else parameter, problem, remedy=remedy)


def check_length(values: Any, parameter: str) -> None:
    """Check, before conversion, that per-vertex `values` have at most MAX_VERTICES entries."""
    if isinstance(values, Sized) and getattr(values, "ndim", 1) == 1 and len(values) > MAX_VERTICES:
        problem = f" has {len(values):,} entries, but there are at most {MAX_VERTICES:,} vertices."
        raise build_error(parameter, problem)


def as_vector(values: Any, parameter: str, device: str = "auto") -> Array:
    """Return a 1-D NumPy or CuPy array of numbers or Python objects, which may share memory with `values`.

    `device` is the device that will use it: for "cpu", the result is a NumPy array.
    """
    values = import_array(values, device)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if not is_cuda_array(values):
        if hasattr(values, "__array__"):
            values = np.asarray(values)
        elif isinstance(values, Iterable) and not isinstance(values, (str, bytes, Mapping)):
            values = np.fromiter(values, object)
        else:
            raise TypeError(f"{parameter} must be an array or a list; got {type(values).__name__}.")
    if values.ndim != 1:
        raise build_error(parameter, f" must be one-dimensional; got shape {values.shape}.")
    if values.dtype.kind in "UST":
        return values.astype(object)
    if not values.dtype.isnative:
        return values.astype(values.dtype.newbyteorder())
    return _infer_numeric_dtype(values) if values.dtype.kind == "O" else values


def _infer_numeric_dtype(objects: np.ndarray) -> np.ndarray:
    """Use a numeric dtype if lossless. Unlike `np.array`, never turn 7 into "7" or round an integer."""
    types = set(map(type, objects))
    if types and types <= {bool, np.bool_}:
        return objects.astype(bool)
    try:
        if all(issubclass(value_type, Integral) for value_type in types):
            return objects.astype(np.int64)
        if all(issubclass(value_type, (Integral, float, np.floating)) for value_type in types):
            floats = objects.astype(np.float64)
            if (floats == objects).all():
                return floats
    except OverflowError:
        pass
    return objects


def get_item(array: Array, index: int) -> Any:
    """Return the element at `index` as a Python object, for an error message."""
    return array[index : index + 1].tolist()[0]


def factorize(values: np.ndarray, parameter: str) -> tuple[np.ndarray, np.ndarray]:
    """Return codes into the unique values, and those values in order of appearance. Raise on None or NaN."""
    import pandas as pd

    try:
        codes, unique_values = pd.factorize(values)
    except TypeError as error:
        raise TypeError(f"{parameter} must contain integers or strings ({error}).") from None
    if len(codes) and codes.min() < 0:
        index = int(codes.argmin())
        problem = f" has a missing value ({get_item(values, index)!r}) at position {index}."
        raise build_error(parameter, problem, remedy="Fill it in or remove it.")
    return codes, unique_values


def check_consistent_types(unique_values: np.ndarray, parameter: str) -> None:
    if unique_values.dtype.kind != "O":
        return
    strings = {value for value in unique_values if isinstance(value, str)}
    for value in unique_values if len(strings) < len(unique_values) else ():
        if isinstance(value, Real) and str(value) in strings:
            problem = f": both {value} and {str(value)!r} occur."
            raise build_error(parameter, problem, remedy="Convert them to one type.")


def as_names(values: Any, parameter: str) -> np.ndarray:
    """Return a read-only copy of the names in their given order. Raise if a name is duplicated."""
    check_length(values, parameter)
    names = as_vector(to_pandas(values), parameter, "cpu").copy()
    if names.dtype.kind not in "iu" or (names[1:] <= names[:-1]).any():
        codes, unique_values = factorize(names, parameter)
        if len(unique_values) < len(names):
            repeated = get_item(unique_values, int(np.bincount(codes).argmax()))
            raise build_error(parameter, f": the vertex {repeated!r} is repeated.", "List each vertex once.")
    if isinstance(values, Set) and not hasattr(values, "mapping"):  # a set has no order; a dict's keys do
        names = names[argsort_names(names)]
    return as_read_only(names)


def as_row_names(names: Any) -> np.ndarray | None:
    """Convert a `names` argument, which has a name for each row of a matrix, or is None."""
    if isinstance(names, (set, frozenset)):
        raise InputError(Argument("names"), " must be in row order; got a set.", remedy="Pass a list.")
    return None if names is None else as_names(names, "names")


def as_read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def argsort_names(names: np.ndarray) -> np.ndarray:
    """Return the permutation that sorts unique names, numerically if all are integers or integer strings."""
    keys = names.tolist()
    if all(isinstance(name, str) and _INTEGER_PATTERN.fullmatch(name) for name in keys):
        keys = [(int(name), name) for name in keys]
    try:
        order = sorted(range(len(keys)), key=keys.__getitem__)
    except TypeError:
        order = sorted(range(len(keys)), key=lambda i: (type(keys[i]).__name__, repr(keys[i])))
    return np.array(order, np.int64)


def as_index(names: np.ndarray) -> Any:
    """Return a single-level pandas Index, even if the names are tuples."""
    import pandas as pd

    return pd.Index(names, dtype=names.dtype, tupleize_cols=False)


def as_vertex_index(names: np.ndarray | None, n: int) -> Any:
    """Return the pandas Index "vertex" of `n` vertices. For bipartite `names`, it also has a level "side"."""
    import pandas as pd

    if names is not None and count_row_names(names) is not None:
        return pd.MultiIndex.from_tuples(names, names=["side", "vertex"])
    return (pd.RangeIndex(n) if names is None else as_index(names)).rename("vertex")


def find_names(requested: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return the index of each requested name in the unique `names`, or -1 if it is absent."""
    requested, names = add_sides(requested, names), add_sides(names, requested)
    return as_index(names).get_indexer(as_index(requested))


def count_row_names(names: np.ndarray | None) -> int | None:
    """Return the number of ("row", name) tuples if all other `names` are ("column", name), and else None."""
    if names is None or names.dtype.kind != "O" or not len(names):
        return None
    if not all(type(name) is tuple and len(name) == 2 and name[0] in SIDES for name in names):
        return None
    return sum(side == SIDES[0] for side, _ in names)


def add_sides(names: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Replace each plain name with its (side, name) in `reference`, if that names a bipartite graph."""
    if count_row_names(reference) is None or count_row_names(names) is not None:
        return names
    known, sided_names = set(reference.tolist()), names.astype(object)
    for index, name in enumerate(names.tolist()):
        matches = [(side, name) for side in SIDES if (side, name) in known]
        if len(matches) > 1:
            remedy = f"Give each name its side, as in {matches[0]!r}."
            raise InputError(f"Both a row and a column are named {name!r}.", remedy=remedy)
        if matches:
            sided_names[index] = matches[0]
    return sided_names


def describe_type_mismatch(missing: object, names: np.ndarray) -> str:
    """Return a remedy if a name has the same string form as `missing`, or else an empty string."""
    for name in names.tolist():
        if str(name) == str(missing):
            return f"There is {name!r}, which is not {missing!r}: convert the names to one type."
    return ""


def check_name_types(dropped_names: np.ndarray, names: np.ndarray, parameter_name: str) -> None:
    """Raise if a dropped name differs from one of `names` only by type, such as 7 and "7"."""
    if len(dropped_names) and (dropped_names.dtype.kind == "O" or names.dtype.kind == "O"):
        names_by_text = {str(name): name for name in names.tolist()}
        for position, text in enumerate(map(str, dropped_names.tolist())):
            if text in names_by_text:
                expected = get_item(dropped_names, position)
                problem = f"{parameter_name} has the name {names_by_text[text]!r}, which is not {expected!r}."
                raise InputError(problem, remedy="Convert the names to one type.")


def match_names(requested: np.ndarray, names: np.ndarray, parameter: str) -> np.ndarray:
    """Return the index of each requested name in `names`, which must be a permutation of `requested`."""
    indices = find_names(requested, names)
    missing = np.flatnonzero(indices < 0)
    if len(missing):
        example = get_item(requested, int(missing[0]))
        counts = f"{len(missing):,} of the {len(requested):,} vertices"
        problem = f" is matched by name, and lacks {counts}, such as {example!r}."
        if remedy := describe_type_mismatch(example, names):
            raise build_error(parameter, problem, remedy)
        error = build_error(parameter, problem, "Add them.")
        raise error.add_remedy("Or pass an array to match by position.", is_python_only=True)
    if len(names) > len(requested):
        example = get_item(names, int(find_names(names, requested).argmin()))
        problem = f" has {len(names) - len(requested):,} name(s) that no vertex has, such as {example!r}."
        error = build_error(parameter, problem, "Drop them.")
        raise error.add_remedy("Or build the graph with those vertices too.", is_python_only=True)
    return indices
