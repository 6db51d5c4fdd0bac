"""Seed arguments, and the derivation of child seeds. Changing a derivation raises RESULTS_VERSION."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from gpucd._utils.errors import Argument, InputError

Seed: TypeAlias = int | np.integer | np.random.Generator | None

GOLDEN_STRIDE = 0x9E3779B9  # odd, so 2 ** 32 steps visit every seed once


def draw_seeds(seed: Seed, count: int = 1) -> np.ndarray:
    """Return `count` seeds below 2 ** 32: an integer repeated, or draws from a Generator or from entropy."""
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed).integers(2**32, size=count)
    if isinstance(seed, bool) or not isinstance(seed, (int, np.integer)) or seed < 0:
        problem = f" must be an integer >= 0, a NumPy Generator or None; got {seed!r}."
        raise InputError(Argument("seed"), problem)
    return np.full(count, seed if seed < 2**32 else spawn_seeds(int(seed), 1)[0], np.int64)


def draw_seed(seed: Seed) -> int:
    return int(draw_seeds(seed)[0])


def create_generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(draw_seeds(seed))


def offset_seeds(seeds: Any, steps: Any, stride: int = GOLDEN_STRIDE) -> np.ndarray:
    """Return ``seeds + stride * steps`` modulo 2 ** 32. The arguments broadcast.

    With the default stride, the sequences of nearby seeds do not overlap.
    """
    return (seeds + stride * steps) % 2**32


def spawn_seeds(entropy: int | list[int], count: int) -> np.ndarray:
    """Return `count` independent int64 seeds below 2 ** 32."""
    return np.random.SeedSequence(entropy).generate_state(count).astype(np.int64)


def get_trial_seeds(key: str, first: int, end: int) -> np.ndarray:
    """Return ``range(first, end)`` under the permutation of 32-bit integers that the hex `key` selects."""
    seeds = np.arange(first, end, dtype=np.uint32)
    for word in np.frombuffer(bytes.fromhex(key), "<u4"):
        seeds = (seeds ^ word) * np.uint32(0x9E3779B1)
        seeds ^= seeds >> 16
    return seeds.astype(np.int64)
