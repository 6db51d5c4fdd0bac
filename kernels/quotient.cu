// The quotient graph of one job: a vertex per label, and the total weight between each pair of labels.
#include "contraction.cuh"

enum { QUOTIENT_ARC_COUNT = COMMON_RESULTS };

struct Quotient {
    i32 vertex_count;
    i64* starts;
    i64* ends;
    i32* neighbors;
    Weight* weights;
};

__shared__ Quotient output;

__device__ __noinline__ void store_quotient() {
    job.set_result(QUOTIENT_ARC_COUNT, level.arc_count);
    for_each_index(level.vertex_count,
                   [](i32 v) { output.starts[v] = level.starts[v], output.ends[v] = level.ends[v]; });
    for_each_index(level.arc_count, [](i64 arc) {
        output.neighbors[arc] = level.neighbors[arc];
        output.weights[arc] = level.weights[arc];
    });
}

extern "C" __global__ void __launch_bounds__(MAX_BLOCK_SIZE, 1)
    build_quotient(Jobs jobs, i32* labels, Quotient quotient) {
    for_each_job(jobs, [&] {
        update_shared([&] { output = quotient, level.labels = level.clusters = labels, level.kept = true; });
        contract_level(output.vertex_count);
        if (!out_of_memory) store_quotient();
    });
}
