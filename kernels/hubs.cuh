// Hubs are the rows that exceed the capacity of a chunk. Each is cut into segments of that capacity, and has
// a hash table in global memory, so that the whole team works on a row of any length.
#pragma once
#include "jobs.cuh"

struct Segment {
    i32 vertex;
    i32 index, count;  // among the hub's segments, which are adjacent
    u32 slot_count;
    i64 first_slot;
    // These hold for the whole hub, in its first segment.
    i64 best_choice;
    Weight internal_weight, external_weight;
    i32 key_count;
};

struct Hubs {
    i32 segment_count;
    Segment* segments;
    i32* keys;
    Weight* sums;
};

__shared__ Hubs hubs;

__device__ __forceinline__ Segment& get_first_segment(Segment& segment) { return (&segment)[-segment.index]; }

__device__ __forceinline__ RatingMap get_hub_map(const Segment& segment) {
    return {hubs.keys + segment.first_slot, hubs.sums + segment.first_slot, segment.slot_count};
}

// Sets `hubs` for the rows of `level`, whose keys have at most level.vertex_count distinct values.
// No row is longer than `degree_bound`.
__device__ __noinline__ void find_hubs(i64 degree_bound) {
    constexpr int SEGMENT_BITS =
        27;  // one prefix sum counts the segments in its low bits, and the slots above
    constexpr i64 SEGMENT_MASK = (1 << SEGMENT_BITS) - 1;
    const auto get_size = [](i32 v) -> i64 {
        const i64 degree = level.ends[v] - level.starts[v], key_count = min(degree, (i64)level.vertex_count);
        if (degree <= get_chunk_capacity()) return 0;
        return (key_count + key_count / 2 + 1) << SEGMENT_BITS |
               ((degree - 1) >> (__ffs(get_chunk_capacity()) - 1)) + 1;
    };
    const Prefix<i64> sizes = degree_bound > get_chunk_capacity()
                                  ? sum_block_ranges(level.vertex_count, get_size)
                                  : Prefix<i64>{0, 0};
    const i64 slot_count = sizes.total >> SEGMENT_BITS;
    update_shared([&] {
        hubs.segment_count = (i32)(sizes.total & SEGMENT_MASK);
        if (hubs.segment_count == 0) return;
        hubs.segments = allocate<Segment>(hubs.segment_count);
        hubs.keys = allocate<i32>(slot_count);
        hubs.sums = allocate<Weight>(slot_count);
    });
    if (hubs.segment_count == 0 || out_of_memory) return;
    for_each_prefix(level.vertex_count, sizes.before, get_size, [](i32 v, i64 size, i64 before) {
        const i32 count = (i32)(size & SEGMENT_MASK);
        Segment* segments = hubs.segments + (before & SEGMENT_MASK);
        for (i32 index = 0; index < count; ++index)
            segments[index] = {v, index, count, (u32)(size >> SEGMENT_BITS), before >> SEGMENT_BITS, 0,
                               0, 0,     0};
    });
    const RatingMap all_slots{hubs.keys, hubs.sums, 0};
    for_each_index(slot_count, [&](i64 slot) { all_slots.clear(slot); });
    sync_team();
}

// Calls body(segment) in a whole block, for each segment.
template <class Body>
__device__ __forceinline__ void for_each_segment(Body body) {
    for (i32 index = team.rank; index < hubs.segment_count; index += team.block_count)
        body(hubs.segments[index]);
}

__device__ __forceinline__ Span get_segment_span(const Segment& segment) {
    const i64 start = level.starts[segment.vertex] + (i64)segment.index * get_chunk_capacity();
    return get_block_span(start, (i32)min(level.ends[segment.vertex] - start, (i64)get_chunk_capacity()));
}

// Adds the block's arcs to the hub's table, and returns how many keys this thread inserted.
__device__ __forceinline__ i32 insert_segment(const Segment& segment, Arcs& arcs) {
    __syncthreads();
    merge_equal_keys(get_block_span(0, 0), arcs);
    const RatingMap map = get_hub_map(segment);
    i32 inserted_count = 0;
    FOR_EACH_ARC(index)
        if (arcs.keys[index] != NONE)
            inserted_count += map.add(arcs.keys[index], arcs.weights[index]) != NONE;
    return inserted_count;
}

// Empties the segment's part of the hub's table. Calls body(span, arcs) in the whole block with its entries.
template <class Body>
__device__ __forceinline__ void drain_segment(const Segment& segment, Body body) {
    const RatingMap map = get_hub_map(segment);
    const u32 size = (map.slot_count - 1) / segment.count + 1,
              end = min((segment.index + 1) * size, map.slot_count);
    for (u32 first = segment.index * size; first < end; first += get_chunk_capacity()) {
        const Span span = get_block_span(first, end - first);
        Arcs entries;
        entries.load(span, map.keys, map.sums);
        FOR_EACH_ARC(index)
            if (entries.keys[index] != NONE) map.clear(first + threadIdx.x + index * blockDim.x);
        body(span, entries);
    }
}
