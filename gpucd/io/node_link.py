"""The parser of node-link JSON, as NetworkX writes it and d3 reads it, and of Cytoscape's JSON."""

import json
from collections.abc import Iterable
from typing import Any

from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import InputError
from gpucd.graph.names import as_names, check_consistent_types
from gpucd.io.native import convert_lists_to_tuples
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck
from gpucd.io.records import Records

_LABEL_ATTRIBUTES = ("name", "label")
_MIN_OBJECT_BYTES = 200  # of a parsed JSON object

_Object = dict[str, Any]


def parse_node_link(data: bytes, records: Records, check_size: SizeCheck) -> ParsedGraph:
    check_host_memory(data.count(b"{") * _MIN_OBJECT_BYTES, "parsing the JSON")
    try:
        return _convert_document(json.loads(data), records, check_size)
    except InputError:
        raise
    except ValueError as error:  # also for an integer above Python's digit limit
        raise InputError(f"the JSON is truncated or malformed: {error}.") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply.") from None


def _convert_document(document: Any, records: Records, check_size: SizeCheck) -> ParsedGraph:
    if isinstance(document, dict) and "elements" in document and "nodes" not in document:
        return _convert_cytoscape_document(document, records, check_size)
    nodes, links = _get_objects(document, "nodes"), _get_objects(document, "links", "edges")
    endpoints = [_get_endpoint(link, key) for link in links for key in ("source", "target")]
    has_ids = any("id" in node for node in nodes)
    ids = [_get_id(node, "id") for node in nodes] if has_ids else []
    # Version 3 of d3 and version 1 of NetworkX refer to a node by its index.
    are_indices = all(type(endpoint) is int for endpoint in endpoints) and not any(
        isinstance(node_id, (int, float)) for node_id in ids
    )
    if not (are_indices or has_ids):
        ids = [_get_id(node, "name") for node in nodes]
    _add_records(
        document,
        records,
        zip(range(len(nodes)) if are_indices else ids, nodes, strict=True),
        zip(endpoints[::2], endpoints[1::2], links, strict=True),
    )
    if not ids:
        return records.build_graph(_LABEL_ATTRIBUTES, check_size)
    names = as_names(ids, "node ids")
    check_consistent_types(names, "node ids")
    return records.build_named_graph(names, check_size)


def _convert_cytoscape_document(document: _Object, records: Records, check_size: SizeCheck) -> ParsedGraph:
    """Ids are compared as text, because NetworkX converts only those of the nodes."""
    nodes, links = (
        list(map(_get_data, _get_objects(document["elements"], key))) for key in ("nodes", "edges")
    )
    edges = ((str(_get_id(link, "source")), str(_get_id(link, "target")), link) for link in links)
    _add_records(document, records, ((str(_get_id(node, "id")), node) for node in nodes), edges)
    has_session_ids = "SUID" in records.attributes.values
    return records.build_graph(_LABEL_ATTRIBUTES if has_session_ids else (), check_size)


def _get_data(element: _Object) -> _Object:
    if not isinstance(data := element.get("data"), dict):
        raise InputError(f"'data' must be an object in {json.dumps(element)[:80]}.")
    return data


def _add_records(
    document: _Object,
    records: Records,
    nodes: Iterable[tuple[Any, _Object]],
    edges: Iterable[tuple[Any, Any, _Object]],
) -> None:
    for node_id, node in nodes:
        records.add_node(node_id)
        for attribute, value in node.items():
            if attribute != "id" and value is not None:
                records.add_node_value(attribute, str(value), isinstance(value, str))
                if attribute in _LABEL_ATTRIBUTES:
                    records.add_label(attribute, str(value))
    for source, target, link in edges:
        records.add_edge(source, target)
        for attribute, value in link.items():
            if attribute not in ("source", "target"):
                records.add_edge_value(attribute, str(value))
    if "multigraph" in document:  # written by NetworkX, which defines a missing weight as 1
        records.defaults["weight"] = "1"
    records.is_directed = document["directed"] is True if "directed" in document else None


def _get_objects(document: Any, *keys: str) -> list[_Object]:
    """Return the list of objects under the one of `keys` that `document` has."""
    values = [document[key] for key in keys if key in document] if isinstance(document, dict) else []
    if len(values) != 1 or not isinstance(values[0], list) or not all(type(v) is dict for v in values[0]):
        expected = " or ".join(map(repr, keys))
        raise InputError(
            f"the JSON is not a node-link graph: expected one list of objects named {expected}.",
            remedy="Export it with networkx.node_link_data, or as GraphML or CSV.",
        )
    return values[0]


def _get_endpoint(link: _Object, key: str) -> Any:
    """Return an id or an index. A d3 simulation replaces either with the node object."""
    if isinstance(node := link.get(key), dict):
        return _get_id(node, "id" if "id" in node else "index")
    return _get_id(link, key)


def _get_id(item: _Object, key: str) -> Any:
    value = convert_lists_to_tuples(item.get(key))
    if not is_valid_id(value):
        raise InputError(f"{key!r} must be a string, a number or a list of them in {json.dumps(item)[:80]}.")
    return value


def is_valid_id(value: Any) -> bool:
    return all(map(is_valid_id, value)) if type(value) is tuple else type(value) in (str, int, float)
