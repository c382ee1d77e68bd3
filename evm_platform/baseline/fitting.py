"""Everything that the stages fit to a baseline, and that it keeps for them as named arrays."""

from dataclasses import replace

from evm_platform.base.arrays import spread
from evm_platform.base.progress import Progress, silent
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.contents import B, Contents
from evm_platform.baseline.references import References, place_keys, view_keys
from evm_platform.baseline.route import ROUTE, route_as_state
from evm_platform.baseline.views import FleetingPlaces, informative_frames, places, site_views
from evm_platform.stages.guidance import checked_route
from evm_platform.stages.protocols import FittedKernel
from evm_platform.stages.space import State

KERNEL, LOCATOR, GUIDE = "kernel", "locator", "guide"
"""The names of their states."""
FRAMES_FOR_A_KERNEL = 200


def fit_references(baseline: B, progress: Progress = silent) -> B:
    """The baseline with everything fitted anew, from its key frames and its sites' views as they are now."""
    baseline = _fit_kernel(replace(baseline, states={}))
    states = baseline.states | References.fit(baseline, place_keys(baseline), "places", progress)
    if guide := baseline.method.guide:
        progress("Building the route", 0, None)
        with one_blas_thread():
            states[GUIDE] = guide.storable(guide.fit(FleetingPlaces(baseline)))
    return fit_sites(replace(baseline, states=states), progress)


def fit_sites(baseline: B, progress: Progress = silent) -> B:
    """The same for only those states that depend on the sites."""
    states = {name: state for name, state in baseline.states.items() if not name.startswith(("views", LOCATOR, ROUTE))}
    states |= References.fit(baseline, view_keys(baseline), "views", progress)
    if views := site_views(baseline):
        progress("Learning the look of each site", 0, None)
        locator = baseline.method.locator
        with one_blas_thread():
            states[LOCATOR] = locator.storable(locator.fit(views, places(baseline)))
    return replace(baseline, states=states | _fit_route(baseline))


@one_blas_thread()
def _fit_route(baseline: Contents) -> dict[str, State]:
    if not (guide := baseline.method.guide):
        return {}
    names = [site.name for site in baseline.sites]
    route = guide.route(baseline.states.get(GUIDE, {}), site_views(baseline), FleetingPlaces(baseline))
    route = checked_route(route, baseline.key_frames, names, guide)
    return {ROUTE: route_as_state(route, baseline.sites)} if route else {}


def _fit_kernel(baseline: B) -> B:
    kernel = baseline.method.recognition.kernel
    if not isinstance(kernel, FittedKernel):
        return baseline
    numbers = informative_frames(baseline) or list(baseline.key_frames)
    chosen = [baseline.key_frames[numbers[position]] for position in spread(len(numbers), FRAMES_FOR_A_KERNEL)]
    state = kernel.storable(kernel.fit([kernel.extract(frame.picture()) for frame in chosen]))
    return replace(baseline, method=baseline.method.with_kernel_state(state), states={KERNEL: state})
