// The jobs of a launch, and the loop that gives each to a team; see gpucd/_engine/cuda/jobs.py.
#pragma once
#include "rating_map.cuh"

// Columns of Jobs::parameters and of Jobs::results that all kernels have. A kernel's own follow them.
enum { FIRST_VERTEX, VERTEX_COUNT, ARC_COUNT, COMMON_PARAMETERS };
enum { OUT_OF_MEMORY, COMMON_RESULTS };

struct Jobs {
    // The arrays of a Level of gpucd/_engine/level.py.
    const i64* starts;
    const i64* ends;
    const i32* neighbors;
    const Weight* weights;
    const i64* vertex_weights;
    const u8* pinned;
    // Column-major tables with a row for each job. A double is stored as its bits.
    const i64* parameters;
    i64* results;
    i32 row_count;
    i32 count;  // of the jobs in this launch
    const i64* rows;  // those jobs, or null for all
    i32 blocks_per_team;
    i32 shared_bytes;
    u64* counters;  // 2 * COUNTER_STRIDE zeros for each team of several blocks
    u8* workspaces;
    i64 workspace_bytes;  // of each team
};

// One job's graph at one depth of its hierarchy, without loops, and its communities.
struct Level {
    i32 vertex_count;
    i32 depth;
    i64 arc_count;
    const i64* starts;  // a row is neighbors[start:end], in no particular order below the finest level
    const i64* ends;
    const i32* neighbors;
    const Weight* weights;  // null if all are 1
    const i64* vertex_weights;
    const u8* pinned;  // null if no vertex is
    i32* labels;
    u8* active;  // the vertex is due for a visit
    u8* border;  // it had a neighbor in another community at its last visit
    i32* clusters;  // its vertex on the next level
    bool kept;  // the arcs stay in memory after contraction, and the level has moves again while uncoarsening
    bool starts_inner_cycle;
    u8* arcs_begin;  // where its arcs lie in the workspace
    Workspace workspace;  // as it was before `clusters` was allocated
    const Level* finer;
};

__shared__ Level level;

struct Job {
    Jobs launch;
    i32 index;  // among the jobs of the launch
    i64 row;

    __device__ i64 get_parameter(i32 column) const {
        return launch.parameters[(i64)column * launch.row_count + row];
    }

    __device__ void set_result(i32 column, i64 value) const {
        if (is_first_thread()) launch.results[(i64)column * launch.row_count + row] = value;
    }

    // This job's part of an array with an element for each vertex of each job.
    template <class T>
    __device__ T* get_slice(T* array) const {
        return array ? array + get_parameter(FIRST_VERTEX) : nullptr;
    }
};

__shared__ Job job;

// Sets `job`, `level` and an empty workspace, unless no job is left. One thread of each block calls this.
__device__ __noinline__ void begin_job(i32 index) {
    const Jobs& jobs = job.launch;
    job.index = index;
    if (index >= jobs.count) return;
    job.row = jobs.rows ? jobs.rows[index] : index;
    u8* memory = jobs.workspaces + jobs.workspace_bytes * (blockIdx.x / jobs.blocks_per_team);
    workspace = {memory, memory + jobs.workspace_bytes, get_tile_end(),
                 (u8*)dynamic_shared + jobs.shared_bytes};
    out_of_memory = false;
    team.block_values = allocate_low<i64>(2 * team.block_count);
    level = {(i32)job.get_parameter(VERTEX_COUNT),
             0,
             job.get_parameter(ARC_COUNT),
             job.get_slice(jobs.starts),
             job.get_slice(jobs.ends),
             jobs.neighbors,
             jobs.weights,
             job.get_slice(jobs.vertex_weights),
             job.get_slice(jobs.pinned)};
}

// Calls body() in a whole team for each job.
template <class Body>
__device__ __forceinline__ void for_each_job(const Jobs& jobs, Body body) {
    clear_shared_map();
    update_shared([&] {
        const i32 team_index = blockIdx.x / jobs.blocks_per_team;
        u64* counters = jobs.counters + (jobs.blocks_per_team > 1 ? 2 * COUNTER_STRIDE * team_index : 0);
        team = {(i32)blockIdx.x % jobs.blocks_per_team, jobs.blocks_per_team, 0, counters};
        job.launch = jobs;
        begin_job(team_index);
    });
    while (job.index < job.launch.count) {
        body();
        job.set_result(OUT_OF_MEMORY, out_of_memory);
        sync_team();
        update_shared([] { begin_job(job.index + gridDim.x / job.launch.blocks_per_team); });
    }
}

// Sets the row of this thread to that of vertex v, and returns its degree.
__device__ __forceinline__ i32 load_row(i32 v) {
    TileRow& row = get_tile_rows()[threadIdx.x];
    const i64 start = level.starts[v];
    row.vertex = v;
    row.start = start;
    return row.degree = (i32)(level.ends[v] - start);
}
