// Contingency tables of many pairs of partitions. CPU implementation: gpucd/_backend/cpu/contingency.py.
//
// A pair's slots hold a dense table if there is one slot per cell, and otherwise a hash table of the cells.
#include "block.cuh"
#include "ranges.cuh"

#define COUNTING_BLOCK_SIZE 256
#define MAX_SHARED_CELLS 8192  // tables up to this size are counted in shared memory
#define SLICE_SIZE 32768  // vertices that a block counts at a time

constexpr int LOADS_IN_FLIGHT = 8;

struct ContingencyTables {
    Ranges slots;  // of each pair
    const i64* row_counts;
    const i64* column_counts;
    i32* counts;
    u64* keys;  // of hashed slots: the cell index plus one, or 0 if empty

    __device__ i64 count_table_cells(i64 pair) const { return row_counts[pair] * column_counts[pair]; }
    __device__ bool is_dense(i64 pair) const { return slots.size(pair) == count_table_cells(pair); }
    __device__ i64 get_cell(i64 pair, i64 slot) const {
        return is_dense(pair) ? slot - slots.offsets[pair] : (i64)keys[slot] - 1;
    }
};

// Calls body(cell) for each vertex of the slice, across the block.
template <class Body>
__device__ __forceinline__ void for_each_cell(const i32* row_labels, const i32* column_labels, i32 slice_size,
                                              i64 column_count, Body body) {
    for (i32 first = threadIdx.x; first < slice_size; first += LOADS_IN_FLIGHT * COUNTING_BLOCK_SIZE) {
        i32 rows[LOADS_IN_FLIGHT], columns[LOADS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
            const i32 v = min(first + i * COUNTING_BLOCK_SIZE, slice_size - 1);
            rows[i] = __ldg(row_labels + v);
            columns[i] = __ldg(column_labels + v);
        }
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; ++i)
            if (first + i * COUNTING_BLOCK_SIZE < slice_size) body(rows[i] * column_count + columns[i]);
    }
}

__device__ __forceinline__ void increment_hashed(u64* keys, i32* counts, u64 slot_count, u64 key) {
    for (u64 slot = __umul64hi(key * 0x9e3779b97f4a7c15ull, slot_count);;
         slot = slot + 1 < slot_count ? slot + 1 : 0) {
        u64 stored_key = load_relaxed(keys + slot);
        if (stored_key == 0) stored_key = atomicCAS(keys + slot, 0ull, key);
        if (stored_key == 0 || stored_key == key) {
            atomicAdd(counts + slot, 1);
            return;
        }
    }
}

// Adjacent blocks process the same slice of different pairs, so all-pairs comparisons hit the cache.
extern "C" __global__ void __launch_bounds__(COUNTING_BLOCK_SIZE)
    count_cells(ContingencyTables tables, const i32* first_labels, const i32* second_labels, i64 vertex_count,
                const i64* pairs) {
    __shared__ i32 table[MAX_SHARED_CELLS];
    const i64 pair_count = tables.slots.count;
    for (i64 task = blockIdx.x; task < pair_count * ((vertex_count + SLICE_SIZE - 1) / SLICE_SIZE);
         task += gridDim.x) {
        const i64 pair = task % pair_count, start = task / pair_count * SLICE_SIZE;
        const i32* row_labels = first_labels + pairs[2 * pair] * vertex_count + start;
        const i32* column_labels = second_labels + pairs[2 * pair + 1] * vertex_count + start;
        const i32 slice_size = (i32)min(vertex_count - start, (i64)SLICE_SIZE);
        const i64 column_count = tables.column_counts[pair], slot_count = tables.slots.size(pair);
        i32* counts = tables.counts + tables.slots.offsets[pair];
        if (!tables.is_dense(pair)) {
            u64* keys = tables.keys + tables.slots.offsets[pair];
            for_each_cell(row_labels, column_labels, slice_size, column_count,
                          [&](i64 cell) { increment_hashed(keys, counts, slot_count, cell + 1); });
        } else if (slot_count > MAX_SHARED_CELLS) {
            for_each_cell(row_labels, column_labels, slice_size, column_count,
                          [&](i64 cell) { atomicAdd(counts + cell, 1); });
        } else {
            // Lanes count in separate copies of the table, to reduce contention.
            const i32 cell_count = (i32)slot_count;
            const i32 copy_count = max(1, min(32, min(MAX_SHARED_CELLS, slice_size / 4) / cell_count));
            i32* lane_table = table + threadIdx.x % copy_count;
            for (i32 i = threadIdx.x; i < cell_count * copy_count; i += COUNTING_BLOCK_SIZE) table[i] = 0;
            __syncthreads();
            for_each_cell(row_labels, column_labels, slice_size, column_count,
                          [&](i64 cell) { atomicAdd(lane_table + (i32)cell * copy_count, 1); });
            __syncthreads();
            for (i32 cell = threadIdx.x; cell < cell_count; cell += COUNTING_BLOCK_SIZE) {
                i32 count = 0;
                for (i32 copy = 0; copy < copy_count; ++copy)
                    count += table[cell * copy_count + (copy + cell) % copy_count];
                if (count) atomicAdd(counts + cell, count);
            }
            __syncthreads();
        }
    }
}

// Each cell adds its own vertex pairs, and those it forms with the cells added before it, in any order.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    sum_pairs(ContingencyTables tables, const i64* size_offsets, i32* all_sizes, i64* sums) {
    for_each_item(tables.slots, [&](i64 pair, i64 slot, bool valid) {
        const i64 count = valid ? tables.counts[slot] : 0;
        const i64 in_both = count * (count - 1) / 2;
        i64 in_first = in_both, in_second = in_both;
        if (count) {
            const i64 cell = tables.get_cell(pair, slot), column_count = tables.column_counts[pair];
            i32* sizes = all_sizes + size_offsets[pair];
            in_first += count * atomicAdd(sizes + column_count + cell / column_count, (i32)count);
            in_second += count * atomicAdd(sizes + cell % column_count, (i32)count);
        }
        warp_add(sums, 3 * pair, in_both);
        warp_add(sums, 3 * pair + 1, in_first);
        warp_add(sums, 3 * pair + 2, in_second);
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    locate_cells(ContingencyTables tables, i32* rows, i32* columns) {
    for_each_item(tables.slots, [&](i64 pair, i64 slot, bool valid) {
        if (!valid) return;
        const i64 cell = max(tables.get_cell(pair, slot), (i64)0);
        rows[slot] = (i32)(cell / tables.column_counts[pair]);
        columns[slot] = (i32)(cell % tables.column_counts[pair]);
    });
}
