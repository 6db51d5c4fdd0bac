import importlib

import pytest


@pytest.fixture
def cupy(cuda):
    return importlib.import_module("cupy")


@pytest.fixture
def launch(cuda):
    return importlib.import_module("gpucd._backend.cuda.launch")


@pytest.fixture
def compile_cuda(launch):
    """Return a function that builds a module from source text and preprocessor defines."""
    return lambda source, **defines: launch.Module(source, defines)
