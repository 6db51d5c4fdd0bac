"""Significance tests and density statistics of a clustering."""

from gpucd.assessment.api import assess
from gpucd.assessment.density import Densities, densities
from gpucd.assessment.result import Assessment
