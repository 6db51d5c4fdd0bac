"""A sweep's scores against a parameter."""

from __future__ import annotations

from typing import Any

from gpucd._utils.errors import Argument, InputError
from gpucd.experiments.summary import list_parameter_columns
from gpucd.plots.axes import get_or_create_axes
from gpucd.plots.series import MODEL_CLASS, SeriesPlotter, group_series, iter_series, select_rows
from gpucd.plots.styles import disable_math_text

_MAX_INSIDE_LEGEND_ENTRIES = 4


def sweep_curves(
    table: Any,
    x: str,
    y: str = "correlation",
    by: str | list[str] | None = "method",
    *,
    confidence: float = 0.95,
    bound: bool = False,
    ax: Any = None,
) -> Any:
    """Plot the mean of a sweep's column against a parameter, with confidence bands.

    If `x` is text, such as ``"model"``, it plots points with intervals instead. The intervals are clipped
    to the column's range, and the legend counts each curve's failed trials.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `sweep`.
    x : str
        A parameter of the models, an option of the methods, ``"resolution"`` or ``"model"``.
    y : str, default "correlation"
        A numeric column, or ``"sufficiency"``.
    by : str, list of str or None, default "method"
        The columns that identify a curve. Any other model parameter, model or method that varies at one
        value of `x` also gets separate curves. None pools all rows into a single curve.
    confidence : float, default 0.95
        The confidence level of the bands.
    bound : bool, default False
        Also plot the mean of `gpucd.bounds.correlation_bound`.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    ValueError
        If `x` is in `by` or has no values, or `bound` is set and `y` is not ``"correlation"``.

    Examples
    --------
    >>> import gpucd
    >>> models = gpucd.grid(gpucd.models.RelaxedCaveman, sizes=[5] * 4, mu=[0.1, 0.3])
    >>> ax = gpucd.plots.sweep_curves(gpucd.sweep(models, repeats=3), "mu")
    """
    if bound and y != "correlation":
        raise InputError(Argument("bound", True), " requires ", Argument("y", "correlation"), f"; got {y!r}.")
    table, keys, swept = group_series(select_rows(table, x), x, by)
    plotter = SeriesPlotter(x, keys, swept, confidence)
    summary, has_own_figure = plotter.summarize(table, y), ax is None
    if summary.empty:
        raise InputError("No row has a value for ", Argument("y", y), ".")
    ax = get_or_create_axes(
        ax, (max(plotter.estimate_width(summary), 5.2), 3.6 + plotter.estimate_tick_height(summary))
    )
    plotter.draw(ax, summary, y)
    lines, labels = plotter.get_legend_entries()
    if bound:
        model_columns = {"model", MODEL_CLASS, *list_parameter_columns(table)}
        for label, rows in iter_series(table, [], [name for name in keys + swept if name in model_columns]):
            means = rows.groupby(x, observed=True)["bound"].mean()
            labels.append(", ".join(filter(None, ["bound (Theorem 9)", label])))
            positions = plotter.get_positions(summary, means.index)
            lines += ax.plot(positions, means.to_numpy(), "--", color="0.4", label=labels[-1])
    is_outside = has_own_figure and (
        len(lines) > _MAX_INSIDE_LEGEND_ENTRIES or summary[x].dtype.kind not in "iuf"
    )
    options = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if is_outside else {}
    legend = ax.legend(lines, labels, frameon=False, handlelength=3, **options)
    disable_math_text(*legend.get_texts())
    if is_outside:
        width, height = legend.get_window_extent().size / ax.figure.dpi
        ax.figure.set_size_inches(
            ax.figure.get_figwidth() + width, max(ax.figure.get_figheight(), height + 0.7)
        )
    return ax
