"""The rules for guides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evm_platform.checks import samples
from evm_platform.checks.trial import Trial, require, require_saving, saved
from evm_platform.examination.picture import SIDE, Picture
from evm_platform.stages.guidance import Guidance, Route, checked_guidance, checked_route
from evm_platform.stages.sightings import View
from evm_platform.stages.space import State

SITE, POINT = "site", (0.8 * SIDE, 0.5 * SIDE)
DEPTHS = np.linspace(0, 8, 25)
"""In radii of the tube. The site is marked from the middle one."""
CLEARLY = 2.5
"""Radii from the site beyond which only one cue is right."""
SECONDS_TO_LET_GO = 5


def check_guide(trial: Trial) -> None:
    guide = trial.plugin()

    def fit(places: Sequence[Picture]) -> tuple[State, Route | None]:
        state = guide.storable(guide.fit(places))
        route = guide.route(state, _views(places), places)
        return state, checked_route(route, [place.moment.number for place in places], [SITE], guide)

    trial.rule("builds a valid route, repeatably, and leaves the pictures unchanged")
    withdrawal = samples.tube(DEPTHS[::-1])
    state, route = trial.call("fit", fit, withdrawal)
    require(route and SITE in route.sites, "It gave no route with the site, for a steady withdrawal from a tube.")
    assert route
    in_time = [route.places[number] for number in sorted(route.places)]
    require(in_time and in_time[0] > in_time[-1], "Give the deepest place the position 1, and the shallowest 0.")

    def lead(pictures: Sequence[Picture], fitted: State = state) -> list[Guidance]:
        guiding = trial.plugin().start(fitted, route, _views(withdrawal), withdrawal)
        answers = [guiding(picture, bool(picture.grey.any()), True, []) for picture in pictures]
        return [checked_guidance(answer, route, guide) for answer in answers]

    trial.rule("gives valid guidance, the same from each start() and from a saved state")
    insertion = samples.tube(DEPTHS)
    answers = trial.call("start", lead, insertion, frames=len(insertion))
    require_saving(answers, lead(insertion, saved(state)))
    trial.rule("says advance before a site, and withdraw beyond it")
    for side, move in (-1, "advance"), (1, "withdraw"):
        far = [each for each, depth in zip(answers, DEPTHS, strict=True) if side * (depth - DEPTHS.mean()) > CLEARLY]
        moves = {cue.move for each in far for cue in each.cues}
        require(moves == {move}, f"It gave {sorted(moves) or 'no cue'} where '{move}' is right.")
    trial.rule("gives no cue in another patient")
    stranger = lead(samples.tube(DEPTHS, scene=1))
    require(not any(each.cues for each in stranger), "Say 'lost' until a place has been confirmed.")
    trial.rule(f"is lost after {SECONDS_TO_LET_GO} seconds of black pictures")
    count = len(insertion) + round(SECONDS_TO_LET_GO / samples.TUBE_SECONDS) + 1
    black = [samples.Sample(0 * insertion[0].rgb, samples.tube_moment(step)) for step in range(len(insertion), count)]
    require(lead([*insertion, *black])[-1].state == "lost", "It kept its position. Let go when nothing confirms it.")
    trial.rule("finds no order in stills, and copes with no places and with flat ones")
    stills = [samples.Sample(each.rgb, replace(each.moment, still=True, follows=False)) for each in withdrawal]
    require(fit(stills)[1] is None, "Return None from route() where the places are stills.")
    fit([])
    fit(samples.blank_pictures())


def _views(places: Sequence[Picture]) -> list[View]:
    return [View(places[len(places) // 2], {SITE: POINT}, marked=[SITE])] if places else []
