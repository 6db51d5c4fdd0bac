"""Conversion of the random states of other libraries."""

from typing import Any

from gpucd._utils.seeds import draw_seed


def as_seed(state: Any) -> int:
    """Return an integer seed from an integer, None, or a generator such as `random.Random`."""
    return int(state.random() * 2**32) if hasattr(state, "random") else draw_seed(state)
