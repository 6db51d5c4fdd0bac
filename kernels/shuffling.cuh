// Seeded permutations with random access. CPU implementation: gpucd/_backend/cpu/shuffling.py.
#pragma once
#include "common.cuh"

constexpr u32 GOLDEN_STRIDE = 0x9e3779b9u;

// Uniform in [0, bound).
__device__ __forceinline__ u32 hash_to_range(u32 key, u32 counter, u32 bound) {
    return __umulhi(mix(key + counter * GOLDEN_STRIDE), bound);
}

// A Feistel network on a grid of slightly more than `count` cells, with cycle walking.
struct Permutation {
    u32 count;
    u32 row_count;
    u32 column_count;
    u32 round_count;

    __device__ u32 permute(u32 index, u32 seed) const {
        do {
            u32 row = index / column_count, column = index - row * column_count;
            for (u32 round = 0; round < round_count; ++round) {
                const u32 key = mix(seed + round * GOLDEN_STRIDE);
                row += hash_to_range(key, 2 * column, row_count);
                if (row >= row_count) row -= row_count;
                column += hash_to_range(key, 2 * row + 1, column_count);
                if (column >= column_count) column -= column_count;
            }
            index = row * column_count + column;
        } while (index >= count);
        return index;
    }
};
