"""The import order of the packages, and the boundary of the engine."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import gpucd

LAYERS = [
    {"__main__"},
    {"cli"},
    {"benchmark"},
    {"__init__"},
    {"integrations"},
    {"explanation"},
    {"plots"},
    {"recommendation"},
    {"experiments"},
    {"assessment", "bounds", "tracking"},
    {"detection"},
    {"qualities"},
    {"similarity", "models", "io"},
    {"_metrics"},
    {"_engine", "partition"},
    {"graph"},
    {"_backend"},
    {"_utils"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
PACKAGE = Path(gpucd.__file__).parent
SOURCES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
MODULES = {
    ".".join(("gpucd", *path.with_suffix("").parts)).removesuffix(".__init__"): path for path in SOURCES
}


@cache
def list_nodes(source):
    return list(ast.walk(ast.parse((PACKAGE / source).read_text(encoding="utf-8"))))


def list_imports(source):
    """Yield each imported module, including those imported inside functions or only for type checking."""
    for node in list_nodes(source):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def get_layer(source):
    return source.parts[0].removesuffix(".py")


IMPORTS = {source: {MODULES[name] for name in list_imports(source) if name in MODULES} for source in SOURCES}


def test_imports_point_down():
    assert [
        f"{source} imports {target}"
        for source, targets in IMPORTS.items()
        for target in targets
        if get_layer(target) != get_layer(source) and DEPTH[get_layer(target)] <= DEPTH[get_layer(source)]
    ] == []


def test_imports_form_no_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(SOURCES)


@pytest.mark.parametrize(("library", "device"), [("numba", "cpu"), ("cupy", "cuda")])
def test_only_device_code_imports_a_device_library(library, device):
    users = {
        source.parent for source in SOURCES for name in list_imports(source) if name.split(".")[0] == library
    }
    assert {Path("_backend", device)} <= users <= {Path("_backend", device), Path("_engine", device)}


def list_callers(*function_names):
    return {
        get_layer(source)
        for source in SOURCES
        for node in list_nodes(source)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in function_names
    }


def test_only_the_engine_builds_its_types():
    assert list_callers("Batch", "Level", "Solution", "CycleConfig") == {"_engine"}
    for source in SOURCES:
        if get_layer(source) != "_engine":
            assert not any(getattr(node, "attr", None) == "level" for node in list_nodes(source)), source


def test_only_detection_runs_the_engine():
    assert list_callers("optimize") == {"detection"}


def test_other_packages_import_only_the_interface_of_the_engine():
    targets = {
        target
        for source in SOURCES
        if get_layer(source) not in ("_engine", "benchmark")
        for target in IMPORTS[source]
    }
    interface = {Path("_engine/__init__.py"), Path("_engine/partitioners.py")}
    assert {target for target in targets if get_layer(target) == "_engine"} == interface
