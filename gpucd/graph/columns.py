"""The resolver of columns, for tables of edges and of labels, in memory and in files.

A column is the one that the caller selects, the only one with a known title, or the only one left. Anything
else raises an error that lists the candidates.
"""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeAlias

from gpucd._utils.errors import Argument, InputError

Column: TypeAlias = str | int | None
Selection: TypeAlias = tuple[Column, Column]

# Patterns of column titles, normalized to lowercase letters and digits.
_NOUN = "(?:node|vertex|n?id|name|label|user|person|character|actor|author|gene|protein)"
_ROW_INDEX = "|index|unnamed0|indexlevel0"
_ROW_INDEX_PATTERN = re.compile(f"{_ROW_INDEX}|edgeid")
_ROW_ID_PATTERN = re.compile(f"{_ROW_INDEX}|(?:edge)?id|key")
_NUMBERED_ENDPOINT = re.compile(f"({_NOUN}+)([1a])")
_SECOND_ENDPOINT = {"i": "j", "u": "v"}
WEIGHT_PATTERN = re.compile("(?:edge)?weights?|wt?")
_MAX_TITLE_LENGTH = 80
_MAX_LISTED_COLUMNS = 20
_MAX_DISTINCT_LABEL_FRACTION = 0.8


class Roles(NamedTuple):
    """The two columns that a kind of table needs: their parameters, and the patterns of their titles."""

    parameters: tuple[str, str]
    patterns: tuple[re.Pattern[str], re.Pattern[str]]
    description: str


EDGE_ROLES = Roles(
    ("source", "target"),
    (
        re.compile(f"{_NOUN}*(?:source|src|from|origin){_NOUN}*|start{_NOUN}+"),
        re.compile(f"{_NOUN}*(?:target|tgt|dst|dest(?:ination)?|to){_NOUN}*|end{_NOUN}+"),
    ),
    "the endpoints",
)
LABEL_ROLES = Roles(
    ("vertex", "label"),
    (
        re.compile(f"(?!label$){_NOUN}+|key|{_ROW_INDEX}"),
        re.compile(
            "(?:node|vertex|true|modularity)?(?:communit(?:y|ies)|cluster|label|class|group|block|module"
            "|partition|membership|leiden|louvain|(?:ground)?truth)s?(?:id|label)?"
        ),
    ),
    "the vertex and its label",
)


class Schema(NamedTuple):
    """The columns of a table. `get_sample` returns the first values of a column as text."""

    titles: list[str] | None
    column_count: int
    get_sample: Callable[[int], list[str]]
    location: str

    def get_index(self, column: str | int) -> int:
        indices = find_columns(column, self.titles or []) if isinstance(column, str) else [column]
        if len(indices) > 1:
            problem = f"{self.location}: the columns {indices[:_MAX_LISTED_COLUMNS]} are titled {column!r}."
            raise InputError(problem, remedy="Select one by its index.")
        if not indices or not 0 <= indices[0] < self.column_count:
            raise ColumnMismatchError(
                f"{self.location}: there is no column {column!r}. The columns are "
                f"{self.format_columns(range(self.column_count))}; "
                f"their indices are in [0, {self.column_count - 1}]."
            )
        return indices[0]

    def get_key(self, index: int) -> str | int:
        """Return the argument that selects the column, also on the command line."""
        title = self.titles[index] if self.titles else ""
        is_usable = title and not title.isdecimal() and title != "auto"
        return title if is_usable and find_columns(title, self.titles or []) == [index] else index

    def format_columns(self, indices: Sequence[int]) -> str:
        """List the columns by title, or else by index and first value."""
        listed = [
            repr(self.titles[i][:_MAX_TITLE_LENGTH])
            if self.titles
            else f"{i} ({''.join(self.get_sample(i)[:1])[:_MAX_TITLE_LENGTH]!r})"
            for i in indices[:_MAX_LISTED_COLUMNS]
        ]
        return ", ".join(listed + ["..."] * (len(indices) > len(listed)))

    def build_ambiguity_error(self, roles: Roles, candidates: Sequence[int] = ()) -> InputError:
        listed = self.format_columns(candidates or range(self.column_count))
        first, second = map(Argument, roles.parameters)
        problem = f"{self.location}: cannot infer which of the columns {listed} are {roles.description}."
        return InputError(problem, remedy=("Select them with ", first, " and ", second, "."))


class ColumnMismatchError(InputError):
    """The selection does not fit the table: it is incomplete, or its columns are absent or swapped."""


def normalize_column_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_MAX_TITLE_LENGTH].lower())


def match_columns(titles: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [index for index, title in enumerate(titles) if pattern.fullmatch(normalize_column_name(title))]


def find_columns(name: str, titles: list[str]) -> list[int]:
    """Return the columns with this title, or else with this title in any letter case."""
    exact = [index for index, title in enumerate(titles) if title == name]
    return exact or [index for index, title in enumerate(titles) if title.lower() == name.lower()]


def check_selection(roles: Roles, selection: Selection) -> None:
    if (selection[0] is None) != (selection[1] is None):
        first, second = map(Argument, roles.parameters)
        raise ColumnMismatchError("Pass both ", first, " and ", second, ", or neither.")


def match_roles(titles: list[str], roles: Roles) -> tuple[list[int], list[int]]:
    """Return the columns whose titles denote each role."""
    first, second = (match_columns(titles, pattern) for pattern in roles.patterns)
    return sorted(set(first) - set(second)), second


def find_paired_titles(titles: list[str]) -> list[tuple[int, int]]:
    """Return the pairs of columns such as "node1" and "node2", or "i" and "j"."""
    indices = {normalize_column_name(title): index for index, title in enumerate(titles)}
    pairs = []
    for name, index in indices.items():
        match = _NUMBERED_ENDPOINT.fullmatch(name)
        second = match[1] + ("2" if match[2] == "1" else "b") if match else _SECOND_ENDPOINT.get(name)
        if second is not None and second in indices:
            pairs.append((index, indices[second]))
    return pairs


def resolve_pair(
    schema: Schema, roles: Roles, selection: Selection, excluded: Collection[int] = ()
) -> tuple[int, int]:
    """Return the column of each role. The `excluded` columns have neither, unless `selection` says so."""
    check_selection(roles, selection)
    if selection[0] is not None and selection[1] is not None:
        pair = schema.get_index(selection[0]), schema.get_index(selection[1])
        if pair[0] == pair[1]:
            first, second = map(Argument, roles.parameters)
            raise InputError(first, " and ", second, " must be different columns.")
        return pair
    titles = schema.titles or []
    candidates = set(range(schema.column_count)).difference(excluded)
    if len(candidates) > 2:
        indices = match_columns(titles, _ROW_INDEX_PATTERN)
        candidates -= {i for i in indices[:2] if all(map(str.isdecimal, schema.get_sample(i)))}
    firsts, seconds = ([i for i in matches if i in candidates] for matches in match_roles(titles, roles))
    if len(firsts) == len(seconds) == 1:
        return firsts[0], seconds[0]
    if roles is EDGE_ROLES and not (firsts and seconds) and len(pairs := find_paired_titles(titles)) == 1:
        return pairs[0]
    if len(candidates) != 2:
        raise schema.build_ambiguity_error(roles)
    left, right = sorted(candidates)
    return (right, left) if firsts == [right] or seconds == [left] else (left, right)


def resolve_label_columns(schema: Schema, selection: Selection) -> tuple[int, int]:
    """Return the vertex and label columns, which are both 0 if the table has only labels."""
    if schema.column_count == 1 and selection == (None, None):
        return 0, 0
    # In Gephi's node table, "Label" is the displayed name of a vertex.
    names = [i for i in find_columns("label", schema.titles or [])[:1] if _has_names(schema.get_sample(i))]
    vertex, label = resolve_pair(schema, LABEL_ROLES, selection, names if schema.column_count > 2 else ())
    titled_labels = set(match_roles(schema.titles or [], LABEL_ROLES)[1]) - set(names)
    if names and selection == (None, None) and label not in titled_labels:
        raise schema.build_ambiguity_error(LABEL_ROLES)
    return vertex, label


def _has_names(values: list[str]) -> bool:
    is_distinct = len(values) > 2 and len(set(values)) > _MAX_DISTINCT_LABEL_FRACTION * len(values)
    return is_distinct or not any(values)


def resolve_edge_columns(
    schema: Schema, selection: Selection, weight: Column, numeric_columns: Collection[int]
) -> tuple[int, int, int | None]:
    """Return the source, target and weight columns."""
    titled_weights = match_columns(schema.titles or [], WEIGHT_PATTERN)
    index = None if weight is None or weight == "auto" else schema.get_index(weight)
    excluded = titled_weights if index is None else [*titled_weights, index]
    try:
        source, target = resolve_pair(schema, EDGE_ROLES, selection, excluded)
    except InputError as error:
        if selection == (None, None) and weight == "auto":
            error.add_remedy("Select any weight column with ", Argument("weight"), ".")
        raise
    if index in (source, target):
        parameters = Argument("source"), ", ", Argument("target"), " and ", Argument("weight")
        raise InputError(*parameters, " must be different columns.")
    if weight != "auto":
        return source, target, index
    titled_weights = [column for column in titled_weights if column not in (source, target)]
    if len(titled_weights) == 1:
        return source, target, titled_weights[0]
    ignored = {source, target, *match_columns(schema.titles or [], _ROW_ID_PATTERN)}
    if candidates := titled_weights or sorted(set(numeric_columns) - ignored):
        raise _build_weight_error(schema, candidates)
    return source, target, None


def _build_weight_error(schema: Schema, candidates: list[int]) -> InputError:
    noun, listed = "column" if len(candidates) == 1 else "columns", schema.format_columns(candidates)
    error = InputError(f"{schema.location}: the {noun} {listed} may or may not contain the weights.")
    error.add_remedy("To read no weights, pass ", Argument("weight", None), ".")
    if len(candidates) > 1:
        return error.add_remedy("Or select one of them with ", Argument("weight"), ".")
    return error.add_remedy("If it does, pass ", Argument("weight", schema.get_key(candidates[0])), ".")
