"""Method selection: find the scale of a graph, and compare methods on models that are fitted to it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gpucd._metrics import describe
from gpucd._utils.progress import Progress, scale_progress, track_progress
from gpucd._utils.seeds import Seed, draw_seed
from gpucd._utils.validation import check_integer
from gpucd.assessment import assess
from gpucd.experiments.plan import build_plan
from gpucd.experiments.trials import sample_graph
from gpucd.graph import UNDIRECTED, as_graph
from gpucd.qualities import get_quality
from gpucd.recommendation.candidates import (
    Candidate,
    list_candidates,
    list_resolution_free_candidates,
    rank_candidates,
    run_trials,
    select_nearby_scales,
)
from gpucd.recommendation.result import Recommendation
from gpucd.recommendation.scales import Scale, ScaleDistribution, matches_hint
from gpucd.recommendation.scan import scan_resolutions
from gpucd.recommendation.selection import find_baseline, run_method, select_finalist
from gpucd.recommendation.structure import bound_structure_p_value, estimate_structure_p_value
from gpucd.recommendation.surrogates import MAX_SURROGATE_EDGES, SurrogateModel, fit_surrogate
from gpucd.similarity import PairIndex, registry

EXTRA_MIXINGS = (0.0, 0.1, 0.05, 0.1, 0.0, 0.05)  # one model each; a fitted partition understates the mixing
EDGES_PER_MODEL, MIN_USER_MODEL_REPEATS, MAX_REPEATS = 30_000, 4, 8
LARGE_EDGES = 50_000  # beyond this the scan contracts the graph, and the assessment is computed on first use
MAX_LARGE_MODELS = 3  # fitted to a large graph
MAX_LARGE_RUNS = 2  # tied candidates that run on a large graph


def recommend(
    graph: Any,
    n_communities: int | None = None,
    seed: Seed = 0,
    *,
    models: Any = None,
    index: str | PairIndex = "correlation",
    progress: Progress = None,
    device: str = "auto",
) -> Recommendation:
    """Find the scale of the communities, and run the method that recovers those of similar graphs best.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    n_communities : int, optional
        The approximate number of communities, excluding very small ones.
    seed : int, numpy.random.Generator or None, default 0
        The source of all random choices.
    models : model, list or dict, optional
        Models as `sweep` takes them, which replace the fitted ones. They should have the size of the graph.
    index : str or PairIndex, default "correlation"
        The index that ranks the methods, as in `compare`.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Recommendation
        The method, its partition of the graph, and the scores of all candidates.

    Raises
    ------
    ValueError
        If an argument is invalid, or the graph has no edge between two vertices.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.recommend(gpucd.models.RingOfCliques(40, 4).sample(0)[0]).partition.n_communities
    40
    """
    graph, seed, similarity_index = as_graph(graph, device), draw_seed(seed), registry.get_index(index)
    graph.check_kind("recommend", UNDIRECTED)
    hint = n_communities
    if hint is not None:
        hint = check_integer("n_communities", hint, 1, graph.n_vertices)
    edge_count = graph.n_nonloop_edges
    is_large = edge_count > LARGE_EDGES
    if edge_count == 0:
        raise ValueError("The graph has no edge between two vertices, so there is no method to choose.")
    surrogates = [] if models is None else _wrap_user_models(models)

    with track_progress(progress, "Recommending") as report:
        scales = scan_resolutions(graph, hint, is_large, seed, scale_progress(report, 0, 0.35))
        distribution = ScaleDistribution(scales, edge_count, hint)
        baseline = find_baseline(graph, distribution, hint, seed)
        center = baseline.scale
        surrogates = surrogates or _fit_surrogates(center, graph.degrees, is_large)
        samples = [sample_graph(surrogate.model, seed, graph.backend) for surrogate in surrogates]
        for sample, _ in samples:
            sample.check_kind("recommend", UNDIRECTED)
        densities = [get_quality("cpm").compute_default_resolution(sample) for sample, _ in samples]

        candidates = list_candidates(
            graph, select_nearby_scales(scales, center) if models is None else scales
        )
        # These act differently on a downscaled model, and on one without the graph's weights.
        if models is not None or (edge_count <= MAX_SURROGATE_EDGES and not graph.is_weighted):
            candidates += list_resolution_free_candidates(samples)
        if baseline.has_spectral_start:
            candidates.append(Candidate(baseline.method, center.resolution))
        min_repeats = 1 if models is None else MIN_USER_MODEL_REPEATS
        repeats = min(max(EDGES_PER_MODEL // edge_count, min_repeats), MAX_REPEATS)
        step = scale_progress(report, 0.4, 0.6)
        trials = run_trials(surrogates, densities, candidates, repeats, index, seed, graph.device, step)
        table = rank_candidates(trials, similarity_index)

        by_name = {candidate.method.name: candidate.method for candidate in candidates}
        tied = [by_name[name] for name in table["method"][table["tied"]]]
        finalists = [baseline]
        # Where Leiden alone is unstable, agreement with its scales is no evidence.
        if models is not None or not baseline.has_spectral_start:
            others = [method for method in tied if method != baseline.method]
            finalists += [
                run_method(graph, method, seed) for method in others[: MAX_LARGE_RUNS if is_large else None]
            ]
        winner = select_finalist(finalists, tied, distribution, models is None, hint)
        (method, scale), is_weak = winner, winner.has_spectral_start
        partition, step = scale.partition, scale_progress(report, 0.65, 1)
        if is_large and graph.points is None:  # any neighbor graph beats the rewired graphs of the estimate
            assessment, p_value = None, estimate_structure_p_value(graph, seed, step)
        else:
            assessment = assess(graph, partition, seed=seed, progress=step)
            p_value = assessment.structure_p_value
        if is_weak and not graph.is_weighted:
            p_value = min(p_value, bound_structure_p_value(scale))
        return Recommendation(
            method=method,
            partition=partition,
            table=table.assign(chosen=table["method"] == method.name),
            trials=trials,
            candidates=list(by_name.values()),
            models={surrogate.name: surrogate.model for surrogate in surrogates},
            description=describe(graph, partition),
            index=similarity_index.name,
            structure_p_value=p_value,
            plausible_counts=(scale.n_communities,) * 2 if is_weak else distribution.get_count_range(),
            missed_count=None if hint is None or matches_hint(scale, hint) else hint,
            _assessment=assessment or partial(assess, graph, partition, seed=seed),
        )


def _wrap_user_models(models: Any) -> list[SurrogateModel]:
    plans, manifest = build_plan(models, "leiden", "correlation", 0)
    return [SurrogateModel(name, plan.model) for name, plan in zip(manifest["models"], plans, strict=True)]


def _fit_surrogates(scale: Scale, degrees: np.ndarray, is_large: bool) -> list[SurrogateModel]:
    extra_mixings = EXTRA_MIXINGS[: MAX_LARGE_MODELS if is_large else None]
    fitted = (fit_surrogate(scale, degrees, extra_mixing) for extra_mixing in extra_mixings)
    return [model._replace(name=f"{number}: {model.name}") for number, model in enumerate(fitted, 1)]
