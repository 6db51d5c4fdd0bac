"""Software prefetching of the values that a CSR row refers to."""

from gpucd._backend.cpu.compiling import inlined
from gpucd._backend.cpu.intrinsics import Pointer, disable_unrolling, prefetch

LOOKAHEAD = 4
UNCACHED_VERTICES = 1_500_000  # above this vertex count, a neighbor's label may miss every cache level
PREFETCHED_ARCS = 64


@inlined
def prefetch_neighbors(values: Pointer, neighbors: Pointer, start: int, stop: int, bound: int) -> None:
    """Prefetch `values` for the first PREFETCHED_ARCS neighbors of a row, with indices clamped to `bound`."""
    disable_unrolling()
    for arc in range(start, min(stop, start + PREFETCHED_ARCS)):
        prefetch(values, min(neighbors[arc], bound))
