"""Atomic writing of graphs and partitions."""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.files import attach_path_to_errors, write_all_atomically
from gpucd.graph import Graph, as_graph
from gpucd.graph.names import count_row_names
from gpucd.io.files import BINARY_FORMATS, EDGE_LIST, FORMAT_BY_SUFFIX, get_suffix
from gpucd.io.sides import build_unique_names
from gpucd.io.table_writers import convert_integral_floats, write_edge_list, write_label_table
from gpucd.io.writers import ONE_BASED_FORMATS, WRITERS
from gpucd.partition import Partition
from gpucd.partition.alignment import align_labels_with_names

__all__ = ["write_graph", "write_labels"]

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_UNSUPPORTED_SUFFIX = re.compile(r"\.(mat|adjlist|sif|clu|xlsx?|zip|bz2|xz|zst)")
_LABELED_FORMAT_BY_SUFFIX = {
    ".gexf": "GEXF",
    ".graphml": "GraphML",
    ".gml": "GML",
    ".json": "JSON",
    ".cyjs": "Cytoscape JSON",
    ".paj": "Pajek project",
}
_OUTPUT_FORMAT_BY_SUFFIX = FORMAT_BY_SUFFIX | _LABELED_FORMAT_BY_SUFFIX


class Destination(NamedTuple):
    """An output path, and whether it receives a graph instead of labels."""

    path: Path
    is_graph: bool = False


class Output(NamedTuple):
    """An open temporary file or stream, its destination, and that path's suffix, ignoring a final .gz."""

    file: Any
    path: Path
    suffix: str


def write_graph(graph: Any, path: str | PathLike[str], *, labels: Any = None) -> None:
    """Write a graph atomically, in a format that `read_graph` reads.

    Every format but METIS stores directed and bipartite graphs, which `read_graph` restores if it is given
    ``directed=True`` or ``bipartite=True``. In an edge list, an isolated vertex has one edge of weight 0.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    path : str or path-like
        The destination. Its suffix selects the format: .gpucd (exact, and the fastest), .parquet, .npz,
        .mtx, .graph, .gexf, .graphml, .gml, .json (node-link), .cyjs (Cytoscape), .net or .paj (Pajek). Any
        other suffix gives an edge list, separated by commas for .csv, tabs for .tsv, and otherwise spaces.
        A final .gz compresses a text format. The formats .mtx and .graph number the vertices from 1, and
        `read_graph` returns those numbers as their names.
        ``"-"`` is standard output. It, a FIFO and a device are written directly, not atomically.
    labels : labels-like, optional
        The communities, written as given in the vertex attribute ``community``, for Gephi, Cytoscape or
        `read_labels`. The suffix must be .gexf, .graphml, .gml, .json, .cyjs or .paj.

    Raises
    ------
    InputError
        If `path` is not writable, or its format is unsupported or cannot represent the graph or `labels`.
    OSError
        If a write fails. Its ``filename`` is `path`.

    Warns
    -----
    InputWarning
        If the vertices or the communities have names and the format does not store them.

    Examples
    --------
    >>> import gpucd
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = f"{directory}/graph.gexf"
    ...     gpucd.write_graph(gpucd.Graph.from_edges([0, 1], [1, 2]), path, labels=["x", "x", "y"])
    ...     gpucd.read_graph(path).n_edges, gpucd.read_labels(path)[2]
    (2, 'y')
    """
    with open_output(Path(path), is_graph=True) as output:
        serialize_graph(as_graph(graph, "cpu"), output, labels)


def write_labels(labels: Any, path: str | PathLike[str]) -> None:
    """Write a partition atomically, as the columns ``vertex`` and ``community``.

    The partition of a bipartite graph also has the column ``side``, which is "row" or "column".

    Parameters
    ----------
    labels : labels-like
        Any input that `Partition` accepts. The labels are written as given.
    path : str or path-like
        The destination: Parquet for .parquet, tab-separated for .tsv, and otherwise CSV. A final .gz
        compresses a text format.
        ``"-"`` is standard output. It, a FIFO and a device are written directly, not atomically.

    Raises
    ------
    InputError
        If `path` is not writable, or its format is unsupported or cannot represent a vertex name.
    OSError
        If a write fails. Its ``filename`` is `path`.

    Examples
    --------
    >>> import gpucd
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     gpucd.write_labels(["x", "x", "y"], f"{directory}/labels.csv")
    ...     gpucd.read_labels(f"{directory}/labels.csv").labels.tolist()
    [0, 0, 1]
    """
    with open_output(Path(path)) as output:
        serialize_labels(labels if isinstance(labels, Partition) else Partition(labels), output)


@contextmanager
def open_output(path: Path, inputs: Iterable[Path] = (), is_graph: bool = False) -> Iterator[Output]:
    """Validate `path`, and yield a temporary file that replaces it if the block succeeds."""
    with open_outputs([Destination(path, is_graph)], list(inputs)) as (output,):
        yield output


@contextmanager
def open_outputs(destinations: Sequence[Destination], inputs: Sequence[Path]) -> Iterator[list[Output]]:
    """Validate `destinations`, and yield temporary files that replace all of them or none."""
    for path, is_graph in destinations:
        _check_destination(path, is_graph, inputs)
    paths = [destination.path for destination in destinations]
    with write_all_atomically(paths) as files, ExitStack() as compressors:
        yield [
            Output(compressors.enter_context(_compress_by_suffix(file, path)), path, get_suffix(path))
            for file, path in zip(files, paths, strict=True)
        ]


@contextmanager
def _compress_by_suffix(file: Any, path: Path) -> Iterator[Any]:
    if path.suffix.lower() != ".gz":
        yield file
        return
    compressor = gzip.GzipFile("", "wb", 3, file, mtime=0)
    try:
        yield compressor
        with attach_path_to_errors(path):
            compressor.close()
    finally:
        with suppress(OSError):  # writing the trailer must not replace the first error
            compressor.close()


def _check_destination(path: Path, is_graph: bool, inputs: Sequence[Path]) -> None:
    suffix, is_gzipped = get_suffix(path), path.suffix.lower() == ".gz"
    file_format = _OUTPUT_FORMAT_BY_SUFFIX.get(suffix)
    if _UNSUPPORTED_SUFFIX.fullmatch(suffix) or not (is_graph or file_format in (None, "Parquet")):
        raise InputError(f"Cannot write {path} in the format {suffix}.", remedy="Use .csv, .txt or .parquet.")
    if is_gzipped and file_format in BINARY_FORMATS:
        raise InputError(f"Cannot write {path}: only text formats can be gzipped.", remedy="Omit the .gz.")
    if path.is_file() and any(path.samefile(source) for source in inputs):
        raise InputError(f"The output {path} is an input file.", remedy="Choose another output.")


def has_one_based_ids(path: Path) -> bool:
    """Return whether a graph written to `path` has the vertex names 1 to n when it is read."""
    return FORMAT_BY_SUFFIX.get(get_suffix(path)) in ONE_BASED_FORMATS


def can_store_labels(path: Path) -> bool:
    """Return whether the suffix of `path` names a graph format that has vertex attributes."""
    return get_suffix(path) in _LABELED_FORMAT_BY_SUFFIX


def serialize_labels(partition: Partition, output: Output) -> None:
    with attach_path_to_errors(output.path):
        is_parquet = FORMAT_BY_SUFFIX.get(output.suffix) == "Parquet"
        write_label_table(partition, output.file, None if is_parquet else _SEPARATORS.get(output.suffix, ","))


def serialize_graph(graph: Graph, output: Output, labels: Any = None) -> None:
    from gpucd.io.markup_writers import MARKUP_WRITERS, Attribute  # imports pyarrow

    file_format, attributes = _OUTPUT_FORMAT_BY_SUFFIX.get(output.suffix, EDGE_LIST), []
    if labels is not None:
        _check_stores_labels(output.path, file_format)
        codes, names = align_labels_with_names(labels, graph)
        attributes = [Attribute("community", graph.backend.to_host(codes), convert_integral_floats(names))]
    if not graph.is_bipartite and output.suffix != ".gpucd" and count_row_names(graph.names) is not None:
        names = build_unique_names(np.asarray(graph.names))  # `to_undirected` keeps the sides in the names
        graph = Graph.from_data(graph.data._replace(names=names), graph.backend)
    with attach_path_to_errors(output.path):
        if file_format in MARKUP_WRITERS:
            MARKUP_WRITERS[file_format](graph, output.file, attributes)
        elif file_format in WRITERS:
            WRITERS[file_format](graph, output.file)
        else:
            write_edge_list(graph, output.file, _SEPARATORS.get(output.suffix, " "))


def _check_stores_labels(path: Path, file_format: str) -> None:
    if not can_store_labels(path):
        description = "Pajek .net" if file_format == "Pajek" else file_format
        problem = f"Cannot write {path}: the {description} format does not store ", Argument("labels"), "."
        error = InputError(
            *problem, remedy=f"Use one of the suffixes {', '.join(_LABELED_FORMAT_BY_SUFFIX)}."
        )
        raise error.add_remedy("Or write them to a second file with write_labels.", is_python_only=True)
