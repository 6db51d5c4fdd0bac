"""The positions at which a report draws the vertices."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpucd._utils.errors import Argument, InputError
from gpucd.graph import Graph
from gpucd.graph.vertex_tables import UNTITLED_COLUMN
from gpucd.plots.positions import align_positions

_LONGITUDE, _LATITUDE = (
    re.compile(f"(?i)(?:^|[^a-z])(?:{abbreviations})(?:$|[^a-z])|{name}")
    for abbreviations, name in (("lon|long|lng", "longitude"), ("lat", "latitude"))
)


class Coordinates(NamedTuple):
    points: np.ndarray  # NaN where a vertex has none
    columns: list[Any]  # the attributes that they come from, if any


def choose_coordinates(positions: Any, attributes: pd.DataFrame, graph: Graph) -> Coordinates | None:
    """Interpret the `positions` of `Explanation.to_html`. None stands for a computed layout."""
    if positions is False:
        return None
    if positions is None:
        columns = _find_geographic_columns(attributes)
    elif isinstance(positions, (list, tuple)) and all(isinstance(name, str) for name in positions):
        columns = list(positions)
        if len(columns) != 2 or not all(name in attributes for name in columns):
            problem = f" must name two of the attributes {list(attributes.columns)}; got {columns}."
            raise InputError(Argument("positions"), problem)
    else:
        return Coordinates(align_positions(positions, graph), [])
    if not columns:
        return None
    points = attributes[columns].astype(object)
    return Coordinates(align_positions(points.where(points.notna(), np.nan).to_numpy(), graph), columns)


def _find_geographic_columns(attributes: pd.DataFrame) -> list[Any]:
    """Return the columns of longitude and latitude, by name or, if they are untitled, by their ranges."""
    numbers = attributes.select_dtypes("number", exclude=["timedelta", np.complexfloating]).astype(np.float64)
    extents = numbers.abs().max()
    longitudes = [name for name in numbers if _LONGITUDE.search(str(name)) and extents[name] <= 360]
    latitudes = [name for name in numbers if _LATITUDE.search(str(name)) and extents[name] <= 90]
    pairs = [pair for pair in zip(longitudes, latitudes, strict=False) if pair[0] != pair[1]]
    untitled = [
        name for name in numbers if UNTITLED_COLUMN.fullmatch(str(name)) and (numbers[name] % 1).any()
    ]
    for adjacent in zip(attributes.columns, attributes.columns[1:], strict=False):
        if set(adjacent) <= set(untitled) and numbers[list(adjacent)].min().min() < 0:
            latitude, longitude = sorted(adjacent, key=extents.get)
            if extents[latitude] <= 90 < extents[longitude] <= 180:
                pairs.append((longitude, latitude))
    return next((list(pair) for pair in pairs if len(numbers[list(pair)].dropna())), [])
