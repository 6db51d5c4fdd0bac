"""A grid of a sweep's plots, for several columns or the values of a second parameter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd.experiments.summary import check_table
from gpucd.plots.axes import create_figure
from gpucd.plots.series import SeriesPlotter, group_series, select_rows
from gpucd.plots.styles import disable_math_text

_PANEL_INCHES, _LEGEND_ROW_INCHES, _CHARACTER_INCHES = (3.0, 2.4), 0.22, 0.08
_MAX_COLUMNS, _MAX_PANELS = 4, 100


def draw_sweep_panels(
    table: Any,
    x: str,
    y: str | Sequence[str] | None = None,
    by: str | list[str] | None = "method",
    *,
    panel: str | None = None,
    confidence: float = 0.95,
) -> Any:
    """Plot a sweep as `sweep_curves` does, in a panel for each column `y` and each value of `panel`.

    A series has the same style in all panels, which share one legend.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `sweep`.
    x : str
        As in `sweep_curves`.
    y : str or sequence of str, optional
        The columns to plot. By default, the similarity indices.
    by : str, list of str or None, default "method"
        As in `sweep_curves`.
    panel : str, optional
        A second parameter, or any other column. Panels of the same `y` share their vertical axis.
    confidence : float, default 0.95
        The confidence level of the intervals.

    Returns
    -------
    numpy.ndarray of matplotlib.axes.Axes
        A matrix. With several `y` and a `panel`, it has a row for each `y`. Otherwise the panels fill rows
        of at most four, and the remaining Axes are invisible.

    Raises
    ------
    InputError
        If a column is missing or has no values, `x` is in `by` or is `panel`, or there are over 100 panels.

    Examples
    --------
    >>> import gpucd
    >>> models = gpucd.grid(gpucd.models.RelaxedCaveman, sizes=[[5] * 4, [8] * 4], mu=[0.1, 0.3])
    >>> table = gpucd.sweep(models, repeats=3, indices=["ami", "nmi"])
    >>> gpucd.plots.draw_sweep_panels(table, "mu", panel="sizes").shape
    (2, 2)
    """
    table = select_rows(table, x)
    y = table.attrs.get("indices", "correlation") if y is None else y
    columns = [y] if isinstance(y, str) else list(y)
    if panel == x:
        raise InputError(Argument("panel"), " must differ from ", Argument("x", x), ".")
    if panel is not None:
        check_table(table, panel)
    table, keys, swept = group_series(table, x, by, panel)
    subsets = [(None, table)] if panel is None else list(table.groupby(panel, observed=True, dropna=False))
    count = len(columns) * len(subsets)
    if not 0 < count <= _MAX_PANELS:
        problem = f" must give 1 to {_MAX_PANELS} panels; got {count:,}."
        raise InputError(Argument("y"), " and ", Argument("panel"), problem)
    is_matrix = len(columns) > 1 and len(subsets) > 1
    row_count = len(columns) if is_matrix else -(-count // _MAX_COLUMNS)
    column_count = -(-count // row_count)

    plotter = SeriesPlotter(x, keys, swept, confidence)
    cells = [(name, value, plotter.summarize(rows, name)) for name in columns for value, rows in subsets]
    if all(summary.empty for *_, summary in cells):
        raise InputError("No row has a value for ", Argument("y", y), ".")
    panel_width, panel_height = _PANEL_INCHES
    width = column_count * max(panel_width, *(plotter.estimate_width(summary) for *_, summary in cells)) + 0.4
    figure = create_figure((width, row_count * panel_height))
    figure.get_layout_engine().set(w_pad=0.08)
    axes = figure.subplots(row_count, column_count, squeeze=False)
    for position, (name, value, summary) in enumerate(cells):
        ax, first_position = axes.flat[position], position - position % len(subsets)
        if position > first_position:
            ax.sharey(axes.flat[first_position])
        plotter.draw(ax, summary, name)
        if position > first_position and position % column_count:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
        if panel is not None and not (is_matrix and position >= column_count):
            title = str(value) if panel in ("model", "method") else f"{panel} = {value}"
            disable_math_text(ax.set_title(title, fontsize="medium"))
    for ax in axes.flat[count:]:
        ax.set_visible(False)

    handles, labels = plotter.get_legend_entries()
    entry_width = 0.7 + _CHARACTER_INCHES * max(map(len, labels))
    legend_rows = -(-len(labels) // max(int(width / entry_width), 1))
    options = {"loc": "outside lower center", "ncols": -(-len(labels) // legend_rows), "frameon": False}
    disable_math_text(*figure.legend(handles, labels, handlelength=3, **options).get_texts())
    tick_inches = max(map(plotter.estimate_tick_height, (summary for *_, summary in cells)))
    height = row_count * (panel_height + tick_inches) + _LEGEND_ROW_INCHES * legend_rows
    figure.set_size_inches(max(width, entry_width), height)
    return np.asarray(axes)
