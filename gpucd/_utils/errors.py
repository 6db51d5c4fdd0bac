"""Errors and warnings that carry arguments and remedies as data, for each interface to format."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple, Self, TypeAlias

_INTERNAL_PACKAGES = ("gpucd", "contextlib", "functools")


class Argument(NamedTuple):
    """A reference to a parameter in a message, optionally with a value to pass."""

    name: str
    value: Any = ...


Text: TypeAlias = tuple[str | Argument, ...]
ArgumentFormatter: TypeAlias = Callable[[Argument], str | None]


class Remedy(NamedTuple):
    """A sentence that tells the caller how to resolve a problem."""

    text: Text
    is_python_only: bool = False


def format_keyword(argument: Argument) -> str:
    """Return the argument as a Python caller writes it."""
    name, value = argument
    if value is ...:
        return name
    return f'{name}="{value}"' if isinstance(value, str) and value.isidentifier() else f"{name}={value!r}"


class Diagnostic(Exception):
    """The base of errors and warnings whose text refers to arguments."""

    args: Text

    def __init__(self, *problem: str | Argument, remedy: str | Text = ()) -> None:
        super().__init__(*problem)
        self.remedies = [Remedy((remedy,) if isinstance(remedy, str) else remedy)] if remedy else []

    @property
    def parameter(self) -> str | None:
        """The name of the first parameter that the problem refers to, or else that a remedy does."""
        parts = (part for text in (self.args, *(remedy.text for remedy in self.remedies)) for part in text)
        return next((part.name for part in parts if isinstance(part, Argument)), None)

    def add_remedy(self, *text: str | Argument, is_python_only: bool = False) -> Self:
        self.remedies.append(Remedy(text, is_python_only))
        return self

    def add_prefix(self, prefix: str) -> Self:
        """Put `prefix`, such as a path and a colon, before the problem."""
        self.args = (prefix, *self.args)
        return self

    def format_message(self, format_argument: ArgumentFormatter = format_keyword) -> str:
        """Return the problem and the remedies that apply to the interface of `format_argument`.

        The formatter returns None for an argument that its interface lacks, which omits each remedy that
        refers to it.
        """
        problem = (p if isinstance(p, str) else format_argument(p) or format_keyword(p) for p in self.args)
        sentences = ["".join(problem)]
        for text, is_python_only in self.remedies:
            parts = [part if isinstance(part, str) else format_argument(part) for part in text]
            if None not in parts and (format_argument is format_keyword or not is_python_only):
                sentences.append("".join(filter(None, parts)))
        return " ".join(sentences)

    def __str__(self) -> str:
        return self.format_message()


class InputError(Diagnostic, ValueError):
    """An argument or a file is invalid.

    Attributes
    ----------
    parameter : str or None
        The name of the parameter that is at fault or that resolves the problem, if there is one.
    remedies : list
        The sentences of advice that end the message.

    Examples
    --------
    >>> import gpucd
    >>> try:
    ...     gpucd.leiden(gpucd.Graph.from_edges([0], [1]), resolution=-1)
    ... except gpucd.InputError as error:
    ...     print(error.parameter)
    resolution
    """


class InputWarning(Diagnostic, UserWarning):
    """The input is usable, but the result may differ from what the caller expects."""


class DeviceError(Diagnostic, RuntimeError):
    """The requested device cannot be used."""


class OutOfMemoryError(Diagnostic, MemoryError):
    """The work does not fit in the memory of its device."""


def warn(warning: Warning) -> None:
    """Issue `warning`, attributed to the innermost caller outside gpucd."""
    frame: FrameType | None = sys._getframe()
    stack_level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _INTERNAL_PACKAGES:
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(warning, stacklevel=stack_level)
