"""How files distinguish the two sides of a bipartite graph."""

import re

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd.graph.columns import Selection
from gpucd.graph.kinds import join_side_names, mark_columns
from gpucd.graph.names import SIDES, as_read_only, as_vector

BIPARTITE_REMEDY = "Pass ", Argument("bipartite", True), "."
EDGE_TITLES = "row_vertex", "column_vertex"  # of the edge lists that gpucd writes
SIDE_TITLE = "side"  # of a column in a table of labels
MATRIX_MARKER = "gpucd_bipartite"  # a comment in Matrix Market, and an array in an .npz archive
_PLAIN_INTEGER = re.compile("0|[1-9][0-9]{0,17}")


def build_sides_error(reason: str = "whose two sides share ids") -> InputError:
    return InputError(f"the file is a bipartite graph, {reason}.", remedy=BIPARTITE_REMEDY)


def find_edge_titles(titles: list[str]) -> Selection | None:
    """Return the titles of the row and column vertices, if `titles` are those of a bipartite edge list."""
    sources = [title for title in titles if re.fullmatch(f"{EDGE_TITLES[0]}(_id)*", title)]
    return (sources[0], EDGE_TITLES[1]) if sources and EDGE_TITLES[1] in titles else None


def attach_sides(is_column: np.ndarray, row_names: np.ndarray, column_names: np.ndarray) -> np.ndarray:
    """Return the (side, name) of vertices whose sides are interleaved as in `is_column`."""
    names = np.empty(len(is_column), object)
    joined = join_side_names(row_names, len(row_names), column_names, len(column_names))
    names[np.argsort(is_column, kind="stable")] = joined
    return as_read_only(names)


def parse_names(texts: list[str]) -> np.ndarray:
    """Return the names as integers if all are plain integers, and otherwise as strings."""
    return as_vector(map(int, texts) if all(map(_PLAIN_INTEGER.fullmatch, texts)) else texts, "names")


def parse_sided_names(is_column: np.ndarray, texts: np.ndarray) -> np.ndarray:
    return attach_sides(is_column, *(parse_names(texts[mask].tolist()) for mask in (~is_column, is_column)))


def build_unique_names(sided_names: np.ndarray) -> np.ndarray:
    """Return the plain names if they identify the vertices, and otherwise "row:name" and "column:name"."""
    names = as_vector([name for _, name in sided_names], "names")
    if len(set(map(str, names))) == len(names) and split_prefixed_names(names) is None:
        return names
    return as_vector([f"{side}:{name}" for side, name in sided_names], "names")


def split_prefixed_names(names: np.ndarray) -> np.ndarray | None:
    """Return the (side, name) of each "row:name" and "column:name", or None if there is another name."""
    prefixes = tuple(f"{side}:" for side in SIDES)
    if not len(names) or not all(isinstance(name, str) and name.startswith(prefixes) for name in names):
        return None
    sides, _, texts = np.array([name.partition(":") for name in names], object).T
    return parse_sided_names(sides == SIDES[1], texts)


def add_file_sides(is_column: np.ndarray, row_names: np.ndarray, column_names: np.ndarray) -> np.ndarray:
    """Like `attach_sides`, but remove the prefixes of `build_unique_names` if they agree with the sides."""
    names = attach_sides(is_column, row_names, column_names)
    unprefixed = split_prefixed_names(np.fromiter((name for _, name in names), object))
    return unprefixed if unprefixed is not None and (mark_columns(unprefixed) == is_column).all() else names
