"""Matching of the names in a file, which are text, with the vertices of a graph."""

from functools import cached_property
from typing import Any

import numpy as np

from gpucd.graph import Graph
from gpucd.graph.kinds import get_sided_names
from gpucd.graph.names import count_row_names


class VertexLookup:
    """The vertex names of a graph, by their text."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names = np.arange(graph.n_vertices) if graph.names is None else graph.names
        self.has_integers = self._names.dtype.kind in "iu"

    @cached_property
    def _name_by_text(self) -> dict[str, Any]:
        """The names without their sides."""
        names: list[Any] = self._names.tolist()
        if count_row_names(self._names) is not None:
            names = [name for _, name in names]
        return {str(name): name for name in names}

    def __contains__(self, text: object) -> bool:
        return text in self._name_by_text

    def convert_names(self, names: np.ndarray) -> np.ndarray:
        """Replace each name with the graph's that has the same text, and the same side if both have one."""
        if count_row_names(names) is None:
            return np.fromiter((self._name_by_text.get(str(name), name) for name in names.tolist()), object)
        graph = self._graph
        if (sided_names := get_sided_names(graph.names, graph.n_rows, graph.n_vertices)) is None:
            return np.fromiter((self._name_by_text.get(str(name), name) for _, name in names), object)
        name_by_key = {(side, str(name)): (side, name) for side, name in sided_names}
        return np.fromiter((name_by_key.get((side, str(name)), (side, name)) for side, name in names), object)
