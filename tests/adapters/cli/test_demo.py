import pytest
from typer.testing import CliRunner

from evm_adapters.cli.demo import job as demo
from evm_adapters.cli.demo.record import demo_workspace
from evm_adapters.cli.main import build_app
from evm_adapters.phantom import Phantom
from evm_platform import EvmError
from evm_platform.study.design import read_design


def evm_demo(folder, *words):
    return CliRunner().invoke(build_app(), ["demo", "-o", str(folder), *words], catch_exceptions=False).stdout


@pytest.mark.slow
def test_the_demo_finds_the_site_says_what_to_open_and_can_run_again(tmp_path, monkeypatch):
    """The full-size demo runs in CI, from the wheel."""
    for seed, name in enumerate(demo.PATIENTS, 1):
        monkeypatch.setitem(demo.PATIENTS, name, Phantom(seed=seed, frames=40, sites=1, size=(400, 300), spoilt=0))
    folder = tmp_path / "dé mo"
    said = evm_demo(folder, "--method", "evm")
    assert "site-1: right in" in said and "pixels from the true point" in said
    for name in ("report.html", "markers.mp4"):
        assert str(folder / "results" / name) in said and (folder / "results" / name).is_file()
    design = read_design(folder / "study.toml")
    assert [(folder / case / "truth.csv").is_file() for case in design.cases] == [True, True]
    assert evm_demo(folder, "--method", "evm") == said


@pytest.mark.parametrize("name", ["baseline.evm", "study.toml", "results"])
def test_the_demo_replaces_nothing_that_it_did_not_write(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(EvmError, match="did not write"):
        evm_demo(tmp_path, "--method", "evm")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_the_workstation_gets_a_patient_with_three_examinations_and_histology(phantom, case, tmp_path, host):
    for _ in range(2):
        workspace = demo_workspace(phantom, case, tmp_path / "workspace", host)
    first, *_ = workspace.examinations.of_patient(1)
    histories = workspace.records.get(1).histories()
    assert histories.keys() == {mark.tracking_uid for mark in workspace.marks.get(first.id)}
    assert [[bool(each.histology) for each in found] for found in histories.values()] == [[True] * 3] * 2
