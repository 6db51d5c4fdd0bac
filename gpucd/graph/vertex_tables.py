"""The columns of a pandas table that has one row per vertex."""

import re
from typing import Any

import numpy as np

from gpucd.graph.names import as_index

ID_TITLE = re.compile(r"(?i:(?:^|[^a-z])(?:id|index|key|vertex|node))$|[a-z](?:Id|ID)$")
UNTITLED_COLUMN = re.compile("column [0-9]+")


def format_untitled_column(index: int) -> str:
    return f"column {index}"


def find_name_column(table: Any, names: np.ndarray) -> tuple[Any, int]:
    """Return the title of the column that has the most `names` exactly once, and their number.

    Other integers match by accident, so the matches of a column that is titled as an id count twice.
    """
    from pandas.api.types import infer_dtype

    index, best = as_index(names).unique(), (None, 0, 0)
    for title, column in table.items():
        value_type = infer_dtype(column)  # mixed values may be unhashable
        if value_type not in ("mixed", "boolean") and (value_type != "string" or names.dtype.kind == "O"):
            indices = index.get_indexer(column)
            count = int((np.bincount(indices[indices >= 0]) == 1).sum())
            score = count * (2 if ID_TITLE.search(str(title)) else 1)
            best = (title, count, score) if score > best[2] else best
    return best[:2]
