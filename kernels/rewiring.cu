// Degree-preserving edge swaps. CPU implementation: gpucd/_backend/cpu/rewiring.py.
//
// The CPU processes a round's pairs sequentially; here they run in parallel, with the same result. A pair may
// create an edge if its owner, if any, is an earlier pair that has swapped, and no earlier pair has created
// it. Each pass resolves the pairs for which that is known, which always include the first pending one.
#include "ranges.cuh"
#include "shuffling.cuh"

constexpr u8 PENDING = 0, SWAPPED = 1, REJECTED = 2;
constexpr u64 CREATED = ~0ull;

__device__ __forceinline__ u64 encode_edge(u32 u, u32 v) { return (u64)min(u, v) << 32 | max(u, v); }

struct Swap {
    i64* edges[2];
    u64 new_edges[2];
};

// Every array has a section per graph copy. The per-slot arrays and `states` are zero when a round starts.
struct SwapRound {
    i64 copy_count;
    i64 edge_count;
    i64 split;  // the index of the first oriented edge
    i64 pair_count;  // of both segments; a segment's odd edge pairs with itself, and is rejected
    i64 slot_count;  // of a hash table that holds the old edges and the proposed ones
    u32 index;
    const i64* seeds;
    i64* edges;
    u64* keys;  // per slot: an edge, with the smaller endpoint first
    i32* owners;  // per slot: the index of the pair that has this edge, plus one
    u64* claims;  // per slot: the first pair that claims it in the latest pass, or CREATED
    i64* target_slots;  // per pair: the slots of its two new edges
    u8* states;  // per pair

    // The edges of a pair are equidistant from a random pivot in their segment.
    __device__ Swap propose_swap(i64 copy, i64 pair) const {
        const bool is_oriented = pair >= (split + 1) / 2;
        if (is_oriented) pair -= (split + 1) / 2;
        const i64 count = is_oriented ? edge_count - split : split;
        i64* segment = edges + copy * edge_count + (is_oriented ? split : 0);
        const u32 key = mix(mix((u32)seeds[copy]) + index * GOLDEN_STRIDE + is_oriented);
        const i64 pivot = hash_to_range(key, 0, (u32)count);
        i64* first = segment + (pivot + pair < count ? pivot + pair : pivot + pair - count);
        i64* second = segment + (pivot > pair ? pivot - 1 - pair : pivot - 1 - pair + count);
        const u64 edge_1 = *first, edge_2 = *second;
        const u32 flips = hash_to_range(key, (u32)pair + 1, 4);
        if (is_oriented) {
            const u64 mask = flips == 0 ? 0 : flips == 1 ? ~0xffffffffull : 0xffffffffull;
            const u64 difference = (edge_1 ^ edge_2) & mask;
            return {{first, second}, {edge_1 ^ difference, edge_2 ^ difference}};
        }
        const u32 shift_1 = 32 * (flips & 1), shift_2 = 16 * (flips & 2);
        const u32 a = (u32)(edge_1 >> shift_1), b = (u32)(edge_1 >> (32 - shift_1));
        const u32 c = (u32)(edge_2 >> shift_2), d = (u32)(edge_2 >> (32 - shift_2));
        return {{first, second}, {encode_edge(a, d), encode_edge(c, b)}};
    }

    __device__ i64 insert_edge(i64 copy, u64 edge) const {
        edge = encode_edge((u32)edge, (u32)(edge >> 32));
        u64* table = keys + copy * slot_count;
        i64 slot = (i64)__umul64hi((edge ^ (edge >> 29)) * 0x61c8864680b583ebull, (u64)slot_count);
        for (;; slot = slot + 1 < slot_count ? slot + 1 : 0) {
            const u64 stored_key = atomicCAS(table + slot, 0ull, edge);
            if (stored_key == 0 || stored_key == edge) return copy * slot_count + slot;
        }
    }

    // Whether the slot's old edge is removed before `pair` runs: SWAPPED if so, PENDING if not yet known.
    __device__ u8 get_owner_state(i64 copy, i64 pair, i64 slot) const {
        const i64 owner = owners[slot] - 1;
        return owner < 0       ? SWAPPED
               : owner >= pair ? REJECTED
                               : load_relaxed(states + copy * pair_count + owner);
    }
};

__device__ __forceinline__ u64 encode_claim(u32 pass, i64 pair) { return (u64)pass << 32 | ~(u32)pair; }

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    shuffle_edges(const i64* input_edges, const i64* seeds, i64 copy_count, Permutation order, i64 stride,
                  i64* edges) {
    for (i64 item = get_thread_index(); item < copy_count * order.count; item += get_thread_count())
        edges[item / order.count * stride + item % order.count] =
            input_edges[order.permute((u32)(item % order.count), (u32)seeds[item / order.count])];
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) propose_swaps(SwapRound round) {
    for (i64 item = get_thread_index(); item < round.copy_count * round.pair_count;
         item += get_thread_count()) {
        const i64 copy = item / round.pair_count, pair = item % round.pair_count;
        const Swap swap = round.propose_swap(copy, pair);
        bool has_loop = false;
        for (int side = 0; side < 2; ++side) {
            round.owners[round.insert_edge(copy, *swap.edges[side])] = (i32)pair + 1;
            has_loop |= (u32)swap.new_edges[side] == swap.new_edges[side] >> 32;
        }
        if (has_loop) round.states[item] = REJECTED;
        else
            for (int side = 0; side < 2; ++side)
                round.target_slots[2 * item + side] = round.insert_edge(copy, swap.new_edges[side]);
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) claim_edges(SwapRound round, u32 pass) {
    for (i64 item = get_thread_index(); item < round.copy_count * round.pair_count;
         item += get_thread_count()) {
        if (load_relaxed(round.states + item) != PENDING) continue;
        const i64 copy = item / round.pair_count, pair = item % round.pair_count;
        const i64* target_slots = round.target_slots + 2 * item;
        bool is_rejected = false;
        for (int side = 0; side < 2; ++side)
            is_rejected |= round.get_owner_state(copy, pair, target_slots[side]) == REJECTED ||
                           load_relaxed(round.claims + target_slots[side]) == CREATED;
        if (is_rejected) store_relaxed(round.states + item, REJECTED);
        else
            for (int side = 0; side < 2; ++side)
                atomicMax(round.claims + target_slots[side], encode_claim(pass, pair));
    }
}

// Sets *last_incomplete_pass to `pass` if any pair remains pending.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    commit_swaps(SwapRound round, u32 pass, u32* last_incomplete_pass) {
    for (i64 item = get_thread_index(); item < round.copy_count * round.pair_count;
         item += get_thread_count()) {
        if (load_relaxed(round.states + item) != PENDING) continue;
        const i64 copy = item / round.pair_count, pair = item % round.pair_count;
        const i64* target_slots = round.target_slots + 2 * item;
        bool is_ready = true;
        for (int side = 0; side < 2; ++side)
            is_ready &= round.get_owner_state(copy, pair, target_slots[side]) == SWAPPED &&
                        load_relaxed(round.claims + target_slots[side]) == encode_claim(pass, pair);
        if (!is_ready) {
            store_relaxed(last_incomplete_pass, pass);
            continue;
        }
        const Swap swap = round.propose_swap(copy, pair);
        for (int side = 0; side < 2; ++side) {
            store_relaxed(round.claims + target_slots[side], CREATED);
            *swap.edges[side] = (i64)swap.new_edges[side];
        }
        store_relaxed(round.states + item, SWAPPED);
    }
}
