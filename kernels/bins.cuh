// Maps CSR rows to threads by degree bins.
//
// A tile is one row for each thread of a block. Its rows are sorted into bins: a row of bin b gets 2^b
// adjacent threads, each with at most ARCS_PER_THREAD arcs. So a row takes part of a warp, a warp, or up to
// the block. The rows that occupy the block's threads at one time are a chunk.
#pragma once
#include "workspace.cuh"

#ifndef Weight
#define Weight int  // holds the sum of all arc weights, and that of all vertex weights
#endif
#ifndef TERM_COUNT
#define TERM_COUNT 1  // with 2, vertex weights are packed as in gpucd/_engine/terms.py, and Weight is i64
#endif
#ifndef MAX_BLOCK_SIZE
#define MAX_BLOCK_SIZE 1024  // this also limits the registers of a thread
#endif
#ifndef WEIGHT_BYTES_PER_THREAD
#define WEIGHT_BYTES_PER_THREAD 32  // of the arcs that a thread has in registers; a power of two
#endif
// The shared memory of each thread, apart from its slots, is ROW_BYTES + ROW_WEIGHTS * sizeof(Weight).
#define ROW_BYTES 44
#define ROW_WEIGHTS 4

constexpr i32 NONE = -1;
constexpr int ARCS_PER_THREAD = WEIGHT_BYTES_PER_THREAD / sizeof(Weight);
constexpr int SLOTS_PER_THREAD = 3 * ARCS_PER_THREAD / 2;  // of the block's hash table

// What a community of this `weight` costs a vertex: in units of the penalty times the vertex's weight with
// one term, and of the penalty with two.
template <class T>
__device__ __forceinline__ T weigh(i64 vertex_weight, T weight) {
    if constexpr (TERM_COUNT == 1) return weight;
    else
        return (T)((u64)(u32)(vertex_weight >> 32) * (u32)weight +
                   (u64)(u32)vertex_weight * (u32)(weight >> 32));
}

// What the threads of a row share. The fields after `vertex` are those of visit.cuh.
struct TileRow {
    i64 start;
    i32 degree, vertex;
    i32 label, parent;
    i64 best_choice;
    union {
        double vertex_penalty;  // with one term
        i64 vertex_weight;  // with two
    };
    Weight remaining_weight, internal_weight, external_weight;
    u32 salt;
};
static_assert(sizeof(TileRow) + sizeof(i32) == ROW_BYTES + ROW_WEIGHTS * sizeof(Weight),
              "a row and its index");

// The dynamic shared memory holds the hash table, the rows, their order by bin, and then part of the
// workspace.
extern __shared__ u64 dynamic_shared[];

__device__ __forceinline__ i32* get_table_keys() { return (i32*)dynamic_shared; }
__device__ __forceinline__ Weight* get_table_sums() {
    return (Weight*)(get_table_keys() + SLOTS_PER_THREAD * blockDim.x);
}
__device__ __forceinline__ TileRow* get_tile_rows() {
    return (TileRow*)(get_table_sums() + SLOTS_PER_THREAD * blockDim.x);
}
__device__ __forceinline__ i32* get_binned_rows() { return (i32*)(get_tile_rows() + blockDim.x); }
__device__ __forceinline__ u8* get_tile_end() { return (u8*)(get_binned_rows() + blockDim.x); }

// The most arcs in a chunk.
__device__ __forceinline__ i32 get_chunk_capacity() { return ARCS_PER_THREAD * blockDim.x; }

// Calls body(index, valid) in whole blocks, for each index below `count`; a given index always goes to the
// same thread. Blocks take turns at short ranges, because long rows tend to have adjacent indices.
template <class Body>
__device__ __forceinline__ void for_each_tile(i32 count, Body body) {
    const i32 block_count = team.block_count, range_size = count >= 128 * block_count ? 8 : 1;
    const i32 within_range = threadIdx.x & (range_size - 1);
    const i32 offset = (threadIdx.x - within_range) * block_count + within_range;
    for (i32 first = team.rank * range_size; first < count; first += block_count * blockDim.x)
        body(first + offset, first + offset < count);
}

// One thread's part of a row: the arcs rank, rank + thread_count, ... A thread without a row has degree 0.
struct Span {
    i32 row;
    i32 rank, thread_count;
    i32 degree;
    i64 start;

    __device__ bool is_first_lane() const { return degree > 0 && rank % 32 == 0; }

    // The lanes of this warp that have the same row.
    __device__ i32 get_first_lane() const { return get_lane() - rank % 32; }
    __device__ u32 get_lane_mask() const {
        return ALL_LANES >> (32 - min(thread_count, 32)) << get_first_lane();
    }

    // Combines the values of those lanes. Whole warps call this; their lane 0 has the most threads.
    template <class T, class Combine>
    __device__ __forceinline__ T reduce(T value, Combine combine) const {
        for (i32 distance = __shfl_sync(ALL_LANES, min(thread_count, 32), 0) / 2; distance > 0;
             distance /= 2) {
            const T other = __shfl_xor_sync(ALL_LANES, value, distance);
            if (distance < thread_count) value = combine(value, other);
        }
        return value;
    }
};

constexpr i32 BIN_COUNT = 11;
constexpr u32 ROW_BITS = 11, ROW_MASK = (1 << ROW_BITS) - 1;

// The current tile's bins. An element counts rows in its low ROW_BITS, and their threads above those.
__shared__ u32 bin_sizes[BIN_COUNT];
__shared__ u32 bin_ends[BIN_COUNT];  // cumulative, from the widest bin down

// Calls body(span) in the whole block, for each chunk of a tile. Each thread passes the `degree` of its own
// row, or 0 to leave it out; otherwise it has set the row's `start` and `degree`. No `degree` exceeds the
// chunk capacity.
template <class Body>
__device__ __forceinline__ void for_each_chunk(i32 degree, Body body) {
    const i32 block_size = blockDim.x, arc_count = sum_over_block(degree);
    if (arc_count == 0) return;
    i32 shift = 0;  // fewer arcs per thread take less time, as long as they need no further chunk
    while (1 << shift < ARCS_PER_THREAD && 2 * block_size << shift < 3 * arc_count) ++shift;
    const i32 widest_bin = __ffs(block_size) - 1;
    const i32 own_bin = min(32 - __clz((degree - 1) >> shift), widest_bin);
    if (threadIdx.x < BIN_COUNT) bin_sizes[threadIdx.x] = 0;
    __syncthreads();
    const u32 preceding = degree ? atomicAdd(bin_sizes + own_bin, (1u << ROW_BITS << own_bin) + 1) : 0;
    __syncthreads();
    // The bins lie in descending order, so each row's threads are aligned and within one chunk.
    if (threadIdx.x < 32) {
        const u32 end = scan_warp(get_lane() < BIN_COUNT ? bin_sizes[BIN_COUNT - 1 - get_lane()] : 0);
        if (get_lane() < BIN_COUNT) bin_ends[BIN_COUNT - 1 - get_lane()] = end;
    }
    __syncthreads();
    if (degree) get_binned_rows()[(bin_ends[own_bin] - 1 - preceding) & ROW_MASK] = threadIdx.x;
    __syncthreads();

    for (u32 position = threadIdx.x, bin = widest_bin; position - threadIdx.x < bin_ends[0] >> ROW_BITS;
         position += block_size) {
        Span span{0, 0, 1, 0, 0};
        if (position < bin_ends[0] >> ROW_BITS) {
            while (position >= bin_ends[bin] >> ROW_BITS) --bin;
            const u32 following_rows = ((bin_ends[bin] >> ROW_BITS) - 1 - position) >> bin;
            const i32 row = get_binned_rows()[(bin_ends[bin] & ROW_MASK) - 1 - following_rows];
            const TileRow& shared = get_tile_rows()[row];
            span = {row, (i32)position & ((1 << bin) - 1), 1 << bin, shared.degree, shared.start};
        }
        body(span);
    }
    __syncthreads();
}

// The same as for_each_chunk, but a row that exceeds the chunk capacity is passed in parts that do not.
template <class Body>
__device__ __forceinline__ void for_each_row_part(i32 degree, Body body) {
    TileRow& row = get_tile_rows()[threadIdx.x];
    row.degree = degree;
    do {
        for_each_chunk(min(row.degree, get_chunk_capacity()), body);
        if ((row.degree = max(row.degree - get_chunk_capacity(), 0))) row.start += get_chunk_capacity();
    } while (__syncthreads_or(row.degree));
}
