"""What is optimized. Each module defines a `QualityFunction` and registers it when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

from gpucd.qualities.base import QualityFunction
from gpucd.qualities.latitude import heuristic_latitude
from gpucd.qualities.potts import Quality
from gpucd.qualities.projection import Projection
from gpucd.qualities.registry import get_quality
from gpucd.qualities.scoring import score

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
