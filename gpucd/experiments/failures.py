"""Report failed trials."""

from __future__ import annotations

from typing import Any

from gpucd._utils.errors import InputWarning, warn


def warn_about_failures(table: Any) -> None:
    """Warn if `table` has failed trials, with each method's failure count and first error."""
    if not table["error"].notna().any():
        return
    groups = (
        table.groupby("method", observed=True)["error"] if "method" in table else [(None, table["error"])]
    )
    descriptions = [
        f"{'A method' if name is None else repr(name)} failed in {errors.count():,} of {len(errors):,} "
        f"trials, first with {errors.dropna().iloc[0]!r}."
        for name, errors in groups
        if errors.count()
    ]
    warn(InputWarning(" ".join(descriptions), remedy="Means exclude these trials; see the column 'error'."))
