"""The choice of a method, from its results on the real graph."""

from __future__ import annotations

from typing import NamedTuple

from gpucd._utils.progress import ignore_progress
from gpucd._utils.seeds import draw_seeds
from gpucd.detection import leiden
from gpucd.detection.batches import detect_batch
from gpucd.detection.optimizers import Partitioner
from gpucd.experiments import Method
from gpucd.graph import Graph
from gpucd.qualities import get_quality
from gpucd.recommendation.scales import Scale, ScaleDistribution, fit_scale, matches_hint

WEAK_STABILITY = 0.7  # below this correlation between runs, the spectral start is tried
COUNT_LIMIT = 64  # of the spectral start, whose cost grows with the square of the count
WEAK_RESOLUTIONS = (1.0, 0.707, 0.5)  # near 1 noise can split weak communities, and at a low one they merge
UNTIED_FACTOR = 0.95  # discounts the agreement of a method that the fitted models rank below the best


class Finalist(NamedTuple):
    method: Method
    scale: Scale  # its result on the real graph

    @property
    def has_spectral_start(self) -> bool:
        return self.method.initial is not None


def run_method(graph: Graph, method: Method, seed: int) -> Finalist:
    return Finalist(method, fit_scale(graph, method.detect(graph, seed), method.resolution or 0))


def find_baseline(graph: Graph, distribution: ScaleDistribution, hint: int | None, seed: int) -> Finalist:
    """Return modularity at the central scale, or from a spectral start if that describes `graph` better."""
    central = run_method(graph, Method("leiden", resolution=distribution.central_scale.resolution), seed)
    if distribution.stability >= WEAK_STABILITY:
        return central
    min_saving = max(distribution.max_saving, central.scale.saving)
    improvements = [
        finalist
        for finalist in _run_from_spectral_start(graph, hint, seed)
        if finalist.scale.saving > min_saving
        and finalist.scale.n_communities > 1
        and finalist.scale.mixing > 0
    ]
    return max(improvements, key=lambda finalist: finalist.scale.saving, default=central)


def _run_from_spectral_start(graph: Graph, hint: int | None, seed: int) -> list[Finalist]:
    """Return a run at each of WEAK_RESOLUTIONS, unless the estimate is one community or too many."""
    optimizer, quality = Partitioner("spectral", count_limit=COUNT_LIMIT), get_quality("modularity")
    (partition,) = detect_batch([graph], optimizer, quality, 1.0, draw_seeds(seed), ignore_progress)
    start = Finalist(Method("spectral"), fit_scale(graph, partition, 0))
    if start.scale.mixing == 0:
        return []
    if hint is not None and not matches_hint(start.scale, hint):
        if hint > COUNT_LIMIT:
            return []
        start = run_method(graph, Method("spectral", n_communities=hint), seed)
    return [
        Finalist(
            Method("leiden", resolution=value, initial=start.method),
            fit_scale(
                graph, leiden(graph, resolution=value, seed=seed, initial=start.scale.partition), value
            ),
        )
        for value in WEAK_RESOLUTIONS
    ]


def select_finalist(
    finalists: list[Finalist],
    tied: list[Method],
    distribution: ScaleDistribution,
    has_fitted_models: bool,
    hint: int | None,
) -> Finalist:
    """Return the finalist that agrees most with the plausible scales. `tied` are the best on the models.

    Fitted models have one level of communities, so they can favor a method but cannot overrule the scale.
    The caller's models can, unless no tied finalist matches `hint`.
    """

    def compute_rank(finalist: Finalist) -> tuple[float, ...]:
        agreement, is_tied = distribution.compute_agreement(finalist.scale.partition), finalist.method in tied
        if has_fitted_models:
            return (agreement * (1 if is_tied else UNTIED_FACTOR),)
        is_match = hint is None or matches_hint(finalist.scale, hint)
        return is_match, is_tied, finalist.has_spectral_start, agreement

    return max(finalists, key=compute_rank)
