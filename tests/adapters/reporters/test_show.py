import re
import shutil
from dataclasses import replace

from typer.testing import CliRunner

from evm_adapters.cli.main import build_app
from evm_platform import EvmError
from evm_platform.baseline.sites import Findability


def show(*words):
    return CliRunner().invoke(build_app(), ["show", *map(str, words)])


def test_it_lists_every_segment_and_cluster_and_the_page_shows_them(baseline, baseline_path, tmp_path):
    shown = show(baseline_path, "-o", tmp_path / "page.html")
    _, _, segments, clusters, _ = shown.stdout.split("\n\n")
    assert sum(int(line.split()[1]) for line in segments.splitlines()[1:]) == baseline.frames.informative.sum()
    assert sum(int(line.split()[1]) for line in clusters.splitlines()[1:]) == baseline.examination.frames
    (line,) = [line for line in segments.splitlines() if "site-1" in line]
    assert int(line.split()[0]) == baseline.segment_of(baseline.sites[0].marks[0].frame)

    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert {int(number) for number in re.findall(r"Segment (\d+)", page)} == set(baseline.frames.segment) - {0}
    assert {int(number) for number in re.findall(r"Cluster (\d+)", page)} == set(baseline.frames.quality_cluster)


def test_it_says_how_findable_each_site_is_and_what_would_help(baseline, tmp_path):
    trials = Findability(grade="poor", found=1, tried=9, advice="seen only from far away: mark a closer frame"), None
    sites = [site.model_copy(update={"findability": each}) for site, each in zip(baseline.sites, trials, strict=True)]
    replace(baseline, sites=sites).save(tmp_path / "tried.evm")
    printed = show(tmp_path / "tried.evm", "-o", tmp_path / "page.html").stdout
    for text in (printed, (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert re.findall(r"Findability: (\w+)", text) == ["poor", "untested"]
        assert "1 of 9 other frames" in text and "mark a closer frame" in text


def test_the_page_cannot_take_the_place_of_a_baseline(baseline_path, tmp_path):
    copy = shutil.copy(baseline_path, tmp_path)
    assert isinstance(show(copy, "-o", copy).exception, EvmError)
    assert (tmp_path / baseline_path.name).read_bytes() == baseline_path.read_bytes()
