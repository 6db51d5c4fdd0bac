"""Tests that intrinsics match the CUDA documentation. On a real GPU, they verify the expected values."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).with_name("intrinsics.cu")


@pytest.fixture
def module(compile_cuda):
    return compile_cuda(SOURCE.read_text(), Value="int", WIDTH=32)


@pytest.mark.parametrize(
    ("type_name", "dtype", "width"),
    [
        ("int", "i4", 32),
        ("unsigned", "u4", 4),
        ("long long", "i8", 8),
        ("unsigned long long", "u8", 16),
        ("double", "f8", 8),
    ],
)
def test_shuffles_stay_within_their_group(cupy, compile_cuda, type_name, dtype, width):
    value_count = 5 * width  # the other lanes exit
    values = np.random.default_rng(0).integers(-(2**62), 2**62, value_count).astype(dtype)
    out = cupy.empty((value_count, 4), dtype)
    module = compile_cuda(SOURCE.read_text(), Value=type_name, WIDTH=width)
    module.launch("test_shuffles", 3, 64, cupy.asarray(values), out, value_count)
    i = np.arange(value_count)
    lane = i % width
    sources = [i - lane + 1, np.where(lane < 2, i, i - 2), np.where(lane == width - 1, i, i + 1), i ^ 3]
    np.testing.assert_array_equal(out.get(), values[np.transpose(sources)])


def test_votes(cupy, module):
    values = np.random.default_rng(0).integers(0, 5, 64, dtype="i4")
    values[40] = 5
    out = cupy.empty((64, 7), "u4")
    module.launch("test_votes", 1, 64, cupy.asarray(values), out)
    lane_bits = 1 << np.arange(32)
    for thread, row in enumerate(out.tolist()):
        warp = values.reshape(2, 32)[thread // 32]
        warp_votes = [lane_bits @ (warp > 2), thread >= 32, thread < 32, lane_bits @ (warp == values[thread])]
        assert row == [*warp_votes, (values > 2).sum(), 1, 0]


def test_bit_functions(cupy, module):
    values = [0, 1, 2**31, 2**40 + 12, 2**64 - 1, 0x3FF5_0000_1234_5678]
    out = cupy.empty((len(values), 7), "i8")
    module.launch("test_bit_functions", 1, len(values), cupy.asarray(values, "u8"), out)
    for x, row in zip(values, out.tolist(), strict=True):
        low = x % 2**32
        root = np.sqrt(np.uint64(min(x, 2**62)).view("f8")).view("i8")
        counts = [low.bit_count(), x.bit_count(), (low & -low).bit_length()]
        assert row == [*counts, 32 - low.bit_length(), 64 - x.bit_length(), low * (x >> 32) >> 32, root]


def test_bit_reversal_with_cache_hints(cupy, module):
    values = [5, 0, 1, 2**31, 0x1234_5678]
    out = cupy.empty(len(values), "u4")
    module.launch("reverse_bits", 1, len(values), cupy.asarray(values, "u4"), out)
    assert out.tolist() == [int(f"{x:032b}"[::-1], 2) ^ values[0] for x in values]


def test_atomics(cupy, module):
    out = cupy.asarray([0, 0, 0, 0, 0, -1, 0, 0, 0, 0], "i4")
    uint64_sum, double_sum = cupy.zeros(1, "u8"), cupy.zeros(1)
    module.launch("test_atomics", 4, 50, out, uint64_sum, double_sum)
    assert out.tolist() == [sum(range(200)), -200, -199, 199, 255, -256, 7, 1, 1, 1]
    assert (uint64_sum.item(), double_sum.item()) == (200 << 40, 100.0)


def test_shared_tables_and_volatile_flags_from_several_threads(cupy, module):
    def check_histogram(seed):
        keys = np.random.default_rng(seed).integers(0, 15, 1000, dtype="i4")
        counts, seen = cupy.zeros(16, "i4"), cupy.zeros(1, "i4")
        module.launch("compute_histogram", 8, 128, cupy.asarray(keys), len(keys), counts, seen)
        assert counts.tolist() == np.bincount(keys, minlength=16).tolist()
        assert seen.item() == 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_histogram, range(40)))


def test_partial_syncwarp_orders_its_lanes(cupy, module):
    values = cupy.arange(64, dtype="i4")
    module.launch("reverse_groups", 1, 64, values)
    assert values.tolist() == [i ^ 3 for i in range(64)]


def test_schedule_is_determined_by_the_seed(cupy, module, emulator):
    def record_order(seed):
        emulator.seed(seed)
        order = cupy.empty(256, "i4")
        module.launch("record_arrival_order", 4, 64, cupy.zeros(1, "i4"), order)
        return tuple(order.tolist())

    orders = [record_order(seed) for seed in range(10)]
    assert len(set(orders)) == 10
    assert len({order[0] // 64 for order in orders}) > 1
    assert all(sorted(order) == list(range(256)) for order in orders)
    assert record_order(3) == orders[3]


def test_threads_that_exit_immediately_are_fast(cupy, module, emulator):
    values = cupy.zeros(4, "i4")
    module.launch("test_shuffles", 1, 256, values, values, 0)
    start = time.thread_time()
    module.launch("test_shuffles", 4000, 256, values, values, 0)
    assert time.thread_time() - start < 0.5  # for a million threads
