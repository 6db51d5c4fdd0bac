// Counts the triangles on each edge. CPU implementation: gpucd/_backend/cpu/neighborhoods.py.
#include "ranges.cuh"

#define MAX_SERIAL_DEGREE 32  // the whole warp scans a longer row

// Counts the elements first, first + stride, ... of `short_row` that occur in `long_row`.
__device__ __forceinline__ i32 intersect_rows(Ranges rows, const i32* indices, i32 short_row, i32 long_row,
                                              int first, int stride) {
    const i64 end = rows.offsets[long_row + 1];
    i64 cursor = rows.offsets[long_row];
    i32 count = 0;
    for (i64 arc = rows.offsets[short_row] + first; arc < rows.offsets[short_row + 1]; arc += stride) {
        cursor = find_lower_bound(indices, cursor, end, indices[arc]);
        count += cursor < end && indices[cursor] == indices[arc];
    }
    return count;
}

// The arc from the endpoint with the longer row computes the count and writes it for both directions.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    count_common_neighbors(Ranges rows, const i32* __restrict__ indices, i32* __restrict__ counts) {
    for_each_item(rows, [&](i64 row, i64 arc, bool valid) {
        const i32 v = (i32)row, u = indices[arc];
        const int lane = threadIdx.x % 32;
        const bool is_owner =
            valid && (rows.size(u) < rows.size(v) || (rows.size(u) == rows.size(v) && u < v));
        const bool is_serial = rows.size(u) <= MAX_SERIAL_DEGREE;
        i32 count = is_owner && is_serial ? intersect_rows(rows, indices, u, v, 0, 1) : 0;
        for (u32 pending_lanes = __ballot_sync(ALL_LANES, is_owner && !is_serial); pending_lanes;
             pending_lanes &= pending_lanes - 1) {
            const int owner = __ffs(pending_lanes) - 1;
            const i32 short_row = __shfl_sync(ALL_LANES, u, owner),
                      long_row = __shfl_sync(ALL_LANES, v, owner);
            i32 warp_count = intersect_rows(rows, indices, short_row, long_row, lane, 32);
            for (int distance = 16; distance > 0; distance /= 2)
                warp_count += __shfl_xor_sync(ALL_LANES, warp_count, distance);
            if (lane == owner) count = warp_count;
        }
        if (is_owner)
            counts[arc] = counts[find_lower_bound(indices, rows.offsets[u], rows.offsets[u + 1], v)] = count;
    });
}
