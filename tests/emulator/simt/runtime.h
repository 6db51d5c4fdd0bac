// State and declarations shared by the runtime's translation units.
#pragma once

#include <cstddef>
#include <cstdint>

#include "abi.h"

#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define FOR_EACH_LANE(lane, mask)                                                               \
    for (unsigned remaining = mask, lane; remaining && (lane = __builtin_ctz(remaining), true); \
         remaining &= remaining - 1)

namespace simt {

constexpr unsigned max_threads = 1024;
constexpr unsigned thread_id_bits = 14;
constexpr unsigned max_resident_threads = 1 << thread_id_bits;
constexpr size_t stack_bytes = 128 * 1024 + 320;  // the odd size spreads the stacks over cache sets

// Memory that a launch may access. Mirrored in library.py.
struct Region {
    uint64_t start, size;
    uint64_t element_size;  // 0 for shared memory
};

// Mirrored in library.py.
struct Launch {
    void (*entry)(const char* arguments);
    const char* arguments;
    const Region* regions;
    uint64_t region_count, grid, block, cooperative, seed;
    uint64_t access_limit, total_access_limit, time_limit;
    uint64_t image_start, image_end;  // the compiled module, whose constants may be read
};

extern "C" Dim3 threadIdx, blockIdx, blockDim, gridDim;

// The runtime's own symbols are hidden, so that they are addressed directly.
#pragma GCC visibility push(hidden)

inline Launch launch;
inline char* current_stack;
inline char fault_message[1024];
inline uint64_t random_state;

// Returns a random integer in [0, bound) from a 64-bit linear congruential generator.
ALWAYS_INLINE unsigned draw_below(unsigned bound) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return (random_state >> 32) * bound >> 32;
}

// Returns the first min(size, 8) bytes at `address`.
inline Word load_word(const void* address, size_t size) {
    Word value = 0;
    __builtin_memcpy(&value, address, size < 8 ? size : 8);
    return value;
}

// A resident block occupies a slot: its index in a cooperative launch, otherwise 0.
inline unsigned count_slots() { return launch.cooperative ? launch.grid : 1; }

// scheduler.cpp: the threads of one block. Functions that return bool fail only for lack of address space.
bool prepare_threads();
// Runs the block in `slot` until it finishes (true), calls pause_block or faults.
bool run_block(unsigned slot, bool is_first_run);
void pause_block();
void maybe_yield_thread();
bool has_runnable_threads();

// grid.cpp: the blocks of one launch. Both calls may pause the block, and are for cooperative launches only.
void interleave_at_atomic(const void* address, unsigned size, unsigned code_offset, bool releases);
void interleave_at_barrier();
void* reserve_memory(size_t bytes);

// checker.cpp: memory accesses.
bool prepare_shadow_memory();
void discard_shadow();
// Saves the shared memory of the block that ran last, and restores that of the block in `slot`.
void swap_shared_memory(unsigned slot);

// watchdog.cpp: deadlocks and endless loops.
inline uint64_t accesses_until_inspection;
inline bool has_progressed;  // set by each __syncthreads and by the end of each block
void start_watchdog();
void inspect_progress(const void* address, size_t size, unsigned code_offset, bool atomic);

#pragma GCC visibility pop

}  // namespace simt
