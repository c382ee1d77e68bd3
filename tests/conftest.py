"""Fixtures that all tests share, and the rule that in CI a skip is a failure."""

import os

import pytest

from evm_adapters.phantom import Phantom
from evm_platform import Host


def _fail_a_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


@pytest.fixture
def host():
    """The built-in components only, whatever else is installed. A test may add its own."""
    return Host.installed(allowed=[])


@pytest.fixture(scope="session")
def phantom():
    """A small simulated patient with two sites."""
    return Phantom(frames=100, sites=2, size=(400, 300))


@pytest.fixture(scope="session")
def case(phantom, tmp_path_factory):
    """Its case folder. Tests only read it."""
    return phantom.write(tmp_path_factory.mktemp("case"))
