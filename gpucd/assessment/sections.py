"""The sentences of an assessment's report."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from gpucd.assessment.p_values import compute_p_value
from gpucd.graph import BIPARTITE, DIRECTED, UNDIRECTED

Assessment: TypeAlias = Any  # result.py imports this module

MAX_LISTED_NAMES = 5
_GROUP_CAVEAT = (
    "Passing shows that the points form separate groups. It does not show that each cluster is one of them, "
    "and groups that overlap can fail."
)
_PAIR_NOUNS = {UNDIRECTED: "pairs", DIRECTED: "ordered pairs", BIPARTITE: "row-column pairs"}
_DEGREE_NOUNS = {
    UNDIRECTED: "degrees",
    DIRECTED: "in-degrees, out-degrees, reciprocal degrees",
    BIPARTITE: "sides, degrees",
}
NULL_DESCRIPTIONS = {
    "degrees": (
        "Random graphs with the same {degrees} and attached trees, and any weights tied to the degrees as "
        "they are here. Passing shows more structure than those explain. It does not show that each "
        "cluster is real."
    ),
    "geometric": (
        "The graph looks like a nearest-neighbor graph, so it is compared with those of one elongated "
        f"group of points. {_GROUP_CAVEAT} With the points, assess can fit their shape instead."
    ),
    "gaussian": (
        f"Nearest-neighbor graphs of one Gaussian with the principal variances of the points. {_GROUP_CAVEAT}"
    ),
    "none": (
        "None fits. The graph's edges are local, as in a mesh or a road network, but it is not a "
        "nearest-neighbor graph. Such a graph has regions of high modularity whether or not it has "
        "communities."
    ),
}


def list_sections(result: Assessment) -> list[tuple[str, str]]:
    """Return the title and text of each section of the report."""
    scores = {
        "modularity": result.modularity,
        "CPM": result.cpm,
        "correlation with the graph": result.correlation,
        "coverage": result.coverage,
        "Gini-Simpson complexity": result.gini_simpson,
        "least conductance": result.conductance,
    }
    graph, clusters = result.graph, _format_cluster_count(result.n_clusters)
    edges, omission = "edges", ""
    if graph.kind != UNDIRECTED:
        del scores["correlation with the graph"]
        edges, omission = "directed edges", f" The correlation is left out for a {graph.kind} graph."
    if graph.is_bipartite:
        edges = f"edges between {graph.n_rows:,} rows and {graph.n_columns:,} columns"
    score_list = ", ".join(f"{name} {_format_number(value)}" for name, value in scores.items())
    return [
        ("Verdict", _describe_verdict(result)),
        ("Input", f"{graph.n_vertices:,} vertices, {graph.n_edges:,} {edges}, {clusters}."),
        ("Density test", _describe_density_test(result)),
        *([("Null model", _describe_null_model(result))] if result.null_model else []),
        ("Random-graph test", _describe_null_test(result)),
        ("The graph itself", _describe_structure(result)),
        ("Clusters", _describe_clusters(result)),
        ("Scores", f"{score_list}.{omission}"),
        *(("Note", note) for note in _list_notes(result)),
    ]


def _format_number(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.4g}"


def _format_percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def _format_cluster_count(count: int) -> str:
    return "1 cluster" if count == 1 else f"{count:,} clusters"


def _format_outcome(passed: bool | None) -> str:
    return "Passed." if passed else "Failed."


def _describe_verdict(result: Assessment) -> str:
    verdict = "is significant" if result.significant else "is not significant"
    basis = "The labels are taken to come from outside the graph, so the density test decides alone."
    if result.fitted:
        basis = (
            "The labels are taken to be fitted to this graph, so both tests below must pass: "
            "an algorithm finds dense clusters even in pure noise."
        )
    if result.fitted and result.null_model == "none":
        basis = "No null model fits this graph, so the test says nothing for or against the clusters."
    return f"This clustering {verdict} at the {_format_percent(result.alpha)} level. {basis}"


def _describe_density_test(result: Assessment) -> str:
    overall, pairs = _format_percent(result.density), _PAIR_NOUNS[result.graph.kind]
    if result.n_clusters == 1:
        return (
            "With one cluster there is nothing to compare, and only the graph's density speaks for it: "
            f"{overall} of all {pairs} of vertices are joined, where a perfect cluster has 100%."
        )
    if result.graph.is_bipartite and math.isnan(result.gamma):
        return "Failed. Either inside or between the clusters, there is no pair of a row and a column."
    if math.isnan(result.mean_intra):
        return "Failed. Every vertex is alone in its cluster, so no cluster has a density."
    text = (
        f"{_format_outcome(result.density_significant)} On average {_format_percent(result.mean_intra)} "
        f"of the {pairs} inside a cluster are joined, against {overall} in the whole graph and "
        f"{_format_percent(result.mean_inter)} between clusters. "
    )
    if (weighted := result.weighted) is not None:
        means = map(_format_number, (weighted.mean_intra, weighted.density, weighted.mean_inter))
        text += "The mean weights per pair are {}, {} and {}. ".format(*means)
    if not (result.inequalities_hold or (weighted is not None and weighted.inequalities_hold)):
        return text + "In a good clustering each of these is higher than the next."
    evidence = _describe_evidence(
        result.label_p_value,
        result.shuffled_gammas,
        result.gamma,
        "shuffles of the labels",
        "their exact variance",
    )
    text += f"The gap between inside and between, gamma, is {_format_number(result.gamma)}. {evidence} "
    if weighted is not None:
        text += f"With the weights, gamma is {_format_number(weighted.gamma)}, and both together give "
        text += f"p = {result.density_p_value:.2g}. "
    if not result.t_test_applies:
        return text + "There are too few clusters to rely on a t-test."
    t_statistic, p_value = map(_format_number, (result.t_statistic, result.t_p_value))
    return text + f"A t-test gives t = {t_statistic}, p = {p_value}."


def _describe_evidence(p_value: float, draws: np.ndarray, observed: float, noun: str, bound: str) -> str:
    """Say how many of `draws` reach `observed`, and name the `bound` if it gave the p-value."""
    rank_p_value = compute_p_value(draws, observed)
    count = round(rank_p_value * (len(draws) + 1)) - 1
    text = f"{f'{count:,}' if count else 'None'} of {len(draws):,} {noun} did as well"
    return (
        f"{text}; {bound} gives p <= {p_value:.2g}."
        if p_value < rank_p_value
        else f"{text} (p = {p_value:.2g})."
    )


def _describe_null_model(result: Assessment) -> str:
    text = NULL_DESCRIPTIONS[result.null_model].format(degrees=_DEGREE_NOUNS[result.graph.kind])
    return text + " Directions are ignored here." * (
        result.graph.is_directed and result.null_model != "degrees"
    )


def _describe_null_test(result: Assessment) -> str:
    if result.null_model is None:
        return "Left out."
    if result.null_model == "none":
        return "Not passed, for lack of a null model."
    if not len(result.null_modularities):
        return (
            "Passed. A random graph is unlikely to have any vertex set as well separated as the best cluster "
            f"(p <= {result.null_p_value:.2g}), so none was drawn."
        )
    if result.null_model == "degrees":
        draws, observed = result.null_modularities, result.null_statistic
        modularity, capped = map(_format_number, (result.modularity, observed))
        text = f"The labels have a modularity of {modularity}."
        if capped != modularity:
            text += f" It counts as {capped}, which is what the test's own search finds in this graph."
    else:
        draws, observed = result.null_separations, result.separation
        text = f"The labels have a separation of {_format_number(observed)}."
    bound = "a bound on modularity or on the best cluster"
    mean = _format_number(draws.mean())
    text = f"{_format_outcome(result.null_significant)} {text} Random graphs reach {mean} on average."
    if math.isnan(result.undirected_p_value):
        return f"{text} {_describe_evidence(result.null_p_value, draws, observed, 'random graphs', bound)}"
    return (
        f"{text} The edges lead from sources to sinks, and such an order raises directed modularity without "
        f"communities. So the labels must also pass without directions, "
        f"where p = {result.undirected_p_value:.2g}. Both tests together give p = {result.null_p_value:.2g}."
    )


def _describe_structure(result: Assessment) -> str:
    if result.has_structure is None:
        return "Not tested for community structure."
    finding = f"modularity {_format_number(result.graph_modularity)}"
    if result.null_model != "degrees":
        finding = f"separation {_format_number(result.graph_separation)}"
    evidence = f"a search finds {finding} (p = {result.structure_p_value:.2g})"
    if not result.has_structure:
        return f"It shows no more community structure than a random graph: {evidence}."
    advice = "" if result.null_significant else " Other labels capture more of it, by that measure."
    return f"It has significant community structure: {evidence}.{advice}"


def _describe_clusters(result: Assessment) -> str:
    if np.isnan(result.cluster_p_values).all():
        return "Not tested."
    names = result.cluster_names[result.cluster_p_values <= result.alpha]
    text = f"Significant on their own: {len(names):,} of {result.n_clusters:,}"
    text += f" ({_format_names(names)})." if 0 < len(names) < result.n_clusters else "."
    if len(result.indistinct_indices):
        pairs = result.cluster_names[result.indistinct_indices]
        text += f" Pairs not shown to be distinct: {_format_names(pairs)}."
    return text


def _list_notes(result: Assessment) -> list[str]:
    limit = math.sqrt(result.graph.n_edges / 2) - 1
    unit = "edges of average weight" if result.graph.is_weighted else "edges"
    resolution_limit = f"under {limit:,.1f} {unit} inside"
    findings = (
        (result.parts > 1, "disconnected, with parts that no edge inside the cluster joins"),
        (result.too_small, f"too small for modularity, which tends to merge those with {resolution_limit}"),
        (result.too_large, "too large for modularity, given the share of edges that leave, and may be split"),
    )
    return [
        f"{_format_cluster_count(count)} {'is' if count == 1 else 'are'} {finding}: "
        f"{_format_names(result.cluster_names[mask])}."
        for mask, finding in findings
        if (count := int(mask.sum()))
    ]


def _format_names(names: np.ndarray) -> str:
    suffix = f" and {len(names) - MAX_LISTED_NAMES:,} more" if len(names) > MAX_LISTED_NAMES else ""
    return ", ".join(map(repr, names[:MAX_LISTED_NAMES].tolist())) + suffix
