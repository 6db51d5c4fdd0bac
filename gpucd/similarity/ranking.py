"""Rank candidates under several indices, and find where the indices disagree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.interchange import import_array
from gpucd.graph.tables import is_frame
from gpucd.similarity.api import compare_many
from gpucd.similarity.pair_indices import PAIR_PROPERTY_FLAGS
from gpucd.similarity.registry import Index, get_index
from gpucd.similarity.table_indices import TABLE_PROPERTY_FLAGS

_DEFAULT_INDICES = [
    name for name in (*PAIR_PROPERTY_FLAGS, "wallace2", *TABLE_PROPERTY_FLAGS, "ami") if name != "smi"
]


class Disagreement(NamedTuple):
    """Two candidates, and the names of the indices that prefer each."""

    first: Any
    second: Any
    prefer_first: list[str]
    prefer_second: list[str]


class Ranking(NamedTuple):
    """The result of `rank_candidates`.

    Attributes
    ----------
    scores : pandas.DataFrame
        A row per index and a column per candidate.
    ranks : pandas.DataFrame
        The ranks of `scores`, with 1 for the best. Ties get the better rank.
    disagreements : list of Disagreement
        The pairs of candidates that two indices order differently.
    """

    scores: Any
    ranks: Any
    disagreements: list[Disagreement]


def rank_candidates(
    reference: Any,
    candidates: Any,
    indices: Iterable[str | Index] | None = None,
    *,
    missing: str = "raise",
    device: str = "auto",
) -> Ranking:
    """Rank candidates under several indices, and list where the indices disagree.

    Parameters
    ----------
    reference : labels-like
        The partition to compare with.
    candidates : sequence, dict or DataFrame
        The partitions to rank. The keys of a dict or DataFrame name them.
    indices : iterable of str or PairIndex, optional
        By default ``"ami"``, ``"wallace2"`` and those of `property_tables`, except ``"smi"``.
    missing : {"raise", "drop"}, default "raise"
        If the vertex names differ, whether to raise or to compare only the common vertices.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    Ranking
        A named tuple of the DataFrames ``scores`` and ``ranks``, with a row per index and a column per
        candidate, and the list ``disagreements``.

    Raises
    ------
    ValueError
        If an index is unknown, or the vertices do not match.

    Examples
    --------
    >>> import gpucd
    >>> candidates = {"exact": [0, 0, 1, 1], "merged": [0, 0, 0, 0]}
    >>> gpucd.rank_candidates([0, 0, 1, 1], candidates).ranks.loc["jaccard"].tolist()
    [1, 2]
    """
    import pandas as pd

    if isinstance(candidates, Mapping) or is_frame(candidates):
        keys, candidates = list(candidates), [labels for _, labels in candidates.items()]
    else:
        candidates = list(import_array(candidates, device))
        keys = list(range(len(candidates)))
    requested = [indices] if isinstance(indices, str) else indices or _DEFAULT_INDICES
    selected = [get_index(index) for index in requested]
    names = np.array([index.name for index in selected])
    rows = [compare_many([reference], candidates, item, missing=missing, device=device) for item in selected]
    scores = np.concatenate(rows)
    losses = scores * [[1 if index.lower_is_better else -1] for index in selected]
    ranks = pd.DataFrame(losses.round(12), names, keys).rank(axis=1, method="min")
    disagreements, rank_rows = [], ranks.to_numpy().T
    for i, j in combinations(range(len(keys)), 2):
        prefer_first = names[rank_rows[i] < rank_rows[j]].tolist()
        prefer_second = names[rank_rows[i] > rank_rows[j]].tolist()
        if prefer_first and prefer_second:
            disagreements.append(Disagreement(keys[i], keys[j], prefer_first, prefer_second))
    return Ranking(pd.DataFrame(scores, names, keys), ranks.astype("Int64"), disagreements)
