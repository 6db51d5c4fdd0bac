// The arcs of a thread's span. Each step issues all their loads before it uses any, to hide latency.
#pragma once
#include "bins.cuh"

#define FOR_EACH_ARC(index) _Pragma("unroll") for (int index = 0; index < ARCS_PER_THREAD; ++index)

// One thread's arcs, in registers. A key is a neighbor, or what it has been mapped to, or NONE.
struct Arcs {
    i32 keys[ARCS_PER_THREAD];
    Weight weights[ARCS_PER_THREAD];

    // Null `arc_weights` are all 1.
    __device__ __forceinline__ void load(const Span& span, const i32* neighbors, const Weight* arc_weights) {
        neighbors += span.start;
        FOR_EACH_ARC(index) {
            const i32 arc = span.rank + index * span.thread_count;
            keys[index] = arc < span.degree ? neighbors[arc] : NONE;
            weights[index] = 1;
        }
        if (!arc_weights) return;
        arc_weights += span.start;
        FOR_EACH_ARC(index) {
            const i32 arc = span.rank + index * span.thread_count;
            if (arc < span.degree) weights[index] = arc_weights[arc];
        }
    }

    __device__ __forceinline__ void map_keys(const i32* values) {
        FOR_EACH_ARC(index)
            if (keys[index] != NONE) keys[index] = values[keys[index]];
    }

    __device__ __forceinline__ void drop_key(i32 key) {
        FOR_EACH_ARC(index)
            if (keys[index] == key) keys[index] = NONE;
    }

    __device__ __forceinline__ i32 count_keys() const {
        i32 count = 0;
        FOR_EACH_ARC(index) count += keys[index] != NONE;
        return count;
    }
};
