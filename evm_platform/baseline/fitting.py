"""Everything that the stages fit to a baseline, and that it keeps for them as named arrays."""

from dataclasses import replace

from evm_platform.base.arrays import spread
from evm_platform.base.progress import Progress, silent
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.references import References, place_keys, view_keys
from evm_platform.baseline.views import informative_frames, places, site_views
from evm_platform.stages.protocols import FittedKernel

KERNEL, LOCATOR = "kernel", "locator"
"""The names of their states."""
FRAMES_FOR_A_KERNEL = 200


def fit_references(baseline: Baseline, progress: Progress = silent) -> Baseline:
    """The baseline with everything fitted anew, from its key frames and its sites' views as they are now."""
    baseline = _fit_kernel(replace(baseline, states={}))
    states = baseline.states | References.fit(baseline, place_keys(baseline), "places", progress)
    return fit_sites(replace(baseline, states=states), progress)


def fit_sites(baseline: Baseline, progress: Progress = silent) -> Baseline:
    """The same for only those states that depend on the sites."""
    states = {name: state for name, state in baseline.states.items() if not name.startswith(("views", LOCATOR))}
    states |= References.fit(baseline, view_keys(baseline), "views", progress)
    if views := site_views(baseline):
        progress("Learning the look of each site", 0, None)
        locator = baseline.method.locator
        with one_blas_thread():
            states[LOCATOR] = locator.storable(locator.fit(views, places(baseline)))
    return replace(baseline, states=states)


def _fit_kernel(baseline: Baseline) -> Baseline:
    kernel = baseline.method.recognition.kernel
    if not isinstance(kernel, FittedKernel):
        return baseline
    numbers = informative_frames(baseline) or list(baseline.key_frames)
    chosen = [baseline.key_frames[numbers[position]] for position in spread(len(numbers), FRAMES_FOR_A_KERNEL)]
    state = kernel.storable(kernel.fit([kernel.extract(frame.picture()) for frame in chosen]))
    return replace(baseline, method=baseline.method.with_kernel_state(state), states={KERNEL: state})
