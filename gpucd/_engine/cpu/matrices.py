"""Products of tall matrices, with a row per vertex; the CPU implementation of kernels/matrices.cu.

Every sum adds its terms in index order, without fused multiply-add, so both devices round alike. `jobs` has
the job of each vertex.
"""

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._backend.cpu.compiling import inlined, kernel
from gpucd._backend.cpu.hashing import mix
from gpucd._backend.cpu.intrinsics import Pointer, pointer, prefetch
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_chunks, iter_jobs
from gpucd._engine.cpu.level_view import LevelArrays, get_arc_weight, get_job_graph, get_level_arrays
from gpucd._engine.level import Level

PRODUCTS_PER_WORK = 8  # multiplications that take as long as visiting one arc
PREFETCH_DISTANCE = 8  # in arcs


def _create_executor(product_count: int) -> ParallelExecutor:
    return ParallelExecutor(np.array([product_count // PRODUCTS_PER_WORK + 1]))


def draw_vectors(level: Level, jobs: np.ndarray, seeds: PerJob, width: int) -> np.ndarray:
    """Return `width` columns of uniform values in [-1/2, 1/2), hashed from the seed and the job's vertex."""
    vectors = np.empty((len(jobs), width))
    _create_executor(vectors.size).run(_draw_vectors, level.offsets, jobs, seeds, vectors)
    return vectors


@kernel
def _draw_vectors(
    scheduler_state: np.ndarray,
    worker: int,
    offsets: np.ndarray,
    jobs: np.ndarray,
    seeds: np.ndarray,
    vectors: np.ndarray,
) -> None:
    context = get_context(scheduler_state, worker)
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, len(jobs)):
            for v in range(low, high):
                key = mix(mix(seeds[jobs[v]]) + v - offsets[jobs[v]])
                for column in range(vectors.shape[1]):
                    vectors[v, column] = mix(key + column) * 2.0**-32 - 0.5


def sum_couplings(level: Level, jobs: np.ndarray, factors: PerJob, max_coupling: float) -> np.ndarray:
    """Return each row's sums of t ** 2, t ** 4, t ** 2 / (1 - t ** 2) and t / (1 - t ** 2).

    An arc's coupling t is its weight times its job's factor, and at most `max_coupling`.
    """
    sums, executor = np.empty((len(jobs), 4)), _create_executor(PRODUCTS_PER_WORK * int(level.arcs.sum()))
    executor.run(_sum_couplings, get_level_arrays(level), jobs, factors, max_coupling, sums)
    return sums


@kernel
def _sum_couplings(
    scheduler_state: np.ndarray,
    worker: int,
    level: LevelArrays,
    jobs: np.ndarray,
    factors: np.ndarray,
    max_coupling: float,
    sums: np.ndarray,
) -> None:
    context, graph = get_context(scheduler_state, worker), get_job_graph(level, 0)
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, len(jobs)):
            for v in range(low, high):
                squares = fourth_powers = diagonal = off_diagonal = 0.0
                for arc in range(graph.starts[v], graph.ends[v]):
                    coupling = min(factors[jobs[v]] * get_arc_weight(graph, arc), max_coupling)
                    square = coupling * coupling
                    squares += square
                    fourth_powers += square * square
                    diagonal += square / (1 - square)
                    off_diagonal += coupling / (1 - square)
                sums[v, 0], sums[v, 1], sums[v, 2], sums[v, 3] = (
                    squares,
                    fourth_powers,
                    diagonal,
                    off_diagonal,
                )


@inlined
def _add_multiple(target: Pointer, factor: float, source: Pointer, count: int) -> None:
    for index in range(count):
        target[index] += factor * source[index]


def multiply_sparse(
    level: Level,
    jobs: np.ndarray,
    factors: PerJob,
    max_coupling: float,
    scales: np.ndarray,
    coefficients: np.ndarray,
    vectors: np.ndarray,
    previous: np.ndarray,
) -> np.ndarray:
    """Return ``a * S @ W @ S @ vectors + b * vectors + c * previous``, for each job's `coefficients` a, b, c.

    S has `scales` on its diagonal, and W has t / (1 - t ** 2) for each coupling t of `sum_couplings`.
    """
    result = np.empty_like(vectors)
    executor = _create_executor((int(level.arcs.sum()) + len(jobs)) * vectors.shape[1])
    matrix = get_level_arrays(level), jobs, factors, max_coupling, scales
    executor.run(_multiply_sparse, *matrix, coefficients, vectors, previous, result)
    return result


@kernel
def _multiply_sparse(
    scheduler_state: np.ndarray,
    worker: int,
    level: LevelArrays,
    jobs: np.ndarray,
    factors: np.ndarray,
    max_coupling: float,
    scales: np.ndarray,
    coefficients: np.ndarray,
    vectors: np.ndarray,
    previous: np.ndarray,
    result: np.ndarray,
) -> None:
    context, graph, width = get_context(scheduler_state, worker), get_job_graph(level, 0), vectors.shape[1]
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, len(jobs)):
            for v in range(low, high):
                job, row = jobs[v], pointer(result, v * width)
                first = level.offsets[job]
                job_scales, job_vectors = pointer(scales, first), pointer(vectors, first * width)
                for column in range(width):
                    row[column] = 0.0
                for arc in range(graph.starts[v], graph.ends[v]):
                    upcoming = graph.neighbors[min(arc + PREFETCH_DISTANCE, len(level.neighbors) - 1)]
                    prefetch(job_vectors, upcoming * width)
                    prefetch(job_vectors, upcoming * width + width - 1)
                    u = graph.neighbors[arc]
                    coupling = min(factors[job] * get_arc_weight(graph, arc), max_coupling)
                    entry = coupling / (1 - coupling * coupling) * job_scales[u]
                    _add_multiple(row, entry, pointer(job_vectors, u * width), width)
                a, b, c = coefficients[job, 0] * scales[v], coefficients[job, 1], coefficients[job, 2]
                own_row, previous_row = pointer(vectors, v * width), pointer(previous, v * width)
                for column in range(width):
                    row[column] = a * row[column] + b * own_row[column] + c * previous_row[column]


def multiply_dense(jobs: np.ndarray, vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Return each row of `vectors` times its job's matrix."""
    result = np.zeros((len(jobs), matrices.shape[2]))
    _create_executor(result.size * vectors.shape[1]).run(_multiply_dense, jobs, vectors, matrices, result)
    return result


@kernel
def _multiply_dense(
    scheduler_state: np.ndarray,
    worker: int,
    jobs: np.ndarray,
    vectors: np.ndarray,
    matrices: np.ndarray,
    result: np.ndarray,
) -> None:
    context, (_, height, width) = get_context(scheduler_state, worker), matrices.shape
    for _job in iter_jobs(context):
        for _chunk, low, high in iter_chunks(context, len(jobs)):
            for v in range(low, high):
                for index in range(height):
                    matrix_row = pointer(matrices, (jobs[v] * height + index) * width)
                    _add_multiple(pointer(result, v * width), vectors[v, index], matrix_row, width)


def multiply_transposed(offsets: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return ``left[rows].T @ right[rows]`` for each range of rows between the host array's `offsets`."""
    products = np.zeros((len(offsets) - 1, left.shape[1], right.shape[1]))
    _create_executor(left.size * right.shape[1]).run(_multiply_transposed, offsets, left, right, products)
    return products


@kernel
def _multiply_transposed(
    scheduler_state: np.ndarray,
    worker: int,
    offsets: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    products: np.ndarray,
) -> None:
    context, (range_count, height, width) = get_context(scheduler_state, worker), products.shape
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, range_count):
            for tile in range(low, high):
                for v in range(offsets[tile], offsets[tile + 1]):
                    for index in range(height):
                        if left[v, index] != 0:
                            product_row = pointer(products, (tile * height + index) * width)
                            _add_multiple(product_row, left[v, index], pointer(right, v * width), width)
