"""What was computed is made again, and what a kill has left is cleared away."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed import history
from evm_adapters.hospital.workspace.jobs import learning
from evm_adapters.hospital.workspace.jobs.housekeeping import keep_house
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import changed, decide_all, looked_for, settle, sign_report

FIRST, SECOND, THIRD = 1, 2, 3
RECORD = 1
STORED = Path(__file__).parents[2] / "platform" / "stored"
DOOMED = """
import os, sys
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.store.files import Files

workspace = Workspace(Configuration(workspace=sys.argv[1]))
Files.empty_trash = lambda self: os._exit(9)
with workspace.files.scratch() as scratch:
    (scratch / "upload.dcm").write_text("TEST-1 Pr\\xfcfling", encoding="utf-8")
    workspace.corrections.erase(1, "tester")
"""


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_a_damaged_baseline_is_made_again_and_no_signature_suffers(marked, studies, tmp_path, damage):
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    signed = [sign_report(marked, number) for number in (FIRST, SECOND)]
    damage(marked.baselines.path(FIRST))
    settle(marked, *(changed(each, tmp_path, "third", StudyDate="20260601") for each in studies.later))
    assert [(each.state, each.problems) for each in marked.examinations.all()] == [("ready", [])] * 3
    assert marked.runs.get(THIRD).inputs.numberings.keys() == {FIRST, SECOND, THIRD}
    assert [marked.reports.current(number) for number in (FIRST, SECOND)] == signed
    assert marked.runs.get(SECOND).outdated == ""


def test_of_too_many_sites_the_latest_are_looked_for(marked, studies, tmp_path, monkeypatch):
    for module in (history, learning):
        monkeypatch.setattr(module, "MAX_SITES", 2)
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    marked.marks.set(SECOND, [Mark(site="new", frame=2, x=200, y=150)], "tester")
    settle(marked, *(changed(each, tmp_path, "third", StudyDate="20260601") for each in studies.later))
    assert "'site-2' gives no views here" in marked.examinations.get(SECOND).problems[0]
    assert looked_for(marked, THIRD) == {"new", "site-1"}
    assert len(marked.runs.get(THIRD).result.sites) == 3


def test_the_next_start_finishes_an_erasure_and_an_upload_that_were_killed(marked):
    def traces():
        """Another process reads them, since closing the database's file would drop this one's locks."""
        found = subprocess.run(["grep", "-rl", "fling", marked.folder], capture_output=True, text=True, check=False)
        return {Path(each).name for each in found.stdout.split()}

    assert subprocess.run([sys.executable, "-c", DOOMED, marked.folder], check=False).returncode == 9
    assert {"upload.dcm", "report.dcm"} <= traces() and any(name.startswith("workspace.sqlite") for name in traces())
    with marked.files.scratch() as in_use:
        keep_house(Workspace(marked.configuration, marked.host))
        assert in_use.exists()
    assert not traces()


def test_housekeeping_spares_examinations_that_a_lost_database_does_not_know(marked, tmp_path):
    shutil.copytree(marked.folder / "examinations", tmp_path / "other/examinations")
    (tmp_path / "other").chmod(0o700)
    (half_added := tmp_path / "other/examinations/7/objects").mkdir(parents=True)
    (half_added / "video.mp4").touch()
    other = Workspace(Configuration(workspace=tmp_path / "other"), marked.host)
    keep_house(other)
    assert [each.name for each in other.folder.glob("examinations/*")] == ["1"]
    assert len(list(other.folder.glob("examinations/1/objects/*"))) == 3


@pytest.mark.parametrize(
    ("fault", "patient"),
    [
        ("INSERT INTO patients VALUES (2); UPDATE examinations SET patient = 2 WHERE id = 2", 2),
        ("DELETE FROM marks; DELETE FROM verdicts", RECORD),
        ("UPDATE sites SET joined_to = 2 WHERE id = 1", RECORD),
    ],
    ids=["moved", "marks deleted", "joined"],
)
def test_findings_that_format_2_hid_come_back_into_view(tmp_path, host, fault, patient):
    shutil.unpack_archive(STORED / "workspace-2.zip", tmp_path / "workspace")
    with closing(sqlite3.connect(tmp_path / "workspace/workspace.sqlite")) as database:
        database.executescript(fault)
    workspace = Workspace(Configuration(workspace=tmp_path / "workspace"), host)
    record = workspace.records.get(patient)
    shown = [each.histology for site in record.sites for each in record.histories()[site.uid]]
    assert "high-grade dysplasia" in shown
    assert [bool(each.signature) for each in workspace.reports.kept(SECOND)] == [True]
    assert not workspace.database.rows("PRAGMA foreign_key_check")
