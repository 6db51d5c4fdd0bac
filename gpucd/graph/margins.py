"""Detection of the totals in the last row or column of a crosstab."""

import re
from typing import Any

import numpy as np

from gpucd._utils.errors import InputError
from gpucd.graph.names import get_item

_MARGIN_TITLE = re.compile(r"all|sum|(?:grand )?totals?", re.IGNORECASE)


def check_no_margins(matrix: Any, row_names: np.ndarray | None, column_names: np.ndarray | None) -> None:
    """Raise if the last row or column of a dense or sparse host `matrix` aggregates the others.

    It does if it has a title such as "All", and entries exactly where the others have any. With another
    title, both axes must have it and contain the sums.
    """
    titles = [_get_last_title(names) for names in (row_names, column_names)]
    axes = {"row": (matrix, titles[0]), "column": (matrix.T, titles[1])}
    margins = [
        axis
        for axis, (rows, title) in axes.items()
        if _MARGIN_TITLE.fullmatch(title or "") and _has_last_row_of_sums(rows != 0, is_boolean=True)
    ]
    if not margins and titles[0] is not None and titles[0] == titles[1]:
        margins = list(axes) if all(_has_last_row_of_sums(rows) for rows, _ in axes.values()) else []
    if margins:
        problem = f"The matrix has totals in its last {' and '.join(margins)}, {axes[margins[0]][1]!r}."
        raise InputError(problem, remedy="Delete them. If that is a vertex, move it before the others.")


def _get_last_title(names: np.ndarray | None) -> str | None:
    """Return the last name if it is text, or the nonempty level of a MultiIndex entry such as ("All", "")."""
    name = None if names is None or len(names) < 3 else get_item(names, len(names) - 1)
    if isinstance(name, tuple):
        name = next((level for level in reversed(name) if level != ""), None)
    return name if isinstance(name, str) else None


def _has_last_row_of_sums(matrix: Any, is_boolean: bool = False) -> bool:
    last_row, sums = (np.asarray(rows.sum(axis=0), float).ravel() for rows in (matrix[-1:], matrix[:-1]))
    return bool(last_row.any()) and np.allclose(last_row, sums > 0 if is_boolean else sums, atol=0)
