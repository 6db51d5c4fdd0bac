"""The requirements of the CUDA backend on the installation and the GPU."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from gpucd import Graph, _backend
from gpucd._backend import explain_device, select_backend
from gpucd._backend.kernel_cache import configure_kernel_cache
from tests.emulator.fake_cupy import machine
from tests.emulator.host import has_gpu, skip_outside_ci

ROOT = Path(__file__).parents[2]
REPORT_DEVICE_SCRIPT = """
import json, os
from gpucd._backend import explain_device, select_backend
print(json.dumps([select_backend().device, explain_device(), os.environ.get("CUPY_CACHE_IN_MEMORY")]))
"""


@pytest.fixture
def pre_volta_gpu(emulator, monkeypatch):
    monkeypatch.delenv("GPUCD_DEVICE")
    monkeypatch.setattr(_backend, "_selections", {})
    monkeypatch.setattr(_backend, "_has_visible_gpu", lambda: False)
    monkeypatch.setattr(machine, "COMPUTE_CAPABILITY", (6, 1))


def test_a_gpu_older_than_volta_is_rejected(pre_volta_gpu, monkeypatch):
    assert select_backend().device == "cpu"
    assert "compute capability 6.1" in explain_device()
    with pytest.raises(RuntimeError, match=r"Simulated GPU has compute capability 6\.1.* need 7\.0"):
        select_backend("cuda")
    monkeypatch.setattr(machine, "COMPUTE_CAPABILITY", (7, 0))
    assert select_backend("cuda").device == "cuda:0"


@pytest.mark.parametrize("extra", ["cuda12", "cuda13"])
def test_the_extras_cover_cupy_sparse_input(cuda, monkeypatch, extra):
    from cupyx.scipy.sparse import csr_matrix

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    components = re.search(r"cuda-toolkit\[(.*?)\]", " ".join(extras[extra]))[1]
    monkeypatch.setattr(machine, "TOOLKIT_COMPONENTS", set(components.split(",")))
    matrix = csr_matrix(scipy.sparse.csr_matrix(np.triu(np.ones((3, 3)), 1)))
    assert Graph(matrix, symmetrize="max", device=cuda).n_edges == 3


@pytest.mark.parametrize("variable", ["HOME", "CUPY_CACHE_DIR"])
def test_real_cupy_starts_without_a_usable_cache_directory(tmp_path, variable):
    (tmp_path / "file").touch()  # even root cannot create a directory in a file
    environment = {name: value for name, value in os.environ.items() if not re.match("GPUCD_|CUPY_", name)}
    environment[variable] = str(tmp_path / "file" / "directory")
    child = subprocess.run(
        [sys.executable, "-c", REPORT_DEVICE_SCRIPT],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        check=True,
    )
    device, reason, in_memory = json.loads(child.stdout)
    if "not installed" in reason:
        skip_outside_ci("CuPy is not installed")
    assert "cannot be imported" not in reason
    assert in_memory == "1"
    assert device == "cuda:0" or not has_gpu()


@pytest.mark.parametrize("is_writable", [True, False])
def test_only_a_read_only_cache_directory_selects_the_in_memory_cache(
    cuda, tmp_path, monkeypatch, is_writable
):
    monkeypatch.setattr(os, "environ", {"CUPY_CACHE_DIR": str(tmp_path)})
    monkeypatch.setattr(os, "access", lambda path, mode: is_writable)  # root ignores permission bits
    configure_kernel_cache()
    assert os.environ["CUPY_CACHE_DIR"] == str(tmp_path)
    assert ("CUPY_CACHE_IN_MEMORY" not in os.environ) == is_writable
