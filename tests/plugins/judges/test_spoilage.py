"""The judge, on the phantom's labelled frames and on frames spoilt by hand."""

import cv2
import numpy as np
import pytest

from evm_adapters.phantom import Phantom
from evm_platform.sdk import Picture
from evm_plugins.judges.spoilage import Spoilage
from tests.pictures import field_of, tissue


def clarity(image, mask=None):
    return Picture.from_array(image, mask).clarity(Spoilage())


def noisy(image, level):
    return np.clip(image + np.random.default_rng(0).normal(0, level, (*image.shape[:2], 1)), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(("size", "light"), [((384, 288), "narrow"), ((960, 720), "white")])
def test_it_agrees_with_the_phantoms_labels(size, light):
    film = Phantom(seed=3, frames=120, sites=1, probes=1, spoilt=0.5, size=size, light=light).diagnostic
    tried = range(0, len(film), 5)
    assert len({film.labels[index] for index in tried}) == 6
    for index in tried:
        clear = field_of(film[index]).clarity(Spoilage()) >= 0.5
        assert clear == (film.labels[index] == "informative"), (index, film.labels[index])


def test_sharper_scores_higher():
    scores = [clarity(cv2.GaussianBlur(tissue().rgb, (0, 0), blur), tissue().mask) for blur in (0.3, 1, 1.5, 2, 3)]
    assert scores == sorted(scores, reverse=True)
    assert scores[2] > 0.5


def test_a_dim_or_noisy_view_of_tissue_is_informative():
    assert clarity(tissue().rgb // 2, tissue().mask) > 0.5
    assert clarity(noisy(tissue().rgb, 10), tissue().mask) > 0.5


def test_neither_noise_nor_a_caption_passes_for_detail():
    wall = np.full((448, 448, 3), (190, 90, 60), np.uint8)
    assert clarity(noisy(wall, 4)) < 0.5
    assert clarity(cv2.putText(wall, "TEST CLINIC", (250, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 120, 0), 2)) < 0.5


@pytest.mark.parametrize("shape", [(448, 448), (1, 1), (3, 900)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_picture_of_any_size_is_uninformative(shape, level):
    assert clarity(np.full(shape, level, np.uint8)) < 0.5


def test_a_picture_without_a_field_is_uninformative():
    assert clarity(tissue().rgb, np.zeros_like(tissue().mask)) == 0


def test_softness_is_judged_against_the_examinations_own_frames():
    soft = next(
        picture
        for blur in np.arange(1, 8, 0.25)
        if (picture := Picture.from_array(cv2.GaussianBlur(tissue().rgb, (0, 0), blur), tissue().mask))
        if picture.clarity(Spoilage()) < 0.45
    )
    all_soft, mostly_sharp = Spoilage().start(), Spoilage().start()
    assert min(all_soft(soft) for _ in range(5)) > 0.5
    assert min(mostly_sharp(tissue()) for _ in range(5)) > 0.5 > mostly_sharp(soft)


def test_colours_that_are_smeared_apart_spoil_a_frame():
    red, green, blue = cv2.split(tissue().rgb)
    assert clarity(cv2.merge([np.roll(red, 25, axis=1), green, np.roll(blue, -25, axis=1)]), tissue().mask) < 0.5
