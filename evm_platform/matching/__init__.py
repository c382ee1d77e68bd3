"""Matches the regions of two images, and measures how well matchers do it."""

from evm_platform.matching.images import Matching, match

__all__ = ["Matching", "match"]
