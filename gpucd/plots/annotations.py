"""Labels that never overlap. This module imports matplotlib, so import it after creating the Axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.text import Text

from gpucd.plots.disks import Disks

_FONT_SIZE, _PADDING = 8, 3.0  # in points
_INNER_OFFSETS = np.array([(0, 0), (0, -0.3), (0, 0.3), (0, -0.6), (0, 0.6)])  # in radii
_DIRECTIONS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0.7, -0.7), (-0.7, -0.7), (0.7, 0.7), (-0.7, 0.7)])
_DISTANCES = 0, 10, 22  # in points, between a disk and its label
_LEADER_SAMPLES = 0, 0.25, 0.5, 0.75  # where a label's line must be clear of other labels
# A position costs the fraction of the label that covers obstacles, plus one term if it hides the center of
# another labeled disk, and one for each position that is preferred to it.
_HIDING_COST, _STEP_COST = 0.3, 0.004
_MIN_LABEL_COUNT, _MAX_COST = 12, 0.2  # further labels are shown only up to this cost


class LabelPlacer(Artist):
    """Labels of disks, positioned on each draw, since the layout and the zoom determine what fits.

    A label lies inside or near its disk, where it covers the least of the `obstacles`. Earlier labels have
    priority, and one without a free position is hidden.
    """

    def __init__(
        self, ax: Any, texts: Sequence[str], disks: Disks, colors: np.ndarray, obstacles: Disks
    ) -> None:
        super().__init__()
        self.set(zorder=4, in_layout=False)  # drawn before the annotations
        self.disks, self.obstacles = disks, obstacles
        box = {"boxstyle": "round,pad=0.22", "facecolor": (1, 1, 1, 0.9), "linewidth": 0.9}
        line = {"arrowstyle": "-", "linewidth": 0.7, "color": "0.15", "shrinkA": 0}
        options = {"textcoords": "offset points", "ha": "center", "va": "center", "in_layout": False}
        options |= {"fontsize": _FONT_SIZE, "color": "0.1", "zorder": 5, "parse_math": False, "usetex": False}
        self.annotations = [
            ax.annotate(text, center, (0, 0), bbox=box | {"edgecolor": color}, arrowprops=line, **options)
            for text, center, color in zip(texts, disks.centers, colors, strict=True)
        ]
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        scale = renderer.points_to_pixels(1)
        disks, obstacles = (item.transform(ax.transData, scale) for item in (self.disks, self.obstacles))
        low, high = ax.bbox.get_points() / scale
        placed_centers, placed_extents = np.empty((0, 2)), np.empty((0, 2))
        for index, (annotation, center, radius) in enumerate(zip(self.annotations, *disks, strict=True)):
            annotation.set_visible(True)
            extent = Text.get_window_extent(annotation, renderer).size / scale / 2 + _PADDING
            inner = radius * _INNER_OFFSETS[: len(_INNER_OFFSETS) * (radius**2 > 1.5 * extent.prod())]
            shifts = np.stack([_DIRECTIONS[:, 0], np.sign(_DIRECTIONS[:, 1])], axis=1) * extent
            offsets = np.concatenate([inner, *(_DIRECTIONS * (radius + gap) + shifts for gap in _DISTANCES)])
            candidates = center + offsets
            is_free = ((candidates - extent >= low) & (candidates + extent <= high)).all(axis=1)
            is_free &= ~_find_overlaps(candidates, placed_centers, extent + placed_extents)
            for fraction in _LEADER_SAMPLES:
                is_free &= ~_find_overlaps(
                    center + fraction * offsets, placed_centers, placed_extents - _PADDING
                )
            is_other = (obstacles.centers != center).any(axis=1)
            costs = _measure_coverages(candidates, extent, obstacles.select(is_other))
            costs += _HIDING_COST * _find_overlaps(
                candidates, np.delete(disks.centers, index, axis=0), extent
            )
            best = np.where(is_free, costs + _STEP_COST * np.arange(len(offsets)), np.inf).argmin()
            if not is_free[best] or (len(placed_centers) >= _MIN_LABEL_COUNT and costs[best] > _MAX_COST):
                annotation.set_visible(False)
                continue
            annotation.xyann = tuple(offsets[best])
            annotation.arrow_patch.shrinkB = 0.6 * radius
            annotation.arrow_patch.set_visible(best >= len(inner))
            placed_centers = np.vstack([placed_centers, candidates[best]])
            placed_extents = np.vstack([placed_extents, extent])


def _find_overlaps(points: np.ndarray, centers: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Return whether each point is inside one of the boxes with these centers and half sides."""
    return np.asarray((abs(points[:, None] - centers) < extents).all(axis=2).any(axis=1))


def _measure_coverages(centers: np.ndarray, extent: np.ndarray, obstacles: Disks) -> np.ndarray:
    """Return the part of each box that overlaps the obstacles, which count as squares of equal area."""
    half_sides = 0.89 * obstacles.radii[:, None]
    overlaps = half_sides + extent - abs(centers[:, None] - obstacles.centers)
    return overlaps.clip(0, 2 * np.minimum(half_sides, extent)).prod(axis=2).sum(axis=1) / (4 * extent.prod())
