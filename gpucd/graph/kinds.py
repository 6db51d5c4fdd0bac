"""The kinds of graph, and the two sides of a bipartite one."""

from collections.abc import Collection
from itertools import chain, repeat
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_boolean
from gpucd.graph.names import SIDES, as_read_only, as_vector, count_row_names, get_item, list_names

UNDIRECTED, DIRECTED, BIPARTITE = "undirected", "directed", "bipartite"


def get_kind(directed: Any, bipartite: Any) -> str:
    """Return the kind that the two keywords select. None counts as False."""
    is_directed = directed is not None and check_boolean("directed", directed)
    is_bipartite = bipartite is not None and check_boolean("bipartite", bipartite)
    if is_directed and is_bipartite:
        raise InputError(
            "Pass ", Argument("directed", True), " or ", Argument("bipartite", True), ", not both."
        )
    return DIRECTED if is_directed else BIPARTITE if is_bipartite else UNDIRECTED


def check_kind(user: str, kind: str, supported_kinds: Collection[str]) -> None:
    """Raise unless `user`, such as a function or a quality, supports graphs of this `kind`."""
    if kind not in supported_kinds:
        ignored = "directions" if kind == DIRECTED else "sides"
        error = InputError(f"{user} does not support {kind} graphs.")
        raise error.add_remedy(f"To ignore the {ignored}, pass graph.to_undirected().", is_python_only=True)


def split_sides(parameter: str, value: Any) -> tuple[Any, Any]:
    """Return the entries for the rows and the columns of an argument, which may be None."""
    if value is None:
        return None, None
    if not isinstance(value, (tuple, list)) or len(value) != 2 or any(isinstance(v, str) for v in value):
        problem = " must be a pair for a bipartite graph, with an entry for the rows and one for the columns."
        raise InputError(Argument(parameter), problem)
    return value[0], value[1]


def join_side_names(
    row_names: np.ndarray | None, n_rows: int, column_names: np.ndarray | None, n_columns: int
) -> np.ndarray | None:
    """Return the (side, name) of each vertex, or None. If only one side has names, the other uses indices."""
    if row_names is None and column_names is None:
        return None
    rows = zip(repeat(SIDES[0]), range(n_rows) if row_names is None else list_names(row_names))
    columns = zip(repeat(SIDES[1]), range(n_columns) if column_names is None else list_names(column_names))
    return as_read_only(np.fromiter(chain(rows, columns), object, n_rows + n_columns))


def get_sided_names(names: np.ndarray | None, n_rows: int | None, n: int) -> np.ndarray | None:
    """Return the (side, name) of each vertex, or None without sides. An unnamed side is numbered from 0."""
    if names is None and n_rows is not None:
        return join_side_names(np.arange(n_rows), n_rows, None, n - n_rows)
    return None if count_row_names(names) is None else names


def mark_columns(sided_names: np.ndarray) -> np.ndarray:
    return np.array([side == SIDES[1] for side, _ in sided_names], bool)


def drop_sides(names: np.ndarray | None, selector: Any = slice(None)) -> np.ndarray | None:
    """Return the plain names of the selected vertices of a bipartite graph."""
    return None if names is None else as_read_only(as_vector([name for _, name in names[selector]], "names"))


def sort_by_side(
    is_column: np.ndarray, sources: np.ndarray, targets: np.ndarray, names: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, int]:
    """Number the row vertices first. Return the new endpoints and names, and the number of rows.

    Vertices without names are named by their old indices, unless those do not change.
    """
    order, n_rows = np.argsort(is_column, kind="stable"), int(np.count_nonzero(~is_column))
    if len(invalid_edges := np.flatnonzero(is_column[sources] == is_column[targets])):
        ends = (int(column[invalid_edges[0]]) for column in (sources, targets))
        edge = tuple(end if names is None else get_item(names, end) for end in ends)
        raise InputError(f"The graph is not bipartite: both ends of the edge {edge} are on one side.")
    if names is None and not is_column[:n_rows].any():
        return sources, targets, None, n_rows
    names = order if names is None else names[order]
    if count_row_names(names) != n_rows or mark_columns(names[:n_rows]).any():
        names = join_side_names(names[:n_rows], n_rows, names[n_rows:], len(names) - n_rows)
    new_indices = np.argsort(order).astype(np.int32)
    return new_indices[sources], new_indices[targets], None if names is None else as_read_only(names), n_rows
