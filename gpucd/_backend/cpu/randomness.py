"""Counter-based random numbers; the CPU implementation of kernels/randomness.cuh."""

import numpy as np

from gpucd._backend.cpu.compiling import inlined
from gpucd._backend.cpu.intrinsics import bits_to_float, float_to_bits

STEP = np.uint64(0x9E3779B97F4A7C15)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_LOG_2 = 0.6931471805599453


@inlined
def scramble(x: np.uint64) -> np.uint64:
    """Apply SplitMix64's output function. A stream applies it to a state that increases by STEP."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def create_stream(key: int, index: int) -> np.uint64:
    return scramble(scramble(np.uint64(key) + STEP) + np.uint64(index) * STEP)


@inlined
def draw_uniform(state: np.uint64) -> float:
    """Return a uniform sample from [0, 1)."""
    return np.int64(scramble(state) >> np.uint64(11)) * 2.0**-53


@inlined
def draw_below(state: np.uint64, bound: int) -> np.int64:
    return np.int64(draw_uniform(state) * bound)


@inlined
def draw_exponential(state: np.uint64) -> float:
    """Return ``-log(1 - draw_uniform(state))``, from a series that rounds identically on every device."""
    bits = float_to_bits(1.0 - draw_uniform(state))
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = bits_to_float(bits - exponent * (1 << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    s4 = s2 * s2
    s8 = s4 * s4
    low = (2.0 + s2 * (2.0 / 3.0)) + s4 * (2.0 / 5.0 + s2 * (2.0 / 7.0))
    high = (2.0 / 9.0 + s2 * (2.0 / 11.0)) + s4 * (2.0 / 13.0 + s2 * (2.0 / 15.0))
    return -(exponent * _LOG_2 + s * (low + s8 * (high + s8 * (2.0 / 17.0))))
