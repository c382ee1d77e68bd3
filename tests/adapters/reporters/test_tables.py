from dataclasses import replace

from evm_platform.examination.frames import Moment
from evm_platform.pipeline.retarget.results import FrameResult, Result
from evm_platform.stages.guidance import Cue, Guidance
from evm_platform.stages.sightings import Sighting


def test_tables_hold_points_scenes_and_names_that_look_like_formulas(run, written):
    point = Sighting("=1+1", (10.26, 0.0), 0.98765, radius=7.26, basis="look")
    sightings = point, Sighting("食道, low", None, 0.5, basis="pattern")
    frames = [FrameResult(Moment(1), False, None, ()), FrameResult(Moment(2), True, 7, sightings)]
    folder = written("tables", replace(run, frames=frames))
    assert (folder / "frames.csv").read_text().splitlines() == ["frame,informative,segment", "1,0,", "2,1,7"]
    assert (folder / "sightings.csv").read_text(encoding="utf-8").splitlines() == [
        "frame,site,x,y,confidence,radius,basis",
        "2,'=1+1,10.3,0.0,0.9877,7.3,look",
        '2,"食道, low",,,0.5,,pattern',
    ]


def test_result_json_reads_back(run, written):
    assert Result.model_validate_json((written("json", run) / "result.json").read_bytes()) == run.result


def test_guidance_has_a_row_for_each_cue(run, written):
    guidance = Guidance("on route", 0.5, (Cue("site-1", "near", -0.2), Cue("site-2", "advance")))
    frames = [FrameResult(Moment(n), True, None, (), guidance=each) for n, each in enumerate([None, guidance], 1)]
    rows = (written("tables", replace(run, frames=frames)) / "guidance.csv").read_text().splitlines()
    assert rows == ["frame,site,move,arrow", "2,site-1,near,0", "2,site-2,advance,"]
