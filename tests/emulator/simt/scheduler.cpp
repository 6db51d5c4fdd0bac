// Runs the threads of a block as fibers, in a seeded random order.
// A thread that never blocks passes its stack directly to the next one, so most need no context switch.
#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <numeric>
#include <vector>

#include "fiber.h"
#include "ordering.h"

namespace simt {
namespace {

struct Thread {
    char* stack;  // null unless it is suspended
    void* context;
    // The pending warp operation.
    WarpOp op;
    unsigned mask;
    int source, line;
    Word value, result;
};

struct Block {
    unsigned runnable_count, finished_count, paused_thread;
    struct {
        unsigned arrived, votes, result;
        int line;
    } barrier;
    unsigned waiting_lanes[max_threads / 32];
    unsigned runnable[max_threads];
    Thread threads[max_threads];
};

std::vector<std::unique_ptr<Block>> blocks;  // by slot
Block* block;  // the running one

char* stacks;
char* free_stacks[max_resident_threads];
unsigned free_stack_count;
void* host_context;

unsigned schedule_window;  // the number of candidate threads when one blocks or exits

[[noreturn]] void exit_to_context(void* context) {
    void* discarded_context;
    simt_switch(&discarded_context, context);
    __builtin_unreachable();
}

[[noreturn]] void report_divergence() {
    for (unsigned id = 0; id < blockDim.x; id++) {
        if (!(block->waiting_lanes[id / 32] >> id % 32 & 1)) continue;
        threadIdx.x = id;
        simt_fault("bad warp mask: not every lane of %#010x reaches line %d with that mask",
                   block->threads[id].mask, block->threads[id].line);
    }
    simt_fault("divergent barrier: %u of %u threads reach line %d", block->barrier.arrived, blockDim.x,
               block->barrier.line);
}

// Removes a random one of the last `candidate_count` runnable threads from the queue and makes it current.
ALWAYS_INLINE Thread& pop_runnable(unsigned candidate_count) {
    if (!block->runnable_count) report_divergence();
    unsigned slot = block->runnable_count - 1;
    if (candidate_count > 1) slot -= draw_below(std::min(candidate_count, block->runnable_count));
    threadIdx.x = block->runnable[slot];
    block->runnable[slot] = block->runnable[--block->runnable_count];
    return block->threads[threadIdx.x];
}

void run_threads();

// Returns the context in which `thread` resumes, on a new stack if it has not started.
ALWAYS_INLINE void* prepare_context(Thread& thread) {
    if (thread.stack) {
        current_stack = thread.stack;
        thread.stack = nullptr;
        return thread.context;
    }
    current_stack = free_stacks[--free_stack_count];
    return make_context(current_stack + stack_bytes, run_threads);
}

void run_threads() {
    for (;;) {
        launch.entry(launch.arguments);
        if (++block->finished_count == blockDim.x) {
            has_progressed = true;
            free_stacks[free_stack_count++] = current_stack;
            exit_to_context(host_context);
        }
        Thread& next = pop_runnable(schedule_window);
        if (next.stack) {
            free_stacks[free_stack_count++] = current_stack;
            exit_to_context(prepare_context(next));
        }
    }
}

ALWAYS_INLINE void suspend(unsigned candidate_count) {
    Thread& self = block->threads[threadIdx.x];
    Thread& next = pop_runnable(candidate_count);
    if (&next == &self) return;
    self.stack = current_stack;
    simt_switch(&self.context, prepare_context(next));
}

void make_all_runnable() {
    unsigned first = draw_below(blockDim.x);
    unsigned* end = block->runnable + blockDim.x;
    std::iota(block->runnable, end - first, first);
    std::iota(end - first, end, 0u);
    block->runnable_count = blockDim.x;
}

// Needed before the first launch, and after a fault has left threads suspended.
void reset_fibers() {
    blocks.clear();
    for (unsigned id = 0; id < max_resident_threads; id++) free_stacks[id] = stacks + id * stack_bytes;
    free_stack_count = max_resident_threads;
    fault_message[0] = 0;
}

bool have_all_lanes_arrived(const Thread* warp, const Thread& self) {
    FOR_EACH_LANE(lane, self.mask) {
        const Thread& other = warp[lane];
        if (other.mask != self.mask || other.op != self.op) return false;
        if (other.line != self.line && self.op != WarpOp::sync) return false;
    }
    return true;
}

void complete_warp_operation(WarpOp op, unsigned first_thread, unsigned mask) {
    Thread* warp = block->threads + first_thread;
    if (op == WarpOp::sync) {
        record_warp_barrier(first_thread, mask);
    } else if (op == WarpOp::shuffle) {
        FOR_EACH_LANE(lane, mask) warp[lane].result = warp[warp[lane].source].value;
    } else if (op == WarpOp::ballot) {
        Word votes = 0;
        FOR_EACH_LANE(lane, mask) votes |= warp[lane].value << lane;
        FOR_EACH_LANE(lane, mask) warp[lane].result = votes;
    } else {
        FOR_EACH_LANE(a, mask) {
            warp[a].result = 0;
            FOR_EACH_LANE(b, mask) warp[a].result |= Word(warp[a].value == warp[b].value) << b;
        }
    }
}

}  // namespace

bool prepare_threads() {
    if (!stacks || fault_message[0]) {
        if (!stacks) stacks = static_cast<char*>(reserve_memory(max_resident_threads * stack_bytes));
        if (!stacks) return false;
        reset_fibers();
    }
    while (blocks.size() < count_slots()) blocks.push_back(std::make_unique<Block>());
    // A window of 1 lets one warp run far ahead. Cooperative launches are long, and 32 stacks fit in the
    // cache.
    schedule_window = draw_below(2) ? 1 : launch.cooperative ? 32 : max_threads;
    return true;
}

bool run_block(unsigned slot, bool is_first_run) {
    block = blocks[slot].get();
    if (is_first_run) {
        block->finished_count = 0;
        make_all_runnable();
        pop_runnable(schedule_window);
    } else {
        threadIdx.x = block->paused_thread;
    }
    simt_switch(&host_context, prepare_context(block->threads[threadIdx.x]));
    return block->finished_count == blockDim.x;
}

void pause_block() {
    Thread& self = block->threads[threadIdx.x];
    block->paused_thread = threadIdx.x;
    self.stack = current_stack;
    simt_switch(&self.context, host_context);
}

bool has_runnable_threads() { return block->runnable_count; }

void maybe_yield_thread() {
    if (!block->runnable_count || draw_below(8)) return;
    block->runnable[block->runnable_count++] = threadIdx.x;
    suspend(max_threads);
}

extern "C" void simt_fault(const char* format, ...) {
    int length =
        snprintf(fault_message, sizeof fault_message, "block %u, thread %u: ", blockIdx.x, threadIdx.x);
    va_list values;
    va_start(values, format);
    vsnprintf(fault_message + length, sizeof fault_message - length, format, values);
    va_end(values);
    exit_to_context(host_context);
}

extern "C" int simt_barrier(int predicate, int line) {
    if (block->barrier.arrived && block->barrier.line != line)
        simt_fault("divergent barrier: threads wait at line %d and at line %d", block->barrier.line, line);
    block->barrier.line = line;
    block->barrier.votes += predicate != 0;
    if (++block->barrier.arrived == blockDim.x) {
        block->barrier = {0, 0, block->barrier.votes, 0};
        has_progressed = true;
        record_block_barrier();
        if (launch.cooperative) interleave_at_barrier();
        make_all_runnable();
    }
    suspend(schedule_window);
    return block->barrier.result;
}

extern "C" Word simt_warp(WarpOp op, unsigned mask, Word value, int source, int line) {
    unsigned lane = threadIdx.x % 32, first_thread = threadIdx.x - lane;
    if (!(mask >> lane & 1)) simt_fault("bad warp mask: %#010x excludes the caller, line %d", mask, line);
    if (op == WarpOp::shuffle && !(mask >> source & 1))
        simt_fault("bad warp mask: %#010x excludes the source lane %d, line %d", mask, source, line);
    Thread& self = block->threads[threadIdx.x];
    self.op = op, self.mask = mask, self.value = value, self.source = source, self.line = line;
    unsigned& waiting = block->waiting_lanes[first_thread / 32];
    waiting |= 1u << lane;
    if ((waiting & mask) == mask && have_all_lanes_arrived(block->threads + first_thread, self)) {
        complete_warp_operation(op, first_thread, mask);
        waiting &= ~mask;
        FOR_EACH_LANE(ready_lane, mask) block->runnable[block->runnable_count++] = first_thread + ready_lane;
    }
    suspend(schedule_window);
    return self.result;
}

}  // namespace simt
