"""Conversion of the `snapshots` argument to graphs whose vertices are matched by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.interchange import to_pandas
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_integer
from gpucd.graph import Graph, as_graph, is_graph, tables
from gpucd.graph.kinds import get_sided_names
from gpucd.graph.names import SIDES, as_vector, check_consistent_types, factorize
from gpucd.tracking.times import rank_times


class Snapshots(NamedTuple):
    times: Any  # a pandas Index
    graphs: list[Graph]
    names: np.ndarray  # of the vertices of all graphs, in order of first appearance
    vertices: list[np.ndarray]  # for each graph, the index in `names` of each vertex


def read_snapshots(snapshots: Any, time: Any, period: Any, device: str, options: dict[str, Any]) -> Snapshots:
    """Convert the arguments of `track_communities`. `options` are those of `Graph`."""
    import pandas as pd

    if time is not None:
        times, inputs, options = _split_table(snapshots, time, period, options)
    elif period is not None:
        raise InputError(Argument("period"), " applies only to a table with ", Argument("time"), ".")
    elif is_graph(snapshots):
        error = InputError(Argument("snapshots"), " must be a list or dict of graphs; got a single graph.")
        raise error.add_remedy("For a table of edges, select its time column with ", Argument("time"), ".")
    elif isinstance(snapshots, (Mapping, pd.Series)):
        times = pd.Index(list(snapshots.keys()), tupleize_cols=False)
        inputs = [data for _, data in snapshots.items()]
    elif isinstance(snapshots, Iterable) and not isinstance(snapshots, (str, bytes, set, frozenset)):
        inputs = list(snapshots)
        times = pd.RangeIndex(len(inputs))
    else:
        raise TypeError(
            f"snapshots must be a list or dict of graphs, or a table; got {type(snapshots).__name__}."
        )
    if not len(times):
        raise InputError(Argument("snapshots"), " is empty.")
    graphs = []
    for label, data in zip(times, inputs, strict=True):
        try:
            graphs.append(as_graph(data, device, **options))
        except InputError as error:
            raise error.add_prefix(f"Snapshot {label}: ") from None
        if graphs[-1].kind != graphs[0].kind:
            problem = (
                f" mixes kinds of graph: {times[0]} is {graphs[0].kind}, and {label} is {graphs[-1].kind}."
            )
            raise InputError(Argument("snapshots"), problem, remedy="Build them all as one kind.")
    return Snapshots(times.rename("time"), graphs, *_index_vertices(graphs))


def _split_table(
    table: Any, time: Any, period: Any, options: dict[str, Any]
) -> tuple[Any, Iterable[Any], dict[str, Any]]:
    """Return the times, a table of edges for each, and the options of `Graph` for those tables."""
    import pandas as pd

    if not tables.is_table(table):
        problem = f" applies only to a table of edges; got {type(table).__name__}."
        raise InputError(Argument("time"), problem, remedy="Omit it.")
    table = to_pandas(table) if tables.is_frame(table) else table.to_pandas()
    if not len(table):
        raise InputError(Argument("snapshots"), " is empty.")
    schema = tables.build_schema(table)
    time_index = schema.get_index(time if isinstance(time, str) else check_integer("time", time, 0))
    codes, times = rank_times(tables.get_complete_column(table, time_index), period)
    selection = {name: options.get(name) for name in ("source", "target")}
    selection["weight"] = "auto" if options["weight"] == "weight" else options["weight"]
    for name, column in selection.items():
        if column is not None and column != "auto":
            if (index := schema.get_index(column)) == time_index:
                raise InputError(Argument(name), " and ", Argument("time"), " must be different columns.")
            selection[name] = index - (index > time_index)
    columns = tables.select_edge_columns(table.iloc[:, np.arange(table.shape[1]) != time_index], **selection)
    titles = "source", "target", "weight"
    arrays = {
        title: column.array for title, column in zip(titles, columns, strict=True) if column is not None
    }
    edges = pd.DataFrame(arrays, copy=False)
    options = options | {"source": "source", "target": "target", "weight": "weight"}
    return times, (group for _, group in edges.groupby(codes)), options


def get_vertex_names(names: np.ndarray | None, n: int, n_rows: int | None) -> np.ndarray:
    """Return the `names` of a graph or a partition, or else the index of each vertex within its side."""
    names = get_sided_names(None, n_rows, n) if names is None else names
    return np.arange(n) if names is None else names


def _index_vertices(graphs: list[Graph]) -> tuple[np.ndarray, list[np.ndarray]]:
    graph_names = [get_vertex_names(graph.names, graph.n_vertices, graph.n_rows) for graph in graphs]
    occupied = [names for names in graph_names if len(names)] or graph_names
    dtype = occupied[0].dtype if len({names.dtype for names in occupied}) == 1 else object
    codes, names = factorize(np.concatenate(occupied, dtype=dtype), "snapshots")
    sides = [[name for name in names if name[0] == side] for side in SIDES] if graphs[0].is_bipartite else []
    for side_names in [as_vector([name for _, name in side], "snapshots") for side in sides] or [names]:
        check_consistent_types(side_names, "snapshots")
    unnamed = [index for index, graph in enumerate(graphs) if graph.names is None and graph.n_vertices]
    named = [index for index, graph in enumerate(graphs) if graph.names is not None and graph.n_vertices]
    vertices = np.split(codes, np.cumsum([graph.n_vertices for graph in graphs[:-1]], dtype=np.int64))
    if unnamed and named and not np.isin(vertices[unnamed[0]], vertices[named[0]]).any():
        problem = f" is matched by name, but the graph at index {unnamed[0]} has no vertex names."
        raise InputError(Argument("snapshots"), problem, remedy="Name them, as in Graph(matrix, names=...).")
    return names, vertices
