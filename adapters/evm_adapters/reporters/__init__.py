"""Reporters, one a file."""
