"""Replaces the `warnings` module for the formulas in table_indices.py, whose bytecode must not change."""

from gpucd._utils import errors


def warn(message: str, stacklevel: int) -> None:
    """Issue a UserWarning at the innermost caller outside gpucd. `stacklevel` is ignored."""
    errors.warn(UserWarning(message))
