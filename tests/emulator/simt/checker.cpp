// Checks every memory access of a kernel. g++'s sanitizer passes insert the calls; their libraries are not
// used.
#include <sys/mman.h>

#include <cstring>
#include <vector>

#include "meter.h"
#include "shadow.h"

namespace simt {
namespace {

struct TrackedRegion {
    uint64_t start, size;
    Shadow shadow;
    bool is_shared;
    char* written;  // shared memory only: a flag per byte, valid if the epoch is the start of the block
    char* saved;  // shared memory only: the contents while the block is paused
    std::vector<unsigned char> sectors;  // global memory only, for the meter
};

std::vector<TrackedRegion> regions;
unsigned char last_region[1 << 16];  // the most recently accessed region, by instruction
unsigned region_count;
Meter meter;

// Shared memory has the same addresses in every block. Its shadow state and saved contents are per slot.
std::vector<char> shared_state;
size_t shared_cells_per_slot, shared_state_per_slot;
unsigned shared_slot;
std::vector<Time> shared_epochs;  // by slot, then region

ALWAYS_INLINE bool contains(const TrackedRegion& region, uint64_t address, uint64_t size) {
    return address - region.start < region.size && address + size <= region.start + region.size;
}

ALWAYS_INLINE TrackedRegion* find_region(uint64_t address, uint64_t size, unsigned code_offset) {
    unsigned char& cached_index = last_region[code_offset / 16 % sizeof last_region];
    if (cached_index < region_count && contains(regions[cached_index], address, size))
        return &regions[cached_index];
    for (TrackedRegion& region : regions) {
        if (!contains(region, address, size)) continue;
        cached_index = &region - regions.data();
        return &region;
    }
    return nullptr;
}

void poison_shared(TrackedRegion& region) {
    region.shadow.epoch = block_clock->start;
    memset(region.written, 0, region.size);
    memset(reinterpret_cast<void*>(region.start), 0x7F, region.size);
}

// `fixed_size` is 0 for a range of `range_size` bytes, which may have any alignment.
template <Access access, unsigned fixed_size, bool overwrites>
__attribute__((noinline)) void check_tracked_access(const void* pointer, const void* caller,
                                                    uint64_t range_size) {
    constexpr bool aligned = fixed_size;
    uint64_t address = reinterpret_cast<uint64_t>(pointer), size = aligned ? fixed_size : range_size;
    unsigned code_offset = reinterpret_cast<uint64_t>(caller) - 1 - launch.image_start;

    TrackedRegion* region = find_region(address, size, code_offset);
    if (!region && !(access == read && address >= launch.image_start && address < launch.image_end))
        simt_fault("bad address: %s of %lu bytes at <%#x> (%p)", access_names[access], size, code_offset,
                   pointer);
    if (!--accesses_until_inspection) inspect_progress(pointer, size, code_offset, is_atomic(access));
    if (!region) return;
    if (aligned && address & (size - 1) & 7)
        simt_fault("misaligned address at <%#x> (%p)", code_offset, pointer);

    if (is_atomic(access)) {
        maybe_yield_thread();
        if (launch.cooperative && !region->is_shared) {
            interleave_at_atomic(pointer, size, code_offset, !is_read(access) && has_fenced());
            record_atomic(pointer, !overwrites, !is_read(access));
        }
    }
    uint64_t offset = address - region->start;
    if (region->is_shared && region->shadow.epoch != block_clock->start) poison_shared(*region);
    check_for_races<access, aligned>(region->shadow, offset, size, code_offset);
    if (region->is_shared) {
        // Check only the first byte, because a struct copy also reads uninitialized padding.
        if (overwrites) memset(region->written + offset, 1, size);
        else if (!region->written[offset])
            simt_fault("uninitialized shared memory read at <%#x>", code_offset);
    } else if (meter.is_enabled()) {
        meter.count(region->start / sector_bytes + offset / sector_bytes,
                    region->sectors[offset / sector_bytes], size, !overwrites, !is_read(access));
    }
}

// Separate from check_tracked_access, so that a stack access saves no registers.
template <Access access, unsigned fixed_size, bool overwrites = !is_read(access)>
ALWAYS_INLINE void check_access(const void* pointer, const void* caller, uint64_t range_size = 0) {
    if (reinterpret_cast<uint64_t>(pointer) - reinterpret_cast<uint64_t>(current_stack) >= stack_bytes)
        check_tracked_access<access, fixed_size, overwrites>(pointer, caller, range_size);
}

size_t count_granules(const TrackedRegion& region) { return (region.size >> region.shadow.shift) + 1; }

size_t count_byte_cells(const TrackedRegion& region) { return count_granules(region) << region.shadow.shift; }

struct SourceLocation {
    const char* file;
    unsigned line;
};

}  // namespace

void discard_shadow() {
    if (cells) munmap(cells, cell_capacity * (sizeof(Cell) + sizeof(AtomicCell)));
    cells = nullptr;
    cell_capacity = 0;
}

bool prepare_shadow_memory() {
    regions.clear();
    size_t granule_count = 0, byte_cell_count = 0;
    shared_cells_per_slot = shared_state_per_slot = shared_slot = 0;
    for (const Region* request = launch.regions; request < launch.regions + launch.region_count; request++) {
        bool is_shared = !request->element_size;
        Shadow shadow{nullptr, nullptr, request->element_size == 8 ? 3u : 2u, is_shared ? 0 : launch_time};
        TrackedRegion& region =
            regions.emplace_back(TrackedRegion{request->start, request->size, shadow, is_shared});
        if (is_shared) {
            shared_cells_per_slot += count_granules(region) + count_byte_cells(region);
            shared_state_per_slot += 2 * region.size;
        } else {
            granule_count += count_granules(region);
            byte_cell_count += count_byte_cells(region);
            if (meter.is_enabled()) region.sectors.resize(region.size / sector_bytes + 1);
        }
    }
    region_count = regions.size();
    size_t shared_cell_count = shared_cells_per_slot * count_slots();
    size_t cell_count = granule_count + shared_cell_count + byte_cell_count;
    if (cell_count > cell_capacity) {
        discard_shadow();
        size_t capacity =
            2 * cell_count | 1;  // odd, so that a Cell and its AtomicCell use different cache sets
        cells = static_cast<Cell*>(reserve_memory(capacity * (sizeof(Cell) + sizeof(AtomicCell))));
        if (!cells) return false;
        cell_capacity = capacity;
    }
    shared_state.resize(std::max(shared_state.size(), shared_state_per_slot * count_slots()));
    if (launch.cooperative) shared_epochs.assign(region_count * count_slots(), 0);

    // The granules of global memory come first, so that successive launches touch the same pages.
    Cell *granules = cells, *shared_cells = granules + granule_count,
         *bytes = shared_cells + shared_cell_count;
    char* state = shared_state.data();
    auto allocate = [](auto*& next, size_t count) { return (next += count) - count; };
    for (TrackedRegion& region : regions) {
        region.shadow.granules = allocate(region.is_shared ? shared_cells : granules, count_granules(region));
        region.shadow.bytes = allocate(region.is_shared ? shared_cells : bytes, count_byte_cells(region));
        if (!region.is_shared) continue;
        region.written = allocate(state, region.size);
        region.saved = allocate(state, region.size);
    }
    return true;
}

void swap_shared_memory(unsigned slot) {
    ptrdiff_t distance = ptrdiff_t(slot) - shared_slot;
    for (unsigned index = 0; distance && index < region_count; index++) {
        TrackedRegion& region = regions[index];
        if (!region.is_shared) continue;
        void* contents = reinterpret_cast<void*>(region.start);
        // An epoch of 0 means that the block has not touched the region.
        if (region.shadow.epoch) memcpy(region.saved, contents, region.size);
        shared_epochs[shared_slot * region_count + index] = region.shadow.epoch;
        region.shadow.epoch = shared_epochs[slot * region_count + index];
        region.shadow.granules += distance * ptrdiff_t(shared_cells_per_slot);
        region.shadow.bytes += distance * ptrdiff_t(shared_cells_per_slot);
        region.written += distance * ptrdiff_t(shared_state_per_slot);
        region.saved += distance * ptrdiff_t(shared_state_per_slot);
        if (region.shadow.epoch) memcpy(contents, region.saved, region.size);
    }
    shared_slot = slot;
}

#define CALLER __builtin_return_address(0)
#define SIZED_HOOKS(size)                                                                                \
    void __tsan_read##size(void* address) { check_access<read, size>(address, CALLER); }                 \
    void __tsan_write##size(void* address) { check_access<write, size>(address, CALLER); }               \
    void __tsan_volatile_read##size(void* address) { check_access<atomic_read, size>(address, CALLER); } \
    void __tsan_volatile_write##size(void* address) { check_access<atomic_write, size>(address, CALLER); }
#define UNDEFINED_HOOK(name, description)                                    \
    void __ubsan_handle_##name(const SourceLocation* location) {             \
        simt_fault(description " at %s:%u", location->file, location->line); \
    }

extern "C" {
alignas(1024) char simt_dynamic_shared[max_dynamic_shared + 2 * dynamic_shared_guard];

SIZED_HOOKS(1)
SIZED_HOOKS(2)
SIZED_HOOKS(4)
SIZED_HOOKS(8)
SIZED_HOOKS(16)
void __tsan_read_range(void* address, size_t size) { check_access<read, 0>(address, CALLER, size); }
void __tsan_write_range(void* address, size_t size) { check_access<write, 0>(address, CALLER, size); }
void __tsan_init() {}

void* simt_get_dynamic_shared() { return simt_dynamic_shared + dynamic_shared_guard; }

void simt_set_meter(Traffic* totals, uint64_t cache_bytes) { meter.start(totals, cache_bytes); }

void simt_atomic(const void* address, unsigned size, const void* caller) {
    if (size == 4) check_access<atomic_write, 4, false>(address, caller);
    else check_access<atomic_write, 8, false>(address, caller);
}

UNDEFINED_HOOK(add_overflow, "signed overflow")
UNDEFINED_HOOK(sub_overflow, "signed overflow")
UNDEFINED_HOOK(mul_overflow, "signed overflow")
UNDEFINED_HOOK(negate_overflow, "signed overflow")
UNDEFINED_HOOK(divrem_overflow, "bad integer division")
UNDEFINED_HOOK(shift_out_of_bounds, "shift out of range")
UNDEFINED_HOOK(out_of_bounds, "bad address: index out of bounds")
}

}  // namespace simt
