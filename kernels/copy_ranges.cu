// Copies ranges of elements, such as the vertices of some jobs, between arrays.
#include "ranges.cuh"

#ifndef Element
#define Element int
#endif

// Range r goes from source_starts[r] to target_starts[r], with addends[r] added to each element.
// A null `source` has each index as its element.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    copy_ranges(Ranges ranges, const Element* source, const i64* source_starts, const i64* addends,
                Element* target, const i64* target_starts) {
    for_each_item(ranges, [&](i64 range, i64 item, bool valid) {
        const i64 offset = item - ranges.offsets[range], index = source_starts[range] + offset;
        if (valid)
            target[target_starts[range] + offset] =
                (Element)((source ? source[index] : index) + addends[range]);
    });
}
