"""pandas, cuDF, polars and Arrow tables that contain an edge list."""

from typing import Any

import numpy as np

from gpucd._backend.interchange import is_cudf_object, to_pandas
from gpucd._utils.errors import InputError
from gpucd.graph import columns
from gpucd.graph.objects import is_library_instance

_LOCATION = "In the table"
_SAMPLE_ROWS = 100
_MAX_EXACT_INTEGER = 2**53


def is_table(data: object) -> bool:
    return is_frame(data) or is_library_instance(
        data, "pyarrow.Table", "pyarrow.RecordBatch", "polars.DataFrame"
    )


def is_frame(data: object) -> bool:
    return is_library_instance(data, "pandas.DataFrame", "cudf.DataFrame")


def get_column(table: Any, index: int) -> Any:
    return table.iloc[:, index] if is_frame(table) else table.column(index)


def build_schema(table: Any) -> columns.Schema:
    """Describe a DataFrame of pandas or cuDF, or an Arrow table."""

    def get_sample(index: int) -> list[str]:
        column = get_column(table, index)
        if is_frame(table):
            return list(map(str, to_pandas(column.iloc[:_SAMPLE_ROWS])))
        return list(map(str, column[:_SAMPLE_ROWS].to_pylist()))

    titles = list(map(str, table.columns if is_frame(table) else table.column_names))
    return columns.Schema(titles, len(titles), get_sample, _LOCATION)


def select_edge_columns(
    table: Any, source: columns.Column, target: columns.Column, weight: columns.Column
) -> tuple[Any, Any, Any]:
    """Return the source, target and weight columns, selected as in a file with a header."""
    if is_library_instance(table, "polars.DataFrame"):
        table = table.to_arrow()
    schema = build_schema(table)
    if schema.titles == ["0", "1", "2"] and source is None and target is None and weight not in (0, 1):
        source, target = 0, 1
    numeric = [i for i in range(schema.column_count) if weight == "auto" and is_numeric_column(table, i)]
    indices = columns.resolve_edge_columns(schema, (source, target), weight, numeric)
    sources, targets, weights = (None if i is None else get_complete_column(table, i) for i in indices)
    for index, ids in zip(indices, (sources, targets), strict=False):
        _check_exact_ids(ids, schema.format_columns([index or 0]))
    return sources, targets, weights


def get_complete_column(table: Any, index: int) -> Any:
    """Return a column. Raise if a value is missing."""
    column = get_column(table, index)
    is_missing = column.isna() if is_frame(table) else np.asarray(column.is_null(nan_is_null=True))
    if is_missing.any():
        is_missing, title = np.asarray(to_pandas(is_missing)), build_schema(table).format_columns([index])
        raise InputError(
            f"{_LOCATION}: the column {title} has {is_missing.sum():,} missing value(s), "
            f"the first at row index {is_missing.argmax()}.",
            remedy="Fill them in, or drop those rows.",
        )
    return column


def is_numeric_column(table: Any, index: int, dtype_kinds: str = "iuf") -> bool:
    column = get_column(table, index)
    if is_frame(table):
        return (column if is_cudf_object(column) else column.infer_objects()).dtype.kind in dtype_kinds
    return str(column.type).startswith(("int", "uint", "half", "float", "double", "decimal"))


def _check_exact_ids(ids: Any, title: str) -> None:
    is_float = ids.dtype.kind == "f" if hasattr(ids, "dtype") else ids.type == "double"
    if is_float and (largest := np.abs(np.asarray(to_pandas(ids))).max(initial=0)) >= _MAX_EXACT_INTEGER:
        problem = (
            f"{_LOCATION}: the column {title} has floats as large as {largest:g}, which are rounded ids."
        )
        raise InputError(problem, remedy="Load the ids again as integers or strings.")
