"""Streaming XML parsing with expat, which builds no tree and loads no external resource."""

from collections.abc import Callable
from typing import Any, NoReturn
from xml.parsers import expat

from gpucd._utils.errors import InputError
from gpucd.io.records import FLAT_GRAPH_REMEDY


def raise_unsupported(construct: str) -> NoReturn:
    raise InputError(f"{construct} is not supported.", remedy=FLAT_GRAPH_REMEDY)


def parse_xml(
    file_format: str,
    data: bytes,
    start_element: Callable[[str, dict[str, str]], None],
    end_element: Callable[[str], None],
    add_text: Callable[[str], None],
) -> None:
    """Call the handlers in document order. A KeyError from a handler denotes a missing XML attribute."""

    def reject_entity(name: str, *_: Any) -> None:
        problem = f"an entity declaration is not supported; got {name!r}."
        raise InputError(problem, remedy="Replace the entity with its text.")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = add_text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = reject_entity
    try:
        parser.Parse(data, True)
    except InputError as error:
        raise error.add_prefix(f"line {parser.CurrentLineNumber}: ") from None
    except KeyError as error:
        raise InputError(f"line {parser.CurrentLineNumber}: the attribute {error} is missing.") from None
    except (expat.ExpatError, LookupError) as error:
        raise InputError(f"the {file_format} is truncated or malformed: {error}.") from None
