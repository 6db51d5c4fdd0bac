// Counts the global memory traffic of kernels inside `measure_traffic` (library.py).
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace simt {

constexpr unsigned sector_bytes = 32;

// In bytes. Mirrored in library.py.
struct Traffic {
    uint64_t read, written;  // as requested by each thread
    uint64_t touched;  // sectors read plus sectors written, each once per launch
    uint64_t missed;  // sectors that the cache fetches or has to write back
};

class Meter {
    static constexpr unsigned associativity = 8;
    struct Line {
        uint64_t sector : 63, dirty : 1;
    };

    Traffic* traffic = nullptr;
    std::vector<Line> lines;  // in sets of `associativity`, most recently used first

    void access_cache(uint64_t sector, bool reads, bool writes) {
        Line* set =
            &lines[(sector * 0x9e3779b97f4a7c15 >> 32) % (lines.size() / associativity) * associativity];
        auto is_hit = [&](Line candidate) { return candidate.sector == sector; };
        Line* line = std::find_if(set, set + associativity - 1, is_hit);
        if (line->sector != sector) {
            *line = {sector, false};
            traffic->missed += reads * sector_bytes;
        }
        traffic->missed += (writes && !line->dirty) * sector_bytes;
        line->dirty |= writes;
        std::rotate(set, line, line + 1);
    }

   public:
    bool is_enabled() const { return traffic; }

    // A null `totals` stops the meter.
    void start(Traffic* totals, uint64_t cache_bytes) {
        traffic = totals;
        lines.assign(std::max<uint64_t>(cache_bytes / sector_bytes / associativity, 1) * associativity,
                     Line{});
    }

    // `access_flags` records whether this launch has already read (bit 0) and written (bit 1) the sector.
    void count(uint64_t sector, unsigned char& access_flags, uint64_t size, bool reads, bool writes) {
        traffic->read += reads * size;
        traffic->written += writes * size;
        unsigned new_flags = reads | writes << 1;
        traffic->touched += __builtin_popcount(new_flags & ~access_flags) * sector_bytes;
        access_flags |= new_flags;
        access_cache(sector, reads, writes);
    }
};

}  // namespace simt
