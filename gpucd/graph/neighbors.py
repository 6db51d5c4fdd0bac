"""Exact nearest neighbors, and their graph. Every device computes the same distances, bit for bit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.memory import check_memory
from gpucd._backend.protocol.neighbors import TILE_SIZE
from gpucd._utils.validation import check_choice, check_integer
from gpucd.graph.csr import EdgeRecords, GraphData, PointSet, check_vertex_count
from gpucd.graph.merging import merge_undirected
from gpucd.graph.points import convert_points
from gpucd.graph.tiles import build_tiles

METRICS = ("euclidean", "cosine")
BYTES_PER_COORDINATE, BYTES_PER_NEIGHBOR = 28, 40
MAX_DISTANCE_EXPONENT = 1020  # of a squared distance
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def build_neighbor_graph(backend: Backend, points: Any, k: int, metric: str, names: Any) -> GraphData:
    """Return the unweighted graph that joins two points if either is a nearest neighbor of the other."""
    k, metric = check_integer("k", k), check_choice("metric", metric, METRICS)
    coordinates, names = convert_points(points, k, metric, names)
    point_count, dimension = coordinates.shape
    check_vertex_count(backend, point_count)
    row_bytes = dimension * BYTES_PER_COORDINATE + k * BYTES_PER_NEIGHBOR
    description = f"The {k:,} nearest neighbors of {point_count:,} points in {dimension:,} dimensions"
    check_memory(backend, (point_count + TILE_SIZE) * row_bytes, description)
    with backend.activate():
        targets = find_neighbors(backend, coordinates, k, metric).ravel()
        sources = backend.xp.arange(point_count, dtype=np.int32).repeat(k)
        csr = merge_undirected(backend, EdgeRecords(point_count, sources, targets, None, None), "max")
    return GraphData(csr, names, point_set=PointSet(coordinates, k, metric))


def find_neighbors(backend: Backend, points: np.ndarray, k: int, metric: str) -> Array:
    """Return the int32 indices of each point's k nearest other points, in any order. Ties go by index."""
    xp, coordinates = backend.xp, _scale_coordinates(backend, points, metric)
    representatives = _find_representatives(backend, coordinates, k)
    searched = xp.flatnonzero(representatives == xp.arange(len(coordinates))).astype(np.int32)
    tiles = build_tiles(backend, coordinates, searched)
    del coordinates
    shape = len(searched), k
    neighbors = xp.full(shape, np.iinfo(np.int32).max, np.int32)
    backend.search_neighbors(tiles, xp.full(shape, np.inf), neighbors)
    rows = xp.empty(len(representatives), np.int32)
    rows[tiles.indices] = xp.arange(len(searched), dtype=np.int32)
    return neighbors.take(rows[representatives], axis=0)


def _scale_coordinates(backend: Backend, points: np.ndarray, metric: str) -> Array:
    """Return float64 coordinates on the device whose Euclidean distances have the order of the metric.

    A power of two scales them up as far as squared distances stay finite, which minimizes underflow.
    """
    xp, (point_count, dimension) = backend.xp, points.shape
    coordinates = backend.to_float64(backend.to_device(points.ravel())).reshape(-1, dimension)
    if metric == "cosine":
        coordinates /= xp.abs(coordinates).max(axis=1)[:, None]  # makes parallel vectors identical
        offsets = xp.arange(point_count + 1, dtype=np.int64) * dimension
        coordinates /= xp.sqrt(backend.sum_segments(xp.square(coordinates).ravel(), offsets))[:, None]
    largest = max(float(coordinates.max()), -float(coordinates.min()))
    exponent = (MAX_DISTANCE_EXPONENT - dimension.bit_length()) // 2 - 1 - math.frexp(largest)[1]
    for part in (exponent // 2, exponent - exponent // 2):  # 2 ** exponent may overflow
        coordinates *= 2.0**part
    coordinates += 0.0  # replaces -0.0, so that equal rows have equal bits
    return coordinates


def _find_representatives(backend: Backend, coordinates: Array, k: int) -> Array:
    """Return for each point the index of a point with the same neighbors, which is usually its own.

    Of identical points, only the first k + 1 can be neighbors, and the later ones have the same neighbors as
    the last of those. Omitting them from the search avoids a cost that is quadratic in their number.
    """
    xp, point_count = backend.xp, len(coordinates)
    hashes, positions = _hash_rows(backend, coordinates), xp.arange(point_count)
    sorted_hashes = xp.sort(hashes)
    if not (sorted_hashes[k + 1 :] == sorted_hashes[: -k - 1]).any():
        return positions
    order = xp.argsort(hashes, kind="stable")
    ordered, is_first = coordinates.take(order, axis=0), xp.ones(point_count, bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    run_starts = xp.flatnonzero(is_first)[xp.cumsum(is_first) - 1]
    representatives = xp.empty_like(order)
    representatives[order] = order[xp.minimum(positions, run_starts + k)]
    return representatives


def _hash_rows(backend: Backend, coordinates: Array) -> Array:
    salts = backend.xp.arange(coordinates.shape[1], dtype=np.uint64) * _HASH_MULTIPLIER
    words = coordinates.view(np.uint64) + salts
    for _ in range(2):
        words ^= words >> np.uint64(32)
        words *= _HASH_MULTIPLIER
    return words.sum(axis=1)
