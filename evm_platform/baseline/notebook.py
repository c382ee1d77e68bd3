"""What a notebook shows of a baseline or a run: a few lines and small pictures, and never whose they are."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

import cv2

from evm_platform.baseline.blanking import blanked
from evm_platform.baseline.contents import Contents
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.frames import resize
from evm_platform.examination.picture import SIDE, Point

MOST_SITES = 12
SHOWN_SIDE, RING_RADIUS = SIDE // 2, 11


class Thumbnail(NamedTuple):
    caption: str
    frame: KeyFrame
    point: Point | None
    """In pixels of the full frame."""


class SiteSummary(NamedTuple):
    name: str
    words: str
    thumbnails: list[Thumbnail]


def baseline_summary(baseline: Contents) -> tuple[str, list[SiteSummary]]:
    counts = f"frames: {baseline.examination.frames}, key frames: {len(baseline.key_frames)}"
    sites = [
        SiteSummary(site.name, f"marks: {len(site.marks)}, views: {len(site.views)}", marked(baseline, site.name))
        for site in baseline.sites
    ]
    return f"Baseline by the method {baseline.method.name} ({counts}, sites: {len(sites)})", sites


def marked(baseline: Contents, name: str) -> list[Thumbnail]:
    """A site's first mark, if it has one."""
    spots = [spot for site in baseline.sites if site.name == name for spot in site.marks[:1]]
    return [Thumbnail(f"marked in frame {spot.frame}", baseline.key_frames[spot.frame], spot.point) for spot in spots]


def as_text(heading: str, sites: Sequence[SiteSummary]) -> str:
    lines = [f"  {site.name}: {site.words}" for site in sites[:MOST_SITES]]
    return "\n".join([heading, *lines, *_the_rest(sites)])


def as_html(heading: str, sites: Sequence[SiteSummary]) -> str:
    cards = [
        f"<div><b>{escape(site.name)}</b>: {escape(site.words)}{_row(map(_figure, site.thumbnails), 4)}</div>"
        for site in sites[:MOST_SITES]
    ]
    return f"<p>{escape(heading)}</p>{_row([*cards, *_the_rest(sites)], 16)}"


def _the_rest(sites: Sequence[SiteSummary]) -> list[str]:
    return [f"  and {len(sites) - MOST_SITES} more"] if len(sites) > MOST_SITES else []


def _row(parts: Iterable[str], gap: int) -> str:
    return f'<div style="display: flex; flex-wrap: wrap; gap: {gap}px">{"".join(parts)}</div>'


def _figure(thumbnail: Thumbnail) -> str:
    image = cv2.cvtColor(resize(blanked(thumbnail.frame).picture().rgb, (SHOWN_SIDE, SHOWN_SIDE)), cv2.COLOR_RGB2BGR)
    if thumbnail.point:
        x, y = (round(value * SHOWN_SIDE / SIDE) for value in thumbnail.frame.from_frame(thumbnail.point))
        for colour, width in ((0, 0, 0), 4), ((255, 255, 255), 2):
            cv2.circle(image, (x, y), RING_RADIUS, colour, width, cv2.LINE_AA)
    jpeg = base64.b64encode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()).decode()
    return f'<div><img src="data:image/jpeg;base64,{jpeg}" alt=""><br><small>{thumbnail.caption}</small></div>'
