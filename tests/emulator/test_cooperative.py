"""Tests of cooperative launches, dynamic shared memory and untyped workspaces, with injected bugs."""

import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.emulator.simt import build, library
from tests.emulator.simt.library import KernelFault

SOURCE = Path(__file__).with_name("cooperative.cu")
SEEDS = range(8)


@pytest.fixture
def module(launch):
    return launch.Module(launch.read_source(SOURCE), {})


def check_rotate(cupy, module, bug=0, grid=4, block=64, round_count=3, cooperative=True):
    values = cupy.arange(grid * block, dtype="i4")
    counters = cupy.zeros(1, "u8")
    module.launch("rotate", grid, block, counters, values, round_count, bug, cooperative=cooperative)
    expected = np.roll(np.arange(grid * block), -round_count * block) + round_count
    np.testing.assert_array_equal(values.get(), expected)


def check_teams(cupy, module, bug=0, team_count=3, block=64):
    grid = 3 * team_count
    values, copies = cupy.arange(grid * block, dtype="i4"), cupy.empty(grid * block, "i4")
    counters = cupy.zeros(2 * team_count, "u8")
    module.launch("rotate_in_teams", grid, block, counters, values, copies, bug, cooperative=True)
    for team, rows in enumerate(copies.get().reshape(team_count, 3, block)):
        source_block = 3 * team + (team + 2) % 3
        assert (rows == source_block * block + np.arange(block) + team + 4).all()


def check_token(cupy, module, bug=0):
    values = cupy.zeros(1, "i4")
    module.launch("pass_token", 5, 32, cupy.zeros(1, "u8"), values, bug, cooperative=True)
    assert values.item() == 12345


def check_workspace(cupy, module, bug=0, offset=0, grid=3, block=64):
    count = grid * block
    workspace, results = cupy.empty(offset + 32 + 4 * count, "u1"), cupy.empty(count, "u8")
    counters = cupy.zeros(1, "u8")
    module.launch("reuse_workspace", grid, block, counters, workspace, offset, results, bug, cooperative=True)
    assert results.tolist() == [7 * count + 1] * count


def check_shared(cupy, module, bug=0, offset=8, grid=3, block=64):
    results = cupy.empty((grid, block), "u8")
    options = {"shared_bytes": offset + 32 + 4 * block, "cooperative": True}
    module.launch("reuse_shared", grid, block, cupy.zeros(1, "u8"), offset, results, bug, **options)
    assert results.tolist() == [[7 * block + 1 + 1001 * index] * block for index in range(grid)]


@pytest.mark.parametrize(("grid", "block"), [(1, 32), (2, 1), (4, 1024), (16, 256), (7, 96), (64, 32)])
def test_grid_barrier_orders_blocks(cupy, module, grid, block):
    check_rotate(cupy, module, grid=grid, block=block)


@pytest.mark.parametrize(
    "check_kernel", [check_rotate, check_teams, check_token, check_workspace, check_shared]
)
def test_correct_kernel_passes_repeatedly(cupy, module, check_kernel):
    for _ in range(20):
        check_kernel(cupy, module)


@pytest.mark.parametrize(
    ("check_kernel", "bug", "message"),
    [
        (check_rotate, "NO_BARRIER", r"data race.* of block \d"),
        (check_rotate, "NO_SECOND_BARRIER", "data race"),
        (check_rotate, "NO_RELEASE_FENCE", "data race"),
        (check_rotate, "NO_ACQUIRE_FENCE", "data race"),
        (check_rotate, "NO_LEADING_SYNCTHREADS", "data race"),
        (check_rotate, "NO_TRAILING_SYNCTHREADS", "data race"),
        (check_rotate, "EARLY_EXIT", r"deadlock: 3 of 4 blocks .* block 0 at cooperative\.cu:\d+"),
        (check_teams, "READ_OTHER_TEAM", "data race"),
        (check_teams, "READ_OUTSIDE_SUBSET", "data race"),
        (check_token, "NO_RELEASE_FENCE", "data race"),
        (check_token, "NO_ACQUIRE_FENCE", "data race"),
        (check_workspace, "OVERLAPPING_BYTE", "data race"),
        (check_workspace, "OVERLAPPING_WORD", "data race"),
        (check_workspace, "OVERLAPPING_ATOMIC", "data race"),
        (check_workspace, "PAST_END", "bad address"),
        (check_shared, "OVERLAPPING_BYTE", "data race.* of this block"),
        (check_shared, "OVERLAPPING_WORD", "data race"),
        (check_shared, "OVERLAPPING_ATOMIC", "data race"),
        (check_shared, "PAST_END", "bad address"),
        (check_shared, "UNINITIALIZED", "block 1, .* shared memory read"),
    ],
)
def test_bug_is_reported_under_every_schedule(emulator, cupy, module, check_kernel, bug, message):
    for seed in SEEDS:
        emulator.seed(seed)
        with pytest.raises(KernelFault, match=message):
            check_kernel(cupy, module, module.get_constant(bug))
    check_kernel(cupy, module)


def test_later_barrier_does_not_mask_a_race(emulator, cupy, module):
    def run_pair(writer, reader, read_phase):
        arguments = cupy.zeros(1, "u8"), cupy.zeros(2, "i4"), writer, reader, read_phase
        module.launch("write_and_read", 6, 32, *arguments, cooperative=True)

    rng = np.random.default_rng(0)
    for _ in range(100):
        writer, reader = 32 * rng.permutation(6)[:2] + rng.integers(0, 2, 2)
        run_pair(writer, reader, 1)
        run_pair(writer, reader, 3)
        with pytest.raises(KernelFault, match="data race"):
            run_pair(writer, reader, 2)


def test_grid_barrier_requires_a_cooperative_launch(emulator, cupy, module):
    check_rotate(cupy, module, grid=1, cooperative=False)
    with pytest.raises(KernelFault, match=r"deadlock.*only in a cooperative launch"):
        check_rotate(cupy, module, cooperative=False)


def test_bounded_polling_is_not_a_deadlock(cupy, module):
    sums = cupy.empty(16, "i4")
    arguments = cupy.zeros(1, "u8"), cupy.ones(1, "i4"), sums
    module.launch("poll_before_barrier", 16, 1, *arguments, cooperative=True)
    assert sums.tolist() == list(range(0, 16_000, 1000))


def test_every_thread_may_spin(cupy, module):
    sums = cupy.empty(8, "i4")
    module.launch("wait_in_every_thread", 8, 64, cupy.zeros(2, "i4"), sums, cooperative=True)
    assert sums.tolist() == list(range(8))


def test_blocks_interleave_at_atomics_by_seed(emulator, cupy, module):
    def record_order(seed):
        emulator.seed(seed)
        order = cupy.empty(4 * 5000, "i4")
        module.launch("record_arrivals", 4, 1, cupy.zeros(1, "i4"), order, 5000, cooperative=True)
        return order.get()

    assert np.count_nonzero(np.diff(record_order(0))) > 3
    assert (record_order(0) == record_order(0)).all()
    assert (record_order(0) != record_order(1)).any()


def test_large_workspace_allocates_only_accessed_pages(emulator, cupy, module):
    check_workspace(cupy, module)
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    check_workspace(cupy, module, offset=2**28)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_kilobytes < 2**19


@pytest.mark.parametrize("block", [32, 1024])
def test_shared_memory_above_the_default_limit(cupy, module, block):
    check_shared(cupy, module, offset=56 * 1024, block=block)
    check_shared(cupy, module, block=block)


def test_dynamic_shared_memory_in_a_non_cooperative_launch(cupy, module):
    values = cupy.arange(500 * 64, dtype="i4")
    module.launch("reverse_blocks", 500, 64, values, shared_bytes=4 * 64)
    assert values.tolist() == [i ^ 63 for i in range(500 * 64)]


@pytest.mark.parametrize("shared_bytes", [0, 4 * 64 - 1])
def test_dynamic_shared_memory_has_the_size_of_the_launch(emulator, cupy, module, shared_bytes):
    with pytest.raises(KernelFault, match="bad address"):
        module.launch("reverse_blocks", 1, 64, cupy.zeros(64, "i4"), shared_bytes=shared_bytes)


def test_shared_memory_limit_is_raised_on_each_device_and_thread(emulator, cupy, module):
    def check_kernel(index):
        with cupy.cuda.Device(index % 2):
            check_shared(cupy, module, offset=(200 - 10 * index) * 1024)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_kernel, range(12)))


@pytest.mark.parametrize(
    ("block", "shared_bytes", "expected"),
    [(1024, 0, 4), (256, 0, 16), (33, 0, 64), (1, 0, 128), (32, 113 * 1024, 8), (32, 227 * 1024, 4)],
)
def test_occupancy_depends_on_threads_and_shared_memory(emulator, module, block, shared_bytes, expected):
    assert module.count_resident_blocks("rotate", block, shared_bytes) == expected


def test_launch_rejects_blocks_that_cannot_be_resident(cupy, module):
    resident_count = module.count_resident_blocks("rotate", 1024, 0)
    check_rotate(cupy, module, grid=resident_count, block=1024)
    with pytest.raises(ValueError, match=f"{resident_count} can be resident"):
        check_rotate(cupy, module, grid=resident_count + 1, block=1024)
    assert module.count_resident_blocks("reverse_blocks", 32, 2**20) == 0
    for shared_bytes, error in [(2**20, ValueError), (-1, ValueError), (128.0, TypeError)]:
        with pytest.raises(error, match="shared_bytes"):
            module.launch("reverse_blocks", 1, 32, cupy.zeros(32, "i4"), shared_bytes=shared_bytes)


def test_emulated_driver_enforces_the_limits(emulator, cupy, launch):
    raw_module = cupy.RawModule(code=launch.read_source(SOURCE), options=launch.COMPILER_OPTIONS)
    kernel, arguments = raw_module.get_function("reverse_blocks"), (cupy.zeros(5 * 1024, "i4"),)
    error = cupy.cuda.driver.CUDADriverError
    with pytest.raises(error, match="COOPERATIVE_LAUNCH_TOO_LARGE"):
        kernel.kernel((5,), (1024,), arguments, shared_mem=4096, enable_cooperative_groups=True)
    with pytest.raises(error, match="INVALID_VALUE"):
        kernel((1,), (32,), arguments, shared_mem=48 * 1024 + 1)
    with pytest.raises(error, match="INVALID_VALUE"):
        kernel.max_dynamic_shared_size_bytes = 227 * 1024 + 1
    assert raw_module.get_function("reuse_shared").max_dynamic_shared_size_bytes == 48 * 1024 - 4


def test_access_limit_resets_at_barriers(emulator, cupy, module, monkeypatch):
    monkeypatch.setattr(library, "MAX_STALLED_ACCESSES", 10_000)
    check_rotate(cupy, module, round_count=200)
    monkeypatch.setattr(library, "MAX_TOTAL_ACCESSES", 50_000)
    with pytest.raises(KernelFault, match="endless loop"):
        check_rotate(cupy, module, round_count=200)


def test_clock_resets_between_launches_and_reports_overflow(emulator, cupy, module, monkeypatch):
    monkeypatch.setattr(library, "MAX_LOGICAL_TIME", 1000)
    for _ in range(30):
        check_rotate(cupy, module)
    with pytest.raises(KernelFault, match="clock overflow"):
        check_rotate(cupy, module, round_count=200)


def test_oversized_code_is_rejected(emulator, cupy, module, monkeypatch):
    monkeypatch.setattr(library, "MAX_CODE_BYTES", 1000)
    with pytest.raises(build.CompileError, match="bytes of code"):
        check_rotate(cupy, module)
