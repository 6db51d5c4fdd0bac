"""The pictures of a report, as embedded images of bounded size."""

from __future__ import annotations

from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

import numpy as np

from gpucd.explanation.coordinates import Coordinates
from gpucd.explanation.formatting import format_count, format_value
from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.plots import draw_communities, draw_community_graph

MAX_IMAGE_BYTES = 600_000
WIDTH_INCHES, HEIGHT_RANGE_INCHES, DOTS_PER_INCH = 11.0, (4.0, 7.5), 170
_WEBP_QUALITIES = 90, 75, 50, 25, 0


def render_figures(graph: Graph, partition: Partition, coordinates: Coordinates | None) -> tuple[str, str]:
    """Return the HTML of the picture of the vertices, and of that of the communities."""
    caption, height = "Each dot is a vertex, colored by its community.", HEIGHT_RANGE_INCHES[1]
    if coordinates is not None:
        points = coordinates.points[~np.isnan(coordinates.points).any(axis=1)]
        x_extent, y_extent = np.ptp(points, axis=0)
        height = np.clip(1.1 * WIDTH_INCHES * y_extent / (x_extent or 1), *HEIGHT_RANGE_INCHES)
        if coordinates.columns:
            caption += " The positions are {} and {}.".format(*map(format_value, coordinates.columns))
        if omitted_count := graph.n_vertices - len(points):
            omitted = format_count(omitted_count, "vertex", "vertices")
            caption += f" Omitted for lack of a position: {omitted}."
    vertex_axes = draw_communities(graph, partition, coordinates and coordinates.points, _create_axes(height))
    community_axes = draw_community_graph(graph, partition, _create_axes(HEIGHT_RANGE_INCHES[1]))
    community_caption = (
        "A disk's area shows the size of a community, and a line's width the weight between two."
    )
    return _format_figure(vertex_axes, caption), _format_figure(community_axes, community_caption)


def _create_axes(height: float) -> Any:
    from matplotlib.figure import Figure  # unlike pyplot, it opens no window and retains nothing

    return Figure((WIDTH_INCHES, height), DOTS_PER_INCH, facecolor="white", layout="constrained").subplots()


def _format_figure(ax: Any, caption: str) -> str:
    from PIL import Image  # a dependency of matplotlib

    ax.figure.savefig(png := BytesIO(), format="png", dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 0})
    image = Image.open(png).convert("RGB")
    for quality in _WEBP_QUALITIES:
        image.save(webp := BytesIO(), "webp", quality=quality)
        if webp.tell() <= MAX_IMAGE_BYTES:
            break
    source, caption = f"data:image/webp;base64,{b64encode(webp.getvalue()).decode()}", escape(caption)
    return f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'
