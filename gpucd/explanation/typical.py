"""The attribute values that set each community apart from the other vertices."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri, xlogy

from gpucd.explanation.attributes import Attributes
from gpucd.partition import Partition

ALPHA = 0.05  # for all communities and values of one attribute together
MIN_EXCESS, MIN_RATIO = 0.03, 1.25  # of a value's fraction in a community over its fraction elsewhere
MIN_NUMERIC_EXCESS = 0.2  # the same for the members on one side of the median
MAX_INTEGER_CATEGORIES, MIN_VERTICES_PER_CATEGORY = 20, 5
MAX_DISTINCT_FRACTION = 0.9  # a categorical attribute with more distinct values is an identifier
MAX_SUMMARY_ATTRIBUTES, MAX_SUMMARY_VALUES = 3, 3
_COLUMN_TYPES = {"community": int, "attribute": object, "value": object, "count": int} | dict.fromkeys(
    ["fraction", "fraction_elsewhere", "mean", "mean_elsewhere"], float
)


def find_typical_values(attributes: Attributes, partition: Partition) -> pd.DataFrame:
    """Return a row per community number and typical value.

    A community's categorical attributes come first, and of each type those with the largest total excess.
    """
    tables = [pd.DataFrame(columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)]
    for name, column in attributes.table.items():
        if name not in attributes.id_columns and len(table := _test_attribute(column, partition)):
            table["attribute"] = pd.Series([name] * len(table), dtype=object)
            tables.append(table.reindex(columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES))
    table = pd.concat(tables[1:] or tables, ignore_index=True)
    excess = table["fraction"] - table["fraction_elsewhere"]
    attribute_codes = table["attribute"].factorize()[0]
    totals = excess.groupby([table["community"], attribute_codes]).transform("sum")
    keys = -table["fraction"], attribute_codes, -totals, table["mean"].notna(), table["community"]
    return table.take(np.lexsort(keys)).reset_index(drop=True)


def _test_attribute(column: pd.Series, partition: Partition) -> pd.DataFrame:
    column = column.infer_objects()
    is_known = column.notna().to_numpy()
    if column.dtype.kind in "iuf":
        is_known = np.isfinite(column.to_numpy(np.float64, na_value=np.nan))
    values, labels = column[is_known], partition.labels[is_known].astype(np.int64)
    try:
        codes, categories = values.factorize()
    except TypeError:  # lists and other unhashable values
        codes, categories = values.map(str).factorize()
    if len(categories) < 2:
        return pd.DataFrame()
    if column.dtype.kind in "iuf":
        max_categories = min(max(len(values) // MIN_VERTICES_PER_CATEGORY, 2), MAX_INTEGER_CATEGORIES)
        if len(categories) > max_categories or (categories.to_numpy(np.float64) % 1).any():
            return _test_numbers(values.to_numpy(np.float64), labels)
        categories = np.array([int(category) for category in categories], object)
    if len(categories) > MAX_DISTINCT_FRACTION * len(values):
        return pd.DataFrame()
    table = _test_categories(codes, len(categories), labels, MIN_EXCESS)
    return table.assign(value=pd.Series(np.asarray(categories.astype(object))[table["value"]], dtype=object))


def _test_categories(
    codes: np.ndarray, code_count: int, labels: np.ndarray, min_excess: float
) -> pd.DataFrame:
    """Return the cells of the contingency table that are enriched, by a G-test of each against the rest."""
    n, sizes, totals = len(codes), np.bincount(labels), np.bincount(codes)
    cell_codes, cells = pd.factorize(labels * code_count + codes)
    counts = np.bincount(cell_codes)
    communities, values = np.divmod(cells[counts > 1], code_count)
    counts, size, total = counts[counts > 1], sizes[communities], totals[values]
    fraction, elsewhere = counts / size, (total - counts) / np.maximum(n - size, 1)
    observed = counts, size - counts, total - counts, n - size - total + counts, n
    margins = size, n - size, total, n - total
    statistics = 2 * (sum(xlogy(x, x) for x in observed) - sum(xlogy(x, x) for x in margins))
    test_count = max(int((sizes > 1).sum()) * int((totals > 1).sum()), 2)
    is_typical = statistics >= chdtri(1, 2 * ALPHA / test_count)  # one-sided
    is_typical &= (fraction >= elsewhere + min_excess) & (fraction >= MIN_RATIO * elsewhere)
    columns = {"community": communities, "value": values, "count": counts}
    columns |= {"fraction": fraction, "fraction_elsewhere": elsewhere}
    return pd.DataFrame({name: column[is_typical] for name, column in columns.items()})


def _test_numbers(values: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """Test the two sides of the median as categories, so that outliers make no community typical."""
    median = np.median(values)
    is_high = min(values > median, values >= median, key=lambda mask: abs(mask.mean() - 0.5))
    table = _test_categories(is_high.astype(np.int64), 2, labels, MIN_NUMERIC_EXCESS)
    sizes, sums = np.bincount(labels)[table["community"]], np.bincount(labels, values)[table["community"]]
    table["mean"], table["mean_elsewhere"] = sums / sizes, (values.sum() - sums) / (len(values) - sizes)
    table = table[(table["mean"] > table["mean_elsewhere"]) == (table["value"] == 1)]
    return table.assign(value=np.where(table["value"], "high", "low")).reset_index(drop=True)


def summarize_typical_values(table: pd.DataFrame, community_count: int, names: pd.Index) -> np.ndarray:
    """Describe each community by its strongest attributes in `table`, in the order of their `names`."""
    texts: dict[int, dict[Any, list[str]]] = {}
    columns = (table[name].tolist() for name in ("community", "attribute", "value", "fraction", "mean"))
    for community, attribute, value, fraction, mean in zip(*columns, strict=True):
        detail = f"mean {mean:.4g}" if mean == mean else f"{fraction:.0%}"
        texts.setdefault(community, {}).setdefault(attribute, []).append(f"{value} ({detail})")
    summaries, ranks = np.full(community_count, "", object), {name: rank for rank, name in enumerate(names)}
    for community, groups in texts.items():
        strongest = sorted(list(groups)[:MAX_SUMMARY_ATTRIBUTES], key=ranks.__getitem__)
        parts = (f"{name}: {', '.join(groups[name][:MAX_SUMMARY_VALUES])}" for name in strongest)
        summaries[community] = "; ".join(parts)
    return summaries
