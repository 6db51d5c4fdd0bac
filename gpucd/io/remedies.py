"""Remedies that several readers share."""

from typing import Any

from gpucd._utils.errors import Argument, Text

SEPARATOR_REMEDY = ("Or set the separator with ", Argument("sep"), ".")
SUFFIX_REMEDY = "If this is an edge list, change its suffix to .txt."
TITLE_REMEDY = "If the file has a title line, start it with #."
WEIGHT_REMEDY = ("Correct it, or pass ", Argument("weight", None), " to ignore the weights.")


def build_remedy(condition: str, **arguments: Any) -> Text:
    """Return the sentence `<condition>, pass <argument> and <argument>.`"""
    parts: list[str | Argument] = [part for item in arguments.items() for part in (" and ", Argument(*item))]
    return (f"{condition}, pass ", *parts[1:], ".")
