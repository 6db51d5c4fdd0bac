"""Tests that fake_cupy is a subset of the real CuPy and rejects the same invalid calls."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator import fake_cupy, introspection
from tests.emulator.host import skip_outside_ci


def iter_public_members():
    """Yield ("module:attribute", value) for each public name and class member of fake_cupy."""
    for module, members in fake_cupy.get_module_members().items():
        for name, value in members.items():
            yield f"{module}:{name}", value
            if inspect.isclass(value) and value.__module__.startswith(fake_cupy.__name__):
                public = (member for member in dir(value) if not member.startswith("_"))
                yield from ((f"{module}:{name}.{member}", getattr(value, member)) for member in public)


@pytest.fixture(scope="module")
def real_cupy():
    child = subprocess.run(
        [sys.executable, "-m", introspection.__name__],
        input=json.dumps(list(dict(iter_public_members()))),
        cwd=Path(__file__).resolve().parents[2],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},  # the subprocess creates arrays without device memory
        capture_output=True,
        text=True,
    )
    if "No module named 'cupy'" in child.stderr:
        skip_outside_ci("CuPy is not installed")
    assert child.returncode == 0, child.stderr
    return json.loads(child.stdout)


def is_compatible(real_parameters, fake_parameters):
    """Return whether every call valid for `fake_parameters` has the same meaning for `real_parameters`."""
    if real_parameters is None:
        return False
    real_defaults = {name: default for name, _, default in real_parameters}
    required = {
        name for name, kind, default in real_parameters if "_empty" in default and not kind.startswith("VAR")
    }
    for position, (name, kind, default) in enumerate(fake_parameters):
        if real_defaults.get(name) != default:
            return False
        if kind != "KEYWORD_ONLY" and real_parameters[position][:2] != [name, kind]:
            return False
    return required <= {name for name, _, _ in fake_parameters}


def test_every_name_exists_in_cupy(real_cupy):
    assert dict(iter_public_members()).keys() == real_cupy["parameters"].keys()


def test_signatures_match(real_cupy):
    pairs = {
        path: (real_cupy["parameters"].get(path), introspection.get_parameters(value))
        for path, value in iter_public_members()
        if inspect.isfunction(value) or value is fake_cupy.raw.RawModule
    }
    mismatches = [f"{path}: {pair}" for path, pair in pairs.items() if not is_compatible(*pair)]
    assert not mismatches, "\n".join(mismatches)


@pytest.mark.parametrize(
    "function", [lambda a, dtype=None: 0, lambda a, axis=0: 0, lambda a, *, where=None: 0]
)
def test_signature_mismatch_is_detected(real_cupy, function):
    assert not is_compatible(real_cupy["parameters"]["cupy:sum"], introspection.get_parameters(function))


@pytest.mark.parametrize("expression", introspection.INVALID_EXPRESSIONS)
def test_invalid_expression_raises_in_both(real_cupy, expression):
    cupy = fake_cupy.build_modules()["cupy"]
    assert real_cupy["exceptions"][expression] not in (None, "CUDARuntimeError", "CUDADriverError")
    assert introspection.get_exception_name(expression, cupy, cupy.arange(4), cupy.arange(4)) is not None
