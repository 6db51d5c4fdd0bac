// Replacements for CuPy operations; see gpucd/_backend/protocol/arrays.py.
#include "ranges.cuh"

template <class T>
__device__ __forceinline__ void repeat_values(Ranges ranges, const T* values, T* repeated) {
    for_each_item(ranges, [&](i64 range, i64 item, bool valid) {
        if (valid) repeated[item] = values[range];
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    repeat_uint8(Ranges ranges, const u8* values, u8* repeated) {
    repeat_values(ranges, values, repeated);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    repeat_uint32(Ranges ranges, const u32* values, u32* repeated) {
    repeat_values(ranges, values, repeated);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    repeat_uint64(Ranges ranges, const u64* values, u64* repeated) {
    repeat_values(ranges, values, repeated);
}

// CuPy compiles with -ftz=true, so its cast to double turns a subnormal float32 into zero.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    restore_subnormals(const u32* float_bits, i64 count, double* widened) {
    constexpr u32 SIGN = 0x80000000u, EXPONENT = 0x7f800000u, MANTISSA = 0x007fffffu;
    for (i64 index = get_thread_index(); index < count; index += get_thread_count()) {
        const u32 bits = float_bits[index];
        if (bits & EXPONENT) continue;
        widened[index] = (double)(bits & MANTISSA) * (bits & SIGN ? -0x1p-149 : 0x1p-149);
    }
}
