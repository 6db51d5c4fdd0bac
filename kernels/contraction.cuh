// Contracts clusters into the vertices of a coarser level, as gpucd/_engine/cpu/contraction.py does.
//
// The arcs between clusters are first copied into one unmerged row per cluster. Those rows then go through
// the hash tables that moves use, so that only a hub's arcs need atomics in global memory.
#pragma once
#include "hubs.cuh"

struct Contraction {
    Level coarse;  // its rows are unmerged until merge_rows has run
    Workspace workspace;  // as it was before the temporary arrays were allocated
    i32* neighbors;  // of the merged rows
    Weight* weights;
    i64* merged_count;
    i64 chunk_start;
};

__shared__ Contraction contraction;

// Stores the arcs that have a key. `reserve(count)` returns the start of `count` elements for a row's threads
// in this warp, whose arcs are interleaved so that the stores coalesce. Whole warps call this.
template <class Reserve>
__device__ __forceinline__ void write_arcs(const Span& span, const Arcs& arcs, i32* neighbors,
                                           Weight* weights, Reserve reserve) {
    const u32 row_lanes = span.get_lane_mask();
    i32 count = 0;
    FOR_EACH_ARC(index) count += __popc(__ballot_sync(ALL_LANES, arcs.keys[index] != NONE) & row_lanes);
    i64 start = span.is_first_lane() && count ? reserve(count) : 0;
    start = __shfl_sync(ALL_LANES, start, span.get_first_lane());
    neighbors += start, weights += start;
    i32 offset = 0;
    FOR_EACH_ARC(index) {
        const u32 writers = __ballot_sync(ALL_LANES, arcs.keys[index] != NONE) & row_lanes;
        if (arcs.keys[index] != NONE) {
            const i32 arc = offset + __popc(writers & ((1u << get_lane()) - 1));
            neighbors[arc] = arcs.keys[index];
            weights[arc] = arcs.weights[index];
        }
        offset += __popc(writers);
    }
}

// Sets the vertex arrays of the coarse level, and makes each row empty, with space for its members' arcs.
__device__ __noinline__ void contract_vertices() {
    const Level& coarse = contraction.coarse;
    i64 *starts = (i64*)coarse.starts, *ends = (i64*)coarse.ends,
        *vertex_weights = (i64*)coarse.vertex_weights;
    u8* pinned = (u8*)coarse.pinned;
    for_each_index(coarse.vertex_count, [&](i32 cluster) {
        ends[cluster] = vertex_weights[cluster] = 0;
        if (pinned) pinned[cluster] = 0;
    });
    if (is_first_thread()) *contraction.merged_count = 0;
    sync_team();
    for_each_index(level.vertex_count, [&](i32 v) {
        store_relaxed(coarse.labels + level.clusters[v], level.labels[v]);
        if (pinned && level.pinned[v]) store_relaxed<u8>(pinned + level.clusters[v], 1);
    });
    sum_by_key(
        level.vertex_count, level.clusters, [](i32 v) { return level.ends[v] - level.starts[v]; },
        [&](i32 cluster, Weight sum) { atomic_add(ends + cluster, (i64)sum); });
    sum_by_key(
        level.vertex_count, level.clusters, [](i32 v) { return level.vertex_weights[v]; },
        [&](i32 cluster, Weight sum) { atomic_add(vertex_weights + cluster, (i64)sum); });
    sync_team();
    const auto get_capacity = [&](i32 cluster) { return ends[cluster]; };
    for_each_prefix(coarse.vertex_count, sum_block_ranges(coarse.vertex_count, get_capacity).before,
                    get_capacity,
                    [&](i32 cluster, i64, i64 start) { starts[cluster] = ends[cluster] = start; });
    sync_team();
}

// Appends each arc between two clusters to the coarse row of its source.
__device__ __noinline__ void copy_cut_arcs() {
    const Level& coarse = contraction.coarse;
    for_each_tile(level.vertex_count, [&](i32 v, bool valid) {
        if (valid) get_tile_rows()[threadIdx.x].label = level.clusters[v];
        for_each_row_part(valid ? load_row(v) : 0, [&](const Span& span) {
            Arcs arcs;
            arcs.load(span, level.neighbors, level.weights);
            const i32 cluster = span.degree ? get_tile_rows()[span.row].label : NONE;
            arcs.map_keys(level.clusters);
            arcs.drop_key(cluster);
            write_arcs(span, arcs, (i32*)coarse.neighbors, (Weight*)coarse.weights,
                       [&](i32 count) { return atomic_add((i64*)coarse.ends + cluster, (i64)count); });
        });
    });
    sync_team();
}

// Activates the coarse vertices that have arcs, and returns the number of those arcs.
__device__ __noinline__ i64 count_cut_arcs() {
    const Level& coarse = contraction.coarse;
    for_each_index(coarse.vertex_count,
                   [&](i32 v) { coarse.active[v] = coarse.border[v] = coarse.ends[v] > coarse.starts[v]; });
    return sum_block_ranges(coarse.vertex_count, [&](i32 v) { return coarse.ends[v] - coarse.starts[v]; })
        .total;
}

// Merges the parallel arcs of the rows of `level` other than hubs, and points its starts and ends at the
// result.
__device__ __noinline__ void merge_rows() {
    for_each_tile(level.vertex_count, [](i32 v, bool valid) {
        valid = valid && level.ends[v] - level.starts[v] <= get_chunk_capacity();
        for_each_chunk(valid ? load_row(v) : 0, [](const Span& span) {
            Arcs arcs;
            arcs.load(span, level.neighbors, level.weights);
            merge_equal_keys(span, arcs);
            const i32 key_count = arcs.count_keys();
            const Prefix<i32> keys = scan_block(key_count);
            if (threadIdx.x == 0)
                contraction.chunk_start = atomic_add(contraction.merged_count, (i64)keys.total);
            __syncthreads();
            const i64 start = contraction.chunk_start + keys.before;
            write_arcs(span, arcs, contraction.neighbors, contraction.weights, [&](i32) { return start; });
            if (span.degree == 0) return;
            const i32 vertex = get_tile_rows()[span.row].vertex;
            if (span.rank == 0) ((i64*)level.starts)[vertex] = start;
            if (span.rank == span.thread_count - 1) ((i64*)level.ends)[vertex] = start + key_count;
        });
    });
}

// Merges the parallel arcs of each hub in its table.
__device__ __noinline__ void fill_hub_maps() {
    for_each_segment([](Segment& segment) {
        Arcs arcs;
        arcs.load(get_segment_span(segment), level.neighbors, level.weights);
        const i32 inserted_count = sum_over_warp(insert_segment(segment, arcs));
        if (get_lane() == 0 && inserted_count)
            atomicAdd(&get_first_segment(segment).key_count, inserted_count);
    });
    sync_team();
}

// Stores each hub's table as its merged row.
__device__ __noinline__ void store_hub_rows() {
    i64 *starts = (i64*)level.starts, *ends = (i64*)level.ends;
    for_each_index(hubs.segment_count, [&](i32 index) {
        const Segment& segment = hubs.segments[index];
        if (segment.index == 0)
            starts[segment.vertex] = ends[segment.vertex] =
                atomic_add(contraction.merged_count, (i64)segment.key_count);
    });
    sync_team();
    for_each_segment([&](const Segment& segment) {
        drain_segment(segment, [&](const Span& span, const Arcs& entries) {
            write_arcs(span, entries, contraction.neighbors, contraction.weights,
                       [&](i32 count) { return atomic_add(ends + segment.vertex, (i64)count); });
        });
    });
}

// Replaces `level` with the level whose vertices are level.clusters. Frees its arcs unless level.kept is set.
__device__ __forceinline__ void contract_level(i32 cluster_count) {
    Level& coarse = contraction.coarse;
    update_shared([&] {
        Level* finer = allocate<Level>(1);
        if (team.rank == 0 && !out_of_memory) *finer = level;
        coarse = {cluster_count, level.depth + 1};
        coarse.finer = finer;
        coarse.labels = allocate<i32>(cluster_count);
        coarse.active = allocate<u8>(cluster_count);
        coarse.border = allocate<u8>(cluster_count);
        coarse.pinned = level.pinned ? allocate<u8>(cluster_count) : nullptr;
        coarse.starts = allocate<i64>(cluster_count);
        coarse.ends = allocate<i64>(cluster_count);
        coarse.vertex_weights = allocate<i64>(cluster_count);
        contraction.workspace = workspace;
        contraction.merged_count = allocate<i64>(1);
        coarse.neighbors = allocate<i32>(level.arc_count);
        coarse.weights = allocate<Weight>(level.arc_count);
    });
    if (out_of_memory) return;
    contract_vertices();
    copy_cut_arcs();
    const i64 cut_arc_count = count_cut_arcs();
    update_shared([&] {
        if (!level.kept) workspace.low = level.arcs_begin;
        level = coarse;
        level.arcs_begin = workspace.low;
        const i64 capacity = min(cut_arc_count, (i64)level.vertex_count * (level.vertex_count - 1));
        contraction.neighbors = allocate_low<i32>(capacity);
        contraction.weights = allocate_low<Weight>(capacity);
        contraction.workspace.low = workspace.low;
    });
    find_hubs(cut_arc_count);
    if (out_of_memory) return;
    merge_rows();
    if (hubs.segment_count) fill_hub_maps(), store_hub_rows();
    sync_team();
    update_shared([] {
        level.arc_count = *contraction.merged_count;
        level.neighbors = contraction.neighbors;
        level.weights = contraction.weights;
        workspace = contraction.workspace;
    });
    sync_team();  // before the memory of merged_count is used again
}
