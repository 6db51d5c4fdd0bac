"""The METIS parser. A file has a line of counts, then one line of one-based neighbors per vertex."""

import re
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucd._utils.errors import InputError
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck, build_one_based_ids
from gpucd.io.remedies import SUFFIX_REMEDY
from gpucd.io.syntax import NUMBER
from gpucd.io.table import find_first_true, split_lines

_PREAMBLE = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+")
_COUNTS = re.compile(
    rb"(\d{1,30})[ \t]+(\d{1,30})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,9}))?)?[ \t]*(?:\r\n?|\n|\Z)"
)


def _parse_header(data: bytes) -> tuple[int, re.Match[bytes] | None]:
    """Return the line number of the first line that is not a comment, and the match of its counts."""
    preamble = _PREAMBLE.match(data)
    assert preamble is not None
    return len((preamble[0] + b".").splitlines()), _COUNTS.match(data, preamble.end())


def read_declared_vertex_count(data: bytes) -> int:
    """Return the vertex count in the header, or 0 if there is none or the file is too short for it."""
    counts = _parse_header(data)[1]
    return int(counts[1]) if counts and int(counts[1]) + 2 * int(counts[2]) <= len(data) else 0


def parse_metis(data: bytes, use_weights: bool, check_size: SizeCheck) -> ParsedGraph:
    header_line, counts = _parse_header(data)
    if counts is None:
        problem = f"line {header_line}: a METIS file must start with the vertex and edge counts."
        raise InputError(problem, remedy=SUFFIX_REMEDY)
    n, n_edges = int(counts[1]), int(counts[2])
    check_size(n)
    has_sizes, has_vertex_weights, has_weights = map(int, (counts[3] or b"").decode().zfill(3))
    n_vertex_fields, stride = has_sizes + has_vertex_weights * int(counts[4] or 1), 1 + has_weights

    lines = pc.ascii_trim_whitespace(split_lines(data[counts.end() :]))
    line_indices = pc.indices_nonzero(pc.invert(pc.starts_with(lines, "%"))).to_numpy()
    lines = lines.take(line_indices)

    def raise_at_vertex(vertex: int, problem: str) -> NoReturn:
        line_number = header_line + 1 + int(line_indices[vertex])
        raise InputError(f"line {line_number}: {problem} (METIS format).", remedy=SUFFIX_REMEDY)

    if len(lines) < n:
        raise InputError(f"line {header_line} declares {n:,} METIS vertices, but the file is truncated.")
    if (extra := find_first_true(pc.not_equal(lines[n:], ""))) is not None:
        raise_at_vertex(n + extra, f"there are more lines than the {n:,} vertices declared")
    fields = pc.ascii_split_whitespace(lines[:n])
    rows, tokens = pc.list_parent_indices(fields).to_numpy(), fields.flatten()
    is_token = pc.not_equal(tokens, "")
    rows, tokens = rows[is_token.to_numpy(zero_copy_only=False)], tokens.filter(is_token)
    try:
        values = pc.cast(tokens, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        is_number = pc.match_substring_regex(tokens, f"^{NUMBER.replace(',', '')}$")
        index = find_first_true(pc.invert(is_number)) or 0
        raise_at_vertex(rows[index], f"{tokens[index].as_py()[:80]!r} is not a number")
    lengths = np.bincount(rows, minlength=n)
    is_malformed = (lengths < n_vertex_fields) | ((lengths - n_vertex_fields) % stride != 0)
    if len(malformed := np.flatnonzero(is_malformed)):
        problem = f"{lengths[malformed[0]]} number(s) do not match the format in line {header_line}"
        raise_at_vertex(malformed[0], problem)
    if n_vertex_fields:
        is_edge = np.arange(len(values)) - (np.cumsum(lengths) - lengths)[rows] >= n_vertex_fields
        rows, values = rows[is_edge], values[is_edge]
    sources, neighbors, weights = rows[::stride], values[::stride], values[1::2] if has_weights else None
    is_vertex = (neighbors >= 1) & (neighbors <= n) & (neighbors == np.floor(neighbors))
    if len(invalid := np.flatnonzero(~is_vertex)):
        problem = f"{neighbors[invalid[0]]:.17g} is not a vertex index in [1, {n}]"
        raise_at_vertex(sources[invalid[0]], problem)
    weights = weights if use_weights else None
    if weights is not None and len(invalid := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        raise_at_vertex(sources[invalid[0]], f"the weight {weights[invalid[0]]:g} is negative or not finite")
    targets = neighbors.astype(np.int64) - 1
    is_upper = sources <= targets
    # A self-loop is listed once, and writers count it as either one edge or half an edge.
    if n_edges * 2 not in (len(sources), len(sources) + np.count_nonzero(sources == targets)):
        raise InputError(
            f"line {header_line} declares {n_edges:,} METIS edges, which require {2 * n_edges:,} neighbors, "
            f"but {len(sources):,} are listed. The file is truncated or its count is wrong."
        )
    if (arc := _find_asymmetric_arc(sources, targets, weights, n)) is not None:
        raise_at_vertex(arc[0], f"the edge to {arc[1] + 1} has no reverse entry of equal weight")
    weights = None if weights is None else weights[is_upper]
    return ParsedGraph(
        sources[is_upper], targets[is_upper], weights, n, build_one_based_ids(n), is_undirected=True
    )


def _find_asymmetric_arc(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, n: int
) -> tuple[int, int] | None:
    forward, backward = sources * n + targets, targets * n + sources
    if weights is None:
        forward, backward = np.sort(forward), np.sort(backward)
        is_different = forward != backward
    else:
        forward_order, backward_order = np.lexsort((weights, forward)), np.lexsort((weights, backward))
        forward, backward = forward[forward_order], backward[backward_order]
        is_different = (forward != backward) | (weights[forward_order] != weights[backward_order])
    if not is_different.any():
        return None
    arc, reverse_arc = int(forward[is_different.argmax()]), int(backward[is_different.argmax()])
    return divmod(arc, n) if arc <= reverse_arc else (reverse_arc % n, reverse_arc // n)
