"""Independent edges and stub matching; see kernels/sampling.cu and kernels/stubs.cu."""

from collections.abc import Sequence
from functools import partial

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.adjacency import build_rows, drop_duplicates
from gpucd._backend.cuda.launch import load
from gpucd._backend.cuda.launch_shapes import create_ranges, launch_on_items, launch_threads
from gpucd._backend.protocol.sampling import MAX_REWIRING_ATTEMPTS, TABLE_SLOTS_PER_PAIR, Patches


class SamplingOperations:
    def draw_edges(self, patches: Patches, keys: Array, vertex_count: int) -> tuple[Array, Array]:
        module, graph_count = load("sampling"), len(keys)
        arrays = {name: getattr(patches, name) for name in Patches._fields[1:6]}
        pointers = {name: array if len(array) else None for name, array in arrays.items()}
        plan = module.struct("Patches", chunks=create_ranges(patches.chunk_offsets), **pointers)
        arguments = plan, keys, graph_count, vertex_count
        emit_edges = partial(launch_threads, module, "draw_chunks", len(keys) * patches.n_chunks, *arguments)
        return build_rows(emit_edges, graph_count * vertex_count)

    def join_pairs(
        self, endpoint_lists: Sequence[Array], graph_count: int, vertex_count: int
    ) -> tuple[Array, Array]:
        def emit_edges(cursors: Array, indices: Array | None) -> None:
            for endpoints in endpoint_lists:
                arguments = endpoints, len(endpoints) // 2, vertex_count, cursors, indices
                launch_threads(load("stubs"), "add_pairs", len(endpoints) // 2, *arguments)

        return drop_duplicates(*build_rows(emit_edges, graph_count * vertex_count))

    def match_stubs(self, owners: Array, stub_offsets: Array, pair_offsets: Array, keys: Array) -> Array:
        endpoints = cupy.empty(2 * int(pair_offsets[-1]), np.int32)
        arguments = owners, create_ranges(stub_offsets), create_ranges(pair_offsets), keys, endpoints
        launch_on_items(load("stubs"), "match_stubs", len(endpoints) // 2, *arguments)
        return endpoints

    def rewire_invalid_edges(
        self, endpoints: Array, pair_offsets: Array, keys: Array, labels: Array | None
    ) -> None:
        tables = cupy.zeros(TABLE_SLOTS_PER_PAIR * (len(endpoints) // 2), np.int64)
        groups = create_ranges(pair_offsets)
        arguments = endpoints, groups, keys, labels, tables, TABLE_SLOTS_PER_PAIR, MAX_REWIRING_ATTEMPTS
        launch_threads(load("stubs"), "rewire_invalid_edges", len(keys), *arguments)

    def assign_vertices(self, limits: Array, keys: Array, stride: int) -> Array:
        assignments = cupy.empty(len(keys) * len(limits), np.int32)
        arguments = limits, len(limits), keys, len(keys), stride, assignments
        launch_threads(load("stubs"), "assign_vertices", len(keys) * stride, *arguments)
        return assignments
