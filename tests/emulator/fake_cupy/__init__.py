"""A strict fake of CuPy that computes with NumPy and runs kernels on the SIMT emulator."""

import sys
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

from tests.emulator.fake_cupy import events, functions, machine, raw, sparse, streams


def _get_attributes(module, names):
    return {name: getattr(module, name) for name in names.split()}


def get_module_members():
    """Return the public members of each module, with packages before their submodules."""
    return {
        "cupy": functions.build_namespace()
        | {
            "RawModule": raw.RawModule,
            "get_default_memory_pool": lambda: machine.pool,
            "__version__": "14.2.0",
        },
        "cupy.cuda": _get_attributes(machine, "Device get_allocator set_allocator")
        | _get_attributes(streams, "Stream get_current_stream")
        | _get_attributes(events, "Event get_elapsed_time")
        | {"is_available": lambda: True},
        "cupy.cuda.driver": _get_attributes(machine, "CUDADriverError")
        | _get_attributes(raw, "occupancyMaxActiveBlocksPerMultiprocessor"),
        "cupy.cuda.memory": _get_attributes(machine, "OutOfMemoryError MemoryPool"),
        "cupy.cuda.runtime": _get_attributes(
            machine,
            "CUDARuntimeError deviceSynchronize memGetInfo "
            "getDevice getDeviceCount getDeviceProperties setDevice",
        )
        | {"driverGetVersion": lambda: 13000, "runtimeGetVersion": lambda: 13000},
        "cupyx": {},
        "cupyx.scipy": {},
        "cupyx.scipy.sparse": _get_attributes(sparse, "coo_matrix csr_matrix issparse"),
    }


def _make_module_getattr(module_name):
    def raise_attribute_error(name):
        raise AttributeError(
            f"{module_name}.{name} is not in fake_cupy's allowlist; see docs/development/emulator.md"
        )

    return raise_attribute_error


@cache
def build_modules():
    modules_by_name = {}
    for name, members in get_module_members().items():
        module = modules_by_name[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        vars(module).update(members, __getattr__=_make_module_getattr(name))
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules_by_name[parent], child, module)
    return modules_by_name


def install():
    """Make `import cupy` resolve to fake_cupy for the rest of this process."""
    if sys.modules.get("cupy", build_modules()["cupy"]) is not build_modules()["cupy"]:
        raise RuntimeError("the real CuPy is already imported")
    sys.modules.update(build_modules())
