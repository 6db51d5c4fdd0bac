// Counter-based random numbers for the samplers.
#pragma once
#include "common.cuh"

constexpr u64 STATE_INCREMENT = 0x9E3779B97F4A7C15ull;
constexpr double UNIT_SCALE = 1.0 / 9007199254740992.0;  // 2^-53

// The output function of SplitMix64, whose state advances by STATE_INCREMENT.
__device__ __forceinline__ u64 mix64(u64 x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBull;
    return x ^ (x >> 31);
}

__device__ __forceinline__ u64 seed_stream(i64 key, i64 index) {
    return mix64(mix64((u64)key + STATE_INCREMENT) + (u64)index * STATE_INCREMENT);
}

// Uniform in [0, 1).
__device__ __forceinline__ double draw_uniform(u64 state) { return (i64)(mix64(state) >> 11) * UNIT_SCALE; }

__device__ __forceinline__ i64 draw_below(u64 state, i64 bound) { return (i64)(draw_uniform(state) * bound); }

// Exponential with mean 1. The logarithm is a series that rounds identically on every device.
__device__ __forceinline__ double draw_exponential(u64 state) {
    const i64 bits = __double_as_longlong(1.0 - draw_uniform(state));
    const i64 exponent = (bits - 0x3FE6A09E667F3BCDll) >> 52;  // leaves a mantissa from sqrt(1/2) to sqrt(2)
    const double mantissa = __longlong_as_double(bits - exponent * (1ll << 52));
    const double s = (mantissa - 1.0) / (mantissa + 1.0);
    const double s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    const double low = (2.0 + s2 * (2.0 / 3.0)) + s4 * (2.0 / 5.0 + s2 * (2.0 / 7.0));
    const double high = (2.0 / 9.0 + s2 * (2.0 / 11.0)) + s4 * (2.0 / 13.0 + s2 * (2.0 / 15.0));
    return -(exponent * 0.6931471805599453 + s * (low + s8 * (high + s8 * (2.0 / 17.0))));
}
