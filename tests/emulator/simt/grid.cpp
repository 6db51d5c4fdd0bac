// Runs the blocks of a launch in a seeded random order: sequentially, or interleaved if it is cooperative.
#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "ordering.h"

namespace simt {

Dim3 threadIdx, blockIdx, blockDim{1, 1, 1}, gridDim{1, 1, 1};

void* reserve_memory(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

namespace {

constexpr unsigned no_block = ~0u;
constexpr size_t max_polls_per_iteration = 4;
constexpr int synchronizing_time_slice = 4096;  // in atomic accesses

// An atomic or volatile access by the only runnable thread of a block.
struct Poll {
    const void* address;
    unsigned size, code_offset;
    Word value;
};

struct ResidentBlock {
    bool started = false, finished = false;
    bool spinning = false;  // paused in a loop that repeats `polls`
    bool synchronizing = false;  // it has released or spun since its last __syncthreads
    std::vector<Poll> polls;
};

std::vector<ResidentBlock> resident_blocks;
unsigned next_block, round_robin_block;
int time_slice;  // the atomic accesses left until the running block is preempted

bool is_notified(const ResidentBlock& block) {
    auto has_changed = [](const Poll& poll) { return load_word(poll.address, poll.size) != poll.value; };
    return block.spinning && std::any_of(block.polls.begin(), block.polls.end(), has_changed);
}

bool is_ready(const ResidentBlock& block) { return !block.spinning || is_notified(block); }

bool is_any(const ResidentBlock&) { return true; }

// Returns the first eligible, unfinished block other than the running one, searching cyclically from
// `first_index`.
unsigned find_block(bool (*is_eligible)(const ResidentBlock&), unsigned first_index) {
    for (unsigned step = 0; step < gridDim.x; step++) {
        unsigned index = (first_index + step) % gridDim.x;
        const ResidentBlock& block = resident_blocks[index];
        if (index != blockIdx.x && !block.finished && is_eligible(block)) return index;
    }
    return no_block;
}

unsigned draw_block(bool (*is_eligible)(const ResidentBlock&)) {
    return find_block(is_eligible, draw_below(gridDim.x));
}

// Spin detection is heuristic, so fall back to round robin when a synchronizing block overruns its time
// slice.
unsigned find_starved_block() {
    if (time_slice > -synchronizing_time_slice) return no_block;
    return find_block(is_any, ++round_robin_block);
}

bool switch_to_block(unsigned index) {
    if (index == no_block) return false;
    next_block = index;
    pause_block();
    return true;
}

// Whether the access repeats a recent one and reads the same value. If so, `polls` keeps one iteration.
bool detect_spin(std::vector<Poll>& polls, Poll poll) {
    auto earlier = std::find_if(polls.begin(), polls.end(), [&](const Poll& other) {
        return other.address == poll.address && other.code_offset == poll.code_offset &&
               other.value == poll.value;
    });
    if (earlier != polls.end()) {
        polls.erase(polls.begin(), earlier);
        return true;
    }
    if (polls.size() == max_polls_per_iteration) polls.erase(polls.begin());
    polls.push_back(poll);
    return false;
}

const char* run_cooperatively() {
    resident_blocks.assign(launch.grid, {});
    round_robin_block = 0;
    for (next_block = draw_below(launch.grid); next_block != no_block;) {
        blockIdx.x = next_block;
        ResidentBlock& block = resident_blocks[next_block];
        bool is_first_run = !block.started;
        block.started = true;
        block.spinning = false;
        time_slice = 1 << draw_below(14);
        swap_shared_memory(blockIdx.x);
        select_block_clock(blockIdx.x, is_first_run);
        block.finished = run_block(blockIdx.x, is_first_run);
        if (fault_message[0]) return fault_message;
        if (!block.finished) continue;
        next_block = draw_block(is_ready);
        if (next_block == no_block) next_block = draw_block(is_any);
    }
    return nullptr;
}

const char* run_serially() {
    uint64_t stride = 1 + draw_below(launch.grid), index = draw_below(launch.grid);
    while (std::gcd(stride, launch.grid) != 1) stride++;
    for (uint64_t finished_count = 0; finished_count < launch.grid; finished_count++) {
        if (now >= launch.time_limit) return "clock overflow: too many blocks and barriers";
        blockIdx.x = index;
        select_block_clock(0, true);
        run_block(0, true);
        if (fault_message[0]) return fault_message;
        index = (index + stride) % launch.grid;
    }
    return nullptr;
}

}  // namespace

// A block that reads a barrier's counter late also acquires the arrivals at the next barrier, which would
// hide every race between the two barriers. So spinning blocks read each value before the next release, and a
// block is not preempted between its own release and its spin loop.
void interleave_at_atomic(const void* address, unsigned size, unsigned code_offset, bool releases) {
    ResidentBlock& self = resident_blocks[blockIdx.x];
    if (!has_runnable_threads() &&
        detect_spin(self.polls, {address, size, code_offset, load_word(address, size)})) {
        self.spinning = self.synchronizing = true;
        if (!switch_to_block(draw_block(is_ready))) switch_to_block(find_starved_block());
        self.spinning = false;
        self.polls.assign(1, {address, size, code_offset, load_word(address, size)});
        time_slice--;
        return;
    }
    if (releases) {
        // Bounded, because a spin loop that itself changes a polled value is always notified.
        for (unsigned count = 0; count < 4 * gridDim.x && switch_to_block(draw_block(is_notified));) count++;
        if (!self.synchronizing) time_slice = std::max(time_slice, 1);
        self.synchronizing = true;
    }
    if (--time_slice > 0) return;
    if (self.synchronizing || !switch_to_block(draw_block(is_ready))) switch_to_block(find_starved_block());
}

void interleave_at_barrier() {
    ResidentBlock& self = resident_blocks[blockIdx.x];
    self.polls.clear();
    if (!self.synchronizing) return;
    self.synchronizing = false;
    if (draw_below(2))
        switch_to_block(draw_block(is_ready));  // or the last block to arrive would always leave first
}

// Returns null, or a description of the first fault. Not reentrant.
extern "C" const char* simt_launch(const Launch* request) {
    launch = *request;
    gridDim.x = launch.grid;
    blockDim.x = launch.block;
    random_state = launch.seed;
    if (!start_launch_clock()) return "the emulator cannot keep this many threads resident";
    if (!prepare_threads() || !prepare_shadow_memory()) return "the emulator cannot reserve enough memory";
    start_watchdog();
    return launch.cooperative ? run_cooperatively() : run_serially();
}

}  // namespace simt
