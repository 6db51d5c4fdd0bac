"""Choose a method for a graph; see docs/recommend.md."""

from gpucd.recommendation.api import recommend
from gpucd.recommendation.result import Recommendation
