"""The critical difference diagram of a ranking."""

from __future__ import annotations

from typing import Any

from gpucd.experiments import Ranking
from gpucd.plots.axes import get_or_create_axes

_ROW_INCHES, _CHARACTER_INCHES, _AXIS_INCHES = 0.24, 0.08, 3.4
_BAR_SPACING = 0.45  # in rows
_MAX_TICKS = 12


def draw_critical_difference(ranking: Ranking, *, ax: Any = None) -> Any:
    """Plot each method at its mean rank, with a bar over each group without a significant difference.

    Parameters
    ----------
    ranking : Ranking
        The result of `rank_methods`. The bars are its `groups`, and have a dot for each member.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    TypeError
        If `ranking` is not a Ranking.

    Examples
    --------
    >>> import gpucd
    >>> models = gpucd.grid(gpucd.models.RelaxedCaveman, sizes=[5] * 4, mu=[0.1, 0.3])
    >>> table = gpucd.sweep(models, ["leiden", "louvain"], repeats=3)
    >>> ax = gpucd.plots.draw_critical_difference(gpucd.rank_methods(table))
    """
    if not isinstance(ranking, Ranking):
        raise TypeError(f"ranking must be the result of gpucd.rank_methods; got {type(ranking).__name__}.")
    ranks, groups = ranking.table["mean_rank"], ranking.groups
    count, left_count = len(ranks), (len(ranks) + 1) // 2
    first_row = _BAR_SPACING * len(groups) + 0.9
    labels = [f"{method} ({rank:.2f})" for method, rank in ranks.items()]
    label_length = max(map(len, labels[:left_count])) + max(map(len, labels[left_count:]))
    size = _AXIS_INCHES + _CHARACTER_INCHES * label_length, 0.6 + _ROW_INCHES * (first_row + left_count)
    ax = get_or_create_axes(ax, size)
    margin = 0.04 * (count - 1)
    for position, ((method, rank), label) in enumerate(zip(ranks.items(), labels, strict=True)):
        is_left = position < left_count
        row = first_row + (position if is_left else count - 1 - position)
        edge = 1 - margin if is_left else count + margin
        ax.plot([rank, rank, edge], [0, row, row], color="0.35", linewidth=0.8, clip_on=False)
        ax.annotate(
            label,
            (edge, row),
            (-3 if is_left else 3, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            weight="bold" if method == ranking.reference else "normal",
            parse_math=False,
            annotation_clip=False,
        )
    for position, group in enumerate(groups, 1):
        heights = [_BAR_SPACING * position] * len(group)
        ax.plot(ranks[group].tolist(), heights, "o-", color="black", linewidth=2.5, markersize=4.5)
    ax.set(xlim=(1 - margin, count + margin), ylim=(first_row + left_count - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, -(-count // _MAX_TICKS)))
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.set_xlabel(f"Mean rank by {ranking.index} (N = {len(ranking.scores):,})", parse_math=False)
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_bounds(1, count)
    return ax
