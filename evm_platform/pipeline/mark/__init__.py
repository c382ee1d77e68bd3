"""Baseline + marks -> views of each site -> baseline."""
