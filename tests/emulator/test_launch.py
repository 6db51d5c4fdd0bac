"""Tests that the launch wrapper passes arguments unchanged and rejects those that mismatch the source."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

HEADER = """#pragma once
typedef unsigned char u8;
using i64 = long long;
#ifndef Weight
#define Weight int
#endif
struct Span { const Weight* __restrict__ values; u8 count; };
struct Job {
    bool negate;  // padding follows; { is not a brace here
    static constexpr int unused = 1;
    __device__ double at(int i) const { if (negate) { return -span.values[i]; } return span.values[i]; }
    Span span;
    unsigned shift;
    double scale;
    volatile i64* optional;
};
"""
SOURCE = """#include "job.cuh"
#include "job.cuh"
extern "C" __global__ void __launch_bounds__(2 * 32, 1)
apply(Job job, double* out, unsigned long long big, int small) {
    int i = threadIdx.x;
    if (i < job.span.count && !job.optional) out[i] = job.at(i) * job.scale + job.shift + (big >> 63) + small;
}
"""


@pytest.fixture
def load(launch, tmp_path, monkeypatch):
    (tmp_path / "job.cuh").write_text(HEADER)
    (tmp_path / "apply.cu").write_text(SOURCE)
    (tmp_path / "other.cu").write_text('#include "job.cuh"\n')
    monkeypatch.setattr(launch, "get_kernel_directory", lambda: tmp_path)
    monkeypatch.setattr(launch, "_modules", {})
    return launch.load


def make_job(module, values):
    span = module.struct("Span", values=values, count=len(values))
    return module.struct("Job", negate=True, span=span, shift=2**31, scale=0.5, optional=None)


@pytest.mark.parametrize(("defines", "dtype"), [({}, "i4"), ({"Weight": "long long"}, "i8")])
def test_structs_and_scalars_are_passed_unchanged(cupy, load, defines, dtype):
    job = make_job(load("other", **defines), cupy.asarray([2, 4, 6], dtype))
    gc.collect()  # only the struct holds the array
    out = cupy.zeros(3)
    load("apply", **defines).launch("apply", 1, np.int64(32), job, out, 2**64 - 1, np.int64(-(2**31)))
    assert out.tolist() == [0, -1, -2]


def test_an_empty_grid_runs_nothing(cupy, load):
    module, out = load("apply"), cupy.zeros(3)
    module.launch("apply", 0, 32, make_job(module, cupy.ones(3, "i4")), out, 0, 0)
    assert not out.any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("module.launch('apply', 1, 32, job, out, 0)", TypeError, "takes 4 arguments"),
        ("module.launch('aply', 1, 32)", ValueError, "no kernel 'aply'"),
        ("module.launch('apply', 1, 32, job, out.astype('f4'), 0, 0)", TypeError, r"apply\(out\).*float64"),
        ("module.launch('apply', 1, 32, job, out[::2], 0, 0)", ValueError, "contiguous"),
        ("module.launch('apply', 1, 32, job, out.get(), 0, 0)", TypeError, "device array"),
        ("module.launch('apply', 1, 32, job, out, 0, ints[0])", TypeError, "host scalar"),
        ("module.launch('apply', 1, 32, job, out, 0, 1.0)", TypeError, "host scalar"),
        ("module.launch('apply', 1, 32, job, out, -1, 0)", OverflowError, "does not fit uint64"),
        ("module.launch('apply', 1, 32, job, out, 0, np.int64(2**31))", OverflowError, "does not fit int32"),
        ("module.launch('apply', 1, 32, None, out, 0, 0)", TypeError, "struct Job"),
        ("module.launch('apply', 1, 32, int64_job, out, 0, 0)", TypeError, "int32.*got.*int64"),
        ("module.launch('apply', 1, 1025, job, out, 0, 0)", ValueError, "cannot launch"),
        ("module.launch('apply', -1, 32, job, out, 0, 0)", ValueError, "cannot launch"),
        ("module.launch('apply', ints[0], 32, job, out, 0, 0)", TypeError, "host integers"),
        ("module.struct('Span', values=ints, size=1)", TypeError, r"missing.*count.*unknown.*size"),
        ("module.struct('Span', values=out, count=1)", TypeError, r"Span\.values.*int32"),
        ("module.struct('Span', values=ints, count=256)", OverflowError, "does not fit uint8"),
        ("module.struct('Spam')", ValueError, "plain struct"),
    ],
)
def test_mismatches_are_rejected(cupy, load, call, error, message):
    module, ints = load("apply"), cupy.ones(4, "i4")
    names = {"module": module, "np": np, "ints": ints, "out": cupy.zeros(4), "job": make_job(module, ints)}
    names["int64_job"] = make_job(load("apply", Weight="long long"), cupy.ones(4, "i8"))
    with pytest.raises(error, match=message):
        eval(call, names)


def test_launches_use_the_current_device(emulator, cupy, load):
    module = load("apply")
    job, out = make_job(module, cupy.ones(1, "i4")), cupy.zeros(1)
    with cupy.cuda.Device(1):
        local_job, local_out = make_job(module, cupy.ones(1, "i4")), cupy.zeros(1)
        module.launch("apply", 1, 32, local_job, local_out, 0, 0)
        for arguments in ((job, local_out), (local_job, out)):
            with pytest.raises(ValueError, match="device 1 is current"):
                module.launch("apply", 1, 32, *arguments, 0, 0)
    assert emulator.launches == {"apply": 1}


def test_launch_bounds_are_enforced(emulator, cupy, load):
    module = load("apply")
    with pytest.raises(ValueError, match="65 threads"):
        module.launch("apply", 1, 65, make_job(module, cupy.ones(1, "i4")), cupy.zeros(1), 0, 0)


def test_modules_are_shared_between_threads(load):
    with ThreadPoolExecutor(4) as pool:
        modules = set(pool.map(lambda _: load("apply", A=1, B=2), range(8)))
    assert modules == {load("apply", B=2, A=1)} != {load("apply", A=1, B=3)}


@pytest.mark.parametrize(
    "source",
    [
        "__global__ void mangled(int n) {}",
        'extern "C" __global__ void k(long n) {}',
        'extern "C" __global__ void k(int** rows) {}',
        'struct S { int a, b; };\nextern "C" __global__ void k(S s) {}',
        'struct S { int a[2]; };\nextern "C" __global__ void k(S s) {}',
    ],
)
def test_unsupported_declarations_are_rejected(compile_cuda, source):
    with pytest.raises(ValueError, match=r"extern|supported|cannot read"):
        compile_cuda(source)
