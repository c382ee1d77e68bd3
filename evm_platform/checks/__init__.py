"""Holds a component to its protocol: `evm plugins check`, and `assert_conforms` for a plugin's own tests."""

from collections.abc import Callable, Mapping
from typing import Any

from evm_platform.checks import appearance, geometry, guiding, learning, outside
from evm_platform.checks.trial import Outcome, Trial
from evm_platform.registry.host import Host, Registration

__all__ = ["Outcome", "assert_conforms", "check"]

RULES: dict[str, Callable[[Trial], None]] = {
    "source": outside.check_source,
    "judge": appearance.check_judge,
    "kernel": appearance.check_kernel,
    "learner": learning.check_learner,
    "clusterer": learning.check_clusterer,
    "classifier": learning.check_classifier,
    "detector": geometry.check_detector,
    "matcher": geometry.check_matcher,
    "locator": geometry.check_locator,
    "tracker": geometry.check_tracker,
    "guide": guiding.check_guide,
    "mosaicker": geometry.check_mosaicker,
    "reporter": outside.check_reporter,
    "method": outside.check_method,
}


def check(
    host: Host, registration: Registration, settings: Mapping[str, Any] | None = None, sample: str | None = None
) -> Outcome:
    """Try a component's rules in turn, up to the first that it breaks. `sample` is a location for a source to open."""
    return Trial(host, registration, settings or {}, sample).conduct(RULES[registration.kind])


def assert_conforms(
    name: str,
    kind: str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    sample: object = None,
    host: Host | None = None,
) -> None:
    """Fail a test, saying what to change, unless the installed component (or all of a package's) keeps every rule."""
    __tracebackhide__ = True
    host = host or Host.installed()
    for registration in host.named(name, kind):
        outcome = check(host, registration, settings, None if sample is None else str(sample))
        if outcome.failure:
            raise AssertionError(str(outcome))
