"""Double edge swaps, with one graph per thread; the CPU implementation of kernels/rewiring.cu."""

from typing import NamedTuple

import numpy as np

from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.hashing import LOW32, mix
from gpucd._backend.cpu.intrinsics import Pointer, pointer, prefetch, select
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_chunks, iter_jobs
from gpucd._backend.cpu.shuffling import STRIDE, draw_integer, permute
from gpucd._backend.protocol.assessing import get_feistel_shape

PREFETCH_DISTANCE = 16  # in swaps
SPREAD = 0x61C8864680B583EB
MIN_SLOTS_PER_EDGE, MAX_SLOTS_PER_EDGE = 3, 16
MATRIX_CELLS_PER_EDGE = 64  # up to this ratio an adjacency matrix takes about as much memory as an EdgeSet
CACHED_SLOTS = 1 << 15  # up to this size an EdgeSet has a low load factor, to avoid mispredicted branches


class RewiringScratch(NamedTuple):
    """Scratch arrays with one row per thread."""

    edges: np.ndarray
    slots: np.ndarray  # of an EdgeSet
    matrix: np.ndarray  # the adjacency matrix, if it replaces the EdgeSet
    cursors: np.ndarray
    neighbors: np.ndarray
    edge_ids: np.ndarray


class EdgeSet(NamedTuple):
    """A hash set with linear probing. No edge is encoded as 0, so 0 marks an empty slot."""

    slots: Pointer
    mask: int


def swap_edges(
    indptr: np.ndarray,
    edges: np.ndarray,
    oriented_count: int,
    seeds: np.ndarray,
    round_count: int,
    has_ids: bool,
) -> tuple[np.ndarray, np.ndarray | None, int]:
    m, copy_count = len(edges), len(seeds)
    executor = ParallelExecutor(np.array([copy_count * (m * (round_count + 4) * 4 + len(indptr))]))
    slot_count = max(MIN_SLOTS_PER_EDGE * m, min(MAX_SLOTS_PER_EDGE * m, CACHED_SLOTS) - 1)
    cell_count = (len(indptr) - 1) ** 2
    uses_matrix = cell_count <= MATRIX_CELLS_PER_EDGE * m
    lookup_sizes = (0, cell_count) if uses_matrix else (1 << slot_count.bit_length(), 0)
    lengths = m, *lookup_sizes, len(indptr), 2 * m, 2 * m * has_ids
    dtypes = np.int64, np.int64, np.uint8, np.int64, np.int32, np.int32
    arrays = (np.empty((executor.size, size), dtype) for size, dtype in zip(lengths, dtypes, strict=True))
    scratch = RewiringScratch(*arrays)
    neighbors = np.empty(copy_count * 2 * m, np.int32)
    edge_ids = np.empty(copy_count * 2 * m * has_ids, np.int32)
    swap_counts = np.zeros(copy_count, np.int64)
    shapes = get_feistel_shape(m - oriented_count), get_feistel_shape(oriented_count)
    inputs = indptr, edges, m - oriented_count, seeds, round_count, *shapes
    executor.run(_rewire_copies, *inputs, scratch, neighbors, edge_ids, swap_counts)
    return neighbors, edge_ids if has_ids else None, int(swap_counts.sum())


@inlined
def _sort_endpoints(edge: int) -> int:
    reverse = (edge & LOW32) << 32 | edge >> 32
    return select(reverse < edge, reverse, edge)


@inlined
def _hash_edge(edge_set: EdgeSet, edge: int) -> int:
    return (((edge ^ (edge >> 29)) * SPREAD) >> 31) & edge_set.mask


@inlined
def _find_slot(edge_set: EdgeSet, edge: int) -> int:
    """Return the slot of `edge`, or the empty slot where it would be inserted."""
    slot = _hash_edge(edge_set, edge)
    while edge_set.slots[slot] != 0 and edge_set.slots[slot] != edge:
        slot = (slot + 1) & edge_set.mask
    return slot


@inlined
def _remove_edge(edge_set: EdgeSet, edge: int) -> None:
    slots, mask = edge_set
    empty_slot = _find_slot(edge_set, edge)
    slot = (empty_slot + 1) & mask
    while slots[slot] != 0:
        if (slot - _hash_edge(edge_set, slots[slot])) & mask >= (slot - empty_slot) & mask:
            slots[empty_slot], empty_slot = slots[slot], slot
        slot = (slot + 1) & mask
    slots[empty_slot] = 0


@inlined
def _get_round_key(seed: int, round_index: int, is_oriented: bool) -> int:
    return mix(mix(seed) + round_index * STRIDE + is_oriented)


@inlined
def _propose_swap(
    edges: Pointer, m: int, is_oriented: bool, key: int, pair: int
) -> tuple[int, int, int, int]:
    """Return the indices of two edges on either side of a random pivot, and the edges to replace them."""
    pivot = draw_integer(key, 0, m)
    first, second = pivot + pair, pivot - 1 - pair
    first, second = first - m * (first >= m), second + m * (second < 0)
    flips = draw_integer(key, pair + 1, 4)
    if is_oriented:  # skip one swap in four, or the parity of the permutation would be fixed
        mask = select(flips == 0, 0, select(flips == 1, ~LOW32, LOW32))
        difference = (edges[first] ^ edges[second]) & mask
        return first, second, edges[first] ^ difference, edges[second] ^ difference
    shift_1, shift_2 = 32 * (flips & 1), 16 * (flips & 2)
    a, b = (edges[first] >> shift_1) & LOW32, (edges[first] >> (32 - shift_1)) & LOW32
    c, d = (edges[second] >> shift_2) & LOW32, (edges[second] >> (32 - shift_2)) & LOW32
    return first, second, select(a < d, a << 32 | d, d << 32 | a), select(c < b, c << 32 | b, b << 32 | c)


@subroutine
def _run_swap_round(edges: Pointer, m: int, is_oriented: bool, edge_set: EdgeSet, key: int) -> int:
    swap_count = 0
    for pair in range(m // 2):
        if edge_set.mask >= CACHED_SLOTS and pair + PREFETCH_DISTANCE < m // 2:
            first, second, edge_1, edge_2 = _propose_swap(
                edges, m, is_oriented, key, pair + PREFETCH_DISTANCE
            )
            prefetch(edge_set.slots, _hash_edge(edge_set, _sort_endpoints(edge_1)))
            prefetch(edge_set.slots, _hash_edge(edge_set, _sort_endpoints(edge_2)))
            prefetch(edge_set.slots, _hash_edge(edge_set, _sort_endpoints(edges[first])))
            prefetch(edge_set.slots, _hash_edge(edge_set, _sort_endpoints(edges[second])))
        first, second, edge_1, edge_2 = _propose_swap(edges, m, is_oriented, key, pair)
        if edge_1 >> 32 == edge_1 & LOW32 or edge_2 >> 32 == edge_2 & LOW32:
            continue
        sorted_1, sorted_2 = _sort_endpoints(edge_1), _sort_endpoints(edge_2)
        slot = _find_slot(edge_set, sorted_1)
        if edge_set.slots[slot] != 0 or edge_set.slots[_find_slot(edge_set, sorted_2)] != 0:
            continue
        edge_set.slots[slot] = sorted_1
        edge_set.slots[_find_slot(edge_set, sorted_2)] = sorted_2
        _remove_edge(edge_set, _sort_endpoints(edges[first]))
        _remove_edge(edge_set, _sort_endpoints(edges[second]))
        edges[first], edges[second] = edge_1, edge_2
        swap_count += 1
    return swap_count


@subroutine
def _fill_set(edges: Pointer, m: int, edge_set: EdgeSet) -> None:
    for slot in range(edge_set.mask + 1):
        edge_set.slots[slot] = 0
    for index in range(m):
        next_edge = _sort_endpoints(edges[min(index + PREFETCH_DISTANCE, m - 1)])
        prefetch(edge_set.slots, _hash_edge(edge_set, next_edge))
        edge = _sort_endpoints(edges[index])
        edge_set.slots[_find_slot(edge_set, edge)] = edge


@inlined
def _get_cell(edge: int, n: int) -> int:
    u, v = edge >> 32, edge & LOW32
    return min(u, v) * n + max(u, v)


@subroutine
def _fill_matrix(edges: Pointer, m: int, matrix: Pointer, n: int) -> None:
    """Mark the edges in the upper triangle. Ones on the diagonal exclude self-loops."""
    for cell in range(n * n):
        matrix[cell] = 0
    for v in range(n):
        matrix[v * n + v] = 1
    for index in range(m):
        matrix[_get_cell(edges[index], n)] = 1


@subroutine
def _run_matrix_round(edges: Pointer, m: int, is_oriented: bool, matrix: Pointer, n: int, key: int) -> int:
    """Make the swaps of `_run_swap_round` without unpredictable branches."""
    swap_count = 0
    for pair in range(m // 2):
        first, second, edge_1, edge_2 = _propose_swap(edges, m, is_oriented, key, pair)
        is_valid = matrix[_get_cell(edge_1, n)] | matrix[_get_cell(edge_2, n)] == 0
        for index, new_edge in ((first, edge_1), (second, edge_2)):
            matrix[_get_cell(edges[index], n)] = 0
            edges[index] = select(is_valid, new_edge, edges[index])
            matrix[_get_cell(edges[index], n)] = 1
        swap_count += is_valid
    return swap_count


@subroutine
def _write_rows(
    indptr: np.ndarray, scratch: RewiringScratch, worker: int, rows: Pointer, row_ids: Pointer
) -> None:
    """Write the edges to unsorted rows, then transpose those into `rows`, which sorts them."""
    n, m, id_count = len(indptr) - 1, scratch.edges.shape[1], scratch.edge_ids.shape[1]
    edges, cursors = pointer(scratch.edges, worker * m), pointer(scratch.cursors, worker * (n + 1))
    unsorted = pointer(scratch.neighbors, worker * 2 * m)
    unsorted_ids = pointer(scratch.edge_ids, worker * id_count)
    for v in range(n):
        cursors[v] = indptr[v]
    for index in range(m):
        u, v = edges[index] >> 32, edges[index] & LOW32
        forward, backward = cursors[u], cursors[v]
        cursors[u], cursors[v] = forward + 1, backward + 1
        unsorted[forward], unsorted[backward] = v, u
        if id_count:
            unsorted_ids[forward] = unsorted_ids[backward] = select(u > v, ~index, index)
    for v in range(n):
        cursors[v] = indptr[v]
    for v in range(n):
        for arc in range(indptr[v], indptr[v + 1]):
            if arc + PREFETCH_DISTANCE < 2 * m:
                prefetch(rows, cursors[unsorted[arc + PREFETCH_DISTANCE]])
            index = cursors[unsorted[arc]]
            cursors[unsorted[arc]] = index + 1
            rows[index] = v
            if id_count:
                row_ids[index] = unsorted_ids[arc]


@kernel
def _rewire_copies(
    scheduler_state: np.ndarray,
    worker: int,
    indptr: np.ndarray,
    original_edges: np.ndarray,
    split: int,  # the index of the first oriented edge
    seeds: np.ndarray,
    round_count: int,
    unoriented_shape: tuple[int, int, int],
    oriented_shape: tuple[int, int, int],
    scratch: RewiringScratch,
    neighbors: np.ndarray,
    edge_ids: np.ndarray,
    swap_counts: np.ndarray,
) -> None:
    context = get_context(scheduler_state, worker)
    n, m, slot_count = len(indptr) - 1, len(original_edges), scratch.slots.shape[1]
    edges, oriented = pointer(scratch.edges, worker * m), pointer(scratch.edges, worker * m + split)
    edge_set = EdgeSet(pointer(scratch.slots, worker * slot_count), slot_count - 1)
    matrix = pointer(scratch.matrix, worker * scratch.matrix.shape[1])
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, len(seeds)):
            for copy in range(low, high):
                seed = seeds[copy]
                permute(pointer(original_edges, 0), split, unoriented_shape, seed, edges, 0, split)
                permute(
                    pointer(original_edges, split), m - split, oriented_shape, seed, oriented, 0, m - split
                )
                if slot_count:
                    _fill_set(edges, m, edge_set)
                else:
                    _fill_matrix(edges, m, matrix, n)
                for step in range(2 * round_count):
                    is_oriented = step % 2 == 1
                    segment = pointer(scratch.edges, worker * m + split * is_oriented)
                    count, key = (
                        m - split if is_oriented else split,
                        _get_round_key(seed, step // 2, is_oriented),
                    )
                    if slot_count:
                        swap_counts[copy] += _run_swap_round(segment, count, is_oriented, edge_set, key)
                    else:
                        swap_counts[copy] += _run_matrix_round(segment, count, is_oriented, matrix, n, key)
                row_ids = pointer(edge_ids, copy * scratch.edge_ids.shape[1])
                _write_rows(indptr, scratch, worker, pointer(neighbors, copy * 2 * m), row_ids)
