"""Series styles that stay distinct in grayscale and to color-blind readers."""

from typing import Any

# Okabe and Ito's palette without yellow. The lengths are coprime, so 280 series have distinct styles.
_COLORS = "#0072B2", "#E69F00", "#000000", "#009E73", "#D55E00", "#56B4E9", "#CC79A7"
_MARKERS = "o", "s", "^", "D", "v", "<", "x", "*"
_LINE_STYLES = "-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1))


def get_series_style(index: int) -> dict[str, Any]:
    """Return the keywords of ``Axes.plot`` for a series. Every second marker is hollow."""
    color = _COLORS[index % len(_COLORS)]
    return {
        "color": color,
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 5,
        "markerfacecolor": "white" if index % 2 else color,
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
        "linewidth": 1.3,
    }


def disable_math_text(*texts: Any) -> None:
    """Show the texts literally, since names from the user may contain dollar signs."""
    for text in texts:
        text.set_parse_math(False)
