"""The spatial order of points, and the bounding boxes that prune a neighbor search.

They affect only the cost of the search, so they may differ between devices.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.protocol.neighbors import TILE_SIZE, PointTiles

MIN_SPLIT_SIZE = 32  # points; the CPU prunes for groups of half as many queries
MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 8, 256  # the points of a node that select its split column
FRAME_SAMPLE_SIZE = 9  # the points of a tile that determine its center and scale
MIN_SPREAD = 2.0**-900
MAX_FILTER_DIMENSION = 2**20  # the error bound holds up to here; above it, every pair passes the filter


def build_tiles(backend: Backend, coordinates: Array, indices: Array) -> PointTiles:
    """Arrange the rows `indices` of the float64 `coordinates` for `Backend.search_neighbors`."""
    xp, point_count, dimension = backend.xp, len(indices), coordinates.shape[1]
    tile_count = -(-point_count // TILE_SIZE)
    leaf_count = 1 << (tile_count - 1).bit_length()
    node_size = leaf_count * TILE_SIZE
    while leaf_count > 1 and node_size >= MIN_SPLIT_SIZE:
        indices = _split_nodes(backend, coordinates, indices, node_size)
        node_size //= 2
    rows = xp.minimum(xp.arange(tile_count * TILE_SIZE), point_count - 1)
    ordered = coordinates.take(indices[rows], axis=0)
    lows, highs = (
        _build_corners(xp, ordered.reshape(tile_count, TILE_SIZE, dimension), leaf_count, combine, identity)
        for combine, identity in ((xp.minimum, np.inf), (xp.maximum, -np.inf))
    )
    centers, spreads = _measure_tiles(xp, ordered, point_count)
    extents = (highs - lows)[leaf_count : leaf_count + tile_count].max(axis=1)
    spreads = xp.maximum(xp.where(spreads > 0, spreads, extents), MIN_SPREAD)
    return PointTiles(
        point_count,
        leaf_count,
        ordered,
        indices,
        lows,
        highs,
        centers,
        scales=float(dimension <= MAX_FILTER_DIMENSION) / spreads,
        norm_factor=1 - 4 * (dimension + 8) * 2.0**-24,
        box_factor=1 - 4 * (dimension + 8) * 2.0**-53,
        distance_underflow=dimension * 2.0**-1074,
    )


def _sample_rows(xp: Any, point_count: int, node_size: int, sample_size: int) -> Array:
    """Return evenly spaced row indices of each run of `node_size` points, as a matrix with a row per run."""
    starts = xp.arange(0, point_count, node_size)[:, None]
    return starts + xp.arange(sample_size) * xp.minimum(point_count - starts, node_size) // sample_size


def _measure_tiles(xp: Any, ordered: Array, point_count: int) -> tuple[Array, Array]:
    """Return each tile's center and the typical deviation from it. Both are medians, to ignore outliers."""
    sample = ordered.take(_sample_rows(xp, point_count, TILE_SIZE, FRAME_SAMPLE_SIZE), axis=0)
    centers = xp.ascontiguousarray(xp.sort(sample, axis=1)[:, FRAME_SAMPLE_SIZE // 2])
    deviations = xp.abs(sample - centers[:, None]).max(axis=2)
    return centers, xp.sort(deviations, axis=1)[:, FRAME_SAMPLE_SIZE // 2]


def _split_nodes(backend: Backend, coordinates: Array, indices: Array, node_size: int) -> Array:
    """Partition each run of `node_size` indices at the median of its widest column, as in a k-d tree."""
    xp, point_count, dimension = backend.xp, len(indices), coordinates.shape[1]
    sample_size = min(max(node_size // 16, MIN_SAMPLE_SIZE), MAX_SAMPLE_SIZE)
    sample = coordinates.take(indices[_sample_rows(xp, point_count, node_size, sample_size).T], axis=0)
    columns = xp.abs(sample - xp.mean(sample, axis=0)).sum(axis=0).argmax(axis=1)
    starts = xp.arange(0, point_count, node_size)[:, None]
    keys = xp.full(len(starts) * node_size, np.inf)
    row_offsets = indices.astype(np.int64) * dimension
    keys[:point_count] = coordinates.take(row_offsets + columns.repeat(node_size)[:point_count])
    order = (xp.argpartition(keys.reshape(-1, node_size), node_size // 2, axis=1) + starts).ravel()
    return indices.take(order[backend.to_selector(order < point_count)])


def _build_corners(xp: Any, tiles: Array, leaf_count: int, combine: Any, identity: float) -> Array:
    """Return one corner of each node's box. `combine` is the elementwise minimum or maximum."""
    while (half := tiles.shape[1] // 2) > 0:  # unlike a reduction, this is fast for few columns
        tiles = combine(tiles[:, :half], tiles[:, half:])
    corners = xp.full((2 * leaf_count, tiles.shape[2]), identity)
    corners[leaf_count : leaf_count + len(tiles)] = tiles[:, 0]
    end = leaf_count
    while end > 1:
        corners[end // 2 : end] = combine(corners[end : 2 * end : 2], corners[end + 1 : 2 * end : 2])
        end //= 2
    return corners
