"""Readers of stored video and stills. The plugins in `sources` import them only when they open something."""
