// Advances the clocks of ordering.h at barriers, fences and atomics.
//
// Between the blocks of a cooperative launch, a release is a __threadfence followed by an atomic or volatile
// write, and an acquire is an atomic or volatile read followed by a __threadfence. One thread must execute
// both halves, with no __syncthreads between them.
#include "ordering.h"

#include <algorithm>
#include <bitset>
#include <memory>
#include <unordered_map>

namespace simt {
namespace {

struct Release {
    uint64_t version;
    VectorClock clock;
};

std::vector<std::unique_ptr<BlockClock>> block_clocks;
std::unordered_map<const void*, Release> releases;
std::bitset<1 << 16> release_filter;  // lets most atomics skip the lookup in `releases`
uint64_t release_count;

size_t hash_address(const void* address) {
    return reinterpret_cast<uint64_t>(address) * 0x9e3779b97f4a7c15 >> 48;
}

Time advance_time() {
    if (now >= launch.time_limit)
        simt_fault("clock overflow: more than %lu barriers and fences", launch.time_limit);
    return ++now;
}

template <class Entries>
auto find_entry(Entries& entries, unsigned thread) {
    auto precedes = [](VectorClock::Entry entry, unsigned thread) { return entry.thread < thread; };
    return std::lower_bound(entries.begin(), entries.end(), thread, precedes);
}

ThreadClock* find_thread_clock(unsigned thread) {
    auto& clocks = block_clock->thread_clocks;
    unsigned index = block_clock->thread_clock_index[thread];
    return index < clocks.size() && clocks[index].thread == thread ? &clocks[index] : nullptr;
}

ThreadClock& get_own_clock() {
    if (ThreadClock* clock = find_thread_clock(threadIdx.x)) return *clock;
    block_clock->thread_clock_index[threadIdx.x] = block_clock->thread_clocks.size();
    return block_clock->thread_clocks.emplace_back(ThreadClock{threadIdx.x});
}

// Returns the clock acquired by `lane` of the current warp if its fence precedes the current access.
const VectorClock* find_acquired_by_lane(unsigned lane) {
    const ThreadClock* clock = find_thread_clock(threadIdx.x / 32 * 32 + lane);
    bool precedes = clock && clock->fence_time && is_ordered_in_block(clock->thread, clock->fence_time);
    return precedes ? &clock->acquired : nullptr;
}

}  // namespace

bool VectorClock::covers(Record record) const {
    if (record.time < blocks[record.thread >> slot_shift]) return true;
    auto entry = find_entry(threads, record.thread);
    return entry != threads.end() && entry->thread == record.thread && record.time < entry->time;
}

void VectorClock::add_thread(unsigned thread, Time time) {
    if (time <= blocks[thread >> slot_shift]) return;
    auto entry = find_entry(threads, thread);
    if (entry != threads.end() && entry->thread == thread) entry->time = std::max(entry->time, time);
    else threads.insert(entry, {thread, time});
}

void VectorClock::join(const VectorClock& other) {
    for (size_t slot = 0; slot < blocks.size(); slot++)
        blocks[slot] = std::max(blocks[slot], other.blocks[slot]);
    for (Entry entry : other.threads) add_thread(entry.thread, entry.time);
    auto is_redundant = [&](Entry entry) { return entry.time <= blocks[entry.thread >> slot_shift]; };
    threads.erase(std::remove_if(threads.begin(), threads.end(), is_redundant), threads.end());
}

bool start_launch_clock() {
    for (slot_shift = 5; 1u << slot_shift < launch.block;) slot_shift++;
    if (count_slots() > max_resident_threads >> slot_shift) return false;
    // Restarting early leaves each launch at least 7/8 of the range.
    if (now > launch.time_limit / 8) {
        now = 1;
        block_clocks.clear();
        discard_shadow();
    }
    launch_time = ++now;
    while (block_clocks.size() < count_slots()) block_clocks.push_back(std::make_unique<BlockClock>());
    if (!releases.empty()) {
        releases.clear();
        release_filter.reset();
    }
    return true;
}

void select_block_clock(unsigned slot, bool is_first_run) {
    block_clock = block_clocks[slot].get();
    if (!is_first_run) return;
    block_clock->first_thread = slot << slot_shift;
    block_clock->start = block_clock->barrier = ++now;
    block_clock->acquire_bound = 0;
    block_clock->thread_clocks.clear();
    if (launch.cooperative) block_clock->acquired = {};
}

void record_block_barrier() {
    block_clock->barrier = advance_time();
    for (const ThreadClock& clock : block_clock->thread_clocks) block_clock->acquired.join(clock.acquired);
    block_clock->thread_clocks.clear();
}

void record_warp_barrier(unsigned first_thread, unsigned mask) {
    Time time = advance_time();
    if (mask == ~0u) {
        block_clock->warp_sync_time[first_thread / 32] = time;
        return;
    }
    FOR_EACH_LANE(a, mask) FOR_EACH_LANE(b, mask) block_clock->lane_sync_time[first_thread + a][b] = time;
}

bool has_fenced() {
    const ThreadClock* clock = find_thread_clock(threadIdx.x);
    return clock && clock->fence_time;
}

void record_atomic(const void* address, bool reads, bool writes) {
    size_t hash = hash_address(address);
    auto entry = release_filter[hash] ? releases.find(address) : releases.end();
    if (entry != releases.end()) {
        if (!reads) {
            releases.erase(entry);  // only a read-modify-write continues a release sequence
        } else if (ThreadClock& self = get_own_clock(); self.observed_version != entry->second.version) {
            self.observed_version = entry->second.version;
            self.observed.join(entry->second.clock);
        }
    }
    if (writes && has_fenced()) {
        Release& release = releases[address];
        release.version = ++release_count;
        release.clock.join(get_own_clock().released);
        release_filter[hash] = true;
    }
}

bool is_acquired(Record record) {
    if (block_clock->acquired.covers(record)) return true;
    if (block_clock->thread_clocks.empty()) return false;
    for (unsigned lane = 0; lane < 32; lane++) {
        const VectorClock* acquired = find_acquired_by_lane(lane);
        if (acquired && acquired->covers(record)) return true;
    }
    return false;
}

extern "C" long long simt_clock() {
    static long long call_count;
    return ++call_count;
}

extern "C" void simt_fence() {
    if (!launch.cooperative) return;
    BlockClock& block = *block_clock;
    ThreadClock& self = get_own_clock();
    self.fence_time = advance_time();
    self.acquired.join(self.observed);
    for (Time time : self.acquired.blocks) block.acquire_bound = std::max(block.acquire_bound, time);
    for (auto entry : self.acquired.threads) block.acquire_bound = std::max(block.acquire_bound, entry.time);

    self.released = block.acquired;
    self.released.blocks[block.first_thread >> slot_shift] = block.barrier;
    unsigned warp = threadIdx.x / 32;
    for (unsigned lane = 0; lane < 32; lane++) {
        if (const VectorClock* acquired = find_acquired_by_lane(lane)) self.released.join(*acquired);
        Time synchronized = std::max(block.warp_sync_time[warp], block.lane_sync_time[threadIdx.x][lane]);
        self.released.add_thread(block.first_thread + warp * 32 + lane, synchronized);
    }
    self.released.add_thread(block.first_thread + threadIdx.x, self.fence_time);
}

}  // namespace simt
