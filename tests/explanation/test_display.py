"""The summaries for terminals and notebooks."""

import numpy as np
import pytest

import gpucd
from tests.graphs import build_cycle


def test_the_summary_of_a_large_partition_is_short():
    labels = np.arange(30_000) // 3
    explanation = gpucd.explain_partition(build_cycle(len(labels)), labels, {"team": labels.astype(str)})
    lines = repr(explanation).splitlines()
    assert lines[0] == "10,000 communities in a graph of 30,000 vertices and 30,000 edges"
    assert "Largest 10 of 10,000 in .communities:" in lines and "team: 9 (100%)" in map(str.strip, lines)
    assert len(lines) < 45 and max(map(len, lines)) <= 100 and len(explanation._repr_html_()) < 10_000


def test_costly_columns_are_shown_once_computed():
    explanation = gpucd.explain_partition(*gpucd.models.RingOfCliques(4, 5).sample(seed=0))
    for table, column in ((explanation.communities, "p_value"), (explanation.vertices, "stability")):
        assert column not in repr(explanation)
        assert table[column].notna().all() and column in repr(explanation)


@pytest.mark.parametrize("labels", [["<i>", "<i>", "x"], [0, 0, 0]])
def test_names_stay_text(labels):
    graph = gpucd.Graph.from_edges(["<b>$x$", "007"], ["007", "\x1b[2J\n"])
    explanation = gpucd.explain_partition(graph, labels)
    assert "007" in repr(explanation) and r"\x1b[2J\n" in repr(explanation)
    html = explanation._repr_html_()
    assert "&lt;b&gt;$x$" in html and "<i>" not in html and "mathjax_ignore" in html
