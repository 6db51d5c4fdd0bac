"""The plot of a resolution profile."""

from __future__ import annotations

from typing import Any

from gpucd.detection import Profile
from gpucd.plots.axes import get_or_create_axes


def check_profile(profile: Any) -> None:
    if not isinstance(profile, Profile):
        raise TypeError(f"profile must be the result of resolution_profile; got {type(profile).__name__}.")


def profile_curves(profile: Profile, *, ax: Any = None) -> Any:
    """Plot the community count and the stability against the resolution.

    A bar marks the range of resolutions over which each partition is the best, and a dotted line the
    resolution of `Profile.get_best_partition`.

    Parameters
    ----------
    profile : Profile
        The result of `resolution_profile`.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    TypeError
        If `profile` is not a Profile.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> ax = gpucd.plots.profile_curves(gpucd.resolution_profile(graph, [0.5, 1, 2]))
    """
    check_profile(profile)
    table, ax = profile.table, get_or_create_axes(ax)
    resolutions, best = table["resolution"], table.dropna(subset="best_from")
    ends = (best[end].clip(resolutions.min(), resolutions.max()) for end in ("best_from", "best_to"))
    bars = ax.hlines(best["n_communities"], *ends, color="#9ecae1", linewidth=6, label="best over this range")
    counts = ax.plot(resolutions, table["n_communities"], "o", color="C0", markersize=4, label="communities")
    ax.set(xscale="log", yscale="log", xlabel="resolution", ylabel="communities")
    choice = ax.axvline(
        resolutions.iloc[profile.best_row], color="0.4", linestyle=":", label="best partition"
    )
    right_ax = ax.twinx()
    stability = right_ax.plot(resolutions, table["stability"], "--", color="C1", label="stability")
    right_ax.set(ylim=(-0.02, 1.02), ylabel="correlation between seeds")
    right_ax.legend(handles=[*counts, bars, *stability, choice], frameon=False, loc="lower right")
    return ax
