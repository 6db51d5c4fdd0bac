// Samples independent edges by geometric skipping. A thread processes one chunk of one graph at a time.

#include "adjacency.cuh"
#include "randomness.cuh"

constexpr i64 TRIANGLE = 1, WEIGHTED = 2, BETWEEN = 4;

// See gpucd/_backend/protocol/sampling.py. `vertices`, `weights` and `labels` may be null.
struct Patches {
    Ranges chunks;
    const i64* shapes;
    const double* probabilities;
    const i32* vertices;
    const double* weights;
    const i32* labels;
};

// Row r holds the r pairs that start at index r (r - 1) / 2.
__device__ __forceinline__ i64 get_triangle_row(i64 pair) {
    i64 row = (i64)(0.5 + sqrt(0.25 + 2.0 * pair));
    row -= row * (row - 1) >> 1 > pair;
    return row + (row * (row + 1) >> 1 <= pair);
}

extern "C" __global__ void draw_chunks(Patches patches, const i64* __restrict__ keys, i64 graph_count,
                                       i64 vertex_count, i64* __restrict__ cursors,
                                       i32* __restrict__ indices) {
    for (i64 item = get_thread_index(); item < graph_count * patches.chunks.count_items();
         item += get_thread_count()) {
        // The lanes of a warp process the same chunk of consecutive graphs, which limits divergence.
        const i64 graph = item % graph_count, chunk = item / graph_count, patch = patches.chunks.find(chunk);
        const i64* shape = patches.shapes + 6 * patch;
        const double* probabilities = patches.probabilities + 3 * patch;
        const i64 first_row = shape[0], first_column = shape[1], width = shape[2], kind = shape[5];
        const double bound = probabilities[0], mean_gap = probabilities[1], scale = probabilities[2];
        i64 pair = (chunk - patches.chunks.offsets[patch]) * shape[4];
        const i64 end = min(pair + shape[4], shape[3]);
        u64 state = seed_stream(keys[graph], chunk),
            thinning_state = state;  // one stream, read in both directions
        i64 row = 0, row_start = 0, row_end = 0;
        for (;; state += STATE_INCREMENT) {
            const double gap = draw_exponential(state) * mean_gap;
            if (!(gap < end - pair)) break;
            pair += (i64)gap;
            if (pair >= row_end) {
                row = kind & TRIANGLE ? get_triangle_row(pair) : pair / width;
                row_start = kind & TRIANGLE ? row * (row - 1) >> 1 : row * width;
                row_end = row_start + (kind & TRIANGLE ? row : width);
            }
            i64 u = first_row + row, v = first_column + pair - row_start;
            ++pair;
            if (kind & WEIGHTED) {
                const double probability = scale * patches.weights[u] * patches.weights[v];
                if (!(draw_uniform(thinning_state -= STATE_INCREMENT) * bound < probability)) continue;
            }
            if (kind & BETWEEN && patches.labels[u] == patches.labels[v]) continue;
            if (patches.vertices) u = patches.vertices[u], v = patches.vertices[v];
            add_edge(cursors + graph * vertex_count, indices, (i32)u, (i32)v);
        }
    }
}
