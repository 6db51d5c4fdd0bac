"""The vertex attributes of a markup file, and the labels and sides that they contain."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd.graph.columns import LABEL_ROLES, ColumnMismatchError, find_columns, match_columns
from gpucd.graph.names import as_vector, get_item

_INTEGER = re.compile(r"\s*([+-]?[0-9]{1,100})(?:\.0*)?\s*")
_MISSING_NUMBER = re.compile(r"(?i)\s*[+-]?(?:nan?|inf(?:inity)?)?\s*")
_SIDE_ATTRIBUTES = "bipartite", "type", "side"  # NetworkX's, igraph's, and that of gpucd's tables
_SIDE_BY_TEXT = {"0": 0, "0.0": 0, "false": 0, "row": 0, "1": 1, "1.0": 1, "true": 1, "column": 1}
_MAX_LISTED_ATTRIBUTES = 20


class VertexAttributes:
    """The text of each attribute for each vertex."""

    def __init__(self) -> None:
        self.values: dict[str, dict[int, str]] = defaultdict(dict)  # by attribute, then by vertex
        self.defaults: dict[str, str] = {}
        self.strings: set[str] = set()  # the attributes whose type in the file is a string

    @property
    def titles(self) -> list[str]:
        return list(self.values | self.defaults)

    def get_column(self, attribute: str, n: int) -> list[str | None]:
        values, default = self.values.get(attribute, {}), self.defaults.get(attribute)
        return [values.get(vertex, default) for vertex in range(n)]

    def read_labels(self, label: str | int | None, names: np.ndarray) -> np.ndarray:
        """Return the attribute `label`, or else the one titled as labels, for the vertices `names`."""
        attribute = self._select_label_attribute(label)
        texts, is_string = self.get_column(attribute, len(names)), attribute in self.strings
        missing = {
            text for text in set(texts) if not text or (not is_string and _MISSING_NUMBER.fullmatch(text))
        }
        if vertices := [vertex for vertex, text in enumerate(texts) if text in missing]:
            example = get_item(names, vertices[0])
            problem = f"{len(vertices):,} node(s) have no {attribute!r}, such as {example!r}."
            raise InputError(problem, remedy="Give each vertex one label.")
        integers = {text: int(match[1]) for text in set(texts) if (match := _INTEGER.fullmatch(text or ""))}
        are_integers = not is_string and len(integers) == len(set(texts))
        return as_vector(map(integers.get, texts) if are_integers else texts, "labels")

    def read_sides(self, ids: list[Any]) -> np.ndarray:
        """Return whether each of the nodes `ids` is a column. Of two other values, the first denotes rows."""
        titles = self.titles
        attribute = next((titles[i] for name in _SIDE_ATTRIBUTES for i in find_columns(name, titles)), None)
        if attribute is None and ids:
            problem = (
                f" needs one of the node attributes {list(_SIDE_ATTRIBUTES)}, with the side of each node."
            )
            raise InputError(Argument("bipartite", True), problem, remedy="Add one, or export an edge list.")
        texts = [(text or "").strip().lower() for text in self.get_column(attribute or "", len(ids))]
        if "" in texts:
            raise InputError(f"the node {ids[texts.index('')]!r} has no {attribute!r}, which is its side.")
        values = list(dict.fromkeys(texts))
        if not _SIDE_BY_TEXT.keys() >= set(values) and len(values) != 2:
            raise InputError(f"the node attribute {attribute!r} must have two values; got {values[:5]}.")
        side_by_text = _SIDE_BY_TEXT if _SIDE_BY_TEXT.keys() >= set(values) else {values[0]: 0, values[1]: 1}
        return np.array([side_by_text[text] for text in texts], bool)

    def _select_label_attribute(self, label: str | int | None) -> str:
        titles = self.titles
        if label is None:
            known = [
                i for i in match_columns(titles, LABEL_ROLES.patterns[1]) if titles[i].lower() != "label"
            ]
            indices = find_columns("community", titles) or known
        else:
            indices = find_columns(str(label), titles)
        if len(indices) == 1:
            return titles[indices[0]]
        if not titles:
            raise InputError("the nodes have no attributes, so the file contains no labels.")
        remedy = f"Select one of {titles[:_MAX_LISTED_ATTRIBUTES]} with ", Argument("label"), "."
        if label is None:
            raise InputError("cannot infer which node attribute contains the labels.", remedy=remedy)
        raise ColumnMismatchError(f"no node has the attribute {label!r}.", remedy=remedy)
