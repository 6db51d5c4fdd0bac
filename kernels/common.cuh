// Integer aliases, thread indexing, binary search, atomics and the hash function for random choices.
#pragma once

typedef unsigned char u8;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

constexpr u32 ALL_LANES = 0xffffffffu;

__device__ __forceinline__ i64 get_thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ i64 get_thread_count() { return (i64)gridDim.x * blockDim.x; }

// The first index in [begin, end) whose element is at least `value`, or `end`.
template <class T, class Value>
__device__ __forceinline__ i64 find_lower_bound(const T* sorted, i64 begin, i64 end, Value value) {
    while (begin < end) {
        const i64 middle = (begin + end) / 2;
        if (sorted[middle] < value) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

// A bijective 32-bit hash.
__device__ __forceinline__ u32 mix(u32 x) {
    x = (x ^ (x >> 16)) * 0x21f0aaadu;
    x = (x ^ (x >> 15)) * 0x735a2d97u;
    return x ^ (x >> 15);
}

// CUDA adds 64-bit integers only as unsigned ones; in two's complement that is the same.
__device__ __forceinline__ i64 atomic_add(i64* total, i64 amount) {
    return (i64)atomicAdd((u64*)total, (u64)amount);
}

__device__ __forceinline__ i32 atomic_add(i32* total, i32 amount) { return atomicAdd(total, amount); }

// A store or load that intentionally races with those of other threads.
template <class T>
__device__ __forceinline__ void store_relaxed(T* address, T value) {
    *(volatile T*)address = value;
}

template <class T>
__device__ __forceinline__ T load_relaxed(const T* address) {
    return *(const volatile T*)address;
}
