"""The reader of partition files."""

import re
import unicodedata
from decimal import Decimal
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gpucd._backend import select_backend
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph, as_graph, tables
from gpucd.graph.columns import (
    LABEL_ROLES,
    ColumnMismatchError,
    Selection,
    check_selection,
    resolve_label_columns,
)
from gpucd.graph.csr import check_vertex_count
from gpucd.graph.names import SIDES, as_vector, count_row_names, factorize, get_item
from gpucd.io import ids as id_checks
from gpucd.io.files import check_plain_text, detect_format, prefix_errors, read_file
from gpucd.io.formats import MARKUP_PARSERS, parse_markup
from gpucd.io.label_layout import MISSING_LABEL, check_first_record, find_label_layout, find_side_column
from gpucd.io.pajek_partition import parse_pajek_partition
from gpucd.io.parquet import read_parquet
from gpucd.io.records import Records
from gpucd.io.remedies import build_remedy
from gpucd.io.sides import parse_sided_names, split_prefixed_names
from gpucd.io.syntax import check_separator, is_number
from gpucd.io.table import TextTable
from gpucd.io.vertex_lookup import VertexLookup
from gpucd.partition.core import Partition

# A leading zero indicates a code, and an exponent of four or more digits a hexadecimal hash.
_CODE = re.compile("^0[0-9]|[eE][+-]?[0-9]{4}")


def read_labels(
    path: str | PathLike[str],
    graph: Any = None,
    *,
    vertex: str | int | None = None,
    label: str | int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> Partition:
    """Read a partition from a table in text, Parquet or an Excel workbook, or from a graph file.

    Parameters
    ----------
    path : str or path-like
        A file whose records are a vertex name and a label, or a single label in vertex order. Lines that
        start with # or % are comments, and a header is optional. Or a Pajek partition, or a GEXF, GraphML,
        GML or JSON graph whose vertices have the labels as an attribute. Text is plain or gzipped.
        For a bipartite graph, a column ``side`` says whether each name is a "row" or a "column".
    graph : graph-like, optional
        If given, the file must label each of its vertices once, and the result is in its vertex order.
    vertex, label : str or int, optional
        The two columns, by name or by zero-based index. Pass both or neither. Detected by default.
        `label` alone selects a partition of a Pajek project, or a vertex attribute.
    sep : str, optional
        The field separator, one character. A space matches any run of spaces and tabs. Detected by default.
    encoding : str, optional
        The encoding of a text file, such as ``"cp1252"`` or ``"utf-16"``. UTF-8 by default.

    Returns
    -------
    Partition
        The partition, with the vertex names of `graph` if it is given, or else those in the file. Its
        `community_names` are the labels in the file.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous, repeats a vertex, or does not match `graph`.
    MemoryError
        If the contents do not fit in memory.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import gpucd
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "labels.csv")
    ...     _ = path.write_text("vertex,community\\nann,x\\nbob,x\\ncy,y\\n")
    ...     partition = gpucd.read_labels(path)
    >>> partition.to_series().to_dict()
    {'ann': 'x', 'bob': 'x', 'cy': 'y'}
    """
    check_separator(sep)
    selection = vertex, label
    graph = None if graph is None else as_graph(graph)
    with prefix_errors(path):
        data = read_file(Path(path), encoding)
        if (file_format := detect_format(data, Path(path))) == "Parquet":
            names, labels = _parse_parquet(data, selection, sep, graph)
        elif file_format in ("Pajek", *MARKUP_PARSERS):
            if vertex is not None or sep is not None:
                parameter = Argument("vertex", vertex) if sep is None else Argument("sep")
                problem = f" does not apply to the {file_format} format."
                raise ColumnMismatchError(parameter, problem, remedy="Omit it.")
            names, labels = _parse_graph_file(file_format, data, graph, label)
        else:
            check_plain_text(data, file_format)
            check_selection(LABEL_ROLES, selection)
            names, labels = _parse_text(data, selection, sep, graph)
        if names is not None:
            return _align_by_name(labels, names, graph)
        _check_vertex_order(graph, len(labels))
        return _align_by_index(labels, graph)


def _align_by_name(labels: np.ndarray, names: np.ndarray, graph: Graph | None) -> Partition:
    partition = Partition(labels, names=names)
    if graph is None:
        return partition
    if graph.names is not None:
        return Partition(partition, names=graph.names)
    partition = Partition(partition, names=graph.get_names_like(names))
    partition.names, partition.n_rows = None, graph.n_rows
    return partition


def _parse_graph_file(
    file_format: str, data: bytes, graph: Graph | None, label: str | int | None
) -> tuple[np.ndarray, np.ndarray]:
    if file_format == "Pajek":
        names, labels = parse_pajek_partition(data, graph, label)
    else:
        check_size = partial(check_vertex_count, select_backend("cpu"))
        records = Records(None, None if graph is None else graph.is_bipartite)
        if (node_names := parse_markup(file_format, data, records, check_size).names) is None:
            raise InputError("there are no labels, because there are no nodes.")
        names, labels = node_names, records.attributes.read_labels(label, node_names)
    may_have_sides = graph is None or count_row_names(graph.names) is not None
    if may_have_sides and (sided_names := split_prefixed_names(names)) is not None:
        names = sided_names
    return names if graph is None else VertexLookup(graph).convert_names(names), labels


def _parse_parquet(
    data: bytes, selection: Selection, sep: str | None, graph: Graph | None
) -> tuple[np.ndarray | None, np.ndarray]:
    if sep is not None:
        raise InputError(Argument("sep"), " does not apply to the Parquet format.", remedy="Omit it.")
    table = read_parquet(data)
    vertex, label = resolve_label_columns(schema := tables.build_schema(table), selection)
    names, labels = (as_vector(tables.get_complete_column(table, i), "a column") for i in (vertex, label))
    if vertex == label:
        return None, labels
    if (side := find_side_column(schema, vertex, label)) is not None:
        sides = np.char.lower(as_vector(tables.get_complete_column(table, side), "a column").astype(str))
        if len(invalid := np.flatnonzero(~np.isin(sides, SIDES))):
            raise InputError(f"the side {get_item(sides, invalid[0])!r} is not one of {list(SIDES)}.")
        names = _add_sides(sides == SIDES[1], names, graph)
    if overlap := _find_duplicate_name(names):
        raise _build_overlap_error(overlap[1], labels, vertex, label)
    return names, labels


def _add_sides(is_column: np.ndarray, names: np.ndarray, graph: Graph | None) -> np.ndarray:
    sided_names = parse_sided_names(is_column, np.fromiter(map(str, names.tolist()), object))
    return sided_names if graph is None else VertexLookup(graph).convert_names(sided_names)


def _parse_text(
    data: bytes, selection: Selection, sep: str | None, graph: Graph | None
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the names, or None if there are only labels, and the labels."""
    name_by_text = None if graph is None else VertexLookup(graph)
    table = TextTable(data, find_label_layout(data, selection, sep, name_by_text))
    layout = table.layout
    if len(table.columns[layout.source]) == 0:
        raise InputError("there are no labels, only a header.")
    has_integer_ids = id_checks.are_plain_integers(table.columns[layout.source])
    id_checks.check_comments(data, table, has_integer_ids)
    labels = _read_label_values(table)
    if layout.n_columns == 1:
        _check_empty_lines(table)
        names = None
    else:
        id_checks.check_filled(table, layout.source, "a name")
        if layout.category is None:
            names = _read_names(table, name_by_text, has_integer_ids, isinstance(selection[0], int))
        else:
            is_column = table.mark_categories(SIDES, SIDES[1:])
            names = _add_sides(is_column, table.columns[layout.source].to_numpy(), graph)
        if overlap := _find_duplicate_name(names):
            problem = f"{table.get_location(overlap[0])}: {overlap[1]}"
            raise _build_overlap_error(problem, labels, layout.source, layout.target)
    if graph is None and selection == (None, None):
        check_first_record(table, labels)
    return names, labels


def _read_label_values(table: TextTable) -> np.ndarray:
    """Return the labels as text, or as integers if all are numbers. Then 7 equals 7.0, and NA is an error."""
    index = table.layout.target
    column = table.columns[index]
    id_checks.check_filled(table, index, "a label")
    encoded = pc.dictionary_encode(column).combine_chunks()
    codes, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    # NFKC converts full-width digits to ASCII.
    digits = [unicodedata.normalize("NFKC", text) if text.isdecimal() else text for text in texts]
    numbers = [text for text in digits if not MISSING_LABEL.fullmatch(text)]
    if table.is_literal(index) or not all(is_number(text) and not _CODE.search(text) for text in numbers):
        id_checks.check_text(table, [index], encoded.dictionary)
        return np.array(texts, object)[codes]
    id_checks.check_unrounded(table, [index], encoded.dictionary)
    values = []
    for text, number in zip(texts, digits, strict=True):
        value = Decimal(number.replace(",", ".")) if is_number(number) else None
        if value is None or value != value.to_integral_value():
            problem = "the label {} is missing or not an integer."
            table.check_values(pc.equal(column, text), column, problem, id_checks.DELETE_REMEDY)
        values.append(int(value or 0))
    return as_vector(values, "labels")[codes]


def _read_names(
    table: TextTable, vertices: VertexLookup | None, has_integer_ids: bool, is_selected_by_index: bool
) -> np.ndarray:
    """Return the names, each replaced by the one of `vertices` that has the same text, if any."""
    vertex, label = table.layout.source, table.layout.target
    column = table.columns[vertex]
    if has_integer_ids and (vertices is None or vertices.has_integers):
        return pc.cast(column, "int64").to_numpy()
    if vertices is not None:
        return vertices.convert_names(column.to_numpy())
    encoded = pc.dictionary_encode(column).combine_chunks()
    id_checks.check_text(table, [vertex], encoded.dictionary)
    id_checks.check_total_row(table, [vertex, label])
    if not is_selected_by_index:
        remedy = build_remedy("If it is a vertex", vertex=vertex, label=label)
        id_checks.check_non_integers(table, [vertex], encoded.dictionary, encoded.indices.to_numpy(), remedy)
    return column.to_numpy()


def _build_overlap_error(problem: str, labels: np.ndarray, vertex: int, label: int) -> InputError:
    if _find_duplicate_name(labels):
        return InputError(problem)
    remedy = build_remedy("If the columns are swapped", vertex=label, label=vertex)
    return ColumnMismatchError(problem, remedy=remedy)


def _find_duplicate_name(names: np.ndarray) -> tuple[int, str] | None:
    """Return the index of a row that repeats a name, and the error message."""
    codes, distinct = factorize(names, "names")
    if len(distinct) == len(names):
        return None
    repeated = np.flatnonzero(np.bincount(codes) > 1)
    return int(np.flatnonzero(codes == repeated[0])[1]), (
        f"labels overlap: {len(repeated):,} vertices are listed more than once, such as "
        f"{get_item(distinct, int(repeated[0]))!r}. Give each vertex one label."
    )


def _check_empty_lines(table: TextTable) -> None:
    body = table.lines[table.layout.first_record.number - 1 :]
    is_empty = pc.match_substring_regex(body, r'^[\s,;"]*$').to_numpy(zero_copy_only=False)
    if is_empty.all():
        raise InputError("there are no labels, only separators or quotes.")
    if len(gaps := np.flatnonzero(is_empty[: np.flatnonzero(~is_empty)[-1]])):
        line_number = table.layout.first_record.number + gaps[0]
        raise InputError(f"line {line_number} is empty, which would shift later labels. Fill or delete it.")


def _check_vertex_order(graph: Graph | None, label_count: int) -> None:
    """Raise unless the vertices of `graph` are consecutive integers, which define the order of the labels."""
    if graph is None or graph.names is None:
        return
    are_integers = graph.names.dtype.kind in "iu"
    is_consecutive = are_integers and (np.diff(graph.names) == 1).all()
    if not is_consecutive and not (are_integers and label_count != graph.n_vertices):
        problem = "the labels have no vertex names, and the names of the graph do not define their order."
        error = InputError(problem, remedy="Put a vertex name before each label.")
        remedy = "If they are in the order of graph.names, read them without the graph."
        raise error.add_remedy(remedy, is_python_only=True)


def _align_by_index(labels: np.ndarray, graph: Graph | None) -> Partition:
    if graph is not None and len(labels) != graph.n_vertices:
        remedy = ("Or, if the graph's ids are vertex indices, read it with ", Argument("n", len(labels)), ".")
        problem = f"there are {len(labels):,} labels for {graph.n_vertices:,} vertices."
        error = InputError(problem)
        if len(labels) == graph.n_vertices + 1:
            error.add_remedy("If the first line is a header, such as pandas' 0, delete it.")
        raise error.add_remedy("Put a vertex name before each label.").add_remedy(*remedy)
    partition = Partition(labels, names=None if graph is None else graph.names)
    partition.n_rows = None if graph is None else graph.n_rows
    return partition
