"""Degree-preserving edge swaps; see kernels/rewiring.cu."""

from itertools import count

import cupy
import numpy as np

from gpucd._backend.cuda.build import build_symmetric_csr
from gpucd._backend.cuda.launch import load
from gpucd._backend.cuda.launch_shapes import create_permutation, launch_threads
from gpucd._backend.cuda.transfer import upload
from gpucd._backend.protocol import Array, Pairs

SLOTS_PER_EDGE = 3  # at most two are occupied
SWAPPED = 1


def swap_edges(
    indptr: Array, edges: Array, oriented_count: int, seeds: np.ndarray, round_count: int, has_ids: bool
) -> tuple[Array, Array | None, int]:
    vertex_count, copy_count = len(indptr) - 1, len(seeds)
    swapped, swap_count = _run_rounds(edges, len(edges) - oriented_count, upload(seeds), round_count)
    # The disjoint union of the copies is one graph, so a single sort orders all rows.
    vertex_offsets = cupy.repeat(cupy.arange(copy_count, dtype=np.int64) * vertex_count, len(edges))
    union = Pairs((swapped >> 32) + vertex_offsets, (swapped & 0xFFFFFFFF) + vertex_offsets, None)
    if has_ids:
        ids = cupy.tile(cupy.arange(len(edges), dtype=np.int32), copy_count)
        union = union._replace(weights=cupy.where(union.rows > union.columns, ~ids, ids))
    _, neighbors, edge_ids = build_symmetric_csr(union, copy_count * vertex_count)
    neighbors %= vertex_count
    return neighbors, edge_ids, swap_count


def _run_rounds(input_edges: Array, split: int, seeds: Array, round_count: int) -> tuple[Array, int]:
    module, edge_count, copy_count = load("rewiring"), len(input_edges), len(seeds)
    pair_count, slot_count = (split + 1) // 2 + (edge_count - split + 1) // 2, SLOTS_PER_EDGE * edge_count
    thread_count = copy_count * pair_count
    edges = cupy.empty(copy_count * edge_count, np.int64)
    target_slots = cupy.empty(2 * copy_count * pair_count, np.int64)
    for start, end in (0, split), (split, edge_count):
        if start < end:
            order = create_permutation(module, end - start)
            arguments = input_edges[start:], seeds, copy_count, order, edge_count, edges[start:]
            launch_threads(module, "shuffle_edges", thread_count, *arguments)
    sizes = {"copy_count": copy_count, "edge_count": edge_count, "split": split, "pair_count": pair_count}
    fields = {"slot_count": slot_count, "seeds": seeds, "edges": edges, "target_slots": target_slots, **sizes}
    scratch = {
        "keys": cupy.empty(copy_count * slot_count, np.uint64),
        "owners": cupy.empty(copy_count * slot_count, np.int32),
        "claims": cupy.empty(copy_count * slot_count, np.uint64),
        "states": cupy.empty(copy_count * pair_count, np.uint8),
    }
    swap_count = cupy.zeros((), np.int64)
    for round_index in range(round_count):
        for array in scratch.values():
            array.fill(0)
        swap_round = module.struct("SwapRound", index=round_index, **fields, **scratch)
        launch_threads(module, "propose_swaps", thread_count, swap_round)
        last_incomplete_pass = cupy.zeros(1, np.uint32)
        for pass_id in count(1):
            launch_threads(module, "claim_edges", thread_count, swap_round, pass_id)
            launch_threads(module, "commit_swaps", thread_count, swap_round, pass_id, last_incomplete_pass)
            if last_incomplete_pass.get()[0] != pass_id:
                break
        swap_count += cupy.count_nonzero(scratch["states"] == SWAPPED)
    return edges, int(swap_count)
