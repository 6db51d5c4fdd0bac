"""The benchmark of Lancichinetti, Fortunato and Radicchi, without retries."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.arrays import compute_offsets
from gpucd._utils.errors import Argument, InputError
from gpucd.models.checks import real
from gpucd.models.matching import match_in_graphs
from gpucd.models.portable_math import power
from gpucd.models.stub_benchmark import (
    MU_TOLERANCE,
    DegreePlan,
    StubBenchmark,
    compute_quantiles,
    derive_keys,
    round_preserving_sum,
    tile_offsets,
)


@dataclass(frozen=True, eq=False)
class LFR(StubBenchmark):
    """The LFR benchmark, with power-law degrees and community sizes.

    Parameters
    ----------
    n : int
        The number of vertices.
    degree : float
        The mean degree.
    max_degree : int
        The maximum degree.
    tau : float
        The exponent of the degree distribution, in [0, 20].
    gamma : float
        The exponent of the community size distribution, in [0, 20].
    min_size : int
        The minimum community size.
    max_size : int
        The maximum community size.
    mu : float
        The fraction of each vertex's edges that leave its community.
    strict : bool, default True
        Whether sampling raises if the model misses `degree` by over 3%, or `mu` by over 0.02.

    Raises
    ------
    InputError
        If a parameter is invalid, or the degrees and sizes are incompatible.
    MemoryError
        If `n` vertices do not fit in memory.

    References
    ----------
    .. [1] A. Lancichinetti, S. Fortunato and F. Radicchi, "Benchmark graphs for testing community detection
       algorithms", Physical Review E 78, 046110, 2008.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.LFR(300, 10, 30, tau=2, gamma=1, min_size=20, max_size=50, mu=0.2)
    >>> round(gpucd.models.measure(*model.sample(seed=0)).mu, 1)
    0.2
    """

    n: int
    degree: float
    max_degree: int
    tau: float
    gamma: float
    min_size: int
    max_size: int
    mu: float
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)
    _mixing_parameter = "mu"

    def __post_init__(self) -> None:
        self._check_shared_parameters()
        self._store(degree=real("degree", self.degree, 1, self.max_degree))
        self._store(_plan=self._plan)  # raises if the degrees and sizes are incompatible

    @property
    def edge_estimate(self) -> float:
        return self.n * self.degree / 2

    def _compute_degrees(self) -> np.ndarray:
        """Return the degrees. The probability of the minimum degree is reduced to give the exact mean."""
        values = np.arange(self.max_degree, 0, -1)
        probabilities = power(values, -self.tau)
        surplus = np.cumsum(probabilities * (values - self.degree))
        if surplus[-1] > 0:
            min_mean = (probabilities * values).sum() / probabilities.sum()
            problem = f" must be at least {min_mean:.3g} for this degree distribution; got {self.degree:g}."
            remedy = "Raise it or ", Argument("tau"), ", or lower ", Argument("max_degree"), "."
            raise InputError(Argument("degree"), problem, remedy=remedy)
        if last := int(np.argmax(surplus <= 0)):  # the index of the minimum degree
            probabilities[last] = surplus[last - 1] / (self.degree - values[last])
        stub_count = round(self.n * self.degree)
        return compute_quantiles(values[: last + 1], probabilities[: last + 1], self.n, stub_count)

    @cached_property
    def _plan(self) -> DegreePlan:
        n, sizes, degrees = self.n, self.community_sizes, self._compute_degrees()
        requested = round_preserving_sum((1 - self.mu) * degrees)
        order = np.argsort(-requested, kind="stable")
        requested, degrees = requested[order], degrees[order]
        inner = self._cap_inner_degrees(requested, degrees)
        outer = degrees - inner
        if outer.max() > n - sizes[0] or self.mu * (2 * sizes[0] / n - 1) > MU_TOLERANCE:
            raise InputError(
                f"The largest community leaves {n - sizes[0]:,} of the {n:,} vertices outside it, too few "
                f"for outer degrees of up to {outer.max():,}.",
                remedy=("Lower ", Argument("mu"), ", ", Argument("max_size"), " or the degrees."),
            ).add_remedy("Alternatively, raise ", Argument("n"), ".")
        return DegreePlan(inner, outer, compute_offsets(sizes)[np.searchsorted(-sizes, -inner)])

    @cached_property
    def _shard_offsets(self) -> np.ndarray:
        return np.linspace(0, int(self._plan.outer.sum()) // 2, self._shard_count + 1).astype(np.int64)

    def _draw_and_measure(self, backend: Backend, keys: Array) -> tuple[Array, Array, str | None]:
        xp, count = backend.xp, len(keys)
        plan, slots = self._assign_degrees(backend, keys)
        stubs = xp.empty(count * self.n, np.int64)
        stubs[slots] = plan.inner
        inner = self._match_in_communities(backend, stubs, keys)

        stubs[slots] = plan.outer
        outer = match_in_graphs(backend, stubs, keys)
        shard_offsets = tile_offsets(backend, self._shard_offsets, count)
        shard_keys = derive_keys(backend, keys, self._first_shard_stream, self._shard_count)
        labels = xp.tile(self._get_true_labels(backend), count)
        backend.rewire_invalid_edges(outer, shard_offsets, shard_keys, labels)

        indptr, indices = backend.join_pairs([inner, outer], count, self.n)
        internal_count = int(xp.count_nonzero(inner[::2] >= 0))
        return indptr, indices, self._describe_miss(count, len(indices) // 2, internal_count, self.mu)
