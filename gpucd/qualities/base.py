"""The interface between a quality and the code that optimizes or reports it."""

from __future__ import annotations

import math
from copy import copy
from typing import Any, Self

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine import Batch, Objective, Solution, stack_graphs
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_real
from gpucd.graph import UNDIRECTED, Graph
from gpucd.graph.kinds import check_kind


class QualityFunction:
    """A function of a graph and its partition.

    A subclass sets the traits and implements `linearize` and `evaluate`, which apply to the copy that `bind`
    returns. It overrides `prepare` to change the weights of the batch or to precompute per-job arrays.
    """

    name: str
    kinds: tuple[str, ...] = (UNDIRECTED,)  # of the graphs that it applies to
    lower_is_better = False
    has_resolution = True
    is_optimizable = True
    is_linear = True  # whether one objective represents it for all partitions

    batch: Batch
    resolutions: PerJob  # NaN selects the default

    def prepare(self) -> None:
        """Complete a bound copy. Each NumPy array that it stores must have one entry per job."""

    def linearize(self, solution: Solution | None = None) -> Objective:
        """Return the objective that ranks partitions near `solution` as this quality does.

        A job's penalty is NaN where none does. Without a solution, return the objective to start from.
        """
        raise NotImplementedError

    def evaluate(self, solution: Solution) -> PerJob:
        """Return each job's value, for a solution of `batch`."""
        raise NotImplementedError

    def compute_signed_scores(self, solution: Solution) -> PerJob:
        """Return values for which higher is better. An undefined one ranks last, at a finite distance."""
        values = self.evaluate(solution)
        return np.nan_to_num(-values if self.lower_is_better else values, nan=-np.finfo(float).max / 4)

    def get_default_resolutions(self) -> PerJob:
        return np.ones(self.batch.job_count)

    def detach(self, graph: Graph) -> QualityFunction:
        """Return an unbound quality for `graph` that later changes to the caller's arrays do not affect."""
        return self

    def bind(self, batch: Batch, resolutions: PerJob | float = math.nan) -> Self:
        """Return a copy that applies to the jobs of `batch`."""
        self.check_kind(batch.kind)
        bound = copy(self)
        bound.batch, bound.resolutions = batch, np.full(batch.job_count, resolutions)
        bound.prepare()
        return bound

    def check_kind(self, kind: str) -> None:
        check_kind(f"The quality {self.name!r}", kind, self.kinds)

    def take(self, jobs: PerJob) -> Self:
        """Return a bound copy that applies to `jobs` alone."""
        subset = copy(self)
        arrays = {name: array for name, array in vars(self).items() if type(array) is np.ndarray}
        vars(subset).update({name: array[jobs] for name, array in arrays.items()})
        subset.batch = self.batch.take(jobs)
        return subset

    def score(self, graph: Graph, labels: Array, count: int, resolution: float) -> float:
        """Return the value of `labels`, which form `count` communities."""
        bound = self.bind(stack_graphs([graph]), resolution)
        return float(bound.evaluate(bound.batch.evaluate_labels(labels))[0])

    def compute_default_resolution(self, graph: Graph) -> float:
        """Return the resolution that None selects, or 1 where that is 0 or undefined."""
        if not graph.n_arcs:
            return 1.0
        with graph.backend.activate():
            return float(self.bind(stack_graphs([graph])).get_default_resolutions()[0]) or 1.0

    def check_resolution(self, resolution: Any) -> float:
        """Return a valid `resolution` argument as a float, which is NaN for the default."""
        if resolution is None:
            return math.nan
        if not self.has_resolution:
            raise InputError(
                f"The quality {self.name!r} has no resolution.", remedy=("Omit ", Argument("resolution"), ".")
            ).add_remedy("Or use ", Argument("quality", "cpm"), ".")
        return check_real("resolution", resolution)


def divide_or_zero(numerators: PerJob, denominators: PerJob) -> PerJob:
    """Divide, giving 0 where the denominator is 0, as it is on a graph without edges."""
    return numerators / np.where(denominators == 0, np.inf, denominators)
