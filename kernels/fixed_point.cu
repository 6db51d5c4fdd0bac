// Fixed-point weights and exact sums of squares. CPU implementation: gpucd/_backend/cpu/fixed_point.py.
#include "block.cuh"
#include "ranges.cuh"

#ifndef Weight
#define Weight int
#endif

// flags[0] is the bitwise OR of all results, and flags[1] is set if any was rounded.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    quantize(Ranges rows, const double* values, double factor, double second_factor, Weight* integers,
             i64* row_sums, u64* flags) {
    i64 bits = 0;
    bool is_rounded = false;
    for_each_item(rows, [&](i64 row, i64 index, bool valid) {
        const double scaled = values[index] * factor * second_factor;
        const i64 integer = max((i64)(scaled + (scaled < 0x1p52 ? 0.5 : 0.0)), (i64)(values[index] > 0));
        bits |= integer;
        is_rounded |= (double)integer != scaled;
        if (valid && integers) integers[index] = (Weight)integer;
        warp_add(row_sums, row, valid ? integer : 0);
    });
    for (int distance = 16; distance > 0; distance /= 2) bits |= __shfl_xor_sync(ALL_LANES, bits, distance);
    is_rounded = __any_sync(ALL_LANES, is_rounded);
    if (get_lane() == 0) {
        atomicOr(flags, (u64)bits);
        if (is_rounded) atomicOr(flags + 1, 1ull);
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    sum_squares(Ranges ranges, const i64* values, i64* limbs) {
    constexpr i64 LOW31 = 0x7fffffff;
    for_each_item(ranges, [&](i64 range, i64 index, bool valid) {
        const i64 value = valid ? values[index] : 0, high = value >> 31, low = value & LOW31;
        warp_add(limbs, 4 * range, high * high);
        warp_add(limbs, 4 * range + 1, high * low);
        warp_add(limbs, 4 * range + 2, low * low >> 31);
        warp_add(limbs, 4 * range + 3, low * low & LOW31);
    });
}
