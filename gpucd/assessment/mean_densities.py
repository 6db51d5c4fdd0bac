"""The mean densities inside and between clusters, for the observed labels and for shuffled ones."""

from __future__ import annotations

import math

import numpy as np

from gpucd._backend import Array
from gpucd._backend.protocol.assessing import FRACTION_BITS
from gpucd._metrics import count_side_sizes
from gpucd.assessment.moments import WeightSums, compute_bipartite_gamma_moments, compute_gamma_moments
from gpucd.graph import Graph

TOTAL_BITS = 62  # of a fixed-point sum
RELATIVE_TOLERANCE = 1e-13  # relative differences below this are ties
COLUMN_SEED_MASK = 0x55555555  # makes the shuffles of two equally long sides differ


def _get_fraction_bits(max_sum: float) -> int:
    return TOTAL_BITS - math.frexp(max_sum or 1)[1]


class MeanDensityCalculator:
    """Compute the mean intra- and inter-cluster density for any labels with the given cluster sizes.

    Each edge contributes a fixed-point integer, so that sums do not depend on the device or thread count.
    The weights of `graph` count in units of the largest, and pairs are unordered. Multiplying by
    `density_unit` gives the real density, which for a directed graph is that of the ordered pairs.
    """

    pair_counts: np.ndarray  # inside each cluster
    _truncation: float

    def __init__(self, graph: Graph, sizes: np.ndarray, singletons: str) -> None:
        self._graph, self._sizes, self._singletons = graph, sizes, singletons
        self._weight_unit = 1.0 if graph.csr.weights is None else float(graph.csr.weights.max())
        self.density_unit = self._weight_unit / (1 + graph.is_directed)
        self._edge_count = max(graph.n_arcs // 2, 1)
        self._prepare()

    def _prepare(self) -> None:
        sizes, m, k = self._sizes, self._edge_count, len(self._sizes)
        self._set_pair_counts(sizes * (sizes - 1.0) / 2, k * (k - 1) / 2)
        inter_bits = _get_fraction_bits(min(self._inter_count, m / float(sizes.min()) ** 2))
        # Also prevents overflow in the product of two equal factors, which the CPU computes and discards.
        self._set_inter_factors(
            sizes, min(inter_bits // 2, TOTAL_BITS // 2 + int(sizes.min()).bit_length() - 1)
        )

    def _set_pair_counts(self, pair_counts: np.ndarray, inter_count: float) -> None:
        """Set the pairs of vertices inside each cluster, and the number of inter-cluster densities."""
        k, edge_terms = len(pair_counts), 1 / np.where(pair_counts > 0, pair_counts, np.inf)
        self.pair_counts, self._inter_count = pair_counts, inter_count
        self._intra_count = k if self._singletons == "zero" else int(np.count_nonzero(pair_counts))
        # A sum of densities is bounded by their count, and by the edge count times the largest term.
        self._intra_bits = _get_fraction_bits(min(k, self._edge_count * float(edge_terms.max())))
        self._intra_terms = self._graph.backend.to_device(np.ldexp(edge_terms, self._intra_bits))

    def _set_inter_factors(self, sizes: np.ndarray, half_bits: int) -> None:
        self._inter_factors = self._graph.backend.to_device(2.0**half_bits / np.maximum(sizes, 1))
        self._sum_units = np.array([2.0**-self._intra_bits, 4.0**-half_bits])
        self._units = self._sum_units / [self._intra_count or np.nan, self._inter_count or np.nan]
        self._truncation = self._edge_count * float(np.nansum(self._units * [1, 2.0**-FRACTION_BITS]))

    def _sum_densities(self, labels: Array, intra_terms: Array, inter_factors: Array) -> np.ndarray:
        backend, (indptr, indices, weights, _) = self._graph.backend, self._graph.csr
        sums = backend.sum_densities(
            indptr, indices, weights, self._weight_unit, labels, intra_terms, inter_factors
        )
        intra, inter, fraction = sums.T
        return np.column_stack([intra, inter + fraction * 2.0**-FRACTION_BITS])

    def compute_means(self, labels: Array) -> np.ndarray:
        """Return the mean intra- and inter-cluster density for each row of `labels`."""
        return self._sum_densities(labels, self._intra_terms, self._inter_factors) * self._units

    def shuffle_labels(self, labels: Array, seeds: np.ndarray) -> Array:
        return self._graph.backend.shuffle_labels(labels, seeds)

    def compute_gamma_moments(self) -> tuple[float, float]:
        """Return the mean and the standard deviation of gamma over all shuffles."""
        return compute_gamma_moments(WeightSums.from_graph(self._graph), self._sizes, self._singletons)

    def get_tolerance(self, density: float) -> float:
        """Return a bound on the rounding error of a difference between values of magnitude `density`."""
        return self._truncation + RELATIVE_TOLERANCE * density


class BipartiteDensityCalculator(MeanDensityCalculator):
    """The same for pairs of a row and a column. `sizes` has a row for each side, and shuffles keep them.

    An inter-cluster density is that between the rows of one cluster and the columns of another.
    """

    def _prepare(self) -> None:
        rows, columns = self._sizes.astype(np.float64)
        block_count = int(np.count_nonzero(rows) * np.count_nonzero(columns))
        self._set_pair_counts(rows * columns, block_count - int(np.count_nonzero(rows * columns)))
        min_block_size = rows[rows > 0].min() * columns[columns > 0].min()
        total_bits = _get_fraction_bits(min(block_count, self._edge_count / min_block_size))
        self._set_inter_factors(self._sizes.ravel(), total_bits // 2)
        self._truncation += self._edge_count * self._sum_units[0] / max(self._inter_count, 1)

    def compute_means(self, labels: Array) -> np.ndarray:
        xp, count = self._graph.backend.xp, len(self.pair_counts)
        zeros = xp.zeros(2 * count)
        intra = self._sum_densities(labels, self._intra_terms, zeros)[:, 0]
        # With other labels for the columns, every edge is between clusters.
        side_labels = labels.copy()
        side_labels[:, self._graph.n_rows :] += count
        total = self._sum_densities(side_labels, zeros, self._inter_factors)[:, 1]
        inter = total - intra * (self._sum_units[0] / self._sum_units[1])
        inter[inter * self._units[1] <= self.get_tolerance(total * self._units[1])] = 0
        return np.column_stack([intra, inter]) * self._units

    def shuffle_labels(self, labels: Array, seeds: np.ndarray) -> Array:
        backend, n_rows = self._graph.backend, self._graph.n_rows
        rows = backend.shuffle_labels(labels[:n_rows], seeds)
        columns = backend.shuffle_labels(labels[n_rows:], seeds ^ COLUMN_SEED_MASK)
        return backend.xp.concatenate([rows, columns], axis=1)

    def compute_gamma_moments(self) -> tuple[float, float]:
        sums = WeightSums.from_graph(self._graph)
        return compute_bipartite_gamma_moments(sums, self._sizes, self._intra_count, self._inter_count)


def build_calculator(
    graph: Graph, labels: Array, sizes: np.ndarray, singletons: str
) -> MeanDensityCalculator:
    """Return the calculator for a loopless `graph`, whose `labels` form clusters of these `sizes`."""
    if graph.is_bipartite:
        return BipartiteDensityCalculator(graph, count_side_sizes(graph, labels, len(sizes)), singletons)
    return MeanDensityCalculator(graph, sizes, singletons)
