// Reductions and prefix sums within a thread block. blockDim.x is any power of two from 32 up.
#pragma once
#include "common.cuh"

__device__ __forceinline__ i32 get_lane() { return threadIdx.x % 32; }

template <class T>
__device__ __forceinline__ T sum_over_warp(T value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 4) return __reduce_add_sync(ALL_LANES, value);
    else
#endif
        for (int distance = 16; distance > 0; distance /= 2)
            value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// Adds each lane's amount to totals[index], with one atomic if the whole warp has the same index.
__device__ __forceinline__ void warp_add(i64* totals, i64 index, i64 amount) {
    if (__all_sync(ALL_LANES, index == __shfl_sync(ALL_LANES, index, 0))) {
        amount = sum_over_warp(amount);
        if (get_lane() != 0) return;
    }
    if (amount != 0) atomic_add(totals + index, amount);
}

// `before` is the sum over the lower threads, warps or blocks.
template <class T>
struct Prefix {
    T before, total;
};

template <class T>
__device__ __forceinline__ Prefix<T> scan_warp_totals(T warp_total) {
    __shared__ T warp_totals[32];
    if (blockDim.x == 32) return {0, warp_total};
    const i32 warp = threadIdx.x / 32, lane = get_lane();
    if (lane == 0) warp_totals[warp] = warp_total;
    __syncthreads();
    const T value = lane < blockDim.x / 32 ? warp_totals[lane] : 0;
    __syncthreads();
    return {sum_over_warp<T>(lane < warp ? value : 0), sum_over_warp(value)};
}

template <class T>
__device__ __forceinline__ T sum_over_block(T value) {
    return scan_warp_totals(sum_over_warp(value)).total;
}

// The sum over this lane and the lower ones.
template <class T>
__device__ __forceinline__ T scan_warp(T value) {
    for (int distance = 1; distance < 32; distance *= 2) {
        const T lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (get_lane() >= distance) value += lower;
    }
    return value;
}

template <class T>
__device__ __forceinline__ Prefix<T> scan_block(T value) {
    const T inclusive = scan_warp(value);
    const Prefix<T> warps = scan_warp_totals(__shfl_sync(ALL_LANES, inclusive, 31));
    return {warps.before + inclusive - value, warps.total};
}

// Runs `update` on one thread, between two barriers. This is how a block changes its shared state.
template <class Update>
__device__ __forceinline__ void update_shared(Update update) {
    __syncthreads();
    if (threadIdx.x == 0) update();
    __syncthreads();
}
