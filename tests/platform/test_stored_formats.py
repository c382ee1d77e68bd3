"""A file of every released format keeps opening. Never rewrite these files: add one for each new format."""

import math
from pathlib import Path

import pytest

import evm_platform
from evm_platform import Baseline


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("stored").glob("baseline-*.evm")), ids=lambda p: p.stem
)
def test_a_released_baseline_still_finds_its_site(path, host):
    baseline = Baseline.load(path, host)
    (site,) = baseline.sites
    frame = baseline.key_frames[site.marks[0].frame]
    (sighting,) = evm_platform.Retargeter(baseline).step(frame.picture(90)).sightings
    expected = frame.placement.to_frame(frame.from_frame(site.marks[0].point, 90))
    assert math.dist(sighting.point, expected) < 2
    assert baseline.identity.patient.id == "PHANTOM"
