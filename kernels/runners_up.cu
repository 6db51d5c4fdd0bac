// Finds each vertex's most strongly joined other label. CPU implementation: gpucd/_backend/cpu/runners_up.py.
// Each row has a hash table in global memory, with at least as many slots as keys. An empty slot has key -1.
#include "block.cuh"
#include "ranges.cuh"

#ifndef Weight
#define Weight int
#endif

// `weights` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    sum_by_label(Ranges rows, const i32* indices, const Weight* weights, const i32* labels, Ranges slots,
                 i32* keys, i64* totals) {
    for_each_item(rows, [&](i64 row, i64 arc, bool valid) {
        const i32 label = labels[indices[arc]];
        if (!valid || label == labels[row]) return;
        const i64 start = slots.offsets[row], end = slots.offsets[row + 1];
        i64 slot = start + __umulhi(mix((u32)label), (u32)(end - start));
        i32 stored_key;
        while ((stored_key = atomicCAS(keys + slot, -1, label)) != -1 && stored_key != label)
            slot = slot + 1 < end ? slot + 1 : start;
        atomic_add(totals + slot, weights ? (i64)weights[arc] : 1);
    });
}

// The first row of `sums` receives the maximum of each table, and the second its sum.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    reduce_totals(Ranges slots, const i64* totals, i64* sums) {
    for_each_item(slots, [&](i64 row, i64 slot, bool valid) {
        const i64 total = valid ? totals[slot] : 0;
        if (total) atomicMax((u64*)sums + row, (u64)total);
        warp_add(sums, slots.count + row, total);
    });
}

// The comparison is unsigned, so that the initial -1 exceeds every label.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    select_labels(Ranges slots, const i32* keys, const i64* totals, const i64* maxima, i32* runners_up) {
    for_each_item(slots, [&](i64 row, i64 slot, bool valid) {
        if (valid && totals[slot] && totals[slot] == maxima[row])
            atomicMin((u32*)runners_up + row, (u32)keys[slot]);
    });
}
