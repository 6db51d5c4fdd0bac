"""Installed copies are complete, and run outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpucd

ROOT = Path(__file__).parents[2]
SHIPPED = ("gpucd", "kernels", "_gpucd_networkx.py", "pyproject.toml", "README.md")


def run_command(*command, **options):
    process = subprocess.run(
        [str(argument) for argument in command], capture_output=True, text=True, **options
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree, so that building leaves nothing in it."""
    copy = tmp_path / "source"
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy)
    return copy


def build_wheel(source):
    run_command(sys.executable, "-m", "build", "--no-isolation", source)  # by way of the sdist
    return next((source / "dist").glob("*.whl"))


def create_repository(source):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]:
        run_command("git", *identity, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package_source", [build_wheel, create_repository])
def test_an_installed_copy_runs_the_demo(source, tmp_path, package_source):
    site = tmp_path / "site"
    options = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--target", site
    run_command(sys.executable, "-m", "pip", "install", *options, package_source(source))

    def list_files(directory):
        return {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()}

    kernels = {f"_kernels/{name}" for name in list_files(source / "kernels")}
    assert list_files(site / "gpucd") == list_files(source / "gpucd") | kernels

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run_command(sys.executable, "-c", "import gpucd; print(gpucd.__file__)", **options)
    assert (site / f"gpucd-{gpucd.__version__}.dist-info").is_dir()
    assert "modularity" in run_command(sys.executable, site / "bin" / "gpucd", "demo", **options)
