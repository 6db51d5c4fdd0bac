"""Generated graphs, labels and models. Each graph is computed with array operations on its device."""

import math

import numpy as np

from gpucd import models
from gpucd._backend import Array, select_backend
from gpucd.graph import Graph

DEGREE, MIXING = 20, 0.3

NEIGHBOR_COUNT = 15
_EDGES_PER_POINT = 7.9  # most neighbors are mutual
_CELL_WIDTH = 1 << 12  # coordinates are integers
# A point is within 2.5 * sqrt(2) cell widths of all 16 points of some block of 4 x 4 cells, so none of its
# 15 nearest neighbors is more than 4 cells away on either axis.
_WINDOW_RADIUS = 4
_POINTS_PER_CHUNK = 1 << 18
_CANDIDATE_BITS, _DISTANCE_BITS = 7, 30

_RMAT_THRESHOLDS = 0.57, 0.76, 0.95  # cumulative probabilities of the quadrants
_UINT32_MASK = 2**32 - 1


def create_planted_graph(
    edge_count: int,
    community_size: int,
    device: str = "cpu",
    degree: int = DEGREE,
    mixing: float = MIXING,
    *,
    shuffle: bool = True,
) -> Graph:
    """Equal communities, with shuffled ids or ids in community order.

    Repeated draws merge, so there are slightly fewer than `edge_count` edges. The random numbers are drawn
    on the host, so every device gives the same graph.
    """
    backend, rng = select_backend(device), np.random.default_rng(1)
    vertex_count = max(2 * edge_count // degree // community_size, 1) * community_size

    def draw_integers(bound: int) -> Array:
        return backend.to_device(rng.integers(bound, size=edge_count, dtype=np.int32))

    with backend.activate():
        sources = draw_integers(vertex_count)
        targets = backend.xp.where(
            backend.to_device(rng.random(edge_count, np.float32) < mixing),
            draw_integers(vertex_count),
            sources // community_size * community_size + draw_integers(community_size),
        )
        is_distinct = sources != targets
        sources, targets = sources[is_distinct], targets[is_distinct]
        if shuffle:
            ids = backend.to_device(rng.permutation(vertex_count).astype(np.int32))
            sources, targets = ids[sources], ids[targets]
    return Graph.from_edges(sources, targets, n=vertex_count, duplicates="max", device=device)


def create_mesh_graph(edge_count: int, device: str = "cpu") -> Graph:
    """A square grid with ids in row-major order."""
    backend, side = select_backend(device), max(math.isqrt(edge_count // 2), 2)
    with backend.activate():
        ids = backend.xp.arange(side * side, dtype=np.int32).reshape(side, side)
        sources = backend.xp.concatenate([ids[:-1].ravel(), ids[:, :-1].ravel()])
        targets = backend.xp.concatenate([ids[1:].ravel(), ids[:, 1:].ravel()])
    return Graph.from_edges(sources, targets, n=side * side, duplicates="max", device=device)


def create_rmat_graph(edge_count: int, device: str = "cpu") -> Graph:
    """`edge_count` draws from Graph500's recursive matrix, with counter-based random numbers."""
    backend, bit_count = select_backend(device), max(edge_count // 16, 2).bit_length()
    with backend.activate():
        states = _hash_uint32(backend.xp.arange(edge_count, dtype=np.int64))
        sources = targets = backend.xp.zeros(edge_count, np.int64)
        for bit in range(bit_count):
            draws = _hash_uint32(states ^ _hash_uint32(bit + 1))
            first, second, third = (draws >= int(threshold * 2**32) for threshold in _RMAT_THRESHOLDS)
            sources, targets = sources * 2 + second, targets * 2 + (first ^ second ^ third)
        del states, draws
        sources, targets = sources.astype(np.int32), targets.astype(np.int32)
    return Graph.from_edges(sources, targets, n=1 << bit_count, duplicates="max", device=device)


def _hash_uint32(values: Array) -> Array:
    """A permutation of the 32-bit integers. The multipliers are below 2 ** 31, so int64 cannot overflow."""
    values = (values ^ (values >> 16)) * 0x21F0AAAD & _UINT32_MASK
    values = (values ^ (values >> 15)) * 0x735A2D97 & _UINT32_MASK
    return values ^ (values >> 15)


def create_knn_graph(edge_count: int, device: str = "cpu") -> Graph:
    """The exact 15 nearest neighbors of points on a torus, one in each cell of a grid, with shuffled ids.

    A neighbor at distance d has the weight exp(-(d / r) ** 2), where r is the distance of the 15th.
    Mutual neighbors keep the larger weight.
    """
    backend, rng = select_backend(device), np.random.default_rng(0)
    side = max(round(math.sqrt(edge_count / _EDGES_PER_POINT)), 2 * _WINDOW_RADIUS + 1)
    point_count, xp = side * side, backend.xp
    with backend.activate():
        offsets = backend.to_device(rng.integers(_CELL_WIDTH, size=(2, point_count)))
        ids = backend.to_device(rng.permutation(point_count).astype(np.int32))
        targets, weights = [], []
        for start in range(0, point_count, _POINTS_PER_CHUNK):
            stop = min(start + _POINTS_PER_CHUNK, point_count)
            neighbors, squared_distances = find_nearest_neighbors(offsets, side, start, stop, device)
            targets.append(ids[neighbors.ravel()])
            weights.append(xp.exp(-squared_distances / squared_distances[:, -1:]).ravel())
        columns = xp.repeat(ids, NEIGHBOR_COUNT), xp.concatenate(targets), xp.concatenate(weights)
        del targets, weights
    return Graph.from_edges(*columns, n=point_count, duplicates="max", device=device)


def find_nearest_neighbors(
    offsets: Array, side: int, start: int, stop: int, device: str
) -> tuple[Array, Array]:
    """The neighbors of the points `start` to `stop` and their squared distances, nearest first in each row.

    Point i lies in the cell ``divmod(i, side)``, at ``offsets[:, i]`` from its corner.
    """
    backend = select_backend(device)
    window = range(-_WINDOW_RADIUS, _WINDOW_RADIUS + 1)
    steps = np.array([(row, column) for row in window for column in window if row or column], np.int64)
    row_steps, column_steps = (backend.to_device(axis_steps.copy()) for axis_steps in steps.T)
    xp, rows = backend.xp, backend.xp.arange(stop - start, dtype=np.int64).reshape(-1, 1)
    points = rows + start
    candidates = (points // side + side + row_steps) % side * side + (points + side + column_steps) % side
    vertical, horizontal = (
        axis_offsets[candidates] - axis_offsets[points] + axis_steps * _CELL_WIDTH
        for axis_offsets, axis_steps in ((offsets[0], row_steps), (offsets[1], column_steps))
    )
    # CuPy sorts one flat array of packed keys by radix, but the rows of a matrix by comparison.
    keys = (rows << _DISTANCE_BITS) + vertical * vertical + horizontal * horizontal
    keys = (keys << _CANDIDATE_BITS) + xp.arange(len(steps), dtype=np.int64)
    nearest = xp.sort(keys.ravel()).reshape(-1, len(steps))[:, :NEIGHBOR_COUNT]
    neighbors = candidates.ravel()[rows * len(steps) + (nearest & (2**_CANDIDATE_BITS - 1))]
    return neighbors, (nearest >> _CANDIDATE_BITS) & (2**_DISTANCE_BITS - 1)


def create_noisy_labels(
    row_count: int, label_count: int, cluster_count: int, dtype: type = np.int64
) -> np.ndarray:
    """One partition per row, each of which keeps 70% of the labels of a common partition."""
    rng = np.random.default_rng(0)
    rows: np.ndarray = np.tile(rng.integers(cluster_count, size=label_count).astype(dtype), (row_count, 1))
    for row in rows:
        changed = np.flatnonzero(rng.random(label_count, np.float32) < 0.3)
        row[changed] = rng.integers(cluster_count, size=len(changed))
    return rows


def compute_block_parameters(edge_count: float, block_count: int) -> tuple[list[int], np.ndarray]:
    """The sizes and edge probabilities of an SBM with equal blocks."""
    size = max(int(2 * edge_count / DEGREE / block_count), 2 * DEGREE)
    probabilities = np.full((block_count, block_count), MIXING * DEGREE / (size * (block_count - 1)))
    np.fill_diagonal(probabilities, (1 - MIXING) * DEGREE / (size - 1))
    return [size] * block_count, probabilities


def create_sbm_model(edge_count: int) -> models.SBM:
    """100 blocks, or one per 1,000 edges if that is fewer."""
    return models.SBM(*compute_block_parameters(edge_count, min(max(edge_count // 1000, 2), 100)))


def create_lfr_model(edge_count: float) -> models.LFR:
    return models.LFR(max(int(2 * edge_count / DEGREE), 1000), DEGREE, 50, 2, 1, 50, 100, MIXING)


def create_splsbm_model(edge_count: float) -> models.SPLSBM:
    community_count = max(int(edge_count / 1000), 10)
    return models.SPLSBM(models.dfspl(3.5, community_count, 100 * community_count), 3.5, 3, MIXING, DEGREE)


def create_planted_model(community_count: int, size: int, degree: float) -> models.PlantedPartition:
    p_in, p_out = (1 - MIXING) * degree / (size - 1), MIXING * degree / ((community_count - 1) * size)
    return models.PlantedPartition([size] * community_count, p_in, p_out)
