"""The Barrett's chart: the oesophagus cut open and laid flat, with each site and its latest histology."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from typing import NamedTuple

from evm_adapters.reporters.common.drawing import Box, Drawing, Line, Shape, Text
from evm_platform.details.model import DatedDetails, DatedExtent, Extent, awaits_histology, last_diagnosed, latest
from evm_platform.details.terms import worst_in
from evm_platform.details.wording import caption, extent_in_words, month_of
from evm_platform.examination.picture import Point
from evm_platform.pipeline.retarget.results import Result

LEFT, TOP, COLUMN, HEIGHT, MARGIN = 50, 40, 56, 280, 40
LABEL_HEIGHT, LETTER_WIDTH, LEADER = 20, 7.6, 26
FEWEST_CM, MOST_ROWS = 6, 12
HOURS = 12
NO_CLOCK = HOURS + 1.25
"""The column for a site whose clock position is not known."""
ON_THE_CHART = re.compile(r"sophag|barrett|^cardia$", re.IGNORECASE)
"""Elsewhere a distance may be measured from the anus."""

GRADES = (
    ("#a6dcc3", "#10231b"),
    ("#f4ea9a", "#26230a"),
    ("#f6b64e", "#2b1c03"),
    ("#c9372c", "#ffffff"),
    ("#6e1b5b", "#ffffff"),
)
"""The fill and the ink for each grade of diagnosis. The label names it too, so colour is never the only sign."""
OTHER_HISTOLOGY = "#a9c7f5", "#0c1c36"
UNGRADED = "*"


class Palette(NamedTuple):
    paper: str
    ink: str
    muted: str
    grid: str
    circular: str
    tongues: str


LIGHT = Palette("#ffffff", "#1c2630", "#5a6672", "#d8dee4", "#f6d3cb", "#fcece8")
DARK = Palette("#131a21", "#e9eff4", "#9cadbc", "#33414e", "#553330", "#2f2426")


class ChartSite(NamedTuple):
    number: int
    name: str
    details: Sequence[DatedDetails]
    """Oldest first."""
    closed: bool = False


class KeyEntry(NamedTuple):
    label: str
    """As on the chart: the site's number, and its histology in short."""
    fill: str
    ink: str
    name: str
    words: str
    """Its caption, and why it is not drawn if it is not."""


@dataclass(frozen=True)
class Chart:
    drawing: Drawing
    """It holds no text that a user typed."""
    key: list[KeyEntry]
    """One for each site, in order."""
    note: str


def chart_of_result(result: Result) -> Chart | None:
    sites = [ChartSite(result.number_of(site), site.name, site.details) for site in result.sites]
    sites += [ChartSite(result.number_of(site), site.name, site.details) for site in result.new_sites]
    return chart_of(sites, result.extents)


def chart_of(
    sites: Sequence[ChartSite], extents: Sequence[DatedExtent], palette: Palette = LIGHT, today: date | None = None
) -> Chart | None:
    """None if there is nothing to place. Only the last extent is drawn."""
    facts = [latest(site.details) for site in sites]
    obstacles = [_why_not_drawn(site.details, extents) for site in sites]
    distances = {index: each.distance_cm or 0 for index, each in enumerate(facts) if not obstacles[index]}
    bounds = _bounds(extents[-1]) if extents else []
    if not (distances or bounds):
        return None
    scale = _Scale.holding([*distances.values(), *bounds])
    key = [_key_entry(site, obstacles[index], palette, today) for index, site in enumerate(sites)]
    unclocked = any(facts[index].clock is None for index in distances)
    width = _across(NO_CLOCK if unclocked else HOURS) + COLUMN / 2 + MARGIN
    points = {index: (_across(facts[index].clock or NO_CLOCK), scale.down(cm)) for index, cm in distances.items()}
    boxes = _laid_out({index: _label_box(key[index], sites[index], points[index], palette) for index in points})
    shapes = [*_bands(bounds, scale, palette), *_axes(scale, unclocked, palette), *_junction(bounds, scale, palette)]
    leaders = [shape for index, box in boxes.items() for shape in _leader(points[index], box, palette)]
    shapes += leaders
    for index, box in boxes.items():
        x, y = box.middle
        shapes += [box, Text(x, y + 4, key[index].label, key[index].ink, size=11, bold=True)]
    height = max([TOP + HEIGHT, *(box.y + box.height for box in boxes.values())]) + LABEL_HEIGHT / 2
    drawing = Drawing("Sites by distance and clock position", width, height, shapes)
    ungraded = any(entry.label.endswith(UNGRADED) for entry in key)
    return Chart(drawing, key, _note(extents[-1] if extents else None, bool(leaders), ungraded, today))


def lacks_organ(history: Sequence[DatedDetails], extents: Sequence[DatedExtent]) -> bool:
    """Whether only that keeps a site off the chart. An examination that measured a Barrett's segment need name none."""
    details = latest(history)
    beside_barretts = any(found.is_that_of(extent) for found in history for extent in extents)
    return details.distance_cm is not None and not (details.organ or beside_barretts)


class _Scale(NamedTuple):
    first: int
    last: int
    step: int

    @classmethod
    def holding(cls, distances: Sequence[float]) -> "_Scale":
        spare = max(1, (FEWEST_CM - (max(distances) - min(distances))) / 2)
        low, high = max(0, min(distances) - spare), max(distances) + spare
        step = next(step for step in (1, 2, 5, 10, 20, 50) if (high - low) / step <= MOST_ROWS)
        return cls(step * math.floor(low / step), step * math.ceil(high / step), step)

    def down(self, distance: float) -> float:
        return TOP + HEIGHT * (distance - self.first) / (self.last - self.first)


def _across(clock: float) -> float:
    return LEFT + COLUMN * (clock - 0.5)


def _why_not_drawn(history: Sequence[DatedDetails], extents: Sequence[DatedExtent]) -> str:
    details = latest(history)
    if details.organ and not ON_THE_CHART.search(details.organ):
        return details.organ
    if details.distance_cm is None:
        return "no distance"
    return "no organ" if lacks_organ(history, extents) else ""


def _lack_of_histology(history: Sequence[DatedDetails]) -> str:
    if awaits_histology(history):
        return "histology awaited"
    return "" if latest(history).histology else "no histology"


def _key_entry(site: ChartSite, obstacle: str, palette: Palette, today: date | None) -> KeyEntry:
    details, number = latest(site.details), site.number
    if diagnosis := details.histology and worst_in(details.histology):
        label, colours = f"{number} {diagnosis.short}", GRADES[diagnosis.grade]
        if not all(worst_in(each.histology or "") for each in last_diagnosed(site.details)):
            label += f" {UNGRADED}"
    elif details.histology:
        label, colours = f"{number} {UNGRADED}", OTHER_HISTOLOGY
    else:
        label, colours = str(number), (palette.paper, palette.ink)
    remarks = [
        _lack_of_histology(site.details),
        "closed" if site.closed else "",
        obstacle and f"not on the chart: {obstacle}",
    ]
    return KeyEntry(label, *colours, site.name, "; ".join(filter(None, [caption(site.details, today), *remarks])))


def _bounds(extent: Extent) -> list[float]:
    """The distances of the tongues' tips, of the top of the circular part, and of the junction."""
    if extent.junction_cm is None:
        return []
    circular, longest = extent.lengths or (0, 0)
    return [max(0, extent.junction_cm - length) for length in (longest, circular, 0)]


def _bands(bounds: list[float], scale: _Scale, palette: Palette) -> Iterator[Shape]:
    if not bounds:
        return
    (tips, circular, junction), right = map(scale.down, bounds), LEFT + HOURS * COLUMN
    for letter, top, bottom, fill in (
        ("M", tips, circular, palette.tongues),
        ("C", circular, junction, palette.circular),
    ):
        if top < bottom:
            yield Box(LEFT, top, HOURS * COLUMN, bottom - top, fill)
            yield Text(right + 3, (top + bottom) / 2 + 4, letter, palette.muted, "start", size=10, bold=True)


def _junction(bounds: list[float], scale: _Scale, palette: Palette) -> Iterator[Shape]:
    for y in map(scale.down, bounds[-1:]):
        yield Line(LEFT, y, LEFT + HOURS * COLUMN, y, palette.muted, 3)
        yield Text(_across(1) + 4, y + 14, "junction", palette.muted, "start", size=11)


def _axes(scale: _Scale, unclocked: bool, palette: Palette) -> Iterator[Shape]:
    yield Text(LEFT + HOURS * COLUMN / 2, 12, "Clock position", palette.muted)
    columns: dict[float, str] = {hour: str(hour) for hour in range(1, HOURS + 1)}
    for clock, label in (columns | ({NO_CLOCK: "not given"} if unclocked else {})).items():
        yield Line(_across(clock), TOP, _across(clock), TOP + HEIGHT, palette.grid)
        yield Text(_across(clock), TOP - 11, label, palette.muted)
    for distance in range(scale.first, scale.last + 1, scale.step):
        y = scale.down(distance)
        yield Line(LEFT, y, LEFT + HOURS * COLUMN, y, palette.grid)
        yield Text(LEFT - 6, y + 4, f"{distance} cm", palette.muted, "end")


def _label_box(entry: KeyEntry, site: ChartSite, point: Point, palette: Palette) -> Box:
    width = max(LABEL_HEIGHT, 9 + LETTER_WIDTH * len(entry.label))
    left, top = point[0] - width / 2, point[1] - LABEL_HEIGHT / 2
    return Box(left, top, width, LABEL_HEIGHT, entry.fill, palette.ink, LABEL_HEIGHT / 2, dashed=site.closed)


def _laid_out(wanted: dict[int, Box]) -> dict[int, Box]:
    """No label hides another. Those that fit keep their places, and the others then hang below theirs."""
    placed: dict[int, Box] = {}

    def is_free(box: Box) -> bool:
        return not any(map(box.overlaps, placed.values()))

    for index, box in wanted.items():
        if is_free(box):
            placed[index] = box
    for index, box in wanted.items():
        if index not in placed:
            placed[index] = next(filter(is_free, (replace(box, y=box.y + LEADER * row) for row in count(1))))
    return dict(sorted(placed.items()))


def _leader(point: Point, box: Box, palette: Palette) -> list[Shape]:
    if math.dist(point, box.middle) < 1:
        return []
    x, y = point
    return [Line(x, y, *box.middle, palette.ink, 2), Box(x - 3, y - 3, 6, 6, palette.ink, corner=3)]


def _note(extent: DatedExtent | None, crowded: bool, ungraded: bool, today: date | None) -> str:
    sentences = ["Each site stands at its latest distance and clock position, with its latest histology."]
    if crowded:
        sentences.append("A label that hangs on a line belongs at the line's top.")
    if ungraded:
        sentences.append(f"Histology with a {UNGRADED} is not graded, and may be of any severity: read it in the key.")
    if extent:
        sentences.append(f"{extent_in_words(extent)} {month_of(extent.date, today)}".strip() + ".")
    if extent and extent.prague and extent.junction_cm is None:
        sentences.append("The segment is not drawn, since the junction's distance is not given.")
    elif extent and extent.prague:
        sentences.append("Barrett's mucosa goes all round in band C, and tongues reach through band M.")
    return " ".join(sentences)
