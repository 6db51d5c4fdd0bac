"""The null distribution of an assessment's statistic."""

from __future__ import annotations

from typing import Any

from gpucd._utils.errors import Argument, InputError, Text
from gpucd._utils.validation import check_choice
from gpucd.assessment import Assessment
from gpucd.plots.axes import get_or_create_axes

NULL_STATISTICS: dict[str | None, str] = {
    "degrees": "modularity",
    "geometric": "separation",
    "gaussian": "separation",
}


def null_distribution(assessment: Assessment, statistic: str | None = None, ax: Any = None) -> Any:
    """Plot a histogram of a statistic under the null hypothesis, and mark the observed value.

    Parameters
    ----------
    assessment : Assessment
        The result of `assess`.
    statistic : {"modularity", "separation", "gamma"}, optional
        The modularity of rewired graphs, the separation of random neighbor graphs, or the gamma of shuffled
        labels. By default that of the random-graph test for fitted labels if it drew graphs, and
        otherwise ``"gamma"``.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    ValueError
        If `assessment` has no draws of `statistic`.
    TypeError
        If `assessment` is not an Assessment.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> ax = gpucd.plots.null_distribution(gpucd.assess(graph, truth))
    """
    if not isinstance(assessment, Assessment):
        raise TypeError(f"assessment must be the result of gpucd.assess; got {type(assessment).__name__}.")
    tested = NULL_STATISTICS.get(assessment.null_model)
    if statistic is None:
        statistic = tested if assessment.fitted and tested and len(assessment.null_modularities) else "gamma"
    if check_choice("statistic", statistic, ("modularity", "separation", "gamma")) != "gamma":
        draws, observed = assessment.null_modularities, assessment.null_statistic
        if statistic == "separation":
            draws, observed = assessment.null_separations, assessment.separation
        p_value, xlabel, source = assessment.null_p_value, statistic.capitalize(), "random graphs"
        reason: Text = "assess ran with ", Argument("null_graphs", 0)
        if assessment.null_model is not None and statistic != tested:
            problem = f" was not tested, since the null model is {assessment.null_model!r}."
            raise InputError(Argument("statistic", statistic), problem, remedy="Omit it.")
        if assessment.null_model is not None:
            reason = "a bound decided the test, and assess draws them only with ", Argument("null_graphs")
    else:
        draws, observed, p_value = assessment.shuffled_gammas, assessment.gamma, assessment.label_p_value
        xlabel, source = "Gamma: mean density inside minus between clusters", "shuffles of the labels"
        reason = ("gamma is undefined for a trivial partition",)
    if not len(draws):
        raise InputError(f"There are no {source} to plot: ", *reason, ".")
    ax = get_or_create_axes(ax)
    low, high = float(draws.min()), float(draws.max())
    # Narrower bins would be invisible on an axis that extends to the observed value.
    min_bin_width = (max(high, observed) - min(low, observed)) / 150 or 0.01
    bins = int(min(max((high - low) / min_bin_width, 1), len(draws) ** 0.5 + 1, 40))
    margin = max(min_bin_width - (high - low), 0) / 2
    limits = low - margin, high + margin
    ax.hist(draws, bins, range=limits, color="#7f9fbf", label=f"{len(draws):,} {source}")
    ax.axvline(observed, color="#d1495b", linewidth=2, label=f"these labels (p = {p_value:.2g})")
    ax.set(xlabel=xlabel, ylabel="Count")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
