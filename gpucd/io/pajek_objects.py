"""Splitting of a Pajek file into its networks, partitions and other objects."""

import re
from typing import NamedTuple

from gpucd._utils.errors import InputError, Text
from gpucd.io.parsed_graph import select_object

HEADER = re.compile(r"\*\s*([A-Za-z]*)([^%#]*)")
VERTEX_SECTIONS = ("vertices", "nodes")
_OBJECT_KINDS = ("network", "partition", "vector", "permutation", "cluster", "hierarchy")


class PajekObject(NamedTuple):
    """An object's numbered lines, without its title line, comments and empty lines."""

    kind: str
    name: str
    lines: list[tuple[int, bytes]]


def split_objects(data: bytes, default_kind: str) -> list[PajekObject]:
    """Return the objects in file order. One with neither a title line nor edges is of `default_kind`."""
    objects = [PajekObject(default_kind, "", [])]
    has_title = has_vertices = False
    for line_number, raw_line in enumerate(data.rstrip(b"\x1a").splitlines(), 1):  # DOS appends Ctrl-Z
        line = raw_line.strip()
        if not line or line[0] in b"%#":
            continue
        if line.startswith(b"*") and (header := HEADER.match(text := line.decode())):
            if (section := header[1].lower()) in _OBJECT_KINDS:
                objects.append(PajekObject(section, text[header.end(1) :].strip().strip('"'), []))
                has_title, has_vertices = True, False
                continue
            if section in VERTEX_SECTIONS:
                if has_vertices:
                    objects.append(PajekObject(default_kind, "", []))
                    has_title = False
                has_vertices = True
            elif not has_title:
                objects[-1] = objects[-1]._replace(kind="network")
            elif objects[-1].kind != "network":
                problem = f"line {line_number}: *{section[:80]} is outside a network."
                raise InputError(problem, remedy="Add a *Network line.")
        objects[-1].lines.append((line_number, line))
    return objects


def select_pajek_object(
    objects: list[PajekObject], kind: str, selector: str | int | None, remedy: Text
) -> PajekObject:
    candidates = [item for item in objects if item.kind == kind and item.lines]
    if not candidates:
        raise InputError(f"the Pajek file contains no {kind}.")
    return candidates[select_object([item.name for item in candidates], selector, f"{kind}s", remedy)]


def parse_integer(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise InputError(f"expected a vertex number or a count of at most 18 digits; got {text[:80]!r}.")
    return int(text)
