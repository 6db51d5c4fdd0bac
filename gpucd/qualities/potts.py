"""The constant Potts model (CPM), and its generalization to the caller's vertex weights."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine import MAX_PENALTY, Objective, Solution
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import BIPARTITE, DIRECTED, UNDIRECTED, Graph
from gpucd.partition import align_values
from gpucd.qualities.base import QualityFunction, divide_or_zero
from gpucd.qualities.registry import convert_quality, register_quality

MIN_PAIR_PENALTY = 2.0**10  # in fixed-point units, where edge weights were rounded


@dataclass(frozen=True, eq=False)
class Quality:
    """The sum of ``w_uv - resolution * a_u * a_v`` over pairs inside communities, per unit of edge weight.

    At the default resolution, a single community scores 0. With every a equal to 1 this is ``"cpm"``.

    Parameters
    ----------
    vertex_weights : array-like, Series or dict
        The non-negative weight a of each vertex. A Series or dict is matched by name.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.leiden(graph, gpucd.Quality([1, 1, 2, 2, 1, 1])).n_communities
    2
    """

    vertex_weights: Any


class Potts(QualityFunction):
    """The pairs are ordered in a directed graph, and are those of a row and a column in a bipartite one."""

    name = "cpm"
    kinds: tuple[str, ...] = UNDIRECTED, DIRECTED, BIPARTITE

    def prepare(self) -> None:
        if self.batch.kind == BIPARTITE:
            self.batch = self.batch.with_side_terms()
            self._set_scale(0, self.batch.square_total_vertex_weights() / 2)
        else:
            self.batch = self.batch.unit_weight_batch
            self._set_scale(0, self.batch.pair_counts)

    def _set_scale(self, vertex_exponents: PerJob | int, pair_weights: PerJob) -> None:
        """Relate penalties to resolutions, given the scale of the vertex weights and their sum over pairs."""
        batch = self.batch
        # A penalty is the resolution times 2 ** exponent.
        self._exponents = batch.exponents - 2 * vertex_exponents + (batch.kind == DIRECTED)
        self._default_penalties = divide_or_zero(batch.total_edge_weights, pair_weights)
        self._loop_weights = batch.total_loop_weights

    def get_default_resolutions(self) -> PerJob:
        return np.ldexp(self._default_penalties, -self._exponents)

    @np.errstate(over="ignore")
    def _get_unbounded_penalties(self) -> PerJob:
        penalties = np.ldexp(self.resolutions, self._exponents)
        return np.where(np.isnan(penalties), self._default_penalties, penalties)

    def linearize(self, solution: Solution | None = None) -> Objective:
        penalties = np.minimum(self._get_unbounded_penalties(), MAX_PENALTY)
        if self.batch.is_rounded.any():
            self._check_precision(penalties)
        return Objective(self.batch, penalties)

    def _check_precision(self, penalties: PerJob) -> None:
        batch = self.batch
        mean_squares = divide_or_zero(batch.sum_squared_vertex_weights(), batch.vertex_counts)
        pair_penalties = penalties if batch.kind == BIPARTITE else penalties * mean_squares
        is_imprecise = batch.is_rounded & (pair_penalties > 0) & (pair_penalties < MIN_PAIR_PENALTY)
        if is_imprecise.any():
            unit = math.ldexp(1, -int(batch.exponents[is_imprecise.argmax()]))
            raise InputError(
                "The weights span too wide a range for this resolution: they are rounded to multiples of "
                f"{unit:.3g}, which is not negligible relative to it.",
                remedy=("Cap the largest weights, or increase ", Argument("resolution"), "."),
            )

    def evaluate(self, solution: Solution) -> PerJob:
        penalties = np.where(solution.pair_weight > 0, self._get_unbounded_penalties(), 0)
        total_weights = self.batch.total_edge_weights + self._loop_weights
        return divide_or_zero(solution.compute_objective(penalties) + self._loop_weights, total_weights)


@convert_quality.register(Quality)
class WeightedPotts(Potts):
    name = "custom"
    kinds = UNDIRECTED, DIRECTED

    def __init__(self, quality: Quality) -> None:
        self._quality = quality

    def _align_weights(self, graph: Graph) -> Array:
        weights = align_values(self._quality.vertex_weights, graph, "vertex_weights")
        if len(weights) and float(weights.min()) < 0:
            raise InputError(Argument("vertex_weights"), f" must be non-negative; got {weights.min()}.")
        return weights

    def prepare(self) -> None:
        weights = list(map(self._align_weights, self.batch.get_graphs()))
        self.batch, exponents, pair_weights = self.batch.with_vertex_weights(weights)
        self._set_scale(exponents, pair_weights)

    def detach(self, graph: Graph) -> QualityFunction:
        return WeightedPotts(Quality(align_values(self._quality.vertex_weights, graph, "vertex_weights")))


register_quality(Potts())
