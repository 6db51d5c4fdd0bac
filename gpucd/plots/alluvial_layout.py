"""The bars of an alluvial diagram: which communities they show, their order, colors and positions."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

import numpy as np

from gpucd.plots.colors import GRAY, PALETTE
from gpucd.tracking import Tracking
from gpucd.tracking.overlaps import Overlaps

OTHER = 2**31 - 1  # the id of the bar that pools the communities that are not shown
_MIN_SHOWN_FRACTION = 0.02  # of the largest community, for a community that has no event
_MAX_OTHER_FRACTION = 0.2  # the height of the pooled bar relative to all others
_EVENT_PRIORITY = 4  # the factor on the size of a community that has an event, for selecting those to show
_GAP_FRACTION = 0.22  # the gaps of a column relative to its bars

Column = dict[int, float]  # the height of each bar in vertices, by id


def select_bars(tracking: Tracking, max_count: int) -> list[Column]:
    """Rank the ids by their largest size at any time, so that a community does not flicker in and out."""
    partitions = list(tracking.partitions.values())
    all_ids = [partition.get_original_labels(np.arange(partition.n_communities)) for partition in partitions]
    peaks = np.zeros(max(ids.max(initial=0) for ids in all_ids) + 1, np.int64)
    for ids, partition in zip(all_ids, partitions, strict=True):
        peaks[ids] = np.maximum(peaks[ids], partition.sizes)
    involved = [i for ids in (*tracking.events["before"], *tracking.events["after"]) for i in ids]
    priorities = np.where(peaks >= max(2, _MIN_SHOWN_FRACTION * peaks.max()), peaks, 0)
    priorities[involved] = peaks[involved] * _EVENT_PRIORITY
    snapshots_by_id: dict[int, list[int]] = {}
    ranked = [ids[np.lexsort((ids, -priorities[ids]))[:max_count]] for ids in all_ids]
    candidates = np.isin(np.arange(len(peaks)), np.concatenate(ranked)) & (priorities > 0)
    for index, ids in enumerate(all_ids):
        for i in ids[candidates[ids]].tolist():
            snapshots_by_id.setdefault(i, []).append(index)
    is_shown, shown_counts = np.zeros(len(peaks), bool), np.zeros(len(partitions), int)
    for i in sorted(snapshots_by_id, key=lambda i: (-priorities[i], i)):
        is_shown[i] = shown_counts[snapshots_by_id[i]].max() < max_count
        shown_counts[snapshots_by_id[i]] += is_shown[i]
    columns = []
    for ids, partition in zip(all_ids, partitions, strict=True):
        column = dict(zip(ids[is_shown[ids]].tolist(), partition.sizes[is_shown[ids]].tolist(), strict=True))
        other_size = len(partition) - sum(column.values())
        columns.append(column | {OTHER: other_size} if other_size else column)
    return columns


def shrink_other_bars(columns: list[Column]) -> float:
    """Scale the pooled bars in place, to leave most of the height to the others. Return the factor."""
    other_size = max(column.get(OTHER, 0) for column in columns)
    shown_size = max(sum(column.values()) - column.get(OTHER, 0) for column in columns)
    scale = min(1, _MAX_OTHER_FRACTION * shown_size / other_size) if other_size and shown_size else 1
    for column in columns:
        if OTHER in column:
            column[OTHER] *= scale
    return scale


def order_ids(columns: list[Column], flows: list[Overlaps]) -> list[int]:
    """Return one vertical order for all snapshots, by joining chains of ids along the largest flows first."""
    weights: Counter[tuple[int, int]] = Counter()
    for overlaps in flows:
        for source, target, count in zip(*(array.tolist() for array in overlaps), strict=True):
            if source != target and OTHER not in (source, target):
                weights[min(source, target), max(source, target)] += count**2
    chains = {i: [i] for column in columns for i in column if i != OTHER}
    for (first, second), _ in weights.most_common():
        upper, lower = chains[first], chains[second]
        if upper is not lower:
            if 2 * upper.index(first) < len(upper) - 1:
                upper.reverse()
            if 2 * lower.index(second) > len(lower) - 1:
                lower.reverse()
            upper.extend(lower)
            chains.update(dict.fromkeys(lower, upper))
    distinct = {id(chain): chain for _, chain in sorted(chains.items())}.values()
    oriented = (chain if 2 * chain.index(min(chain)) < len(chain) else chain[::-1] for chain in distinct)
    return [*(i for chain in oriented for i in chain), OTHER]


def assign_id_colors(columns: list[Column]) -> dict[int, np.ndarray]:
    """Give each new id the color that the fewest communities of its snapshot and the previous one have."""
    indices: dict[int, int] = {}
    for previous, column in pairwise([{}, *columns]):
        use_counts = np.bincount(
            [indices[i] for i in previous | column if i in indices], minlength=len(PALETTE)
        )
        for i in sorted(column.keys() - indices.keys() - {OTHER}):
            rotation = (np.arange(len(PALETTE)) - len(indices)) % len(PALETTE)
            indices[i] = int(np.lexsort((rotation, use_counts))[0])
            use_counts[indices[i]] += 1
    return {i: PALETTE[index] for i, index in indices.items()} | {OTHER: GRAY}


def stack_bars(columns: list[Column], order: list[int]) -> list[dict[int, float]]:
    """Return the upper end of each bar. The vertical axis points down, and its unit is a vertex."""
    ranks = {i: rank for rank, i in enumerate(order)}
    gap = _GAP_FRACTION * max(sum(column.values()) for column in columns) / max(4, *map(len, columns))
    tops = []
    for column in columns:
        ids = sorted(column, key=ranks.__getitem__)
        tops.append(dict(zip(ids, np.cumsum([0, *(column[i] + gap for i in ids)]).tolist(), strict=False)))
    return tops
