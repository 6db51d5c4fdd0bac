"""Labels on the axes of a contingency table."""

import numpy as np
import pandas as pd
import pytest

import gpucd


@pytest.mark.parametrize("values", [[7, -3, 10**12], ["b", "a", "NA"], [2.0, 5.0, 1.0], [True, False]])
def test_the_frame_equals_a_crosstab(values, device):
    rng = np.random.default_rng(0)
    first, second = pd.Series(rng.choice(values, 40)), pd.Series(rng.choice([9, 2, 4], 40))
    expected = pd.crosstab(first, second)
    for labels in first, first.astype("category"):
        frame = gpucd.contingency(labels, second[::-1], as_frame=True, device=device)
        assert frame.to_dict("split") == expected.to_dict("split")


def test_dropped_vertices_leave_no_label():
    first, second = {"a": "x", "b": None, "c": "y", "d": "z"}, {"a": 5, "b": 6, "c": 7}
    frame = gpucd.contingency(first, second, as_frame=True, missing="drop")
    assert frame.to_dict() == {5: {"x": 1, "y": 0}, 7: {"x": 0, "y": 1}}


def test_an_oversized_frame_is_rejected():
    with pytest.raises(MemoryError, match="1,000,000 x 1,000,000"):
        gpucd.contingency(np.arange(10**6), np.arange(10**6), as_frame=True)
