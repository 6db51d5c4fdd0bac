"""Graph and partition file formats."""

from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpucd._backend import select_backend
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_integer
from gpucd.graph import Graph
from gpucd.graph.columns import EDGE_ROLES, check_selection
from gpucd.graph.csr import check_merge_rule, check_vertex_count
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED, get_kind, split_sides
from gpucd.graph.names import as_names
from gpucd.io import files, native
from gpucd.io.assembly import GraphFile, assemble_graph
from gpucd.io.layout import ColumnOptions
from gpucd.io.syntax import check_separator


def read_graph(
    path: str | PathLike[str],
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = "auto",
    sep: str | None = None,
    n: int | tuple[int, int] | None = None,
    vertices: Any = None,
    duplicates: str | None = None,
    device: str = "auto",
    *,
    encoding: str | None = None,
    network: str | int | None = None,
    directed: bool = False,
    bipartite: bool = False,
) -> Graph:
    """Read a graph from a file, detecting its format from its contents or its suffix.

    Parameters
    ----------
    path : str or path-like
        An edge list, an adjacency list, or a Matrix Market, METIS, GML, GraphML, GEXF, Pajek, SIF or
        node-link JSON file, plain or gzipped; a Parquet table of edges; a matrix in an .npz or .mat file; or
        a .gpucd file.
    source, target : str or int, optional
        The columns of the two endpoints, by name or by zero-based index. Pass both or neither.
    weight : str, int or None, default "auto"
        The column or attribute of the weights, or None to ignore weights. ``"auto"`` selects the one named
        "weight", or the third of three columns without a header.
    sep : str, optional
        The field separator, one character. A space matches any run of spaces and tabs. Detected by default.
    n : int or pair of int, optional
        Interpret the ids as vertex indices in [0, n - 1]. By default the ids are names, and are sorted.
        With `bipartite`, the numbers of rows and of columns.
    vertices : array-like, optional
        All vertex names in vertex order, including isolated vertices. With `bipartite`, a pair: the names of
        the rows and those of the columns.
    duplicates : {"sum", "max"}, optional
        How to merge records of the same edge, as in `Graph.from_edges`.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
    encoding : str, optional
        The encoding of a text file, such as ``"cp1252"`` or ``"utf-16"``. UTF-8 by default.
    network : str or int, optional
        The network of a Pajek project, or the square matrix of a .mat file, by name or by zero-based index.
        Required if there are several.
    directed : bool, default False
        Keep the direction of each edge. An edge that the file declares as undirected becomes two.
    bipartite : bool, default False
        Read a graph of rows and columns, which have separate names: the sources and the targets of an edge
        list, the two axes of a matrix, the modes of a Pajek network, or the two values of the vertex
        attribute ``bipartite`` or ``type``.

    Returns
    -------
    Graph
        The graph, on `device`. It is undirected unless a keyword or a .gpucd file says otherwise.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous, or an argument does not apply to its format.
    MemoryError
        If the contents do not fit in memory.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import gpucd
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "edges.csv")
    ...     _ = path.write_text("source,target\\nann,bob\\nbob,cy\\n")
    ...     graph = gpucd.read_graph(path)
    >>> graph.names.tolist()
    ['ann', 'bob', 'cy']
    """
    return read_graph_file(
        path,
        source,
        target,
        weight,
        sep,
        n,
        vertices,
        duplicates,
        device,
        encoding,
        network,
        get_kind(directed, bipartite),
    ).graph


def read_graph_file(
    path: str | PathLike[str],
    source: str | int | None,
    target: str | int | None,
    weight: str | int | None,
    sep: str | None,
    n: Any,
    vertices: Any,
    duplicates: str | None,
    device: str,
    encoding: str | None,
    network: str | int | None,
    kind: str,
) -> GraphFile:
    """Like `read_graph`, but also return how the file's records were merged."""
    from gpucd.io import formats  # imports pyarrow

    check_merge_rule("duplicates", duplicates)
    check_separator(sep)
    check_selection(EDGE_ROLES, (source, target))
    backend = select_backend(device)
    names: Any = None
    if kind == BIPARTITE:
        check_vertex_count(
            backend, sum(check_integer("n", count, 0) for count in split_sides("n", n) if count is not None)
        )
        names = None if vertices is None else tuple(map(_as_vertex_names, split_sides("vertices", vertices)))
    else:
        check_vertex_count(backend, 0 if n is None else check_integer("n", n, 0))
        names = _as_vertex_names(vertices)
    options = ColumnOptions(source, target, weight, sep, kind)
    with files.prefix_errors(path):
        with files.open_input(Path(path)) as file:
            is_native_file = not encoding and file.seekable() and file.peek(1).startswith(files.NATIVE_MAGIC)
            data = files.NATIVE_MAGIC if is_native_file else files.read_stream(file, encoding)
            file_format = files.detect_format(data, Path(path))
            formats.check_options_apply(file_format, options, n, names, duplicates, network)
            if file_format == "native":
                graph = native.read_native(file if is_native_file else BytesIO(data), backend)
                graph = _convert_saved_graph(graph, weight is not None, kind)
                return GraphFile(graph, graph.n_edges)
        check_size = partial(check_vertex_count, backend)
        parsed = formats.parse_graph(file_format, data, options, n, names, check_size, network)
        del data
        return assemble_graph(parsed, backend, duplicates, n, names, kind)


def _as_vertex_names(vertices: Any) -> np.ndarray | None:
    return None if vertices is None else as_names(vertices, "vertices")


def _convert_saved_graph(graph: Graph, use_weights: bool, kind: str) -> Graph:
    """Apply the arguments of `read_graph` to the graph of a .gpucd file, which has its own kind."""
    if kind not in (UNDIRECTED, graph.kind) and (kind, graph.kind) != (DIRECTED, UNDIRECTED):
        raise InputError(
            Argument(kind, True), f" does not apply: the saved graph is {graph.kind}.", remedy="Omit it."
        )
    return Graph(graph, "weight" if use_weights else None, directed=kind == DIRECTED or None)
