"""The numbers by which the locator `dense` decides. Each is a setting, such as `--set locator.look.even=4.2`.

Lengths are in pixels of the detail image, which has 224 a side.
"""

from typing import Any

from evm_platform.sdk import Configurable, Field

SURE = 0.9
"""A sighting with this confidence needs no second view. One that rests on the site's look alone never reaches it."""


def number(default: float, low: float, high: float, description: str) -> Any:
    return Field(default=default, ge=low, le=high, description=description)


class Aligning(Configurable):
    """Whether a view and a picture show the same place, and how the one maps onto the other."""

    fewest_matches: int = number(15, 3, 256, "Patch matches that must agree on one turn, zoom and shift.")
    promising: int = number(10, 0, 256, "In video, a site's further views are matched only once one has so many.")
    rescale_from: float = number(1.25, 1, 10, "From this zoom, the picture is first brought to the view's scale.")
    zoom: float = number(2, 1, 4, "Some views of each site are also kept enlarged by this much; 1 keeps none.")
    least_correlation: float = number(0.2, 0, 1, "A block of the fine pattern that correlates less has no vote.")
    fewest_votes: float = number(4.2, 0, 25, "Summed correlation of nearby blocks that shift alike; else it gives up.")
    reach: float = number(24, 4, 224, "Width within which blocks shape the map.")
    nearly_there: float = number(3, 0, 9, "If nine blocks in ten shifted less, a second wide search is left out.")
    edge_discount: float = number(0.6, 0, 1, "How much less a straight edge counts: it may be a fold, or a probe.")
    even: float = number(7, 0, 100, "Standard errors of correlation at which the place is as likely as not.")
    slope: float = number(2, 0.01, 100, "Log odds of the place for each further standard error.")
    site_width: float = number(26, 2, 224, "Width round a site in which the pattern is its surroundings.")
    own_width: float = number(12, 2, 224, "Width round a site in which the pattern is its own.")
    own_evidence: float = number(1.5, 0, 100, "Standard errors from which a site's own pattern confirms it.")
    settle_correlation: float = number(0.5, 0, 1, "From here on, a site's own pattern may shift its point.")


class Weights(Configurable):
    """A weighted sum of what supports a point: see `Support`."""

    constant: float = number(0, -100, 100, "Added to the sum.")
    place: float = number(0, -100, 100, "Weight of the log standard errors of correlation over the whole view.")
    evidence: float = number(0, -100, 100, "Weight of the standard errors of correlation round the site.")
    gap: float = number(0, -100, 100, "Weight of the log distance from the site to blocks that were matched.")
    lighting: float = number(0, -100, 100, "Weight of the log share of the median light at the site.")
    zoom: float = number(0, -100, 100, "Weight of the log least stretch of the map at the site.")


class Placing(Configurable):
    """How far an aligned point can be trusted. scripts/calibrate.py fits the weights to generated patients."""

    odds: Weights = Weights(constant=13.10, place=1.86, evidence=0.30, gap=-4.95, lighting=1.87, zoom=-1.52)
    radius: Weights = Weights(constant=-1.05, place=-0.40, evidence=-0.25, gap=1.59, lighting=-0.09, zoom=0.54)
    view_error: float = number(4.5, 0, 224, "Added to every radius, in squares: a mark is not exact either.")
    dimmest: float = number(0.35, 0, 1, "With less of the median light, tissue is too far down the lumen for a marker.")


class Remembering(Configurable):
    """Keeping frames of the present examination, in which a site was confirmed, as further views."""

    most: int = number(12, 0, 200, "How many of the latest are kept.")
    lasting: float = number(2.5, 0, 3600, "Seconds for which one is tried.")
    spacing: float = number(0.5, 0, 60, "Seconds between two of one site.")
    attempts: int = number(2, 1, 50, "Align at most this many for a site, and stop after as many failures.")
    own_evidence: float = number(3, 0, 100, "Standard errors by which the site's own pattern must agree with one.")
    widest: float = number(12, 0, 224, "A sighting with a larger radius makes no view.")


class Looking(Configurable):
    """Finding a site that stands out, such as a polyp, by its look."""

    plain: float = number(0.33, 0, 2, "Contrast up to which it is plain mucosa, which looks the same in many places.")
    teachers: int = number(4, 1, 32, "Views from which a site's detector learns, each at four angles.")
    width: float = number(15, 2, 112, "Width of the peak that the detector learns to give.")
    ridge: float = number(0.7, 0.001, 1000, "The detector's penalty, as a multiple of the tokens' mean variance.")
    even: float = number(3.64, 0, 10, "Closeness of scene, -log(1 - cosine), at which the site is as likely as not.")
    scene_weight: float = number(3, 0, 100, "Log odds for each unit of closeness of scene.")
    least_scene: float = number(3, 0, 10, "With less closeness of scene, the site is not looked for.")
    surroundings: float = number(50, 2, 224, "Width round a site in which patches are compared with the picture's.")
    patch_even: float = number(0.4, 0, 1, "Mean cosine of their best matches at which the site is as likely as not.")
    patch_weight: float = number(60, 0, 1000, "Log odds for each unit of that cosine.")
    spot_even: float = number(1.8, 0, 10, "The usual closeness of the spot itself to the site.")
    spot_weight: float = number(1.5, 0, 100, "Log odds for each unit of closeness of the spot.")
    slack: float = number(20, 1, 224, "By how much a match beside the site may miss its place round the peak.")
    stretch: float = number(0.35, 0, 10, "A match may miss it further by this share of its distance from the site.")
    pinned_even: float = number(3.55, 0, 10, "Log of the matches in place, plus the peak's height, for an even bet.")
    pinned_weight: float = number(5, 0, 100, "Log odds for each further unit of that.")
    usual_effort: float = number(0.18, 0, 10, "The length of a detector's weights that costs nothing.")
    most_effort: float = number(0.23, 0, 10, "A site whose detector needs longer weights is plain, and has no look.")
    effort_weight: float = number(60, 0, 1000, "Log odds of the point lost for each further unit of that length.")
    second_peak: float = number(0.85, 0, 1, "The share of the detector's second peak that is taken from its first.")
    peak_even: float = number(0.05, 0, 1, "What is then left, against 1 in the site's own views, for an even bet.")
    peak_weight: float = number(20, 0, 100, "Log odds for each unit of that.")
    elsewhere: float = number(1.5, 0, 3600, "Key frames this many seconds from every view count as other places.")
    elsewhere_share: float = number(0.9, 0, 1, "A scene must be closer than this share of the other places.")
    elsewhere_margin: float = number(0.3, 0, 10, "How much closer than those it must be, for an even bet.")
    elsewhere_weight: float = number(8, 0, 100, "Log odds for each unit by which it is closer still.")
    monotonous: float = number(4.0, 0, 10, "An examination is all alike if half of it is this close to a scene.")
    striking: float = number(0.45, 0, 2, "Contrast that a site needs where the examination is all alike.")
    faintest: float = number(-3, -100, 100, "With lower log odds from the scene and patches, the detector is not run.")
    radius: float = number(24, 1, 224, "The radius that a sighting by look states.")
    firm: float = number(0.7, 0, 1, "An alignment with this confidence needs no look.")
    parallax: float = number(1.5, 1, 100, "Radii by which a raised lesion may lie from where its surroundings put it.")
