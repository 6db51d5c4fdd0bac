"""The separation of a neighbor graph, from eigenvalues of the graph contracted into small cells.

A random walk leaves a separate group more slowly than it mixes inside. That shows in two ratios: between
consecutive eigenvalues of the normalized Laplacian, and between a cluster's inner spectral gap and its
normalized cut. The separation is the largest of them, each scaled to be about 1 on a long convex shape.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._engine import split_into_batches, stack_graphs
from gpucd.assessment.quotient import Quotient
from gpucd.detection import get_optimizer, solve
from gpucd.graph import Graph
from gpucd.qualities import get_quality

CELL_OPTIMIZER = get_optimizer("louvain")
RESOLUTION_PER_COMMUNITY = 2  # at which a community of modularity splits into cells, even if it is isolated
MAX_CELLS = 1500  # of an eigenvalue problem
MIN_GROUP_SIZE = 6  # a smaller component is an outlier
CONVEX_GAP_RATIO = 7  # about the largest ratio of inner gap to normalized cut on a strip
DECIMALS = 9  # rounding removes errors that depend on the BLAS thread count


def compute_spectrum(quotient: Quotient) -> np.ndarray:
    """Return the ascending eigenvalues of the normalized Laplacian, without the first, and at least a floor.

    The floor is the eigenvalue of two halves with one edge between them. Beyond MAX_CELLS clusters the
    smallest are omitted, which can only raise the eigenvalues.
    """
    cuts, volumes = quotient.sum_arcs(), quotient.volumes
    kept = np.flatnonzero((cuts > 0) | ((volumes > 0) & (quotient.sizes >= MIN_GROUP_SIZE)))
    kept = kept[np.argsort(-volumes[kept], kind="stable")[:MAX_CELLS]]
    indices = np.full(len(volumes), -1)
    indices[kept] = np.arange(len(kept))
    rows, columns = indices[quotient.rows], indices[quotient.columns]
    is_kept, scales = (rows >= 0) & (columns >= 0), volumes[kept] ** -0.5
    laplacian = np.diag(cuts[kept].astype(np.float64))
    laplacian[rows[is_kept], columns[is_kept]] = -quotient.weights[is_kept]
    eigenvalues = np.linalg.eigvalsh(laplacian * np.outer(scales, scales))[1:]
    return np.maximum(eigenvalues, 4 / max(volumes.sum(), 1))


def normalize_cuts(cuts: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """Divide each cut, counted as at least 1, by its random expectation; infinite where that is 0."""
    expected = volumes * (1 - volumes / max(volumes.sum(), 1))
    return np.divide(np.maximum(cuts, 1), expected, out=np.full(len(cuts), np.inf), where=expected > 0)


class Cells(NamedTuple):
    """A fine partition of a simple graph."""

    labels: np.ndarray
    quotient: Quotient
    spectrum: np.ndarray

    def scale_successors(self) -> np.ndarray:
        """Return the successor of each eigenvalue j, divided by ``2 + 2 / j``.

        That is about the largest ratio on a convex shape: 4 for the first on a segment, and near 2 on a ball.
        """
        return self.spectrum[1:] / (2 + 2 / np.arange(1, len(self.spectrum)))

    def compute_spectrum_ratio(self, label_spectrum: np.ndarray) -> float:
        """Return the largest scaled ratio of an eigenvalue to the previous one of cells or labels."""
        count = min(max(len(self.spectrum) - 1, 0), len(label_spectrum))
        ratios = self.scale_successors()[:count] / np.maximum(self.spectrum[:count], label_spectrum[:count])
        return float(ratios.max(initial=0))

    def compute_cut_ratios(self, normalized_cuts: np.ndarray) -> np.ndarray:
        """Return that ratio with each of `normalized_cuts` in the role of every eigenvalue of the labels."""
        successors, eigenvalues = self.scale_successors(), self.spectrum[:-1]
        first = np.searchsorted(eigenvalues, normalized_cuts)  # from here on, the cells' eigenvalue is larger
        later_ratios = np.append(np.maximum.accumulate((successors / eigenvalues)[::-1])[::-1], 0)
        return np.maximum(
            later_ratios[first], np.maximum.accumulate(np.append(0, successors))[first] / normalized_cuts
        )

    def measure_clusters(self, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each cluster's scaled inner gap and normalized cut, over the cells that it dominates.

        The gap is 0 for fewer than two cells.
        """
        cells = self.quotient
        keys, overlaps = np.unique(self.labels.astype(np.int64) * count + labels, return_counts=True)
        keys = keys[np.lexsort((-overlaps, keys // count))]
        owners = keys[np.searchsorted(keys // count, np.arange(len(cells.sizes)))] % count
        is_inner = owners[cells.rows] == owners[cells.columns]
        cuts, gaps = cells.sum_arcs(~is_inner), np.zeros(count)
        members, arcs = np.argsort(owners, kind="stable"), np.flatnonzero(is_inner)
        arcs = arcs[np.argsort(owners[cells.rows[arcs]], kind="stable")]
        member_offsets = np.searchsorted(owners[members], np.arange(count + 1))
        arc_offsets = np.searchsorted(owners[cells.rows[arcs]], np.arange(count + 1))
        inner = cells._replace(volumes=cells.volumes - cuts)
        for cluster in np.flatnonzero(np.diff(arc_offsets)):
            own_members = members[member_offsets[cluster] : member_offsets[cluster + 1]]
            own_arcs = arcs[arc_offsets[cluster] : arc_offsets[cluster + 1]]
            gaps[cluster] = compute_spectrum(inner.select(own_members, own_arcs))[0]
        sums = (np.bincount(owners, values, count) for values in (cuts, cells.volumes))
        return gaps / CONVEX_GAP_RATIO, normalize_cuts(*sums)


class Search(NamedTuple):
    """What the test's own search finds in a graph."""

    cells: Cells
    modularity: float
    separation: float


def _summarize_search(
    graph: Graph, cell_labels: Array, cell_count: int, labels: np.ndarray, modularity: float
) -> Search:
    quotient = Quotient.from_labels(graph, cell_labels, cell_count, graph.degrees)
    cells = Cells(graph.backend.to_host(cell_labels), quotient, compute_spectrum(quotient))
    gaps, cuts = cells.measure_clusters(labels, int(labels.max()) + 1)
    separation = max(cells.compute_spectrum_ratio(cells.spectrum), float((gaps / cuts).max()))
    return Search(cells, modularity, round(separation, DECIMALS))


def search_graphs(graphs: Sequence[Graph], seeds: np.ndarray) -> Iterator[tuple[int, Search]]:
    """Find the communities and cells of each simple graph, and yield its index with the result."""
    for jobs in split_into_batches(graphs):
        batch, quality = stack_graphs([graphs[job] for job in jobs]), get_quality("modularity")
        coarse = solve(quality.bind(batch), CELL_OPTIMIZER, seeds[jobs])
        squared_volumes = 2 * coarse.solution.pair_weight + batch.sum_squared_vertex_weights()
        effective_counts = batch.arc_counts.astype(np.float64) ** 2 / np.maximum(squared_volumes, 1)
        bound = quality.bind(batch, RESOLUTION_PER_COMMUNITY * effective_counts)
        cells, labels = (
            solve(bound, CELL_OPTIMIZER, seeds[jobs]).solution,
            batch.backend.to_host(coarse.solution.labels),
        )
        for job, count, value, (low, high) in zip(
            jobs, cells.counts, coarse.values, pairwise(cells.offsets.tolist()), strict=True
        ):
            yield (
                job,
                _summarize_search(
                    graphs[job], cells.labels[low:high], int(count), labels[low:high], float(value)
                ),
            )
