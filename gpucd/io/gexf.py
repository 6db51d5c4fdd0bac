"""The GEXF parser."""

import re

from gpucd._utils.errors import InputError
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck
from gpucd.io.records import Records, check_declared_count
from gpucd.io.xml_events import parse_xml, raise_unsupported

_GENERATED_ID = re.compile(r"n?[0-9]+(\.0)?")


def parse_gexf(data: bytes, records: Records, check_size: SizeCheck) -> ParsedGraph:
    handler = _Handler(records)
    parse_xml("GEXF", data, handler.start_element, handler.end_element, handler.text_parts.append)
    if not handler.has_graph:
        raise InputError("the GEXF has no <graph> element.")
    check_declared_count(handler.declared_counts.get("nodes"), len(records.vertices), "nodes")
    check_declared_count(handler.declared_counts.get("edges"), records.edge_count, "edges")
    records.defaults.setdefault("weight", "1")  # the schema's default, which Gephi omits
    has_generated_ids = all(map(_GENERATED_ID.fullmatch, records.vertices))
    return records.build_graph(["label"] if has_generated_ids else [], check_size)


class _Handler:
    """The expat callbacks."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.titles: dict[tuple[str, str], str] = {}  # of the attributes, by class and id
        self.declared_counts: dict[str, str] = {}
        self.text_parts: list[str] = []
        self.has_graph = False
        self.parent = ""  # the open <node> or <edge>
        self.attribute_class = self.title = ""  # of the last <attributes> and <attribute>

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self.text_parts.clear()
        if tag == "edge" or tag == "node":
            if self.parent:
                raise_unsupported(f"<{tag}> inside <{self.parent}>")
            self.parent = tag
            if tag == "node":
                self.records.add_node(attributes["id"])
                self.records.add_label("label", attributes.get("label", ""))
            else:
                self.records.add_edge(attributes["source"], attributes["target"])
                if "type" in attributes:
                    self.records.set_edge_direction(attributes["type"] == "directed")
                if "weight" in attributes:
                    self.records.add_edge_value("weight", attributes["weight"])
        elif tag == "attvalue" and self.parent:
            attribute_id = attributes["for"] if "for" in attributes else attributes["id"]  # id in GEXF 1.0
            add_value = self.records.add_edge_value if self.parent == "edge" else self.records.add_node_value
            add_value(self.titles.get((self.parent, attribute_id), attribute_id), attributes["value"])
        elif tag == "attributes":
            self.attribute_class = attributes["class"]
        elif tag == "attribute":
            self.title = attributes.get("title", attributes["id"])
            self.titles[self.attribute_class, attributes["id"]] = self.title
            if self.attribute_class == "node" and attributes.get("type") == "string":
                self.records.attributes.strings.add(self.title)
        elif tag in ("nodes", "edges") and "count" in attributes:
            self.declared_counts[tag] = attributes["count"]
        elif tag == "graph":
            if self.has_graph:
                raise_unsupported("a second or nested graph")
            self.has_graph, self.records.is_directed = True, attributes.get("defaultedgetype") == "directed"

    def end_element(self, tag: str) -> None:
        if tag == self.parent:
            self.parent = ""
        elif tag == "default" and self.attribute_class == "edge":
            self.records.add_edge_default(self.title, "".join(self.text_parts))
        elif tag == "default" and self.attribute_class == "node":
            self.records.attributes.defaults[self.title] = "".join(self.text_parts)
