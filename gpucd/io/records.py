"""Conversion of the node and edge records of a markup file to vertex indices, names and weights."""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd.graph.columns import WEIGHT_PATTERN, normalize_column_name
from gpucd.graph.names import as_names
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck, check_weights, reduce_mask
from gpucd.io.remedies import WEIGHT_REMEDY
from gpucd.io.sides import add_file_sides, parse_names
from gpucd.io.vertex_attributes import VertexAttributes

FLAT_GRAPH_REMEDY = "Export a single flat graph."
_MAX_LISTED_ATTRIBUTES = 20


class Records:
    """The nodes and edges of a file, in any order. An edge attribute is stored if it may be the weight."""

    def __init__(self, weight: str | int | None, is_bipartite: bool | None = False) -> None:
        """If `is_bipartite` is None, the graph has sides if its nodes have the attribute "bipartite"."""
        self.weight, self.is_bipartite = weight, is_bipartite
        self.is_directed: bool | None = False  # the default of the edges; None if the file declares none
        self.edge_directions: dict[int, bool] = {}  # whether an edge is directed, where it declares that
        self.codes: dict[Any, int] = {}  # node ids, by first occurrence
        self.vertices: dict[Any, int] = {}  # node ids, by declaration
        self.endpoints = array("i")  # the codes of each edge's source and target
        self.labels: dict[str, dict[int, str]] = defaultdict(dict)  # by attribute, then by vertex
        self.attributes = VertexAttributes()
        self.defaults: dict[str, str] = {}  # by edge attribute
        self._columns: dict[str, tuple[array[int], list[str]] | None] = {}  # edge indices and values

    @property
    def edge_count(self) -> int:
        return len(self.endpoints) // 2

    def add_node(self, node_id: Hashable) -> None:
        if node_id in self.vertices:
            raise InputError(f"the node id {node_id!r} is repeated.", remedy="Give each node its own id.")
        self.vertices[node_id] = len(self.vertices)

    def add_label(self, attribute: str, text: str) -> None:
        """Label the last node, unless `text` is empty or the node has a value of `attribute` already."""
        if text:
            self.labels[attribute].setdefault(len(self.vertices) - 1, text)

    def add_node_value(self, attribute: str, text: str, is_string: bool = False) -> None:
        """Set `attribute` of the last node."""
        self.attributes.values[attribute][len(self.vertices) - 1] = text
        if is_string:
            self.attributes.strings.add(attribute)

    def add_edge(self, source: Hashable, target: Hashable) -> None:
        codes = self.codes
        self.endpoints.append(codes.setdefault(source, len(codes)))
        self.endpoints.append(codes.setdefault(target, len(codes)))

    def set_edge_direction(self, is_directed: bool) -> None:
        """Override `is_directed` for the last edge."""
        if is_directed != self.is_directed:
            self.edge_directions[self.edge_count - 1] = is_directed

    def add_edge_value(self, attribute: str, text: str) -> None:
        """Set `attribute` of the last edge."""
        if attribute not in self._columns:
            self._add_column(attribute)
        if column := self._columns[attribute]:
            column[0].append(len(self.endpoints) // 2 - 1)
            column[1].append(text)

    def add_edge_default(self, attribute: str, text: str) -> None:
        self.defaults[attribute] = text
        if attribute not in self._columns:
            self._add_column(attribute)

    def _add_column(self, attribute: str) -> None:
        if self.weight == "auto":
            name = normalize_column_name(attribute)
            is_candidate = name == "value" or bool(WEIGHT_PATTERN.fullmatch(name))
        else:
            is_candidate = attribute == self.weight
        self._columns[attribute] = (array("q"), []) if is_candidate else None

    def build_graph(self, label_attributes: Iterable[str], check_size: SizeCheck) -> ParsedGraph:
        """Return the graph. Of `label_attributes`, the first with the most unique values gives the names."""
        candidates = (self.labels[attribute] for attribute in label_attributes)
        labels = max(candidates, key=lambda labels: (len(_drop_repeated(labels)), len(labels)), default={})
        is_column = self._read_sides()
        return self._build_graph(
            build_names(list(map(str, self.vertices)), labels, is_column), is_column, check_size
        )

    def build_named_graph(self, names: np.ndarray, check_size: SizeCheck) -> ParsedGraph:
        if (is_column := self._read_sides()) is not None:
            names = add_file_sides(is_column, names[~is_column], names[is_column])
        return self._build_graph(names, is_column, check_size)

    def _read_sides(self) -> np.ndarray | None:
        has_sides = "bipartite" in self.attributes.titles if self.is_bipartite is None else self.is_bipartite
        return self.attributes.read_sides(list(self.vertices)) if has_sides else None

    def _build_graph(
        self, names: np.ndarray | None, is_column: np.ndarray | None, check_size: SizeCheck
    ) -> ParsedGraph:
        check_size(n := len(self.vertices))
        try:
            vertex_by_code = np.array([self.vertices[node_id] for node_id in self.codes], np.int32)
        except KeyError as error:
            problem = f"an edge refers to the node id {error}, which no node has."
            raise InputError(problem, remedy="Add the node, or delete the edge.") from None
        sources, targets = vertex_by_code[np.asarray(self.endpoints)].reshape(-1, 2).T
        is_undirected = np.full(self.edge_count, self.is_directed is False)
        is_undirected[list(self.edge_directions)] = np.logical_not(list(self.edge_directions.values()))
        is_directed = bool(self.is_directed) or any(self.edge_directions.values())
        parsed = ParsedGraph(
            sources, targets, None, n, names, is_directed, None, reduce_mask(is_undirected), is_column
        )
        if (attribute := self._select_weight_attribute()) is None:
            return parsed
        return parsed._replace(weights=self._parse_weights(attribute, parsed))

    def _select_weight_attribute(self) -> str | None:
        candidates = [attribute for attribute, column in self._columns.items() if column]
        if self.weight not in ("auto", None) and not candidates and self.edge_count:
            raise build_attribute_error(self.weight, list(self._columns))
        candidates = [name for name in candidates if normalize_column_name(name) != "value"] or candidates
        if len(candidates) > 1:
            remedy = ("Pass ", Argument("weight", candidates[0]), " or another of them.")
            raise InputError(f"the attributes {candidates} may each contain the weights.", remedy=remedy)
        return candidates[0] if candidates else None

    def _parse_weights(self, attribute: str, parsed: ParsedGraph) -> np.ndarray:
        column = self._columns[attribute]
        assert column is not None
        edges, values = np.asarray(column[0]), np.fromiter(map(parse_weight, column[1]), np.float64)
        weights, is_missing = np.empty(self.edge_count), np.ones(self.edge_count, bool)
        weights[edges], is_missing[edges] = values, False
        if missing_count := np.count_nonzero(is_missing):
            if attribute not in self.defaults:
                edge = parsed.format_edge(int(is_missing.argmax()))
                problem = (
                    f"{missing_count:,} edge(s) have no {attribute!r}, such as {edge}, and have weight 1."
                )
                warn(InputWarning(problem, remedy=WEIGHT_REMEDY))
            weights[is_missing] = parse_weight(self.defaults.get(attribute, "1"))
        check_weights(parsed._replace(weights=weights))
        if len(conflicts := edges[weights[edges] != values]):
            problem = f"the edge {parsed.format_edge(conflicts[0])} has several values of {attribute!r}."
            raise InputError(problem, remedy=WEIGHT_REMEDY)
        return weights


def build_attribute_error(weight: str | int | None, attributes: list[str]) -> InputError:
    error = InputError(f"no edge has the attribute {weight!r}.")
    if not attributes:
        return error.add_remedy("Omit ", Argument("weight"), ".")
    listed = attributes[:_MAX_LISTED_ATTRIBUTES]
    return error.add_remedy(f"Select one of {listed} with ", Argument("weight"), ".")


def check_declared_count(declared: str | None, actual: int, noun: str) -> None:
    if declared is not None and declared.strip().lstrip("0") != str(actual).lstrip("0"):
        raise InputError(
            f"the file declares {declared[:80]!r} {noun}, but there are {actual}. "
            "It is truncated or its count is wrong."
        )


def parse_weight(text: str) -> float:
    """Parse a decimal number, or a hexadecimal one as graph-tool writes it."""
    try:
        if "_" not in text:  # float() accepts 1_0
            return float.fromhex(text) if "0x" in text else float(text)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"the weight {text[:80]!r} is not a number.", remedy=WEIGHT_REMEDY)


def decode_character_reference(code_point: int) -> str:
    """Return the character of a reference such as ``&#233;``."""
    if code_point > sys.maxunicode or 0xD800 <= code_point <= 0xDFFF:
        raise InputError(
            f"&#{code_point}; is not a Unicode character.", remedy="Write the character as UTF-8."
        )
    return chr(code_point)


def build_names(
    ids: list[str], labels: dict[int, str], is_column: np.ndarray | None = None
) -> np.ndarray | None:
    """Return the label of each vertex, or its id if the label is missing or repeated on its side."""
    if not ids:
        return None
    if is_column is None:
        return _build_side_names(ids, labels)
    names = (
        _build_side_names([ids[v] for v in side], {i: labels[v] for i, v in enumerate(side) if v in labels})
        for side in (np.flatnonzero(~is_column).tolist(), np.flatnonzero(is_column).tolist())
    )
    return add_file_sides(is_column, *names)


def _build_side_names(ids: list[str], labels: dict[int, str]) -> np.ndarray:
    unique_labels = _drop_repeated(labels)
    if labels and (unlabeled_count := len(ids) - len(unique_labels)):
        problem = f"{unlabeled_count:,} node(s) have a missing or repeated label, and are named by their id."
        warn(InputWarning(problem))
    used = set(unique_labels.values())
    names = [
        unique_labels.get(vertex) or (f"id:{node_id}" if node_id in used else node_id)
        for vertex, node_id in enumerate(ids)
    ]
    return as_names(parse_names(names), "node ids")


def _drop_repeated(labels: dict[int, str]) -> dict[int, str]:
    counts = Counter(labels.values())
    return {vertex: label for vertex, label in labels.items() if counts[label] == 1}
