"""Helpers that any test may import."""

import shutil

import pytest


def need(program: str, package: str) -> str:
    """The path of a system program. Without it the test skips, naming the Debian package that holds it."""
    path = shutil.which(program)
    if path is None:
        pytest.skip(f"needs {program}: sudo apt-get install {package}")
    return path
