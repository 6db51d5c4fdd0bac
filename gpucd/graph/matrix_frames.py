"""DataFrames that are a labeled adjacency or biadjacency matrix, such as a crosstab or a pivot table."""

from typing import Any

import numpy as np

from gpucd._backend.interchange import to_pandas
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import columns
from gpucd.graph.kinds import BIPARTITE, UNDIRECTED
from gpucd.graph.margins import check_no_margins
from gpucd.graph.names import as_index, as_names, check_consistent_types
from gpucd.graph.tables import is_frame, is_numeric_column
from gpucd.graph.vertex_tables import ID_TITLE

MATRIX_REMEDY = (
    "For a matrix, pass a pandas DataFrame with the row names as its index, and name both axes, as with "
    'rename_axis(index="row", columns="column").'
)
_EDGES_REMEDY = "For edges, select their columns with ", Argument("source"), " and ", Argument("target"), "."
_MAX_ID_ZERO_FRACTION = 0.25  # of a column that may contain ids


def is_matrix_frame(data: Any, kind: str) -> bool:
    """Return whether a table is a matrix rather than a list of edges. Raise if it may be either."""
    if not is_frame(data):
        return False
    if kind != BIPARTITE and _has_equal_axes(data):
        if len(data) in (2, 3) and list(data.columns) == list(range(len(data))) and not _is_crosstab(data):
            raise InputError(
                "The table may be an adjacency matrix or a list of edges.",
                remedy=("For edges, pass ", Argument("source", 0), " and ", Argument("target", 1), "."),
            ).add_remedy("For a matrix, pass the result of its to_numpy().", is_python_only=True)
        return True
    if kind != BIPARTITE and not _is_crosstab(data):
        return False
    if not all(is_numeric_column(data, index, "biuf") for index in range(len(data.columns))):
        return False
    if all(columns.match_roles(list(map(str, data.columns)), columns.EDGE_ROLES)):
        return kind == BIPARTITE and _is_crosstab(data)
    if _is_crosstab(data):
        return True
    if (is_matrix := _infer_is_biadjacency(data)) is None:
        error = InputError("The table may be a biadjacency matrix or a list of edges.", remedy=_EDGES_REMEDY)
        raise error.add_remedy(MATRIX_REMEDY, is_python_only=True)
    return is_matrix


def _has_equal_axes(frame: Any) -> bool:
    return len(frame) == len(frame.columns) and set(to_pandas(frame.index)) == set(frame.columns)


def _is_named(axis: Any) -> bool:
    return any(name is not None for name in axis.names)


def _is_crosstab(frame: Any) -> bool:
    return _is_named(frame.index) and _is_named(frame.columns)


def _infer_is_biadjacency(frame: Any) -> bool | None:
    """Return whether a frame of numbers with an unnamed axis is a matrix, or None if that is ambiguous."""
    index, width = frame.index, len(frame.columns)
    if width == 1 and index.nlevels > 1:
        problem = "The table has its endpoints in the index, and a single column."
        raise InputError(problem, remedy="Pass the result of its reset_index().")
    if all(dtype.kind == "b" for dtype in frame.dtypes):
        return True
    has_titles, has_row_names = frame.columns.dtype.kind not in "iu", index.dtype.kind not in "iu"
    if not has_row_names and not _is_named(index):
        if _is_named(frame.columns):  # after reset_index(), the first column has the row names
            return None if has_titles else True
        return not has_titles if has_titles == (width in (2, 3)) else None
    if not has_titles or _is_named(frame.columns):
        return True
    if not index.is_unique or sum(bool(ID_TITLE.search(str(title))) for title in frame.columns) == 2:
        return False
    if index.dtype.kind not in "iuM":
        return True
    # An index of order numbers or times does not rule out a log.
    id_column_count = sum(
        column.dtype.kind in "iu" and (column == 0).mean() < _MAX_ID_ZERO_FRACTION and column.max() > 1
        for _, column in frame.items()
    )
    return None if id_column_count >= max(2, width / 2) else True


def read_matrix_frame(data: Any, kind: str, symmetrize: str | None) -> tuple[Any, list[np.ndarray]]:
    """Return the matrix, and the vertex names or for a bipartite graph the row and the column names."""
    frame = to_pandas(data)
    rows = as_names(frame.index, "the index")
    if kind != BIPARTITE and _has_equal_axes(frame) and not _is_crosstab(frame):
        frame = frame.reindex(columns=frame.index)
        matrix = frame.to_numpy(object, na_value=np.nan) if frame.isna().any(axis=None) else frame.to_numpy()
        if matrix.dtype.kind != "O":
            check_no_margins(matrix, rows, rows)
        return matrix, [rows]
    matrix, column_names = _read_entries(frame), as_names(frame.columns, "the columns")
    check_no_margins(matrix, rows, column_names)
    if kind == BIPARTITE:
        return matrix, [rows, column_names]
    if kind == UNDIRECTED and symmetrize is None and not _has_equal_axes(frame):
        raise (
            InputError("The table is a crosstab whose rows and columns have different labels.")
            .add_remedy("If they are two sets of vertices, pass ", Argument("bipartite", True), ".")
            .add_remedy(
                "If they are one, pass ",
                Argument("directed", True),
                " or ",
                Argument("symmetrize", "sum"),
                ".",
            )
        )
    return _unify_axes(matrix, rows, column_names)


def _read_entries(frame: Any) -> Any:
    """Return a dense or sparse matrix in which missing cells, such as those of a pivot table, are 0."""
    dtypes = set(frame.dtypes)
    if dtypes and all(hasattr(dtype, "fill_value") and dtype.fill_value == 0 for dtype in dtypes):
        matrix = frame.sparse.to_coo().tocsr()
        matrix.data[np.isnan(matrix.data)] = 0
        return matrix
    dtype = next(iter(dtypes)) if len(dtypes) == 1 else None
    is_native = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    matrix = frame.to_numpy() if is_native else frame.to_numpy(object, na_value=0).astype(float)
    return np.where(np.isnan(matrix), 0, matrix) if matrix.dtype.kind == "f" else matrix


def _unify_axes(matrix: Any, rows: np.ndarray, column_names: np.ndarray) -> tuple[Any, list[np.ndarray]]:
    """Return the square matrix of the vertices on either axis, those of the rows first."""
    from scipy import sparse

    index = as_index(rows).union(as_index(column_names), sort=False)
    names = as_names(index, "the index and the columns")
    check_consistent_types(names, "the index and the columns")
    entries = sparse.coo_array(matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix)
    targets = index.get_indexer(as_index(column_names))[entries.col]
    return sparse.coo_array((entries.data, (entries.row, targets)), shape=(len(names), len(names))), [names]
