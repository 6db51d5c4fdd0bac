// A phase of local moves or of Leiden's refinement, with the results of gpucd/_engine/cpu/moves.py.
//
// A sub-round has two steps, each followed by a team barrier. In the first, the selected vertices propose
// from frozen labels and committed community weights, and add their moves to the tentative weights. In the
// second, each move is checked against the tentative weights and committed if it passes, and the next
// vertices are selected. A rejected move is taken out of the tentative weights in the next first step, when
// none is read.
#pragma once
#include "hubs.cuh"
#include "visit.cuh"

constexpr i64 HUB_SELECTED = 1LL << 32;  // added to a count of proposals

__device__ __forceinline__ void revert_rejected_move(Proposal& proposal) {
    const i32 target = proposal.target;
    if (target == NONE) return;
    transfer_weight(phase.community_weights.tentative, target, proposal.source,
                    level.vertex_weights[proposal.vertex]);
    if (phase.parents) phase.border[proposal.vertex] = 0;
    proposal.target = NONE;
}

// Proposes for the selected vertices other than hubs.
__device__ __noinline__ void propose_for_tiles() {
    for_each_tile(phase.run_count, [](i32 run, bool valid) {
        TileRow& own_row = get_tile_rows()[threadIdx.x];
        i32 v = NONE, degree = 0;
        if (valid) {
            v = phase.proposals[run].selected;
            revert_rejected_move(phase.proposals[run]);
        }
        if (v != NONE) {
            degree = load_row(v);
            begin_visit(own_row, v);
            if (degree > get_chunk_capacity() || (phase.pairs && !may_move(own_row))) v = NONE, degree = 0;
        }
        own_row.vertex = v;
        for_each_chunk(degree, [](const Span& span) {
            TileRow& row = get_tile_rows()[span.row];
            Arcs arcs;
            load_candidates(span, row, arcs, &row.internal_weight, &row.external_weight);
            if (!phase.pairs) {
                __syncthreads();
                // With a discount, no thread reads the weight before the barrier in merge_equal_keys.
                if (phase.discount) {
                    if (span.degree && span.rank == 0) discount_internal_weight(row);
                } else if (span.degree && !may_move(row)) {
                    FOR_EACH_ARC(index) arcs.keys[index] = NONE;
                }
                merge_equal_keys(span, arcs);
            }
            rate_candidates(span, row, arcs, &row.best_choice);
        });
        const i64 choice = own_row.vertex == NONE ? 0 : choose_move(own_row);
        if (own_row.vertex != NONE) end_visit(own_row, choice);
        const i32 proposal_count = __syncthreads_count(choice != 0);
        if (threadIdx.x == 0) phase.block_proposal_count += proposal_count;

        if (proposal_count == 0 || !phase.deactivates || phase.parents) return;
        if (choice) own_row.label = decode_target(own_row, choice);
        for_each_chunk(choice ? own_row.degree : 0, [](const Span& span) {
            const TileRow& row = get_tile_rows()[span.row];
            if (span.degree) activate_neighbors(span, row.vertex, row.label);
        });
    });
}

// Calls body(segment, row) in a whole block for each segment of a selected hub. `row` describes the hub, with
// the sums that `load_sums` copies from its first segment.
template <class LoadSums, class Body>
__device__ __forceinline__ void for_each_selected_segment(LoadSums load_sums, Body body) {
    for_each_segment([&](Segment& segment) {
        if (phase.proposals[segment.vertex >> phase.round_bits].selected != segment.vertex) return;
        TileRow& row = get_tile_rows()[0];
        update_shared([&] {
            begin_visit(row, segment.vertex);
            load_sums(row, get_first_segment(segment));
        });
        body(segment, row);
    });
    __syncthreads();
}

// Sums the arcs of the selected hubs, or in a sweep that pairs vertices, rates them.
__device__ __noinline__ void sum_hub_arcs() {
    const auto load_nothing = [](TileRow&, const Segment&) {};
    for_each_selected_segment(load_nothing, [&](Segment& segment, const TileRow& row) {
        if (threadIdx.x == 0) phase.block_proposal_count = HUB_SELECTED;
        Segment& hub = get_first_segment(segment);
        const Span span = get_segment_span(segment);
        Arcs arcs;
        load_candidates(span, row, arcs, &hub.internal_weight, &hub.external_weight);
        if (phase.pairs) rate_candidates(span, row, arcs, &hub.best_choice);
        else insert_segment(segment, arcs);
    });
}

// Follows sum_hub_arcs and a team barrier.
__device__ __noinline__ void propose_for_hubs() {
    const auto load_weights = [](TileRow& row, const Segment& hub) {
        row.internal_weight = hub.internal_weight;
        row.external_weight = hub.external_weight;
        discount_internal_weight(row);
    };
    if (!phase.pairs) {
        for_each_selected_segment(load_weights, [](Segment& segment, const TileRow& row) {
            drain_segment(segment, [&](const Span& span, Arcs& entries) {
                rate_candidates(span, row, entries, &get_first_segment(segment).best_choice);
            });
        });
        sync_team();
    }
    i32 proposal_count = 0;
    const auto load_choice = [&](TileRow& row, const Segment& hub) {
        load_weights(row, hub);
        row.best_choice = hub.best_choice;
    };
    for_each_selected_segment(load_choice, [&](const Segment& segment, const TileRow& row) {
        const i64 choice = choose_move(row);
        if (segment.index == 0 && threadIdx.x == 0) end_visit(row, choice);
        proposal_count += segment.index == 0 && choice != 0;
        if (choice && phase.deactivates && !phase.parents)
            activate_neighbors(get_segment_span(segment), segment.vertex, decode_target(row, choice));
    });
    proposal_count = (i32)sync_team(proposal_count);
    if (threadIdx.x == 0) phase.move_count += proposal_count;
    for_each_index(hubs.segment_count, [](i32 index) {
        Segment& segment = hubs.segments[index];
        segment.best_choice = segment.internal_weight = segment.external_weight = 0;
    });
}

// The first step of a sub-round.
__device__ __noinline__ void propose_moves() {
    if (threadIdx.x == 0) phase.block_proposal_count = 0;
    if (hubs.segment_count) sum_hub_arcs();
    propose_for_tiles();
    __syncthreads();
    const i64 count = sync_team(phase.block_proposal_count);
    if (threadIdx.x == 0) phase.move_count += (i32)(count % HUB_SELECTED);
    if (count >= HUB_SELECTED) propose_for_hubs();
}

// Commits the move, or rejects it and returns true.
__device__ __forceinline__ bool check_move(Proposal& proposal) {
    const i32 v = proposal.vertex, source = proposal.source, target = proposal.target;
    const i64 vertex_weight = level.vertex_weights[v];
    const Weight* tentative = phase.community_weights.tentative;
    if ((i64)weigh(vertex_weight, tentative[target]) - weigh(vertex_weight, tentative[source]) >
            proposal.limit ||
        (phase.parents && phase.border[target])) {
        phase.active[v] = 1;
        return true;
    }
    phase.labels[v] = target;
    transfer_weight(phase.community_weights.committed, source, target, vertex_weight);
    proposal.target = NONE;
    return false;
}

// The second step of a sub-round, which with `selects` begins the next sub-round. Returns whether the next
// first step has any work.
__device__ __noinline__ bool commit_and_select(bool selects) {
    bool any_work = false;
    for_each_tile(phase.run_count, [&](i32 run, bool valid) {
        if (!valid) return;
        Proposal& proposal = phase.proposals[run];
        if (proposal.target != NONE) any_work |= check_move(proposal);
        if (!selects) return;
        const u32 shuffle = ((u32)run ^ phase.sweep_key) * SPREAD >> (32 - phase.round_bits);
        const i32 v = run << phase.round_bits | (shuffle ^ phase.sub_round);
        const bool selected = v < level.vertex_count && phase.active[v];
        if (selected && phase.deactivates) phase.active[v] = 0;
        proposal.selected = selected ? v : NONE;
        any_work |= selected;
    });
    any_work = __syncthreads_or(any_work);
    if (threadIdx.x == 0) ++phase.sub_round;
    return sync_team(any_work) > 0;
}

__device__ __noinline__ void clear_proposals() {
    for_each_tile(phase.run_count, [](i32 run, bool valid) {
        if (valid) phase.proposals[run].target = NONE;
    });
}

__device__ __noinline__ void revert_rejected_moves() {
    for_each_tile(phase.run_count, [](i32 run, bool valid) {
        if (valid) revert_rejected_move(phase.proposals[run]);
    });
    sync_team();
}

__device__ __forceinline__ bool has_converged() {
    const i32 reference_count = phase.fast_coarsening ? phase.first_move_count : level.vertex_count;
    return phase.sweep > phase.discounted_sweeps &&
           (double)phase.move_count <= phase.convergence_threshold * (double)reference_count;
}

__device__ __noinline__ void begin_sweep() {
    phase.pairs = phase.sweep == 0 && phase.fast_coarsening;
    const i32 remaining_sweeps = phase.discounted_sweeps - phase.sweep;
    phase.deactivates = phase.prunes && phase.sweep >= phase.unpruned_sweeps;
    phase.discount =
        (u32)(0x1p16 * phase.max_discount) * max(remaining_sweeps, 0) / max(phase.discounted_sweeps, 1);
    phase.sweep_key = mix(phase.key + phase.sweep++);
    phase.sub_round = phase.move_count = 0;
}

// Runs the phase that `phase` describes.
__device__ __forceinline__ void move_vertices() {
    update_shared([] {
        phase.workspace = workspace;
        phase.sweep = 0;
        phase.run_count = ((level.vertex_count - 1) >> phase.round_bits) + 1;
        phase.proposals = allocate<Proposal>(phase.run_count);
    });
    find_hubs(min((i64)level.vertex_count - 1, level.arc_count));
    if (out_of_memory) return;
    clear_proposals();

    do {
        update_shared([] { begin_sweep(); });
        while (phase.sub_round < 1 << phase.round_bits)
            if (commit_and_select(true)) propose_moves();
        update_shared([] {
            if (phase.sweep == 1) phase.first_move_count = phase.move_count;
        });
    } while (phase.sweep < phase.max_sweeps && !has_converged());
    if ((phase.first_move_count || hubs.segment_count) && commit_and_select(false)) revert_rejected_moves();
    update_shared([] { workspace = phase.workspace; });
}
