"""What the plots of a partitioned graph share: its host arrays, colors and label texts."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._metrics import (
    build_quotient_matrix,
    drop_loops,
    find_key_members,
    get_plain_names,
    split_strengths,
)
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph, as_graph
from gpucd.partition import Partition, align_labels_with_names
from gpucd.plots.colors import assign_colors

SIDE_MARKERS = {"rows": ("o", "●"), "columns": ("s", "■")}  # matplotlib's marker, and its character
_MAX_LABEL_LENGTH, _MAX_NAME_LENGTH, _MAX_NAME_COUNT = 24, 26, 3


class Scene:
    """A graph with its communities, numbered by descending size."""

    def __init__(self, graph: Any, labels: Any, device: str) -> None:
        self.graph = graph = as_graph(graph, device)
        if graph.n_vertices == 0:
            raise InputError(Argument("graph"), " has no vertices to draw.")
        codes, self._community_names = align_labels_with_names(labels, graph)
        self._partition = partition = Partition.from_device(
            codes, len(self._community_names), graph, None, None
        )
        self.labels, self.sizes, self.count = partition.labels, partition.sizes, partition.n_communities
        self.links = self._sum_weights(graph)
        self.colors = assign_colors(self.links, self.sizes)

    def compute_flows(self) -> Any:
        """Return the weights from each community of a directed graph to each other one."""
        assert self.graph.out_csr is not None
        return self._sum_weights(Graph.from_csr(self.graph.out_csr, self.graph.backend))

    def _sum_weights(self, graph: Graph) -> Any:
        weights = build_quotient_matrix(drop_loops(graph), self._partition.device_labels, self.count)
        return weights.astype(float).sorted_indices()

    def format_labels(self, communities: np.ndarray) -> list[str]:
        """Return the label of each of the `communities`, followed by its key members."""
        graph, names = self.graph, get_plain_names(self.graph)
        strengths = split_strengths(graph, self._partition.device_labels)[0]
        sides = find_key_members(graph, self._partition, strengths)
        texts = []
        for community in communities:
            rows = (members[community] for members in sides)
            groups = [list(map(_format_name, names[row[row >= 0]].tolist())) for row in rows]
            prefix = f"{_format_name(self._community_names[community])}: "
            if graph.is_bipartite:
                marked = zip(SIDE_MARKERS.values(), groups, strict=True)
                texts.append(prefix + "\n".join(_join_names(f"{c} ", g) for (_, c), g in marked if g))
            else:
                texts.append(_join_names(prefix, groups[0]))
        return texts

    def add_side_legend(self, ax: Any) -> None:
        """Explain the markers of a bipartite graph."""
        from matplotlib.lines import Line2D

        if self.graph.is_bipartite:
            handles = [Line2D([], [], marker=m, linestyle="", color="0.3") for m, _ in SIDE_MARKERS.values()]
            options = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False, "fontsize": 8}
            ax.legend(handles, SIDE_MARKERS, ncols=2, **options)


def _join_names(prefix: str, names: list[str]) -> str:
    """Append the first name, and as many others as fit."""
    text = prefix + names[0]
    for name in names[1:_MAX_NAME_COUNT]:
        if len(text) + len(name) + 2 > _MAX_LABEL_LENGTH:
            break
        text += f", {name}"
    return text


def _format_name(name: Any) -> str:
    """Return one line of limited length. A control character would make an SVG file invalid."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    return text if len(text) <= _MAX_NAME_LENGTH else text[: _MAX_NAME_LENGTH - 1] + "…"
