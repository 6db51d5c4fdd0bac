"""The options that read a table of vertex attributes."""

from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from gpucd._metrics import get_plain_names
from gpucd._utils.errors import Argument, InputError
from gpucd.cli.console import show_progress
from gpucd.cli.reading import parse_column, parse_separator, rename_file_arguments
from gpucd.graph import Graph


class Side(StrEnum):
    row = "row"
    column = "column"


class AttributeReader(NamedTuple):
    """The values of --attributes and of the options that start with --attribute-."""

    path: Path | None
    id: str | None
    names: str | None
    side: Side | None
    sep: str | None
    encoding: str | None

    def check_options(self) -> None:
        for name, value in self._asdict().items():
            if self.path is None and value is not None:
                raise InputError(Argument(f"attribute_{name}"), " needs ", Argument("attributes"), ".")

    def load_table(self, graph: Graph, default_encoding: str | None) -> Any:
        """Return a DataFrame for `explain_partition`, or None without --attributes."""
        if self.path is None:
            return None
        import pandas as pd

        from gpucd.io.attribute_table import read_attribute_table

        names = get_plain_names(graph)
        if self.side is not None:
            if not graph.is_bipartite:
                raise InputError(Argument("attribute_side"), " applies only to a bipartite graph.")
            names = names[: graph.n_rows] if self.side == Side.row else names[graph.n_rows :]
        titles = None if self.names is None else [title.strip() for title in self.names.split(",")]
        options = parse_column(self.id), titles, parse_separator(self.sep), self.encoding or default_encoding
        with show_progress("Reading"), rename_file_arguments("attribute"):
            table = read_attribute_table(self.path, names, *options)
        if self.side is None and graph.is_bipartite:
            repeated = table.index.intersection(names[pd.Index(names).duplicated()])
            if len(repeated):
                remedy = "Say which the file describes with ", Argument("attribute_side"), "."
                raise InputError(f"{repeated.tolist()[0]!r} names both a row and a column.", remedy=remedy)
        return table if self.side is None else pd.concat({self.side.value: table})
