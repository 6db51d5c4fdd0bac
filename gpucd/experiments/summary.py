"""Means with confidence intervals, and the probability of sufficiency."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_real
from gpucd.experiments.failures import warn_about_failures
from gpucd.experiments.intervals import assign_units, compute_student_interval, compute_wilson_interval
from gpucd.similarity import INDICES


def summarize(
    table: Any,
    values: str | Sequence[str] | None = None,
    by: str | Sequence[str] = ("model", "method"),
    confidence: float = 0.95,
) -> Any:
    """Aggregate a sweep's rows by group. Failed trials are counted, and excluded from the means.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `sweep` or `read_sweep`.
    values : str or sequence of str, optional
        The columns to average. By default, the similarity indices, and also the quality and the stability
        if a graph has no truth.
    by : str or sequence of str, default ("model", "method")
        The columns to group by. Grouping by model keeps its parameters, and by method its resolution
        and options.
    confidence : float, default 0.95
        The confidence level of the intervals, in (0, 1).

    Returns
    -------
    pandas.DataFrame
        One row per group. Each mean has a Student's t interval in ``NAME_low`` and ``NAME_high``, and
        ``sufficiency`` has a Wilson score interval. Rows of the same graph count as one observation.

    Raises
    ------
    TypeError
        If `table` is not a DataFrame.
    InputError
        If a column is missing or not numeric, or `confidence` is out of range.

    Warns
    -----
    UserWarning
        If `table` has failed trials.

    References
    ----------
    .. [1] E. B. Wilson, "Probable inference, the law of succession, and statistical inference", Journal of
       the American Statistical Association 22(158), 1927.

    Examples
    --------
    >>> import gpucd
    >>> table = gpucd.sweep(gpucd.models.RingOfCliques(4, 5), repeats=3)
    >>> gpucd.summarize(table)["correlation"].tolist()
    [1.0]
    """
    import pandas as pd

    check_table(table)
    confidence = check_real("confidence", confidence, 0, 1, excludes_low=True, excludes_high=True)
    column_names = list(table.columns)
    if values is None:
        values = [name for name in column_names if name in table.attrs.get("indices", INDICES)]
        values += ["quality", "stability"] * ({"quality", "stability"} <= set(column_names))
    values, by = ([names] if isinstance(names, str) else list(dict.fromkeys(names)) for names in (values, by))
    check_table(table, *values, *by, "sufficient", "error")
    if non_numeric := [name for name in values if not pd.api.types.is_numeric_dtype(table[name])]:
        raise InputError(Argument("values"), f" must name numeric columns; got {non_numeric[0]!r}.")

    warn_about_failures(table)
    groups = table.groupby(by, observed=True, dropna=False)
    key_columns = list_parameter_columns(table) if "model" in by else []
    key_columns += list_method_columns(table) if "method" in by else []
    summary = {name: groups[name].first() for name in key_columns if name not in by}
    summary |= {"trials": groups.size(), "errors": groups["error"].count()}
    level, group_ids = (1 + confidence) / 2, groups.ngroup().to_numpy()
    units = assign_units(table, group_ids)
    estimates = [(name, name, compute_student_interval) for name in values]
    for name, source, compute_interval in [
        *estimates,
        ("sufficiency", "sufficient", compute_wilson_interval),
    ]:
        column = pd.Series(table[source].astype(float).to_numpy())
        column_units = units
        if source == "stability" and "repeat" in table:  # the two repeats of a pair share one value
            pairs = table.assign(repeat=table["repeat"] // 2).drop(columns="seed", errors="ignore")
            column_units = assign_units(pairs, group_ids)
        interval = compute_interval(column, group_ids, column_units, level)
        summary.update(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))
    for name in ("n_communities", "seconds"):
        if name in column_names and name not in by:
            summary.setdefault(name, groups[name].mean().astype(float))
    return pd.DataFrame(summary).reset_index()


def check_table(table: Any, *column_names: str) -> None:
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a DataFrame from gpucd.sweep; got {type(table).__name__}.")
    if unknown := [name for name in column_names if name not in list(table.columns)]:
        remedy = f"Its columns are {', '.join(map(str, table.columns))}."
        raise InputError(f"The table has no column {unknown[0]!r}.", remedy=remedy)


def list_parameter_columns(table: Any) -> list[str]:
    """Return the columns of the models' parameters."""
    return _list_columns_between(table, "model", "repeat")


def list_method_columns(table: Any) -> list[str]:
    """Return the columns of the methods' resolution and options."""
    if "resolution" not in table:
        return []
    return ["resolution", *_list_columns_between(table, "resolution", "n_vertices")]


def _list_columns_between(table: Any, first: str, last: str) -> list[str]:
    names = list(table.columns)
    return names[names.index(first) + 1 : names.index(last)] if {first, last} <= set(names) else []
