"""Tests that the emulator reports each injected bug under every schedule and accepts the fixed kernel."""

import pytest

from tests.emulator.simt import library
from tests.emulator.simt.library import KernelFault

# Kernel name: (expected message, kernel body). The body is incorrect if `bug` is true.
BUGS = {
    "missing_barrier": ("data race", "s[t] = t; if (!bug) __syncthreads(); a[i] = s[63 - t];"),
    "overwrite_after_read": (
        "data race",
        "s[t] = t; __syncthreads(); a[i] = s[0]; if (!bug) __syncthreads(); if (t == 5) s[0] = 1;",
    ),
    "missing_syncwarp": ("data race", "s[t] = t; if (!bug) __syncwarp(); a[i] = s[t ^ 1];"),
    "syncwarp_across_warps": ("data race", "s[t] = t; __syncwarp(); a[i] = s[t ^ (bug ? 32 : 16)];"),
    "syncwarp_of_other_lanes": (
        "data race",
        "s[t] = t; __syncwarp(0xffffu << (t & 16)); a[i] = s[t ^ (bug ? 16 : 8)];",
    ),
    "shuffle_as_barrier": (
        "data race",
        "s[t] = t; int x = __shfl_sync(~0u, t, 0); if (!bug) __syncwarp(); a[i] = x + s[t ^ 1];",
    ),
    "plain_increment": ("data race", "if (bug) a[0] += 1; else atomicAdd(a, 1);"),
    "barrier_across_blocks": (
        "data race",
        "a[i] = 1; __syncthreads(); out.values[i] = a[i ^ (bug ? 64 : 1)];",
    ),
    "read_concurrent_with_atomic": (
        "data race",
        "atomicAdd(a, 1); int x = *(volatile int*)a; out.values[i] = bug ? a[0] : x;",
    ),
    "store_concurrent_with_volatile": (
        "data race",
        "if (bug && i == 9) a[0] = 1; else *(volatile int*)a = 1;",
    ),
    "same_byte": ("data race", "__shared__ bool flags[64]; flags[bug ? t / 2 : t] = true;"),
    "struct_copy": (
        "data race",
        "struct Row { int x[5]; }; __shared__ Row rows[64]; rows[t] = Row{{t}}; __syncthreads();"
        "Row copy = rows[t ^ 1]; if (!bug) __syncthreads(); rows[t].x[3] = copy.x[t % 5];",
    ),
    "write_past_end": ("bad address", "a[i + bug] = 1;"),
    "read_before_start": ("bad address", "out.values[i] = a[i - bug];"),
    "atomic_past_end": ("bad address", "atomicAdd(a + i + bug, 1);"),
    "struct_pointer_past_end": ("bad address", "out.values[i + bug] = 1;"),
    "null_pointer": ("bad address", "a[i] = (bug ? out.null_pointer : out.values)[i];"),
    "shared_past_end": ("bad address", "int* volatile p = s; p[t + bug] = 1;"),
    "local_past_end": ("bad address", "int x[2] = {}; x[t % 2 + bug] = t; a[i] = x[0];"),
    "misaligned": ("misaligned", "if (i == 0) *(long long*)(a + bug) = 1;"),
    "uninitialized": ("uninitialized", "if (!bug || t) s[t] = 0; __syncthreads(); a[i] = s[63 - t];"),
    "stale_shared_memory": ("uninitialized", "if (!bug || blockIdx.x) s[t] = 0; atomicAdd(s + t, 1);"),
    "return_before_barrier": ("divergent barrier", "if (bug && t == 7) return; __syncthreads();"),
    "two_barriers": ("divergent barrier", "if (bug && t < 32) __syncthreads();\nelse __syncthreads();"),
    "exited_lane_in_mask": ("bad warp mask", "if (t % 32 > 15) return; __any_sync(bug ? ~0u : 0xffff, 1);"),
    "caller_not_in_mask": ("bad warp mask", "__syncwarp(bug ? 0xffff : ~0u);"),
    "source_not_in_mask": ("bad warp mask", "a[i] = __shfl_sync(0xffffu << (t & 16), t, 0, bug ? 32 : 16);"),
    "masks_disagree": ("bad warp mask", "__ballot_sync(bug && t == 0 ? 3 : ~0u, 1);"),
    "divide_by_zero": ("bad integer division", "a[i] = t / (1 - bug);"),
    "overflow": ("signed overflow", "a[i] = t * (bug ? 1 << 30 : 1);"),
    "wide_shift": ("shift out of range", "a[i] = 1u << (31 + bug);"),
    "trap": ("trap at bugs.cu", "if (bug && i == 3) __trap();"),
    "spin": ("endless loop", "while (*(volatile int*)a < bug) {}"),
}
SOURCE = '#line 1 "bugs.cu"\nstruct Output { int* values; int* null_pointer; };\n' + "".join(
    f'extern "C" __global__ void {name}(int* a, Output out, bool bug) {{ __shared__ int s[64]; '
    f"int t = threadIdx.x, i = blockIdx.x * 64 + t; {body} }}\n"
    for name, (_, body) in BUGS.items()
)


@pytest.fixture
def run_kernel(emulator, cupy, compile_cuda, monkeypatch):
    monkeypatch.setattr(library, "MAX_STALLED_ACCESSES", 100_000)
    module = compile_cuda(SOURCE)

    def run_kernel(name, bug):
        out = module.struct("Output", values=cupy.zeros(128, "i4"), null_pointer=None)
        module.launch(name, 2, 64, cupy.zeros(128, "i4"), out, bug)

    return run_kernel


@pytest.mark.parametrize("name", BUGS)
def test_bug_is_reported_and_fix_is_accepted(run_kernel, emulator, name):
    message = BUGS[name][0]
    if message == "data race":
        message += "|uninitialized"  # the reader may win the race
    for seed in range(6):
        emulator.seed(seed)
        with pytest.raises(KernelFault, match=f"^{name}<<<2, 64>>>.*({message})"):
            run_kernel(name, True)
        run_kernel(name, False)


def test_race_report_includes_both_source_lines(emulator, cupy, compile_cuda):
    module = compile_cuda(
        """#line 1 "two.cu"
        extern "C" __global__ void write_concurrently(int* a) {
            if (threadIdx.x) a[0] = 1;
            else atomicAdd(a, 2);
        }"""
    )
    with pytest.raises(KernelFault, match=r"(?=.*two\.cu:2)(?=.*two\.cu:3)"):
        module.launch("write_concurrently", 1, 2, cupy.zeros(1, "i4"))


def test_freed_array_inside_a_struct_is_a_bad_address(emulator, cupy, compile_cuda):
    module = compile_cuda(SOURCE)
    a = cupy.zeros(128, "i4")
    out = module.struct("Output", values=cupy.zeros(128, "i4"), null_pointer=None)
    out._members.clear()
    with pytest.raises(KernelFault, match="bad address"):
        module.launch("struct_pointer_past_end", 2, 64, a, out, False)
