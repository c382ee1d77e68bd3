"""A workspace fits a baseline of an older release again once, and that changes no run and no report."""

import errno
import shutil
from pathlib import Path

import pytest

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_platform import Baseline
from evm_platform.base.files import sha256_of
from evm_platform.baseline import file
from tests.adapters.hospital.studies import loaded

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "platform" / "stored"
EARLIER, LATER = 1, 2


@pytest.fixture
def released(tmp_path, host, monkeypatch):
    """Whatever today's method is, its locator has changed since the workspace was stored."""
    shutil.unpack_archive(STORED / "workspace-2.zip", tmp_path / "workspace")
    workspace = Workspace(Configuration(workspace=tmp_path / "workspace"), host)
    method = file.read_baseline(Baseline, workspace.baselines.path(EARLIER), host).contents.method
    monkeypatch.setattr(type(method.locator), "revision", 99)
    return workspace


@pytest.fixture
def fittings(monkeypatch):
    fitted, fit = [], file.fit_references
    monkeypatch.setattr(file, "fit_references", lambda baseline: fitted.append(baseline) or fit(baseline))
    return fitted


def test_it_is_fitted_once_and_the_signed_run_stands(released, fittings, host):
    run, reports = released.runs.get(LATER), released.reports.all(LATER)
    deliveries = released.database.rows("SELECT * FROM offered")
    first = released.baselines.load(EARLIER)
    again = Workspace(released.configuration, host).baselines.load(EARLIER)
    assert len(fittings) == 1
    assert again.sites == first.sites == fittings[0].sites
    assert again.sha256 == first.sha256 == sha256_of(released.baselines.path(EARLIER))
    assert again.method.key_frames.spacing == 0.3

    released.jobs.request(EARLIER, "mark")
    Worker(released).drain()
    assert released.runs.all(LATER) == [run]
    assert run.outdated == ""
    assert released.reports.all(LATER) == reports == [released.reports.current(LATER)]
    assert released.database.rows("SELECT * FROM offered") == deliveries
    assert len(fittings) == 1


def test_the_baseline_of_a_run_is_shown_without_fitting(released, fittings):
    stored = released.runs.get(LATER)
    before = sha256_of(stored.folder / "baseline.evm")
    assert [site.name for site in loaded(released, stored.examination).baseline.sites] == ["site-1", "site-2"]
    assert not fittings
    assert sha256_of(stored.folder / "baseline.evm") == before


def test_a_file_that_a_job_has_replaced_meanwhile_is_kept(released, monkeypatch):
    path = released.baselines.path(EARLIER)

    def overtaken(baseline):
        (newer := path.with_name("newer")).write_bytes(b"newer")
        newer.replace(path)
        return baseline

    monkeypatch.setattr(file, "fit_references", overtaken)
    assert released.baselines.load(EARLIER).sites
    assert path.read_bytes() == b"newer"
    assert not list(path.parent.glob(".evm-*"))


def test_a_full_disk_does_not_keep_it_from_opening(released, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = sha256_of(released.baselines.path(EARLIER))
    monkeypatch.setattr(file, "fit_references", lambda baseline: baseline)
    monkeypatch.setattr(file, "write_archive", full)
    assert released.baselines.load(EARLIER).sha256 == before == sha256_of(released.baselines.path(EARLIER))
    assert "was not stored: No space left" in caplog.text
