"""The caller's vertex coordinates, aligned with a graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpucd._backend.interchange import import_array, to_pandas
from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph
from gpucd.graph.names import as_names, as_vector, find_names
from gpucd.partition.alignment import to_graph_order

_POSITIONS = Argument("positions")


def align_positions(positions: Any, graph: Graph) -> np.ndarray:
    """Return a row of x and y per vertex, with NaN where it has no position. Ignore names of no vertex."""
    import pandas as pd

    positions, names = to_pandas(positions), None
    if isinstance(positions, (Mapping, pd.Series)):
        names = as_vector(list(positions.keys()), "positions")
        positions = [point for _, point in positions.items()]
    elif isinstance(positions, pd.DataFrame):
        names = as_vector(positions.index, "positions")
    coordinates = _convert_coordinates(positions)
    if names is not None:
        is_vertex = find_names(names, graph.get_names_like(names)) >= 0
        if is_vertex.any():  # otherwise the error needs the names, to compare their types
            coordinates, names = coordinates[is_vertex], names[is_vertex]
        names = as_names(names, "positions")
    try:
        coordinates = to_graph_order(coordinates, names, graph, "positions")
    except InputError as error:
        raise error.add_remedy("A vertex with NaN coordinates is left out of the plot.") from None
    if np.isinf(coordinates).any():
        raise InputError(_POSITIONS, " has an infinite coordinate.", remedy="Use NaN to omit a vertex.")
    if np.isnan(coordinates).any(axis=1).all():
        raise InputError(_POSITIONS, " has a NaN coordinate for every vertex.")
    return coordinates


def _convert_coordinates(positions: Any) -> np.ndarray:
    import pandas as pd

    try:
        if isinstance(positions, pd.DataFrame):
            positions = positions.astype("Float64").to_numpy(float, na_value=np.nan)
        coordinates: np.ndarray = np.ma.filled(np.ma.asarray(import_array(positions, "cpu"), float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(_POSITIONS, f" must contain two numbers for each vertex ({error}).") from None
    if coordinates.ndim != 2 or coordinates.shape[1] != 2:
        problem = f" must have a row per vertex and two columns, x and y; got shape {coordinates.shape}."
        raise InputError(_POSITIONS, problem)
    return np.asarray(coordinates)
