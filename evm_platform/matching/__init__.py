"""Matches the regions of two images, and measures how well matchers do it."""
