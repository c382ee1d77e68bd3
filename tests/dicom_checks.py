"""Holds DICOM files to four independent checkers, and reads their content trees."""

import re
import subprocess
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT

import pydicom
import pytest

from tests.support import need

PIXELMED = Path("/usr/share/java/pixelmed.jar")
MISSING_REGION = r"Error: Template 1410 .*\[Row [57]\] .*Missing conditional content item"
JAVA_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    *(f"-Djdk.xml.xpath{limit}Limit=0" for limit in ("ExprOp", "ExprGrp", "TotalOp")),
]


def assert_valid(*paths, templates=True):
    """Each file passes dciodvfy, each document dsrdump, and all together dcentvfy.

    With `templates`, each report passes PixelMed too, which takes a second.
    """
    assert paths
    for path in paths:
        _assert_no_error(need("dciodvfy", package="dicom3tools"), path)
        modality = pydicom.dcmread(path, stop_before_pixels=True).Modality
        if modality in ("SR", "KO"):
            _assert_no_error(need("dsrdump", package="dcmtk"), path)
        if modality == "SR" and templates:
            _assert_follows_tid_1500(path)
    _assert_no_error(need("dcentvfy", package="dicom3tools"), *paths)


def items(parent, meaning):
    """The content items with this concept name, at any depth, in order."""
    found = []
    for item in parent.get("ContentSequence", []):
        if [code.CodeMeaning for code in item.get("ConceptNameCodeSequence", [])] == [meaning]:
            found.append(item)
        found += items(item, meaning)
    return found


def _assert_follows_tid_1500(path):
    output = _pixelmeds_findings(path)
    # Where a report has exactly one region, it holds the groups without one to TID 1410 too, whatever they state.
    lone = len(items(pydicom.dcmread(path), "Image Region")) == 1
    errors = [line for line in _errors_in(output) if not (lone and re.match(MISSING_REGION, line))]
    assert not errors, f"PixelMed on {path}: {errors}"
    assert "Found Root Template TID_1500" in output, output
    assert "Root Template Validation Complete" in output, output


def _pixelmeds_findings(path):
    validator, output = _pixelmed(), ""
    print(Path(path).resolve(), file=validator.stdin, flush=True)
    for line in validator.stdout:
        if line == ".\n":
            return output
        output += line
    _pixelmed.cache_clear()
    raise AssertionError(f"PixelMed ended at {path}: {output}")


@cache
def _pixelmed():
    """One process for all reports, since it takes seconds to compile its rules. It ends with its input."""
    java = need("java", package="libpixelmed-java default-jre-headless")
    if not PIXELMED.exists():
        pytest.skip("needs PixelMed: sudo apt-get install libpixelmed-java")
    command = java, *JAVA_OPTIONS, "-cp", PIXELMED, Path(__file__).with_name("ValidateReports.java")
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, encoding="utf-8", errors="replace")


def _assert_no_error(*command):
    done = subprocess.run(command, stdout=PIPE, stderr=STDOUT, text=True, errors="replace")
    errors = _errors_in(done.stdout)
    assert not errors, f"{command}: {errors}"
    assert done.returncode == 0, done.stdout


def _errors_in(output):
    return [line for line in output.splitlines() if line.startswith(("Error", "Abort", "E:", "F:"))]
