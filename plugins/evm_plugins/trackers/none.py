"""No tracking: every informative frame is recognised alone."""

from evm_platform.sdk import Tracker, Tracking


class NoTracker(Tracker):
    def start(self) -> Tracking:
        return lambda picture, informative, look: look() if informative else []
