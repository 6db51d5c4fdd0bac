// Renumbers labels from 0 in the order of their smallest vertices.
#pragma once
#include "jobs.cuh"

constexpr i32 NO_VERTEX = 0x7fffffff;

// Scratch with an element for each possible label. All are NO_VERTEX between uses.
__shared__ i32* representatives;

// The caller has allocated `representatives`, and a team barrier follows.
__device__ __forceinline__ void clear_representatives(i64 label_count) {
    i32* array = representatives;
    for_each_index((u32)label_count, [&](u32 label) { array[label] = NO_VERTEX; });
}

// Writes the new labels to `new_labels`, which must not alias `labels`, and returns their count.
__device__ __noinline__ i32 renumber_labels(const i32* labels, i32* new_labels) {
    const i32 vertex_count = level.vertex_count;
    for_each_index(vertex_count, [&](i32 v) {
        i32* representative = representatives + labels[v];
        if (v < load_relaxed(representative)) atomicMin(representative, v);
    });
    sync_team();
    // Until its representative is numbered, a vertex stores the complement of that.
    const Prefix<i64> counts = sum_block_ranges(
        vertex_count, [&](i32 v) { return (new_labels[v] = ~representatives[labels[v]]) == ~v; });
    const auto is_representative = [&](i32 v) { return new_labels[v] == ~v; };
    for_each_prefix(vertex_count, (i32)counts.before, is_representative, [&](i32 v, i32 flag, i32 new_label) {
        if (!flag) return;
        new_labels[v] = new_label;
        representatives[labels[v]] = NO_VERTEX;
    });
    sync_team();
    for_each_index(vertex_count, [&](i32 v) {
        if (new_labels[v] < 0) new_labels[v] = new_labels[~new_labels[v]];
    });
    sync_team();
    return (i32)counts.total;
}
