"""Writers of the formats that declare their vertices, and so can store the community of each."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucd._utils.errors import InputWarning, warn
from gpucd.graph import Graph
from gpucd.graph.kinds import DIRECTED, UNDIRECTED, get_sided_names
from gpucd.io.lines import format_names, write_lines, write_rows
from gpucd.io.node_link import is_valid_id
from gpucd.io.sides import build_unique_names
from gpucd.io.writers import get_side_names, list_edges

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_JSON_HEAD = '{"directed": %s, "multigraph": false,'
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_NOT_IN_PAJEK = r'[\x00-\x1f"\\]|&#'  # readers differ on escapes
_MAX_PAJEK_CLUSTER = 999_999_996  # Pajek reserves larger numbers


class Attribute(NamedTuple):
    """A vertex attribute, whose value for vertex v is `values[codes[v]]`."""

    name: str
    codes: np.ndarray
    values: np.ndarray

    @property
    def type(self) -> str:
        """The type, as GraphML names it."""
        if self.values.dtype.kind not in "iu" or self.values.max(initial=0) >= 2**63:
            return "string"
        return "int" if (self.values == self.values.astype(np.int32)).all() else "long"


class _Dialect(NamedTuple):
    """How a format writes text. `quote` escapes it and adds any delimiters."""

    name: str
    forbidden: str
    quote: Callable[[str], str]

    def quote_names(self, names: np.ndarray, noun: str = "vertex") -> list[str]:
        return list(map(self.quote, format_names(names, self.forbidden, f"to {self.name}", noun)))

    def format_attributes(self, attributes: Sequence[Attribute], template: str) -> Iterator[str]:
        """Yield for each vertex the concatenation of `template`, formatted with each name and value."""
        columns = []
        for attribute in attributes:
            is_text = attribute.type == "string"
            values = self.quote_names(attribute.values, attribute.name) if is_text else attribute.values
            texts = np.array([template % (attribute.name, value) for value in values], object)
            columns.append(texts[attribute.codes])
        return map("".join, zip(*columns, strict=True)) if columns else repeat("")


def _encode_character(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def _escape_xml(text: str) -> str:
    return re.sub(r"[\t\r\n]", _encode_character, html.escape(text))


def _quote_gml(text: str) -> str:
    escaped = text.replace("&", "&amp;").replace('"', "&quot;")  # igraph decodes no &#34;
    return f'"{re.sub("[^ -~]", _encode_character, escaped)}"'


_GML = _Dialect("GML", r"\0", _quote_gml)
_GRAPHML = _Dialect("GraphML", _NOT_IN_XML, _escape_xml)
_GEXF = _Dialect("GEXF", _NOT_IN_XML, _escape_xml)
_JSON = _Dialect("JSON", r"\0", json.dumps)
_PAJEK = _Dialect("Pajek", _NOT_IN_PAJEK, '"{}"'.format)


def _get_names(graph: Graph) -> np.ndarray:
    """Return a name for each vertex that no other has, even on the other side of a bipartite graph."""
    if (
        graph.is_bipartite
        and (names := get_sided_names(graph.names, graph.n_rows, graph.n_vertices)) is not None
    ):
        return build_unique_names(names)
    return np.arange(graph.n_vertices) if graph.names is None else graph.names


def _add_side_attribute(graph: Graph, attributes: list[Attribute]) -> list[Attribute]:
    if graph.n_rows is None:
        return attributes
    sides = (np.arange(graph.n_vertices) >= graph.n_rows).astype(np.int8)
    return [Attribute("bipartite", sides, np.arange(2)), *attributes]


def _get_edge_type(graph: Graph) -> str:
    return DIRECTED if graph.is_directed else UNDIRECTED


def _build_edge_columns(graph: Graph, ids: Iterable[Any]) -> list[Any]:
    """Return Arrow columns: the `ids` of the sources and of the targets, and the weights unless all are 1."""
    texts = pa.array(map(str, ids), pa.large_string())
    sources, targets, weights = list_edges(graph)
    columns = [pa.DictionaryArray.from_arrays(endpoints, texts) for endpoints in (sources, targets)]
    return columns if weights is None else [*columns, pa.array(weights)]


def _write_gml(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    attributes = _add_side_attribute(graph, attributes)
    rows = zip(
        _GML.quote_names(_get_names(graph)), _GML.format_attributes(attributes, " %s %s"), strict=False
    )
    nodes = (f"  node [ id {vertex} label {label}{values} ]" for vertex, (label, values) in enumerate(rows))
    write_lines(file, ["graph [", f"  directed {graph.is_directed:d}"], nodes)
    columns, weight = _build_edge_columns(graph, range(graph.n_vertices)), ""
    if len(columns) > 2:  # a real number needs a decimal point
        texts, weight = columns[2].cast(pa.large_string()), " weight %s"
        columns[2] = pc.replace_substring_regex(texts, "^([0-9]+)(e|$)", r"\1.0\2")
    write_rows(file, f"  edge [ source %s target %s{weight} ]", columns)
    write_lines(file, ["]"])


def _write_graphml(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    names, attributes = _get_names(graph), _add_side_attribute(graph, attributes)
    ids = _GRAPHML.quote_names(names)
    if graph.names is not None:  # igraph takes the vertex names from this attribute
        attributes = [Attribute("name", np.arange(len(ids)), names.astype(object)), *attributes]
    columns = _build_edge_columns(graph, ids)
    is_weighted = len(columns) > 2
    head = [
        _XML_DECLARATION,
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(f'<key id="{a.name}" for="node" attr.name="{a.name}" attr.type="{a.type}"/>' for a in attributes),
        *['<key id="weight" for="edge" attr.name="weight" attr.type="double"/>'] * is_weighted,
        f'<graph edgedefault="{_get_edge_type(graph)}">',
    ]
    rows = zip(ids, _GRAPHML.format_attributes(attributes, '<data key="%s">%s</data>'), strict=False)
    write_lines(file, head, (f'<node id="{node_id}">{values}</node>' for node_id, values in rows))
    end = '><data key="weight">%s</data></edge>' if is_weighted else "/>"
    write_rows(file, f'<edge source="%s" target="%s"{end}', columns)
    write_lines(file, ["</graph>", "</graphml>"])


def _write_gexf(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    ids = labels = _GEXF.quote_names(_get_names(graph))
    attributes = _add_side_attribute(graph, attributes)
    if graph.is_bipartite:  # the labels omit the side
        sides = get_side_names(graph)
        labels = [
            label
            for names, n in sides
            for label in _GEXF.quote_names(np.arange(n) if names is None else names)
        ]
    types = {a.name: "integer" if a.type == "int" else a.type for a in attributes}
    declarations = [f'<attribute id="{name}" title="{name}" type="{types[name]}"/>' for name in types]
    head = [
        _XML_DECLARATION,
        '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">',
        f'<graph mode="static" defaultedgetype="{_get_edge_type(graph)}">',
        *(['<attributes class="node">', *declarations, "</attributes>"] if attributes else []),
        f'<nodes count="{len(ids)}">',
    ]
    end = "><attvalues>{2}</attvalues></node>" if attributes else "/>"
    values = _GEXF.format_attributes(attributes, '<attvalue for="%s" value="%s"/>')
    nodes = map(('<node id="{0}" label="{1}"' + end).format, ids, labels, values)
    write_lines(file, head, nodes, ["</nodes>", f'<edges count="{graph.n_edges}">'])
    columns = [pa.array(np.arange(graph.n_edges)), *_build_edge_columns(graph, ids)]
    weight = ' weight="%s"' * (len(columns) > 3)
    write_rows(file, f'<edge id="%s" source="%s" target="%s"{weight}/>', columns)
    write_lines(file, ["</edges>", "</graph>", "</gexf>"])


def _write_json_lists(
    graph: Graph, file: Any, attributes: list[Attribute], ids: list[str], node_keys: list[str], wrapper: str
) -> None:
    """Write the members "nodes" and "edges". The members of each element replace the %s in `wrapper`."""
    members = (", ".join(f'"{key}": {node_id}' for key in node_keys) for node_id in ids)
    nodes = map(
        str.__add__, members, _JSON.format_attributes(_add_side_attribute(graph, attributes), ', "%s": %s')
    )
    write_lines(file, ['"nodes": ['])
    write_rows(file, wrapper, [pa.array(nodes, pa.large_string())], ",")
    write_lines(file, ['], "edges": ['])
    columns = _build_edge_columns(graph, ids)
    write_rows(
        file, wrapper % ('"source": %s, "target": %s' + ', "weight": %s' * (len(columns) > 2)), columns, ","
    )
    write_lines(file, ["]"])


def _write_node_link(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    names = _get_names(graph)
    ids = _JSON.quote_names(names)
    if all(map(is_valid_id, values := names.tolist())):  # JSON can represent their types
        ids = list(map(json.dumps, values))
    write_lines(file, [_JSON_HEAD % json.dumps(graph.is_directed), '"graph": {},'])
    _write_json_lists(graph, file, attributes, ids, ["id"], "{%s}")
    write_lines(file, ["}"])


def _write_cytoscape(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    ids = _JSON.quote_names(_get_names(graph))
    write_lines(file, [_JSON_HEAD % json.dumps(graph.is_directed), '"data": {}, "elements": {'])
    # Cytoscape displays "name", and NetworkX identifies a node by "value".
    _write_json_lists(graph, file, attributes, ids, ["id", "name", "value"], '{"data": {%s}}')
    write_lines(file, ["}}"])


def _write_pajek(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    labels = _PAJEK.quote_names(_get_names(graph))
    count_line = f"*Vertices {len(labels)}"
    vertices = (f"{number} {label}" for number, label in enumerate(labels, 1))
    first_line = f"{count_line} {graph.n_rows}" if graph.is_bipartite else count_line
    write_lines(file, [first_line], vertices, ["*Arcs" if graph.is_directed else "*Edges"])
    columns = _build_edge_columns(graph, range(1, len(labels) + 1))
    write_rows(file, " ".join(["%s"] * len(columns)), columns)
    for attribute in attributes:
        write_lines(file, ["", f"*Partition {attribute.name}", count_line])
        write_rows(file, "%s", [pa.array(_get_cluster_numbers(attribute))])


def _write_pajek_project(graph: Graph, file: Any, attributes: list[Attribute]) -> None:
    write_lines(file, ["*Network graph"])
    _write_pajek(graph, file, attributes)


def _get_cluster_numbers(attribute: Attribute) -> np.ndarray:
    values = attribute.values
    if attribute.type == "int" and ((values >= 0) & (values <= _MAX_PAJEK_CLUSTER)).all():
        return values[attribute.codes]
    problem = "Pajek does not store community names: the communities are numbered from 1, by decreasing size."
    warn(InputWarning(problem, remedy="To keep the names, write a .gexf or .graphml file."))
    return attribute.codes + 1


MARKUP_WRITERS: dict[str, Callable[[Graph, Any, list[Attribute]], None]] = {
    "GML": _write_gml,
    "GraphML": _write_graphml,
    "GEXF": _write_gexf,
    "JSON": _write_node_link,
    "Cytoscape JSON": _write_cytoscape,
    "Pajek": _write_pajek,
    "Pajek project": _write_pajek_project,
}
