"""Frames -> quality clusters -> segments -> key frames -> baseline."""
