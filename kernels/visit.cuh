// One vertex's choice of a move. Every expression that decides something matches
// gpucd/_engine/cpu/proposals.py.
#pragma once
#include "jobs.cuh"

constexpr double RELATIVE_TOLERANCE =
    0x1p-40;  // a gain below this fraction of the internal weight is rounding error
constexpr double MAX_SLACK = 0x1p61;
constexpr i64 LOW32 = 0xffffffffLL;
constexpr i64 REFINEMENT_GAIN_MASK =
    -(1LL << 50);  // refinement picks at random among gains that agree in two bits
constexpr i32 PINNED = -2;  // as a row's parent outside refinement

// A run is 2^round_bits consecutive vertices. It gives one of them to each sub-round of a sweep.
struct Proposal {
    i32 selected;  // the run's vertex in the next sub-round if it is active, otherwise NONE
    i32 vertex, source;
    i32 target;  // NONE unless the move is yet to be checked, or was rejected and is yet to be reverted
    i64 limit;  // the highest weight of the target, less that of the source, that the vertex accepts
};

// The sum of the vertex weights for each label. `tentative` also counts the moves of the current sub-round.
struct CommunityWeights {
    Weight* committed;
    Weight* tentative;
};

// One phase of local moves, or of refinement, on `level`.
struct Phase {
    i32* labels;
    CommunityWeights community_weights;
    u8* active;
    u8* border;  // in refinement it marks the vertices that have proposed a move which is not reverted
    const i32* parents;  // in refinement the communities to stay within, otherwise null
    double penalty;
    double convergence_threshold;
    u32 key;
    i32 round_bits, max_sweeps;
    i32 first_empty_label;  // vertex v may leave for the label first_empty_label + v
    bool prunes, fast_coarsening;  // see Phase in gpucd/_engine/cpu/moves.py
    i32 unpruned_sweeps, discounted_sweeps;
    double max_discount;
    // The rest is set by move_vertices.
    bool pairs;  // in this sweep a vertex that is still alone rates each arc by itself
    bool deactivates;  // in this sweep a visit deactivates the vertex, and a move activates its neighbors
    u32 discount;  // in this sweep a vertex ignores up to discount / 2^16 of its internal weight
    i32 sweep, sub_round;  // how many have begun
    u32 sweep_key;
    i32 move_count, first_move_count;  // proposals in this sweep and in the first
    i64 block_proposal_count;  // this block's proposals in the sub-round, plus HUB_SELECTED if it has worked
                               // on a hub
    i32 run_count;
    Proposal* proposals;
    Workspace workspace;
};

__shared__ Phase phase;

// Sets the fields of `row` that describe vertex v.
__device__ __forceinline__ void begin_visit(TileRow& row, i32 v) {
    const i32 label = phase.labels[v];
    const i64 vertex_weight = level.vertex_weights[v];
    const i32 parent = phase.parents ? phase.parents[v] : level.pinned && level.pinned[v] ? PINNED : NONE;
    const Weight remaining_weight = phase.community_weights.committed[label] - (Weight)vertex_weight;
    // A sweep that pairs vertices needs only whether it is zero.
    row.remaining_weight = phase.pairs ? remaining_weight : weigh(vertex_weight, remaining_weight);
    row.label = label;
    row.parent = parent;
    row.vertex = v;
    if constexpr (TERM_COUNT == 1) row.vertex_penalty = phase.penalty * (double)vertex_weight;
    else row.vertex_weight = vertex_weight;
    row.salt = mix(phase.sweep_key + v);
    row.best_choice = 0;
    row.internal_weight = row.external_weight = 0;
}

__device__ __forceinline__ double get_vertex_penalty(const TileRow& row) {
    return TERM_COUNT == 1 ? row.vertex_penalty : phase.penalty;
}

template <class T>
__device__ __forceinline__ T weigh(const TileRow& row, T weight) {
    return weigh(TERM_COUNT == 1 ? 0 : row.vertex_weight, weight);
}

__device__ __forceinline__ void discount_internal_weight(TileRow& row) {
    const u32 fraction = phase.discount * (mix(row.salt) >> 16) >> 16;
    const Weight weight = row.internal_weight;
    row.internal_weight -=
        (weight >> 16) * (Weight)fraction + (Weight)((((u32)weight & 0xffff) * fraction + 0x8000) >> 16);
}

// The gain of a move to a weightless community, into which the vertex has arcs of this total weight.
__device__ __forceinline__ double bound_gain(const TileRow& row, Weight weight) {
    return (double)(weight - row.internal_weight) + get_vertex_penalty(row) * (double)row.remaining_weight;
}

__device__ __forceinline__ bool may_move(const TileRow& row) {
    if (phase.parents) return true;
    if (phase.pairs) return row.remaining_weight == 0;
    return row.parent != PINNED && bound_gain(row, row.external_weight) > 0;
}

// Ranks moves by the leading bits of their gain, then by the hash of their target.
__device__ __forceinline__ i64 encode_choice(double gain, u32 hash) {
    return (__double_as_longlong(gain) & (phase.parents ? REFINEMENT_GAIN_MASK : ~LOW32)) | hash;
}

// Loads the span's arcs, with the communities that the vertex may join as their keys. Adds the weight of the
// arcs inside and outside its own community to the two sums. Whole warps call this.
__device__ __forceinline__ void load_candidates(const Span& span, const TileRow& row, Arcs& arcs,
                                                Weight* internal_sum, Weight* external_sum) {
    arcs.load(span, level.neighbors, level.weights);
    if (const i32* parents = phase.parents) {
        const i32 parent = span.degree ? row.parent : NONE;
        FOR_EACH_ARC(index)
            if (arcs.keys[index] != NONE && parents[arcs.keys[index]] != parent) arcs.keys[index] = NONE;
    }
    arcs.map_keys(phase.labels);
    if (phase.parents || phase.pairs) return;

    const i32 label = span.degree ? row.label : NONE;
    Weight internal_weight = 0, external_weight = 0;
    FOR_EACH_ARC(index) {
        if (arcs.keys[index] == NONE) continue;
        if (arcs.keys[index] == label) internal_weight += arcs.weights[index];
        else external_weight += arcs.weights[index];
    }
    arcs.drop_key(label);
    const auto add = [](auto a, auto b) { return a + b; };
    if constexpr (sizeof(Weight) == 4) {
        const i64 packed_weights = span.reduce((i64)internal_weight << 32 | external_weight, add);
        internal_weight = (Weight)(packed_weights >> 32), external_weight = (Weight)packed_weights;
    } else {
        internal_weight = span.reduce(internal_weight, add),
        external_weight = span.reduce(external_weight, add);
    }
    if (!span.is_first_lane()) return;
    accumulate(internal_sum, internal_weight);
    accumulate(external_sum, external_weight);
}

// Raises *best_choice to the best move to one of the keys. Whole warps call this.
__device__ __forceinline__ void rate_candidates(const Span& span, const TileRow& row, Arcs& arcs,
                                                i64* best_choice) {
    i64 best = 0;
    if (span.degree) {
        const Weight* community_weights = phase.community_weights.committed;
        Weight target_weights[ARCS_PER_THREAD];
        FOR_EACH_ARC(index) {
            // For most candidates, the bound avoids the scattered read of their weight.
            if (arcs.keys[index] != NONE && bound_gain(row, arcs.weights[index]) <= 0)
                arcs.keys[index] = NONE;
            target_weights[index] =
                arcs.keys[index] == NONE ? 0 : weigh(row, community_weights[arcs.keys[index]]);
        }
        FOR_EACH_ARC(index) {
            if (arcs.keys[index] == NONE) continue;
            const double cost =
                get_vertex_penalty(row) * (double)(target_weights[index] - row.remaining_weight);
            const double gain = (double)(arcs.weights[index] - row.internal_weight) - cost;
            best = max(best, encode_choice(gain, ((u32)arcs.keys[index] ^ row.salt) * SPREAD));
        }
    }
    best = span.reduce(best, [](i64 a, i64 b) { return max(a, b); });
    if (span.is_first_lane() && best > 0) atomicMax(best_choice, best);
}

// The best of row.best_choice and the move to an empty community, or 0 if staying is better.
__device__ __forceinline__ i64 choose_move(const TileRow& row) {
    if (!may_move(row)) return 0;
    i64 best = row.best_choice;
    const double leaving_gain = bound_gain(row, 0);
    const i32 empty_label = phase.first_empty_label + row.vertex;
    if (leaving_gain > 0 && phase.community_weights.committed[empty_label] == 0)
        best = max(best, encode_choice(leaving_gain, ((u32)empty_label ^ row.salt) * SPREAD));
    return best > encode_choice(RELATIVE_TOLERANCE * (double)row.internal_weight, (u32)LOW32) ? best : 0;
}

__device__ __forceinline__ i32 decode_target(const TileRow& row, i64 choice) {
    return (i32)(((u32)choice * UNSPREAD) ^ row.salt);
}

__device__ __forceinline__ void transfer_weight(Weight* community_weights, i32 source, i32 target,
                                                i64 weight) {
    atomic_add(community_weights + source, (Weight)-weight);
    atomic_add(community_weights + target, (Weight)weight);
}

// Sets the flags of the vertex, and proposes the move `choice` unless that is 0. One thread calls this per
// visit.
__device__ __forceinline__ void end_visit(const TileRow& row, i64 choice) {
    const i32 v = row.vertex;
    if (!phase.pairs && !phase.parents) {
        phase.border[v] = row.external_weight > 0;
        if (phase.fast_coarsening) phase.active[v] = may_move(row);
    }
    if (choice == 0) return;
    const i32 target = decode_target(row, choice);
    const i64 vertex_weight = level.vertex_weights[v];
    const i64 difference =
        weigh(row, phase.community_weights.committed[target] + vertex_weight) - row.remaining_weight;
    // Of the weight that moves at the same time, a random fraction counts as having moved first.
    const double fraction = (double)((i64)row.salt + 1) * 0x1p-32;
    const double slack = __longlong_as_double(choice & ~LOW32) / (get_vertex_penalty(row) * fraction);
    Proposal& proposal = phase.proposals[v >> phase.round_bits];
    proposal.vertex = v;
    proposal.source = row.label;
    proposal.target = target;
    proposal.limit = difference + (i64)(slack < MAX_SLACK ? slack : MAX_SLACK);
    transfer_weight(phase.community_weights.tentative, row.label, target, vertex_weight);
    if (phase.parents) {
        phase.border[v] = 1;
        store_relaxed<u8>(phase.active + target,
                          0);  // a representative cannot move once another vertex joins it
    }
}

// Activates the neighbors that v leaves behind, and v itself in case those that it joins are leaving too.
__device__ __forceinline__ void activate_neighbors(const Span& span, i32 v, i32 target) {
    Arcs neighbors;
    neighbors.load(span, level.neighbors, nullptr);
    Arcs labels = neighbors;
    labels.map_keys(phase.labels);
    u8* active = phase.active;
    bool joins_neighbor = false;
    FOR_EACH_ARC(index) {
        if (neighbors.keys[index] == NONE) continue;
        if (labels.keys[index] == target) joins_neighbor = true;
        else store_relaxed<u8>(active + neighbors.keys[index], 1);
    }
    if (joins_neighbor) store_relaxed<u8>(active + v, 1);
}
