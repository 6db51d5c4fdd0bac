"""Parsers of the formats whose lines are a vertex and its neighbors: NetworkX's adjacency lists and SIF."""

import re
from collections.abc import Iterator

import numpy as np

from gpucd._utils.errors import InputError
from gpucd.graph.names import argsort_names, as_read_only
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck
from gpucd.io.records import Records, build_names
from gpucd.io.remedies import build_remedy

_LEADING_COMMENTS = re.compile(rb"(?:\s*+#[^\r\n]*+)*+")
_COMMENT = re.compile(r"(?<!\S)#+(\S?).*")
_ATTRIBUTES = re.compile(r"[\s,;]\{['}]")  # a dict, as in NetworkX's multiline format
_FIELD = re.compile(r"[^ \t]+")
_PUNCTUATION = re.compile(r"[,;]|:(?!\S)")
_SIF_HEADER = re.compile(
    r"(?i)(?:source|from|node_?[1a]|participant_a)\t(?:interaction|relation|type)[^\t]*"
    r"\t(?:target|to|node_?[2b]|participant_b)(\t.*)?"
)
_TABLE_REMEDY = "If this is a table of edges, change its suffix to .txt."


def parse_adjacency_list(data: bytes, separator: str | None, check_size: SizeCheck) -> ParsedGraph:
    lines = list(_strip_comments(data))
    for line_number, line in lines:
        if _ATTRIBUTES.search(line):
            problem = f"line {line_number}: an adjacency list cannot have edge attributes."
            raise InputError(problem, remedy="Export the graph as an edge list or as GraphML.")
    records, separator = Records(None), separator or _detect_separator(lines)
    for _, line in lines:
        _add_neighbors(records, _split_fields(line, separator))
    return _build_graph(records, check_size)


def _strip_comments(data: bytes) -> Iterator[tuple[int, str]]:
    """Yield each line below the leading comments, with its number."""
    comments = _LEADING_COMMENTS.match(data)
    assert comments is not None
    first_line_number = len((comments[0] + b".").splitlines())
    for line_number, raw_line in enumerate(data[comments.end() :].splitlines(), first_line_number):
        line = raw_line.decode()
        if "#" in line and (comment := _COMMENT.search(line)):
            if comment[1]:
                problem = f"line {line_number}: {comment[0][:80]!r} may start with a name or be a comment."
                raise InputError(
                    problem, remedy="Put a space after the # of a comment, or rename the vertex."
                )
            line = line[: comment.start()]
        yield line_number, line.strip(" \t")


def _detect_separator(lines: list[tuple[int, str]]) -> str:
    """Return a space, unless the lines could also be split at tabs or punctuation, which is an error."""
    has_tabs = any("\t" in line for _, line in lines)
    for line_number, line in lines:
        if punctuation := _PUNCTUATION.search(line):
            mark = punctuation[0]
        elif has_tabs and " " in line:
            mark = "\t"
        else:
            continue
        error = InputError(f"line {line_number}: {mark!r} or spaces may separate the names in {line[:80]!r}.")
        if mark == ":":
            error.add_remedy("If a colon ends each vertex's name, delete it.")
        else:
            error.add_remedy(*build_remedy(f"For {mark!r}", sep=mark))
        raise error.add_remedy(*build_remedy("For spaces", sep=" "))
    return " "


def parse_sif(data: bytes, separator: str | None, check_size: SizeCheck) -> ParsedGraph:
    """Parse Cytoscape's simple interaction format: a source, an interaction type and targets per line."""
    separator = separator or ("\t" if b"\t" in data else " ")
    records, interactions = Records(None), set()
    for line_number, line in enumerate(data.splitlines(), 1):
        fields = _split_fields(line.decode(), separator)
        if not records.codes and (header := _SIF_HEADER.fullmatch("\t".join(fields))):
            if header[1]:
                raise InputError(f"line {line_number}: SIF has no attribute columns.", remedy=_TABLE_REMEDY)
            continue
        if len(fields) == 2:
            problem = (
                f"line {line_number}: expected a source, an interaction type and a target; got 2 fields."
            )
            raise InputError(problem, remedy=_TABLE_REMEDY)
        names = fields[:1]
        for target in fields[2:]:
            if (interaction := (*fields[:2], target)) not in interactions:  # the format ignores duplicates
                interactions.add(interaction)
                names.append(target)
        _add_neighbors(records, names)
    return _build_graph(records, check_size)


def _split_fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        return _FIELD.findall(line)
    return [name for field in line.split(separator) if (name := field.strip(" \t"))]


def _add_neighbors(records: Records, names: list[str]) -> None:
    """Add the vertex `names[0]`, if any, and an edge from it to each other name."""
    if len(names) == 1:
        records.codes.setdefault(names[0], len(records.codes))
    for name in names[1:]:
        records.add_edge(names[0], name)


def _build_graph(records: Records, check_size: SizeCheck) -> ParsedGraph:
    """Return the graph with sorted names, like that of an edge list."""
    if (names := build_names(list(records.codes), {})) is None:
        raise InputError("there are no vertices, only comments or empty lines.")
    check_size(len(names))
    order = argsort_names(names)
    sources, targets = np.argsort(order)[np.asarray(records.endpoints)].reshape(-1, 2).T
    return ParsedGraph(sources, targets, None, len(names), as_read_only(names[order]))
