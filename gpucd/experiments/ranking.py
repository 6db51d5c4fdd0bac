"""Mean ranks of methods over graphs, with Friedman's test and Holm-corrected Wilcoxon tests."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd._utils.validation import check_boolean, check_choice, check_real
from gpucd.experiments.failures import warn_about_failures
from gpucd.experiments.intervals import find_fixed_graphs
from gpucd.experiments.summary import check_table
from gpucd.similarity import INDICES

TIE_DECIMALS = 12  # scores that agree to this many digits are tied, as they may differ so between devices
# Up to this size, a zero difference makes SciPy enumerate all signs, for the p-value of the others alone.
_MAX_PERMUTED_BLOCKS = 13
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    | {character: f"{{{character}}}" for character in "[*"}  # the row separator would take them as options
)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The result of `rank_methods`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per method, best first: ``mean_rank``, ``mean_score``, ``wins`` (blocks in which no method
        is better) and ``p_value``, against `reference` or else the first method.
    p_value : float
        Of Friedman's test that all methods are equivalent, or of Wilcoxon's for two. NaN for one block.
    pairwise : pandas.DataFrame
        The Holm-corrected p-values of the two-sided Wilcoxon tests; NaN for pairs that were not tested.
    scores : pandas.DataFrame
        The mean score of each method (columns) in each block (rows).
    index : str
        The ranked column.
    reference : str or None
        The method that all others were compared with.
    alpha : float
        The significance level.

    Examples
    --------
    >>> import gpucd
    >>> table = gpucd.sweep(gpucd.models.RingOfCliques(4, 5), ["leiden", "louvain"], repeats=2)
    >>> gpucd.rank_methods(table).table["mean_rank"].tolist()
    [1.5, 1.5]
    """

    table: Any
    p_value: float
    pairwise: Any
    scores: Any
    index: str
    reference: str | None
    alpha: float

    @property
    def groups(self) -> list[list[str]]:
        """The groups of methods without a significant difference, best first.

        They are maximal runs of consecutive ranks, or the reference and the methods that it does not differ
        from. All methods are one group unless `p_value` is below `alpha`.
        """
        methods = list(self.table.index)
        differs = (self.pairwise.to_numpy() < self.alpha) & (self.p_value < self.alpha)
        if self.reference is not None:
            row = differs[methods.index(self.reference)]
            group = [method for method, is_different in zip(methods, row, strict=True) if not is_different]
            return [group] if len(group) > 1 else []
        groups, end = [], 0
        for first in range(len(methods)):
            previous_end, end = end, max(end, first + 1)
            while end < len(methods) and not differs[first:end, end].any():
                end += 1
            if end > max(previous_end, first + 1):
                groups.append(methods[first:end])
        return groups

    def to_latex(self) -> str:
        """Return the table as a ``tabular`` for the booktabs package, with the best values in bold.

        Returns
        -------
        str
            LaTeX source, in which names are escaped.

        Examples
        --------
        >>> import gpucd
        >>> table = gpucd.sweep(gpucd.models.RingOfCliques(4, 5), ["leiden", "louvain"], repeats=2)
        >>> "toprule" in gpucd.rank_methods(table).to_latex()
        True
        """
        header = ["Method", "Mean rank", f"Mean {self.index.translate(_LATEX_ESCAPES)}", "Wins", "$p$ (Holm)"]
        rows = [header]
        for method, (rank, score, wins, p_value) in self.table.iterrows():
            cells = [str(method).translate(_LATEX_ESCAPES), f"{rank:.2f}"]
            if rank == self.table["mean_rank"].min():
                cells = [rf"\textbf{{{cell}}}" for cell in cells]
            p_text = "--" if math.isnan(p_value) else "$<0.001$" if p_value < 0.001 else f"{p_value:.3f}"
            rows.append([*cells, f"${score:.3f}$", f"{wins:.0f}", p_text])
        header_line, *lines = (" & ".join(row) + r" \\" for row in rows)
        body = [r"\toprule", header_line, r"\midrule", *lines, r"\bottomrule"]
        return "\n".join(
            [f"% {self._describe_tests()}", r"\begin{tabular}{lrrrr}", *body, r"\end{tabular}", ""]
        )

    def _describe_tests(self) -> str:
        if len(self.scores) < 2:
            return "One graph or setting allows no test."
        test = "Friedman" if len(self.table) > 2 else "Wilcoxon"
        reference = self.table.index[0] if self.reference is None else self.reference
        return (
            f"{test}'s test over {len(self.scores):,} graphs or settings: p = {self.p_value:.3g}. "
            f"Each row's p-value is against {reference!r}."
        )

    def __repr__(self) -> str:
        formats = {"mean_rank": "{:.2f}".format, "mean_score": "{:.3f}".format, "p_value": "{:.3g}".format}
        table = self.table.rename_axis(index=None).to_string(formatters=formats, na_rep="-")
        return f"Ranking by {self.index}\n{table}\n{self._describe_tests()}"


def rank_methods(
    table: Any,
    index: str | None = None,
    reference: str | None = None,
    *,
    over: str = "model",
    lower_is_better: bool | None = None,
    alpha: float = 0.05,
) -> Ranking:
    """Rank the methods of a sweep within each block of trials, and test whether they differ.

    A block's repeats are averaged first, so more seeds on one graph never count as more evidence. Blocks in
    which a method has no score are excluded.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `sweep` or `read_sweep`, or any table with ``model``, ``method`` and `index`.
    index : str, optional
        The column to rank by, such as an index, ``"quality"`` or ``"stability"``; by default the first index.
    reference : str, optional
        The name of a method, or its part before the parenthesis if that is unique. Only its pairs are then
        tested, which needs a smaller correction.
    over : {"model", "graph"}, default "model"
        The blocks: each model's setting, or each sampled graph. A given graph is always one block.
    lower_is_better : bool, optional
        By default true for distances and ``"seconds"``, and false for functions of labels.
    alpha : float, default 0.05
        The significance level of `Ranking.groups`, in (0, 1).

    Returns
    -------
    Ranking
        The mean ranks, in which 1 is best and ties share their mean rank, and the tests.

    Raises
    ------
    TypeError
        If `table` is not a DataFrame.
    InputError
        If an argument is invalid, there are fewer than two methods, or no block has a score for all of them.

    Warns
    -----
    UserWarning
        If `table` has failed trials, or a block has scores for only some methods.

    References
    ----------
    .. [1] J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal of Machine
       Learning Research 7, 2006.
    .. [2] A. Benavoli, G. Corani and F. Mangili, "Should we really use post-hoc tests based on mean-ranks?",
       Journal of Machine Learning Research 17, 2016.

    Examples
    --------
    >>> import gpucd
    >>> models = gpucd.grid(gpucd.models.RingOfCliques, count=[40, 50, 60], size=4)
    >>> table = gpucd.sweep(models, {"modularity": "leiden", "cpm": gpucd.Method("leiden", "cpm", 0.5)}, 2)
    >>> gpucd.rank_methods(table, "correlation").table["mean_rank"].to_dict()
    {'cpm': 1.0, 'modularity': 2.0}
    """
    import pandas as pd

    check_table(table, "model", "method")
    index = table.attrs.get("indices", ["correlation"])[0] if index is None else index
    check_table(table, index, *["repeat"] * (check_choice("over", over, ("model", "graph")) == "graph"))
    alpha = check_real("alpha", alpha, 0, 1, excludes_low=True, excludes_high=True)
    scores = _average_blocks(table, index, over)
    if reference is not None:
        matches = [name for name in scores.columns if name.partition("(")[0] == reference]
        is_abbreviated = reference not in list(scores.columns) and len(matches) == 1
        reference = (
            matches[0] if is_abbreviated else check_choice("reference", reference, list(scores.columns))
        )
    if lower_is_better is None:
        lower_is_better = _is_lower_better(table, index)
    sign = 1 if check_boolean("lower_is_better", lower_is_better) else -1
    scale = 10.0 ** math.ceil(math.log10(scores.abs().max(axis=None) or 1))
    losses = (sign * scores / scale).round(TIE_DECIMALS)
    ranks = losses.rank(axis=1)
    wins = losses.eq(losses.min(axis=1), axis=0).sum()
    summary = pd.DataFrame({"mean_rank": ranks.mean(), "mean_score": scores.mean(), "wins": wins})
    keys = summary.assign(loss=losses.mean()).sort_values(["mean_rank", "loss"], kind="stable")
    summary, methods = summary.loc[keys.index], list(keys.index)
    pairwise = _test_pairs(sign * scores[methods] / scale, reference)
    summary["p_value"] = pairwise[methods[0] if reference is None else reference]
    p_value = _test_equivalence(ranks) if len(methods) > 2 else float(pairwise.iloc[0, 1])
    return Ranking(summary, p_value, pairwise, scores[methods], index, reference, alpha)


def _average_blocks(table: Any, index: str, over: str) -> Any:
    """Return the mean of `index` with a row for each complete block, and a column for each method."""
    import pandas as pd

    if not pd.api.types.is_numeric_dtype(table[index]):
        raise InputError(Argument("index"), f" must name a numeric column; got {index!r}.")
    if (method_count := table["method"].nunique()) < 2:
        raise InputError(f"A ranking needs at least two methods; got {method_count}.")
    if index == "quality" and not has_common_quality(table):
        problem = "The methods have different qualities or resolutions, whose values are not comparable."
        raise InputError(problem, remedy=("Use ", Argument("index", "graph_correlation"), "."))
    if "error" in table:
        warn_about_failures(table)
    repeats = [table["repeat"].where(~find_fixed_graphs(table), 0)] if over == "graph" else []
    values = table[index].astype(float)
    groups = values.where(np.isfinite(values)).groupby(
        [table["model"], *repeats, table["method"]], observed=True
    )
    scores = groups.mean().unstack("method")
    scores.columns = pd.Index(list(map(str, scores.columns)), name="method")
    is_complete, is_empty = scores.notna().all(axis=1), scores.isna().all(axis=1)
    if is_empty.all():
        remedy = "For graphs without a truth, use ", Argument("index", "quality"), "."
        raise InputError(f"No row has a value for {index!r}.", remedy=remedy if "stability" in table else ())
    if (incomplete_count := int((~is_complete & ~is_empty).sum())) > 0:
        method = scores[~is_empty].isna().sum().idxmax()
        problem = (
            f"{incomplete_count:,} of {(~is_empty).sum():,} graphs or settings lack {index!r} for a method, "
            f"such as {method!r}."
        )
        if not is_complete.any():
            raise InputError(problem, remedy="Remove that method's rows from the table.")
        warn(InputWarning(problem, remedy="The ranking excludes them."))
    return scores[is_complete]


def _get_qualities(table: Any) -> set[str | None]:
    return {table.attrs.get("qualities", {}).get(method) for method in table["method"].unique()}


def has_common_quality(table: Any) -> bool:
    """Return whether the column ``quality`` has the same definition for all methods."""
    return len(_get_qualities(table)) == 1 and (
        "resolution" not in table or table["resolution"].nunique(False) == 1
    )


def _is_lower_better(table: Any, index: str) -> bool:
    name = _get_qualities(table).pop() if index == "quality" else index
    default = INDICES[name].lower_is_better if name in INDICES else name == "seconds"
    return table.attrs.get("lower_is_better", {}).get(name, default)


def _test_equivalence(ranks: Any) -> float:
    from scipy.stats import friedmanchisquare

    if len(ranks) < 2:
        return math.nan
    if (ranks.nunique(axis=1) == 1).all():  # the statistic is 0 / 0
        return 1.0
    return float(friedmanchisquare(*ranks.to_numpy().T).pvalue)


def _test_differences(differences: np.ndarray) -> float:
    from scipy.stats import wilcoxon

    if len(differences) <= _MAX_PERMUTED_BLOCKS:
        differences = differences[differences != 0]
    return wilcoxon(differences).pvalue if differences.any() else 1.0


def _test_pairs(scores: Any, reference: str | None) -> Any:
    """Return the symmetric table of Holm-corrected p-values."""
    import pandas as pd

    methods, values = scores.columns, scores.to_numpy().T
    matrix = np.full((len(methods), len(methods)), np.nan)
    if len(scores) > 1:
        pairs = [
            (a, b)
            for a, b in combinations(range(len(methods)), 2)
            if reference in (None, methods[a], methods[b])
        ]
        differences = ((values[a] - values[b]).round(TIE_DECIMALS) for a, b in pairs)
        p_values = np.array([_test_differences(row) for row in differences])
        order = np.argsort(p_values)
        rows, columns = np.array(pairs)[order].T
        corrected = np.maximum.accumulate(p_values[order] * np.arange(len(pairs), 0, -1))
        matrix[rows, columns] = matrix[columns, rows] = np.minimum(corrected, 1)
    return pd.DataFrame(matrix, methods, methods)
