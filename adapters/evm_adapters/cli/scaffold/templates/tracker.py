"""A tracker: shows a site only once it has been found in several frames in a row."""

from evm_platform.sdk import Field, Look, Picture, Sighting, Tracker, Tracking


class MyTracker(Tracker):
    frames: int = Field(default=2, ge=1, le=25, description="How many frames in a row confirm a site.")

    def start(self) -> Tracking:
        """Called for each unbroken run of frames. Keep what you remember here, never on `self`."""
        streaks: dict[str, int] = {}

        def follow(picture: Picture, informative: bool, look: Look) -> list[Sighting]:
            nonlocal streaks
            found = look() if informative else []
            streaks = {each.site: streaks.get(each.site, 0) + 1 for each in found}
            return [each for each in found if picture.moment.still or streaks[each.site] >= self.frames]

        return follow
