"""Models that match stubs once, at random, and erase the resulting loops and parallel edges."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.interchange import import_array
from gpucd._backend.protocol.sampling import Patches
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import UNDIRECTED, as_graph
from gpucd.graph.csr import MAX_VERTICES
from gpucd.graph.names import as_read_only
from gpucd.models.base import Model
from gpucd.models.capping import DegreeSums, check_capping, sum_chung_lu_degrees
from gpucd.models.checks import check_sizes, check_vector, check_vertex_count, real
from gpucd.models.independent import IndependentEdges, expand_labels
from gpucd.models.patches import lay_out, within

MATCHING_STREAM = 1  # stream 0 is for independent edges


def match_in_groups(backend: Backend, stubs: Array, group_offsets: Array, keys: Array) -> tuple[Array, Array]:
    """Match the stubs within each group of vertices. Return the endpoints and each group's pair offset."""
    xp = backend.xp
    stub_offsets = _compute_device_offsets(xp, stubs)
    owners = backend.repeat_by_offsets(
        xp.arange(len(stubs), dtype=np.int32), stub_offsets, int(stub_offsets[-1])
    )
    stub_offsets = stub_offsets[group_offsets]
    pair_offsets = _compute_device_offsets(xp, xp.diff(stub_offsets) // 2)
    return backend.match_stubs(owners, stub_offsets, pair_offsets, keys), pair_offsets


def match_in_graphs(backend: Backend, stubs: Array, keys: Array) -> Array:
    graph_offsets = backend.xp.arange(len(keys) + 1) * (len(stubs) // len(keys))
    return match_in_groups(backend, stubs, graph_offsets, keys + MATCHING_STREAM)[0]


def tile_with_offsets(xp: Any, values: Array, count: int, stride: int) -> Array:
    """Repeat `values` for each of `count` graphs, adding ``i * stride`` for graph i."""
    return (xp.arange(count, dtype=values.dtype).reshape(-1, 1) * stride + values).ravel()


def _compute_device_offsets(xp: Any, counts: Array) -> Array:
    offsets = xp.zeros(len(counts) + 1, np.int64)
    xp.cumsum(counts, out=offsets[1:])
    return offsets


def _check_degrees(values: Any) -> np.ndarray:
    degrees = check_vector("degrees", values, 0, MAX_VERTICES, is_integer=True)
    if degrees.max() >= len(degrees):
        problem = f" must be less than the vertex count, {len(degrees):,}; got {degrees.max():,}."
        raise InputError(Argument("degrees"), problem)
    if degrees.sum() % 2:
        raise InputError(Argument("degrees"), f" must have an even sum; got {degrees.sum():,}, which is odd.")
    return degrees


def _check_erasure(degrees: np.ndarray, fixed_edge_count: int = 0) -> None:
    """Raise if hubs lose too many stubs. The Chung-Lu probabilities bound those of the erased model."""
    total = DegreeSums(*(value + 2 * fixed_edge_count for value in sum_chung_lu_degrees(degrees)))
    check_capping(len(degrees), ("Lower the largest ", Argument("degrees"), "."), total)


@dataclass(frozen=True, eq=False)
class ConfigurationModel(Model):
    """The erased configuration model: stubs are matched at random, and loops and parallel edges erased.

    Parameters
    ----------
    degrees : array_like of int
        The number of stubs at each vertex. The sum must be even.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5% because of hubs.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] B. Bollobás, "A probabilistic proof of an asymptotic formula for the number of labelled regular
       graphs", European Journal of Combinatorics 1(4), 1980.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.ConfigurationModel([1, 1, 1, 1]).sample(seed=0)[0].n_edges
    2
    """

    degrees: Any
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)
    _peak_bytes = 64, 28, 56

    def __post_init__(self) -> None:
        self._store(degrees=_check_degrees(self.degrees))
        if self.strict:
            _check_erasure(self.degrees)

    @cached_property
    def community_sizes(self) -> np.ndarray:
        return np.array([len(self.degrees)])

    @property
    def edge_estimate(self) -> float:
        return self.degrees.sum() / 2

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        stubs = backend.xp.tile(backend.to_device(self.degrees), len(keys))
        return backend.join_pairs([match_in_graphs(backend, stubs, keys)], len(keys), self.n_vertices)


@dataclass(frozen=True, eq=False)
class HierarchicalConfigurationModel(Model):
    """The configuration model with fixed edges inside the communities.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    edges : array_like of int, shape (m, 2)
        The fixed edges, as pairs of distinct vertex indices in the same community.
    degrees : array_like of int
        The number of additional stubs at each vertex. The sum must be even.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5% because of hubs.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] R. van der Hofstad, J. S. H. van Leeuwaarden and C. Stegehuis, "Hierarchical configuration
       model", Internet Mathematics, 2017.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.HierarchicalConfigurationModel([2, 2], [(0, 1), (2, 3)], [1, 0, 0, 1])
    >>> model.sample(seed=0)[0].n_edges
    3
    """

    sizes: Any
    edges: Any
    degrees: Any
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)
    _peak_bytes = ConfigurationModel._peak_bytes

    def __post_init__(self) -> None:
        sizes, pairs = check_sizes(self.sizes), np.asarray(import_array(self.edges, "cpu"))
        degrees = check_vertex_count("degrees", _check_degrees(self.degrees), sizes)
        edges = np.empty((0, 2), np.int64)
        if pairs.size:
            if pairs.ndim != 2 or pairs.shape[1] != 2:
                raise InputError(Argument("edges"), f" must be a list of pairs; got shape {pairs.shape}.")
            edges = check_vector("edges", pairs.ravel(), 0, len(degrees) - 1, is_integer=True).reshape(-1, 2)
        labels = expand_labels(sizes)[edges]
        if len(invalid_edges := edges[(labels[:, 0] != labels[:, 1]) | (edges[:, 0] == edges[:, 1])]):
            problem = f" must join distinct vertices of one community; got {invalid_edges[0].tolist()}."
            raise InputError(Argument("edges"), problem)
        self._store(sizes=sizes, edges=as_read_only(edges), degrees=degrees)
        if self.strict:
            _check_erasure(degrees, len(edges))

    @classmethod
    def from_interiors(
        cls, interiors: Iterable[Any], degrees: Any, *, strict: bool = True
    ) -> HierarchicalConfigurationModel:
        """Create the model from one graph per community.

        Parameters
        ----------
        interiors : iterable
            The graphs, in any form that `Graph` accepts. Weights and loops are ignored.
        degrees : array_like of int
            The number of additional stubs at each vertex. The sum must be even.
        strict : bool, default True
            As in the constructor.

        Returns
        -------
        HierarchicalConfigurationModel
            The model whose fixed edges are those of `interiors`.

        Raises
        ------
        InputError
            If a parameter is invalid.

        Examples
        --------
        >>> import gpucd
        >>> edge = gpucd.Graph.from_edges([0], [1])
        >>> model = gpucd.models.HierarchicalConfigurationModel.from_interiors([edge, edge], [1, 0, 0, 1])
        >>> model.edges.tolist()
        [[0, 1], [2, 3]]
        """
        from scipy.sparse import block_diag, triu

        graphs = [as_graph(interior, "cpu") for interior in interiors]
        for graph in graphs:
            graph.check_kind("from_interiors", UNDIRECTED)
        matrices = [graph.to_scipy() for graph in graphs]
        sizes = check_sizes([matrix.shape[0] for matrix in matrices])
        return cls(sizes, np.stack(triu(block_diag(matrices), 1).nonzero(), axis=1), degrees, strict=strict)

    @property
    def edge_estimate(self) -> float:
        return len(self.edges) + self.degrees.sum() / 2

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        xp, count, n = backend.xp, len(keys), self.n_vertices
        fixed_edges = tile_with_offsets(xp, backend.to_device(self.edges.astype(np.int32).ravel()), count, n)
        stubs = xp.tile(backend.to_device(self.degrees), count)
        return backend.join_pairs([fixed_edges, match_in_graphs(backend, stubs, keys)], count, n)


@dataclass(frozen=True, eq=False)
class RelaxedCaveman(IndependentEdges):
    """The relaxed caveman model: disjoint cliques with a fraction of their edges rewired.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    mu : float
        The probability that an edge is cut into two stubs. Stubs can be matched inside a community, so the
        fraction of edges between communities is lower than `mu`.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Section 5.3.2.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.RelaxedCaveman([4, 3], mu=0).sample(seed=0)[0].n_edges
    9
    """

    sizes: Any
    mu: float
    _peak_bytes = 80, 48, 80

    def __post_init__(self) -> None:
        self._store(sizes=check_sizes(self.sizes), mu=real("mu", self.mu, 0, 1))

    @property
    def edge_estimate(self) -> float:
        return float((self.sizes * (self.sizes - 1) // 2).sum())

    def _lay_out(self) -> Patches:
        return lay_out(within(self.sizes, 1 - self.mu))

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        xp, count, n = backend.xp, len(keys), self.n_vertices
        indptr, indices = super()._draw(backend, keys)
        degrees = xp.diff(indptr)
        rows = backend.repeat_by_offsets(xp.arange(count * n, dtype=np.int32), indptr, len(indices))
        columns = indices + rows // n * n
        upper = xp.flatnonzero(rows < columns)
        uncut_edges = xp.stack([rows[upper], columns[upper]], axis=1).ravel()
        clique_degrees = self._get_cached(
            backend, "degrees", lambda: backend.to_device(np.repeat(self.sizes - 1, self.sizes))
        )
        stubs = (clique_degrees - degrees.reshape(count, n)).ravel()
        return backend.join_pairs([uncut_edges, match_in_graphs(backend, stubs, keys)], count, n)
