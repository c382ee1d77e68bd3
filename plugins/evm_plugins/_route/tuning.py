"""Every number by which the guide `lumen` decides. Each is a setting, such as `--set guide.cues.near=3`.

Lengths are in radii of the lumen. A score is a correlation of two unrolled walls, times the root of their overlap.
"""

from typing import Any

from evm_platform.sdk import Configurable, Field


def number(default: float, low: float, high: float, description: str) -> Any:
    return Field(default=default, ge=low, le=high, description=description)


class Unrolling(Configurable):
    """From a picture to the wall of the lumen, laid flat."""

    field_of_view: float = number(120, 60, 170, "Degrees across the field. It need only be about right.")
    lumen_light: float = number(0.4, 0, 1, "A lumen has less than this share of the field's median light.")
    lumen_edge: float = number(0.25, 0.01, 1, "It reaches this share of the way from its darkest to the median.")
    off_centre: float = number(1.1, 0, 5, "The tip's distance from the axis, for each unit of uneven light round it.")
    most_off_centre: float = number(0.45, 0.01, 0.9, "Its limit, since dark mucosa also makes the light uneven.")
    least_wall: float = number(0.4, 0, 1, "A picture that shows less of the wall has no place on the route.")
    redness: float = number(0.7, 0, 1, "How much of the red channel, which shows mostly shading, is taken from green.")
    coarsest: float = number(0.2, 0.03, 1, "Width of the largest pattern that is compared.")
    faintest: float = number(0.01, 0.0001, 1, "Contrast below this is noise, and is not amplified.")


class Joining(Configurable):
    """From the key frames to one route."""

    followers: int = number(3, 1, 20, "Each key frame is compared with so many that follow it,")
    lookalikes: int = number(5, 0, 50, "and with so many similar ones from other times, which joins the passes.")
    least_score: float = number(7, 0, 100, "Two walls with a lower score say nothing about each other.")
    strong_score: float = number(11, 0, 100, "From this score, key frames of one moment join without a confirmation.")
    moment: float = number(0.6, 0, 10, "Seconds that count as one moment.")
    evidence: float = number(8, 0, 100, "Standard errors of the fine pattern's correlation that confirm a join.")
    attempts: int = number(4, 1, 100, "Confirmations tried between two stretches, before they are left apart.")
    bridge: float = number(3, 0, 10, "Seconds without a link across which two stretches are joined end to end.")
    shortest_part: float = number(2.2, 0, 100, "Both must be this long: a stomach gives many shorter ones.")
    end: float = number(1, 0, 10, "How much of a stretch counts as its end.")
    hidden_speed: float = number(2, 0, 100, "Radii a second that the scope is taken to have moved between them,")
    hidden_length: float = number(2.2, 0, 100, "up to this length.")
    tolerance: float = number(0.6, 0.01, 10, "A pair that disagrees with the others by this much has half its weight.")
    shortest: float = number(4, 0, 100, "With less travel along a lumen than this, there is no order to follow.")


class Following(Configurable):
    """Keeping the position."""

    interval: float = number(0.16, 0, 10, "Seconds between readings of the position.")
    least_score: float = number(5, 0, 100, "A reading with a lower score is ignored.")
    speed: float = number(2.5, 0.01, 100, "Radii a second by which the doubt grows without a reading.")
    turning: float = number(1, 0.01, 100, "Radians a second by which the doubt about the scope's turn grows.")
    exactness: float = number(0.4, 0.01, 10, "The doubt that a reading leaves.")
    coasting: float = number(0.6, 0.01, 10, "Seconds for which the scope is taken to keep its speed.")
    rivalry: float = number(2, 0, 100, "A reading is ignored if a place elsewhere scores this much higher.")
    strong_score: float = number(7, 0, 100, "From this score, a confirmation is tried even just after a refusal.")
    sure_score: float = number(9.5, 0, 100, "From this score a reading is sure: chance hardly reaches it.")
    leap: float = number(0.7, 0, 100, "One that is not sure needs a confirmation if it is further from the forecast.")
    wandering: float = number(2, 0.01, 1000, "Once lost, one that is not sure is sought this near to the last depth.")
    retry: float = number(0.4, 0, 60, "Seconds after a refusal until one is tried for a lower score.")
    finding: float = number(8.5, 0, 100, "Standard errors of the fine pattern's correlation that begin a position,")
    keeping: float = number(6.5, 0, 100, "and that confirm one. Unrelated walls reach 6.5 once in a thousand times.")
    reconfirm: float = number(1, 0, 60, "Seconds after a confirmation from which another is sought.")
    trust: float = number(4, 0, 60, "Seconds after a confirmation at which the position is lost.")
    refusals: int = number(3, 1, 100, "It is also lost after so many refusals in a row of readings that are not sure.")
    patience: float = number(2, 0, 60, "Seconds after a reading at which the position is lost.")


class Cueing(Configurable):
    """From the position to the cues."""

    near: float = number(2.2, 0, 20, "A site is near up to this far ahead of the tip; beyond, the cue is advance.")
    passed: float = number(0.25, -5, 20, "A site that lies less far ahead has been passed: the cue is withdraw.")
    leeway: float = number(0.6, 0, 10, "A cue is given while the doubt reaches no further than this over its limits.")
    beside: float = number(0.5, 0, 20, "A site outside the field has an arrow while it is near, or this far behind.")
    behind: float = number(1.5, 0, 100, "A marker on a site that should lie this far behind the tip ends the position.")
    best_seen: float = number(1.3, 0, 10, "A site's position on the route is this far before it.")
    same_moment: float = number(0.25, 0, 10, "A view has the depth and the turn of a key frame within these seconds.")
    reach: float = number(1.9, 1, 10, "Half fields from the middle within which a site is just outside the field.")
    furthest_view: float = number(4, 0, 100, "A view from further away does not place a site.")
    detour: float = number(10, 0, 600, "A site seen only face on is placed if the route resumes within these seconds.")
    approach: float = number(4, 0, 100, "The approach to a site begins this far before its position.")
    approach_frames: int = number(4, 1, 20, "Key frames that show the approach.")
