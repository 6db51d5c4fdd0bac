"""NumPy's versions of the operations in cuda/arrays.py."""

import numpy as np


class ArrayOperations:
    def repeat_by_offsets(self, values: np.ndarray, offsets: np.ndarray, item_count: int) -> np.ndarray:
        return np.repeat(values, np.diff(offsets))

    def to_selector(self, mask: np.ndarray) -> np.ndarray:
        return mask

    def to_float64(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float64)

    def sum_floats_by_label(self, labels: np.ndarray, values: np.ndarray, label_count: int) -> np.ndarray:
        return np.stack([np.bincount(labels, row, label_count) for row in values])
