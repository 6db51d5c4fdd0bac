"""Device and data fixtures for all tests; see docs/development/emulator.md."""

import os
import signal
import sys
import zlib
from pathlib import Path

import pytest

from tests.emulator import fake_cupy
from tests.emulator.fake_cupy.machine import counters
from tests.emulator.host import has_gpu, skip_outside_ci
from tests.emulator.simt.build import get_unavailable_reason


def pytest_configure(config):
    config.addinivalue_line("markers", "cuda: runs on the CUDA device, real or emulated")
    config.addinivalue_line("markers", "gpu_scale: too large for the emulated device")
    os.environ["GPUCD_DEVICE"] = "cpu"
    # Install before collection: a module that has imported the real CuPy cannot switch to fake_cupy.
    if not has_gpu() and not get_unavailable_reason():
        for name in [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]:
            del sys.modules[name]  # some pytest plugins, such as zarr's, import the real one
        fake_cupy.install()


def pytest_report_header():
    return "cuda: " + ("real GPU" if has_gpu() else get_unavailable_reason() or "emulated")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "cuda" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.cuda)
        if item.get_closest_marker("gpu_scale") and not has_gpu():
            item.add_marker(pytest.mark.skip(reason="needs a real GPU"))


@pytest.fixture
def cuda(request):
    """Return "cuda", backed by a real GPU if one works and by the emulator otherwise."""
    if not has_gpu():
        if reason := get_unavailable_reason():
            skip_outside_ci(reason)
        counters.reset()
        counters.seed(zlib.crc32(request.node.nodeid.encode()) + int(os.environ.get("GPUCD_RIG_SEED", "0")))
    return "cuda"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture
def emulator(cuda):
    """Return the emulator's `Counters`; skip the test on a real GPU."""
    if has_gpu():
        pytest.skip("needs the emulated device; GPUCD_RIG=1 selects it")
    return counters


@pytest.fixture(scope="session")
def shared_data():
    """Return the directory of the data sets that are stored outside the repository."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        skip_outside_ci(f"the data directory {directory} does not exist")
    return directory


@pytest.fixture(autouse=True, scope="session")
def restore_interrupt_handler():
    """A shell's background job inherits an ignored SIGINT, on which the tests of Ctrl-C would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
