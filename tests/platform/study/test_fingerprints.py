import json
import os
import sys

import pytest
from PIL import Image

from evm_adapters.cli.scaffold.templates.source import MySource
from evm_platform import compare
from evm_platform.base import contents
from evm_platform.checks import samples
from evm_platform.registry.plugin import create
from evm_platform.sdk import Kernel
from evm_platform.study.fingerprints import fingerprint, platform_fingerprint
from tests.platform.study.third_party import Remembering, Undeclared, Weighted


def test_kernels_of_one_package_with_equal_parameters_share_no_cached_work(host):
    assert fingerprint(create(host, Kernel, "ncc")) != fingerprint(create(host, Kernel, "euclidean"))


def test_cached_work_is_not_reused_once_a_plugins_helper_changes(tmp_path, monkeypatch):
    (package := tmp_path / "edited_plugin").mkdir()
    (package / "__init__.py").write_text(
        "from evm_adapters.cli.scaffold.templates.kernel import MyKernel\nclass Mine(MyKernel): self_contained = True"
    )
    os.utime(package / "__init__.py", (0, 0))
    monkeypatch.syspath_prepend(tmp_path)
    kernel, prints = __import__("edited_plugin").Mine(), []
    for code in "SCALE = 1", "SCALE = 2", "SCALE = 1":
        (package / "helper.py").write_text(code)
        prints.append(fingerprint(kernel))
    assert prints[0] == prints[2] != prints[1]
    (package / "scales.json").write_text("[2]")
    assert fingerprint(kernel) == fingerprint(kernel) != prints[0]
    # What runs is now older than its file, so its work must not be filed under that file's hash.
    (package / "__init__.py").write_text("")
    assert fingerprint(kernel) != fingerprint(kernel)
    del sys.modules["edited_plugin"]


@pytest.mark.parametrize(
    ("named", "written"), [("net.bin", "net.bin"), (".", "net.bin"), (".", "onnx/net.bin"), ("net.bin", "net.bin.data")]
)
def test_cached_work_is_not_reused_once_a_parameters_file_changes(tmp_path, named, written):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "net.bin").touch()
    kernel, prints = Weighted(weights=tmp_path / named), []
    for content in b"first", b"other", b"first":
        (tmp_path / written).write_bytes(content)
        prints.append(fingerprint(kernel))
    assert prints[0] == prints[2] != prints[1]


@pytest.mark.parametrize(
    "file", ["evm_platform/examination/field/cutter.py", "evm_adapters/sources/stored/decoding.py"]
)
def test_cached_work_is_not_reused_once_the_reading_of_video_changes(host, monkeypatch, file):
    before, content = platform_fingerprint(host), contents._file_hash
    assert platform_fingerprint(host) == before
    monkeypatch.setattr(contents, "_file_hash", lambda path: "edited" if path.match(file) else content(path))
    assert platform_fingerprint(host) != before


def test_an_outside_source_that_declares_nothing_keeps_videos_from_being_reused(host, monkeypatch):
    host.register(MySource, "mine")
    assert platform_fingerprint(host) != platform_fingerprint(host)
    monkeypatch.setattr(MySource, "self_contained", True)
    assert platform_fingerprint(host) == platform_fingerprint(host)


@pytest.fixture
def run_study(host, tmp_path):
    """Writes a point into a file, runs a study, and gives its score and whether the locator was called."""
    for name in "diagnostic", "surveillance":
        (tmp_path / name).mkdir()
        Image.fromarray(samples.frame()).save(tmp_path / name / "1.bmp")
    (tmp_path / "sites.csv").write_text("site,frame,x,y\na,1,200,200")
    (tmp_path / "truth.csv").write_text("frame,site,x,y,radius\n1,a,200,200,10")
    (tmp_path / "point.txt").touch()
    settings = '{ locator = { name = "mine", weights = "point.txt" } }'  # It lies beside the study's file.
    study = tmp_path / "study.toml"
    study.write_text(
        f'cases = ["."]\nmatchers = []\ncluster_counts = []\nmethods = [{{ method = "pca", set = {settings} }}]'
    )

    def run(file, point):
        (tmp_path / file).write_text(point)
        Remembering.calls.clear()
        score = compare(study, tmp_path / "out", host=host).summary["pca", "marker_f"].mean
        return score, bool(Remembering.calls)

    return run


def test_a_study_is_computed_again_just_when_its_weights_are_overwritten(host, run_study, caplog):
    host.register(Remembering, "mine")
    seen = [run_study("point.txt", point) for point in ("200 200", "200 200", "300 200")]
    assert seen == [(1, True), (1, False), (0, True)]
    assert "computed again" not in caplog.text


def test_a_plugin_that_declares_nothing_is_computed_again_and_the_output_says_so(host, run_study, tmp_path, caplog):
    host.register(Undeclared, "mine")
    seen = [run_study("hidden.txt", point) for point in ("200 200", "200 200", "300 200")]
    assert seen == [(1, True), (1, True), (0, True)]
    reason = "The locator 'mine' does not declare `self_contained = True`."
    assert caplog.text.count(f"{reason} So the work that uses it is computed again") == 3
    assert json.loads((tmp_path / "out/provenance.json").read_text())["not_reused"] == [reason]
