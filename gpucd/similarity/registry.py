"""Every built-in index, by name."""

from difflib import get_close_matches
from typing import TypeAlias

from gpucd._utils.errors import InputError
from gpucd.similarity.pair_indices import PAIR_INDICES, PairIndex
from gpucd.similarity.table_indices import TABLE_INDICES, TableIndex

Index: TypeAlias = PairIndex | TableIndex

INDICES: dict[str, Index] = {**PAIR_INDICES, **TABLE_INDICES}
_SYNONYMS = {"ari": "adjusted_rand", "cc": "correlation", "cd": "correlation_distance", "v_measure": "nmi"}


def get_index(index: str | Index) -> Index:
    if isinstance(index, (PairIndex, TableIndex)):
        return index
    if not isinstance(index, str):
        raise TypeError(f"index must be a name or a PairIndex; got {index!r}. Wrap a function in PairIndex.")
    if index in INDICES:
        return INDICES[index]
    matches = get_close_matches(_SYNONYMS.get(index.lower(), index.lower()), INDICES, 1)
    suggestion = f"Did you mean {matches[0]!r}? " if matches else ""
    raise InputError(f"Unknown index {index!r}.", remedy=f"{suggestion}Choose from: {', '.join(INDICES)}.")
