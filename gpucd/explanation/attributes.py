"""Alignment of a table of attributes with the vertices, of which it may have more or fewer."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpucd._backend.interchange import to_pandas
from gpucd._metrics import get_plain_names
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph
from gpucd.graph.kinds import get_sided_names
from gpucd.graph.names import SIDES, as_index, as_vector, check_name_types, get_item
from gpucd.graph.tables import is_table
from gpucd.graph.vertex_tables import ID_TITLE, find_name_column
from gpucd.partition import Partition

MAX_ID_SPREAD = 4  # distinct integers whose range is at most this multiple of their count are serial numbers
MIN_EXPECTED_REPEATS = 20  # so are those among which measurements would repeat this often by chance
_ATTRIBUTES = Argument("attributes")


class Attributes(NamedTuple):
    table: pd.DataFrame  # one row per vertex, in vertex order
    id_columns: list[Any]  # those that identify a row, and so describe no group
    matched_count: int


def align_attributes(data: Any, graph: Graph) -> Attributes:
    """Return the rows of `data` in vertex order. A vertex without a row has missing values."""
    if isinstance(data, (str, PathLike)):
        remedy = "For a file, pass the result of pandas.read_csv."
        raise InputError(_ATTRIBUTES, f" must be a table or a column; got {data!r}.", remedy=remedy)
    if data is None or (isinstance(data, Mapping) and not data):
        return Attributes(pd.DataFrame(index=pd.RangeIndex(graph.n_vertices)), [], 0)
    table = _convert_to_frame(data, graph)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(_ATTRIBUTES, f" has several columns named {name!r}.", remedy="Rename them.")
    if isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        table = _index_by_names(table, graph)
    rows = _find_rows(table.index.to_flat_index(), graph)
    id_columns = [name for name, column in table.items() if _is_identifier(name, column)]
    columns = {name: _take_rows(column, rows) for name, column in table.items()}
    return Attributes(pd.DataFrame(columns, pd.RangeIndex(len(rows))), id_columns, int((rows >= 0).sum()))


def append_attributes(vertices: pd.DataFrame, attributes: Attributes) -> pd.DataFrame:
    """Return `vertices` with a column per attribute. A name that the table uses gets a suffix."""
    table, reserved = attributes.table, {*vertices.columns, *vertices.index.names, "stability"}
    if not table.shape[1]:
        return vertices
    names = list(table.columns)
    for index, name in enumerate(names):
        if name in reserved:
            while name in reserved or name in names:
                name = f"{name}_attribute"
            names[index] = name
    table = table.set_axis(pd.Index(names, tupleize_cols=False), axis=1).set_axis(vertices.index)
    return pd.concat([vertices, table], axis=1)


def _take_rows(column: pd.Series, rows: np.ndarray) -> Any:
    is_nullable = rows.min() >= 0 or column.dtype.kind not in "biu"
    return (column if is_nullable else column.convert_dtypes()).array.take(rows, allow_fill=True)


def _get_keys(graph: Graph) -> np.ndarray:
    """Return the name of each vertex. In a bipartite graph, it is a tuple with the side."""
    names = get_sided_names(graph.names, graph.n_rows, graph.n_vertices)
    return get_plain_names(graph) if names is None else names


def _convert_to_frame(data: Any, graph: Graph) -> pd.DataFrame:
    data = data.to_series() if isinstance(data, Partition) else to_pandas(data)
    if isinstance(data, pd.DataFrame):
        return data
    if is_table(data):
        return data.to_pandas()
    if isinstance(data, pd.Series):
        name = "attribute" if data.name is None else data.name
        return data.to_frame(name).rename_axis(index=[name or "vertex" for name in data.index.names])
    if not isinstance(data, Mapping):
        values = as_vector(data, "attributes", "cpu")
        if len(values) != graph.n_vertices:
            problem = f" has {len(values):,} entries for {graph.n_vertices:,} vertices."
            raise InputError(_ATTRIBUTES, problem, remedy="Pass a Series or dict keyed by vertex name.")
        return pd.DataFrame({"attribute": values}, as_index(_get_keys(graph)))
    keys, values = as_index(as_vector(list(data), "attributes")), list(data.values())
    if not any(hasattr(value, "__len__") and not isinstance(value, (str, tuple)) for value in values):
        return pd.DataFrame({"attribute": values}, keys)
    if all(isinstance(value, Mapping) for value in values):
        outer_count = _count_matches(keys, graph)
        if outer_count > _count_matches(as_index(as_vector(list(values[0]), "attributes")), graph):
            return pd.DataFrame(values, keys)
    columns = {name: _convert_column(column, graph) for name, column in data.items()}
    return pd.DataFrame(columns).set_axis(as_index(_get_keys(graph)))


def _convert_column(column: Any, graph: Graph) -> pd.Series:
    table = align_attributes(column, graph).table
    if table.shape[1] != 1:
        problem = f" must map each attribute to one column; got {table.shape[1]}."
        raise InputError(_ATTRIBUTES, problem, remedy="Pass a DataFrame.")
    return table.iloc[:, 0]


def _count_matches(keys: pd.Index, graph: Graph) -> int:
    """Count the vertices that occur in `keys`, with or without their side."""
    matched = as_index(get_plain_names(graph)).isin(keys)
    return int((matched | as_index(_get_keys(graph)).isin(keys) if graph.is_bipartite else matched).sum())


def _index_by_names(table: pd.DataFrame, graph: Graph) -> pd.DataFrame:
    """Replace a default index with the column of vertex names, if that matches more vertices."""
    name, count = find_name_column(table, get_plain_names(graph))
    index_count = _count_matches(table.index, graph)
    # Row numbers match integer names by accident, so a column that is titled as an id needs fewer matches.
    min_count = index_count if graph.names is None else index_count / 2
    is_id = count >= max(min_count, 1) and ID_TITLE.search(str(name))
    if is_id or (count > index_count and table[name].dropna().is_unique):
        return table.set_index(name)
    for title, column in table.items():
        if graph.names is not None and ID_TITLE.search(str(title)) and column.dtype.kind == "O":
            check_name_types(
                graph.names[~as_index(graph.names).isin(column)], column.to_numpy(), "attributes"
            )
    return table


def _find_rows(keys: pd.Index, graph: Graph) -> np.ndarray:
    """Return the index in `keys` of each vertex, or -1."""
    has_sides = graph.is_bipartite and len(keys) > 0 and isinstance(keys[0], tuple) and keys[0][0] in SIDES
    names = _get_keys(graph) if has_sides else get_plain_names(graph)
    codes, unique_names = as_index(names).factorize()
    row_codes = unique_names.get_indexer(keys)
    matched_rows = np.flatnonzero(row_codes >= 0)
    row_counts = np.bincount(row_codes[matched_rows], minlength=len(unique_names))[codes]
    check_name_types(names[row_counts == 0], keys.to_numpy(), "attributes")
    if not len(matched_rows):
        example = f"; its first is {keys[:1].tolist()[0]!r}" if len(keys) else ""
        problem = f" has none of the vertex names, such as {get_item(names, 0)!r}{example}."
        raise InputError(_ATTRIBUTES, problem, remedy="Index it by vertex name.")
    if row_counts.max() > 1:
        problem = f": the vertex {get_item(names, int(row_counts.argmax()))!r} is repeated."
        raise InputError(_ATTRIBUTES, problem, remedy="List each vertex once.")
    if (is_ambiguous := (np.bincount(codes)[codes] > 1) & (row_counts > 0)).any():
        problem = f": {get_item(names, int(is_ambiguous.argmax()))!r} names both a row and a column."
        remedy = 'Add the side to the index: pandas.concat({"row": table}), or "column".'
        error = InputError(_ATTRIBUTES, problem)
        raise error.add_remedy(remedy, is_python_only=True)
    rows = np.full(len(unique_names), -1)
    rows[row_codes[matched_rows]] = matched_rows
    return rows[codes]


def _is_identifier(name: Any, column: pd.Series) -> bool:
    """Return whether `column` has distinct integers that are named or spaced like serial numbers."""
    if column.dtype.kind not in "iuf":
        return False
    values = column.dropna().to_numpy(np.float64)
    if not len(values) or (values != np.floor(values)).any() or not np.isfinite(values).all():
        return False
    count, spread = len(values), float(values.max()) - float(values.min())
    is_serial = spread < MAX_ID_SPREAD * count or count**2 / 2 > MIN_EXPECTED_REPEATS * spread
    return (is_serial or bool(ID_TITLE.search(str(name)))) and len(pd.unique(values)) > 0.999 * count
