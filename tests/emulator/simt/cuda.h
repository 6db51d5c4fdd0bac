// The subset of CUDA C++ that kernels may use, implemented for g++. Force-included before a .cu file.
#pragma once

#include "abi.h"

#define __global__
#define __device__
#define __host__
#define __constant__ const
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// The runtime swaps the contents when it switches blocks. The alignment leaves a gap after every variable.
#define __shared__ static __attribute__((used, aligned(65536)))
// build.py rewrites `extern __shared__ T name[];` to a pointer with this value.
#define SIMT_DYNAMIC_SHARED (simt::simt_dynamic_shared + simt::dynamic_shared_guard)

// Each fiber sees constant values, and g++ does not instrument reads of constants.
extern "C" const simt::Dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

#define SIMT_LINE int line = __builtin_LINE()

inline void __syncthreads(SIMT_LINE) { simt::simt_barrier(0, line); }
inline int __syncthreads_count(int predicate, SIMT_LINE) { return simt::simt_barrier(predicate, line); }
inline int __syncthreads_or(int predicate, SIMT_LINE) { return simt::simt_barrier(predicate, line) != 0; }
inline int __syncthreads_and(int predicate, SIMT_LINE) { return simt::simt_barrier(!predicate, line) == 0; }
inline void __threadfence() { simt::simt_fence(); }
inline void __threadfence_block() { asm volatile("" ::: "memory"); }
inline long long clock64() { return simt::simt_clock(); }
[[noreturn]] inline void __trap(SIMT_LINE, const char* file = __builtin_FILE()) {
    simt::simt_fault("trap at %s:%d", file, line);
}

inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

namespace simt {

template <class T>
Word to_word(T value) {
    return Word(value);
}
inline Word to_word(double value) { return __double_as_longlong(value); }
template <class T>
T from_word(Word word) {
    return T(word);
}
template <>
inline double from_word<double>(Word word) {
    return __longlong_as_double(word);
}

inline int get_lane(int width) { return threadIdx.x & (width - 1); }

// Reads lane `source` of the caller's group of `width` lanes, or the caller's value if that is out of range.
template <class T>
T shuffle(unsigned mask, T value, long long source, int width, int line, bool allow_earlier_group = false) {
    if (width < 1 || width > 32 || (width & (width - 1)))
        simt_fault("bad shuffle width %d, line %d", width, line);
    int lane = get_lane(32);
    bool exists = source < width && (source >= 0 || allow_earlier_group);
    int source_lane = exists ? lane - get_lane(width) + int(source) : lane;
    return from_word<T>(simt_warp(WarpOp::shuffle, mask, to_word(value), source_lane, line));
}

// Unlike the other shuffles, xor can read from an earlier group.
template <class T>
T shuffle_xor(unsigned mask, T value, int lane_mask, int width, int line) {
    int group_start = get_lane(32) - get_lane(width);
    return shuffle(mask, value, (get_lane(32) ^ (lane_mask & 31)) - group_start, width, line, true);
}

}  // namespace simt

inline void __syncwarp(unsigned mask = ~0u, SIMT_LINE) {
    simt::simt_warp(simt::WarpOp::sync, mask, 0, 0, line);
}
inline unsigned __ballot_sync(unsigned mask, int predicate, SIMT_LINE) {
    return simt::simt_warp(simt::WarpOp::ballot, mask, predicate != 0, 0, line);
}
inline int __any_sync(unsigned mask, int predicate, SIMT_LINE) {
    return __ballot_sync(mask, predicate, line) != 0;
}
inline int __all_sync(unsigned mask, int predicate, SIMT_LINE) {
    return __ballot_sync(mask, !predicate, line) == 0;
}

#define SIMT_WARP_FUNCTIONS(T)                                                                     \
    inline T __shfl_sync(unsigned mask, T value, int source, int width = 32, SIMT_LINE) {          \
        return simt::shuffle(mask, value, source & (width - 1), width, line);                      \
    }                                                                                              \
    inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, SIMT_LINE) {   \
        return simt::shuffle(mask, value, simt::get_lane(width) - int(delta & 31), width, line);   \
    }                                                                                              \
    inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, SIMT_LINE) { \
        return simt::shuffle(mask, value, simt::get_lane(width) + int(delta & 31), width, line);   \
    }                                                                                              \
    inline T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = 32, SIMT_LINE) {   \
        return simt::shuffle_xor(mask, value, lane_mask, width, line);                             \
    }                                                                                              \
    inline unsigned __match_any_sync(unsigned mask, T value, SIMT_LINE) {                          \
        return simt::simt_warp(simt::WarpOp::match, mask, simt::to_word(value), 0, line);          \
    }                                                                                              \
    inline T min(T a, T b) { return b < a ? b : a; }                                               \
    inline T max(T a, T b) { return a < b ? b : a; }
SIMT_WARP_FUNCTIONS(int)
SIMT_WARP_FUNCTIONS(unsigned)
SIMT_WARP_FUNCTIONS(long long)
SIMT_WARP_FUNCTIONS(unsigned long long)
SIMT_WARP_FUNCTIONS(double)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return simt::Word(a) * b >> 32; }
inline unsigned long long __umul64hi(simt::Word a, simt::Word b) { return (unsigned __int128)a * b >> 64; }
inline unsigned __brev(unsigned x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}

// Cache hints do not affect ordering, so these are plain accesses.
template <class T>
T __ldg(const T* address) {
    return *address;
}
template <class T>
T __ldcs(const T* address) {
    return *address;
}
template <class T>
T __ldcg(const T* address) {
    return *address;
}
template <class T>
void __stcs(T* address, decltype(T()) value) {
    *address = value;
}

// Only functions that round identically on every device.
extern "C" {
double fabs(double);
double sqrt(double);
double floor(double);
double ceil(double);
double rint(double);
double ldexp(double, int);
float fmaf(float, float, float);
float fminf(float, float);
float fmaxf(float, float);
}

// Not instrumented, so that the runtime records one atomic access instead of a read and a write.
#define SIMT_UNCHECKED __attribute__((no_sanitize("thread", "undefined"), noipa))
#define SIMT_ATOMIC(name, T, result, ...)                                   \
    SIMT_UNCHECKED inline T name(T* address, ##__VA_ARGS__, T value) {      \
        simt::simt_atomic(address, sizeof(T), __builtin_return_address(0)); \
        T old = *address;                                                   \
        *address = result;                                                  \
        return old;                                                         \
    }
#define SIMT_ORDER_ATOMICS(T)                            \
    SIMT_ATOMIC(atomicMin, T, value < old ? value : old) \
    SIMT_ATOMIC(atomicMax, T, value > old ? value : old) \
    SIMT_ATOMIC(atomicOr, T, old | value)                \
    SIMT_ATOMIC(atomicAnd, T, old& value)
#define SIMT_INTEGER_ATOMICS(T)                             \
    SIMT_ORDER_ATOMICS(T)                                   \
    SIMT_ATOMIC(atomicAdd, T, (T)(simt::Word(old) + value)) \
    SIMT_ATOMIC(atomicExch, T, value)                       \
    SIMT_ATOMIC(atomicCAS, T, old == expected ? value : old, T expected)
SIMT_INTEGER_ATOMICS(int)
SIMT_INTEGER_ATOMICS(unsigned)
SIMT_INTEGER_ATOMICS(unsigned long long)
SIMT_ORDER_ATOMICS(long long)
SIMT_ATOMIC(atomicSub, int, int(simt::Word(old) - value))
SIMT_ATOMIC(atomicSub, unsigned, old - value)
SIMT_ATOMIC(atomicAdd, double, old + value)
