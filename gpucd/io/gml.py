"""The GML parser. A file is a list of keys and values, and a value may be such a list in brackets."""

import re
from html.entities import html5

from gpucd._utils.errors import InputError
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck
from gpucd.io.records import FLAT_GRAPH_REMEDY, Records, decode_character_reference

_SPACE = r"(?:\s++|#[^\n]*+)*+"
_ITEM = re.compile(rf'{_SPACE}(?:([^\W\d][\w.-]*+){_SPACE}(\[|"[^"]*+"|[^\s\[\]"]++)|(\S)|\Z)')
_INTEGER = re.compile(r"(?:\+|(-))?0*([0-9]{1,100})(?:\.0*)?")
_ENTITY = re.compile(r"&(?:#([0-9]{1,9})|#[xX]([0-9a-fA-F]{1,8})|(\w+));")
_LABEL_ATTRIBUTES = ("name", "label")

_Items = list[tuple[str, str]]


def parse_gml(data: bytes, records: Records, check_size: SizeCheck) -> ParsedGraph:
    text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
    has_graph, offset = False, 0
    path: list[str] = []  # the keys of the open lists
    items: _Items = []  # of the open node or edge
    try:
        for match in _ITEM.finditer(text):
            offset, (key, value, symbol) = match.end(), match.groups()
            if key:
                if len(path) == 2:
                    items.append((key, value))
                elif key == "directed" and path == ["graph"]:
                    records.is_directed = value == "1"
                _check_position(key, value, path, has_graph)
                if value == "[":
                    path.append(key)
                    has_graph = has_graph or path == ["graph"]
            elif symbol == "]" and path:
                if len(path) == 2:
                    if path[0] == "graph":
                        _add_record(records, path[1], items)
                    items = []
                path.pop()
            elif symbol:
                raise InputError(f"expected a key and a value; got {text[offset - 1 : offset + 20]!r}.")
        if path or not has_graph:
            raise InputError("a ] is missing." if path else "there is no graph.")
    except InputError as error:
        line_number = text.count("\n", 0, offset) + 1
        raise error.add_prefix(f"the GML is truncated or malformed at line {line_number}: ") from None
    return records.build_graph(_LABEL_ATTRIBUTES, check_size)


def _check_position(key: str, value: str, path: list[str], has_graph: bool) -> None:
    """Raise for a graph, a node or an edge that would be skipped as an attribute."""
    if key == "graph" and value == "[" and has_graph:
        raise InputError("a second or nested graph is not supported.", remedy=FLAT_GRAPH_REMEDY)
    if key in ("node", "edge") and (value == "[") != (path == ["graph"]):
        raise InputError(f"each {key} must be a list directly inside the graph.")


def _add_record(records: Records, kind: str, items: _Items) -> None:
    if kind == "node":
        records.add_node(_parse_id(items, "id"))
        for key, value in items:
            if key != "id" and value != "[":
                records.add_node_value(key, text := _decode_value(value), value.startswith('"'))
                if key in _LABEL_ATTRIBUTES:
                    records.add_label(key, text)
    elif kind == "edge":
        records.add_edge(_parse_id(items, "source"), _parse_id(items, "target"))
        for key, value in items:
            if key not in ("source", "target"):
                records.add_edge_value(key, value.strip('"'))


def _parse_id(items: _Items, id_key: str) -> str:
    """Return the value of `id_key` as text, which keeps integers of any size exact."""
    values = [value for key, value in items if key == id_key and value != "["]
    if len(values) != 1:
        raise InputError(f"expected one value of {id_key!r}; got {len(values)}.")
    integer = _INTEGER.fullmatch(values[0])
    return (integer[1] or "") + integer[2] if integer else _decode_value(values[0])


def _decode_value(value: str) -> str:
    return _ENTITY.sub(_decode_entity, value.strip('"'))


def _decode_entity(match: re.Match[str]) -> str:
    decimal, hexadecimal, name = match.groups()
    if name:
        return html5.get(f"{name};", match[0])
    return decode_character_reference(int(decimal) if decimal else int(hexadecimal, 16))
