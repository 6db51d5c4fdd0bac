// The happens-before relation between memory accesses.
#pragma once

#include <vector>

#include "runtime.h"

#pragma GCC visibility push(hidden)
namespace simt {

// Logical time. It advances at each launch, block, barrier and fence, and persists across launches, so
// records need no clearing: those older than `launch_time` are stale.
using Time = uint32_t;
inline Time now = 1, launch_time;

// One access. library.py keeps `time` and `code_offset` within their widths.
struct Record {
    uint64_t time : 30;
    uint64_t thread : thread_id_bits;  // slot << slot_shift | threadIdx.x
    uint64_t code_offset : 20;  // an offset into the compiled module, divided by 4
};

inline unsigned slot_shift;

// Covers the accesses of each block before a per-block time, and of individual threads before a later time.
struct VectorClock {
    struct Entry {
        unsigned thread;
        Time time;
    };
    std::vector<Time> blocks = std::vector<Time>(count_slots());
    std::vector<Entry> threads;  // sorted by thread

    bool covers(Record record) const;
    void join(const VectorClock& other);
    void add_thread(unsigned thread, Time time);
};

// One thread's inter-block synchronization state since the last __syncthreads.
struct ThreadClock {
    unsigned thread;
    Time fence_time = 0;
    uint64_t observed_version = 0;  // of the release that it read last
    VectorClock observed;  // released to the addresses that it has read
    VectorClock acquired;  // `observed`, as of its last fence
    VectorClock released;  // all that precedes its last fence
};

struct BlockClock {
    unsigned first_thread;  // the Record::thread of thread 0
    Time start, barrier;  // when the block began, and its last __syncthreads
    Time acquire_bound;  // no thread of the block has acquired an access of this time or later
    VectorClock acquired;  // by any of its threads, before the last __syncthreads
    std::vector<ThreadClock> thread_clocks;
    unsigned short thread_clock_index[max_threads];  // may be stale
    Time warp_sync_time[max_threads / 32];  // each warp's last full __syncwarp
    Time lane_sync_time[max_threads][32];  // a thread's last partial __syncwarp with each lane
};

inline BlockClock* block_clock;  // of the running block

// Fails if the launch has more resident threads than Record::thread can represent.
bool start_launch_clock();
void select_block_clock(unsigned slot, bool is_first_run);
void record_block_barrier();
void record_warp_barrier(unsigned first_thread, unsigned mask);
// Whether an atomic or volatile write by the current thread would be a release.
bool has_fenced();
void record_atomic(const void* address, bool reads, bool writes);
bool is_acquired(Record record);

// Whether a barrier orders the access by thread `other` of this block at `time` before the current access.
ALWAYS_INLINE bool is_ordered_in_block(unsigned other, Time time) {
    const BlockClock& block = *block_clock;
    unsigned self = threadIdx.x;
    if (time < block.barrier || other == self) return true;
    if (other / 32 != self / 32) return false;
    return time < block.warp_sync_time[self / 32] || time < block.lane_sync_time[self][other % 32];
}

// Whether the recorded access happens before the current one. Records older than `epoch` are stale.
ALWAYS_INLINE bool is_ordered(Record record, Time epoch) {
    const BlockClock& block = *block_clock;
    Time time = record.time;
    if (time < epoch) return true;
    unsigned other = record.thread - block.first_thread;
    if (other < blockDim.x && time >= block.start && is_ordered_in_block(other, time)) return true;
    if (time >= block.acquire_bound) return false;
    return time < block.acquired.blocks[record.thread >> slot_shift] || is_acquired(record);
}

}  // namespace simt
#pragma GCC visibility pop
