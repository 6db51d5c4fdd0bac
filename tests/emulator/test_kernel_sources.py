"""Tests that every kernel compiles with NVRTC without spills, and that g++ confirms its parsed signature."""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator import nvrtc
from tests.emulator.host import skip_outside_ci
from tests.emulator.simt import build

ROOT = Path(__file__).resolve().parents[2]
SOURCES = sorted(ROOT.glob("kernels/*.cu"))
ARCHITECTURES = (75, 80, 90)


def list_weight_defines(source):
    code = re.sub(r"//.*", "", source)
    variants = [{"Weight": "int"}, {"Weight": "long long"}] if re.search(r"\bWeight\b", code) else [{}]
    return variants + [{"Weight": "long long", "TERM_COUNT": 2}] * ("sum_vertex_squares" in code)


@pytest.fixture(scope="module")
def compile_with_nvrtc():
    """Yield a function that compiles in a subprocess with the real CuPy and returns its report."""
    command = [sys.executable, "-m", nvrtc.__name__]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def compile_source(source, options, architecture):
            print(json.dumps([source, options, architecture]), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        if child.stdout.readline().strip() != "ready":
            skip_outside_ci("CuPy and NVRTC are not installed")
        yield compile_source


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_nvrtc_compiles_without_spills(compile_with_nvrtc, launch, path, architecture):
    source = launch.read_source(path)
    for defines in list_weight_defines(source):
        report = compile_with_nvrtc(source, launch.build_compiler_options(defines), architecture)
        assert report["compiled"], report["log"]
        assert report["spilled_bytes"] == 0, report["log"]


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_parsed_signatures_match_the_compiler(emulator, launch, path):
    source = launch.read_source(path)
    for defines in list_weight_defines(source):
        flags = tuple(option for option in launch.build_compiler_options(defines) if option.startswith("-D"))
        kernels = launch.Declarations(source, defines).kernels
        assert kernels
        build.build_kernel_library(source, flags, list(kernels.values()))


@pytest.mark.parametrize("name", ["intrinsics.cu", "cooperative.cu"])
def test_nvrtc_accepts_the_emulated_intrinsics(compile_with_nvrtc, launch, name):
    source = launch.read_source(Path(__file__).with_name(name))
    report = compile_with_nvrtc(source, launch.build_compiler_options({"Value": "long long", "WIDTH": 8}), 75)
    assert report["compiled"], report["log"]


def test_nvrtc_reports_spills_and_errors(compile_with_nvrtc):
    spilling_source = """extern "C" __global__ void __launch_bounds__(1024) spill(volatile double* a) {
        double x[80];
        #pragma unroll
        for (int i = 0; i < 80; i++) x[i] = a[i];
        #pragma unroll
        for (int i = 0; i < 80; i++) a[i] = x[79 - i];
    }"""
    assert compile_with_nvrtc(spilling_source, [], 80)["spilled_bytes"] > 0
    assert not compile_with_nvrtc(spilling_source.replace("double", "int64_t"), [], 80)["compiled"]


@pytest.mark.parametrize(
    "source",
    [
        'struct S {\n#if 0\nint a;\n#endif\nint b; };\nextern "C" __global__ void k(S s) {}',
        'struct S { long long a; int b; int c = int(0); };\nextern "C" __global__ void k(S s) {}',
        '#if 1\nusing T = int;\n#else\nusing T = unsigned;\n#endif\nextern "C" __global__ void k(T* p) {}',
    ],
    ids=["extra field", "missed field", "wrong type"],
)
def test_a_misparsed_declaration_does_not_build(emulator, source):
    kernels = importlib.import_module("gpucd._backend.cuda.signatures").Declarations(source, {}).kernels
    with pytest.raises(build.CompileError, match=r"parsed incorrectly|structured binding"):
        build.build_kernel_library(source, (), list(kernels.values()))
