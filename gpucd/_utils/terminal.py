"""Escaping of text that a terminal would interpret as commands."""

import re

# C0 except tab and line feed, DEL, C1, bidirectional overrides, and the surrogates of undecodable bytes.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    """Replace each control character in `text`, except tab and line feed, with its Python escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def shorten_text(text: str, max_length: int = 300) -> str:
    """Return `text` as one line of at most `max_length` characters, with every control character escaped."""
    line = escape_control_characters(text[: max_length + 1]).replace("\n", r"\n").replace("\t", r"\t")
    return line if len(line) <= max_length else line[: max_length - 3] + "..."
