"""The vectorized float32 matrix product of the neighbor search, fused with its comparison.

BLAS would write every product to memory, and has a thread pool that GPUCD_THREADS does not control.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gpucd._backend.cpu.intrinsics import intrinsic

PANEL_QUERIES, PANEL_CANDIDATES = 16, 6  # their products fill 12 of AVX2's 16 registers


@intrinsic
def add_unordered(_: Any, total: Any, term: Any) -> Any:
    """Add two floats of one type, and let LLVM reorder the sum in order to vectorize the loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=("reassoc", "nsz"))

    return total(total, total), generate


@intrinsic
def filter_panel(
    _: Any, queries: Any, candidates: Any, dimension: Any, offsets: Any, limits: Any, masks: Any
) -> Any:
    """Set bit i of ``masks[j]`` unless ``offsets[j] + queries[:, i] @ candidates[j] < limits[i]``.

    The matrices are row-major, with the shapes (dimension, PANEL_QUERIES) and (PANEL_CANDIDATES, dimension).
    Returns whether any bit is set; if none is, `masks` is not written.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        queries, candidates, dimension, offsets, limits, masks = args
        int32, int64, mask_type = ir.IntType(32), ir.IntType(64), ir.IntType(PANEL_QUERIES)
        vector = ir.VectorType(ir.FloatType(), PANEL_QUERIES)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{PANEL_QUERIES}f32"
        )

        def load_vector(base: Any, index: Any) -> Any:
            return builder.load(builder.bitcast(builder.gep(base, [index]), vector.as_pointer()), align=4)

        def broadcast_element(base: Any, index: Any) -> Any:
            first = builder.insert_element(vector(None), builder.load(builder.gep(base, [index])), int32(0))
            return builder.shuffle_vector(first, first, ir.VectorType(int32, PANEL_QUERIES)(None))

        indices = [int64(index) for index in range(PANEL_CANDIDATES)]
        rows = [builder.gep(candidates, [builder.mul(index, dimension)]) for index in indices]
        sums = [cgutils.alloca_once_value(builder, broadcast_element(offsets, index)) for index in indices]
        with cgutils.for_range(builder, dimension) as loop:
            column = load_vector(queries, builder.mul(loop.index, int64(PANEL_QUERIES)))
            for row, total in zip(rows, sums, strict=True):
                operands = column, broadcast_element(row, loop.index), builder.load(total)
                builder.store(builder.call(multiply_add, operands), total)
        limit = load_vector(limits, int64(0))
        comparisons = [builder.fcmp_unordered(">=", builder.load(total), limit) for total in sums]
        union = builder.bitcast(reduce(builder.or_, comparisons), mask_type)
        has_pairs = builder.icmp_unsigned("!=", union, mask_type(0))
        with builder.if_then(has_pairs, likely=False):
            for index, comparison in zip(indices, comparisons, strict=True):
                mask = builder.zext(builder.bitcast(comparison, mask_type), int64)
                builder.store(mask, builder.gep(masks, [index]))
        return has_pairs

    return types.boolean(queries, candidates, types.int64, offsets, limits, masks), generate
