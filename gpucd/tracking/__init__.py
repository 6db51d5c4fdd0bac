"""Follows communities through the snapshots of a changing graph."""

from gpucd.tracking.api import track_communities
from gpucd.tracking.matching import match_labels
from gpucd.tracking.result import Tracking
