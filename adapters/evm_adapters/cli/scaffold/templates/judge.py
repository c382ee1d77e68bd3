"""A judge of clarity: how much fine detail the tissue shows."""

import cv2

from evm_platform.sdk import Field, Judge, Picture


class MyJudge(Judge):
    enough: float = Field(default=0.01, gt=0, le=1, description="The detail at which a picture scores 0.5.")

    def clarity(self, picture: Picture) -> float:
        """From 0 to 1; below 0.5 the picture is uninformative."""
        grey = picture.thumbnail(128)
        detail = float((grey - cv2.GaussianBlur(grey, (0, 0), 2)).std())
        return detail / (detail + self.enough)
