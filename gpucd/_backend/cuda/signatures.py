"""Read kernel signatures and struct layouts from CUDA source, so that they are declared only there."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_SCALARS = {
    "bool": "bool",
    "unsigned char": "uint8",
    "int": "int32",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "long long": "int64",
    "unsigned long long": "uint64",
    "float": "float32",
    "double": "float64",
}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+(.+)", re.MULTILINE)
_USING = re.compile(r"^using\s+(\w+)\s*=\s*([\w\s]+);", re.MULTILINE)
_TYPEDEF = re.compile(r"^typedef\s+([\w\s]+)\s(\w+)\s*;", re.MULTILINE)
_QUALIFIER = re.compile(r"\b(?:const|volatile|__restrict__)\b")
_DECLARATION = re.compile(r"([\w\s]+?)(\s*\*\s*|\s+)(\w+)")
_KERNEL = re.compile(
    r'extern\s+"C"\s+__global__\s+void\s+'
    r"(?:__launch_bounds__\s*\((?P<bounds>(?:[^()]|\([^()]*\))*)\)\s*)?"
    r"(?P<name>\w+)\s*\((?P<parameters>[^()]*)\)"
)


@dataclass(frozen=True)
class Scalar:
    dtype: np.dtype


@dataclass(frozen=True)
class Pointer:
    element: np.dtype

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uintp)


@dataclass(frozen=True)
class Struct:
    name: str
    fields: tuple[tuple[str, CType], ...]

    @cached_property
    def dtype(self) -> np.dtype:
        """The NumPy record type of the struct, with C padding."""
        return np.dtype([(name, ctype.dtype) for name, ctype in self.fields], align=True)


CType = Scalar | Pointer | Struct


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: tuple[tuple[str, CType], ...]
    max_threads: str | None  # the first argument of __launch_bounds__, as written


class Declarations:
    """The kernels of one source text, and the structs that they take.

    Conditional compilation is not evaluated: `defines` overrides a `#define` of the same name.
    """

    def __init__(self, source: str, defines: Mapping[str, object]) -> None:
        source = _COMMENT.sub(" ", source)
        self._aliases = dict(_DEFINE.findall(source) + _USING.findall(source))
        self._aliases |= {name: definition for definition, name in _TYPEDEF.findall(source)}
        self._aliases |= {name: str(value) for name, value in defines.items()}
        self._code = _DIRECTIVE.sub("", source)
        self.kernels = {match["name"]: self._parse_kernel(match) for match in _KERNEL.finditer(self._code)}
        if len(self.kernels) != self._code.count("__global__"):
            raise ValueError(
                'declare each kernel once, as extern "C" __global__ void [__launch_bounds__(...)] name(...); '
                f"only these were parsed: {sorted(self.kernels)}"
            )

    def get_constant(self, name: str) -> int:
        return int(self._aliases[name])

    def parse_struct(self, name: str) -> Struct:
        match = re.search(rf"\bstruct\s+{name}\s*\{{", self._code)
        if match is None:
            raise ValueError(f"{name!r} is neither a supported scalar type nor a plain struct")
        return Struct(name, tuple(map(self._parse_declaration, _find_data_members(self._code, match.end()))))

    def _parse_kernel(self, match: re.Match[str]) -> Kernel:
        parameters = [text for text in match["parameters"].split(",") if text.strip()]
        max_threads = match["bounds"] and match["bounds"].split(",")[0].strip()
        return Kernel(match["name"], tuple(map(self._parse_declaration, parameters)), max_threads)

    def _parse_declaration(self, text: str) -> tuple[str, CType]:
        match = _DECLARATION.fullmatch(_QUALIFIER.sub(" ", text).strip())
        if match is None:
            raise ValueError(f"cannot read {text.strip()!r}: expected one scalar, pointer or struct")
        type_name, separator, name = match.groups()
        ctype = self._parse_type(type_name)
        if "*" not in separator:
            return name, ctype
        if isinstance(ctype, Struct):
            raise ValueError(f"cannot read {text.strip()!r}: structs are passed by value")
        return name, Pointer(ctype.dtype)

    def _parse_type(self, type_name: str) -> Scalar | Struct:
        type_name = " ".join(type_name.split())
        if type_name in self._aliases:
            return self._parse_type(self._aliases[type_name])
        if type_name in _SCALARS:
            return Scalar(np.dtype(_SCALARS[type_name]))
        return self.parse_struct(type_name)


def _find_data_members(code: str, start: int) -> list[str]:
    """Return the field declarations of the struct whose body begins at `start`."""
    top_level_characters = []
    depth = 0
    for character in code[start:]:
        depth += (character == "{") - (character == "}")
        if depth < 0:
            break
        if depth == 0:
            # A function's body ends its statement.
            top_level_characters.append(";" if character == "}" else character)
    statements = (statement.strip() for statement in "".join(top_level_characters).split(";"))
    return [text for text in statements if text and not re.search(r"\(|^(static|using)\b", text)]
