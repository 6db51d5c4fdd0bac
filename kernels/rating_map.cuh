// Hash tables that sum weights by key, and the uses of the block's table in shared memory.
#pragma once
#include "arcs.cuh"

constexpr u32 SPREAD = 0x61c88647u;
constexpr u32 UNSPREAD = 0xebb34377u;
static_assert(SPREAD * UNSPREAD == 1u, "UNSPREAD must be the inverse of SPREAD");

// Adds a non-negative amount. In shared memory a 64-bit atomic is a compare-and-swap loop, which is slow
// under contention; two 32-bit additions with a carry are not.
__device__ __forceinline__ void accumulate(i32* sum, i32 amount) { atomicAdd(sum, amount); }

__device__ __forceinline__ void accumulate(i64* sum, i64 amount) {
    const u32 low = (u32)amount, carry = atomicAdd((u32*)sum, low) + low < low;
    if (const u32 high = (u32)(amount >> 32) + carry) atomicAdd((u32*)sum + 1, high);
}

// Open addressing with linear probing, in shared or global memory. It always has more slots than keys.
struct RatingMap {
    i32* keys;
    Weight* sums;
    u32 slot_count;

    // Returns the slot of `key` if this call inserted it, otherwise NONE.
    __device__ __forceinline__ i32 add(i32 key, Weight weight) const {
        u32 slot = __umulhi((u32)key * SPREAD, slot_count);
        i32 stored_key;
        while ((stored_key = atomicCAS(keys + slot, NONE, key)) != NONE && stored_key != key)
            slot = slot + 1 < slot_count ? slot + 1 : 0;
        accumulate(sums + slot, weight);
        return stored_key == NONE ? (i32)slot : NONE;
    }

    __device__ __forceinline__ Weight remove(u32 slot) const {
        const Weight sum = sums[slot];
        clear(slot);
        return sum;
    }

    __device__ __forceinline__ void clear(i64 slot) const {
        keys[slot] = NONE;
        sums[slot] = 0;
    }
};

// The slots of `thread_count` threads from `first_thread` on. They are empty outside merge_equal_keys.
__device__ __forceinline__ RatingMap get_shared_map(i32 first_thread, i32 thread_count) {
    const i32 first_slot = SLOTS_PER_THREAD * first_thread;
    return {get_table_keys() + first_slot, get_table_sums() + first_slot,
            (u32)(SLOTS_PER_THREAD * thread_count)};
}

__device__ __noinline__ void clear_shared_map() {
    const RatingMap map = get_shared_map(0, blockDim.x);
    for (i32 slot = threadIdx.x; slot < map.slot_count; slot += blockDim.x) map.clear(slot);
}

// Of the arcs of a row that have the same key, one gets the sum of their weights, and the others get the key
// NONE. The whole block calls this, with a block barrier between any two calls.
__device__ __forceinline__ void merge_equal_keys(const Span& span, Arcs& arcs) {
    const RatingMap map = get_shared_map(threadIdx.x - span.rank, span.thread_count);
    i32 slots[ARCS_PER_THREAD];
    FOR_EACH_ARC(index)
        slots[index] = arcs.keys[index] == NONE ? NONE : map.add(arcs.keys[index], arcs.weights[index]);
    __syncthreads();
    FOR_EACH_ARC(index) {
        arcs.weights[index] = slots[index] == NONE ? 0 : map.remove(slots[index]);
        if (slots[index] == NONE) arcs.keys[index] = NONE;
    }
}

// A span over all threads of the block.
__device__ __forceinline__ Span get_block_span(i64 start, i32 degree) {
    return {0, (i32)threadIdx.x, (i32)blockDim.x, degree, start};
}

// Calls add(key, partial sum) so that the calls add up to the sum of get_value(index) for each of
// keys[index]. Summing within each block first keeps frequent keys from serializing on one global address.
template <class GetValue, class Add>
__device__ __forceinline__ void sum_by_key(i32 count, const i32* keys, GetValue get_value, Add add) {
    const i32 range_size = (count + team.block_count - 1) / team.block_count;
    const i32 end = min((team.rank + 1) * range_size, count);
    for (i32 first = team.rank * range_size; first < end; first += get_chunk_capacity()) {
        const Span span = get_block_span(first, end - first);
        Arcs items;
        items.load(span, keys, nullptr);
        FOR_EACH_ARC(index)
            if (items.keys[index] != NONE)
                items.weights[index] = (Weight)get_value(first + threadIdx.x + index * blockDim.x);
        __syncthreads();
        merge_equal_keys(span, items);
        FOR_EACH_ARC(index)
            if (items.keys[index] != NONE) add(items.keys[index], items.weights[index]);
    }
    __syncthreads();
}
