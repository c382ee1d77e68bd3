import base64
import re
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from evm_adapters.phantom import crypts
from evm_adapters.reporters.baseline.contents import baseline_page
from evm_platform import index, retarget
from evm_platform.atlas import api as atlas
from evm_platform.baseline.blanking import blanked
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination import open_examination
from evm_platform.examination.field import text
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.mark.marks import read_marks

pytestmark = pytest.mark.slow

GREEN = (0, 255, 0)
"""No tissue is this green."""


def labelled(image, words="TESTPATIENT", size=16, degrees=90, at=(0.6, 0.5), ink=GREEN, opacity=1.0):
    """The image with its label, and where the ink is."""
    height, width = image.shape[:2]
    centre, layer = (at[0] * width, at[1] * height), Image.new("L", (width, height))
    font = ImageFont.truetype(findfont("DejaVu Sans"), size)
    ImageDraw.Draw(layer).text(centre, words, 255, font, anchor="mm")
    cover = np.asarray(layer.rotate(degrees, Image.BILINEAR, center=centre))[..., None] / 255
    return (image + opacity * cover * (np.array(ink) - image)).astype(np.uint8), cover[..., 0] > 0.5


def shows_ink(jpeg):
    rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)
    return np.count_nonzero(rgb[..., 1] > rgb[..., 0] + 60) > 5


def pictures_of(page):
    return [base64.b64decode(data) for data in re.findall(r"image/jpeg;base64,([\w+/=]+)", page)]


def frames_of(path, host):
    return [frame.pixels.rgb() for frame in open_examination(path, host).frames()]


@pytest.fixture(scope="module")
def tissue(baseline):
    return baseline.key_frames[baseline.sites[0].marks[0].frame].picture()


@pytest.mark.parametrize(
    "label",
    [
        {"degrees": 0},
        {"degrees": 90},
        {"degrees": -90},
        {"degrees": 35},
        {"degrees": 180},
        {"words": "GA", "size": 80, "degrees": 0},
        {"words": "Жилин Юрий", "degrees": 0},
        {"ink": (0, 0, 0), "opacity": 0.4, "size": 20, "at": (0.5, 0.8), "degrees": 0},
    ],
    ids=str,
)
def test_text_is_found_and_little_else(tissue, label):
    image, ink = labelled(tissue.rgb, **label)
    found = text.find_text(image)
    assert found[ink].all()
    assert found.sum() < 4 * cv2.contourArea(cv2.convexHull(cv2.findNonZero(ink.view(np.uint8))))


def test_clean_tissue_is_left_as_it_is_and_searched_once(tissue, monkeypatch):
    before = KeyFrame.of(tissue)
    after = blanked(before)
    assert np.array_equal(after.picture().rgb, before.picture().rgb)
    monkeypatch.setattr(text, "_run", lambda *_: pytest.fail("searched again"))
    assert blanked(after) == after


def test_text_that_appears_in_mid_video_reaches_no_baseline_and_no_report(case, host, tmp_path):
    earlier = frames_of(case / "diagnostic.mp4", host)
    earlier[38:] = [labelled(image, at=(0.8, 0.5))[0] for image in earlier[38:]]
    baseline = index(earlier, read_marks(case / "sites.csv"), tmp_path / "a.evm", method="evm", host=host)
    with zipfile.ZipFile(tmp_path / "a.evm") as archive:
        kept = [archive.read(name) for name in archive.namelist() if name.endswith(".jpg")]
    assert len(kept) > 15
    assert not any(map(shows_ink, kept))
    assert baseline.key_frames[min(baseline.key_frames)].picture().mask[200:250, 300:420].all()

    run = retarget(baseline, earlier[38:], tmp_path / "out", reporters=["html"], host=host)
    shown = pictures_of((tmp_path / "out/report.html").read_text())
    assert run.best_frames and shown
    assert not any(map(shows_ink, [*shown, *(frame.jpeg for frame in run.best_frames.values())]))


def test_a_baseline_that_was_never_searched_shows_no_text(baseline, tissue):
    frame = KeyFrame.of(Picture.from_array(labelled(tissue.rgb)[0], tissue.mask, tissue.moment, tissue.placement))
    assert shows_ink(frame.jpeg)
    old = replace(baseline, key_frames={frame.moment.number: frame}, quality_clusters=[], sites=baseline.sites[:1])
    shown = pictures_of(baseline_page(old))
    assert shown
    assert not any(map(shows_ink, shown))


def test_another_patients_name_reaches_no_atlas_and_no_query(tmp_path, host):
    stills = [cv2.cvtColor(crypts.still(seed, True) // 2, cv2.COLOR_GRAY2RGB) for seed in range(3)]
    for number, still in enumerate(stills):
        cv2.imwrite(str(tmp_path / f"{number}.png"), labelled(still, ink=(255, 255, 255))[0])
    (tmp_path / "manifest.csv").write_text("path,label,patient\n0.png,a,p\n1.png,b,q\n2.png,b,r")
    built = atlas.build(tmp_path / "manifest.csv", method="atlas-andre", host=host)
    found = atlas.query(built, tmp_path / "0.png", host=host)
    assert found.retrieved
    for each in (*(example.image for example in built.examples), *found.queried, *found.retrieved.values()):
        assert cv2.imdecode(np.frombuffer(each.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE).max() < 170


def test_a_name_over_a_clip_reaches_no_mosaic(host):
    frames = [cv2.cvtColor(frame // 2, cv2.COLOR_GRAY2RGB) for frame in crypts.sweep(50, 8, True, arc=0.5)[0]]
    mosaics = atlas.mosaic([labelled(frame, ink=(255, 255, 255))[0] for frame in frames], mosaicker="rigid", host=host)
    assert max(each.grey.max() for each in mosaics) < 140
