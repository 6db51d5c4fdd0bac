// A team's memory: two stacks that grow toward each other in global memory, and one in shared memory.
//
// Each block has a copy of the allocator, and all make the same calls, so they agree without communication.
// Only thread 0 allocates, inside update_shared. Assigning an earlier copy frees what was allocated since.
#pragma once
#include "team.cuh"

struct Workspace {
    u8* low;  // above the arcs of the coarse levels
    u8* high;  // below all other arrays
    u8* shared_begin;
    u8* shared_end;
};

__shared__ Workspace workspace;
// Set once an allocation has failed. The job then ends, and the host repeats it with a larger workspace.
__shared__ bool out_of_memory;

__device__ __forceinline__ i64 align_bytes(i64 bytes) { return (bytes + 7) & ~7LL; }

__device__ __noinline__ void* allocate_bytes(i64 bytes) {
    bytes = align_bytes(bytes);
    if (team.block_count == 1 && bytes <= workspace.shared_end - workspace.shared_begin)
        return workspace.shared_end -= bytes;
    out_of_memory |= bytes > workspace.high - workspace.low;
    return out_of_memory ? workspace.high : workspace.high -= bytes;
}

// An array in shared memory if the team is one block and the array fits, otherwise in global memory.
template <class T>
__device__ __forceinline__ T* allocate(i64 count) {
    return (T*)allocate_bytes(count * sizeof(T));
}

template <class T>
__device__ __forceinline__ T* allocate_low(i64 count) {
    const i64 bytes = align_bytes(count * sizeof(T));
    T* array = (T*)workspace.low;
    out_of_memory |= bytes > workspace.high - workspace.low;
    if (!out_of_memory) workspace.low += bytes;
    return array;
}
