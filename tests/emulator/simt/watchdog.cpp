// Reports launches that make no progress.
//
// A launch progresses when a block passes a __syncthreads or finishes. After an interval without either, the
// watchdog inspects every access. Polling that never reads a new address or a new value is a deadlock.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>

#include "runtime.h"

namespace simt {
namespace {

constexpr uint64_t max_interval = 1 << 21;  // in accesses
constexpr uint64_t deadlock_poll_count = 1 << 18;  // atomic or volatile accesses with no new address or value
constexpr uint64_t max_inspected_accesses = 1 << 20;  // accesses with no new address or value, polls included
constexpr size_t max_locations = 1 << 13;  // more than these count as progress
constexpr size_t max_reported_blocks = 16;

uint64_t interval, total_accesses, stalled_accesses;
uint64_t repeated_accesses, repeated_polls;
std::map<std::pair<unsigned, const void*>, Word> values;  // by block, since each has its own shared memory
std::map<unsigned, unsigned> polling_code;  // by block

void schedule_inspection(uint64_t access_count) { accesses_until_inspection = interval = access_count; }

void stop_inspecting() {
    values.clear();
    polling_code.clear();
    repeated_accesses = repeated_polls = 0;
    schedule_inspection(std::min(max_interval, launch.access_limit));
}

[[noreturn]] void report_deadlock() {
    static std::string blocks;  // static, because simt_fault runs no destructors
    blocks.clear();
    size_t count = 0;
    for (auto [block, code_offset] : polling_code) {
        if (count++ == max_reported_blocks) break;
        char text[48];
        snprintf(text, sizeof text, "%sblock %u at <%#x>", count > 1 ? ", " : "", block, code_offset);
        blocks += text;
    }
    bool is_sequential = !launch.cooperative && launch.grid > 1;
    simt_fault("deadlock: %zu of %lu blocks poll memory that no thread changes: %s%s", polling_code.size(),
               launch.grid, blocks.c_str(),
               is_sequential ? "; a block may wait for another only in a cooperative launch" : "");
}

}  // namespace

void start_watchdog() {
    total_accesses = stalled_accesses = 0;
    has_progressed = false;
    stop_inspecting();
}

void inspect_progress(const void* address, size_t size, unsigned code_offset, bool is_atomic) {
    total_accesses += interval;
    stalled_accesses = has_progressed ? 0 : stalled_accesses + interval;
    if (stalled_accesses >= launch.access_limit || total_accesses >= launch.total_access_limit)
        simt_fault("endless loop: %lu memory accesses, %lu of them since a barrier, the last at <%#x>",
                   total_accesses, stalled_accesses, code_offset);
    if (has_progressed) {
        has_progressed = false;
        return stop_inspecting();
    }
    Word value = load_word(address, size);
    auto [entry, is_new] = values.try_emplace({blockIdx.x, address}, value);
    if (entry->second != value || values.size() > max_locations) return stop_inspecting();
    if (is_new) repeated_accesses = repeated_polls = 0;
    if (is_atomic) polling_code[blockIdx.x] = code_offset;
    if (is_atomic && ++repeated_polls == deadlock_poll_count) report_deadlock();
    if (++repeated_accesses == max_inspected_accesses) return stop_inspecting();
    schedule_inspection(1);
}

}  // namespace simt
