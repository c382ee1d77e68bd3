"""Fixtures that all tests share, which tests are slow, and the rule that in CI a skip is a failure."""

import os

import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform import Host

THREAD_LIMITS = "EVM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"
SLOW_FIXTURES = {"orthanc", "marked", "earlier", "atlas_path", "browser"}
"""A PACS, an examination that is indexed and marked for the test, an atlas, and Chromium."""


def pytest_configure(config):
    """Each worker gets its share of the cores, since a library's idle threads spin on those of the others."""
    if workers := config.getoption("numprocesses", None):
        for variable in THREAD_LIMITS:
            os.environ.setdefault(variable, str(max(1, os.cpu_count() // workers)))


def pytest_itemcollected(item):
    if SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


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


@pytest.fixture(scope="session")
def baseline_path(case, tmp_path_factory):
    """The case's earlier examination, indexed by the method `evm` and marked. Copy it before changing it."""
    path = tmp_path_factory.mktemp("baseline") / "baseline.evm"
    evm_platform.index(case / "diagnostic.mp4", case / "sites.csv", path, method="evm")
    return path


@pytest.fixture(scope="session")
def baseline(baseline_path):
    return evm_platform.Baseline.load(baseline_path)


@pytest.fixture(scope="session")
def run(baseline, case):
    """That baseline's sites looked for in the later examination, with no report written."""
    return evm_platform.retarget(baseline, case / "surveillance.mp4")
