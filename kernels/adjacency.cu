// Sorts CSR rows that atomics filled in arbitrary order.

#include "ranges.cuh"

#define MAX_SHORT_ROW_SIZE 512  // longer rows go to CuPy's sort

// Rank sort: each arc counts the smaller ones in its row. A warp mostly reads one element at a time.
extern "C" __global__ void sort_short_rows(Ranges rows, const i32* __restrict__ unsorted,
                                           i32* __restrict__ sorted) {
    for_each_item(rows, [&](i64 row, i64 arc, bool valid) {
        if (!valid || rows.size(row) > MAX_SHORT_ROW_SIZE) return;
        const i64 start = rows.offsets[row];
        const i32 size = (i32)rows.size(row), offset = (i32)(arc - start), value = unsorted[arc];
        i32 rank = 0;
        for (i32 i = 0; i < size; ++i) rank += unsorted[start + i] < value + (i < offset);
        sorted[start + rank] = value;
    });
}

extern "C" __global__ void pack_long_rows(Ranges rows, const i64* __restrict__ starts,
                                          const i32* __restrict__ unsorted, i64* __restrict__ keys) {
    for_each_item(rows, [&](i64 row, i64 item, bool valid) {
        if (valid) keys[item] = row << 32 | unsorted[starts[row] + item - rows.offsets[row]];
    });
}

extern "C" __global__ void unpack_long_rows(Ranges rows, const i64* __restrict__ starts,
                                            const i64* __restrict__ keys, i32* __restrict__ sorted) {
    for_each_item(rows, [&](i64 row, i64 item, bool valid) {
        if (valid) sorted[starts[row] + item - rows.offsets[row]] = (i32)(keys[item] & 0xFFFFFFFF);
    });
}

extern "C" __global__ void mark_distinct(Ranges rows, const i32* __restrict__ sorted,
                                         bool* __restrict__ is_distinct) {
    for_each_item(rows, [&](i64 row, i64 arc, bool valid) {
        if (valid) is_distinct[arc] = arc == rows.offsets[row] || sorted[arc - 1] != sorted[arc];
    });
}
