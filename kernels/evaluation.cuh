// Evaluates a job's labels into a Solution of gpucd/_engine/solution.py.
#pragma once
#include "renumber.cuh"

enum { COMMUNITY_COUNT = COMMON_RESULTS, INTERNAL_WEIGHT, PAIR_WEIGHT, SQUARE_SUM, EVALUATION_RESULTS };

// An exact sum of squares, as in gpucd/_backend/limbs.py.
struct Limbs {
    i64 values[4];

    __device__ double to_double() const {
        return (double)values[0] * 0x1p62 + (double)values[1] * 0x1p32 + (double)values[2] * 0x1p31 +
               (double)values[3];
    }
};

// With two terms, a square is a weight's product with itself, and the sum fits the lowest limb.
template <class T>
__device__ __forceinline__ Limbs sum_squares(i32 count, const T* values) {
    if constexpr (TERM_COUNT == 2) {
        i64 sum = 0;
        for_each_index(count, [&](i32 index) { sum += weigh(values[index], values[index]); });
        return {{0, 0, 0, sum_over_team(sum)}};
    }
    constexpr i64 LOW31 = 0x7fffffff;
    i64 highs = 0, products = 0, carries = 0, lows = 0;
    for_each_index(count, [&](i32 index) {
        const i64 high = (i64)values[index] >> 31, low = values[index] & LOW31;
        highs += high * high, products += high * low, carries += low * low >> 31, lows += low * low & LOW31;
    });
    constexpr bool WIDE = sizeof(Weight) == 8;
    return {{WIDE ? sum_over_team(highs) : 0, WIDE ? sum_over_team(products) : 0, sum_over_team(carries),
             sum_over_team(lows)}};
}

struct Evaluation {
    const i32* labels;
    i32* new_labels;
    i32* parents;  // a union-find forest
    i32* roots;
    Weight* community_weights;
    Limbs vertex_squares;
};

__shared__ Evaluation evaluation;

// A parent is always a smaller vertex, so halving the path is safe while other threads change the forest.
__device__ __forceinline__ i32 find_root(i32 v) {
    i32* parents = evaluation.parents;
    while (true) {
        const i32 parent = load_relaxed(parents + v), grandparent = load_relaxed(parents + parent);
        if (parent == grandparent) return parent;
        store_relaxed(parents + v, grandparent);
        v = grandparent;
    }
}

__device__ __forceinline__ void unite_trees(i32 u, i32 v) {
    do {
        u = find_root(u), v = find_root(v);
    } while (u != v && atomicCAS(evaluation.parents + max(u, v), max(u, v), min(u, v)) != max(u, v));
}

__device__ __noinline__ void store_roots() {
    sync_team();
    for_each_index(level.vertex_count, [](i32 v) { evaluation.roots[v] = find_root(v); });
    sync_team();
}

// The first neighbor in v's community among a few from `arc` on, or v.
__device__ __forceinline__ i32 sample_neighbor(i32 v, i64 arc) {
    const i32* labels = evaluation.labels;
    for (const i64 end = min(arc + 3, level.ends[v]); arc < end; ++arc)
        if (labels[level.neighbors[arc]] == labels[v]) return level.neighbors[arc];
    return v;
}

// Joins most of each connected part through two sampled arcs per vertex.
__device__ __noinline__ void unite_samples() {
    for_each_index(level.vertex_count,
                   [&](i32 v) { evaluation.parents[v] = min(v, sample_neighbor(v, level.starts[v])); });
    sync_team();
    for_each_index(level.vertex_count,
                   [&](i32 v) { unite_trees(v, sample_neighbor(v, (level.starts[v] + level.ends[v]) / 2)); });
}

// This thread's part of the weight of the edges inside communities. Equal `roots` imply equal labels; unless
// they are the labels themselves, this unites the different roots at the ends of such an edge.
__device__ __noinline__ Weight sum_internal_weight() {
    Weight weight = 0;
    for_each_tile(level.vertex_count, [&](i32 v, bool valid) {
        TileRow& own_row = get_tile_rows()[threadIdx.x];
        if (valid) own_row.label = evaluation.labels[v], own_row.parent = evaluation.roots[v];
        for_each_row_part(valid ? load_row(v) : 0, [&](const Span& span) {
            Arcs arcs;
            arcs.load(span, level.neighbors, level.weights);
            if (span.degree == 0) return;
            const TileRow& row = get_tile_rows()[span.row];
            FOR_EACH_ARC(index)
                if (arcs.keys[index] > row.vertex) arcs.keys[index] = NONE;
            arcs.map_keys(evaluation.roots);
            FOR_EACH_ARC(index)
                if (arcs.keys[index] == row.parent) weight += arcs.weights[index];
            if (evaluation.roots == evaluation.labels) return;
            arcs.drop_key(row.parent);
            u32 internal_arcs = 0;
            FOR_EACH_ARC(index) {
                const bool internal =
                    arcs.keys[index] != NONE && evaluation.labels[arcs.keys[index]] == row.label;
                internal_arcs |= internal << index;
                weight += internal ? arcs.weights[index] : 0;
            }
            FOR_EACH_ARC(index)
                if (internal_arcs >> index & 1) unite_trees(arcs.keys[index], row.parent);
        });
    });
    return weight;
}

// Gives one root to all connected parts of a community that contain a pinned vertex.
__device__ __noinline__ void unite_pinned() {
    const auto for_each_pinned = [&](auto body) {
        for_each_index(level.vertex_count, [&](i32 v) {
            if (level.pinned[v]) body(v, representatives + evaluation.labels[v]);
        });
        sync_team();
    };
    for_each_pinned([](i32 v, i32* representative) { atomicMin(representative, v); });
    for_each_pinned([](i32 v, i32* representative) { unite_trees(v, *representative); });
    for_each_pinned([](i32, i32* representative) { store_relaxed(representative, NO_VERTEX); });
}

__device__ __noinline__ void sum_vertex_squares() {
    const Limbs squares = sum_squares(level.vertex_count, level.vertex_weights);
    update_shared([&] { evaluation.vertex_squares = squares; });
}

__device__ __noinline__ void sum_pair_weights(i32 community_count) {
    for_each_index(community_count, [](i32 label) { evaluation.community_weights[label] = 0; });
    sync_team();
    sum_by_key(
        level.vertex_count, evaluation.new_labels, [](i32 v) { return level.vertex_weights[v]; },
        [](i32 label, Weight sum) { atomic_add(evaluation.community_weights + label, sum); });
    sync_team();
    Limbs squares = sum_squares(community_count, evaluation.community_weights);
    if (!is_first_thread()) return;
    for (int limb = 0; limb < 4; ++limb) squares.values[limb] -= evaluation.vertex_squares.values[limb];
    job.set_result(COMMUNITY_COUNT, community_count);
    job.set_result(PAIR_WEIGHT, __double_as_longlong(squares.to_double() / 2));
    job.set_result(SQUARE_SUM, __double_as_longlong(evaluation.vertex_squares.to_double()));
}

// Writes the job's results, and its labels, renumbered, to its part of `all_new_labels`. With `split`, each
// community is first split into its connected parts. Follows sum_vertex_squares.
__device__ __forceinline__ void evaluate_labels(const i32* labels, i32* all_new_labels, bool split) {
    update_shared([&] {
        evaluation.labels = labels;
        evaluation.new_labels = job.get_slice(all_new_labels);
        evaluation.community_weights = allocate<Weight>(level.vertex_count);
        evaluation.parents = allocate<i32>(split ? level.vertex_count : 0);
        evaluation.roots = split ? allocate<i32>(level.vertex_count) : (i32*)labels;
    });
    if (out_of_memory) return;
    if (split) unite_samples(), store_roots();
    job.set_result(INTERNAL_WEIGHT, sum_over_team(sum_internal_weight()));
    if (split && level.pinned) unite_pinned();
    if (split) store_roots();
    sum_pair_weights(renumber_labels(evaluation.roots, evaluation.new_labels));
}
