"""Tests with this machine's fonts, and without them."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from evm_adapters.reporters.common import fonts


def need_fonts(text):
    if packages := fonts.debian_packages(fonts.choose_fonts(text).lacking):
        pytest.skip(f"needs fonts: sudo apt-get install {' '.join(packages)}")


@contextmanager
def without_machine_fonts():
    with patch.object(fonts, "_fonts", return_value=fonts._fonts(of_this_machine=False)):
        yield
