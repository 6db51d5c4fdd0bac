"""Independent edges by geometric skipping; the CPU implementation of kernels/sampling.cu."""

import numpy as np

from gpucd._backend.cpu import stubs
from gpucd._backend.cpu.adjacency import build_rows, choose_part_count, run_parts
from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, pointer
from gpucd._backend.cpu.parallel import split_evenly
from gpucd._backend.cpu.randomness import STEP, create_stream, draw_exponential, draw_uniform
from gpucd._backend.protocol.sampling import BETWEEN, TRIANGLE, WEIGHTED, Patches

_MIN_GAPS, _MAX_GAPS = 16, 64  # per vectorized draw
_MAX_BUFFER_PAIRS, _EXTRA_PAIRS = 1 << 20, 1 << 11  # _EXTRA_PAIRS far exceeds the output of one chunk


class SamplingOperations:
    def draw_edges(self, patches: Patches, keys: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        graph_count, chunk_count = len(keys), patches.n_chunks
        work = graph_count * (2 * patches.candidates + chunk_count)
        part_count = choose_part_count(work)
        splits_by_graph = graph_count >= 2 * part_count
        if splits_by_graph:
            bounds = [chunk_count * graph for graph in split_evenly(graph_count, part_count)]
        else:
            bounds = split_evenly(graph_count * chunk_count, part_count)
        buffers_by_part: list[list[np.ndarray]] = [[] for _ in range(part_count)]

        def draw_part(part: int, low: int, high: int) -> None:
            while low < high:
                expected_pairs = min(int((high - low) * patches.candidates / chunk_count), _MAX_BUFFER_PAIRS)
                ends = np.empty(2 * (expected_pairs + _EXTRA_PAIRS), np.int32)
                low, size = _draw_chunks(*patches[:6], keys, n, low, high, ends, np.empty(_MAX_GAPS))
                buffers_by_part[part].append(ends[:size])

        run_parts(draw_part, bounds, work)
        return build_rows(buffers_by_part, n, graph_count * n, splits_by_graph)

    join_pairs = staticmethod(stubs.join_pairs)
    match_stubs = staticmethod(stubs.match_stubs)
    rewire_invalid_edges = staticmethod(stubs.rewire_invalid_edges)
    assign_vertices = staticmethod(stubs.assign_vertices)


@inlined
def _get_triangle_row(pair: int) -> np.int64:
    """Return the row of `pair`, where row r contains the r pairs from index r (r - 1) / 2 on."""
    row = np.int64(0.5 + np.sqrt(0.25 + 2.0 * pair))
    row -= row * (row - 1) >> 1 > pair
    return row + (row * (row + 1) >> 1 <= pair)


@subroutine
def _draw_gaps(gaps: Pointer, count: int, state: np.uint64, mean_gap: float) -> None:
    for i in range(count):
        gaps[i] = draw_exponential(state + np.uint64(i) * STEP) * mean_gap


@kernel
def _draw_chunks(
    chunk_offsets: np.ndarray,
    shapes: np.ndarray,
    probabilities: np.ndarray,
    all_vertices: np.ndarray,
    all_weights: np.ndarray,
    all_labels: np.ndarray,
    keys: np.ndarray,
    n: int,
    low: int,
    high: int,
    all_ends: np.ndarray,
    scratch: np.ndarray,
) -> tuple[int, int]:
    """Write the edges of all chunks that fit in `all_ends`. Return the next item and the endpoint count."""
    vertices, weights, labels = pointer(all_vertices, 0), pointer(all_weights, 0), pointer(all_labels, 0)
    ends, size, maps_vertices = pointer(all_ends, 0), 0, len(all_vertices) > 0
    gaps, patch = pointer(scratch, 0), 0
    for item in range(low, high):
        graph, chunk = item // chunk_offsets[-1], item % chunk_offsets[-1]
        if chunk == 0:
            patch = 0
        while chunk_offsets[patch + 1] <= chunk:
            patch += 1
        shape, parameters = pointer(shapes, 6 * patch), pointer(probabilities, 3 * patch)
        first_row, first_column, width, kind = shape[0], shape[1], shape[2], shape[5]
        bound, mean_gap, scale = parameters[0], parameters[1], parameters[2]
        pair = (chunk - chunk_offsets[patch]) * shape[4]
        end = min(pair + shape[4], shape[3])
        state = create_stream(keys[graph], chunk)
        row = row_start = row_end = 0
        thinning_state, gap_count, gap_index, previous_size = state, 0, 0, size
        while True:
            if gap_index == gap_count:
                gap_count, gap_index = _MAX_GAPS if (end - pair) * bound > _MAX_GAPS / 2 else _MIN_GAPS, 0
                _draw_gaps(gaps, gap_count, state, mean_gap)
                state += np.uint64(gap_count) * STEP
            gap = gaps[gap_index]
            gap_index += 1
            if not gap < end - pair:
                break
            pair += np.int64(gap)
            if pair >= row_end:
                row = _get_triangle_row(pair) if kind & TRIANGLE else pair // width
                row_start = row * (row - 1) >> 1 if kind & TRIANGLE else row * width
                row_end = row_start + (row if kind & TRIANGLE else width)
            u, v = first_row + row, first_column + pair - row_start
            pair += 1
            if kind & WEIGHTED:
                thinning_state -= STEP
                if not draw_uniform(thinning_state) * bound < scale * weights[u] * weights[v]:
                    continue
            if kind & BETWEEN and labels[u] == labels[v]:
                continue
            if maps_vertices:
                u, v = vertices[u], vertices[v]
            if size == len(all_ends):
                return item, previous_size
            ends[size], ends[size + 1] = graph * n + u, graph * n + v
            size += 2
    return high, size
