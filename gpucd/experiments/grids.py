"""Parameter grids of models and methods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import Argument, InputError
from gpucd.experiments.methods import Method, find_binding_error
from gpucd.models import SBM, BipartiteSBM, DirectedSBM

BYTES_PER_COMBINATION = 500  # about the size of a small model
# The dimensions of a single value.
_DIMENSIONS = dict.fromkeys(["sizes", "row_sizes", "column_sizes", "weights", "degrees"], 1)
_DIMENSIONS |= {"affinity": 2, "edges": 2}
_BLOCK_MODELS = SBM, DirectedSBM, BipartiteSBM  # whose `p` is a matrix


def grid(make: Callable[..., Any], /, **parameters: Any) -> list[Any]:
    """Create a model or method for each combination of parameter values.

    Parameters
    ----------
    make : callable
        A model class, `Method`, or any function that accepts the parameters as keywords. A function that
        also needs ``(graph, seed)`` gives a `Method` with the parameters as its `options`. With `Method`,
        the parameters that are not its own arguments become its `options`.
    **parameters
        A value or a list of values for each parameter. A parameter whose value is itself a list, such as
        `sizes`, varies only if it is a list of such lists.

    Returns
    -------
    list
        The results of `make`. The last parameter varies fastest.

    Raises
    ------
    InputError
        If a list of values is empty.
    MemoryError
        If the combinations do not fit in memory.

    Examples
    --------
    >>> import gpucd
    >>> [model.mu for model in gpucd.grid(gpucd.models.RelaxedCaveman, sizes=[7] * 14, mu=[0.1, 0.2])]
    [0.1, 0.2]
    >>> def cut(graph, seed, size):
    ...     return [vertex // size for vertex in range(graph.n_vertices)]
    >>> [method.name for method in gpucd.grid(cut, size=[5, 10])]
    ['cut(size=5)', 'cut(size=10)']
    """
    axes = []
    for name, value in parameters.items():
        value_dimensions = 2 if make in _BLOCK_MODELS and name == "p" else _DIMENSIONS.get(name, 0)
        axes.append(value if _count_dimensions(value) > value_dimensions else [value])
        if len(axes[-1]) == 0:
            raise InputError(Argument(name), " must have at least one value; got an empty list.")
    count = prod(map(len, axes))
    check_host_memory(count * BYTES_PER_COMBINATION, f"A grid of {count:,} combinations")
    if make is Method:
        make = _create_method
    elif _needs_graph_and_seed(make, parameters):
        make = partial(_create_user_method, make)
    return [make(**dict(zip(parameters, values, strict=True))) for values in product(*axes)]


def _needs_graph_and_seed(make: Any, parameters: dict[str, Any]) -> bool:
    if isinstance(make, type) or not find_binding_error(make, 0, parameters):
        return False
    return not find_binding_error(make, 2, parameters)


def _create_method(**arguments: Any) -> Method:
    known_names = {field.name for field in fields(Method)}
    if options := {name: arguments.pop(name) for name in list(arguments) if name not in known_names}:
        arguments["options"] = {**(arguments.get("options") or {}), **options}
    return Method(**arguments)


def _create_user_method(function: Any, /, **options: Any) -> Method:
    return Method(function, options=options)


def _count_dimensions(value: Any) -> int:
    if isinstance(value, (list, tuple, range)):
        return 1 + (_count_dimensions(value[0]) if len(value) else 0)
    return np.ndim(value) if hasattr(value, "ndim") else 0
