"""Disks in the data coordinates of Axes with equal scales."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Disks(NamedTuple):
    centers: np.ndarray  # a row of x and y per disk
    radii: np.ndarray

    def select(self, selector: Any) -> Disks:
        return Disks(self.centers[selector], self.radii[selector])

    def transform(self, transform: Any, unit: float) -> Disks:
        """Return the disks after a matplotlib `transform`, in multiples of `unit`."""
        centers, corners = (
            transform.transform(self.centers + offset) / unit for offset in (0, self.radii[:, None])
        )
        return Disks(centers, abs(corners - centers)[:, 0])

    def draw(self, ax: Any, **options: Any) -> None:
        from matplotlib.collections import EllipseCollection

        options |= {"units": "xy", "offsets": self.centers, "offset_transform": ax.transData}
        ax.add_collection(EllipseCollection(2 * self.radii, 2 * self.radii, 0, **options), autolim=False)
