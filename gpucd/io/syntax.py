"""Splitting of lines into fields. The patterns are valid in both Python's `re` and Arrow's RE2."""

import re

from gpucd._utils.errors import Argument, InputError

SPACES = " "  # as a separator: any run of spaces and tabs
NUMBER = r"[+-]?(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
NON_RECORD = r'^[ \t]*[#%]|^(?:[ \t,;]|"")*$'  # a comment, or a spreadsheet's empty row
ATTRIBUTES = r"\{(?:'.*)?\}"  # the dict that NetworkX writes after an edge
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"  # #REF! and the like
FORMULA = r"'*[=+@\t-]"  # a prefix that spreadsheets evaluate unless an apostrophe escapes it

_QUOTED = r'"(?:[^"]|"")*"'


class Syntax:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        if separator == SPACES:
            self._padding, self._delimiter, self._end = r"[ \t]*", r"[ \t]+", r"(?:[ \t]+#[ \t].*|[ \t]*)$"
            self._field = rf'{_QUOTED}|{ATTRIBUTES}|[^ \t"][^ \t]*'
        else:
            escaped = rf"\x{ord(separator):02x}"
            self._padding = " *" if separator == "\t" else r"[ \t]*"
            self._delimiter = f"{self._padding}{escaped}{self._padding}"
            self._end = rf'(?:[ \t{escaped}]|{escaped}"")*$'
            self._field = rf'{_QUOTED}|{ATTRIBUTES}|[^ \t"{escaped}][^{escaped}]*|'
        padding = f"{self._padding}+"  # possessive, which keeps the cost linear in Python's engine
        end = r"[ \t]++(?:#[ \t].*)?|$" if separator == SPACES else f"{padding}(?:{escaped}|$)"
        self._match_field = re.compile(f"{padding}({self._field})(?:{end})").match

    def split_quoted(self, line: str) -> list[str]:
        """Return the fields with their quotes, or [] if the quotes are unbalanced."""
        if self.separator != SPACES and '"' not in line and "{" not in line:
            return [field.strip() for field in line.split(self.separator)]
        fields, offset = [], 0
        while offset < len(line):
            if (match := self._match_field(line, offset)) is None:
                return []
            fields.append(match[1].strip())
            offset = match.end()
        return fields

    def split(self, line: str) -> list[str]:
        """Return the unquoted fields without trailing empty ones, or [] if the quotes are unbalanced."""
        fields = [f[1:-1].replace('""', '"') if f.startswith('"') else f for f in self.split_quoted(line)]
        while fields and not fields[-1]:
            fields.pop()
        return fields

    def build_record_pattern(self, n_columns: int, captured: list[int], is_last_optional: bool) -> str:
        """Return a pattern that matches a line of `n_columns` fields, and captures field i as "c<i>".

        If the last field is optional, the group "delimiter" captures the separator before it.
        """
        groups = (f"?P<c{i}>" if i in captured else "?:" for i in range(n_columns))
        fields = [f"({group}{self._field})" for group in groups]
        if is_last_optional:
            last = fields[-1] if n_columns - 1 in captured else f"(?:{NUMBER})"
            required, optional = n_columns - 1, f"(?:(?P<delimiter>{self._delimiter}){last})?"
        else:
            # Spreadsheets omit trailing empty cells. Between spaces, the omitted field is ambiguous.
            required = n_columns if self.separator == SPACES else max(captured) + 1
            optional = "".join(f"(?:{self._delimiter}{field})?" for field in fields[required:])
        return f"^{self._padding}{self._delimiter.join(fields[:required])}{optional}{self._end}"


def check_separator(sep: str | None) -> None:
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep.isalnum() or sep in '"\r\n'):
        raise InputError(Argument("sep"), f" must be one punctuation mark, a space or a tab; got {sep!r}.")


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def detect_separator(lines: list[str]) -> str:
    """Return the separator that splits the most lines, ignoring decimal commas and commas in attributes."""
    spaced = re.compile(rf"{NUMBER}(\s+{NUMBER})+(\s+#\s.*)?|([^\s,;]+ +){{2}}({NUMBER}|{ATTRIBUTES})")
    line_counts = {SPACES: sum(spaced.fullmatch(line.strip()) is not None for line in lines)}
    for separator in "\t;,":
        syntax = Syntax(separator)
        line_counts[separator] = sum(sum(map(bool, syntax.split(line))) > 1 for line in lines)
    # A tie goes to the earlier separator, which is rarer inside names.
    best = max(line_counts, key=line_counts.__getitem__)
    if 3 * line_counts[best] >= len(lines):
        return best
    # One of two columns may be empty below the header.
    return best if line_counts[best] and all(best in line for line in lines) else SPACES
