"""Conversion and validation of points, which are the rows of a matrix or a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._backend.interchange import import_array, to_pandas
from gpucd._utils.errors import Argument, InputError
from gpucd.graph.names import as_names, as_read_only, as_row_names, get_item
from gpucd.graph.objects import is_anndata, is_library_instance
from gpucd.graph.tables import is_frame, is_table

MAX_LISTED_COLUMNS = 5
_POINTS = Argument("points")


def convert_points(points: Any, k: int, metric: str, names: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Validate the arguments of `Graph.from_points`. Return a copy of the points, and their names."""
    coordinates = as_coordinates(points)
    if coordinates.ndim != 2 or len(coordinates) < 2 or not coordinates.size:
        problem = (
            f" must have a row for each of at least 2 points, and a column; got shape {coordinates.shape}."
        )
        remedy = "For one coordinate per point, pass a matrix of one column." if coordinates.ndim == 1 else ()
        raise InputError(_POINTS, problem, remedy=remedy)
    point_count = len(coordinates)
    if k >= point_count:
        problem = f" must be less than the number of points, {point_count:,}; got {k:,}."
        raise InputError(
            Argument("k"), problem, remedy=("Pass ", Argument("k", point_count - 1), " or less.")
        )
    names = _get_index_names(points) if names is None else as_row_names(names)
    if names is not None and len(names) != point_count:
        raise InputError(Argument("names"), f" has {len(names):,} entries for {point_count:,} rows.")
    check_coordinates(coordinates, metric, names)
    return coordinates, names


def as_coordinates(points: Any) -> np.ndarray:
    """Return a read-only, C-contiguous host copy: float32 if that is lossless for the dtype, else float64."""
    if is_anndata(points):
        remedy = 'Pass an embedding such as adata.obsm["X_pca"], with names=adata.obs_names.'
        raise InputError(_POINTS, " must be a matrix; got an AnnData.", remedy=remedy)
    is_sparse_tensor = is_library_instance(points, "torch.Tensor") and "sparse" in str(points.layout)
    if is_sparse_tensor or (hasattr(points, "tocoo") and not is_table(points)):
        remedy = "Convert it to a dense array, or first reduce it to fewer columns, as TruncatedSVD does."
        raise InputError(_POINTS, " must be a dense matrix of numbers; got a sparse one.", remedy=remedy)
    array = _convert_table(points) if is_table(points) else import_array(points, "cpu")
    try:
        if isinstance(array, np.ma.MaskedArray):
            array = np.where(array.mask, np.nan, array.data)
        array = np.asarray(array)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"got dtype {array.dtype}")
        with np.errstate(over="ignore"):  # `check_coordinates` reports the infinite values
            dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
            return as_read_only(np.array(array, dtype, order="C"))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(_POINTS, f" must be a dense matrix of numbers ({error}).") from None


def check_coordinates(coordinates: np.ndarray, metric: str, names: np.ndarray | None) -> None:
    """Raise unless each row of the matrix has a distance to every other one."""

    def describe_rows(is_invalid: Any) -> str:
        first = int(is_invalid.argmax())
        vertex = first if names is None else get_item(names, first)
        return f"{np.count_nonzero(is_invalid):,} row(s), such as that of vertex {vertex!r},"

    if not np.isfinite(coordinates).all():
        rows = describe_rows(~np.isfinite(coordinates).all(axis=1))
        problem = f" must be finite; {rows} have a missing or infinite value."
        raise InputError(_POINTS, problem, remedy="Fill in those values, or drop the rows.")
    if metric == "cosine" and (is_zero := ~coordinates.any(axis=1)).any():
        problem = f" has no direction where it is zero: {describe_rows(is_zero)} have no cosine distance."
        raise InputError(
            _POINTS, problem, remedy=("Drop them, or use ", Argument("metric", "euclidean"), ".")
        )


def _convert_table(table: Any) -> np.ndarray:
    """Return the values of a table of numeric columns, with NaN for the missing ones."""
    frame = to_pandas(table) if is_frame(table) else table.to_pandas()
    dtypes = frame.infer_objects().dtypes
    if titles := [title for title, dtype in dtypes.items() if dtype.kind not in "biuf"]:
        listed = ", ".join(map(repr, titles[:MAX_LISTED_COLUMNS])) + ", ..." * (
            len(titles) > MAX_LISTED_COLUMNS
        )
        remedy = "Drop or encode them. A column of names belongs in the index of a pandas DataFrame."
        raise InputError(_POINTS, f" has {len(titles):,} non-numeric column(s): {listed}.", remedy=remedy)
    return frame.to_numpy(np.float32 if (dtypes == np.float32).all() else np.float64, na_value=np.nan)


def _get_index_names(points: Any) -> np.ndarray | None:
    """Return the index of a DataFrame, unless it is the default one."""
    if not is_frame(points):
        return None
    index = to_pandas(points.index)
    if is_library_instance(index, "pandas.RangeIndex") and (index.start, index.step) == (0, 1):
        return None
    try:
        return as_names(index, "the index")
    except InputError as error:
        raise error.add_remedy("Or call reset_index(drop=True), or pass ", Argument("names"), ".") from None
