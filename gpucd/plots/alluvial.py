"""The alluvial diagram of tracked communities."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from gpucd._utils.terminal import escape_control_characters
from gpucd._utils.validation import check_integer
from gpucd.plots.alluvial_layout import (
    OTHER,
    Column,
    assign_id_colors,
    order_ids,
    select_bars,
    shrink_other_bars,
    stack_bars,
)
from gpucd.plots.axes import get_or_create_axes
from gpucd.tracking import Tracking
from gpucd.tracking.overlaps import Overlaps, count_overlaps

_MIN_FLOW_FRACTION, _MAIN_FLOW_FRACTION = 0.05, 0.3  # of the smaller bar: a flow is hidden, or faint, below
_BAR_WIDTH = 0.14  # in units of snapshots
_FONT_SIZE = 8
_MARKERS = {"birth": "P", "death": "X", "merge": ">", "split": "<"}
_STEPS = np.linspace(0, 1, 24)


def draw_alluvial(tracking: Tracking, *, max_communities: int = 30, ax: Any = None) -> Any:
    """Draw a bar for each community of each snapshot, and bands for the vertices that pass between them.

    A community keeps its color and its rank in the vertical order. Markers show the events.

    Parameters
    ----------
    tracking : Tracking
        The result of `track_communities`.
    max_communities : int, default 30
        The most communities to show per snapshot: the largest, with a preference for those that have
        events. The others share one gray bar.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    TypeError
        If `tracking` is not a Tracking.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.RelaxedCaveman([10] * 4, mu=0.1)
    >>> tracking = gpucd.track_communities([model.sample(seed)[0] for seed in range(3)])
    >>> ax = gpucd.plots.draw_alluvial(tracking)
    """
    if not isinstance(tracking, Tracking):
        raise TypeError(f"tracking must be the result of track_communities; got {type(tracking).__name__}.")
    columns = select_bars(tracking, check_integer("max_communities", max_communities))
    flows = []
    for index, pair in enumerate(pairwise(columns), 1):
        sides = zip(tracking.get_shared_ids(index), pair, strict=True)
        flows.append(count_overlaps(*(np.where(np.isin(ids, list(bars)), ids, OTHER) for ids, bars in sides)))
    order, other_scale = order_ids(columns, flows), shrink_other_bars(columns)
    colors, tops = assign_id_colors(columns), stack_bars(columns, order)
    size = np.clip(2 + 0.9 * len(columns), 5, 14), np.clip(2 + 0.22 * max(map(len, columns)), 4, 8.5)
    ax = get_or_create_axes(ax, size)
    from matplotlib.collections import PolyCollection

    for index, overlaps in enumerate(flows):
        polygons, band_colors = _build_bands(overlaps, index, columns, tops, colors, other_scale)
        ax.add_collection(PolyCollection(polygons, facecolors=band_colors, linewidths=0))
    for index, column in enumerate(columns):
        bars = [
            [
                (index + side * _BAR_WIDTH / 2, tops[index][i] + end * size)
                for side, end in ((-1, 0), (1, 0), (1, 1), (-1, 1))
            ]
            for i, size in column.items()
        ]
        ax.add_collection(PolyCollection(bars, facecolors=[colors[i] for i in column], linewidths=0))
    height = max(
        [1, *(top[i] + column[i] for top, column in zip(tops, columns, strict=True) for i in column)]
    )
    ax.set(xlim=(-0.35, len(columns) - 0.65), ylim=(1.01 * height, -0.01 * height), yticks=[])
    _draw_times(ax, tracking.times)
    _draw_ids(ax, columns, tops, height, "other" if other_scale == 1 else "other\n(not to scale)")
    _draw_events(ax, tracking, columns, tops)
    return ax


def _build_bands(
    overlaps: Overlaps,
    index: int,
    columns: list[Column],
    tops: list[dict[int, float]],
    colors: dict[int, np.ndarray],
    other_scale: float,
) -> tuple[list[np.ndarray], list[tuple[float, ...]]]:
    """Return the outline and color of each band after snapshot `index`. Bands do not cross within a bar."""
    left, right = dict(tops[index]), dict(tops[index + 1])
    rows = sorted(
        zip(*(array.tolist() for array in overlaps), strict=True),
        key=lambda row: (left[row[0]], right[row[1]]),
    )
    xs, easing = index + _BAR_WIDTH / 2 + (1 - _BAR_WIDTH) * _STEPS, _STEPS**2 * (3 - 2 * _STEPS)
    polygons, band_colors = [], []
    for source, target, count in rows:
        start_width, end_width = (count * (other_scale if i == OTHER else 1) for i in (source, target))
        upper = left[source] + (right[target] - left[source]) * easing
        lower = upper + start_width + (end_width - start_width) * easing
        left[source] += start_width
        right[target] += end_width
        outflow, inflow = start_width / columns[index][source], end_width / columns[index + 1][target]
        is_main = source == target or max(outflow, inflow) > _MAIN_FLOW_FRACTION
        if is_main or (max(outflow, inflow) >= _MIN_FLOW_FRACTION and OTHER not in (source, target)):
            polygons.append(np.column_stack([np.r_[xs, xs[::-1]], np.r_[upper, lower[::-1]]]))
            band_colors.append((*colors[source if outflow >= inflow else target], 0.45 if is_main else 0.25))
    return polygons, band_colors


def _get_size_in_points(ax: Any) -> np.ndarray:
    return np.asarray(ax.bbox.size * 72 / ax.figure.dpi)


def _draw_times(ax: Any, times: Any) -> None:
    texts = [escape_control_characters(text) for text in times.astype(str)]
    texts = [text if len(text) <= 30 else f"{text[:29]}…" for text in texts]
    spacing = _get_size_in_points(ax)[0] / len(texts)
    is_rotated = spacing < 0.75 * _FONT_SIZE * (max(map(len, texts)) + 1) and max(map(len, texts)) > 4
    step = int(np.ceil((2.5 if is_rotated else 3) * _FONT_SIZE / spacing))
    style = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_rotated else {}
    ax.set_xticks(
        range(0, len(texts), step),
        texts[::step],
        parse_math=False,
        usetex=False,
        fontsize=_FONT_SIZE + 1,
        **style,
    )
    ax.spines[:].set_visible(False)


def _draw_ids(
    ax: Any, columns: list[Column], tops: list[dict[int, float]], height: float, other_text: str
) -> None:
    """Write each id beside the first of its bars that is tall enough."""
    min_size = 0.7 * _FONT_SIZE * height / _get_size_in_points(ax)[1]
    labeled: set[int] = set()
    for index, column in enumerate(columns):
        side = 1 if index else -1
        for i in sorted(column.keys() - labeled):
            if column[i] >= min_size:
                labeled.add(i)
                position = index + side * _BAR_WIDTH / 2, tops[index][i] + column[i] / 2
                style = {"ha": "left" if index else "right", "va": "center_baseline", "fontsize": _FONT_SIZE}
                text = other_text if i == OTHER else str(i)
                ax.annotate(text, position, (5 * side, 0), textcoords="offset points", color="0.1", **style)


def _draw_events(ax: Any, tracking: Tracking, columns: list[Column], tops: list[dict[int, float]]) -> None:
    """Mark the bar of the event's community: the new one of a birth or merge, and otherwise the old one."""
    indices = {time: index for index, time in enumerate(tracking.times)}
    for event, marker in _MARKERS.items():
        rows = tracking.events[tracking.events["event"] == event]
        bars = zip(
            (indices[time] - (event in ("death", "split")) for time in rows["time"]),
            rows["community"],
            strict=True,
        )
        if points := [
            (index, tops[index][i] + columns[index][i] / 2) for index, i in bars if i in columns[index]
        ]:
            style = {"color": "white", "markeredgecolor": "0.1", "markeredgewidth": 0.9, "markersize": 8}
            ax.plot(*zip(*points, strict=True), marker, label=event, clip_on=False, **style)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=4,
            frameon=False,
            handletextpad=0.1,
            borderpad=0,
            fontsize=_FONT_SIZE + 1,
        )
