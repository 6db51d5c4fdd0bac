"""Stub matching and rewiring; the CPU implementation of kernels/stubs.cu."""

from collections.abc import Sequence

import numpy as np

from gpucd._backend.cpu.adjacency import build_rows, choose_part_count, run_parts
from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, pointer
from gpucd._backend.cpu.parallel import LONG_WORK, split_by_offsets, split_evenly
from gpucd._backend.cpu.randomness import STEP, create_stream, draw_below
from gpucd._backend.protocol.sampling import MAX_REWIRING_ATTEMPTS, TABLE_SLOTS_PER_PAIR

_NO_LABELS = np.empty(0, np.int32)
_LANES = 256  # the number of stubs that are permuted together, so that the loops vectorize


def join_pairs(lists: Sequence[np.ndarray], count: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    part_count = choose_part_count(sum(map(len, lists)))
    buffers_by_part: list[list[np.ndarray]] = [[] for _ in range(part_count)]
    for ends in lists:
        slices = np.array_split(ends.reshape(-1, 2), part_count * (1 + len(ends) // (part_count * LONG_WORK)))
        for index, pair_slice in enumerate(slices):
            buffers_by_part[index * part_count // len(slices)].append(pair_slice.ravel())
    return build_rows(buffers_by_part, n, count * n)


def match_stubs(
    owners: np.ndarray, stub_offsets: np.ndarray, pair_offsets: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    ends = np.empty(2 * pair_offsets[-1], np.int32)

    def match_part(_: int, low: int, high: int) -> None:
        group = int(pair_offsets.searchsorted(low, "right")) - 1
        lanes = np.empty((2, _LANES), np.uint32)
        _match_stubs(owners, stub_offsets, pair_offsets, keys, group, low, high, lanes, ends)

    run_parts(match_part, split_evenly(len(ends) // 2, choose_part_count(len(ends))), len(ends))
    return ends


def rewire_invalid_edges(
    ends: np.ndarray, pair_offsets: np.ndarray, keys: np.ndarray, labels: np.ndarray | None
) -> None:
    def rewire_part(_: int, low: int, high: int) -> None:
        max_pairs = np.diff(pair_offsets[low : high + 1]).max(initial=0)
        table = np.empty(TABLE_SLOTS_PER_PAIR * max_pairs, np.int64)
        _rewire_groups(ends, pair_offsets, keys, _NO_LABELS if labels is None else labels, low, high, table)

    run_parts(rewire_part, split_by_offsets(pair_offsets, choose_part_count(len(ends))), len(ends))


def assign_vertices(limits: np.ndarray, keys: np.ndarray, stride: int) -> np.ndarray:
    out = np.empty(len(keys) * len(limits), np.int32)
    bounds = split_evenly(len(keys) * stride, choose_part_count(len(out)))
    run_parts(lambda _, low, high: _assign_vertices(limits, keys, stride, low, high, out), bounds, len(out))
    return out


@inlined
def _apply_feistel_round(value: int, other_value: int, key: np.uint32, side: np.uint32) -> np.uint32:
    """Return `value` plus a keyed hash of `other_value`, modulo `side`."""
    x = np.uint32(np.uint32(other_value ^ key) * np.uint32(0x21F0AAAD))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(15))) * np.uint32(0x735A2D97))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(15))) * np.uint32(0x9E3779B1))
    total = np.uint32(value + np.uint32(np.uint64(x) * np.uint64(side) >> np.uint64(32)))
    return min(total, np.uint32(total - side))


@subroutine
def _permute_cells(rows: Pointer, columns: Pointer, count: int, key: int, side: int) -> None:
    """Apply a keyed permutation to cells of a square grid. A small grid needs more rounds to look random."""
    for step in range(12 if side < 16 else 4):
        round_keys = create_stream(key, step)
        row_key, column_key = np.uint32(round_keys), np.uint32(round_keys >> np.uint64(32))
        for lane in range(count):
            rows[lane] = _apply_feistel_round(rows[lane], columns[lane], row_key, np.uint32(side))
            columns[lane] = _apply_feistel_round(columns[lane], rows[lane], column_key, np.uint32(side))


@kernel
def _match_stubs(
    all_owners: np.ndarray,
    stub_offsets: np.ndarray,
    pair_offsets: np.ndarray,
    keys: np.ndarray,
    group: int,
    low: int,
    high: int,
    lanes: np.ndarray,
    ends: np.ndarray,
) -> None:
    rows, columns = pointer(lanes, 0), pointer(lanes, _LANES)
    while low < high:
        while pair_offsets[group + 1] <= low:
            group += 1
        owners, size = pointer(all_owners, stub_offsets[group]), stub_offsets[group + 1] - stub_offsets[group]
        side = np.int64(np.sqrt(size - 1.0)) + 1
        count = min(2 * (min(high, pair_offsets[group + 1]) - low), _LANES)
        first_stub = 2 * (low - pair_offsets[group])
        row, column = first_stub // side, first_stub % side
        for lane in range(count):
            rows[lane], columns[lane] = row, column
            row, column = (row + 1, 0) if column + 1 == side else (row, column + 1)
        _permute_cells(rows, columns, count, keys[group], side)
        for lane in range(count):
            while np.int64(rows[lane]) * side + np.int64(columns[lane]) >= size:  # cycle walking
                _permute_cells(pointer(rows, lane), pointer(columns, lane), 1, keys[group], side)
            ends[2 * low + lane] = owners[np.int64(rows[lane]) * side + np.int64(columns[lane])]
        low += count // 2


@inlined
def _encode_pair(u: int, v: int) -> np.int64:
    return np.int64(min(u, v)) << 32 | np.int64(max(u, v))


@inlined
def _hash_code(code: int, capacity: int) -> np.int64:
    return np.int64(np.int64(np.uint64(code) * STEP >> np.uint64(11)) * 2.0**-53 * capacity)


@inlined
def _find_slot(table: Pointer, capacity: int, code: int) -> np.int64:
    """Return the slot of `code`, or the empty slot where it would be inserted."""
    slot = _hash_code(code, capacity)
    while table[slot] != 0 and table[slot] != code:
        slot = slot + 1 if slot + 1 < capacity else 0
    return slot


@inlined
def _insert_pair(table: Pointer, capacity: int, labels: Pointer, is_external: bool, u: int, v: int) -> bool:
    """Insert (u, v) and return True, unless it is a loop, a duplicate, or internal despite `is_external`."""
    if u == v or (is_external and labels[u] == labels[v]):
        return False
    slot = _find_slot(table, capacity, _encode_pair(u, v))
    is_new = table[slot] == 0
    table[slot] = _encode_pair(u, v)
    return is_new


@inlined
def _remove_code(table: Pointer, capacity: int, code: int) -> None:
    """Clear the slot of `code`, and reinsert the codes that follow it in the probe sequence."""
    slot = _find_slot(table, capacity, code)
    table[slot] = 0
    while True:
        slot = slot + 1 if slot + 1 < capacity else 0
        stored_code = table[slot]
        if stored_code == 0:
            return
        table[slot] = 0
        table[_find_slot(table, capacity, stored_code)] = stored_code


@kernel
def _rewire_groups(
    all_ends: np.ndarray,
    pair_offsets: np.ndarray,
    keys: np.ndarray,
    all_labels: np.ndarray,
    low: int,
    high: int,
    scratch: np.ndarray,
) -> None:
    table, labels, is_external = pointer(scratch, 0), pointer(all_labels, 0), len(all_labels) > 0
    for group in range(low, high):
        ends = pointer(all_ends, 2 * pair_offsets[group])
        pair_count = pair_offsets[group + 1] - pair_offsets[group]
        capacity, state = TABLE_SLOTS_PER_PAIR * pair_count, create_stream(keys[group], -1)
        for slot in range(capacity):
            table[slot] = 0
        for pair in range(pair_count):
            if not _insert_pair(table, capacity, labels, is_external, ends[2 * pair], ends[2 * pair + 1]):
                ends[2 * pair] = ~ends[2 * pair]
        for pair in range(pair_count):
            if ends[2 * pair] >= 0:
                continue
            u, v = ~ends[2 * pair], ends[2 * pair + 1]
            is_valid = _insert_pair(table, capacity, labels, is_external, u, v)
            for _ in range(MAX_REWIRING_ATTEMPTS):
                if is_valid:
                    break
                state += STEP
                end = draw_below(state, 2 * pair_count)
                other_pair, u, v = end >> 1, v, u
                head, y = ends[2 * other_pair], ends[2 * other_pair + 1]
                x = head if head >= 0 else ~head
                if end & 1:
                    x, y = y, x
                if other_pair != pair and _insert_pair(table, capacity, labels, is_external, u, x):
                    if head >= 0:
                        _remove_code(table, capacity, _encode_pair(x, y))
                    ends[2 * other_pair], ends[2 * other_pair + 1], u = u, x, y
                    is_valid = _insert_pair(table, capacity, labels, is_external, u, v)
            ends[2 * pair], ends[2 * pair + 1] = u if is_valid else ~u, v


@kernel
def _assign_vertices(
    limits: np.ndarray, keys: np.ndarray, stride: int, low: int, high: int, assignments: np.ndarray
) -> None:
    n = len(limits)
    for item in range(low, high):
        graph, residue = item // stride, item % stride
        assignment, state = pointer(assignments, graph * n), create_stream(keys[graph], residue)
        for i in range(residue, n, stride):
            assignment[i] = i
        for i in range(residue, n, stride):
            state += STEP
            j = i + stride * draw_below(state, (limits[i] - i + stride - 1) // stride)
            assignment[i], assignment[j] = assignment[j], assignment[i]
