"""What LFR and ABCD share: power-law sizes, the assignment of degrees, and stub matching with rewiring.

Degrees and sizes are evenly spaced quantiles of their power laws, so a constructor can check that they are
compatible. The seed determines the assignment of degrees to vertices and the matching of stubs.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.arrays import compute_offsets
from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd.models.base import STREAM_BITS, Model
from gpucd.models.capping import STRICT_REMEDY
from gpucd.models.checks import real, whole
from gpucd.models.matching import MATCHING_STREAM, match_in_groups, tile_with_offsets
from gpucd.models.portable_math import power

MU_TOLERANCE, DEGREE_TOLERANCE = 0.02, 0.03
_ASSIGNMENT_STREAM, _FIRST_GROUP_STREAM = 0, MATCHING_STREAM + 1
_VERTICES_PER_THREAD, _PAIRS_PER_SHARD = 1024, 4096  # the work of one thread
_MAX_DUPLICATE_FRACTION = 0.002
_MAX_EXPONENT = 20
_REFERENCE_EDGES = 20_000  # enough to estimate the mean degree and mixing well within their tolerances
_PLAN_BYTES_PER_VERTEX = 80


class DegreePlan(NamedTuple):
    """Arrays sorted by the community size that a vertex needs, in descending order."""

    inner: Array
    outer: Array
    limits: Array  # vertices with a lower index are in communities that are large enough


class StubBenchmark(Model):
    """A subclass implements `_plan` and `_draw_and_measure`."""

    n: int
    max_degree: int
    tau: float
    gamma: float
    min_size: int
    max_size: int
    strict: bool
    _mixing_parameter: ClassVar[str]
    _peak_bytes = 96, 48, 72

    def _check_shared_parameters(self) -> None:
        n = whole("n", self.n, 2)
        min_size, mixing = whole("min_size", self.min_size, 1, n), self._mixing_parameter
        self._store(
            n=n,
            max_degree=whole("max_degree", self.max_degree, 1, n - 1),
            tau=real("tau", self.tau, 0, _MAX_EXPONENT),
            gamma=real("gamma", self.gamma, 0, _MAX_EXPONENT),
            min_size=min_size,
            max_size=whole("max_size", self.max_size, min_size, n),
            **{mixing: real(mixing, getattr(self, mixing), 0, 1)},
        )
        check_host_memory(n * _PLAN_BYTES_PER_VERTEX, f"{n:,} vertices")

    @cached_property
    def community_sizes(self) -> np.ndarray:
        n, low, high = self.n, self.min_size, self.max_size
        if -(-n // high) > n // low:
            problem = f"No community sizes in [{low:,}, {high:,}] sum to {n:,} vertices."
            remedy = "Lower ", Argument("min_size"), " or raise ", Argument("max_size"), "."
            raise InputError(problem, remedy=remedy)
        values = np.arange(high, low - 1, -1)
        probabilities = power(values, -self.gamma)
        count = round(n * probabilities.sum() / (probabilities * values).sum())
        count = min(max(count, -(-n // high)), n // low)
        return compute_quantiles(values, probabilities, count, n)

    @cached_property
    def _plan(self) -> DegreePlan:
        raise NotImplementedError

    def _cap_inner_degrees(self, requested: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        """Limit the inner degrees to what the communities allow, or raise if that changes the mixing."""
        sizes = self.community_sizes
        inner = np.minimum(requested, np.repeat(sizes - 1, sizes))
        if requested.sum() - inner.sum() > MU_TOLERANCE / 2 * degrees.sum():
            mixing = Argument(self._mixing_parameter)
            raise InputError(
                f"Communities of {sizes[-1]:,} to {sizes[0]:,} vertices are too small for inner degrees of "
                f"{requested.min():,} to {requested.max():,}.",
                remedy=("Raise ", mixing, " or the community sizes, or lower the degrees."),
            )
        return inner

    @cached_property
    def _shard_count(self) -> int:
        """The number of ranges of a graph's outer pairs that are rewired independently."""
        outer = self._plan.outer
        stub_count = int(outer.sum())
        # A duplicate edge across two shards is erased, so use one shard unless duplicates are rare.
        duplicate_count = ((outer * (outer - 1.0)).sum() / max(stub_count, 1)) ** 2 / 4
        has_many_duplicates = duplicate_count >= _MAX_DUPLICATE_FRACTION * stub_count / 2
        return 1 if has_many_duplicates else 1 + stub_count // (2 * _PAIRS_PER_SHARD)

    @property
    def _first_shard_stream(self) -> int:
        return _FIRST_GROUP_STREAM + len(self.community_sizes)

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        indptr, indices, problem = self._draw_and_measure(backend, keys)
        if problem:
            remedy = "Lower ", Argument("max_degree"), ", or use larger or more communities."
            if self.strict and self._misses_on_average(backend):
                raise InputError(problem, remedy=remedy).add_remedy(*STRICT_REMEDY)
            warn(InputWarning(problem, remedy=remedy))
        return indptr, indices

    def _misses_on_average(self, backend: Backend) -> bool:
        """Return whether a fixed batch is outside the tolerances, so that a miss is not a sample's chance."""

        def measure_reference_batch() -> bool:
            seeds = np.arange(math.ceil(_REFERENCE_EDGES / self.edge_estimate))
            return bool(self._draw_and_measure(backend, backend.to_device(seeds << STREAM_BITS))[2])

        return self._get_cached(backend, "misses", measure_reference_batch)

    def _draw_and_measure(self, backend: Backend, keys: Array) -> tuple[Array, Array, str | None]:
        """Return the graphs, and a description of their totals if those are outside the tolerances."""
        raise NotImplementedError

    def _assign_degrees(self, backend: Backend, keys: Array) -> tuple[DegreePlan, Array]:
        """Return the plan on the device, and for each graph the slot of each entry of the plan."""
        plan = self._get_cached(backend, "plan", lambda: DegreePlan(*map(backend.to_device, self._plan)))
        thread_count = -(-self.n // _VERTICES_PER_THREAD)
        assignment = backend.assign_vertices(plan.limits, keys + _ASSIGNMENT_STREAM, thread_count)
        return plan, assignment.reshape(-1, self.n) + backend.xp.arange(len(keys)).reshape(-1, 1) * self.n

    def _match_in_communities(self, backend: Backend, stubs: Array, keys: Array) -> Array:
        """Return the endpoints of the pairs inside communities, after rewiring."""
        group_offsets = tile_offsets(backend, compute_offsets(self.community_sizes), len(keys))
        group_keys = derive_keys(backend, keys, _FIRST_GROUP_STREAM, len(self.community_sizes))
        endpoints, pair_offsets = match_in_groups(backend, stubs, group_offsets, group_keys)
        backend.rewire_invalid_edges(endpoints, pair_offsets, group_keys, None)
        return endpoints

    def _describe_miss(
        self, graph_count: int, edge_count: int, internal_count: int, expected_mu: float
    ) -> str | None:
        degree, mu = 2 * edge_count / (graph_count * self.n), 1 - internal_count / max(edge_count, 1)
        expected_degree = 2 * self.edge_estimate / self.n
        if abs(mu - expected_mu) <= MU_TOLERANCE and abs(degree / expected_degree - 1) <= DEGREE_TOLERANCE:
            return None
        return (
            f"The {type(self).__name__} sample has mean degree {degree:.3g} and mixing {mu:.3g} instead of "
            f"{expected_degree:g} and {expected_mu:g}, because invalid edges were erased."
        )


def tile_offsets(backend: Backend, offsets: np.ndarray, graph_count: int) -> Array:
    """Return the batch offsets of the groups that `offsets` defines in each graph."""
    starts = tile_with_offsets(backend.xp, backend.to_device(offsets[:-1]), graph_count, int(offsets[-1]))
    return backend.xp.append(starts, graph_count * int(offsets[-1]))


def derive_keys(backend: Backend, keys: Array, first_stream: int, group_count: int) -> Array:
    """Return a key for each group of each graph."""
    return (keys.reshape(-1, 1) + backend.xp.arange(first_stream, first_stream + group_count)).ravel()


def round_preserving_sum(values: np.ndarray) -> np.ndarray:
    """Round each value up or down so that every prefix sum is within 0.5 of the exact one."""
    return np.diff(np.floor(np.cumsum(values) + 0.5), prepend=0).astype(np.int64)


def compute_quantiles(values: np.ndarray, probabilities: np.ndarray, count: int, total: int) -> np.ndarray:
    """Return `count` evenly spaced quantiles of the descending `values`, adjusted to sum to `total`."""
    quantiles = np.repeat(values, round_preserving_sum(probabilities * (count / probabilities.sum())))
    if deficit := total - int(quantiles.sum()):
        slack = abs(values[0 if deficit > 0 else -1] - quantiles)
        quantiles += np.sign(deficit) * round_preserving_sum(slack * (abs(deficit) / slack.sum()))
    return -np.sort(-quantiles)
