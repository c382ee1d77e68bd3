import cv2
import numpy as np
import pytest

from evm_adapters.phantom import crypts
from evm_platform.registry.plugin import create
from evm_platform.sdk import Micrograph, Moment, Mosaicker

CENTRE = np.array([(crypts.FIELD - 1) / 2] * 2 + [1])
MASK = crypts.still(0) > 0


def mosaics(host, frames, spec="rigid"):
    pictures = (Micrograph(frame, MASK, 1, Moment(number)) for number, frame in enumerate(frames, 1))
    return list(create(host, Mosaicker, spec).mosaics(pictures))


def no_contact(seed):
    return crypts.frame(np.full((300, 300), 60, np.float32), 150, 150, seed=seed)


@pytest.mark.parametrize(("seed", "regular", "arc"), [(0, True, 2 * np.pi), (1, False, 4.0)])
def test_known_motion_is_recovered_within_a_pixel(host, seed, regular, arc):
    frames, path = crypts.sweep(seed, 100, regular, arc=arc)
    (mosaic,) = mosaics(host, frames)
    centres = mosaic.poses @ CENTRE
    errors = (centres - centres[0]) - (path[:, :2] - path[0, :2])
    assert mosaic.frames == tuple(range(1, 101))
    assert np.sqrt((errors**2).sum(axis=1).mean()) < 1
    assert np.abs(np.arctan2(mosaic.poses[:, 1, 0], mosaic.poses[:, 0, 0]) - path[:, 2]).max() < 0.01


def test_a_loop_closes_although_every_step_is_biased(host):
    # Shear, as from scanning while moving, makes each step's fit turn a little too far.
    frames, _ = crypts.sweep(2, 60)
    sheared = [cv2.warpAffine(f, np.array([[1, s, -s * CENTRE[1]], [0, 1, 0]]), f.shape) for f, s in zip(
        frames, 0.06 * np.sin(np.linspace(0, 6 * np.pi, 60)), strict=True)]  # fmt: skip
    (mosaic,) = mosaics(host, sheared)
    first, last = mosaic.poses[[0, -1]] @ CENTRE
    assert np.linalg.norm(first - last) < 1.5


def test_a_cut_or_lost_contact_starts_a_new_mosaic(host):
    first, second, third = (crypts.sweep(seed, 8, arc=0.5)[0] for seed in (3, 4, 5))
    found = mosaics(host, [*first, *second, *map(no_contact, range(5)), *third])
    assert [(each.frames[0], each.frames[-1]) for each in found] == [(1, 8), (9, 16), (22, 29)]


def test_one_spoilt_frame_is_left_out_and_bridged(host):
    frames = crypts.sweep(6, 10, arc=0.6)[0]
    frames[4] = np.zeros_like(frames[4])
    (mosaic,) = mosaics(host, frames)
    assert mosaic.frames == (1, 2, 3, 4, 6, 7, 8, 9, 10)


def test_unrelated_regular_crypts_are_never_joined(host):
    assert mosaics(host, map(crypts.still, range(80)), {"name": "rigid", "least_frames": 2}) == []


def test_a_slow_dissolve_does_not_join_two_tissues(host):
    one, other = crypts.still(7), crypts.still(8)
    found = mosaics(host, [cv2.addWeighted(one, 1 - share, other, share, 0) for share in np.linspace(0, 1, 30)])
    assert found
    assert not any({1, 30} <= set(each.frames) for each in found)


def test_bending_makes_a_mosaic_of_dragged_tissue_sharper(host):
    tissue = crypts.tissue(9, False, 500)
    rows, columns = np.indices(tissue.shape, np.float32)
    frames = []
    for step in range(16):
        drag = 3 * np.sin(rows / 35 + 2.4 * step), 3 * np.cos(columns / 35 + 1.7 * step)
        frames.append(crypts.frame(cv2.remap(tissue, columns + drag[0], rows + drag[1], 1), 160 + 10 * step, 250))

    def sharpness(name):
        (mosaic,) = mosaics(host, frames, name)
        inner = cv2.erode(mosaic.mask.view(np.uint8), np.ones((31, 31)), borderValue=0) > 0
        return cv2.Laplacian(cv2.GaussianBlur(mosaic.grey.astype(np.float32), (0, 0), 2), -1)[inner].std()

    assert sharpness("non-rigid") > 1.05 * sharpness("rigid")
