import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

QUICK = ["--set", "views.tries=6", "--set", "recognition.turns=1"]


@pytest.fixture
def evm(case, tmp_path):
    """Runs the command in a copy of the case."""
    shutil.copytree(case, tmp_path, dirs_exist_ok=True)

    def run(*words, fails=False):
        done = subprocess.run(
            [Path(sys.executable).with_name("evm"), *words], cwd=tmp_path, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run


@pytest.mark.slow
def test_the_main_job(evm, tmp_path):
    facts = json.loads(evm("info", "diagnostic.mp4", "--json"))
    assert (facts["frames"], facts["width"], facts["height"]) == (100, 400, 300)
    evm("index", "diagnostic.mp4", "-o", "baseline.evm", "--patient-id", "T1", *QUICK)
    evm("mark", "baseline.evm", "--sites", "sites.csv")
    (tmp_path / "diagnostic.mp4").unlink()
    assert evm("mark", "baseline.evm").count("marked in frame") == 2
    assert "--patient-id" in evm("retarget", "baseline.evm", "surveillance.mp4", "-o", "out", fails=True)
    assert not (tmp_path / "out").exists()
    assert "not seen" not in evm("retarget", "baseline.evm", "surveillance.mp4", "-o", "out", "--patient-id", "T1")
    assert {"report.dcm", "report.html", "report.pdf", "report-pdf.dcm", "result.json", "frames.csv"} <= {
        each.name for each in (tmp_path / "out").iterdir()
    }
    with (tmp_path / "out" / "sightings.csv").open() as file:
        assert {row["site"] for row in csv.DictReader(file)} == {"site-1", "site-2"}


@pytest.mark.slow
def test_marks_written_as_dicom_rebuild_the_same_sites(evm, tmp_path):
    first = evm("index", "diagnostic.mp4", "--sites", "sites.csv", "--sites-report", "marks.dcm", "-o", "a.evm", *QUICK)
    assert evm("index", "diagnostic.mp4", "--sites", "marks.dcm", "-o", "a.evm", *QUICK) == first


@pytest.mark.slow
def test_link_proposes_and_then_accepts(evm):
    evm("index", "diagnostic.mp4", "--sites", "sites.csv", "-o", "baseline.evm", *QUICK)
    assert "--pair" in evm("link", "baseline.evm", "surveillance.mp4", "-o", "first.evm")
    assert "no site" in evm("retarget", "first.evm", "surveillance.mp4", "-o", "out", fails=True)
    assert evm("link", "baseline.evm", "first.evm", "--accept", "-o", "linked.evm").count("marked in frame") == 2


@pytest.mark.slow
def test_a_baseline_never_replaces_an_input(evm, tmp_path):
    evm("index", "diagnostic.mp4", "-o", "a.baseline", "--method", "evm", "--set", "views.most=0")
    evm("mark", "a.baseline", "--sites", "sites.csv")
    for words in ("link", "a.baseline", "surveillance.mp4"), ("mark", "a.baseline", "--sites", "sites.csv"):
        before = (tmp_path / words[-1]).read_bytes()
        assert "Name another file" in evm(*words, "-o", words[-1], fails=True)
        assert (tmp_path / words[-1]).read_bytes() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["info", "absent.mp4"], "does not exist"),
        (["index", "sites.csv", "-o", "new.evm"], "not a video"),
        (["index", "diagnostic.mp4", "--sites", "diagnostic.mp4", "-o", "new.evm"], "diagnostic.mp4"),
        (["index", "diagnostic.mp4", "-o", "sites.csv/new.evm"], "written"),
        (["retarget", "diagnostic.mp4", "surveillance.mp4", "-o", "new"], "no baseline"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(evm, tmp_path, words, cause):
    (message,) = evm(*words, fails=True).splitlines()
    assert cause in message
    assert not list(tmp_path.glob("new*"))
