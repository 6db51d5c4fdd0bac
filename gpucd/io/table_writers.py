"""Writers of edge lists in delimited text, and of tables of labels."""

import io
import re
from itertools import count, pairwise
from typing import Any

import numpy as np

from gpucd._utils.terminal import escape_control_characters
from gpucd.graph import Graph
from gpucd.graph.kinds import drop_sides, get_sided_names, mark_columns
from gpucd.graph.names import SIDES, as_vector
from gpucd.io.lines import format_names
from gpucd.io.sides import EDGE_TITLES, SIDE_TITLE
from gpucd.io.syntax import FORMULA, NUMBER
from gpucd.io.writers import build_parquet_ids, get_side_names, list_isolated_vertices, write_parquet_table
from gpucd.partition import Partition

_ARCS_PER_BLOCK = 1 << 22


def convert_integral_floats(community_names: np.ndarray) -> np.ndarray:
    is_float = community_names.dtype.kind == "f"  # labels are integral
    return as_vector(list(map(int, community_names)), "labels") if is_float else community_names


def write_label_table(partition: Partition, file: Any, separator: str | None) -> None:
    """Write delimited text, or Parquet if `separator` is None."""
    build_ids, names = build_parquet_ids if separator is None else _build_text_ids, partition.community_names
    columns, labels = _build_vertex_columns(partition, build_ids), partition.labels
    if names is not None:
        labels = build_ids(convert_integral_floats(names), len(names), "community").take(labels)
    if separator is None:
        write_parquet_table(columns | {"community": labels}, file)
        return
    # The reader skips lines that repeat the header, so no label may match it.
    used = {str(name).lower().strip(f' \t"{separator}') for name in (() if names is None else names)}
    title = next(title for i in count() if (title := "community" + "_" * i) not in used)
    file.write(f"{separator.join([*columns, title])}\n".encode())
    _write_records(file, separator, *columns.values(), labels)


def _build_vertex_columns(partition: Partition, build_ids: Any) -> dict[str, Any]:
    import pyarrow as pa

    if (names := get_sided_names(partition.names, partition.n_rows, len(partition))) is None:
        return {"vertex": build_ids(partition.names, len(partition))}
    is_column = mark_columns(names)
    sides = [build_ids(drop_sides(names, mask), 0) for mask in (~is_column, is_column)]
    if sides[0].type != sides[1].type:
        sides = [ids.cast(pa.large_string()) for ids in sides]
    ids = pa.concat_arrays(sides).take(np.argsort(np.argsort(is_column, kind="stable")))
    return {SIDE_TITLE: pa.array(SIDES).take(is_column.astype(np.int8)), "vertex": ids}


def write_edge_list(graph: Graph, file: Any, separator: str) -> None:
    graph = graph.to("cpu")
    indptr, indices, weights, loops = graph.out_csr or graph.csr
    ids, isolated = [_build_text_ids(*side) for side in get_side_names(graph)], list_isolated_vertices(graph)
    loop_vertices = np.flatnonzero(() if loops is None else loops)
    loop_weights = np.empty(0) if loops is None else loops[loop_vertices]
    is_weighted = weights is not None or len(isolated[0]) > 0 or (loop_weights != 1).any()
    n_columns = 3 if is_weighted else 2
    source_title, target_title = EDGE_TITLES if graph.is_bipartite else ("source", "target")
    source_texts = ids[0].to_pylist() if ids[0].type == "large_string" else []
    # The reader skips lines that repeat the header, so no name may match it.
    while any(map(re.compile(rf"\W*{source_title}\b", re.IGNORECASE).match, source_texts)):
        source_title += "_id"
    header = separator.join((source_title, target_title, "weight")[:n_columns])
    is_commented = separator == " " and all(side.type != "large_string" for side in ids)
    file.write(f"{'# ' * is_commented}{header}\n".encode())

    def write_edges(sources: np.ndarray, targets: np.ndarray, values: np.ndarray) -> None:
        columns = ids[0].take(sources), ids[-1].take(targets - (graph.n_rows or 0)), values
        _write_records(file, separator, *columns[:n_columns])

    boundaries = indptr.searchsorted(range(_ARCS_PER_BLOCK, len(indices), _ARCS_PER_BLOCK))
    for low, high in pairwise([0, *boundaries, graph.n_vertices]):
        rows = np.repeat(np.arange(low, high, dtype=np.int32), np.diff(indptr[low : high + 1]))
        selected = np.flatnonzero(graph.is_directed | (rows < indices[indptr[low] : indptr[high]]))
        arcs = selected + indptr[low]
        write_edges(
            rows[selected], indices[arcs], np.ones(len(arcs), np.int8) if weights is None else weights[arcs]
        )
    write_edges(loop_vertices, loop_vertices, loop_weights)
    write_edges(*isolated, np.zeros(len(isolated[0])))


def _build_text_ids(names: np.ndarray | None, n: int, noun: str = "vertex") -> Any:
    """Return the ids as an Arrow array. Escape a name that is a spreadsheet formula with an apostrophe."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if names is None or names.dtype.kind in "iu":
        return pa.array(np.arange(n) if names is None else names)
    texts = pa.array(format_names(names, r"[\r\n\0]", "on a line of text", noun), pa.large_string())
    escaped = pc.replace_substring_regex(texts, f"^({FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(texts, f"^{NUMBER}$"), texts, escaped)


def _write_records(file: Any, separator: str, *columns: Any) -> None:
    """Write CSV records. Strings are always quoted, so that a name is never split or parsed as a comment."""
    import pyarrow as pa
    from pyarrow import csv

    options = csv.WriteOptions(include_header=False, delimiter=separator, batch_size=1 << 16)
    table = pa.table(list(columns), names=list(map(str, range(len(columns)))))
    if file.isatty():
        csv.write_csv(table, buffer := io.BytesIO(), options)
        file.write(escape_control_characters(buffer.getvalue().decode()).encode())
    else:
        csv.write_csv(table, file, options)
