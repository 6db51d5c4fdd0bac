"""The Tracking type."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._utils.terminal import escape_control_characters
from gpucd.graph.names import as_vertex_index, find_names
from gpucd.partition import Partition
from gpucd.tracking.events import EVENTS, Event

_TABLE_FORMAT = {"index": False, "max_rows": 12, "na_rep": "", "float_format": "{:.3f}".format}


class Tracking:
    """The communities of each snapshot of a graph, as `track_communities` returns them.

    Attributes
    ----------
    times : pandas.Index
        The time of each snapshot, which for a list is its index.
    partitions : dict
        The Partition at each time. Its `community_names`, and so its `to_series`, are the persistent ids.
    events : pandas.DataFrame
        A row per ``event``: a birth, death, merge or split. ``time`` is the first snapshot that shows it.
        ``community`` is the id that was born, died, resulted from the merge or was split, and ``size`` its
        vertex count. ``before`` and ``after`` are tuples of the ids involved.

    Examples
    --------
    >>> import gpucd
    >>> tracking = gpucd.track_communities([[("a", "b")], [("b", "c")]])
    >>> tracking.labels.loc["b"].tolist()
    [0, 0]
    """

    def __init__(
        self,
        times: Any,
        names: np.ndarray,
        vertices: list[np.ndarray],
        partitions: list[Partition],
        events: list[list[Event]],
    ) -> None:
        import pandas as pd

        self.times, self.partitions = times, dict(zip(times, partitions, strict=True))
        self._names, self._vertices = names, vertices
        self._ids = [partition.get_original_labels(partition.labels) for partition in partitions]
        self._event_counts = [len(snapshot_events) for snapshot_events in events]
        table = pd.DataFrame([event for group in events for event in group], columns=list(Event._fields))
        self.events = table.astype({"community": np.int64, "size": np.int64})
        self.events.insert(0, "time", times.repeat(self._event_counts))

    @cached_property
    def labels(self) -> Any:
        """A DataFrame of ids with a row per vertex and a column per snapshot; ``<NA>`` where it is absent."""
        import pandas as pd

        columns = {}
        for index, (vertices, ids) in enumerate(zip(self._vertices, self._ids, strict=True)):
            values = np.full(len(self._names), -1)
            values[vertices] = ids
            columns[index] = pd.arrays.IntegerArray(values, values < 0)
        return pd.DataFrame(columns, as_vertex_index(self._names, len(self._names)), copy=False).set_axis(
            self.times, axis=1
        )

    @cached_property
    def snapshots(self) -> Any:
        """A DataFrame with a row per time: vertices, communities, quality, retention and events.

        The retention is the fraction of the vertices shared with the previous snapshot that keep their id.
        """
        import pandas as pd

        pairs = map(self.get_shared_ids, range(1, len(self.times)))
        retentions = [np.mean(before == after) if len(after) else np.nan for before, after in pairs]
        partitions = self.partitions.values()
        columns = {
            "vertices": [len(partition) for partition in partitions],
            "communities": [partition.n_communities for partition in partitions],
            "quality": [partition.quality for partition in partitions],
            "retention": [np.nan, *retentions],
            "events": self._event_counts,
        }
        return pd.DataFrame(columns, self.times)

    def get_shared_ids(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of the shared vertices in snapshots `index` - 1 and `index`. For internal use."""
        indices = find_names(self._vertices[index], self._vertices[index - 1])
        return self._ids[index - 1][indices[indices >= 0]], self._ids[index][indices >= 0]

    def _format_title(self) -> str:
        counts = Counter(self.events["event"])
        events = ", ".join(_format_count(counts[event], event) for event in EVENTS if counts[event])
        snapshots, vertices = _format_count(len(self.times), "snapshot"), f"{len(self._names):,} vertices"
        return f"Tracking of {vertices} over {snapshots}: {events or 'no events'}"

    def _list_shown_tables(self) -> list[Any]:
        tables = [self.snapshots.reset_index(), self.events]
        texts = ([escape_control_characters(text) for text in table["time"].astype(str)] for table in tables)
        return [table.assign(time=text) for table, text in zip(tables, texts, strict=True) if len(table)]

    def __repr__(self) -> str:
        tables = (table.to_string(**_TABLE_FORMAT, max_colwidth=40) for table in self._list_shown_tables())
        return "\n\n".join([self._format_title(), *tables])

    def _repr_html_(self) -> str:
        tables = "".join(table.to_html(**_TABLE_FORMAT, border=0) for table in self._list_shown_tables())
        # The classes stop MathJax from typesetting times that contain dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{self._format_title()}</b></p>{tables}</div>'
        )


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
