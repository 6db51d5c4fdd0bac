// Consecutive ranges of items, such as the vertices of each job or the arcs of each row, and loops over them.
#pragma once
#include "common.cuh"

#define BLOCK_SIZE 128  // threads per block
#define TILE_ITEMS 1024  // items that a block processes at a time

// The last index in [low, high] whose offset is at most `item`. Empty ranges are skipped.
__device__ __forceinline__ i64 find_range(const i64* offsets, i64 low, i64 high, i64 item) {
    while (low < high) {
        const i64 middle = (low + high + 1) / 2;
        if (offsets[middle] <= item) low = middle;
        else high = middle - 1;
    }
    return low;
}

// Range r holds the items from offsets[r] up to offsets[r + 1].
struct Ranges {
    const i64* offsets;
    i64 count;

    __device__ i64 count_items() const { return offsets[count]; }
    __device__ i64 size(i64 range) const { return offsets[range + 1] - offsets[range]; }
    __device__ i64 find(i64 item) const { return find_range(offsets, 0, count - 1, item); }
};

// Calls body(range, item, valid) with one item per thread, so the load is independent of the range sizes.
// Whole warps call it together; lanes past the end repeat the last item with valid = false.
template <class Body>
__device__ __forceinline__ void for_each_item(Ranges ranges, Body body) {
    const i64 item_count = ranges.count_items();
    for (i64 tile = (i64)blockIdx.x * TILE_ITEMS; tile < item_count; tile += (i64)gridDim.x * TILE_ITEMS) {
        const i64 last = min(tile + TILE_ITEMS, item_count) - 1;
        i64 range = ranges.find(tile);
        const i64 last_range = ranges.find(last);
        for (i64 item = tile + threadIdx.x; item - threadIdx.x % 32 <= last; item += BLOCK_SIZE) {
            range = find_range(ranges.offsets, range, last_range, min(item, last));
            body(range, min(item, last), item <= last);
        }
    }
}
