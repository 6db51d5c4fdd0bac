"""Exact sums of squares, as the four int64 limbs that Backend.sum_squares returns."""

import numpy as np

LIMB_VALUES = (2**62, 2**32, 2**31, 1)


def limbs_to_float(limbs: np.ndarray) -> np.ndarray:
    # Not a matrix product: the terms are added from left to right, as in kernels/evaluation.cuh.
    return (limbs * np.array(LIMB_VALUES, np.float64)).sum(axis=1)
