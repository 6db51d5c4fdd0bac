import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from gpucd import _backend
from gpucd._backend import explain_device, select_backend
from gpucd._utils.errors import Argument, DeviceError
from gpucd.graph import Graph


@pytest.fixture
def no_selected_device(monkeypatch):
    """Reset the process to the state before any device selection."""
    monkeypatch.delenv("GPUCD_DEVICE")
    monkeypatch.setattr(_backend, "_selections", {})
    monkeypatch.setattr(_backend, "_has_visible_gpu", lambda: False)


@pytest.fixture
def broken_compiler(cuda, no_selected_device, monkeypatch):
    def raise_compiler_error(*arguments, **options):
        raise OSError("libnvrtc is missing")

    monkeypatch.setattr("gpucd._backend.cuda.launch.Module.launch", raise_compiler_error)


def run_python(code):
    environment = {name: value for name, value in os.environ.items() if name != "GPUCD_DEVICE"}
    root = Path(__file__).parents[2]
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=root, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process


def test_import_loads_no_heavy_library():
    loaded = set(run_python("import sys, gpucd, gpucd.io; print(*sys.modules)").stdout.split())
    assert not loaded & {"numba", "cupy", "pandas", "pyarrow", "scipy", "networkx", "igraph"}


def test_auto_prefers_a_working_gpu(cuda, no_selected_device):
    assert select_backend() is select_backend("cuda") is select_backend("cuda:0")
    assert "probe kernel ran" in explain_device()


def test_environment_variable_applies_only_to_auto(cuda, no_selected_device, monkeypatch):
    monkeypatch.setenv("GPUCD_DEVICE", "CPU")
    assert (select_backend().device, select_backend("cuda").device) == ("cpu", "cuda:0")
    assert "GPUCD_DEVICE" in explain_device()


def test_invalid_device_error_names_its_source(monkeypatch):
    with pytest.raises(ValueError, match=r"^device must be .*'gpu'"):
        select_backend("gpu")
    monkeypatch.setenv("GPUCD_DEVICE", "cuda:x")
    with pytest.raises(ValueError, match=r"^GPUCD_DEVICE must be"):
        select_backend()


def test_out_of_range_ordinal_raises(cuda):
    with pytest.raises(DeviceError, match="cuda:99: CUDA detects") as raised:
        select_backend("cuda:99")
    assert Argument("device", "cpu") in raised.value.remedies[0].text


@pytest.mark.filterwarnings("error")
def test_auto_falls_back_and_reports_the_reason(broken_compiler):
    assert select_backend().device == "cpu"
    assert "libnvrtc is missing" in explain_device()


def test_cuda_never_falls_back(broken_compiler, monkeypatch):
    with pytest.raises(RuntimeError, match="libnvrtc is missing"):
        select_backend("cuda")
    monkeypatch.setenv("GPUCD_DEVICE", "cuda")
    with pytest.raises(RuntimeError, match="libnvrtc is missing"):
        select_backend()


def test_fallback_on_a_host_with_a_gpu_warns_once(broken_compiler, monkeypatch):
    monkeypatch.setattr(_backend, "_has_visible_gpu", lambda: True)
    with pytest.warns(RuntimeWarning, match="has a GPU.*libnvrtc") as records:
        select_backend()
        select_backend()
    assert len(records) == 1


def test_a_gpu_without_cupy_warns_with_the_extra_to_install():
    process = run_python(
        "import sys; sys.modules['cupy'] = None\n"
        "from gpucd import _backend\n"
        "_backend._has_visible_gpu = lambda: True\n"
        "print(_backend.select_backend().device)"
    )
    assert process.stdout.strip() == "cpu"
    assert "CuPy is not installed" in process.stderr and "extra cuda12 or cuda13" in process.stderr


def test_threads_share_one_backend(cuda, no_selected_device):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(select_backend, ["auto", "cuda"] * 8))) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_child_does_not_use_cuda(cuda, no_selected_device):
    graph = Graph.from_edges([0], [1])
    if (child_pid := os.fork()) == 0:
        status = 1
        try:
            warnings.simplefilter("ignore")
            assert Graph.from_edges([0], [1]).device == "cpu"
            for use_cuda in (lambda: select_backend("cuda"), graph.to_scipy):
                with pytest.raises(RuntimeError, match="fork"):
                    use_cuda()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child_pid, 0)[1] == 0
    assert select_backend().device == graph.device == "cuda:0"


def test_out_of_memory_names_the_remedy_and_is_recoverable(cuda):
    pool = select_backend(cuda).xp.get_default_memory_pool()
    sources = np.arange(1_000_000)
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + 2**20)
    try:
        assert 0 < select_backend(cuda).get_free_bytes() <= pool.get_limit() - pool.used_bytes()
        with pytest.raises(MemoryError, match=r'cuda:0 has too little memory.*device="cpu"'):
            Graph.from_edges(sources, sources + 1, device=cuda)
        assert Graph.from_edges([0], [1], device=cuda).n_edges == 1
    finally:
        pool.set_limit(size=0)
