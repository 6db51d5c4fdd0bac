// Products of tall matrices, with a row per vertex. CPU implementation: gpucd/_engine/cpu/matrices.py.
// One thread computes each sum, in index order, so both devices round alike.
#include "common.cuh"

#ifndef Weight
#define Weight int
#endif
#define BLOCK_SIZE 128

// The rows of a Level of gpucd/_engine/level.py, and the coupling of each arc.
struct Couplings {
    i64 vertex_count;
    const i32* jobs;
    const i64* starts;
    const i64* ends;
    const Weight* weights;  // null if all are 1
    const double* factors;
    double max_coupling;

    __device__ double get(i64 v, i64 arc) const {
        return min(factors[jobs[v]] * (weights ? (double)weights[arc] : 1.0), max_coupling);
    }
};

// Calls body(row, column, index) for each entry of a row-major matrix. Adjacent threads share a row.
template <class Body>
__device__ __forceinline__ void for_each_entry(i64 row_count, i64 width, Body body) {
    for (i64 index = get_thread_index(); index < row_count * width; index += get_thread_count())
        body(index / width, index % width, index);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    draw_vectors(i64 vertex_count, const i32* jobs, const i64* offsets, const i64* seeds, i64 width,
                 double* vectors) {
    for_each_entry(vertex_count, width, [&](i64 v, i64 column, i64 index) {
        const u32 key = mix(mix((u32)seeds[jobs[v]]) + (u32)(v - offsets[jobs[v]]));
        vectors[index] = mix(key + (u32)column) * 0x1p-32 - 0.5;
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) sum_couplings(Couplings couplings, double* sums) {
    for_each_entry(couplings.vertex_count, 4, [&](i64 v, i64 column, i64 index) {
        double sum = 0;
        for (i64 arc = couplings.starts[v]; arc < couplings.ends[v]; ++arc) {
            const double coupling = couplings.get(v, arc), square = coupling * coupling;
            if (column < 2) sum += column == 0 ? square : square * square;
            else sum += (column == 2 ? square : coupling) / (1 - square);
        }
        sums[index] = sum;
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    multiply_sparse(Couplings couplings, const i64* offsets, const i32* neighbors, const double* scales,
                    const double* coefficients, i64 width, const double* vectors, const double* previous,
                    double* result) {
    for_each_entry(couplings.vertex_count, width, [&](i64 v, i64 column, i64 index) {
        const i64 job = couplings.jobs[v], first = offsets[job];
        double sum = 0;
        for (i64 arc = couplings.starts[v]; arc < couplings.ends[v]; ++arc) {
            const i64 u = first + neighbors[arc];
            const double coupling = couplings.get(v, arc);
            sum += coupling / (1 - coupling * coupling) * scales[u] * vectors[u * width + column];
        }
        const double* terms = coefficients + 3 * job;
        result[index] = terms[0] * scales[v] * sum + terms[1] * vectors[index] + terms[2] * previous[index];
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    multiply_dense(i64 vertex_count, const i32* jobs, i64 height, i64 width, const double* vectors,
                   const double* matrices, double* result) {
    for_each_entry(vertex_count, width, [&](i64 v, i64 column, i64 index) {
        const double* matrix = matrices + jobs[v] * height * width;
        double sum = 0;
        for (i64 row = 0; row < height; ++row)
            sum += vectors[v * height + row] * matrix[row * width + column];
        result[index] = sum;
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    multiply_transposed(i64 range_count, const i64* offsets, i64 height, i64 width, const double* left,
                        const double* right, double* products) {
    for_each_entry(range_count * height, width, [&](i64 product_row, i64 column, i64 index) {
        const i64 range = product_row / height, row = product_row % height;
        double sum = 0;
        for (i64 v = offsets[range]; v < offsets[range + 1]; ++v)
            sum += left[v * height + row] * right[v * width + column];
        products[index] = sum;
    });
}
