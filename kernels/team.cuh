// A team is the thread blocks that run one job. With more than one block it needs a cooperative launch,
// which keeps all of them resident, so that they can wait for each other.
#pragma once
#include "block.cuh"

#define COUNTER_STRIDE 16  // words, so that each barrier counter has a cache line to itself

constexpr int ARRIVAL_BITS = 16;

struct Team {
    i32 rank, block_count;
    // Barriers alternate between two counters, so that a fast block cannot change one that is still read.
    // The low ARRIVAL_BITS of an increment count the block, and the others carry its value.
    i32 parity;
    u64* counters;
    u64 previous_counts[2];
    i64* block_values;  // 2 * block_count
    i64 sum;
};

__shared__ Team team;

__device__ __forceinline__ void fence_device() {
#ifdef __CUDA_ARCH__
    asm volatile("fence.acq_rel.gpu;" ::: "memory");  // __threadfence() is the slower fence.sc
#else
    __threadfence();
#endif
}

// Waits for the whole team. Returns the sum of each block's `block_value`, which must stay below 2^47.
__device__ __forceinline__ i64 sync_team(i64 block_value = 0) {
    __syncthreads();
    if (team.block_count == 1) return block_value;
    if (threadIdx.x == 0) {
        u64* counter = team.counters + team.parity * COUNTER_STRIDE;
        const u64 previous = team.previous_counts[team.parity], increment = block_value << ARRIVAL_BITS | 1;
        fence_device();
        u64 count = atomicAdd(counter, increment) + increment;
        while ((count - previous) % (1 << ARRIVAL_BITS) != team.block_count) count = load_relaxed(counter);
        fence_device();
        team.previous_counts[team.parity] = count;
        team.sum = (count - previous) >> ARRIVAL_BITS;
        team.parity ^= 1;
    }
    __syncthreads();
    return team.sum;
}

// Waits for the whole team, and sums each thread's `value` over the lower blocks and over all blocks.
__device__ __noinline__ Prefix<i64> scan_team(i64 value) {
    const i64 block_value = sum_over_block(value);
    const i32 block_count = team.block_count;
    if (block_count > 1 && threadIdx.x == 0)
        team.block_values[team.parity * block_count + team.rank] = block_value;
    sync_team();
    if (block_count == 1) return {0, block_value};
    const i64* values = team.block_values + (team.parity ^ 1) * block_count;
    i64 before = 0, total = 0;
#pragma unroll 1
    for (i32 rank = threadIdx.x; rank < block_count; rank += blockDim.x) {
        total += values[rank];
        if (rank < team.rank) before += values[rank];
    }
    return {sum_over_block(before), sum_over_block(total)};
}

__device__ __forceinline__ i64 sum_over_team(i64 value) { return scan_team(value).total; }

__device__ __forceinline__ bool is_first_thread() { return team.rank == 0 && threadIdx.x == 0; }

// Calls body(index) for each index below `count`. A given index always goes to the same thread.
template <class Index, class Body>
__device__ __forceinline__ void for_each_index(Index count, Body body) {
    const Index stride = team.block_count * blockDim.x;
#pragma unroll 1
    for (Index index = team.rank * blockDim.x + threadIdx.x; index < count; index += stride) body(index);
}

// Calls body(index, valid) in whole blocks, each on one contiguous range of the indices below `count`.
template <class Body>
__device__ __forceinline__ void for_each_in_block_range(i32 count, Body body) {
    const i32 size = ((count + team.block_count - 1) / team.block_count + 31) / 32 * 32;
    const i32 begin = team.rank * size, end = min(begin + size, count);
#pragma unroll 1
    for (i32 first = begin; first < end; first += blockDim.x)
        body(first + threadIdx.x, first + threadIdx.x < end);
}

// The first pass of a prefix sum over get_value(0), ..., get_value(count - 1). Waits for the whole team.
template <class GetValue>
__device__ __forceinline__ Prefix<i64> sum_block_ranges(i32 count, GetValue get_value) {
    i64 sum = 0;
    for_each_in_block_range(count, [&](i32 index, bool valid) {
        if (valid) sum += get_value(index);
    });
    return scan_team(sum);
}

// The second pass: calls body(index, value, sum of the values before it). `before` is from the first pass.
template <class T, class GetValue, class Body>
__device__ __forceinline__ void for_each_prefix(i32 count, T before, GetValue get_value, Body body) {
    for_each_in_block_range(count, [&](i32 index, bool valid) {
        const T value = valid ? get_value(index) : 0;
        const Prefix<T> prefix = scan_block(value);
        if (valid) body(index, value, before + prefix.before);
        before += prefix.total;
    });
}
