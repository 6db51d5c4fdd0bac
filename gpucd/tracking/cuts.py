"""The edges between groups of vertices, and the evidence that they have changed since an earlier snapshot.

Edge counts are treated as Poisson variables, whose square roots have a standard deviation of 1/2.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpucd._engine import Batch, stack_graphs
from gpucd._metrics import build_batch_quotient, count_edges_between
from gpucd.graph import Graph
from gpucd.tracking.overlaps import find_cells

MIN_Z_SCORE = 3.0
MIN_CUT_RATIO = 3  # the factor by which a cut must change, since a cell is selected for its small cut


class EarlierGraph(NamedTuple):
    graph: Graph
    indices: np.ndarray  # of each of its vertices in the current graph, or -1


class Links(NamedTuple):
    """The edges between ordered pairs of vertex groups."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray  # in fixed point
    counts: np.ndarray

    def select(self, selector: np.ndarray) -> Links:
        return Links._make(array[selector] for array in self)

    def contract(self, sources: np.ndarray, targets: np.ndarray) -> Links:
        """Sum the links that have the same new `sources` and `targets`."""
        pairs, indices = find_cells(sources, targets)
        return Links(pairs.rows, pairs.columns, *self.sum_by_group(indices, len(pairs.rows)))

    def sum_by_group(self, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return sum_integers(groups, self.weights, count), sum_integers(groups, self.counts, count)


def sum_integers(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Return the exact int64 sum of each group."""
    sums = np.zeros(group_count, np.int64)
    np.add.at(sums, groups, values.astype(np.int64, copy=False))
    return sums


def list_links(graph: Graph, batch: Batch, groups: np.ndarray) -> Links:
    """Return the links between the `groups` of the vertices, with the arc weights of the graph's `batch`."""
    occupied, labels = np.unique(groups, return_inverse=True)  # a quotient has no empty groups
    arguments = graph.backend.to_device(labels.astype(np.int32)), len(occupied)
    weights = counts = build_batch_quotient(batch, *arguments)
    if batch.arc_weights is not None:
        weights, counts = weights.sorted_indices(), count_edges_between(graph, *arguments).sorted_indices()
    arcs = counts.tocoo()
    return Links(occupied[arcs.row], occupied[arcs.col], weights.data, arcs.data)


class Cuts(NamedTuple):
    """For each cell, its edges to the other cells of its community."""

    counts: np.ndarray
    fractions: np.ndarray  # of the strength of the cell
    volumes: np.ndarray  # the number of all edge ends in the cell

    def exceed(self, other: Cuts) -> np.ndarray:
        """Return whether each cut is significantly larger than that of the same cell in `other`."""
        counts = self.counts * np.minimum(other.volumes / self.volumes.clip(1), 1)
        ratios = other.fractions / np.where(self.fractions > 0, self.fractions, 1)
        z_scores = np.sqrt(2 * counts) * (1 - np.sqrt(ratios))
        return np.asarray((MIN_CUT_RATIO * ratios <= 1) & (z_scores >= MIN_Z_SCORE))


def measure_cuts(graph: Graph, cells: np.ndarray, communities: np.ndarray) -> Cuts:
    """Take the cell of each vertex, and the community of each cell."""
    count = len(communities)
    with graph.backend.activate():
        batch = stack_graphs([graph])
        links, strengths = list_links(graph, batch, cells), graph.backend.to_host(batch.vertex_weights)
    links = links.select(communities[links.sources] == communities[links.targets])
    weights, counts = links.sum_by_group(links.sources, count)
    fractions = weights / sum_integers(cells, strengths, count).clip(1)
    return Cuts(counts, fractions, sum_integers(cells, graph.degrees, count))


def find_changed_cuts(
    graph: Graph, history: Sequence[EarlierGraph], cells: np.ndarray, communities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether the cut of each cell has decreased, and increased, since any graph in `history`."""
    communities = np.append(communities, -1)  # of a cell for the departed vertices
    current, changes = measure_cuts(graph, cells, communities), np.zeros((2, len(communities)), bool)
    for earlier_graph, indices in history:
        earlier = measure_cuts(earlier_graph, np.append(cells, len(communities) - 1)[indices], communities)
        changes |= np.array([earlier.exceed(current), current.exceed(earlier)])
    return changes[0, :-1], changes[1, :-1]
