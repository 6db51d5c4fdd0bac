// Stub matching and rewiring.

#include "adjacency.cuh"
#include "randomness.cuh"

extern "C" __global__ void add_pairs(const i32* __restrict__ endpoints, i64 pair_count, i32 vertex_count,
                                     i64* __restrict__ cursors, i32* __restrict__ indices) {
    for (i64 pair = get_thread_index(); pair < pair_count; pair += get_thread_count()) {
        const i32 u = endpoints[2 * pair], v = endpoints[2 * pair + 1],
                  first = u / vertex_count * vertex_count;
        if (u >= 0 && u != v) add_edge(cursors + first, indices, u - first, v - first);
    }
}

// One Feistel round: `value` plus a hash of `other_half`, modulo `side_length`.
__device__ __forceinline__ u32 apply_feistel_round(u32 value, u32 other_half, u32 key, u32 side_length) {
    u32 x = (other_half ^ key) * 0x21F0AAADu;
    x = (x ^ (x >> 15)) * 0x735A2D97u;
    x = (x ^ (x >> 15)) * 0x9E3779B1u;
    const u32 total = value + __umulhi(x, side_length);
    return min(total, total - side_length);
}

// A keyed permutation of [0, size): a Feistel network on a square grid, with cycle walking.
// Small grids need more rounds to approach uniformity.
__device__ i64 permute_index(i64 index, i64 size, i64 key) {
    const i64 side_length = (i64)sqrt(size - 1.0) + 1;
    u32 row = (u32)(index / side_length), column = (u32)(index % side_length);
    do {
        for (i32 round = 0; round < (side_length < 16 ? 12 : 4); ++round) {
            const u64 round_keys = seed_stream(key, round);
            row = apply_feistel_round(row, column, (u32)round_keys, (u32)side_length);
            column = apply_feistel_round(column, row, (u32)(round_keys >> 32), (u32)side_length);
        }
    } while (row * side_length + column >= size);
    return row * side_length + column;
}

extern "C" __global__ void match_stubs(const i32* __restrict__ owners, Ranges stubs, Ranges pairs,
                                       const i64* __restrict__ keys, i32* __restrict__ endpoints) {
    for_each_item(pairs, [&](i64 group, i64 pair, bool valid) {
        for (i32 end = 0; valid && end < 2; ++end) {
            const i64 stub =
                permute_index(2 * (pair - pairs.offsets[group]) + end, stubs.size(group), keys[group]);
            endpoints[2 * pair + end] = owners[stubs.offsets[group] + stub];
        }
    });
}

// The valid pairs of one group, in a hash set with linear probing. Zero marks an empty slot.
struct PairSet {
    i64* table;
    i64 capacity;
    const i32* labels;

    __device__ static i64 encode_pair(i32 u, i32 v) { return (i64)min(u, v) << 32 | max(u, v); }

    __device__ i64 get_next_slot(i64 slot) const { return slot + 1 < capacity ? slot + 1 : 0; }

    // The slot of `key`, or else the empty slot where it would be inserted.
    __device__ i64 find_slot(i64 key) const {
        i64 slot = (i64)__umul64hi((u64)key * STATE_INCREMENT, (u64)capacity);
        while (table[slot] != 0 && table[slot] != key) slot = get_next_slot(slot);
        return slot;
    }

    // Inserts the pair and returns true, unless it is invalid or already present.
    __device__ bool try_insert(i32 u, i32 v) const {
        if (u == v || (labels && labels[u] == labels[v])) return false;
        const i64 slot = find_slot(encode_pair(u, v));
        const bool is_new = table[slot] == 0;
        table[slot] = encode_pair(u, v);
        return is_new;
    }

    // Clears the pair's slot, and reinserts the rest of its probe sequence.
    __device__ void remove(i32 u, i32 v) const {
        i64 slot = find_slot(encode_pair(u, v));
        table[slot] = 0;
        for (slot = get_next_slot(slot); table[slot] != 0; slot = get_next_slot(slot)) {
            const i64 key = table[slot];
            table[slot] = 0;
            table[find_slot(key)] = key;
        }
    }
};

// One thread per group. An invalid pair swaps endpoints with random other pairs until it is valid.
// `tables` must be zeroed, and `labels` may be null.
extern "C" __global__ void rewire_invalid_edges(i32* __restrict__ all_endpoints, Ranges groups,
                                                const i64* __restrict__ keys, const i32* __restrict__ labels,
                                                i64* __restrict__ tables, i64 slots_per_pair,
                                                i32 max_attempts) {
    for (i64 group = get_thread_index(); group < groups.count; group += get_thread_count()) {
        i32* endpoints = all_endpoints + 2 * groups.offsets[group];
        const i64 pair_count = groups.size(group);
        const PairSet valid_pairs{tables + slots_per_pair * groups.offsets[group],
                                  slots_per_pair * pair_count, labels};
        u64 state = seed_stream(keys[group], -1);
        for (i64 pair = 0; pair < pair_count; ++pair)
            if (!valid_pairs.try_insert(endpoints[2 * pair], endpoints[2 * pair + 1]))
                endpoints[2 * pair] = ~endpoints[2 * pair];
        for (i64 pair = 0; pair < pair_count; ++pair) {
            if (endpoints[2 * pair] >= 0) continue;
            i32 u = ~endpoints[2 * pair], v = endpoints[2 * pair + 1];
            bool is_valid = valid_pairs.try_insert(u, v);
            for (i32 attempt = 0; attempt < max_attempts && !is_valid; ++attempt) {
                const i64 end = draw_below(state += STATE_INCREMENT, 2 * pair_count), other = end >> 1;
                const i32 swapped = v, head = endpoints[2 * other], tail = endpoints[2 * other + 1];
                v = u;
                u = swapped;
                const i32 first = head >= 0 ? head : ~head;
                const i32 x = end & 1 ? tail : first, y = end & 1 ? first : tail;
                if (other == pair || !valid_pairs.try_insert(u, x)) continue;
                if (head >= 0) valid_pairs.remove(x, y);
                endpoints[2 * other] = u;
                endpoints[2 * other + 1] = x;
                u = y;
                is_valid = valid_pairs.try_insert(u, v);
            }
            endpoints[2 * pair] = is_valid ? u : ~u;
            endpoints[2 * pair + 1] = v;
        }
    }
}

// One thread per graph and residue class modulo `stride` runs a Fisher-Yates shuffle bounded by `limits`.
extern "C" __global__ void assign_vertices(const i64* __restrict__ limits, i64 vertex_count,
                                           const i64* __restrict__ keys, i64 graph_count, i64 stride,
                                           i32* __restrict__ all_assignments) {
    for (i64 item = get_thread_index(); item < graph_count * stride; item += get_thread_count()) {
        const i64 graph = item / stride, residue = item % stride;
        i32* assignments = all_assignments + graph * vertex_count;
        u64 state = seed_stream(keys[graph], residue);
        for (i64 i = residue; i < vertex_count; i += stride) assignments[i] = (i32)i;
        for (i64 i = residue; i < vertex_count; i += stride) {
            const i64 j =
                i + stride * draw_below(state += STATE_INCREMENT, (limits[i] - i + stride - 1) / stride);
            const i32 previous = assignments[i];
            assignments[i] = assignments[j];
            assignments[j] = previous;
        }
    }
}
