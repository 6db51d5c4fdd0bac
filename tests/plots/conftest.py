"""Fixtures for the tests of plots."""

import pytest


@pytest.fixture
def create_axes():
    """Return a factory of Axes that pyplot does not retain."""
    figures = pytest.importorskip("matplotlib.figure")
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    def create(size=(8, 8)):
        return FigureCanvasAgg(figures.Figure(size, layout="constrained")).figure.subplots()

    return create
