"""The Pajek parser, for networks, projects, and Infomap's dialect."""

import re
from array import array
from collections.abc import Callable

import numpy as np

from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import Argument, InputError
from gpucd.graph.names import as_read_only
from gpucd.io.pajek_objects import HEADER, VERTEX_SECTIONS, parse_integer, select_pajek_object, split_objects
from gpucd.io.parsed_graph import (
    NETWORK_REMEDY,
    TEXT_EPSILON,
    ParsedGraph,
    SizeCheck,
    check_weights,
    reduce_mask,
)
from gpucd.io.records import (
    build_attribute_error,
    build_names,
    check_declared_count,
    decode_character_reference,
    parse_weight,
)
from gpucd.io.sides import attach_sides

_VERTEX = re.compile(r'(\S+)(?:\s+(?:"(.*?)"(?!\S)|"([^"]*)"|([^\s"]\S*)).*)?')
_CHARACTER_REFERENCE = re.compile("&#([0-9]{1,9});")
# What may follow the endpoints instead of a weight: a drawing parameter, a time interval or a comment.
_EDGE_PARAMETER = re.compile(r"(?i)[wcpsal]|ap|l[prc]|lphi|la|fos|font|[hak][12]|[\[%#].*")
_EDGE_SECTIONS = ("edges", "arcs", "links", "bipartite")
_LIST_SECTIONS = ("edgeslist", "arcslist")
_BYTES_PER_NAME = 200


def parse_pajek(
    data: bytes,
    weight: str | int | None,
    check_size: SizeCheck,
    network: str | int | None,
    is_bipartite: bool,
) -> ParsedGraph:
    if weight not in ("auto", "weight", None):
        raise build_attribute_error(weight, ["weight"])
    lines = select_pajek_object(split_objects(data, "network"), "network", network, NETWORK_REMEDY).lines
    parser, line_number = _Parser(weight is not None, check_size), 0
    try:
        for line_number, raw_line in lines:  # noqa: B007
            line = raw_line.decode().strip()
            if header := HEADER.match(line):
                parser.end_section()
                parser.start_section(header[1].lower(), header[2].split())
            elif line:
                parser.parse_line(line)
        parser.end_section()
    except InputError as error:
        raise error.add_prefix(f"the Pajek is truncated or malformed at line {line_number}: ") from None
    return parser.build_graph(is_bipartite)


def _decode_references(label: str) -> str:
    return _CHARACTER_REFERENCE.sub(lambda reference: decode_character_reference(int(reference[1])), label)


class _Parser:
    def __init__(self, use_weights: bool, check_size: SizeCheck) -> None:
        self.use_weights, self.check_size = use_weights, check_size
        self.n: int | None = None
        self.first_mode_size = 0  # of a two-mode network
        self.first_column: int | None = None  # the first vertex number of the second mode
        self.labels: dict[int, str] = {}  # by vertex number; empty for a line without a label
        self.endpoints, self.weights = array("q"), array("d")
        self.is_undirected = array("b")
        self.has_weights = False
        self.edge_sections: set[str] = set()  # those that have an edge
        self.parse_line: Callable[[str], None] = self._reject_line
        self.section = ""
        self.record_count = 0  # the edges or matrix entries of the section
        self.declared_count: str | None = None

    def start_section(self, section: str, arguments: list[str]) -> None:
        self.section, self.record_count, self.declared_count = section, 0, None
        if section in VERTEX_SECTIONS:
            self._start_vertices(arguments)
        elif section in _EDGE_SECTIONS:
            self.parse_line = self._parse_edge
            if len(arguments) == 1 and arguments[0].isdigit():
                if section == "bipartite":
                    self.first_column = parse_integer(arguments[0])
                else:
                    self.declared_count = arguments[0]
        elif section in _LIST_SECTIONS:
            self.parse_line = self._parse_neighbors
        elif section == "matrix":
            if self.n is None:
                raise InputError("*Matrix requires a count on the *Vertices line.")
            self.parse_line = self._parse_matrix_entries
            self.declared_count = str((self.first_mode_size or self.n) * (self.n - self.first_mode_size))
        else:
            raise InputError(f"the section *{section[:80]} is not supported.")

    def end_section(self) -> None:
        noun = "matrix entries" if self.section == "matrix" else "edges"
        check_declared_count(self.declared_count, self.record_count, noun)

    def _start_vertices(self, arguments: list[str]) -> None:
        self.parse_line = self._parse_vertex
        if arguments:
            self.n = parse_integer(arguments[0])
            self.check_size(self.n)
            if len(arguments) > 1:
                self.first_mode_size = parse_integer(arguments[1])
                self.first_column = self.first_mode_size + 1
            if self.first_mode_size > self.n:
                raise InputError(f"the first mode has {self.first_mode_size} of only {self.n} vertices.")

    def _reject_line(self, line: str) -> None:
        raise InputError(f"expected *Vertices; got {line[:80]!r}.", remedy="Start a comment with %.")

    def _parse_vertex(self, line: str) -> None:
        if (match := _VERTEX.fullmatch(line)) is None:
            raise InputError(f"the label in {line[:80]!r} has no closing quote.")
        if (number := parse_integer(match[1])) in self.labels:
            raise InputError(f"the vertex {number} is repeated.")
        label = match[2] or match[3] or match[4] or ""
        self.labels[number] = _decode_references(label)

    def _add_edge(self, source: int, target: int, weight: float = 1.0) -> None:
        self.endpoints.extend((source, target))
        self.weights.append(weight)
        self.edge_sections.add(self.section)
        is_two_mode_matrix = self.section == "matrix" and self.first_mode_size > 0
        self.is_undirected.append(is_two_mode_matrix or self.section in ("edges", "edgeslist"))

    def _parse_edge(self, line: str) -> None:
        fields = line.split()
        if fields[0].endswith(":"):  # the relation number in a multirelational network
            del fields[0]
        if len(fields) < 2:
            raise InputError(f"an edge requires two vertex numbers; got {line[:80]!r}.")
        weight = 1.0
        if self.use_weights and len(fields) > 2 and not _EDGE_PARAMETER.fullmatch(fields[2]):
            weight, self.has_weights = parse_weight(fields[2]), True
        self._add_edge(parse_integer(fields[0]), parse_integer(fields[1]), weight)
        self.record_count += 1

    def _parse_neighbors(self, line: str) -> None:
        source, *targets = (parse_integer(field.removeprefix("-")) for field in line.split())
        for target in targets:
            self._add_edge(source, target)

    def _parse_matrix_entries(self, line: str) -> None:
        """Parse entries in row-major order. A row may span lines."""
        assert self.n is not None
        self.has_weights = self.use_weights
        for field in line.split():
            if weight := parse_weight(field):
                row, column = divmod(self.record_count, max(self.n - self.first_mode_size, 1))
                self._add_edge(row + 1, self.first_mode_size + column + 1, weight)
            self.record_count += 1

    def _find_vertex_numbers(self, endpoints: np.ndarray) -> np.ndarray:
        """Return the sorted vertex numbers: 1 to n, unless the file lists others, as Infomap allows."""
        listed = np.array(sorted(self.labels), np.int64)
        if self.n is None:
            return np.union1d(listed, endpoints)
        numbers = listed if len(listed) == self.n else np.arange(1, self.n + 1)
        for used in (listed, endpoints):
            if len(unknown := used[~np.isin(used, numbers)]):
                raise InputError(f"the vertex {unknown[0]} is not among the {self.n:,} vertices declared.")
        return numbers

    def build_graph(self, is_bipartite: bool) -> ParsedGraph:
        endpoints = np.asarray(self.endpoints)
        numbers = self._find_vertex_numbers(endpoints)
        names, is_column = as_read_only(numbers) if len(numbers) else None, None
        if is_bipartite:
            if self.first_column is None:
                remedy = "Put the number of row vertices after the count on the *Vertices line."
                raise InputError(Argument("bipartite", True), " needs a two-mode network.", remedy=remedy)
            is_column = numbers >= self.first_column
            names = attach_sides(is_column, numbers[~is_column], numbers[is_column])
        if labels := {number: label for number, label in self.labels.items() if label}:
            check_host_memory(len(numbers) * _BYTES_PER_NAME, f"the names of {len(numbers):,} vertices")
            vertices = np.searchsorted(numbers, list(labels)).tolist()
            ids = list(map(str, numbers.tolist()))
            names = build_names(ids, dict(zip(vertices, labels.values(), strict=True)), is_column)
        sources, targets = np.searchsorted(numbers, endpoints).reshape(-1, 2).T
        weights = np.asarray(self.weights) if self.has_weights else None
        is_directed = not self.edge_sections.isdisjoint(("arcs", "arcslist"))
        epsilon = TEXT_EPSILON if self.edge_sections == {"matrix"} and not self.first_mode_size else None
        parsed = ParsedGraph(sources, targets, weights, len(numbers), names, is_directed, epsilon)
        parsed = parsed._replace(
            is_undirected=reduce_mask(np.array(self.is_undirected, bool)), is_column=is_column
        )
        check_weights(parsed)
        return parsed
