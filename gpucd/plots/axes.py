"""Axes creation, with a lazy import of matplotlib."""

from typing import Any

import numpy as np

MAX_VECTOR_ITEMS = 2_000  # a larger collection is rasterized
_MAP_INCHES, _MAP_MARGIN = 8.0, 0.04


def get_or_create_axes(ax: Any, size: tuple[float, float] = (6.4, 4.0)) -> Any:
    """Return `ax`, or if it is None the Axes of a new figure of `size` inches."""
    return create_figure(size).subplots() if ax is None else ax


def create_figure(size: tuple[float, float]) -> Any:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("Plots need matplotlib: pip install matplotlib.") from error
    return pyplot.figure(figsize=size, layout="constrained")


def get_or_create_map_axes(ax: Any, centers: np.ndarray, radii: Any = 0) -> Any:
    """Return Axes without a frame that show disks or points at equal scales."""
    low, high = (centers.T - radii).min(axis=1), (centers.T + radii).max(axis=1)
    span = (high - low).max() or max(abs(high).max(), 1)
    extents = np.maximum(high - low, span / 3) + 2 * _MAP_MARGIN * span
    aspect = np.sqrt(np.clip(extents[0] / extents[1], 0.7, 2.6))
    ax = get_or_create_axes(ax, (_MAP_INCHES * aspect, _MAP_INCHES / aspect))
    extents = ax.bbox.size * (extents / ax.bbox.size).max()  # labels may use all of the Axes
    ax.update_datalim([(low + high - extents) / 2, (low + high + extents) / 2])
    ax.margins(0)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def get_points_per_unit(ax: Any) -> float:
    """Return the approximate length of a data unit on Axes with equal scales, in typographic points."""
    return float((ax.bbox.size / ax.dataLim.size).min() * 72 / ax.figure.dpi)


def add_caption(ax: Any, parts: list[str]) -> None:
    """State below the Axes which `parts` of the data are shown, unless the list is empty."""
    if parts:
        text = f"Showing {' and '.join(parts)}"
        ax.text(0.5, 0, text, transform=ax.transAxes, ha="center", va="top", fontsize=8, color="0.35")
