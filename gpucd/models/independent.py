"""Models in which every pair of vertices is joined independently."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.arrays import compute_offsets
from gpucd._backend.protocol.sampling import BETWEEN, WEIGHTED, Patches
from gpucd._utils.errors import Argument
from gpucd.models.base import Model
from gpucd.models.capping import (
    DegreeSums,
    check_capping,
    compute_reciprocal,
    sum_chung_lu_degrees,
    sum_degrees,
)
from gpucd.models.checks import check_block_matrix, check_sizes, check_vector, check_vertex_count, real, whole
from gpucd.models.patches import Blocks, blocks, lay_out, within

_WEIGHTS_REMEDY = "Lower the largest ", Argument("weights"), "."


class IndependentEdges(Model):
    """The base class of models that define their edge probabilities in `_lay_out`."""

    @cached_property
    def _patches(self) -> Patches:
        return self._lay_out()

    def _lay_out(self) -> Patches:
        raise NotImplementedError

    @property
    def edge_estimate(self) -> float:
        return self._patches.candidates

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        def upload() -> Patches:
            return Patches._make([*map(backend.to_device, self._patches[:6]), *self._patches[6:]])

        patches = self._get_cached(backend, "patches", upload)
        return backend.draw_edges(patches, keys, self._slots_per_vertex * self.n_vertices)


@dataclass(frozen=True, eq=False)
class ErdosRenyi(IndependentEdges):
    """The Erdős-Rényi model G(n, p).

    Parameters
    ----------
    n : int
        The number of vertices.
    p : float
        The edge probability of every pair.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] E. N. Gilbert, "Random graphs", Annals of Mathematical Statistics 30(4), 1959.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.ErdosRenyi(5, 1).sample(seed=0)
    >>> graph.n_edges, truth.n_communities
    (10, 1)
    """

    n: int
    p: float

    def __post_init__(self) -> None:
        self._store(n=whole("n", self.n), p=real("p", self.p, 0, 1))

    @cached_property
    def community_sizes(self) -> np.ndarray:
        return np.array([self.n])

    def _lay_out(self) -> Patches:
        return lay_out(within(self.community_sizes, self.p))


@dataclass(frozen=True, eq=False)
class SBM(IndependentEdges):
    """The stochastic block model.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    p : array_like or sparse matrix
        A symmetric matrix. ``p[a, b]`` is the edge probability between communities a and b.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] P. W. Holland, K. B. Laskey and S. Leinhardt, "Stochastic blockmodels: first steps", Social
       Networks 5(2), 1983.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.SBM([2, 3], [[0, 1], [1, 0]]).sample(seed=0)[0].n_edges
    6
    """

    sizes: Any
    p: Any

    def __post_init__(self) -> None:
        sizes = check_sizes(self.sizes)
        self._store(sizes=sizes, p=check_block_matrix("p", self.p, len(sizes), 1))

    def _lay_out(self) -> Patches:
        return lay_out(_convert_to_blocks(self.sizes, self.p))


@dataclass(frozen=True, eq=False)
class PlantedPartition(IndependentEdges):
    """The stochastic block model with one internal and one external edge probability.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    p_in : float
        The edge probability inside a community.
    p_out : float
        The edge probability between communities.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] A. Condon and R. M. Karp, "Algorithms for graph partitioning on the planted partition model",
       Random Structures & Algorithms 18(2), 2001.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.PlantedPartition([3, 3], p_in=1, p_out=0).sample(seed=0)[0].n_edges
    6
    """

    sizes: Any
    p_in: float
    p_out: float

    def __post_init__(self) -> None:
        p_in, p_out = real("p_in", self.p_in, 0, 1), real("p_out", self.p_out, 0, 1)
        self._store(sizes=check_sizes(self.sizes), p_in=p_in, p_out=p_out)

    def _lay_out(self) -> Patches:
        return _lay_out_planted_partition(self.sizes, self.p_in, self.p_out)


@dataclass(frozen=True, eq=False)
class GirvanNewman(IndependentEdges):
    """The Girvan-Newman benchmark: four communities of 32 vertices, with mean degree 16.

    Parameters
    ----------
    mu : float
        The expected fraction of edges between communities.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] M. Girvan and M. E. J. Newman, "Community structure in social and biological networks",
       Proceedings of the National Academy of Sciences 99(12), 2002.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.GirvanNewman(0.3).community_sizes.tolist()
    [32, 32, 32, 32]
    """

    mu: float

    def __post_init__(self) -> None:
        self._store(mu=real("mu", self.mu, 0, 1))

    @cached_property
    def community_sizes(self) -> np.ndarray:
        return np.full(4, 32)

    def _lay_out(self) -> Patches:
        return _lay_out_planted_partition(self.community_sizes, 16 / 31 * (1 - self.mu), self.mu / 6)


@dataclass(frozen=True, eq=False)
class RingOfCliques(IndependentEdges):
    """A ring of cliques, in which the last vertex of each is adjacent to the first vertex of the next.

    Parameters
    ----------
    count : int
        The number of cliques, at least 2.
    size : int
        The number of vertices per clique, at least 2.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] S. Fortunato and M. Barthélemy, "Resolution limit in community detection", Proceedings of the
       National Academy of Sciences 104(1), 2007.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.RingOfCliques(4, 3).sample()[0].n_edges
    16
    """

    count: int
    size: int

    def __post_init__(self) -> None:
        self._store(count=whole("count", self.count, 2), size=whole("size", self.size, 2))
        self._store(n_vertices=whole("count * size", self.count * self.size))

    @cached_property
    def community_sizes(self) -> np.ndarray:
        return np.full(self.count, self.size)

    @property
    def edge_estimate(self) -> float:
        return self.count * (self.size * (self.size - 1) / 2 + 1)

    def _lay_out(self) -> Patches:
        ends = self.size * np.arange(1, self.count + 1)
        return lay_out(within(self.community_sizes, 1.0), blocks(ends - 1, 1, ends % ends[-1], 1, 1.0))


@dataclass(frozen=True, eq=False)
class ChungLu(IndependentEdges):
    """The Chung-Lu model, with edge probabilities min(1, w_i w_j / D), where D is the total weight.

    Parameters
    ----------
    weights : array_like of float
        The nonnegative weight w of each vertex.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5%.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] F. Chung and L. Lu, "Connected components in random graphs with given expected degree sequences",
       Annals of Combinatorics 6, 2002.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.ChungLu([3, 2, 2, 1]).sample(seed=0)[0].n_vertices
    4
    """

    weights: Any
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        self._store(weights=check_vector("weights", self.weights))
        if self.strict:
            check_capping(self.n_vertices, _WEIGHTS_REMEDY, sum_chung_lu_degrees(self.weights))

    @cached_property
    def community_sizes(self) -> np.ndarray:
        return np.array([len(self.weights)])

    def _lay_out(self) -> Patches:
        order = np.argsort(-self.weights, kind="stable")
        pairs = within(self.community_sizes, compute_reciprocal(self.weights.sum()), WEIGHTED)
        return lay_out(pairs, vertices=order, weights=self.weights[order])


@dataclass(frozen=True, eq=False)
class DCSBM(IndependentEdges):
    """The degree-corrected stochastic block model.

    Vertex i in community a and vertex j in community b have the edge probability
    ``min(1, affinity[a, b] * w_i * w_j / D)``, where D is the total weight.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    weights : array_like of float
        The nonnegative weight w of each vertex.
    affinity : array_like or sparse matrix
        A symmetric nonnegative matrix with one row per community.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5%, or the mixing by 0.02.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] B. Karrer and M. E. J. Newman, "Stochastic blockmodels and community structure in networks",
       Physical Review E 83, 016107, 2011.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.DCSBM([2, 2], [4, 4, 4, 4], [[1, 0], [0, 1]]).sample(seed=0)[0].n_edges
    2
    """

    sizes: Any
    weights: Any
    affinity: Any
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        sizes = check_sizes(self.sizes)
        weights = check_vertex_count("weights", check_vector("weights", self.weights), sizes)
        affinity = check_block_matrix("affinity", self.affinity, len(sizes), 1e100)
        self._store(sizes=sizes, weights=weights, affinity=affinity)
        if self.strict:
            order, pairs = self._build_blocks()
            total = sum_degrees(pairs, weights[order])
            external = sum_degrees(pairs.take(pairs.row != pairs.column), weights[order])
            check_capping(self.n_vertices, _WEIGHTS_REMEDY, total, external)

    def _build_blocks(self) -> tuple[np.ndarray, Blocks]:
        """Return the vertices by descending weight within each community, and the blocks in that order."""
        order = np.lexsort((-self.weights, expand_labels(self.sizes)))
        scales = self.affinity * compute_reciprocal(self.weights.sum())
        return order, _convert_to_blocks(self.sizes, scales, WEIGHTED)

    def _lay_out(self) -> Patches:
        order, pairs = self._build_blocks()
        return lay_out(pairs, vertices=order, weights=self.weights[order])


@dataclass(frozen=True, eq=False)
class ILFR(IndependentEdges):
    """The LFR model with independent edges.

    The edge probability is mu w_i w_j / D, plus (1 - mu) w_i w_j / D_c inside community c, capped at 1.
    D is the total weight, and D_c is the total weight of community c.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    weights : array_like of float
        The nonnegative weight w of each vertex.
    mu : float
        The mixing parameter, in [0, 1]. The first term also applies inside communities, so the fraction of
        edges between communities is about ``mu * (1 - sum((D_c / D) ** 2))``.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5%, or the mixing by 0.02.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] L. Prokhorenkova and A. Tikhonov, "Community detection through likelihood optimization: in search
       of a sound model", The World Wide Web Conference, 2019.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.ILFR([10, 20], [4] * 30, mu=0.2).sample(seed=0)[1].sizes.tolist()
    [20, 10]
    """

    sizes: Any
    weights: Any
    mu: float
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        sizes = check_sizes(self.sizes)
        weights = check_vertex_count("weights", check_vector("weights", self.weights), sizes)
        self._store(sizes=sizes, weights=weights, mu=real("mu", self.mu, 0, 1))
        if self.strict:
            order, inner, outer = self._build_blocks()
            parts = inner, outer, within(sizes, outer.scale)
            internal, all_pairs, same_community = np.array(
                [sum_degrees(part, weights[order]) for part in parts]
            )
            external = all_pairs - same_community
            check_capping(
                self.n_vertices, _WEIGHTS_REMEDY, DegreeSums(*(internal + external)), DegreeSums(*external)
            )

    def _build_blocks(self) -> tuple[np.ndarray, Blocks, Blocks]:
        """Return a vertex order, and the blocks inside and between the communities in that order."""
        n, weights, labels = self.n_vertices, self.weights, expand_labels(self.sizes)
        # Each vertex appears twice in `order`: sorted by weight within its community, and globally.
        by_weight = np.argsort(-weights, kind="stable")
        order = np.concatenate([by_weight[np.argsort(labels[by_weight], kind="stable")], by_weight])
        outer = self.mu * compute_reciprocal(weights.sum())
        inner = outer + (1 - self.mu) * compute_reciprocal(np.bincount(labels, weights))
        return order, within(self.sizes, inner, WEIGHTED), blocks(n, n, n, n, outer, WEIGHTED | BETWEEN)

    def _lay_out(self) -> Patches:
        order, *parts = self._build_blocks()
        return lay_out(
            *parts, vertices=order, weights=self.weights[order], labels=expand_labels(self.sizes)[order]
        )


def expand_labels(sizes: np.ndarray) -> np.ndarray:
    """Return the community index of each vertex."""
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def _lay_out_planted_partition(sizes: np.ndarray, p_in: float, p_out: float) -> Patches:
    offsets = compute_offsets(sizes)
    between = blocks(offsets[:-1], sizes, offsets[1:], offsets[-1] - offsets[1:], p_out)
    return lay_out(within(sizes, p_in), between)


def _convert_to_blocks(sizes: np.ndarray, matrix: Any, flags: int = 0) -> Blocks:
    """Return one block per nonzero entry on or above the diagonal of `matrix`."""
    a, b = matrix.nonzero()
    a, b, starts = a[a <= b], b[a <= b], compute_offsets(sizes)
    return blocks(starts[a], sizes[a], starts[b], sizes[b], matrix[a, b] if len(a) else 0.0, flags)
