// Shadow memory: the access history, and data race detection on it. Included by checker.cpp only.
//
// A granule of 4 or 8 bytes has one cell. A partial access splits it into one cell per byte until the whole
// granule is overwritten. Atomic accesses are recorded in a parallel array that most granules never use.
#pragma once

#include <algorithm>
#include <cstdio>

#include "ordering.h"

namespace simt {
namespace {

enum Access { read, write, atomic_read, atomic_write };
const char* const access_names[] = {"read", "write", "volatile read", "atomic or volatile write"};

constexpr bool is_read(Access access) { return access == read || access == atomic_read; }
constexpr bool is_atomic(Access access) { return access == atomic_read || access == atomic_write; }

// Two possibly concurrent accesses: the oldest one that is still unordered, and a later one.
using History = Record[2];

struct Cell {
    History reads;
    Record last_write;
    Time atomic_time;  // of the last atomic access; if stale, so is the AtomicCell
    Time split_time;  // unless stale, the history is in the cells of the bytes
};

struct AtomicCell {
    History reads, writes;
};
static_assert(sizeof(Cell) == 32 && sizeof(AtomicCell) == 32);

// The cells of one region.
struct Shadow {
    Cell *granules, *bytes;
    unsigned shift;  // log2 of the bytes per granule
    Time epoch;  // older records are stale
};

// One mapping: `cell_capacity` of Cell, then as many of AtomicCell.
Cell* cells;
size_t cell_capacity;

ALWAYS_INLINE AtomicCell& get_atomics(Cell& cell) {
    return *reinterpret_cast<AtomicCell*>(&cell + cell_capacity);
}

// library.py turns offsets written as <0x...> into source lines.
[[noreturn]] void report_race(Access access, unsigned code_offset, Access earlier, Record record) {
    char block[32] = "this block";
    unsigned slot = record.thread >> slot_shift;
    if (launch.cooperative && slot != blockIdx.x) snprintf(block, sizeof block, "block %u", slot);
    else if (record.time < block_clock->start) snprintf(block, sizeof block, "another block");
    simt_fault("data race: %s at <%#x> and %s at <%#x> by thread %u of %s", access_names[access], code_offset,
               access_names[earlier], unsigned(record.code_offset) * 4, record.thread - (slot << slot_shift),
               block);
}

template <Access access, Access earlier>
ALWAYS_INLINE void check_history(const History& history, Time epoch, unsigned code_offset) {
    if ((is_read(access) && is_read(earlier)) || (is_atomic(access) && is_atomic(earlier))) return;
    if (history[0].time < epoch) return;  // the second record fills only after the first
    if (!is_ordered(history[0], epoch)) report_race(access, code_offset, earlier, history[0]);
    if (!is_ordered(history[1], epoch)) report_race(access, code_offset, earlier, history[1]);
}

ALWAYS_INLINE void add_to_history(History& history, Record record, Time epoch) {
    if (is_ordered(history[0], epoch)) {
        history[0] = record;
        return;
    }
    // If both records were of one block, its __syncthreads would hide the access of another block.
    auto is_same_block = [&](Record other) { return !((other.thread ^ record.thread) >> slot_shift); };
    if (launch.cooperative && is_same_block(history[0]) && !is_same_block(history[1]) &&
        !is_ordered(history[1], epoch))
        return;
    history[1] = record;
}

ALWAYS_INLINE Record make_record(unsigned code_offset) {
    return {now, block_clock->first_thread + threadIdx.x, code_offset / 4};
}

template <Access access>
ALWAYS_INLINE void check_cell(Cell& cell, Time epoch, unsigned code_offset) {
    if (!is_ordered(cell.last_write, epoch)) report_race(access, code_offset, write, cell.last_write);
    check_history<access, read>(cell.reads, epoch, code_offset);
    if (is_atomic(access)) {
        AtomicCell& atomics = get_atomics(cell);
        if (cell.atomic_time < epoch) atomics = {};
        cell.atomic_time = now;
        add_to_history(is_read(access) ? atomics.reads : atomics.writes, make_record(code_offset), epoch);
        return;
    }
    if (cell.atomic_time >= epoch) {
        check_history<access, atomic_read>(get_atomics(cell).reads, epoch, code_offset);
        check_history<access, atomic_write>(get_atomics(cell).writes, epoch, code_offset);
    }
    // A write is ordered after every recorded access, so it replaces the history.
    if (access == write) cell = {{}, make_record(code_offset), 0, 0};
    else add_to_history(cell.reads, make_record(code_offset), epoch);
}

template <Access access>
__attribute__((noinline)) void check_bytes(const Shadow& shadow, uint64_t offset, uint64_t end,
                                           unsigned code_offset) {
    uint64_t granule_bytes = 1u << shadow.shift;
    while (offset < end) {
        uint64_t start = offset & -granule_bytes, stop = std::min(start + granule_bytes, end);
        Cell& granule = shadow.granules[offset >> shadow.shift];
        bool is_full_granule = stop - offset == granule_bytes, is_split = granule.split_time >= shadow.epoch;
        if (is_full_granule && !is_split) {
            check_cell<access>(granule, shadow.epoch, code_offset);
            offset = stop;
            continue;
        }
        if (!is_split) {
            for (Cell* byte = shadow.bytes + start; byte < shadow.bytes + start + granule_bytes; byte++) {
                *byte = granule;
                if (granule.atomic_time >= shadow.epoch) get_atomics(*byte) = get_atomics(granule);
            }
            granule.split_time = now;
        }
        for (; offset < stop; offset++) check_cell<access>(shadow.bytes[offset], shadow.epoch, code_offset);
        if (is_full_granule && access == write) granule = shadow.bytes[start];
    }
}

// If `aligned`, `size` is a power of two and the access is aligned to it, or to 8 bytes.
template <Access access, bool aligned>
ALWAYS_INLINE void check_for_races(const Shadow& shadow, uint64_t offset, uint64_t size,
                                   unsigned code_offset) {
    Cell* granule = shadow.granules + (offset >> shadow.shift);
    Time epoch = shadow.epoch;
    if (aligned && size == 1 && granule->split_time >= epoch) {
        check_cell<access>(shadow.bytes[offset], epoch, code_offset);
    } else if (aligned && (size == 4 || size == 8) && size >> shadow.shift && granule->split_time < epoch) {
        check_cell<access>(*granule, epoch, code_offset);
        if (size == 4 || shadow.shift == 3) return;
        if (granule[1].split_time < epoch) check_cell<access>(granule[1], epoch, code_offset);
        else check_bytes<access>(shadow, offset + 4, offset + 8, code_offset);
    } else {
        check_bytes<access>(shadow, offset, offset + size, code_offset);
    }
}

}  // namespace
}  // namespace simt
