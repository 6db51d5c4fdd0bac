// Exact nearest neighbors. CPU implementation: gpucd/_backend/cpu/neighbors.py.
// A block owns one tile of queries. It multiplies that tile with each tile of candidates in float32, and
// computes a float64 distance only for the pairs that the product and its error bound cannot exclude.
#include "common.cuh"

#define BLOCK_SIZE 256
#define TILE_SIZE 128
#define CHUNK_COLUMNS 32  // of both tiles in shared memory
#define THREAD_SIDE 8  // a thread accumulates this many queries times this many candidates
#define MAX_FILTER_COORDINATE 0x1p50f
#define FILTER_UNDERFLOW 0x1p-100

constexpr int TILE_WARPS = TILE_SIZE / 32, LOAD_GROUPS = BLOCK_SIZE / TILE_SIZE;
constexpr int THREADS_PER_SIDE = TILE_SIZE / THREAD_SIDE;

// PointTiles of gpucd/_backend/protocol/neighbors.py, with each tile of `coordinates` transposed.
struct PointTiles {
    i32 point_count;
    i32 leaf_count;
    i32 dimension;
    const double* coordinates;
    const i32* indices;
    const double* lows;
    const double* highs;
    const double* centers;
    const double* scales;
    double norm_factor;
    double box_factor;
    double distance_underflow;

    __device__ i64 get_offset(i32 tile, int row) const { return (i64)tile * dimension * TILE_SIZE + row; }
    __device__ const double* get_point(i32 tile, int row) const {
        return coordinates + get_offset(tile, row);
    }
    __device__ const double* get_center(i32 tile) const { return centers + (i64)tile * dimension; }
    __device__ int count_rows(i32 tile) const { return min(point_count - tile * TILE_SIZE, TILE_SIZE); }
};

struct Heaps {
    i32 size;
    double* distances;
    i32* neighbors;
};

struct __align__(16) Float4 {
    float values[4];
};

struct SharedState {
    Float4 queries[CHUNK_COLUMNS][TILE_SIZE / 4];
    Float4 candidates[CHUNK_COLUMNS][TILE_SIZE / 4];
    float partial_norms[LOAD_GROUPS][TILE_SIZE];
    float query_norms[TILE_SIZE];
    float limits[TILE_SIZE];  // a pair whose product minus half the candidate's norm is lower is excluded
    u32 masks[TILE_WARPS][TILE_SIZE];  // for each query, a bit per candidate that is not excluded
    double radii[TILE_WARPS];  // the largest heap root of each warp's queries
};

__device__ __forceinline__ float to_filter_coordinate(double value, double center, double scale) {
    return fminf(fmaxf((float)((value - center) * scale), -MAX_FILTER_COORDINATE), MAX_FILTER_COORDINATE);
}

// A thread's rows are two groups of four, so that a warp's 16-byte loads have no bank conflicts.
__device__ __forceinline__ int get_tile_row(int thread, int item) {
    return item / 4 * (TILE_SIZE / 2) + thread * 4 + item % 4;
}

__device__ __forceinline__ double compute_distance(const double* first, const double* second, i32 dimension) {
    double sums[4] = {};
#pragma unroll 2
    for (i32 start = 0; start < dimension; start += 4) {
#pragma unroll
        for (int part = 0; part < 4; ++part) {
            const i64 offset = (i64)(start + part) * TILE_SIZE;
            const double difference = start + part < dimension ? first[offset] - second[offset] : 0.0;
            sums[part] += difference * difference;
        }
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

__device__ __forceinline__ bool is_closer(double distance, i32 index, double other_distance,
                                          i32 other_index) {
    return distance < other_distance || (distance == other_distance && index < other_index);
}

__device__ __forceinline__ void offer_neighbor(double* distances, i32* neighbors, i32 size, double distance,
                                               i32 index) {
    if (!is_closer(distance, index, distances[0], neighbors[0])) return;
    i32 slot = 0;
    for (i32 child = 1; child < size; child = 2 * slot + 1) {
        if (child + 1 < size)
            child +=
                is_closer(distances[child], neighbors[child], distances[child + 1], neighbors[child + 1]);
        if (!is_closer(distance, index, distances[child], neighbors[child])) break;
        distances[slot] = distances[child];
        neighbors[slot] = neighbors[child];
        slot = child;
    }
    distances[slot] = distance;
    neighbors[slot] = index;
}

// Whether the box of `node` may contain a neighbor of a query. Every thread computes the same result.
__device__ __forceinline__ bool is_in_range(const PointTiles& tiles, const SharedState& shared,
                                            i32 query_tile, i32 node) {
    const i64 own = (i64)(tiles.leaf_count + query_tile) * tiles.dimension,
              other = (i64)node * tiles.dimension;
    if (tiles.lows[other] > tiles.highs[other]) return false;  // an empty node
    double sum = 0, radius = 0;
    for (i32 column = threadIdx.x % 32; column < tiles.dimension; column += 32) {
        const double below = tiles.lows[own + column] - tiles.highs[other + column];
        const double above = tiles.lows[other + column] - tiles.highs[own + column];
        const double gap = max(max(below, above), 0.0);
        sum += gap * gap;
    }
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    for (int warp = 0; warp < TILE_WARPS; ++warp) radius = max(radius, shared.radii[warp]);
    return sum * tiles.box_factor <= radius;
}

// Multiplies the two tiles, and sets the mask bit of each pair that may be within its query's radius.
__device__ __forceinline__ bool filter_pairs(const PointTiles& tiles, SharedState& shared,
                                             const float* queries, i32 query_tile, i32 tile) {
    const int row = threadIdx.x % TILE_SIZE, group = threadIdx.x / TILE_SIZE;
    const int query_thread = threadIdx.x / THREADS_PER_SIDE,
              candidate_thread = threadIdx.x % THREADS_PER_SIDE;
    float products[THREAD_SIDE][THREAD_SIDE] = {}, norm = 0;
    for (i32 start = 0; start < tiles.dimension; start += CHUNK_COLUMNS) {
        const int column_count = min(tiles.dimension - start, CHUNK_COLUMNS);
        const i64 chunk_offset = (i64)start * TILE_SIZE;
        const double* candidate = tiles.get_point(tile, row) + chunk_offset;
        const double* center = tiles.get_center(query_tile) + start;
        const float* query = queries + row + chunk_offset;
        const double scale = tiles.scales[query_tile];
        __syncthreads();
#pragma unroll 4
        for (int column = group; column < column_count; column += LOAD_GROUPS) {
            const int offset = column * TILE_SIZE;
            const float value =
                to_filter_coordinate(__ldg(candidate + offset), __ldg(center + column), scale);
            norm = fmaf(value, value, norm);
            shared.candidates[column][row / 4].values[row % 4] = value;
            shared.queries[column][row / 4].values[row % 4] = query[offset];
        }
        shared.partial_norms[group][row] = norm;
        __syncthreads();
#pragma unroll 1  // unrolling would spill registers
        for (int column = 0; column < column_count; ++column) {
            const Float4* query_column = shared.queries[column] + query_thread;
            const Float4* candidate_column = shared.candidates[column] + candidate_thread;
            const Float4 left[2] = {query_column[0], query_column[THREADS_PER_SIDE]};
            const Float4 right[2] = {candidate_column[0], candidate_column[THREADS_PER_SIDE]};
#pragma unroll
            for (int i = 0; i < THREAD_SIDE; ++i) {
#pragma unroll
                for (int j = 0; j < THREAD_SIDE; ++j)
                    products[i][j] =
                        fmaf(left[i / 4].values[i % 4], right[j / 4].values[j % 4], products[i][j]);
            }
        }
    }
    float half_norms[THREAD_SIDE];
#pragma unroll
    for (int j = 0; j < THREAD_SIDE; ++j) {
        const int candidate = get_tile_row(candidate_thread, j);
        const float sum = shared.partial_norms[0][candidate] + shared.partial_norms[1][candidate];
        half_norms[j] = sum * (float)(tiles.norm_factor / 2);
    }
    bool has_pairs = false;
#pragma unroll
    for (int i = 0; i < THREAD_SIDE; ++i) {
        const int query = get_tile_row(query_thread, i);
        const float limit = shared.limits[query];
        u32 bits = 0;
#pragma unroll
        for (int j = 0; j < THREAD_SIDE; ++j) bits |= products[i][j] - half_norms[j] < limit ? 0 : 1u << j;
        for (; bits; bits &= bits - 1) {
            const int candidate = get_tile_row(candidate_thread, __ffs(bits) - 1);
            atomicOr(&shared.masks[candidate / 32][query], 1u << candidate % 32);
            has_pairs = true;
        }
    }
    return __syncthreads_or(has_pairs);
}

// One thread per query offers the marked candidates to its heap, clears the marks and updates the limits.
__device__ __forceinline__ void update_heaps(const PointTiles& tiles, SharedState& shared, const Heaps& heaps,
                                             i32 query_tile, i32 tile) {
    const int row = threadIdx.x;
    if (row < TILE_SIZE) {
        double radius = 0;
        float limit = 0x1p127f;  // excludes every pair of a row after the last point
        if (row < tiles.count_rows(query_tile)) {
            const i64 heap = ((i64)query_tile * TILE_SIZE + row) * heaps.size;
            for (int word = 0;;) {  // one loop, so that lanes in different words compute distances together
                while (word < TILE_WARPS && !shared.masks[word][row]) ++word;
                if (word == TILE_WARPS) break;
                const u32 bits = shared.masks[word][row];
                shared.masks[word][row] = bits & (bits - 1);
                const int candidate = word * 32 + __ffs(bits) - 1;
                if (candidate >= tiles.count_rows(tile) || (tile == query_tile && candidate == row)) continue;
                const double distance = compute_distance(tiles.get_point(query_tile, row),
                                                         tiles.get_point(tile, candidate), tiles.dimension);
                offer_neighbor(heaps.distances + heap, heaps.neighbors + heap, heaps.size, distance,
                               tiles.indices[tile * TILE_SIZE + candidate]);
            }
            radius = heaps.distances[heap];
            const double scale = tiles.scales[query_tile];
            const double scaled_radius =
                (radius + tiles.distance_underflow) * scale * scale + FILTER_UNDERFLOW;
            limit = (float)((tiles.norm_factor * shared.query_norms[row] - scaled_radius) / 2);
        }
        shared.limits[row] = limit;
        for (int distance = 16; distance > 0; distance /= 2)
            radius = max(radius, __shfl_xor_sync(ALL_LANES, radius, distance));
        if (row % 32 == 0) shared.radii[row / 32] = radius;
    }
    __syncthreads();
}

// `query_buffer` has the capacity for one float32 tile per block.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 2)
    search_neighbors(PointTiles tiles, Heaps heaps, i32 first_tile, float* query_buffer) {
    __shared__ SharedState shared;
    const i32 query_tile = first_tile + blockIdx.x;
    float* queries = query_buffer + tiles.get_offset(blockIdx.x, 0);
    if (const int row = threadIdx.x; row < TILE_SIZE) {
        const double* query = tiles.get_point(query_tile, row);
        const double* center = tiles.get_center(query_tile);
        float norm = 0;
        for (i32 column = 0; column < tiles.dimension; ++column) {
            const i64 offset = (i64)column * TILE_SIZE;
            const float value = to_filter_coordinate(query[offset], center[column], tiles.scales[query_tile]);
            queries[offset + row] = value;
            norm = fmaf(value, value, norm);
        }
        shared.query_norms[row] = norm;
        for (int word = 0; word < TILE_WARPS; ++word) shared.masks[word][row] = 0;
    }
    update_heaps(tiles, shared, heaps, query_tile, query_tile);
    // Visits the own tile, then ever larger sibling subtrees. An aligned range of steps is one subtree.
    for (i32 step = 0; step < tiles.leaf_count;) {
        const i32 tile = query_tile ^ step;
        int level = step ? __ffs(step) - 1 : 0;
        while (level >= 0 && is_in_range(tiles, shared, query_tile, (tiles.leaf_count + tile) >> level))
            --level;
        if (level < 0 && filter_pairs(tiles, shared, queries, query_tile, tile))
            update_heaps(tiles, shared, heaps, query_tile, tile);
        step += 1 << max(level, 0);
    }
}
