"""The candidate methods, and their scores on the surrogate models."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.progress import Report, scale_progress
from gpucd._utils.seeds import offset_seeds
from gpucd.experiments import Method, summarize, sweep
from gpucd.graph import Graph
from gpucd.qualities import Projection, get_quality, heuristic_latitude
from gpucd.recommendation.scales import Scale
from gpucd.recommendation.surrogates import SurrogateModel

PROJECTION_QUERIES = ("adjacency", "modularity", "jaccard")
MAX_RESOLUTION_RATIO = 2.1  # candidates lie within this factor of a plausible resolution
CONFIDENCE = 0.95
RELATIVE_TOLERANCE = 0.01  # of a difference in an index, relative to its largest mean


class Candidate(NamedTuple):
    method: Method  # for the real graph
    multiple: float | None = None  # of the quality's default resolution

    def get_model_method(self, volume_fraction: float, density: float) -> Method:
        """Return the equivalent method for a model with this volume fraction and density."""
        if self.multiple is None:
            return self.method
        unit = density if self.method.quality == "cpm" else 1
        return replace(self.method, resolution=self.multiple * volume_fraction * unit)


def list_candidates(graph: Graph, scales: list[Scale]) -> list[Candidate]:
    """Return default Leiden, and both linear qualities at the resolutions of `scales`."""
    multiples = sorted({scale.resolution for scale in scales})
    candidates = []
    for quality, values in (("modularity", sorted({1.0, *multiples})), ("cpm", multiples[::2])):
        unit = get_quality(quality).compute_default_resolution(graph)
        for multiple in values:
            candidates.append(Candidate(Method("leiden", quality, float(f"{multiple * unit:.6g}")), multiple))
    return candidates


def select_nearby_scales(scales: list[Scale], center: Scale) -> list[Scale]:
    low, high = center.resolution / MAX_RESOLUTION_RATIO, center.resolution * MAX_RESOLUTION_RATIO
    return [scale for scale in scales if low <= scale.resolution <= high]


def list_resolution_free_candidates(samples: list[tuple[Graph, Any]]) -> list[Candidate]:
    """Return correlation optimization, and projections at the latitudes estimated from `samples`."""
    qualities: list[Any] = ["correlation"]
    graphs, truths = zip(*samples, strict=True)
    for query in PROJECTION_QUERIES:
        with suppress(ValueError):  # the truths are trivial, so there is no latitude
            qualities.append(Projection(query, round(heuristic_latitude(graphs, truths, query), 4)))
    return [Candidate(Method("leiden", quality)) for quality in qualities]


def run_trials(
    surrogates: list[SurrogateModel],
    densities: list[float],
    candidates: list[Candidate],
    repeats: int,
    index: Any,
    seed: int,
    device: str,
    report: Report,
) -> Any:
    """Run one sweep for each model, with methods named after the candidates, and concatenate the rows."""
    import pandas as pd

    tables, seeds = [], offset_seeds(seed, np.arange(len(surrogates))).tolist()
    for position, (name, model, volume_fraction) in enumerate(surrogates):
        methods = [entry.get_model_method(volume_fraction, densities[position]) for entry in candidates]
        step = scale_progress(report, position / len(surrogates), (position + 1) / len(surrogates))
        table = sweep({name: model}, methods, repeats, [index], seeds[position], progress=step, device=device)
        tables.append(table.loc[:, ["model", *table.loc[:, "repeat":]]].astype({"model": str, "method": str}))
    return pd.concat(tables, ignore_index=True)


def rank_candidates(trials: Any, index: Any) -> Any:
    """Return a row for each method, best first. All ran on the same graphs, so the comparison is paired."""
    signed_scores = trials[index.name] * (-1 if index.lower_is_better else 1)
    means = signed_scores.groupby(trials["method"], sort=False).mean()
    if means.isna().all():
        raise ValueError(f"The index {index.name!r} is undefined on every model graph. Choose another.")
    best_scores = signed_scores.where(trials["method"] == means.idxmax())
    behind = best_scores.groupby([trials["model"], trials["repeat"]]).transform("max") - signed_scores
    names = [index.name, "behind"]
    summary = summarize(trials.assign(behind=behind), names, "method", CONFIDENCE)
    table = summary[["method", *(name + end for name in names for end in ("", "_low", "_high")), "trials"]]
    tolerance = RELATIVE_TOLERANCE * np.abs(means).max()
    table = table.assign(tied=(table["behind_low"] <= 0) | (table["behind"] <= tolerance))
    return table.sort_values("behind", kind="stable", ignore_index=True)
