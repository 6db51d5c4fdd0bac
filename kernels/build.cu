// Graph construction, except for the sorts, which CuPy provides.

#include "common.cuh"

// One thread sums a segment from left to right, so that the sum rounds as it does on the CPU.
extern "C" __global__ void sum_segments(const double* __restrict__ values, const i64* __restrict__ offsets,
                                        i64 segment_count, double* __restrict__ sums) {
    for (i64 segment = get_thread_index(); segment < segment_count; segment += get_thread_count()) {
        double sum = 0;
        for (i64 i = offsets[segment]; i < offsets[segment + 1]; ++i) sum += values[i];
        sums[segment] = sum;
    }
}

// Sets *has_violation unless rows ascend strictly, avoid the diagonal, and every arc has an equal reverse
// arc. `weights` may be null.
extern "C" __global__ void check_canonical(const i64* __restrict__ indptr, const i32* __restrict__ indices,
                                           const double* __restrict__ weights, i32 vertex_count,
                                           i32* __restrict__ has_violation) {
    for (i64 arc = get_thread_index(); arc < indptr[vertex_count]; arc += get_thread_count()) {
        const i64 u = find_lower_bound(indptr, 0, vertex_count, arc + 1) - 1;
        const i32 v = indices[arc];
        bool is_valid = v >= 0 && v < vertex_count && v != u && (arc == indptr[u] || indices[arc - 1] < v);
        if (is_valid) {
            const i64 reverse_arc = find_lower_bound(indices, indptr[v], indptr[v + 1], u + 1) - 1;
            is_valid = reverse_arc >= indptr[v] && indices[reverse_arc] == u &&
                       (!weights || weights[reverse_arc] == weights[arc]);
        }
        if (!is_valid) atomicExch(has_violation, 1);
    }
}
