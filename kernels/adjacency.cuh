// Inserts edges into CSR rows. A generator runs twice: to count each row's arcs, then to write them.
#pragma once
#include "ranges.cuh"

// `cursors` starts at the graph's first slot. `indices` is null while counting.
__device__ __forceinline__ void add_edge(i64* cursors, i32* indices, i32 u, i32 v) {
    const i64 forward = atomic_add(cursors + u, 1), backward = atomic_add(cursors + v, 1);
    if (indices) {
        indices[forward] = v;
        indices[backward] = u;
    }
}
