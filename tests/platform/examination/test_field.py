import cv2
import numpy as np
import pytest

from evm_platform.examination.field import FieldCutter
from evm_platform.examination.frames import ArrayPixels, Frame, Moment
from evm_platform.examination.picture import SIDE

WIDTH, HEIGHT = 640, 400
INK = (0, 255, 0)
"""No tissue is this green."""


def aperture(shape, centre=(420, 200), radius=180):
    y, x = np.abs(np.mgrid[:HEIGHT, :WIDTH] - np.array(centre[::-1])[:, None, None])
    box = (x <= radius) & (y <= radius)
    shapes = {"rectangle": box, "octagon": box & (x + y <= 1.5 * radius), "circle": np.hypot(x, y) <= radius}
    return shapes.get(shape, x >= 0)


def screen(field, seed=0, border=0):
    shade = cv2.resize(np.random.default_rng(seed).uniform(0.5, 1, (8, 12)), (WIDTH, HEIGHT))
    return np.where(field[..., None], shade[..., None] * (220, 120, 110), border).astype(np.uint8)


def written(image, at=(10, 40), text="TEST PATIENT 1960"):
    return cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.6, INK, 1)


def cut(images, cutter=None, consecutive=True, aspect=1.0):
    cutter = cutter or FieldCutter()
    moments = (Moment(number, follows=consecutive and number > 1) for number in range(1, len(images) + 1))
    return [cutter.cut(Frame(at, ArrayPixels(image, aspect))) for at, image in zip(moments, images, strict=True)]


def found(images):
    cutter = FieldCutter()
    pictures = cut(images, cutter)
    return cutter.frame_mask(), pictures


def assert_matches(mask, field, least=0.94):
    assert not (mask & ~field).any()
    assert mask.sum() >= least * field.sum()


def shows_ink(picture):
    return (picture.rgb[..., 1] > picture.rgb[..., 0].astype(int) + 20).any()


@pytest.mark.parametrize("shape", ["octagon", "circle", "rectangle"])
@pytest.mark.parametrize("border", [0, 16, (20, 40, 120), 255], ids=str)
def test_a_field_is_found_off_centre_beside_text(shape, border):
    mask, (picture,) = found([written(screen(aperture(shape), border=border))])
    assert_matches(mask, aperture(shape))
    assert picture.placement.from_frame((420, 200)) == pytest.approx((SIDE / 2, SIDE / 2), abs=4)
    assert not picture.rgb[~picture.mask].any()


def test_tissue_that_fills_the_frame_is_kept_whole():
    mask, _ = found([screen(aperture("whole"))])
    assert mask.all()


@pytest.mark.parametrize("aspect", [1, 0.75, 1.5])
def test_the_placement_leads_back_to_the_frame_and_pixels_are_square(aspect):
    image = cv2.circle(screen(aperture("octagon")), (333, 141), 12, (0, 0, 255), cv2.FILLED)
    (picture,) = cut([image], aspect=aspect)
    rows, columns = np.nonzero(picture.rgb[..., 2] > 190)
    assert picture.placement.to_frame((columns.mean(), rows.mean())) == pytest.approx((333, 141), abs=0.3)
    assert columns.std() / rows.std() == pytest.approx(aspect, rel=0.05)


@pytest.mark.parametrize("lumen", [(420, 20), (560, 340), (240, 230)])
def test_dark_lumen_at_the_edge_is_field(lumen):
    mask, _ = found([cv2.circle(screen(aperture("octagon")), lumen, 70, (0, 0, 0), cv2.FILLED)])
    assert_matches(mask, aperture("octagon"), 0.92)


@pytest.mark.parametrize("right", [200, 240, 310], ids=["apart", "touching", "overlapping"])
def test_an_inset_is_left_out(right):
    image = cv2.rectangle(screen(aperture("octagon")), (right - 150, 280), (right, 390), INK, cv2.FILLED)
    mask, (picture,) = found([image])
    assert_matches(mask, aperture("octagon"), 0.9)
    assert not shows_ink(picture)


@pytest.mark.parametrize("at", [(170, 60), (330, 45), (340, 300)], ids=["touching", "at the edge", "inside"])
def test_text_over_the_field_is_masked_from_the_first_frame(at):
    mask, (picture,) = found([written(screen(aperture("octagon")), at)])
    assert_matches(mask, aperture("octagon"), 0.88)
    assert not shows_ink(picture)


def test_a_logo_is_masked_once_the_tissue_has_moved_under_it():
    images = [cv2.drawMarker(screen(aperture("circle"), seed), (500, 120), INK, cv2.MARKER_STAR) for seed in range(140)]
    pictures = cut(images)
    assert not shows_ink(pictures[-1])
    assert pictures[-1].placement == pictures[0].placement


@pytest.mark.parametrize(("colour", "from_frame"), [((255, 255, 255), 1), (INK, 20)], ids=["white", "like the ink"])
def test_highlights_beside_a_line_of_text_are_not_masked_with_it(colour, from_frame):
    images = [written(screen(aperture("whole"), seed), (420, 40)) for seed in range(140)]
    for number, image in enumerate(images[from_frame - 1 :]):
        for x in range(number % 19, 415, 19):
            cv2.circle(image, (x, 34), 1, colour, cv2.FILLED)
    mask, _ = found(images)
    assert mask[:, :370].all()
    assert not mask[28:41, 420:560].any()


def test_the_mask_of_large_letters_does_not_spell_them():
    images = [screen(aperture("whole"), seed) for seed in range(140)]
    for image in images:
        cv2.polylines(image, [np.array([(200, 100), (200, 160), (250, 160), (250, 100)])], False, INK, 3)
    mask, _ = found(images)
    assert not mask[100:160, 200:250].any()


def test_dark_and_glaring_frames_change_nothing():
    field = aperture("octagon")
    half_lit, glare = screen(field & (np.arange(WIDTH) > 400)), screen(field) | 255 * field[..., None].astype(np.uint8)
    images = [screen(field), half_lit, screen(field) * 0, glare, screen(field, 1) // 8] * 15
    images = [cv2.rectangle(written(image.copy()), (20, 280), (170, 390), INK, cv2.FILLED) for image in images]
    first, *others = cut(images)
    assert all(each.mask is first.mask and each.placement == first.placement for each in others)


@pytest.mark.parametrize("opening", [0, 255, "title"])
def test_no_text_leaks_after_a_black_a_white_or_a_full_opening(opening):
    field = aperture("circle")
    first = screen(aperture("whole")) if opening == "title" else np.full((HEIGHT, WIDTH, 3), opening, np.uint8)
    mask, pictures = found([written(first) if opening == 0 else first] * 40 + [written(screen(field))])
    assert_matches(mask, field)
    assert not any(map(shows_ink, pictures))


def test_a_still_gives_the_same_picture_whatever_came_before():
    stills = [screen(aperture("circle", (200, 190), 150)), screen(aperture("octagon"))]
    after, alone = cut(stills, consecutive=False)[1], cut(stills[1:])[0]
    assert np.array_equal(after.rgb, alone.rgb)
    assert after.placement == alone.placement


def test_a_change_of_size_is_followed_at_once():
    image = screen(aperture("octagon"))
    picture = cut([image] * 5 + [cv2.resize(image, None, fx=3, fy=3)])[-1]
    assert picture.placement.from_frame((3 * 420, 3 * 200)) == pytest.approx((SIDE / 2, SIDE / 2), abs=4)


def test_any_image_gives_a_well_formed_picture():
    chance = np.random.default_rng(0)
    for _ in range(150):
        size = chance.choice([1, 2, 3, 7, 30, 200, 900], 2).tolist()
        blocks = chance.integers(0, 256, (*chance.integers(1, 9, 2), 3), np.uint8)
        blocks *= chance.random((*blocks.shape[:2], 1)) < chance.random()
        for picture in cut(
            [cv2.resize(each, size, interpolation=cv2.INTER_NEAREST) for each in (blocks, blocks[::-1])]
        ):
            assert picture.rgb.shape == (SIDE, SIDE, 3)
            assert picture.mask.any()
