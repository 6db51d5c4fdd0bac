"""`gpucd compare`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from gpucd import similarity
from gpucd.cli.console import Device, print_fields
from gpucd.cli.reading import Encoding, Separator, parse_column, parse_separator
from gpucd.graph.columns import ColumnMismatchError
from gpucd.graph.names import count_row_names, find_names, split_side
from gpucd.partition import Partition
from gpucd.similarity.registry import get_index


def compare(
    reference: Annotated[Path, Argument(help="A label file: a vertex and its label on each line.")],
    candidate: Annotated[Path, Argument(help="The label file to compare with it.")],
    index: Annotated[
        list[str] | None,
        Option("--index", "-i", help="correlation, adjusted_rand, nmi, ... or all. May repeat."),
    ] = None,
    shared: Annotated[bool, Option("--shared", help="Compare only the vertices in both files.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the indices as JSON, with every digit.")] = False,
    vertex: Annotated[str | None, Option(help="The vertex column: a name or a zero-based index.")] = None,
    label: Annotated[str | None, Option(help="The column of labels.")] = None,
    sep: Separator = None,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Compute the similarity of the partitions in two files. Vertices are matched by name."""
    index_names = index or ["correlation"]
    indices = [get_index(name) for name in index_names if name != "all"]
    columns = {"vertex": parse_column(vertex), "label": parse_column(label)}
    partitions = _read_partitions(
        [reference, candidate], columns, sep=parse_separator(sep), encoding=encoding
    )
    first, second = _unify_name_types(*partitions)
    options: dict[str, Any] = {"missing": "drop" if shared else "raise", "device": device}
    values = similarity.compare_all(first, second, **options) if "all" in index_names else {}
    for selected in indices:
        values[selected.name] = similarity.compare(first, second, selected, **options)
    if as_json:
        print(json.dumps({name: None if math.isnan(value) else value for name, value in values.items()}))
        return
    fields = {
        title: f"{len(partition):,} vertices in {partition.n_communities:,} communities"
        for title, partition in (("Reference", first), ("Candidate", second))
    }
    if shared:
        is_shared = find_names(_get_names(first), _get_names(second)) >= 0
        fields["Shared"] = f"{np.count_nonzero(is_shared):,} vertices"
    fields |= {name: "undefined" if math.isnan(value) else f"{value:.6f}" for name, value in values.items()}
    print_fields(fields)


def _read_partitions(paths: list[Path], columns: dict[str, Any], **options: Any) -> list[Partition]:
    """Read label files. `columns` apply to each file that they fit, and at least one must."""
    from gpucd.io.labels import read_labels  # imports pyarrow

    partitions = {}
    for path in paths:
        try:
            partitions[path] = read_labels(path, **columns, **options)
        except ColumnMismatchError:
            if path == paths[-1] and not partitions:
                raise
    return [partitions[path] if path in partitions else read_labels(path, **options) for path in paths]


def _get_names(partition: Partition) -> np.ndarray:
    return np.arange(len(partition)) if partition.names is None else partition.names


def _format_name(name: Any) -> str | tuple[str, str]:
    side, plain_name = split_side(name)
    return str(plain_name) if side is None else (side, str(plain_name))


def _unify_name_types(*partitions: Partition) -> list[Partition]:
    """Convert all vertex names to strings if the files, or the sides in them, may differ in type."""
    if any(count_row_names(partition.names) is not None for partition in partitions):
        return [
            Partition(each.labels, names=list(map(_format_name, _get_names(each)))) for each in partitions
        ]
    if len({_get_names(partition).dtype.kind for partition in partitions}) == 1:
        return list(partitions)
    return [Partition(partition.labels, names=_get_names(partition).astype(str)) for partition in partitions]
