"""What the live screen shows of each site that is looked for."""

from collections.abc import Mapping
from datetime import date

from evm_platform.base.records import Record
from evm_platform.baseline.model import Baseline
from evm_platform.details.model import latest
from evm_platform.details.wording import caption


class SiteFacts(Record):
    name: str
    number: int
    caption: str
    distance_cm: float | None
    position: float | None
    """None for a site that is not on the route."""
    approach: tuple[int, ...]


def site_facts(baseline: Baseline, numbers: Mapping[str, int]) -> list[SiteFacts]:
    """`numbers` are by tracking UID."""
    route = baseline.route
    return [
        SiteFacts(
            name=site.name,
            number=numbers[site.tracking_uid],
            caption=caption(site.details, date.today()),
            distance_cm=latest(site.details).distance_cm,
            position=route.sites.get(site.name) if route else None,
            approach=route.approaches.get(site.name, ()) if route else (),
        )
        for site in baseline.sites
    ]
