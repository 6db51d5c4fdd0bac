// The calls that a compiled kernel makes into the runtime.
#pragma once

namespace simt {

using Word = unsigned long long;

enum class WarpOp { sync, shuffle, ballot, match };

struct Dim3 {
    unsigned x, y, z;
};

// In bytes. The guard zones around dynamic shared memory belong to no region, so an overrun is reported.
constexpr unsigned max_dynamic_shared = 256 * 1024, dynamic_shared_guard = 1024 * 1024;

extern "C" {
extern char simt_dynamic_shared[];
// Waits for the whole block; returns how many threads passed a true predicate.
int simt_barrier(int predicate, int line);
// Waits for the lanes of `mask`; returns this lane's result. Only a shuffle reads `source`.
Word simt_warp(WarpOp op, unsigned mask, Word value, int source, int line);
// Records an atomic read-modify-write. Other threads may run before it returns.
void simt_atomic(const void* address, unsigned size, const void* caller);
void simt_fence();
long long simt_clock();
[[noreturn]] void simt_fault(const char* format, ...) __attribute__((format(printf, 1, 2)));
}

}  // namespace simt
