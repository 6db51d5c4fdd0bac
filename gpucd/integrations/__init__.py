"""Adapters for NetworkX, scanpy and scikit-learn; see docs/integrations.md."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    # Imported lazily, because each adapter depends on an optional library.
    if name in ("networkx", "scanpy", "sklearn"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
