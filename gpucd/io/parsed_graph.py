"""The result type and the checks that the readers share."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.errors import InputError, Text
from gpucd.graph.csr import EdgeRecords
from gpucd.graph.kinds import join_side_names
from gpucd.graph.names import as_read_only
from gpucd.io.remedies import WEIGHT_REMEDY, build_remedy

TEXT_EPSILON = float(np.finfo(np.float32).eps)  # text may have been printed from float32, or with 6 digits
NETWORK_REMEDY = build_remedy("Select one by name or index. For the first", network=0)
BIADJACENCY_REMEDY = build_remedy("For a biadjacency matrix", bipartite=True)
_MAX_LISTED_OBJECTS = 50


class ParsedGraph(NamedTuple):
    """Edge records. If the file declares its vertex count `n`, the endpoints are indices below `n`.

    `matrix_epsilon` is set if the records are the entries of a whole matrix, and is their relative precision.
    `is_directed` means that the file declares a direction for some record. `is_undirected` is True if it
    declares all as undirected, or else may be a mask of those records.

    If a bipartite graph is requested and `n` is set, `is_column` has the side of each vertex, and any `names`
    include the side. Without `n`, `has_sides` means that the file declares its sources and its targets to be
    different vertices.
    """

    sources: Any
    targets: Any
    weights: Any
    n: int | None = None
    names: np.ndarray | None = None
    is_directed: bool = False
    matrix_epsilon: float | None = None
    is_undirected: bool | np.ndarray = False
    is_column: np.ndarray | None = None
    has_sides: bool = False

    def add_reverse_records(self, is_selected: np.ndarray | bool = True) -> "ParsedGraph":
        """Append the reverse of each selected record that is not a loop."""
        sources, targets, weights = self[:3]
        selected = np.flatnonzero(is_selected & (sources != targets))
        return self._replace(
            sources=np.append(sources, targets[selected]),
            targets=np.append(targets, sources[selected]),
            weights=None if weights is None else np.append(weights, weights[selected]),
        )

    def format_edge(self, index: int) -> str:
        """Return the endpoints of the record `index` as the file names them. `n` must be set."""
        assert self.n is not None
        records = EdgeRecords(self.n, self.sources, self.targets, None, self.names)
        return records.format_edge(self.sources[index], self.targets[index])


SizeCheck = Callable[[int], None]
"""Raises if a graph with the given vertex count cannot be built."""


def check_weights(parsed: ParsedGraph) -> None:
    """Raise for a negative or non-finite weight, naming the edge because its line is unknown."""
    weights = parsed.weights
    if weights is not None and len(invalid := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        edge = parsed.format_edge(invalid[0])
        problem = f"the weight {weights[invalid[0]]} of the edge {edge} is negative or not finite."
        raise InputError(problem, remedy=WEIGHT_REMEDY)


def reduce_mask(mask: np.ndarray) -> bool | np.ndarray:
    """Return a value of `ParsedGraph.is_undirected`: the mask, or a boolean if it is constant."""
    return mask if mask.any() and not mask.all() else bool(mask.any())


def check_matrix_shape(shape: tuple[int, int], is_bipartite: bool, check_size: SizeCheck) -> None:
    if not is_bipartite and shape[0] != shape[1]:
        problem = f"the adjacency matrix must be square; got {shape[0]} by {shape[1]}."
        raise InputError(problem, remedy=BIADJACENCY_REMEDY)
    check_size(sum(shape) if is_bipartite else shape[0])


def build_biadjacency(
    entries: ParsedGraph,
    shape: tuple[int, ...],
    row_names: np.ndarray | None,
    column_names: np.ndarray | None,
) -> ParsedGraph:
    """Return the bipartite graph of matrix `entries`, whose targets are column indices."""
    n_rows, n_columns = shape
    return entries._replace(
        targets=entries.targets + n_rows,
        n=n_rows + n_columns,
        names=join_side_names(row_names, n_rows, column_names, n_columns),
        is_column=np.arange(n_rows + n_columns) >= n_rows,
    )


def build_one_based_ids(n: int) -> np.ndarray:
    """Return the vertex names of a format that numbers its vertices from 1."""
    return as_read_only(np.arange(1, n + 1))


def select_object(names: list[str], selector: str | int | None, plural_noun: str, remedy: Text) -> int:
    """Return the index of the object that `selector` names or indexes, or by default of the only one."""
    if selector is None and len(names) == 1:
        return 0
    if isinstance(selector, str) and names.count(selector) == 1:
        return names.index(selector)
    if isinstance(selector, Integral) and not isinstance(selector, bool) and 0 <= int(selector) < len(names):
        return int(selector)
    listing = ", ".join(f"{index} {name[:80]!r}" for index, name in enumerate(names[:_MAX_LISTED_OBJECTS]))
    problem = "the file has" if selector is None else f"{selector!r} must identify one of the file's"
    raise InputError(f"{problem} {len(names):,} {plural_noun}: {listing}.", remedy=remedy)
