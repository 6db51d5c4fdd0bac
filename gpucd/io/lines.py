"""Formatting of names, and output of lines of text in blocks."""

import re
from collections.abc import Iterable
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from gpucd._utils.errors import InputError

_LINES_PER_BLOCK = 2**16


def format_names(names: np.ndarray, forbidden: str, destination: str, noun: str = "vertex") -> list[str]:
    """Return the names as strings. Raise if one is empty, is repeated or matches the pattern `forbidden`."""
    texts, seen = list(map(str, names.tolist())), set()
    is_forbidden = re.compile(rf"{forbidden}|[\ud800-\udfff]").search
    for text in texts:
        if text in seen or not text or is_forbidden(text):
            cause = f"has {match[0]!r}" if (match := is_forbidden(text)) else "is empty or repeated as text"
            problem = f"The name {text!r} cannot be written {destination}: it {cause}."
            alternative = ", or write a .gpucd file" if noun == "vertex" else ""
            raise InputError(problem, remedy=f"Rename that {noun}{alternative}.")
        seen.add(text)
    return texts


def write_lines(file: Any, *parts: Iterable[str]) -> None:
    for lines in map(iter, parts):
        while block := list(islice(lines, _LINES_PER_BLOCK)):
            file.write(("\n".join(block) + "\n").encode())


def write_rows(file: Any, template: str, columns: list[Any], separator: str = "") -> None:
    """Write a line per row of the Arrow arrays `columns`, whose values replace the %s in `template`.

    `separator` ends every line but the last.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    text_type, row_count = pa.large_string(), len(columns[0])
    literals = [pa.scalar(text, text_type) for text in f"{template}{separator}\n".split("%s")]
    for start in range(0, row_count, _LINES_PER_BLOCK):
        fields = [column.slice(start, _LINES_PER_BLOCK).cast(text_type) for column in columns]
        parts = [part for pair in zip_longest(literals, fields) for part in pair if part is not None]
        lines = pc.binary_join_element_wise(*parts, pa.scalar("", text_type))
        text = memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines)).as_py()]
        is_last = start + _LINES_PER_BLOCK >= row_count
        file.write(text[: -len(separator) - 1] if is_last else text)
    file.write(b"\n" * bool(row_count))
