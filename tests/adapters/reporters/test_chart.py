"""The Barrett's chart, read against its own axes."""

import random
from itertools import combinations

import numpy as np
import pytest

from evm_adapters.reporters.common.chart import LIGHT, ChartSite, chart_of
from evm_adapters.reporters.common.drawing import Box, Line, Text
from evm_platform.details.model import DatedDetails, DatedExtent


def site(*history, name="a"):
    return ChartSite(1, name, [DatedDetails(**{"organ": "oesophagus"} | each) for each in history])


def numbered(*sites):
    return [each._replace(number=number) for number, each in enumerate(sites, 1)]


def shapes(chart, kind):
    return [each for each in chart.drawing.shapes if isinstance(each, kind)]


def read_off(chart, x, y):
    """The clock position and the distance that a reader takes from the axes' labels."""
    plain = [each for each in shapes(chart, Text) if not each.bold]
    hours = [(each.x, int(each.text)) for each in plain if each.text.isdigit()]
    rows = sorted({each.y1 for each in shapes(chart, Line) if each.y1 == each.y2 and each.stroke == LIGHT.grid})
    distances = [int(each.text.removesuffix(" cm")) for each in plain if each.text.endswith(" cm")]
    return np.polyval(np.polyfit(*zip(*hours, strict=True), 1), x), np.interp(y, rows, distances)


def labels(chart):
    return [each for each in shapes(chart, Box) if each.stroke]


def middle(box):
    return box.x + box.width / 2, box.y + box.height / 2


def test_a_site_stands_at_its_latest_place_with_its_latest_histology():
    history = (
        {"distance_cm": 30, "clock": 4, "histology": "HGD"},
        {"distance_cm": 37.5, "histology": "LGD"},
        {"note": "x"},
    )
    chart = chart_of([site(*history)], [DatedExtent(prague="C9M9"), DatedExtent(prague="C2M5", junction_cm=40)])
    assert read_off(chart, *middle(labels(chart)[0])) == pytest.approx((4, 37.5))
    assert chart.key[0].label == "1 LGD" and "Prague C2M5" in chart.note
    bands = {each.fill: each for each in shapes(chart, Box)}
    for fill, expected in ((LIGHT.tongues, [35, 38]), (LIGHT.circular, [38, 40])):
        band = bands[fill]
        assert [read_off(chart, 0, y)[1] for y in (band.y, band.y + band.height)] == pytest.approx(expected)


def test_a_site_that_cannot_be_placed_is_named_and_no_typed_text_is_drawn():
    polyp, vague = site({"organ": "rectum", "distance_cm": 12, "clock": 3}), site({"clock": 3})
    assert chart_of([polyp, vague], []) is None
    chart = chart_of(numbered(polyp, vague, site({"distance_cm": 30, "histology": "<b>odd"}, name="<i>")), [])
    assert [each.words.split("; ")[-1] for each in chart.key[:2]] == [
        "not on the chart: rectum",
        "not on the chart: no distance",
    ]
    (label,) = labels(chart)
    assert read_off(chart, *middle(label))[0] > 13 and "odd" not in chart.drawing.svg


def test_a_site_without_an_organ_is_drawn_only_from_an_examination_of_a_barretts_segment():
    gastroscopy, colonoscopy = ({"date": "20260101", "examination": content} for content in "ab")
    polyp, patch = (site({"organ": None, "distance_cm": 30, **each}) for each in (colonoscopy, gastroscopy))
    assert chart_of(numbered(polyp, patch), []) is None
    chart = chart_of(numbered(polyp, patch), [DatedExtent(prague="C2M5", **gastroscopy)])
    assert chart.key[0].words.endswith("not on the chart: no organ")
    assert [each.text for each in shapes(chart, Text) if each.bold] == ["2"]


@pytest.mark.parametrize(
    ("histology", "short"),
    [
        ("no dysplasia", "ND"),
        ("Negative for dysplasia.", "ND"),
        ("indefinite for dysplasia", "IND"),
        ("tubular adenoma with LGD", "LGD"),
        ("Tubulovillous adenoma with high grade dysplasia", "HGD"),
        ("sessile serrated lesion, no dysplasia", "SSL"),
        ("Barrett's esophagus, negative for dysplasia", "ND"),
        ("intestinal metaplasia; indefinite for dysplasia", "IND"),
        ("negative for high-grade dysplasia", "*"),
        ("no dysplasia, adenocarcinoma", "*"),
        ("tubular adenoma, no dysplasia, adenocarcinoma", "*"),
        ("tubular adenoma without HGD", "*"),
        ("tubular adenoma with no HGD", "*"),
        ("tubular adenoma with LGD and focal HGD", "*"),
        ("adenocarcinoma with LGD", "*"),
        ("melanoma with no dysplasia", "*"),
        ("Barrett's with HGD?", "*"),
        ("LGD/HGD", "*"),
        ("HGD -", "*"),
    ],
)
def test_histology_is_graded_only_where_it_can_mean_one_thing(histology, short):
    chart = chart_of([site({"distance_cm": 30, "histology": histology})], [])
    assert chart.key[0].label == f"1 {short}"
    assert ("not graded" in chart.note) == (short == "*")


@pytest.mark.parametrize("count", [2, 12, 200])
def test_no_label_hides_another_and_a_moved_one_points_to_its_place(count):
    chance = random.Random(count)
    places = [(chance.choice([1, 1.5, 12, 12.5]), chance.choice([35, 35.2, 38])) for _ in range(count)]
    sites = [site({"clock": clock, "distance_cm": cm, "histology": "NDBO"}) for clock, cm in places]
    chart = chart_of(numbered(*sites), [])
    for a, b in combinations(labels(chart), 2):
        assert abs(a.y - b.y) >= a.height or a.x + a.width <= b.x or b.x + b.width <= a.x
    pointed = {(line.x2, line.y2): (line.x1, line.y1) for line in shapes(chart, Line) if line.stroke == LIGHT.ink}
    for label, place in zip(labels(chart), places, strict=True):
        assert read_off(chart, *pointed.get(middle(label), middle(label))) == pytest.approx(place)
        assert 0 <= label.x <= chart.drawing.width - label.width and label.y + label.height <= chart.drawing.height
