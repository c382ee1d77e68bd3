"""Guides: each builds a route from the earlier examination, and gives cues along it."""
