// A whole multilevel cycle and the evaluation of its labels, for each job, in one launch.
// It takes the steps of gpucd/_engine/cpu/cycle_kernel.py and gives the same labels.
//
// The cycle is a state machine in shared memory. Nested calls would keep registers live in the inner loops,
// which need all of them. For the same reason the steps' loops are in functions that are not inlined.
#include "contraction.cuh"
#include "evaluation.cuh"
#include "moves.cuh"

#define PROFILED_DEPTHS 32

enum { PENALTY = COMMON_PARAMETERS, SEED, FAILURE_COUNT, EDGE_WEIGHT };
enum { PROPOSED = EVALUATION_RESULTS, REFINED, FINAL_MOVE_COUNT, RECORDED_COUNT };
// The values of the first three enter the hash keys. See STEPS in gpucd/_engine/cuda/profiling.py.
enum Step { MOVE_DOWN, REFINE, MOVE_UP, RENUMBER, CONTRACT, PROJECT, INITIALIZE, EVALUATE, JOIN, STEP_COUNT };

// The Tuning of gpucd/_engine/config.py.
struct Tuning {
    i64 small_vertices;
    i64 small_arcs;
    i32 small_round_bits;
    i32 min_round_bits;
    i32 max_sweeps;
    i32 max_initial_sweeps;
    double convergence_threshold;
    double small_threshold;
    double fast_threshold;
    double max_penalty_multiplier;
    double stalled_fraction;
    double kept_fraction;
    i64 always_kept_arcs;
    double inner_cycle_fraction;
    double max_discount;
    double coarse_discount;
    i32 coarse_discounted_sweeps;
};

struct CycleConfig {
    Tuning tuning;
    const i32* initial_labels;  // null to start from singletons
    i32* labels;
    i32* contractions;  // if not null, receives the clusters of each level of a single job, end to end
    i64 contraction_capacity;  // levels beyond it are only counted
    i64* step_clocks;  // if not null, the first block adds its clock ticks by depth and step
    u32 first_step;
    u32 first_inner_step;
    i32 steps_per_level;
    i32 annealing_sweeps;
    bool refines;
    bool contracts;
    bool until_convergence;
    i64 tail_size;  // a level with at most this many arcs plus four per vertex is left to one block
};

// One descent through the levels and the ascent back. The inner cycle of Leiden is a second one.
struct Descent {
    u32 first_step;
    bool from_singletons, refines, records;
    double convergence_threshold;
    double penalty_multiplier;
    double max_kept_arcs;
};

struct CycleState {
    CycleConfig config;
    Step step;
    Descent descent;
    CommunityWeights community_weights;
    double penalty;
    u32 seed;
    i32 failure_count;
    i32 finest_vertex_count;
    i32 cluster_count;
    i32 team_size;  // team.block_count outside the tail
    i32 tail_depth;  // the depth from which the first block runs alone, or NONE
    i32 final_move_count;
    i64 finer_arc_count;  // of the level that is being contracted
    bool has_inner_cycle, proposed, refined;
    Workspace unrefined_workspace;
    i64 recorded_count;
    i64 clock;
    Limbs squared_sizes;  // of the vertex weights: the sum of a^2, or with two terms of (a + b)^2
};

__shared__ CycleState cycle;

// The functions up to finish_step run on one thread of each block.

// As _get_initial_multipliers of gpucd/_engine/cpu/cycle.py.
__device__ __forceinline__ double get_initial_penalty_multiplier(i64 edge_weight) {
    const double weight_scale =
        (double)edge_weight / (double)max(level.arc_count, 1LL) * (double)level.vertex_count;
    const double cost = 4 / TERM_COUNT * cycle.penalty * cycle.squared_sizes.to_double();
    const double multiplier =
        min(weight_scale, cycle.config.tuning.max_penalty_multiplier * cost) / (cost > 0 ? cost : 1);
    return multiplier >= 2 ? multiplier : 1;
}

__device__ __forceinline__ void begin_cycle() {
    const CycleConfig& config = cycle.config;
    const bool from_singletons = !config.initial_labels;
    cycle.penalty = __longlong_as_double(job.get_parameter(PENALTY));
    cycle.seed = (u32)job.get_parameter(SEED);
    cycle.failure_count = (i32)job.get_parameter(FAILURE_COUNT);
    cycle.finest_vertex_count = level.vertex_count;
    cycle.team_size = team.block_count;
    cycle.tail_depth = NONE;
    level.kept = true;
    cycle.final_move_count = 0;
    cycle.has_inner_cycle =
        from_singletons && config.refines && level.arc_count > config.tuning.always_kept_arcs;
    cycle.proposed = cycle.refined = false;
    cycle.recorded_count = 0;
    cycle.descent = {config.first_step,
                     from_singletons,
                     config.refines && !from_singletons,
                     config.contractions != nullptr,
                     config.until_convergence && !from_singletons ? 0 : config.tuning.convergence_threshold,
                     from_singletons ? get_initial_penalty_multiplier(job.get_parameter(EDGE_WEIGHT)) : 1,
                     config.tuning.kept_fraction * (double)level.arc_count};
}

// Sets `phase` for one of the first three steps, and returns that step.
__device__ __noinline__ Step schedule_phase(Step step) {
    const Tuning& tuning = cycle.config.tuning;
    const Descent& descent = cycle.descent;
    const u32 level_step = (step == MOVE_UP ? cycle.config.first_step : descent.first_step) +
                           level.depth * cycle.config.steps_per_level;
    phase.labels = level.labels;
    phase.community_weights = cycle.community_weights;
    phase.active = level.active;
    phase.border = level.border;
    phase.parents = nullptr;
    phase.penalty = (step == MOVE_UP ? 1 : descent.penalty_multiplier) * cycle.penalty;
    phase.first_empty_label = cycle.finest_vertex_count;
    phase.key = mix(mix(cycle.seed) + level_step + step);
    phase.round_bits =
        level.vertex_count <= tuning.small_vertices ? tuning.small_round_bits : tuning.min_round_bits;
    phase.round_bits += cycle.failure_count;
    phase.unpruned_sweeps = phase.discounted_sweeps =
        step == MOVE_DOWN && level.depth == 0 ? cycle.config.annealing_sweeps : 0;
    phase.max_discount = tuning.max_discount;
    if (step == MOVE_UP && level.depth > 0 && !cycle.config.initial_labels &&
        job.get_parameter(ARC_COUNT) > tuning.small_arcs)
        phase.discounted_sweeps = tuning.coarse_discounted_sweeps,
        phase.max_discount = tuning.coarse_discount;
    phase.max_sweeps = tuning.max_sweeps + phase.unpruned_sweeps;
    phase.convergence_threshold = descent.convergence_threshold;
    phase.prunes = !(step == MOVE_DOWN && descent.from_singletons);
    phase.fast_coarsening = !phase.prunes && level.arc_count > tuning.small_arcs;
    if (!phase.prunes) {
        phase.max_sweeps = tuning.max_initial_sweeps;
        phase.convergence_threshold = phase.fast_coarsening ? tuning.fast_threshold : tuning.small_threshold;
    } else if (step == REFINE) {
        cycle.unrefined_workspace = workspace;
        phase.max_sweeps = 1;
        phase.parents = level.labels;
        phase.labels = allocate<i32>(level.vertex_count);
        phase.community_weights = {allocate<Weight>(level.vertex_count),
                                   allocate<Weight>(level.vertex_count)};
        phase.active = allocate<u8>(level.vertex_count);
        phase.border = allocate<u8>(level.vertex_count);
    }
    return step;
}

// The first step on a level. The first block runs the coarsest levels, the tail, alone: they have too little
// work to pay for barriers between blocks.
__device__ __forceinline__ Step begin_level() {
    if (team.block_count > 1 && level.arc_count + 4 * (i64)level.vertex_count <= cycle.config.tail_size) {
        if (team.rank > 0) return JOIN;
        cycle.tail_depth = level.depth;
        team.block_count = 1;
    }
    return schedule_phase(MOVE_DOWN);
}

// The step after the last one on a level.
__device__ __noinline__ Step end_level() {
    const CycleConfig& config = cycle.config;
    if (level.depth == cycle.tail_depth) return JOIN;
    if (level.depth == 0) return EVALUATE;
    if (level.starts_inner_cycle) {
        // Refinement adds nothing on the way down from singletons, so a large job refines from here.
        level.starts_inner_cycle = false;
        cycle.descent = {config.first_inner_step,
                         false,
                         true,
                         false,
                         config.tuning.convergence_threshold,
                         1,
                         config.tuning.kept_fraction * (double)level.arc_count};
        return begin_level();
    }
    contraction.coarse = level;
    level = *level.finer;
    workspace = level.workspace;
    return PROJECT;
}

__device__ __forceinline__ Step end_renumbering() {
    Descent& descent = cycle.descent;
    const bool merged = cycle.cluster_count < level.vertex_count;
    if (phase.parents) {
        workspace = cycle.unrefined_workspace;
        phase.parents = nullptr;
        phase.labels = level.labels;
        if (!merged)
            return RENUMBER;  // whole communities are contracted instead, so that they are tried as a whole
    }
    if (!merged && descent.penalty_multiplier == 1) {
        workspace = level.workspace;
        return end_level();
    }
    if (descent.records) cycle.recorded_count += level.vertex_count;
    cycle.finer_arc_count = level.arc_count;
    return CONTRACT;
}

__device__ __noinline__ Step end_contraction() {
    Descent& descent = cycle.descent;
    const Tuning& tuning = cycle.config.tuning;
    const double arc_count = (double)level.arc_count;
    level.kept = arc_count <= descent.max_kept_arcs || level.arc_count <= tuning.always_kept_arcs;
    if (level.kept) descent.max_kept_arcs = tuning.kept_fraction * arc_count;
    if (cycle.has_inner_cycle && !cycle.refined && level.kept &&
        arc_count <= tuning.inner_cycle_fraction * (double)job.get_parameter(ARC_COUNT)) {
        cycle.refined = true;
        level.starts_inner_cycle = level.arc_count > 0;
    }
    const bool is_stalled = arc_count > tuning.stalled_fraction * (double)cycle.finer_arc_count;
    descent.penalty_multiplier = is_stalled ? 1.0 : max(descent.penalty_multiplier / 2, 1.0);
    return level.arc_count ? begin_level() : end_level();
}

// Returns the step after cycle.step.
__device__ __noinline__ Step finish_step() {
    switch (cycle.step) {
    case INITIALIZE:
        begin_cycle();
        return schedule_phase(MOVE_DOWN);
    case MOVE_DOWN:
        cycle.proposed |= phase.first_move_count > 0;
        if (!cycle.config.contracts) return EVALUATE;
        level.workspace = workspace;
        level.clusters = allocate<i32>(level.vertex_count);
        return cycle.descent.refines ? schedule_phase(REFINE) : RENUMBER;
    case REFINE:
        return RENUMBER;
    case RENUMBER:
        return end_renumbering();
    case CONTRACT:
        return end_contraction();
    case PROJECT:
        return level.kept ? schedule_phase(MOVE_UP) : end_level();
    case MOVE_UP:
        cycle.proposed |= phase.first_move_count > 0;
        cycle.final_move_count = phase.first_move_count;
        return end_level();
    case JOIN:
        return end_level();
    default:
        job.set_result(PROPOSED, cycle.proposed);
        job.set_result(REFINED, cycle.refined);
        job.set_result(FINAL_MOVE_COUNT, cycle.final_move_count);
        job.set_result(RECORDED_COUNT, cycle.recorded_count);
        return STEP_COUNT;
    }
}

// Allocates and sets the labels and community weights of the finest level.
__device__ __noinline__ void initialize_communities() {
    const i32* initial_labels = job.get_slice(cycle.config.initial_labels);
    const i32 vertex_count = level.vertex_count;
    CommunityWeights& weights = cycle.community_weights;
    update_shared([&] {
        level.labels = allocate<i32>(vertex_count);
        level.active = allocate<u8>(vertex_count);
        level.border = allocate<u8>(vertex_count);
        weights = {allocate<Weight>(2 * (i64)vertex_count), allocate<Weight>(2 * (i64)vertex_count)};
        representatives = allocate_low<i32>(2 * (i64)vertex_count);
    });
    if (out_of_memory) return;
    clear_representatives(2 * (i64)vertex_count);
    for_each_index(vertex_count, [&](i32 v) {
        level.labels[v] = initial_labels ? initial_labels[v] : v;
        level.active[v] = level.ends[v] > level.starts[v];
        level.border[v] = 1;
        weights.committed[v] = weights.tentative[v] = initial_labels ? 0 : (Weight)level.vertex_weights[v];
        weights.committed[vertex_count + v] = weights.tentative[vertex_count + v] = 0;
    });
    if (!initial_labels) return;
    sync_team();
    sum_by_key(
        vertex_count, initial_labels, [](i32 v) { return level.vertex_weights[v]; },
        [&](i32 label, Weight sum) {
            atomic_add(weights.committed + label, sum);
            atomic_add(weights.tentative + label, sum);
        });
}

// Follows sum_vertex_squares.
__device__ __noinline__ void sum_squared_sizes() {
    i64 sum = 0;
    if constexpr (TERM_COUNT == 2) {
        for_each_index(level.vertex_count, [&](i32 v) {
            const i64 size = (level.vertex_weights[v] >> 32) + (level.vertex_weights[v] & LOW32);
            sum += size * size;
        });
        sum = sum_over_team(sum);
    }
    if (threadIdx.x == 0)
        cycle.squared_sizes = TERM_COUNT == 1 ? evaluation.vertex_squares : Limbs{{0, 0, 0, sum}};
}

__device__ __noinline__ void initialize_refinement() {
    for_each_index(level.vertex_count, [](i32 v) {
        phase.labels[v] = v;
        phase.community_weights.committed[v] = phase.community_weights.tentative[v] =
            (Weight)level.vertex_weights[v];
        phase.active[v] = 1;
        phase.border[v] = 0;
    });
    sync_team();
}

__device__ __forceinline__ void find_clusters() {
    const i32 cluster_count = renumber_labels(phase.labels, level.clusters);
    if (threadIdx.x == 0) cycle.cluster_count = cluster_count;
}

__device__ __noinline__ void record_clusters() {
    if (cycle.recorded_count > cycle.config.contraction_capacity) return;
    i32* clusters = cycle.config.contractions + cycle.recorded_count - level.vertex_count;
    for_each_index(level.vertex_count, [&](i32 v) { clusters[v] = level.clusters[v]; });
}

// Gives each vertex its cluster's label, and activates it if its cluster touches another community.
__device__ __noinline__ void project_labels() {
    const Level& coarse = contraction.coarse;
    for_each_index(level.vertex_count, [&](i32 v) {
        const i32 cluster = level.clusters[v], label = coarse.labels[cluster];
        level.active[v] = level.border[v] = coarse.active[cluster] | coarse.border[cluster];
        level.labels[v] = label;
    });
    sync_team();
}

// Ends the tail, and tells the other blocks whether the first ran out of memory.
__device__ __noinline__ void join_team() {
    update_shared([] { team.block_count = cycle.team_size, cycle.tail_depth = NONE; });
    const bool has_failed = sync_team(team.rank == 0 && out_of_memory) > 0;
    update_shared([&] { out_of_memory = has_failed; });
}

__device__ __forceinline__ void run_step() {
    switch (cycle.step) {
    case INITIALIZE:
        initialize_communities();
        sum_vertex_squares();
        sum_squared_sizes();
        return;
    case RENUMBER:
        return find_clusters();
    case CONTRACT:
        if (cycle.descent.records) record_clusters();
        contract_level(cycle.cluster_count);
        return;
    case PROJECT:
        project_labels();
        return;
    case JOIN:
        return join_team();
    case EVALUATE:
        evaluate_labels(level.labels, cycle.config.labels, true);
        return;
    default:
        if (cycle.step == REFINE) initialize_refinement();
        return move_vertices();
    }
}

extern "C" __global__ void __launch_bounds__(MAX_BLOCK_SIZE, 1) run_cycles(Jobs jobs, CycleConfig config) {
    if (threadIdx.x == 0) cycle.config = config, cycle.clock = clock64();
    for_each_job(jobs, [] {
        update_shared([] { cycle.step = INITIALIZE, cycle.tail_depth = NONE; });
        while (cycle.step != STEP_COUNT) {
            run_step();
            update_shared([&] {
                if (cycle.config.step_clocks && blockIdx.x == 0) {
                    const i64 clock = clock64();
                    cycle.config
                        .step_clocks[min(level.depth, PROFILED_DEPTHS - 1) * STEP_COUNT + cycle.step] +=
                        clock - cycle.clock;
                    cycle.clock = clock;
                }
                if (!out_of_memory) cycle.step = finish_step();
                if (out_of_memory) cycle.step = cycle.tail_depth == NONE ? STEP_COUNT : JOIN;
            });
        }
    });
}
