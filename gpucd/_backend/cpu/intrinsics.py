"""Primitives that numba lacks: raw pointers, atomics, prefetches and bit casts.

The loops index pointers rather than arrays, which avoids reference counting and the check for a negative
index on every access.
"""

import ctypes
import sys
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils

from gpucd._backend.cpu.compiling import inlined

Pointer: TypeAlias = Any
intrinsic: Any = extending.intrinsic  # its stubs do not model that callers omit the typing context

# numba compiles a specialization for each literal argument. These constants are not literals.
TRUE: Any = np.True_
FALSE: Any = np.False_
ZERO: Any = np.int64(0)

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("gpucd_yield", ctypes.cast(_yield, ctypes.c_void_p).value)
yield_core = types.ExternalFunction("gpucd_yield", types.int32())


@intrinsic
def pointer(_: Any, source: Any, offset: Any) -> Any:
    """Return the address of ``source[offset]``, for an array or a pointer."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        base = args[0]
        if isinstance(source, types.Array):
            base = context.make_array(source)(context, builder, base).data
        return builder.gep(base, [args[1]])

    return types.CPointer(source.dtype)(source, types.int64), generate


@intrinsic
def atomic_add(_: Any, base: Any, index: Any, amount: Any) -> Any:
    """Add `amount` to ``base[index]`` and return the previous value."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(args[0], [args[1]]), args[2], "acq_rel")

    return base.dtype(base, types.int64, base.dtype), generate


@intrinsic
def compare_and_swap(_: Any, base: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if ``base[index] == expected``, and return whether it was stored."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = builder.cmpxchg(builder.gep(args[0], [args[1]]), args[2], args[3], "acq_rel", "acquire")
        return builder.extract_value(result, 1)

    return types.boolean(base, types.int64, base.dtype, base.dtype), generate


@intrinsic
def atomic_load(_: Any, base: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.gep(args[0], [args[1]]), "acquire", base.dtype.bitwidth // 8)

    return base.dtype(base, types.int64), generate


def _create_prefetch_generator(is_write: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        int32 = ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        builder.call(function, [address, int32(is_write), int32(3), int32(1)])  # all cache levels; data

    return generate


@intrinsic
def prefetch(_: Any, base: Any, index: Any) -> Any:
    return types.void(base, types.int64), _create_prefetch_generator(is_write=0)


@intrinsic
def prefetch_for_write(_: Any, base: Any, index: Any) -> Any:
    """Prefetch the cache line in exclusive state, so that a later atomic operation does not stall."""
    return types.void(base, types.int64), _create_prefetch_generator(is_write=1)


@intrinsic
def float_to_bits(_: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def bits_to_float(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda _, builder, __, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Emit a conditional move, for a `condition` that the branch predictor cannot predict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        selected = builder.select(*args)
        selected.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selected

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(ir.IntType(64)(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@intrinsic
def disable_unrolling(_: Any) -> Any:
    """Stop LLVM from unrolling the calling function's loops.

    Most rows are short, so the remainder loops cost more in mispredicted branches than unrolling saves.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        attributes = builder.function.attributes
        attributes.add("optsize")
        if "alwaysinline" not in attributes:
            attributes.add("noinline")  # once inlined, the loops would be unrolled in the caller

    return types.void(), generate


@inlined
def fetch_add(base: Pointer, index: int, amount: int, is_shared: bool) -> int:
    """Add `amount` to ``base[index]``, atomically if `is_shared`, and return the previous value."""
    if is_shared:
        return atomic_add(base, index, amount)
    previous = base[index]
    base[index] = previous + amount
    return previous
