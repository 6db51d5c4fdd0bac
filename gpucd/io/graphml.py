"""The GraphML parser."""

from gpucd._utils.errors import InputError
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck
from gpucd.io.records import Records, check_declared_count
from gpucd.io.xml_events import parse_xml, raise_unsupported

_YED_LABEL = "y:NodeLabel"
_LABEL_ATTRIBUTES = ("name", "label", _YED_LABEL)
_UNSUPPORTED_ELEMENTS = {"hyperedge": "a hyperedge", "locator": "a reference to an external graph"}


def parse_graphml(data: bytes, records: Records, check_size: SizeCheck) -> ParsedGraph:
    handler = _Handler(records)
    parse_xml("GraphML", data, handler.start_element, handler.end_element, handler.text_parts.append)
    if handler.graph is None:
        raise InputError("the GraphML has no <graph> element.")
    for node_id in records.codes:  # NetworkX and igraph accept endpoints without a <node>
        if node_id not in records.vertices:
            records.add_node(node_id)
    check_declared_count(handler.graph.get("parse.nodes"), len(records.vertices), "nodes")
    check_declared_count(handler.graph.get("parse.edges"), records.edge_count, "edges")
    has_generated_ids = (
        _YED_LABEL in records.labels
        or "SUID" in handler.node_keys.values()  # Cytoscape's session ids
        or all(node_id == f"n{vertex}" for node_id, vertex in records.vertices.items())
    )
    return records.build_graph(_LABEL_ATTRIBUTES if has_generated_ids else (), check_size)


class _Handler:
    """The expat callbacks. The most frequent elements are tested first."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.node_keys: dict[str, str] = {}  # attribute names by key id
        self.edge_keys: dict[str, str] = {}
        self.graph: dict[str, str] | None = None  # the XML attributes of <graph>
        self.text_parts: list[str] = []
        self.parent = ""  # the open <node>, <edge> or <key>
        self.key_id = ""  # of the last <data> or <key>
        self.key_domain = ""  # of the last <key>
        self.is_in_label = False

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if self.is_in_label:
            self._add_yed_label()
        self.text_parts.clear()
        if tag == "data":
            self.key_id = attributes["key"]
        elif tag == "edge" or tag == "node":
            if self.parent:
                raise_unsupported(f"<{tag}> inside <{self.parent}>")
            self.parent = tag
            if tag == "edge":
                self.records.add_edge(attributes["source"], attributes["target"])
                if "directed" in attributes:
                    self.records.set_edge_direction(attributes["directed"] in ("true", "1"))
            else:
                self.records.add_node(attributes["id"])
        elif tag == "key":
            self._add_key(attributes)
        elif tag == "graph":
            if self.graph is not None:
                raise_unsupported("a second or nested graph")
            self.graph = attributes
            self.records.is_directed = attributes.get("edgedefault") == "directed"
        elif tag in _UNSUPPORTED_ELEMENTS:
            raise_unsupported(_UNSUPPORTED_ELEMENTS[tag])
        elif tag == _YED_LABEL:
            self.is_in_label = self.parent == "node"

    def end_element(self, tag: str) -> None:
        if tag == "data":
            if self.parent == "edge":
                attribute = self.edge_keys.get(self.key_id, self.key_id)
                self.records.add_edge_value(attribute, "".join(self.text_parts))
            elif self.parent == "node":
                attribute, text = self.node_keys.get(self.key_id, self.key_id), "".join(self.text_parts)
                self.records.add_node_value(attribute, text)
                if attribute.lower() in _LABEL_ATTRIBUTES:
                    self.records.add_label(attribute.lower(), text)
        elif tag == self.parent:
            self.parent = ""
        elif tag == "default" and self.parent == "key":
            self._add_default("".join(self.text_parts).strip())
        elif self.is_in_label:
            self._add_yed_label()

    def _add_key(self, attributes: dict[str, str]) -> None:
        if self.records.vertices or self.records.edge_count:
            raise InputError("a <key> follows the graph's contents.", remedy="Move it before <graph>.")
        self.key_id, domain = attributes["id"], attributes.get("for", "all")
        name = attributes.get("attr.name", self.key_id)
        if domain in ("node", "all"):
            self.node_keys[self.key_id], self.parent = name, "key"
            if attributes.get("attr.type", "string") == "string":
                self.records.attributes.strings.add(name)
        if domain in ("edge", "all"):
            self.edge_keys[self.key_id], self.parent = name, "key"
        self.key_domain = domain

    def _add_default(self, text: str) -> None:
        if text and self.key_domain != "edge":
            self.records.attributes.defaults[self.node_keys[self.key_id]] = text
        if text and self.key_domain != "node":
            self.records.add_edge_default(self.edge_keys[self.key_id], text)

    def _add_yed_label(self) -> None:
        """Add the text before the first child of <y:NodeLabel>. Its children describe the layout."""
        self.records.add_label(_YED_LABEL, "".join(self.text_parts).strip())
        self.is_in_label = False
