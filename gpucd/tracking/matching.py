"""Renames the communities of one partition after those of another."""

from __future__ import annotations

from collections.abc import Iterator, Set
from itertools import count, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import select_backend
from gpucd._utils.errors import Argument, InputError
from gpucd.graph.names import as_vector, as_vertex_index, check_name_types, find_names
from gpucd.partition import Partition, renumber_labels, split_labels
from gpucd.partition.communities import is_collection_of
from gpucd.partition.core import find_representatives, select_original_labels
from gpucd.partition.missing import find_labeled
from gpucd.tracking.overlaps import assign_rows, count_overlaps
from gpucd.tracking.snapshots import get_vertex_names


def match_labels(current: Any, previous: Any) -> Any:
    """Give communities the ids of earlier ones, so that as many vertices as possible keep their id.

    Parameters
    ----------
    current, previous : labels-like
        A Partition, Series, dict or list of sets, matched by name, in which case the vertices may differ;
        or an array or list, matched by position. A vertex with a missing label counts as absent.

    Returns
    -------
    pandas.Series
        The id of each vertex of `current`, in its order. A community without a match gets an id above all
        those of `previous`, or an unused one of ``"new_0"``, ``"new_1"``, ... unless they are all numbers.

    Raises
    ------
    ValueError
        If labels that are matched by position differ in length, or names differ only by type.

    Examples
    --------
    >>> import gpucd
    >>> previous = {"a": "north", "b": "north", "c": "south"}
    >>> gpucd.match_labels({"b": 5, "c": 6, "d": 6, "e": 7}, previous).to_dict()
    {'b': 'north', 'c': 'south', 'd': 'south', 'e': 'new_0'}
    """
    import pandas as pd

    new, old = _read_labels(current, "current"), _read_labels(previous, "previous")
    old_codes = np.append(old.codes, -1)[_find_vertices(new, old)]
    is_shared = (new.codes >= 0) & (old_codes >= 0)
    matches = assign_rows(count_overlaps(new.codes[is_shared], old_codes[is_shared]), len(new.ids))
    new_count = int(np.count_nonzero(matches < 0))
    matches[matches < 0] = np.arange(len(old.ids), len(old.ids) + new_count)
    ids = as_vector(_extend_ids(old.ids.tolist(), new_count), "previous")[matches]
    values = pd.array(ids).take(new.codes, allow_fill=True) if (new.codes < 0).any() else ids[new.codes]
    index = as_vertex_index(new.names if new.has_names else None, len(new.codes))
    return pd.Series(values, index, name="community")


class _Labels(NamedTuple):
    codes: np.ndarray  # canonical, or -1 for a missing label
    ids: np.ndarray  # the caller's label for each code
    names: np.ndarray  # the indices, unless `has_names`
    has_names: bool
    is_partition: bool
    is_ordered: bool


def _read_labels(data: Any, parameter: str) -> _Labels:
    data, backend = list(data) if isinstance(data, Iterator) else data, select_backend("cpu")
    values, names = split_labels(data, parameter, "cpu")
    values, is_partition = backend.to_device(values), isinstance(data, Partition)
    labeled, codes = np.flatnonzero(find_labeled(values)), np.full(len(values), -1)
    labeled_codes, community_count = renumber_labels(
        backend, as_vector(values[labeled], parameter), parameter
    )
    codes[labeled] = labeled_codes
    ids = select_original_labels(
        data, values, labeled[find_representatives(backend, labeled_codes, community_count)]
    )
    all_names = get_vertex_names(names, len(values), data.n_rows if is_partition else None)
    is_ordered = not is_collection_of(data, Set) or np.array_equal(all_names, np.arange(len(values)))
    return _Labels(codes, ids, all_names, names is not None, is_partition, is_ordered)


def _find_vertices(new: _Labels, old: _Labels) -> np.ndarray:
    """Return the index in `old` of each vertex of `new`, or -1."""
    if all(labels.has_names or labels.is_partition for labels in (new, old)):
        indices = find_names(new.names, old.names)
        check_name_types(new.names[indices < 0], old.names, "previous")
        if new.has_names == old.has_names or (indices >= 0).any() or not (len(indices) and len(old.names)):
            return indices
        problem = "only one of them has vertex names."
    elif len(new.codes) != len(old.codes):
        problem = f"they have {len(new.codes):,} and {len(old.codes):,} entries, and are matched by position."
    elif not (new.is_ordered and old.is_ordered):
        problem = "they are matched by position, and sets define no vertex order."
    else:
        return np.arange(len(new.codes))
    parameters = "Cannot match ", Argument("current"), " with ", Argument("previous")
    raise InputError(*parameters, f": {problem}", remedy="Pass both as Series or dicts keyed by vertex name.")


def _extend_ids(ids: list[Any], new_count: int) -> list[Any]:
    """Return `ids` and then `new_count` unused ones. Floats, as in a column with NaN, become integers."""
    if all(isinstance(value, Real) for value in ids):
        first = int(max([-1, *ids])) + 1
        return [
            *(int(value) if isinstance(value, float) and value.is_integer() else value for value in ids),
            *range(first, first + new_count),
        ]
    used = set(ids)
    return [*ids, *islice((text for i in count() if (text := f"new_{i}") not in used), new_count)]
