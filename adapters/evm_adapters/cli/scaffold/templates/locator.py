"""A locator: looks for the patch around each site of the likeliest view."""

from collections.abc import Sequence

import cv2

from evm_platform.sdk import Field, Locator, Picture, Sighting, View


class MyLocator(Locator):
    radius: int = Field(default=48, ge=8, le=150, description="Of the patch, in pixels.")
    least: float = Field(default=0.9, gt=0, le=1, description="The correlation that shows a site.")

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        """Leave out a site that is in doubt: a wrong marker is worse than none.

        These sightings are reported as "By look only". Give `basis=Basis.PATTERN`, which reports call "Seen", only
        where the fine pattern at the site has been verified. One patch that correlates does not prove that.
        """
        view = views[0]
        side, found = 2 * self.radius + 1, []
        for site, point in view.sites.items():
            middle = point or (view.picture.grey.shape[1] / 2, view.picture.grey.shape[0] / 2)
            patch = cv2.getRectSubPix(view.picture.grey, (side, side), middle)
            _, best, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(picture.grey, patch, cv2.TM_CCOEFF_NORMED))
            # A flat patch correlates with anything.
            if best >= self.least and patch.std() > 1:
                found.append(Sighting(site, point and (left + self.radius, top + self.radius), min(best, 1.0)))
        return found
