"""Conversion from and to NetworkX, igraph, PyTorch Geometric and AnnData graphs, in their vertex order."""

import sys
from collections.abc import Iterator
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any

import numpy as np

from gpucd._backend import Backend, select_backend
from gpucd._backend.interchange import import_array
from gpucd._utils.errors import Argument, InputError
from gpucd.graph.csr import EdgeRecords, GraphData, as_weights, check_vertex_count
from gpucd.graph.edges import count_vertices
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED, sort_by_side
from gpucd.graph.merging import (
    DIRECTED_REMEDY,
    SYMMETRIZE_REMEDY,
    merge_directed,
    merge_out_edges,
    merge_undirected,
)
from gpucd.graph.names import as_names, as_vector

# The vertex count, vertex names, sources, targets, and each edge's weight attribute or None.
_ObjectData = tuple[int, np.ndarray | None, np.ndarray, np.ndarray, list[Any]]
_ATTRIBUTE_REMEDY = "Select another attribute, or pass ", Argument("weight", None), "."


def is_library_instance(data: object, *class_paths: str) -> bool:
    """Like `isinstance`, for paths such as "pandas.Series", without importing the modules."""
    paths = (path.rpartition(".") for path in class_paths)
    return any(isinstance(data, getattr(sys.modules.get(module), name, ())) for module, _, name in paths)


def is_graph_object(data: object) -> bool:
    return is_library_instance(data, "networkx.Graph", "igraph.Graph", "torch_geometric.data.Data")


def is_anndata(data: object) -> bool:
    return is_library_instance(data, "anndata.AnnData")


def get_connectivities_key(adata: Any, neighbors_key: str = "neighbors") -> str:
    """Return the key in ``adata.obsp`` of the graph that ``adata.uns[neighbors_key]`` describes."""
    return adata.uns.get(neighbors_key, {}).get("connectivities_key", "connectivities")


def read_anndata(adata: Any) -> tuple[Any, np.ndarray]:
    """Return the matrix of the default neighbor graph, and the cell names."""
    if (key := get_connectivities_key(adata)) not in adata.obsp:
        remedy = "Run scanpy.pp.neighbors first, or pass a matrix from adata.obsp."
        raise InputError(f"adata.obsp has {list(adata.obsp)} but no {key!r}.", remedy=remedy)
    if not adata.obs_names.is_unique:
        raise InputError(
            "adata.obs_names has duplicates.", remedy="Call adata.obs_names_make_unique() first."
        )
    return adata.obsp[key], as_names(adata.obs_names, "obs_names")


def is_directed_object(data: Any) -> bool:
    return is_library_instance(data, "networkx.Graph", "igraph.Graph") and data.is_directed()


def convert_graph_object(
    backend: Backend, graph: Any, weight: str | None, symmetrize: str | None, kind: str
) -> GraphData:
    if is_library_instance(graph, "torch_geometric.data.Data"):
        return _convert_geometric_data(backend, graph, weight, symmetrize, kind)
    if graph.is_directed() and symmetrize is None and kind == UNDIRECTED:
        raise InputError("The graph is directed.", remedy=SYMMETRIZE_REMEDY).add_remedy(*DIRECTED_REMEDY)
    if not graph.is_directed() and symmetrize is not None:
        raise InputError(Argument("symmetrize"), " does not apply to an undirected graph.", remedy="Omit it.")
    is_networkx = is_library_instance(graph, "networkx.Graph")
    n, names, sources, targets, values = (_read_networkx if is_networkx else _read_igraph)(graph, weight)
    check_vertex_count(backend, n)
    weights, n_rows = None, None
    if any(map(is_not, values, repeat(None))):
        filled = np.fromiter([1 if value is None else value for value in values], object, len(values))
        weights = as_weights(backend, filled)
    elif weight not in (None, "weight") and len(sources):
        raise InputError(f"No edge has the attribute {weight!r}.", remedy=_ATTRIBUTE_REMEDY)
    if kind == BIPARTITE:
        sources, targets, names, n_rows = sort_by_side(
            _read_sides(graph, is_networkx), sources, targets, names
        )
    records = EdgeRecords(n, backend.to_device(sources), backend.to_device(targets), weights, names)
    if kind == DIRECTED and graph.is_directed():
        return merge_out_edges(backend, records, "sum")
    if symmetrize is not None:
        return GraphData(merge_directed(backend, records, symmetrize), names)
    return GraphData(merge_undirected(backend, records, "sum"), names, n_rows=n_rows)


def _read_sides(graph: Any, is_networkx: bool) -> np.ndarray:
    """Return whether each vertex is a column, by the attribute that its library uses for the side."""
    if is_networkx:
        attribute, sides = "bipartite", [side for _, side in graph.nodes(data="bipartite")]
    else:
        attribute, sides = "type", graph.vs["type"] if "type" in graph.vs.attributes() else [None]
    for side in sides:
        if side not in (0, 1):
            problem = f" needs the attribute {attribute!r} to be 0 or 1 for every vertex; got {side!r}."
            remedy = "Set it to 0 for each row vertex, and to 1 for each column vertex."
            raise InputError(Argument("bipartite", True), problem, remedy=remedy)
    return np.array(sides, bool)


def _convert_geometric_data(
    backend: Backend, data: Any, weight: str | None, symmetrize: str | None, kind: str
) -> GraphData:
    """Convert a `Data` object, whose `edge_index` lists adjacency matrix entries."""
    if kind == BIPARTITE:
        remedy = "Use Graph.from_edges(*data.edge_index, bipartite=True)."
        raise InputError(Argument("bipartite", True), " does not apply to a Data object.", remedy=remedy)
    edge_index = import_array(data.edge_index, backend.device)
    shape: tuple[int, ...] = getattr(edge_index, "shape", ())
    if len(shape) != 2 or shape[0] != 2 or edge_index.dtype.kind not in "iu":
        raise InputError(f"Data needs an edge_index of integers with shape (2, n_arcs); got shape {shape}.")
    sources, targets = backend.to_device(edge_index[0]), backend.to_device(edge_index[1])
    n = count_vertices(backend, [sources, targets], data.num_nodes)
    check_vertex_count(backend, n)
    sources, targets = sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False)
    values = _read_geometric_weights(backend, data, weight, len(sources))
    records = EdgeRecords(n, sources, targets, None if values is None else as_weights(backend, values), None)
    duplicates = "max" if values is None else "sum"
    if kind == DIRECTED:
        return merge_out_edges(backend, records, duplicates)
    epsilon = float(np.finfo(values.dtype).eps) if values is not None and values.dtype.kind == "f" else 0.0
    return GraphData(merge_directed(backend, records, symmetrize, duplicates, epsilon))


def _read_geometric_weights(backend: Backend, data: Any, weight: str | None, edge_count: int) -> Any:
    attribute = "edge_weight" if weight == "weight" and "weight" not in data else weight
    if attribute is None or (weight == "weight" and attribute not in data):
        return None
    if attribute not in data:
        raise InputError(f"The Data object has no attribute {weight!r}.", remedy=_ATTRIBUTE_REMEDY)
    values = import_array(data[attribute], backend.device)
    is_single_column = getattr(values, "shape", ())[1:] == (1,)  # as edge_attr is stored
    values = as_vector(values[:, 0] if is_single_column else values, attribute, backend.device)
    if len(values) != edge_count:
        raise InputError(f"edge_index has {edge_count:,} edges but {attribute} has {len(values):,} entries.")
    return values


def _read_networkx(graph: Any, weight: str | None) -> _ObjectData:
    """Traverse the adjacency with built-in iterators, since `graph.edges` runs Python code per edge."""
    names, n = as_names(list(graph), "nodes"), len(graph)
    rows = list(map(dict(graph.adjacency()).__getitem__, graph))
    sources = np.repeat(np.arange(n, dtype=np.int32), np.fromiter(map(len, rows), np.int64, n))
    neighbors: Iterator[Any] = chain.from_iterable(rows)
    if names.dtype.kind != "i" or not np.array_equal(names, np.arange(n)):
        neighbors = map(dict(zip(graph, range(n), strict=True)).__getitem__, neighbors)
    targets = np.fromiter(neighbors, np.int32, len(sources))
    is_kept = (sources <= targets) | graph.is_directed()
    sources, targets = sources[is_kept], targets[is_kept]
    attributes: Iterator[Any] = compress(_chain_values(rows), is_kept.tobytes())
    if graph.is_multigraph():
        parallel_edges = list(attributes)
        counts = np.fromiter(map(len, parallel_edges), np.int64, len(parallel_edges))
        sources, targets = sources.repeat(counts), targets.repeat(counts)
        attributes = _chain_values(parallel_edges)
    values = [] if weight is None else [edge_data.get(weight) for edge_data in attributes]
    return n, names, sources, targets, values


def _chain_values(mappings: list[Any]) -> Iterator[Any]:
    return chain.from_iterable(mapping.values() for mapping in mappings)


def read_igraph_names(graph: Any) -> np.ndarray | None:
    return as_names(graph.vs["name"], "the attribute 'name'") if "name" in graph.vs.attributes() else None


def _read_igraph(graph: Any, weight: str | None) -> _ObjectData:
    names = read_igraph_names(graph)
    values = graph.es[weight] if weight in graph.es.attributes() else []
    endpoints = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    return graph.vcount(), names, endpoints[::2], endpoints[1::2], values


def to_networkx(data: GraphData) -> Any:
    import networkx as nx

    nodes = range(len(data.csr.indptr) - 1) if data.names is None else data.names.tolist()
    edges, weights = _list_edges_with_loops(data)
    graph = nx.Graph() if data.out_csr is None else nx.DiGraph()
    if data.n_rows is None:
        graph.add_nodes_from(nodes)
    else:
        graph.add_nodes_from(nodes[: data.n_rows], bipartite=0)
        graph.add_nodes_from(nodes[data.n_rows :], bipartite=1)
    if weights is None:
        graph.add_edges_from((nodes[u], nodes[v]) for u, v in edges)
    else:
        graph.add_weighted_edges_from((nodes[u], nodes[v], weights[i]) for i, (u, v) in enumerate(edges))
    return graph


def to_igraph(data: GraphData) -> Any:
    import igraph

    (edges, weights), n = _list_edges_with_loops(data), len(data.csr.indptr) - 1
    attributes = {} if data.names is None else {"name": data.names.tolist()}
    if data.n_rows is not None:
        attributes["type"] = (np.arange(n) >= data.n_rows).tolist()
    return igraph.Graph(
        n=n,
        edges=edges,
        directed=data.out_csr is not None,
        vertex_attrs=attributes,
        edge_attrs={} if weights is None else {"weight": weights},
    )


def _list_edges_with_loops(data: GraphData) -> tuple[list[list[int]], list[float] | None]:
    """Return the edges of a graph on the host, loops last, and their weights or None if all are 1."""
    sources, targets, weights = data.list_edges(select_backend("cpu"))
    edges, loops = np.column_stack([sources, targets]), data.csr.loops
    weights = np.ones(len(edges)) if weights is None else weights
    if loops is not None:
        loop_vertices = np.flatnonzero(loops)
        edges = np.concatenate([edges, np.column_stack([loop_vertices, loop_vertices])])
        weights = np.concatenate([weights, loops[loop_vertices]])
    return edges.tolist(), None if (weights == 1).all() else weights.tolist()
