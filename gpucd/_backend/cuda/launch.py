"""Load the CUDA sources and launch their kernels with checked arguments.

CuPy passes a kernel the bytes of its arguments unchecked, so a wrong dtype or a strided view would corrupt
results silently. This module validates each argument against the declaration in the source.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cupy
import numpy as np

from gpucd._backend.cuda.signatures import CType, Declarations, Pointer, Struct

# Without fused multiply-add, doubles round exactly as in the CPU implementation.
COMPILER_OPTIONS = ("--std=c++17", "--fmad=false")
MAX_BLOCK_SIZE = 1024
MAX_GRID_SIZE = 2**31 - 1

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"]+)".*$', re.MULTILINE)
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*$", re.MULTILINE)

# Maps an argument and the current device id to the value that CuPy receives.
_Converter = Callable[[Any, int], Any]

_modules: dict[tuple[object, ...], Module] = {}


def load(name: str, **defines: int | str) -> Module:
    """Return the module of `kernels/<name>.cu`, compiled with `defines` on first use on each device."""
    key = (name, *sorted(defines.items()))
    if key not in _modules:  # if threads race, `setdefault` gives all of them the first module
        _modules.setdefault(key, Module(read_source(get_kernel_directory() / f"{name}.cu"), defines))
    return _modules[key]


def load_weighted_module(name: str, weight_type: type) -> Module:
    return load(name, Weight="int" if weight_type is np.int32 else "i64")


@cache
def get_device_properties(device_id: int) -> dict[str, Any]:
    return cupy.cuda.runtime.getDeviceProperties(device_id)


def get_kernel_directory() -> Path:
    """Return the source directory: inside an installed package, or next to it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "_kernels"
    return installed if installed.is_dir() else package.parent / "kernels"


def read_source(path: Path) -> str:
    """Read `path` with each header inlined once, so that header edits invalidate CuPy's disk cache."""
    included: set[str] = set()

    def expand_file(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = _PRAGMA_ONCE.sub("", (path.parent / name).read_text(encoding="utf-8"))

        def inline_header(match: re.Match[str]) -> str:
            next_line = text.count("\n", 0, match.start()) + 2
            return f'{expand_file(match[1])}\n#line {next_line} "{name}"'

        return f'#line 1 "{name}"\n{_INCLUDE.sub(inline_header, text)}'

    return expand_file(path.name)


def build_compiler_options(defines: Mapping[str, int | str]) -> tuple[str, ...]:
    values = {name: int(value) if isinstance(value, bool) else value for name, value in defines.items()}
    return COMPILER_OPTIONS + tuple(f"-D{name}={values[name]}" for name in sorted(values))


class StructValue:
    """A struct that kernels take by value. It keeps the arrays it points to alive."""

    __slots__ = ("_members", "device_id", "layout", "record")

    def __init__(self, layout: _Layout, members: Mapping[str, Any]) -> None:
        if members.keys() != layout.converters.keys():
            missing = sorted(layout.converters.keys() - members.keys())
            unknown = sorted(members.keys() - layout.converters.keys())
            raise TypeError(f"struct {layout.declaration.name}: missing fields {missing}, unknown {unknown}")
        self.layout, self._members = layout, members
        self.device_id: int = cupy.cuda.runtime.getDevice()
        values = [convert(members[name], self.device_id) for name, convert in layout.converters.items()]
        self.record = np.zeros(1, layout.declaration.dtype)
        self.record[0] = tuple(map(_to_field_value, values))


def _to_field_value(argument: Any) -> Any:
    if argument is None:
        return 0
    if isinstance(argument, cupy.ndarray):
        return argument.data.ptr
    return argument[0] if isinstance(argument, np.ndarray) else argument


class Module:
    """One CUDA source under one set of defines."""

    def __init__(self, source: str, defines: Mapping[str, int | str]) -> None:
        self._declarations = Declarations(source, defines)
        self._raw_module = cupy.RawModule(code=source, options=build_compiler_options(defines))
        self._layouts: dict[str, _Layout] = {}
        self._kernels: dict[str, tuple[Any, list[_Converter]]] = {}
        self._resident_blocks: dict[tuple[str, int, int, int], int] = {}
        self._shared_limits: dict[tuple[str, int], int] = {}

    def get_constant(self, name: str) -> int:
        """Return the value of an integer `#define`."""
        return self._declarations.get_constant(name)

    def struct(self, name: str, /, **members: Any) -> StructValue:
        """Create a value of the struct `name`, valid for any module that declares it identically."""
        if name not in self._layouts:
            self._layouts[name] = _get_layout(self._declarations.parse_struct(name))
        return StructValue(self._layouts[name], members)

    def launch(
        self,
        name: str,
        grid: int,
        block: int,
        /,
        *arguments: Any,
        shared_bytes: int = 0,
        cooperative: bool = False,
    ) -> None:
        """Queue `grid` blocks of `block` threads on the current stream. A grid of 0 does nothing.

        Each block gets `shared_bytes` of dynamic shared memory. If `cooperative`, all blocks are resident at
        once and may wait for each other; `grid` must not exceed `count_resident_blocks`.
        """
        kernel, converters = self._get_kernel(name)
        if len(arguments) != len(converters):
            raise TypeError(f"{name} takes {len(converters)} arguments, got {len(arguments)}")
        if not (isinstance(grid, (int, np.integer)) and isinstance(block, (int, np.integer))):
            raise TypeError(f"{name}: grid and block must be host integers, got {type(grid)}, {type(block)}")
        if not (0 <= grid <= MAX_GRID_SIZE and 1 <= block <= MAX_BLOCK_SIZE):
            raise ValueError(f"{name}: cannot launch {grid} blocks of {block} threads")
        device_id = cupy.cuda.runtime.getDevice()
        values = [convert(value, device_id) for convert, value in zip(converters, arguments, strict=True)]
        if not grid:  # CuPy would run one block
            return
        launch_arguments = (int(grid),), (int(block),), tuple(values)
        if not (shared_bytes or cooperative):
            kernel(*launch_arguments)
            return
        resident_count = self.count_resident_blocks(name, block, shared_bytes)
        # CuPy would only warn about a cooperative grid that is too large, and launch fewer blocks.
        if resident_count < (grid if cooperative else 1):
            raise ValueError(
                f"{name}: cannot launch {grid} blocks of {block} threads with shared_bytes={shared_bytes} "
                f"and cooperative={cooperative}: {resident_count} can be resident on device {device_id}"
            )
        # A RawKernel takes the cooperative flag only from its RawModule, where it applies to every launch.
        kernel.kernel(*launch_arguments, shared_mem=int(shared_bytes), enable_cooperative_groups=cooperative)

    def count_resident_blocks(self, name: str, block: int, shared_bytes: int = 0) -> int:
        """Count the blocks of `block` threads that the current device can run concurrently; may be 0.

        Each has `shared_bytes` of dynamic shared memory. The kernel's limit is raised to that if necessary.
        """
        if not (isinstance(block, (int, np.integer)) and isinstance(shared_bytes, (int, np.integer))):
            types = f"{type(block)}, {type(shared_bytes)}"
            raise TypeError(f"{name}: block and shared_bytes must be host integers, got {types}")
        if not (1 <= block <= MAX_BLOCK_SIZE and shared_bytes >= 0):
            raise ValueError(f"{name}: cannot launch {block} threads with shared_bytes={shared_bytes}")
        key = (name, cupy.cuda.runtime.getDevice(), int(block), int(shared_bytes))
        if key not in self._resident_blocks:
            self._resident_blocks[key] = self._query_resident_blocks(*key)
        return self._resident_blocks[key]

    def get_shared_limit(self, name: str) -> int:
        """Return the maximum dynamic shared memory, in bytes, of one block on the current device."""
        key = name, cupy.cuda.runtime.getDevice()
        if key not in self._shared_limits:
            block_limit = get_device_properties(key[1])["sharedMemPerBlockOptin"]
            self._shared_limits[key] = block_limit - self._get_kernel(name)[0].shared_size_bytes
        return self._shared_limits[key]

    def _query_resident_blocks(self, name: str, device_id: int, block: int, shared_bytes: int) -> int:
        kernel, _ = self._get_kernel(name)
        properties, available_bytes = get_device_properties(device_id), self.get_shared_limit(name)
        if shared_bytes > available_bytes:
            return 0
        # Always the device's maximum, so that no thread can lower the limit before another's launch.
        if shared_bytes > kernel.max_dynamic_shared_size_bytes:
            kernel.max_dynamic_shared_size_bytes = available_bytes
        get_occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        return get_occupancy(kernel.kernel.ptr, block, shared_bytes) * properties["multiProcessorCount"]

    def _get_kernel(self, name: str) -> tuple[Any, list[_Converter]]:
        if name not in self._kernels:
            kernels = self._declarations.kernels
            if name not in kernels:
                raise ValueError(f"no kernel {name!r} among {sorted(kernels)}")
            converters = _create_converters(name + "({})", kernels[name].parameters)
            # A RawKernel recompiles itself for each device.
            self._kernels.setdefault(name, (self._raw_module.get_function(name), list(converters.values())))
        return self._kernels[name]


class _Layout(NamedTuple):
    declaration: Struct
    converters: dict[str, _Converter]


@cache
def _get_layout(struct: Struct) -> _Layout:
    """Intern the layout of `struct`, so that a launch can usually compare layouts by identity."""
    return _Layout(struct, _create_converters(struct.name + ".{}", struct.fields))


def _create_converters(label_format: str, fields: Iterable[tuple[str, CType]]) -> dict[str, _Converter]:
    return {name: _create_converter(label_format.format(name), ctype) for name, ctype in fields}


def _create_converter(label: str, ctype: CType) -> _Converter:
    if isinstance(ctype, Pointer):
        return _create_pointer_converter(label, ctype.element)
    if isinstance(ctype, Struct):
        return _create_struct_converter(label, _get_layout(ctype))
    return _create_scalar_converter(label, ctype.dtype)


def _create_pointer_converter(label: str, element: np.dtype) -> _Converter:
    def convert(value: Any, device_id: int) -> Any:
        if value is None:
            return None
        if not isinstance(value, cupy.ndarray):
            raise TypeError(f"{label} must be a device array or None, got {type(value)}")
        if value.dtype != element:
            raise TypeError(f"{label} must have dtype {element}, got {value.dtype}")
        if not value.flags.c_contiguous:
            raise ValueError(f"{label} must be contiguous")
        if (array_device_id := value.data.device_id) != device_id:
            raise ValueError(f"{label} is on device {array_device_id}, but device {device_id} is current")
        return value

    return convert


def _create_struct_converter(label: str, layout: _Layout) -> _Converter:
    def convert(value: Any, device_id: int) -> Any:
        if not isinstance(value, StructValue):
            raise TypeError(f"{label} must be a struct {layout.declaration.name}, got {type(value)}")
        if value.layout is not layout and value.layout.declaration != layout.declaration:
            raise TypeError(f"{label} must be a {layout.declaration}, got a {value.layout.declaration}")
        if value.device_id != device_id:
            raise ValueError(f"{label} is on device {value.device_id}, but device {device_id} is current")
        return value.record

    return convert


def _create_scalar_converter(label: str, dtype: np.dtype) -> _Converter:
    accepted_types: tuple[type, ...] = (int, np.integer)
    value_range = None
    if dtype.kind == "b":
        accepted_types = (bool, np.bool_)
    elif dtype.kind == "f":
        accepted_types += (float, np.floating)
    else:
        value_range = range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)

    def convert(value: Any, device_id: int) -> Any:
        if not isinstance(value, accepted_types):
            raise TypeError(f"{label} must be a host scalar of type {dtype}, got {type(value)}")
        if value_range is not None and int(value) not in value_range:  # type: ignore[call-overload]
            raise OverflowError(f"{label}: {value} does not fit {dtype}")
        return dtype.type(value)

    return convert
