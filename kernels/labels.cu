// Evaluates and ranks a job's labels outside a cycle.
#include "evaluation.cuh"

enum { LABEL_COUNT = COMMON_PARAMETERS };

// The labels are below the job's number of vertices. See evaluate_labels.
extern "C" __global__ void __launch_bounds__(MAX_BLOCK_SIZE, 1)
    evaluate_jobs(Jobs jobs, const i32* labels, i32* new_labels, bool split) {
    for_each_job(jobs, [&] {
        update_shared([] { representatives = allocate<i32>(level.vertex_count); });
        if (out_of_memory) return;
        clear_representatives(level.vertex_count);
        sum_vertex_squares();
        evaluate_labels(job.get_slice(labels), new_labels, split);
    });
}

// Renumbers the labels 0, ..., LABEL_COUNT - 1 by descending size, with a stable radix sort of one bit per
// pass.
extern "C" __global__ void __launch_bounds__(MAX_BLOCK_SIZE, 1)
    rank_by_size(Jobs jobs, const i32* all_labels, i32* all_ranks) {
    __shared__ i32* scratch;
    for_each_job(jobs, [&] {
        const i32 label_count = (i32)job.get_parameter(LABEL_COUNT), vertex_count = level.vertex_count;
        update_shared([&] { scratch = allocate<i32>(3 * (i64)label_count); });
        if (out_of_memory) return;
        const i32* labels = job.get_slice(all_labels);
        i32 *sizes = scratch, *order = sizes + label_count, *next_order = order + label_count;
        for_each_index(label_count, [&](i32 label) { sizes[label] = 0, order[label] = label; });
        sync_team();
        sum_by_key(
            vertex_count, labels, [](i32) { return 1; },
            [&](i32 label, Weight size) { atomicAdd(sizes + label, (i32)size); });
        sync_team();

        for (i32 bit = 0; (vertex_count - label_count + 1) >> bit; ++bit) {
            const auto get_bit = [&](i32 rank) { return sizes[order[rank]] >> bit & 1; };
            const Prefix<i64> ones = sum_block_ranges(label_count, get_bit);
            if (ones.total == 0) continue;
            for_each_prefix(
                label_count, (i32)ones.before, get_bit, [&](i32 rank, i32 is_one, i32 ones_before) {
                    next_order[is_one ? ones_before : (i32)ones.total + rank - ones_before] = order[rank];
                });
            sync_team();
            i32* sorted = next_order;
            next_order = order, order = sorted;
        }
        i32 *label_ranks = next_order, *ranks = job.get_slice(all_ranks);
        for_each_index(label_count, [&](i32 rank) { label_ranks[order[rank]] = rank; });
        sync_team();
        for_each_index(vertex_count, [&](i32 v) { ranks[v] = label_ranks[labels[v]]; });
    });
}
