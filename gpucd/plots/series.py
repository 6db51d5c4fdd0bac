"""Split a sweep's table into series, and draw them as curves or as points with intervals."""

from __future__ import annotations

import re
from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd.experiments import summarize
from gpucd.experiments.summary import check_table, list_method_columns, list_parameter_columns
from gpucd.plots.styles import disable_math_text, get_series_style
from gpucd.similarity import INDICES

# The range of each built-in index and column. A later entry overrides an earlier one.
_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys([*INDICES, "sufficiency", "actual_mu"], (0, 1)),
    **dict.fromkeys(
        ["correlation", "graph_correlation", "truth_graph_correlation", "bound", "stability"], (-1, 1)
    ),
    **dict.fromkeys(
        ["adjusted_rand", "hubert", "mcconnaughey", "yule", "goodman_kruskal", "peirce"], (-1, 1)
    ),
    **dict.fromkeys(["mi", "vi", "minkowski", "seconds", "n_edges", "actual_degree", "actual_r"], (0, inf)),
    **dict.fromkeys(["n_communities", "n_vertices"], (1, inf)),
    **dict.fromkeys(["ami", "fager_mcgowan"], (-inf, 1)),
    "baulieu_2": (-0.25, 0.25),
    "smi": (-inf, inf),
}
MODEL_CLASS = "model class"
_CATEGORY_WIDTH = 0.7  # the fraction of the distance between two categories that their points occupy
_POINT_INCHES, _CHARACTER_INCHES = 0.09, 0.08
_MIN_AXES_INCHES = 2.4


class SeriesPlotter:
    """Draws the series that `keys` and `swept` identify. Each keeps its style on all Axes."""

    def __init__(self, x: str, keys: list[str], swept: list[str], confidence: float) -> None:
        self._x, self._keys, self._swept, self._confidence = x, keys, swept, confidence
        self._lines: dict[str, Any] = {}
        self._trial_counts: dict[str, dict[str, np.ndarray]] = {}  # failed and all, by label and y

    def summarize(self, table: Any, y: str) -> Any:
        by = [*self._keys, *self._swept, self._x]
        is_sufficiency = y in ("sufficient", "sufficiency")
        summary = summarize(table, [] if is_sufficiency else y, by, self._confidence)
        # A graph without a truth has no index. Failed trials stay, so that the legend counts them.
        return summary[summary["sufficiency" if is_sufficiency else y].notna() | (summary["errors"] > 0)]

    def _list_categories(self, summary: Any) -> list[Any]:
        """Return the values of `x` in the order of the table, or none if they are numbers."""
        values = summary[self._x]
        return [] if values.dtype.kind in "iuf" else values.drop_duplicates().sort_values().tolist()

    def estimate_width(self, summary: Any) -> float:
        """Return the inches that the points of all categories need."""
        categories = self._list_categories(summary)
        point_count = len(categories) * max(summary[self._x].value_counts(), default=0)
        return max(point_count * _POINT_INCHES / _CATEGORY_WIDTH, 0.6 * len(categories)) + 0.5

    def estimate_tick_height(self, summary: Any) -> float:
        """Return the inches that category names add if they must be rotated by 30 degrees to fit."""
        lengths = [len(str(value)) * _CHARACTER_INCHES for value in self._list_categories(summary)]
        width = max(self.estimate_width(summary) - 0.5, _MIN_AXES_INCHES)
        return max(lengths) / 2 if len(lengths) * max(lengths, default=0) > width else 0

    def draw(self, ax: Any, summary: Any, y: str) -> None:
        y = "sufficiency" if y == "sufficient" else y
        categories = self._list_categories(summary)
        all_series = list(iter_series(summary, self._keys, self._swept))
        for position, (label, rows) in enumerate(all_series):
            style_index = list(self._lines).index(label) if label in self._lines else len(self._lines)
            style, (low, high) = get_series_style(style_index), _clip_interval(rows, y)
            if categories:
                offset = _CATEGORY_WIDTH * ((position + 0.5) / len(all_series) - 0.5)
                x_values, style["linestyle"] = self.get_positions(summary, rows[self._x]) + offset, "none"
                ax.vlines(x_values, low, high, color=style["color"], linewidth=1)
            else:
                x_values = self.get_positions(summary, rows[self._x])
                ax.fill_between(x_values, low, high, color=style["color"], alpha=0.13, linewidth=0)
            (self._lines[label],) = ax.plot(x_values, rows[y], label=label or y, **style)
            counts = self._trial_counts.setdefault(label, {})
            counts[y] = counts.get(y, 0) + rows[["errors", "trials"]].sum().to_numpy()
        if categories:
            options = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
            options = options if self.estimate_tick_height(summary) else {}
            ax.set_xticks(range(len(categories)), list(map(str, categories)), parse_math=False, **options)
            ax.set_xlim(-0.5, len(categories) - 0.5)
            for position in range(1, len(categories), 2):
                ax.axvspan(position - 0.5, position + 0.5, color="0.95", linewidth=0, zorder=0)
        ax.spines[["top", "right"]].set_visible(False)
        disable_math_text(ax.set_xlabel(self._x), ax.set_ylabel(y))

    def get_positions(self, summary: Any, values: Any) -> np.ndarray:
        """Return the horizontal coordinates of `values` of `x`."""
        categories = self._list_categories(summary)
        return np.array(list(map(categories.index, values)) if categories else values, float)

    def get_legend_entries(self) -> tuple[list[Any], list[str]]:
        """Return a line and a label for each series. The label counts the failed trials."""
        labels = []
        for label, line in self._lines.items():
            error_count, trial_count = next(iter(self._trial_counts[label].values()))
            labels.append(
                line.get_label() + f" ({error_count:,} of {trial_count:,} failed)" * bool(error_count)
            )
        return list(self._lines.values()), labels


def _clip_interval(rows: Any, y: str) -> list[Any]:
    minimum, maximum = _RANGES.get(y, (-inf, inf))
    if rows[y].min() < minimum - 1e-9 or rows[y].max() > maximum + 1e-9:  # a user index with that name
        minimum, maximum = -inf, inf
    return [rows[y + suffix].clip(minimum, maximum) for suffix in ("_low", "_high")]


def select_rows(table: Any, x: str) -> Any:
    """Return the rows that have a value for `x`."""
    check_table(table, x)
    if table[x].isna().all():
        raise InputError("No row has a value for ", Argument("x", x), ".")
    return table.dropna(subset=x)


def group_series(
    table: Any, x: str, by: str | list[str] | None, panel: str | None = None
) -> tuple[Any, list[str], list[str]]:
    """Return `table` with the models' classes, the columns `by`, and others that vary within a point."""
    keys = [] if by is None else [by] if isinstance(by, str) else list(by)
    if x in keys:
        raise InputError(Argument("by"), " must not contain the column ", Argument("x", x), ".")
    check_table(table, *keys)
    keys, swept = [key for key in keys if key != panel], list[str]()
    if by is None or not {"model", "method"} <= set(table.columns):
        return table, keys, swept
    # A default model name is the class name followed by the parameters.
    classes = {name: str(name).partition("(")[0] for name in table["model"].unique()}
    table = table.assign(**{MODEL_CLASS: table["model"].map(classes)})
    for name in list_method_columns(table):
        if name in (x, panel):
            table = _remove_from_method_names(table, name)
    fixed = [*keys, x] if panel is None else [*keys, x, panel]
    candidates = sorted([MODEL_CLASS, *list_parameter_columns(table)], key=lambda n: table[n].nunique(False))
    for name in [*candidates, "model", "method"]:
        groups = table.groupby([*fixed, *swept], observed=True, dropna=False)
        if name not in fixed and groups[name].nunique(dropna=False).max() > 1:
            swept.append(name)
    return table, keys, swept


def _remove_from_method_names(table: Any, column: str) -> Any:
    """Remove a resolution or an option from default names, so that its values form one series."""
    import pandas as pd

    option = re.escape(column.removeprefix("method_"))
    pattern = r"[-+.e0-9]+" if column == "resolution" else f"(method_)?{option}=.*"

    def shorten_name(name: str) -> str:
        base, _, details = name.removesuffix(")").partition("(")
        parts = [part for part in details.split(", ") if not re.fullmatch(pattern, part)]
        return name if not details else f"{base}({', '.join(parts)})" if parts else base

    names = {name: shorten_name(str(name)) for name in table["method"].unique()}
    return table.assign(
        method=pd.Categorical(table["method"].map(names), list(dict.fromkeys(names.values())))
    )


def iter_series(table: Any, keys: list[str], swept: list[str]) -> Iterator[tuple[str, Any]]:
    """Yield the label and the rows of each series. A label names the parameters among `swept`."""
    import pandas as pd

    names = keys + swept
    for values, rows in table.groupby(names, observed=True, dropna=False) if names else [((), table)]:
        parts = [
            str(value) if name in (*keys, MODEL_CLASS, "model", "method") else f"{name}={value}"
            for name, value in zip(names, values, strict=True)
            if name in keys or not pd.isna(value)
        ]
        yield ", ".join(parts), rows
