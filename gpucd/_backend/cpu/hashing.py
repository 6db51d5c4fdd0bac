"""The hash functions that order moves, break ties and index hash tables."""

from gpucd._backend.cpu.compiling import inlined

LOW32 = 0xFFFFFFFF
SPREAD = 0x61C88647  # odd, and near 2 ** 32 over the square of the golden ratio
UNSPREAD = pow(SPREAD, -1, 2**32) - 2**32


@inlined
def mix(x: int) -> int:
    """Hash the low 32 bits of `x` with a bijective mixing function."""
    x &= LOW32
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & LOW32
    x = ((x ^ (x >> 15)) * 0x735A2D97) & LOW32
    return x ^ (x >> 15)
