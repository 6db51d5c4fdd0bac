"""The Artificial Benchmark for Community Detection of Kamiński, Prałat and Théberge."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.arrays import compute_offsets
from gpucd.models.checks import whole
from gpucd.models.matching import MATCHING_STREAM, match_in_groups
from gpucd.models.portable_math import power
from gpucd.models.stub_benchmark import DegreePlan, StubBenchmark, derive_keys, round_preserving_sum


@dataclass(frozen=True, eq=False)
class ABCD(StubBenchmark):
    """The ABCD benchmark: a random graph in each community, and a background graph on all vertices.

    Parameters
    ----------
    n : int
        The number of vertices.
    tau : float
        The exponent of the degree distribution, in [0, 20].
    min_degree : int
        The minimum degree.
    max_degree : int
        The maximum degree.
    gamma : float
        The exponent of the community size distribution, in [0, 20].
    min_size : int
        The minimum community size.
    max_size : int
        The maximum community size.
    xi : float
        The fraction of each vertex's edges that belong to the background graph. Some of those fall inside
        a community, so the mixing is about ``xi * (1 - sum((community_sizes / n) ** 2))``.
    strict : bool, default True
        Whether sampling raises if invalid edges lower the mean degree by over 3%, or move the mixing by
        over 0.02.

    Raises
    ------
    InputError
        If a parameter is invalid, or the degrees and sizes are incompatible.
    MemoryError
        If `n` vertices do not fit in memory.

    References
    ----------
    .. [1] B. Kamiński, P. Prałat and F. Théberge, "Artificial Benchmark for Community Detection (ABCD):
       fast random graph model with community structure", Network Science 9(2), 2021.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.ABCD(1000, 2.5, 5, 30, gamma=1.5, min_size=50, max_size=100, xi=0.3)
    >>> round(gpucd.models.measure(*model.sample(seed=0)).mu, 1)
    0.3
    """

    n: int
    tau: float
    min_degree: int
    max_degree: int
    gamma: float
    min_size: int
    max_size: int
    xi: float
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)
    _mixing_parameter = "xi"
    _peak_bytes = 128, 48, 72

    def __post_init__(self) -> None:
        self._check_shared_parameters()
        self._store(min_degree=whole("min_degree", self.min_degree, 1, self.max_degree))
        self._store(_plan=self._plan)  # raises if the degrees and sizes are incompatible

    @property
    def edge_estimate(self) -> float:
        values, counts = self._degree_histogram
        return float(values @ counts) / 2

    @cached_property
    def _degree_histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """The degrees in descending order, and the number of vertices with each."""
        values = np.arange(self.max_degree, self.min_degree - 1, -1)
        probabilities = power(values, -self.tau)
        counts = round_preserving_sum(probabilities * (self.n / probabilities.sum()))
        if values @ counts % 2 and len(values) > 1:  # change one degree by 1, so that the sum is even
            source = int(counts.argmax())
            counts[[source, source - 1 if source else 1]] += -1, 1
        return values, counts

    @cached_property
    def _plan(self) -> DegreePlan:
        sizes, (values, counts) = self.community_sizes, self._degree_histogram
        degrees, offsets = np.repeat(values, counts), compute_offsets(sizes)
        inner = self._cap_inner_degrees(round_preserving_sum((1 - self.xi) * degrees), degrees)
        # A community must also have capacity for the background edges that are expected to fall inside it.
        mixing = self.xi * (1 - int(sizes @ sizes) / self.n**2)
        limits = np.repeat(offsets[np.searchsorted(-sizes, -np.ceil((1 - mixing) * values))], counts)
        return DegreePlan(inner, degrees - inner, np.maximum(limits, np.repeat(offsets[1:], sizes)))

    def _draw_and_measure(self, backend: Backend, keys: Array) -> tuple[Array, Array, str | None]:
        xp, count = backend.xp, len(keys)
        labels = xp.tile(self._get_true_labels(backend), count)
        inner_stubs, outer_stubs = self._split_degrees(backend, keys, labels)
        streams = MATCHING_STREAM, self._first_shard_stream
        background = self._match_in_graphs(backend, outer_stubs, keys, *streams, self._shard_count, None)

        # A background edge inside a community is matched again with that community's stubs, so that it
        # cannot duplicate one of its edges.
        end_labels = labels.take(background).reshape(-1, 2)  # the negative index of a rejected pair wraps
        positions = 2 * xp.flatnonzero(end_labels[:, 0] == end_labels[:, 1])
        positions = positions[background[positions] >= 0]
        for endpoints in background[positions], background[positions + 1]:
            xp.add.at(inner_stubs, endpoints, 1)
        background[positions] = ~background[positions]
        inner = self._match_in_communities(backend, inner_stubs, keys)

        # The stubs for which a community has no capacity join other communities.
        pair_lists, rejected = [inner, background], 2 * xp.flatnonzero(inner[::2] < 0)
        if len(rejected):
            endpoints = xp.concatenate([~inner[rejected], inner[rejected + 1]])
            stubs = xp.bincount(endpoints, minlength=len(labels))
            stream = self._first_shard_stream + self._shard_count
            pair_lists.append(self._match_in_graphs(backend, stubs, keys, stream, stream + 1, 1, labels))

        indptr, indices = backend.join_pairs(pair_lists, count, self.n)
        expected_mu = (len(background) // 2 - len(positions)) / max(
            (len(background) + len(inner)) // 2 - len(positions), 1
        )
        internal_count = len(inner) // 2 - len(rejected)
        return (
            indptr,
            indices,
            self._describe_miss(count, len(indices) // 2, internal_count, round(expected_mu, 3)),
        )

    def _split_degrees(self, backend: Backend, keys: Array, labels: Array) -> tuple[Array, Array]:
        """Return each slot's community and background stubs, with an even sum in each community."""
        xp, n, community_count = backend.xp, self.n, len(self.community_sizes)
        plan, slots = self._assign_degrees(backend, keys)
        inner, outer = xp.empty(len(labels), np.int64), xp.empty(len(labels), np.int64)
        inner[slots], outer[slots] = plan.inner, plan.outer

        # The vertex with the highest degree moves one stub, in a direction that alternates by community.
        slots, first_communities = slots.ravel(), xp.arange(len(keys)).reshape(-1, 1) * community_count
        communities = (labels.reshape(-1, n) + first_communities).ravel()
        totals = xp.zeros(len(keys) * community_count, np.int64)
        first_entries = xp.full(len(totals), len(slots), np.int64)
        xp.add.at(totals, communities, inner)
        xp.minimum.at(first_entries, communities.take(slots), xp.arange(len(slots)))
        hubs = slots[first_entries[totals % 2 == 1]]
        moves_inward = (inner[hubs] == 0) | ((labels[hubs] % 2 == 1) & (outer[hubs] > 0))
        changes = 2 * moves_inward.astype(np.int64) - 1
        inner[hubs] = inner[hubs] + changes
        # At xi = 0 an outward stub is dropped, so that the communities stay disconnected.
        outer[hubs] = outer[hubs] - (changes if self.xi > 0 else xp.maximum(changes, 0))
        return inner, outer

    def _match_in_graphs(
        self,
        backend: Backend,
        stubs: Array,
        keys: Array,
        matching_stream: int,
        first_shard_stream: int,
        shard_count: int,
        labels: Array | None,
    ) -> Array:
        """Match each graph's stubs, and rewire them in shards. With `labels`, pairs join two communities."""
        xp = backend.xp
        graph_offsets = xp.arange(len(keys) + 1) * self.n
        endpoints, offsets = match_in_groups(backend, stubs, graph_offsets, keys + matching_stream)
        starts = (
            offsets[:-1].reshape(-1, 1)
            + xp.diff(offsets).reshape(-1, 1) * xp.arange(shard_count) // shard_count
        )
        shard_keys = derive_keys(backend, keys, first_shard_stream, shard_count)
        backend.rewire_invalid_edges(
            endpoints, xp.append(starts.ravel(), len(endpoints) // 2), shard_keys, labels
        )
        return endpoints
