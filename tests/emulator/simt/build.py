"""Compile the runtime and CUDA sources with g++, into a cache keyed by content."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).parent
COMMON_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-fno-exceptions", "-fno-plt", "-Wl,-z,defs")
RUNTIME_FLAGS = (
    "-O2",
    "-Wall",
    "-Wno-builtin-declaration-mismatch",
    "-Wl,-Bsymbolic",
    "-fno-semantic-interposition",
)
KERNEL_FLAGS = (
    "-O1",
    "-g1",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-gnu-unique",
    "-fvisibility=hidden",
    "-fsanitize=thread,bounds-strict,signed-integer-overflow,integer-divide-by-zero,shift-exponent",
    "--param=tsan-instrument-func-entry-exit=0",
    "--param=tsan-distinguish-volatile=1",
    "-Werror=return-type",
)
C_TYPES = {
    "bool": "bool",
    "uint8": "unsigned char",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float32": "float",
    "float64": "double",
}
_DYNAMIC_SHARED = re.compile(
    r"\bextern[ \t]+__shared__[ \t]+(?:__align__\(\w+\)[ \t]+)?(?P<type>[\w: \t]+?)[ \t]+(?P<name>\w+)\[\]"
)


class CompileError(Exception):
    pass


@cache
def get_unavailable_reason():
    """Return the reason why the emulator cannot run on this host, or None."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        return "the emulator requires x86-64 or aarch64 Linux"
    if not all(map(shutil.which, ("g++", "nm", "addr2line"))):
        return "the emulator requires g++ and binutils"
    if int(run_command("g++", "-dumpversion").split(".")[0]) < 11:
        return "the emulator requires g++ 11 or newer"
    return None


def run_command(*command):
    result = subprocess.run([str(argument) for argument in command], capture_output=True, text=True)
    if result.returncode:
        raise CompileError(result.stderr)
    return result.stdout


@cache
def build_runtime_library():
    def compile_to(output_path):
        run_command(
            "g++", *COMMON_FLAGS, *RUNTIME_FLAGS, *sorted(SOURCE_DIRECTORY.glob("*.cpp")), "-o", output_path
        )

    return _build_cached("runtime", compile_to)


def build_kernel_library(source, define_flags, kernels):
    """Build a shared object that exports `simt_entry_<name>` and `simt_max_threads_<name>` per kernel."""
    pointer = r"static \g<type>* const \g<name> = (\g<type>*)SIMT_DYNAMIC_SHARED"
    text = _DYNAMIC_SHARED.sub(pointer, source) + generate_glue(kernels)

    def compile_to(output_path):
        source_path = output_path.with_name("kernel.cpp")
        source_path.write_text(text, encoding="utf-8")
        object_path = source_path.with_suffix(".o")
        run_command(
            "g++",
            *COMMON_FLAGS,
            *KERNEL_FLAGS,
            *define_flags,
            *get_header_flags(),
            "-c",
            source_path,
            "-o",
            object_path,
        )
        # Link in a separate step, so that g++ does not add the sanitizer runtime libraries.
        run_command("g++", *COMMON_FLAGS, object_path, build_runtime_library(), "-o", output_path)

    return _build_cached(repr((text, define_flags, str(build_runtime_library()))), compile_to)


def get_header_flags():
    return ("-include", SOURCE_DIRECTORY / "cuda.h", "-include", SOURCE_DIRECTORY / "glue.h")


def generate_glue(kernels):
    """Generate entry points, and assertions that g++ parses each declaration as `signatures.py` does."""
    lines = ['\n#line 1 "glue"', "#pragma GCC visibility push(default)"]
    structs = {}
    for kernel in kernels:
        types = [ctype for _, ctype in kernel.parameters]
        type_names = [_get_type_name(ctype, structs) for ctype in types]
        arguments = ", ".join(
            f"*({type_name} const*)(bytes + {offset})"
            for type_name, offset in zip(type_names, compute_argument_offsets(types), strict=False)
        )
        actual = f"decltype(simt::get_parameter_types({kernel.name}))"
        lines += [
            _format_assertion(f"__is_same({actual}, simt::TypeList<{', '.join(type_names)}>*)", kernel.name),
            f'extern "C" SIMT_UNCHECKED void simt_entry_{kernel.name}(const char* bytes) '
            f"{{ {kernel.name}({arguments}); }}",
            f'extern "C" const int simt_max_threads_{kernel.name} = {kernel.max_threads or 1024};',
        ]
    for struct in structs.values():
        lines += _generate_layout_assertions(struct)
    return "\n".join(lines) + "\n"


def compute_argument_offsets(types):
    """Return the offset of each argument in the packed argument buffer, followed by the buffer size."""
    offsets = [0]
    for ctype in types:
        offsets.append(offsets[-1] + -(-ctype.dtype.itemsize // 8) * 8)
    return offsets


def _get_type_name(ctype, structs):
    """Return the C++ name of `ctype`, and add every struct that it contains to `structs`."""
    if hasattr(ctype, "fields"):
        structs[ctype.name] = ctype
        for _, field in ctype.fields:
            _get_type_name(field, structs)
        return ctype.name
    return C_TYPES[ctype.element.name] + "*" if hasattr(ctype, "element") else C_TYPES[ctype.dtype.name]


def _generate_layout_assertions(struct):
    name = struct.name
    yield _format_assertion(f"sizeof({name}) == {struct.dtype.itemsize}", name)
    # Fails to compile if a field was missed, even one that would fit in the padding.
    bindings = ", ".join(f"field{i}" for i in range(len(struct.fields)))
    yield f"inline void simt_count_fields({name} value) {{ auto [{bindings}] = value; }}"
    for field, ctype in struct.fields:
        offset = struct.dtype.fields[field][1]
        yield _format_assertion(f"__builtin_offsetof({name}, {field}) == {offset}", name)
        yield _format_assertion(
            f"__is_same(decltype(simt::remove_qualifiers({name}::{field})), {_get_type_name(ctype, {})})",
            name,
        )


def _format_assertion(condition, subject):
    return f'static_assert({condition}, "{subject} was parsed incorrectly");'


@cache
def _compute_toolchain_digest():
    files = sorted(
        path
        for path in SOURCE_DIRECTORY.iterdir()
        if path.suffix in (".h", ".cpp") or path.name == "build.py"
    )
    parts = [run_command("g++", "--version"), platform.machine(), *(path.read_text() for path in files)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _build_cached(key, compile_to):
    """Return the cached file for `key`. On a miss, build it with `compile_to` and rename it atomically."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpucd-rig"
    directory = Path(os.environ.get("GPUCD_RIG_CACHE") or default)
    path = directory / f"{hashlib.sha256((_compute_toolchain_digest() + key).encode()).hexdigest()[:24]}.so"
    if not path.exists():
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
            output_path = Path(temporary_directory) / path.name
            compile_to(output_path)
            output_path.replace(path)
    return path
