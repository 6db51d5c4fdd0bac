"""The first and second run of the command, from a read-only installation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpucd


@pytest.fixture
def run_detect(tmp_path):
    """Block each __pycache__ directory with a regular file, because root ignores permissions."""
    package = shutil.copytree(
        Path(gpucd.__file__).parent, tmp_path / "gpucd", ignore=shutil.ignore_patterns("__pycache__")
    )
    for source in package.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()
    (tmp_path / "edges.txt").write_text("1 2\n2 3\n3 1\n4 5\n")
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def run_with_home(home):
        process = subprocess.run(
            [sys.executable, "-m", "gpucd", "detect", "edges.txt", "-o", "out.csv", "--device", "cpu"],
            cwd=tmp_path,
            env=environment | {"HOME": str(home), "XDG_CACHE_HOME": str(home)},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr
        assert (tmp_path / "out.csv").read_text() == "vertex,community\n1,0\n2,0\n3,0\n4,1\n5,1\n"
        return process.stderr

    return run_with_home


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache directory with XDG_CACHE_HOME")
class TestReadOnlyInstallation:
    def test_only_the_first_run_compiles(self, run_detect, tmp_path):
        assert run_detect(tmp_path / "home").count("Compiling") == 1
        assert list((tmp_path / "home").rglob("*.nbc"))
        assert run_detect(tmp_path / "home") == ""

    def test_without_a_writable_cache_directory(self, run_detect, tmp_path):
        assert "NUMBA_CACHE_DIR" in run_detect(tmp_path / "edges.txt")
