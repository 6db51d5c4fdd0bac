"""The Graph type."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend import Backend, select_backend
from gpucd._backend.protocol import Pairs
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import kinds, matrices, objects, tables
from gpucd.graph.conversion import ConversionOptions, convert_to_graph_data
from gpucd.graph.csr import Csr, GraphData, PointSet
from gpucd.graph.edges import convert_edge_list, is_edge_tuple_list
from gpucd.graph.names import as_read_only, count_row_names
from gpucd.graph.neighbors import build_neighbor_graph
from gpucd.graph.subgraphs import find_vertices, select_vertices


class Graph:
    """An immutable graph with finite, non-negative weights, stored on one device.

    A loop of weight w, which is a diagonal entry of a matrix, adds w to the total weight and 2w to the
    strength of its vertex, which in a directed graph is w in and w out.

    Parameters
    ----------
    data : graph-like
        A SciPy or CuPy sparse matrix, a dense NumPy, CuPy, torch or JAX matrix, a NetworkX or igraph graph,
        a PyTorch Geometric ``Data``, a pandas, cuDF, polars or Arrow table of edges, a DataFrame with the
        vertices on both axes, a list of ``(u, v)`` or ``(u, v, weight)`` tuples, an AnnData with a neighbor
        graph, or a Graph. It is neither modified nor retained.
    weight : str or None, default "weight"
        The edge attribute or column that contains the weights. None ignores the weights of any input.
    symmetrize : {"sum", "max"}, optional
        How to combine the two directions of an asymmetric matrix or a directed graph.
    device : str, default "auto"
        ``"cpu"``, ``"cuda"``, ``"cuda:N"`` or ``"auto"``, under which a Graph stays on its device.
    source, target : str or int, optional
        The names or indices of the endpoint columns of a table of edges. Inferred by default.
    duplicates : {"sum", "max"}, optional
        How to merge the rows or tuples that join the same pair, as in `from_edges`.
    names : array-like, optional
        The vertex name of each row of a matrix. For a biadjacency matrix, a pair of the row names and the
        column names.
    directed : bool, optional
        Whether to keep the direction of the edges, which in a matrix is from row to column. By default
        only a directed Graph, NetworkX or igraph graph keeps it, unless `symmetrize` is given.
    bipartite : bool, optional
        Whether `data` is a biadjacency matrix, a crosstab, or edges from rows to columns, each side with
        its own names. NetworkX and igraph graphs need the vertex attribute ``"bipartite"`` or ``"type"``.

    Attributes
    ----------
    names : numpy.ndarray or None
        The name of each vertex, or None if vertices are identified by index. In a bipartite graph a name
        is ``("row", name)`` or ``("column", name)``.
    n_rows : int or None
        The number of row vertices of a bipartite graph, which precede the column vertices.

    Raises
    ------
    TypeError
        If the type of `data` is not supported.
    ValueError
        If a weight is negative or not finite, if a matrix is asymmetric without `symmetrize` or `directed`,
        or if an argument does not apply to `data`.

    Examples
    --------
    >>> import gpucd
    >>> import numpy as np
    >>> gpucd.Graph(np.array([[0, 2], [2, 0]]), device="cpu")
    <Graph: 2 vertices, 1 edges, weighted, on cpu>
    """

    backend: Backend
    csr: Csr
    names: np.ndarray | None
    out_csr: Csr | None
    n_rows: int | None
    point_set: PointSet | None

    def __init__(
        self,
        data: Any,
        weight: str | None = "weight",
        symmetrize: str | None = None,
        device: str = "auto",
        *,
        source: str | int | None = None,
        target: str | int | None = None,
        duplicates: str | None = None,
        names: Any = None,
        directed: bool | None = None,
        bipartite: bool | None = None,
    ) -> None:
        backend = data.backend if isinstance(data, Graph) and device == "auto" else select_backend(device)
        options = ConversionOptions(
            weight, symmetrize, source, target, duplicates, names, directed, bipartite
        )
        data = data.to(backend.device).data if isinstance(data, Graph) else data
        self.__dict__.update(convert_to_graph_data(backend, data, options)._asdict(), backend=backend)

    @classmethod
    def from_edges(
        cls,
        src: Any,
        dst: Any,
        weight: Any = None,
        n: int | tuple[int, int] | None = None,
        duplicates: str | None = None,
        device: str = "auto",
        vertices: Any = None,
        *,
        directed: bool = False,
        bipartite: bool = False,
    ) -> Graph:
        """Build a graph from columns of endpoints.

        Parameters
        ----------
        src, dst : array-like
            The endpoints of each edge: lists, or NumPy, pandas, Arrow, CuPy, cuDF, torch or JAX arrays.
            Integers are vertex indices. Other values are names, and are indexed in sorted order.
        weight : array-like, optional
            The weight of each record. A record of weight zero is dropped.
        n : int or pair of int, optional
            The number of vertices. Required if the last ones are isolated or most indices are unused.
        duplicates : {"sum", "max"}, optional
            How to merge all records of a pair. By default, an unweighted pair is one edge, and weights are
            summed unless every record also occurs in the reverse direction with the same weight.
        device : str, default "auto"
            ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
        vertices : array-like, optional
            All vertex names, in index order. If given, integers in `src` and `dst` are names too.
        directed : bool, default False
            Whether each edge leads from `src` to `dst`. Only records of the same direction are merged.
        bipartite : bool, default False
            Whether `src` lists rows and `dst` columns, each with their own indices or names. `n` and
            `vertices` are then pairs, with an entry for each side.

        Returns
        -------
        Graph
            The graph of the records.

        Raises
        ------
        ValueError
            If the columns differ in length, an endpoint is missing or out of range, or a weight is negative
            or not finite.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Graph.from_edges(["a", "b"], ["b", "c"], weight=[2, 0.5]).n_edges
        2
        """
        backend, kind = select_backend(device), kinds.get_kind(directed, bipartite)
        data = convert_edge_list(backend, src, dst, weight, duplicates, n, vertices, kind=kind)
        return cls.from_data(data, backend)

    @classmethod
    def from_points(
        cls, points: Any, k: int = 15, metric: str = "euclidean", names: Any = None, device: str = "auto"
    ) -> Graph:
        """Build the exact k-nearest-neighbor graph of points.

        Parameters
        ----------
        points : array-like or DataFrame
            A dense matrix with a row per point: a NumPy, CuPy, torch or JAX array, or a table of numbers.
        k : int, default 15
            The number of neighbors of each point, excluding itself. Ties go to the earlier row.
        metric : {"euclidean", "cosine"}, default "euclidean"
            The distance. Columns are not standardized.
        names : array-like, optional
            The vertex name of each row. By default the index of a DataFrame.
        device : str, default "auto"
            ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``. Every device gives the same graph.

        Returns
        -------
        Graph
            The unweighted graph that joins two points if either is among the `k` nearest of the other. It
            keeps a copy of the points as `points`, which `assess` uses.

        Raises
        ------
        ValueError
            If `points` is sparse, not numeric or not finite, if it has at most `k` rows, or if a row is
            zero under the cosine distance.

        Examples
        --------
        >>> import gpucd
        >>> graph = gpucd.Graph.from_points([[0, 0], [0, 1], [5, 5], [5, 6]], k=1)
        >>> gpucd.leiden(graph).labels.tolist()
        [0, 0, 1, 1]
        """
        backend = select_backend(device)
        return cls.from_data(build_neighbor_graph(backend, points, k, metric, names), backend)

    @classmethod
    def from_csr(cls, csr: Csr, backend: Backend, names: np.ndarray | None = None) -> Graph:
        """Wrap the arrays of an undirected graph, as `from_data` does. For internal use."""
        return cls.from_data(GraphData(csr, names), backend)

    @classmethod
    def from_data(cls, data: GraphData, backend: Backend) -> Graph:
        """Wrap canonical arrays on the device of `backend`, without validation. For internal use."""
        graph = cls.__new__(cls)
        graph.__dict__.update(data._asdict(), backend=backend)
        return graph

    @property
    def data(self) -> GraphData:
        """The arrays and the names. For internal use."""
        return GraphData(self.csr, self.names, self.out_csr, self.n_rows, self.point_set)

    @property
    def points(self) -> np.ndarray | None:
        """A read-only NumPy copy of the points of `from_points`, with a row per vertex, or None."""
        return None if self.point_set is None else self.point_set.coordinates

    @property
    def kind(self) -> str:
        """``"undirected"``, ``"directed"`` or ``"bipartite"``."""
        return (
            kinds.DIRECTED if self.is_directed else kinds.BIPARTITE if self.is_bipartite else kinds.UNDIRECTED
        )

    @property
    def is_directed(self) -> bool:
        """Whether the edges have a direction."""
        return self.out_csr is not None

    @property
    def is_bipartite(self) -> bool:
        """Whether the vertices are divided into rows and columns."""
        return self.n_rows is not None

    @property
    def n_columns(self) -> int | None:
        """The number of column vertices of a bipartite graph."""
        return None if self.n_rows is None else self.n_vertices - self.n_rows

    @cached_property
    def row_names(self) -> np.ndarray | None:
        """The names of the row vertices without their side, or None unless bipartite and named."""
        return None if self.n_rows is None else kinds.drop_sides(self.names, slice(self.n_rows))

    @cached_property
    def column_names(self) -> np.ndarray | None:
        """The names of the column vertices without their side, or None unless bipartite and named."""
        return None if self.n_rows is None else kinds.drop_sides(self.names, slice(self.n_rows, None))

    @property
    def device(self) -> str:
        """The device that stores the graph: ``"cpu"`` or ``"cuda:N"``."""
        return self.backend.device

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return len(self.csr.indptr) - 1

    @cached_property
    def n_edges(self) -> int:
        """The number of edges, including loops."""
        with self.backend.activate():
            n_loops = 0 if self.csr.loops is None else int(self.backend.xp.count_nonzero(self.csr.loops))
        return self.n_nonloop_edges + n_loops

    @property
    def n_nonloop_edges(self) -> int:
        """The number of edges between two distinct vertices."""
        return self.n_arcs // 2 if self.out_csr is None else len(self.out_csr.indices)

    @property
    def n_arcs(self) -> int:
        """The number of stored adjacency entries: two for each pair of adjacent vertices."""
        return len(self.csr.indices)

    @property
    def is_weighted(self) -> bool:
        """Whether any edge other than a loop has a weight other than 1."""
        return (self.out_csr or self.csr).weights is not None

    @property
    def degrees(self) -> np.ndarray:
        """The number of neighbors of each vertex in either direction, excluding itself, as a NumPy array."""
        return np.diff(self.backend.to_host(self.csr.indptr))

    def check_kind(self, user: str, *supported_kinds: str) -> None:
        """Raise unless the graph is of a kind that `user`, such as a function, supports. For internal use."""
        kinds.check_kind(user, self.kind, supported_kinds)

    def get_names_like(self, other_names: np.ndarray | None) -> np.ndarray:
        """Return the names to match `other_names` with. For internal use.

        Vertices without names are called by their index, or by their side and their index within it.
        """
        names = self.names
        if names is None and count_row_names(other_names) is not None:
            names = kinds.get_sided_names(None, self.n_rows, self.n_vertices)
        return np.arange(self.n_vertices) if names is None else names

    def list_edges(self) -> Pairs:
        """Return the sources, targets and weights of the non-loop edges on the device. For internal use."""
        with self.backend.activate():
            return self.data.list_edges(self.backend)

    def drop_weights_and_loops(self) -> Graph:
        """Return the underlying simple undirected graph, which shares the arrays. For internal use."""
        return Graph.from_csr(self.csr._replace(weights=None, loops=None), self.backend, self.names)

    def get_subgraph(self, vertices: Any) -> Graph:
        """Return the subgraph of some vertices and all edges between them.

        Parameters
        ----------
        vertices : array-like or set
            Vertex names, or indices if the graph has no names. Or a boolean mask: a Series or dict is
            matched by name, and an array by position.

        Returns
        -------
        Graph
            A graph of the same kind and device, with the vertices in their original order. They keep their
            names, or are named by their original indices, within each side if bipartite.

        Raises
        ------
        ValueError
            If a vertex does not exist, or a mask does not match the vertices.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Graph.from_edges(["a", "b"], ["b", "c"]).get_subgraph({"b", "c"}).names.tolist()
        ['b', 'c']
        """
        return self.select_vertices(find_vertices(vertices, self.get_names_like))

    def select_vertices(self, indices: np.ndarray) -> Graph:
        """Return the subgraph of the ascending host `indices`. For internal use."""
        return Graph.from_data(select_vertices(self.backend, self.data, indices), self.backend)

    def to_undirected(self) -> Graph:
        """Return the graph without directions or sides.

        Returns
        -------
        Graph
            An undirected graph with the same vertices. The weights of opposite edges are added.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Graph.from_edges([0, 1], [1, 0], directed=True).to_undirected().n_edges
        1
        """
        return self if self.kind == kinds.UNDIRECTED else Graph.from_csr(self.csr, self.backend, self.names)

    def to(self, device: str) -> Graph:
        """Return the graph on another device.

        Parameters
        ----------
        device : str
            ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

        Returns
        -------
        Graph
            A copy on `device`, or this graph if it is already there.

        Raises
        ------
        ValueError
            If `device` is not a device name.
        RuntimeError
            If `device` is unavailable.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Graph.from_edges([0], [1]).to("cpu").device
        'cpu'
        """
        backend = select_backend(device)
        if backend is self.backend:
            return self
        with self.backend.activate():
            return Graph.from_data(self.data.to_backend(backend), backend)

    def to_scipy(self) -> Any:
        """Return the adjacency matrix.

        Returns
        -------
        scipy.sparse.csr_array
            A new matrix with the loops on its diagonal, which is symmetric unless the graph is directed. For
            a bipartite graph, the biadjacency matrix.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Graph.from_edges([0], [1]).to_scipy().toarray().tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        """
        graph = self.to("cpu")
        matrix = matrices.to_scipy(graph.out_csr or graph.csr)
        return matrix if self.n_rows is None else matrix[: self.n_rows, self.n_rows :]

    def to_networkx(self) -> Any:
        """Convert the graph to NetworkX.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            A graph whose nodes are the vertex names. Edges have a ``"weight"`` unless all weights are 1.
            The node attribute ``"bipartite"`` is 0 for a row and 1 for a column.

        Examples
        --------
        >>> import gpucd
        >>> list(gpucd.Graph.from_edges(["a"], ["b"]).to_networkx().edges)
        [('a', 'b')]
        """
        return objects.to_networkx(self.to("cpu").data)

    def to_igraph(self) -> Any:
        """Convert the graph to igraph.

        Returns
        -------
        igraph.Graph
            A graph with the attributes ``"name"`` and ``"weight"``, if this graph has names and weights.
            The vertex attribute ``"type"`` is False for a row and True for a column.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Graph.from_edges(["a"], ["b"]).to_igraph().vs["name"]
        ['a', 'b']
        """
        return objects.to_igraph(self.to("cpu").data)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Cannot set {name!r}: a Graph is immutable.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Cannot delete {name!r}: a Graph is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        # The receiving process may have other GPUs, or none.
        csr, names, out_csr, n_rows, point_set = self.to("cpu").data
        device = "cpu" if self.device == "cpu" else "auto"
        return _restore, (
            tuple(csr),
            names,
            device,
            out_csr and tuple(out_csr),
            n_rows,
            point_set and tuple(point_set),
        )

    def __repr__(self) -> str:
        suffix = ", directed" * self.is_directed + ", weighted" * self.is_weighted
        if self.is_bipartite:
            suffix = f", bipartite ({self.n_rows:,} x {self.n_columns:,}){suffix}"
        return f"<Graph: {self.n_vertices:,} vertices, {self.n_edges:,} edges{suffix}, on {self.device}>"


def is_graph(data: Any) -> bool:
    """Return whether `data` is a single input that `Graph` accepts, rather than a sequence of them."""
    predicates = (
        objects.is_graph_object,
        objects.is_anndata,
        matrices.is_matrix,
        tables.is_table,
        is_edge_tuple_list,
    )
    return isinstance(data, Graph) or any(predicate(data) for predicate in predicates)


def as_graph(data: Any, device: str = "auto", **options: Any) -> Graph:
    """Convert `data` to a Graph. An existing Graph is moved only if `device` is not "auto".

    `options` are the arguments of `Graph` that the calling function also takes.
    """
    if isinstance(data, Graph) and options in ({}, {"weight": "weight"}):
        return data if device == "auto" else data.to(device)
    try:
        return Graph(data, device=device, **options)
    except InputError as error:
        parts = (part for remedy in error.remedies for part in remedy.text)
        if any(isinstance(part, Argument) and part.name not in ("device", *options) for part in parts):
            advice = "Only Graph takes these arguments: pass gpucd.Graph(data, ...) in place of the data."
            error.add_remedy(advice, is_python_only=True)
        raise


def _restore(
    arrays: tuple[Any, ...],
    names: np.ndarray | None,
    device: str,
    out_arrays: tuple[Any, ...] | None = None,
    n_rows: int | None = None,
    points: tuple[Any, ...] | None = None,
) -> Graph:
    """Unpickle a Graph. Stored pickles refer to this function by module and name."""
    backend, names = select_backend(device), None if names is None else as_read_only(names)
    point_set = None if points is None else PointSet(as_read_only(points[0]), *points[1:])
    data = GraphData(Csr(*arrays), names, None if out_arrays is None else Csr(*out_arrays), n_rows, point_set)
    return Graph.from_data(data.to_backend(backend), backend)
