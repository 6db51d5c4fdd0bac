"""Describes a partition in tables, and writes them as an HTML report."""

from gpucd.explanation.api import explain_partition
from gpucd.explanation.result import Explanation
