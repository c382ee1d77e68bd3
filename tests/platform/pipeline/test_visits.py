import numpy as np

from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import SIDE, Picture
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.visits import VisitGatherer
from evm_platform.stages.sightings import Sighting


def visit_of(run, *sightings):
    """The one visit that these sightings make in consecutive frames."""
    gatherer = VisitGatherer(run.baseline)
    for number, values in enumerate(sightings, 1):
        moment = Moment(number, number / 25, follows=True)
        picture = Picture.from_array(np.full((SIDE, SIDE, 3), 90, np.uint8), moment=moment)
        gatherer.add(FrameResult(moment, True, 1, (Sighting("site-1", (200, 200), **values),)), picture)
    (visit,) = gatherer.finish(run.examination, run.identity).result.sites[0].visits
    return visit


def test_one_confirmed_frame_stands_for_a_visit_before_surer_ones_by_look(run):
    by_look = {"confidence": 0.99, "basis": "look"}
    visit = visit_of(run, by_look, {"confidence": 0.5, "basis": "pattern"}, by_look)
    assert (visit.best_frame, visit.basis) == (2, "pattern")


def test_a_tracked_best_frame_keeps_the_view_that_last_matched(run):
    early, late = ({"confidence": 0.5, "view_frame": frame} for frame in (7, 30))
    visit = visit_of(run, early, {"confidence": 0.9}, late)
    assert (visit.best_frame, visit.view_frame) == (2, 7)
