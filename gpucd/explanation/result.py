"""The result of `explain_partition`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucd._utils.files import attach_path_to_errors
from gpucd.assessment import Assessment, assess
from gpucd.explanation.stability import measure_stability
from gpucd.graph import Graph
from gpucd.io.write import Output, open_output
from gpucd.partition import Partition, align_labels_with_names

if TYPE_CHECKING:  # these modules load pandas
    import pandas as pd

    from gpucd.explanation.attributes import Attributes


class Explanation:
    """The result of `explain_partition`. Print it for a summary.

    The costly columns, `p_value` and `stability`, are computed on first use. Selecting other columns by
    name does not compute them. Every other operation on their table does.

    Attributes
    ----------
    graph : Graph
        The input graph.
    partition : Partition
        The input labels.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> gpucd.explain_partition(graph, truth).communities["density"].tolist()
    [1.0, 1.0, 1.0, 1.0]
    """

    def __init__(self, graph: Graph, labels: Any, attributes: Attributes, fitted: bool, seed: int) -> None:
        from gpucd.explanation.tables import TableBuilder

        codes, community_names = align_labels_with_names(labels, graph)
        partition = Partition.from_device(codes, len(community_names), graph, None, None)
        partition.community_names = community_names
        if isinstance(labels, Partition):
            partition.quality, partition.settings = labels.quality, labels.settings
        self.graph, self.partition = graph, partition
        self._attributes, self._builder = attributes, TableBuilder(graph, partition)
        self._costly = _CostlyResults(graph, partition, fitted, seed)

    @property
    def assessment(self) -> Assessment:
        """The result of `assess`, which has the verdict. It is computed on first use."""
        return self._costly.assessment

    @cached_property
    def communities(self) -> pd.DataFrame:
        """A DataFrame with one row per community, largest first, indexed by label."""
        return self._build_communities()

    @cached_property
    def vertices(self) -> pd.DataFrame:
        """A DataFrame with one row per vertex, indexed by name. The attributes are its last columns."""
        return self._build_vertices()

    @cached_property
    def links(self) -> pd.DataFrame:
        """A DataFrame with one row per pair of communities that an edge joins."""
        return self._builder.build_links()

    @cached_property
    def typical_attributes(self) -> pd.DataFrame:
        """A DataFrame with one row per community and attribute value that sets it apart."""
        table = self._typical_values
        return table.assign(community=self.partition.get_original_labels(table["community"].to_numpy()))

    @cached_property
    def _typical_values(self) -> pd.DataFrame:
        from gpucd.explanation.typical import find_typical_values

        return find_typical_values(self._attributes, self.partition)

    def _build_communities(self) -> pd.DataFrame:
        from gpucd.explanation.lazy_frame import LazyFrame
        from gpucd.explanation.typical import summarize_typical_values

        table, costly = self._builder.build_communities(), self._costly
        if len(names := self._attributes.table.columns):
            table["typical_attributes"] = summarize_typical_values(self._typical_values, len(table), names)
        index = table.columns.get_loc("conductance") + 1
        return LazyFrame(table, "p_value", index, lambda: costly.assessment.cluster_p_values)

    def _build_vertices(self) -> pd.DataFrame:
        from gpucd.explanation.attributes import append_attributes
        from gpucd.explanation.lazy_frame import LazyFrame

        table, costly = append_attributes(self._builder.build_vertices(), self._attributes), self._costly
        index = table.columns.get_loc("internal_fraction") + 1
        return LazyFrame(table, "stability", index, lambda: costly.stability)

    def to_html(
        self, path: str | PathLike[str], *, positions: Any = None, title: str = "Communities"
    ) -> None:
        """Write a self-contained report with the verdict, pictures, and tables to search and sort.

        It computes the costly columns. The file loads nothing from the network. It stays under 5 MB by
        omitting rows of large tables, and says which.

        Parameters
        ----------
        path : str or path-like
            The destination, which is replaced atomically.
        positions : array-like, dict, DataFrame, pair of str or False, optional
            The x and y of each vertex as in `plots.draw_communities`, or the names of two attributes. By
            default the longitude and latitude among the attributes; without those, or if False, a layout.
        title : str, default "Communities"
            The heading of the page.

        Raises
        ------
        ValueError
            If `path` is not writable, or `positions` does not match the vertices or the attributes.

        Warns
        -----
        InputWarning
            If matplotlib is not installed, so that the report has no pictures.

        Examples
        --------
        >>> import gpucd
        >>> import tempfile
        >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     gpucd.explain_partition(graph, truth).to_html(f"{directory}/report.html")
        """
        with open_output(Path(path)) as output:
            self.serialize_report(output, positions, title)

    def serialize_report(self, output: Output, positions: Any, title: str) -> None:
        """Write the page of `to_html` to an open output. For internal use."""
        from gpucd.explanation.coordinates import choose_coordinates
        from gpucd.explanation.report import ReportData, render_report

        coordinates = choose_coordinates(positions, self._attributes.table, self.graph)
        # New tables, since the caller may have modified the others.
        frames = self._build_communities(), self._build_vertices(), self._builder.build_links()
        tables = *frames, self._attributes, self._typical_values
        members = np.hstack(self._builder.key_members)
        page = render_report(
            ReportData(self.graph, self.partition, self.assessment, *tables, members, coordinates), title
        )
        with attach_path_to_errors(output.path):
            output.file.write(page.encode())

    def _format_summary(self, is_html: bool) -> str:
        from gpucd.explanation import display
        from gpucd.explanation.formatting import format_overview

        excerpts = display.list_excerpts(self.communities, self.vertices, self.links)
        overview = format_overview(self.graph, self.partition.n_communities)
        return (display.format_html if is_html else display.format_text)(overview, excerpts)

    def __repr__(self) -> str:
        return self._format_summary(is_html=False)

    def _repr_html_(self) -> str:
        return self._format_summary(is_html=True)

    def __reduce__(self) -> tuple[Any, ...]:
        # The stability is stored, since a pickled partition lacks the settings that it depends on.
        arguments = self.graph, self.partition, self._attributes, self._costly.fitted, self._costly.seed
        return Explanation, arguments, {"stability": self._costly.stability}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self._costly).update(state)


@dataclass(eq=False)
class _CostlyResults:
    """Separate from Explanation, so that its tables form no reference cycle that would retain the graph."""

    graph: Graph
    partition: Partition
    fitted: bool
    seed: int

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.graph, self.partition, self.fitted, self.seed)

    @cached_property
    def stability(self) -> np.ndarray:
        return measure_stability(self.graph, self.partition, self.seed)
