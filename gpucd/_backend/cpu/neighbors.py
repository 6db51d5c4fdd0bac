"""Exact nearest neighbors; the CPU implementation of kernels/neighbors.cu. A job is one tile of queries."""

from typing import NamedTuple

import numpy as np

from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, atomic_load, bit_length, pointer
from gpucd._backend.cpu.parallel import CANCELED, ParallelExecutor, get_context, iter_jobs
from gpucd._backend.cpu.products import PANEL_CANDIDATES, PANEL_QUERIES, add_unordered, filter_panel
from gpucd._backend.protocol.neighbors import FILTER_UNDERFLOW, MAX_FILTER_COORDINATE, TILE_SIZE, PointTiles

PRODUCTS_PER_WORK_UNIT, WORK_PER_NEIGHBOR = 400, 10
BUFFER_ROWS = TILE_SIZE + PANEL_QUERIES  # padding for the last panel of candidates, in whole cache lines
CACHE_LINE_BYTES = 64
_MAX_COORDINATE = np.float32(MAX_FILTER_COORDINATE)


class _Search(NamedTuple):
    """The state of one job. The float32 buffers belong to its thread."""

    first_query: int
    query_count: int
    dimension: int
    heap_size: int
    scale: float
    center: Pointer
    distances: Pointer
    neighbors: Pointer
    queries: Pointer  # in panels of PANEL_QUERIES, each transposed
    candidates: Pointer
    query_norms: Pointer
    offsets: Pointer  # minus half of each candidate's squared norm
    limits: Pointer  # a pair whose product plus offset is lower is excluded
    masks: Pointer


class NeighborOperations:
    def search_neighbors(self, tiles: PointTiles, distances: np.ndarray, neighbors: np.ndarray) -> None:
        work = tiles.coordinates.size // PRODUCTS_PER_WORK_UNIT + WORK_PER_NEIGHBOR * neighbors.shape[1]
        executor = ParallelExecutor(np.full(len(tiles.scales), TILE_SIZE * work), share_jobs=False)
        buffer_size = BUFFER_ROWS * (2 * tiles.coordinates.shape[1] + 3)
        storage = np.zeros(executor.size * buffer_size + CACHE_LINE_BYTES, np.float32)
        aligned = storage[-storage.ctypes.data % CACHE_LINE_BYTES // storage.itemsize :]
        masks = np.empty((executor.size, BUFFER_ROWS), np.int64)
        executor.run(_search_tiles, tiles, distances, neighbors, aligned, buffer_size, masks)


@inlined
def _get_point(tiles: PointTiles, row: int) -> Pointer:
    return pointer(tiles.coordinates, row * tiles.coordinates.shape[1])


@inlined
def _get_lowest_bit(value: int) -> int:
    return bit_length(value & -value) - 1


@inlined
def _square_difference(first: Pointer, second: Pointer, column: int) -> float:
    difference = first[column] - second[column]
    return difference * difference


@inlined
def _compute_distance(first: Pointer, second: Pointer, dimension: int) -> float:
    sum0 = sum1 = sum2 = sum3 = 0.0
    column = 0
    while column + 4 <= dimension:
        sum0 += _square_difference(first, second, column)
        sum1 += _square_difference(first, second, column + 1)
        sum2 += _square_difference(first, second, column + 2)
        sum3 += _square_difference(first, second, column + 3)
        column += 4
    if column < dimension:
        sum0 += _square_difference(first, second, column)
    if column + 1 < dimension:
        sum1 += _square_difference(first, second, column + 1)
    if column + 2 < dimension:
        sum2 += _square_difference(first, second, column + 2)
    return (sum0 + sum1) + (sum2 + sum3)


@inlined
def _is_closer(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))


@inlined
def _offer_neighbor(distances: Pointer, neighbors: Pointer, size: int, distance: float, index: int) -> None:
    if not _is_closer(distance, index, distances[0], neighbors[0]):
        return
    slot, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _is_closer(
                distances[child], neighbors[child], distances[child + 1], neighbors[child + 1]
            )
        if not _is_closer(distance, index, distances[child], neighbors[child]):
            break
        distances[slot], neighbors[slot] = distances[child], neighbors[child]
        slot, child = child, 2 * child + 1
    distances[slot], neighbors[slot] = distance, index


@inlined
def _update_limit(tiles: PointTiles, search: _Search, query: int) -> None:
    radius = search.distances[query * search.heap_size] + tiles.distance_underflow
    scaled_radius = radius * search.scale * search.scale + FILTER_UNDERFLOW
    search.limits[query] = (tiles.norm_factor * search.query_norms[query] - scaled_radius) / 2


@inlined
def _convert_point(search: _Search, point: Pointer, out: Pointer, stride: int) -> np.float32:
    """Write the filter's coordinates of `point`, and return their squared norm."""
    norm = np.float32(0)
    for column in range(search.dimension):
        value = np.float32((point[column] - search.center[column]) * search.scale)
        value = value if value < _MAX_COORDINATE else _MAX_COORDINATE
        value = value if value > -_MAX_COORDINATE else -_MAX_COORDINATE
        out[column * stride] = value
        norm = add_unordered(norm, value * value)
    return norm


@subroutine
def _is_in_range(tiles: PointTiles, search: _Search, node: int, first: int, end: int) -> bool:
    """Return whether the box of `node` may contain a neighbor of one of the queries `first` to `end`."""
    lows, highs = pointer(tiles.lows, node * search.dimension), pointer(tiles.highs, node * search.dimension)
    if lows[0] > highs[0]:  # an empty node
        return False
    for query in range(first, min(end, search.query_count)):
        point, total = _get_point(tiles, search.first_query + query), 0.0
        for column in range(search.dimension):
            below, above = lows[column] - point[column], point[column] - highs[column]
            gap = below if below > above else above
            gap = gap if gap > 0.0 else 0.0
            total = add_unordered(total, gap * gap)
        if total * tiles.box_factor <= search.distances[query * search.heap_size]:
            return True
    return False


@subroutine
def _update_heaps(tiles: PointTiles, search: _Search, first: int, first_row: int, end_row: int) -> None:
    """Offer the marked candidates among the rows `first_row` to `end_row` to the panel at query `first`."""
    for row in range(first_row, end_row):
        mask, point = search.masks[row - first_row], _get_point(tiles, row)
        while mask:
            query = first + _get_lowest_bit(mask)
            mask &= mask - 1
            if query < search.query_count and search.first_query + query != row:
                distance = _compute_distance(
                    _get_point(tiles, search.first_query + query), point, search.dimension
                )
                heap = query * search.heap_size
                distances, neighbors = pointer(search.distances, heap), pointer(search.neighbors, heap)
                _offer_neighbor(distances, neighbors, search.heap_size, distance, tiles.indices[row])
                _update_limit(tiles, search, query)


@subroutine
def _search_tile(tiles: PointTiles, search: _Search, tile: int) -> None:
    dimension, first_row = search.dimension, tile * TILE_SIZE
    row_count = min(tiles.point_count - first_row, TILE_SIZE)
    for row in range(row_count):
        out = pointer(search.candidates, row * dimension)
        norm = _convert_point(search, _get_point(tiles, first_row + row), out, 1)
        search.offsets[row] = -tiles.norm_factor / 2 * norm
    for first in range(0, search.query_count, PANEL_QUERIES):
        if not _is_in_range(tiles, search, tiles.leaf_count + tile, first, first + PANEL_QUERIES):
            continue
        queries, limits = pointer(search.queries, first * dimension), pointer(search.limits, first)
        for row in range(0, row_count, PANEL_CANDIDATES):
            candidates, offsets = pointer(search.candidates, row * dimension), pointer(search.offsets, row)
            if filter_panel(queries, candidates, dimension, offsets, limits, search.masks):
                end_row = first_row + min(row + PANEL_CANDIDATES, row_count)
                _update_heaps(tiles, search, first, first_row + row, end_row)


@inlined
def _load_queries(tiles: PointTiles, search: _Search) -> None:
    for query in range(TILE_SIZE):
        search.limits[query] = np.inf  # excludes every pair of a row after the last point
    for query in range(search.query_count):
        lane = query % PANEL_QUERIES
        out = pointer(search.queries, (query - lane) * search.dimension + lane)
        point = _get_point(tiles, search.first_query + query)
        search.query_norms[query] = _convert_point(search, point, out, PANEL_QUERIES)
        _update_limit(tiles, search, query)


@kernel
def _search_tiles(
    scheduler_state: np.ndarray,
    worker: int,
    tiles: PointTiles,
    distances: np.ndarray,
    neighbors: np.ndarray,
    buffers: np.ndarray,
    buffer_size: int,
    masks: np.ndarray,
) -> None:
    context = get_context(scheduler_state, worker)
    dimension, heap_size = tiles.coordinates.shape[1], neighbors.shape[1]
    buffer = pointer(buffers, worker * buffer_size)
    for query_tile in iter_jobs(context):
        first_query = query_tile * TILE_SIZE
        query_count = min(tiles.point_count - first_query, TILE_SIZE)
        search = _Search(
            first_query,
            query_count,
            dimension,
            heap_size,
            tiles.scales[query_tile],
            pointer(tiles.centers, query_tile * dimension),
            pointer(distances, first_query * heap_size),
            pointer(neighbors, first_query * heap_size),
            buffer,
            pointer(buffer, BUFFER_ROWS * dimension),
            pointer(buffer, BUFFER_ROWS * 2 * dimension),
            pointer(buffer, BUFFER_ROWS * (2 * dimension + 1)),
            pointer(buffer, BUFFER_ROWS * (2 * dimension + 2)),
            pointer(masks, worker * BUFFER_ROWS),
        )
        _load_queries(tiles, search)
        # Visits the own tile, then ever larger sibling subtrees. An aligned range of steps is one subtree.
        step = 0
        while step < tiles.leaf_count and not atomic_load(context.scheduler_state, CANCELED):
            tile, level = query_tile ^ step, max(_get_lowest_bit(step), 0)
            while level >= 0 and _is_in_range(
                tiles, search, (tiles.leaf_count + tile) >> level, 0, TILE_SIZE
            ):
                level -= 1
            if level < 0:
                _search_tile(tiles, search, tile)
            step += 1 << max(level, 0)
