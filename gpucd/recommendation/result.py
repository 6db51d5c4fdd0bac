"""The result type of `recommend`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpucd._metrics import Description
from gpucd.assessment import Assessment
from gpucd.assessment.null_model import MAX_EDGES
from gpucd.experiments import Method
from gpucd.partition import Partition

MAX_DISPLAYED_ROWS = 8
SIGNIFICANCE_LEVEL = 0.05
MAX_COUNT_RATIO = 2


@dataclass(frozen=True, eq=False, repr=False)
class Recommendation:
    """The result of `recommend`. Printing it gives a report.

    Attributes
    ----------
    method : Method
        The recommended method.
    partition : Partition
        The result of ``method.detect(graph, seed)``.
    table : pandas.DataFrame
        A row for each candidate, best first.
    trials : pandas.DataFrame
        A row for each model graph and candidate, as `sweep` returns them.
    candidates : list of Method
        The methods that were compared.
    models : dict
        The models that they were compared on, by name.
    description : Description
        The statistics of the graph with `partition`.
    index : str
        The name of the index that ranks the candidates.
    structure_p_value : float
        The probability that a random graph with the same degrees can be clustered as well. It is NaN if the
        graph was not tested.
    plausible_counts : tuple of int
        The minimum and maximum plausible number of communities, excluding very small ones.
    missed_count : int or None
        The requested approximate number of communities, if no candidate came near it.
    """

    method: Method
    partition: Partition
    table: Any
    trials: Any
    candidates: list[Method]
    models: dict[str, Any]
    description: Description
    index: str
    structure_p_value: float
    plausible_counts: tuple[int, int]
    missed_count: int | None
    _assessment: Assessment | Callable[[], Assessment]

    @cached_property
    def assessment(self) -> Assessment:
        """The assessment of `partition`. On a large graph it is computed on first use."""
        return self._assessment() if callable(self._assessment) else self._assessment

    @property
    def has_structure(self) -> bool | None:
        """Whether the graph can be clustered better than random graphs; None if it was not tested."""
        return None if math.isnan(self.structure_p_value) else self.structure_p_value <= SIGNIFICANCE_LEVEL

    @property
    def ties(self) -> list[str]:
        """The other candidates that do not differ significantly from the best."""
        return [name for name in self.table["method"][self.table["tied"]] if name != self.method.name]

    @property
    def notes(self) -> list[str]:
        """The reasons for caution, as sentences."""
        notes = []
        if self.has_structure is None:
            reason = (
                f"it has more than {MAX_EDGES:,} edges"
                if self.description.n_edges > MAX_EDGES
                else "its edges are local, as in a mesh or a road network, and no null model fits it"
            )
            notes.append(
                f"The graph was not tested for community structure: {reason}. These communities are not "
                "shown to be significant."
            )
        elif not self.has_structure:
            notes.append(
                "The graph has no significant community structure: comparable random graphs cluster as "
                f"well (p = {self.structure_p_value:.2g}). Do not rely on these communities."
            )
        elif not callable(self._assessment) and not self._assessment.significant:
            notes.append(
                "The graph has structure, but this partition does not pass the assessment. One much coarser "
                "or finer than modularity's own can fail it and still be right."
            )
        min_count, max_count = self.plausible_counts
        if self.has_structure is not False and max_count > MAX_COUNT_RATIO * min_count:
            notes.append(
                f"Anything from {min_count:,} to {max_count:,} communities is plausible. If you "
                "know the approximate number, specify it."
            )
        if self.ties:
            notes.append(f"The models cannot tell this method from {len(self.ties)} of the other candidates.")
        if self.missed_count is not None:
            notes.append(f"No candidate gives about {self.missed_count:,} communities.")
        return notes

    def __repr__(self) -> str:
        description, name = self.description, self.index
        rows = self.table[(self.table.index < MAX_DISPLAYED_ROWS) | self.table["chosen"]]
        width = max(map(len, rows["method"]))
        lines = [
            f"Recommended: {self.method.name}",
            f"It finds {description.n_communities:,} communities among {description.n_vertices:,} vertices, "
            f"with {description.mixing:.0%} of the edges between them.",
            *self.notes,
            "",
            f"Mean {name} with the truth on {rows['trials'].max()} model graphs, with 95% intervals:",
        ]
        for row in rows.to_dict("records"):
            status = "chosen" if row["chosen"] else "tied" * row["tied"]
            interval = f"{row[name]:.3f}  ({row[name + '_low']:.3f} to {row[name + '_high']:.3f})"
            lines.append(f"  {row['method']:<{width}}  {interval}  {status}".rstrip())
        if len(rows) < len(self.table):
            lines.append(f"  and {len(self.table) - len(rows)} more")
        return "\n".join(lines)
