// Edge sums inside and between communities. CPU implementation: gpucd/_backend/cpu/assessing.py.
#include "block.cuh"
#include "ranges.cuh"
#include "shuffling.cuh"

// One warp per row. `weights` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    split_row_weights(Ranges rows, const i32* indices, const double* weights, double unit, const i32* labels,
                      double* sums) {
    for (i64 v = get_thread_index() / 32; v < rows.count; v += get_thread_count() / 32) {
        const i32 source_label = labels[v];
        double internal_weight = 0, external_weight = 0;
        for (i64 arc = rows.offsets[v] + get_lane(); arc < rows.offsets[v + 1]; arc += 32) {
            const double weight = weights ? weights[arc] / unit : 1.0;
            if (labels[indices[arc]] == source_label) internal_weight += weight;
            else external_weight += weight;
        }
        for (int distance = 16; distance > 0; distance /= 2) {
            internal_weight += __shfl_xor_sync(ALL_LANES, internal_weight, distance);
            external_weight += __shfl_xor_sync(ALL_LANES, external_weight, distance);
        }
        if (get_lane() == 0) {
            sums[v] = weights ? internal_weight : internal_weight / unit;
            sums[rows.count + v] = weights ? external_weight : external_weight / unit;
        }
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    shuffle_labels(const i32* labels, const i64* seeds, i64 copy_count, Permutation order, i32* shuffled) {
    for (i64 item = get_thread_index(); item < copy_count * order.count; item += get_thread_count())
        shuffled[item] = labels[order.permute((u32)(item % order.count), (u32)seeds[item / order.count])];
}

// One block per tile of arcs and row of labels. Concurrent blocks share that row in the cache.
// `weights` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    sum_densities(Ranges rows, const i32* indices, const double* weights, double unit, const i32* all_labels,
                  i64 copy_count, const double* internal_terms, const double* external_factors,
                  double fraction_scale, i64* sums) {
    const i64 arc_count = rows.count_items(), tile_count = (arc_count + TILE_ITEMS - 1) / TILE_ITEMS;
    for (i64 task = blockIdx.x; task < copy_count * tile_count; task += gridDim.x) {
        const i64 copy = task / tile_count, start = task % tile_count * TILE_ITEMS,
                  end = min(start + TILE_ITEMS, arc_count);
        const i32* labels = all_labels + copy * rows.count;
        const i64 last_row = rows.find(end - 1);
        i64 v = rows.find(start), totals[3] = {0, 0, 0};
        for (i64 arc = start + threadIdx.x; arc < end; arc += BLOCK_SIZE) {
            v = find_range(rows.offsets, v, last_row, arc);
            if (indices[arc] > v) continue;
            const i32 source_label = labels[v], target_label = labels[indices[arc]];
            const double weight = weights ? weights[arc] / unit : 1.0;
            if (target_label == source_label) {
                totals[0] += (i64)(internal_terms[source_label] * weight);
            } else {
                const double product =
                    external_factors[source_label] * external_factors[target_label] * weight;
                const i64 integer_part = (i64)product;
                totals[1] += integer_part;
                totals[2] += (i64)((product - (double)integer_part) * fraction_scale);
            }
        }
#pragma unroll
        for (int column = 0; column < 3; ++column) warp_add(sums, 3 * copy + column, totals[column]);
    }
}
