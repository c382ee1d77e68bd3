"""Global alignment: the poses that agree best with every overlap, not just those of consecutive frames."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from evm_plugins.mosaickers._registration import angle_of
from evm_plugins.mosaickers._stretch import Stretch

OVERLAP_WITHIN = 0.45
"""Key frames whose centres lie within this share of the field are compared."""
MOST_DRIFT = 0.2
"""A fit further than this from where the chain puts it is a chance likeness."""
EXTRA_LINKS = 3
TOLERANCE = 0.01
"""A link that disagrees with the rest by more than this share of the field loses weight."""
ROUNDS = 6


@dataclass(frozen=True)
class Link:
    fixed: int
    moving: int
    pose: np.ndarray


def aligned_poses(stretch: Stretch) -> np.ndarray:
    """Key frames x 3 x 3, by Gauss-Newton steps with Cauchy's weights. Points are complex numbers here."""
    links = list(_links(stretch))
    if not links:
        return np.array(stretch.poses)
    width, centre = stretch.registration.width, complex(*stretch.registration.centre[:2])
    # Each link asks that four points round the middle of its overlap coincide.
    ends = np.repeat([(link.fixed, link.moving) for link in links], 4, axis=0)
    points = np.concatenate([_shared_points(link.pose, centre, width) for link in links])
    angles = np.array([angle_of(pose) for pose in stretch.poses])
    shifts = np.array([complex(*pose[:2, 2]) for pose in stretch.poses])
    signs = np.array([1, -1])
    rows = np.repeat(np.arange(len(ends)), 6)
    columns = (3 * ends[..., None] + np.arange(3)).ravel()
    for step in range(ROUNDS):
        turned = np.exp(1j * angles[ends]) * points
        gaps = (turned + shifts[ends]) @ signs
        # At first all the drift lies in the links that close loops, so they must not be doubted yet.
        weights = 1 / np.hypot(1, np.abs(gaps) / (TOLERANCE * width)) if step else np.ones(len(gaps))
        slopes = np.stack(np.broadcast_arrays(1j * turned, 1, 1j), axis=2) * (weights[:, None] * signs)[..., None]
        jacobian = sparse.csc_array((slopes.ravel(), (rows, columns)))[:, 3:]  # The first frame stays put.
        adjoint = jacobian.conj().T
        change = spsolve((adjoint @ jacobian).real.tocsc().copy(), -(adjoint @ (weights * gaps)).real).reshape(-1, 3)
        angles[1:] += change[:, 0]
        shifts[1:] += change[:, 1] + 1j * change[:, 2]
    return np.array(
        [
            [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
            for turn, shift in zip(np.exp(1j * angles), shifts, strict=True)
        ]
    )


def _links(stretch: Stretch) -> Iterator[Link]:
    registration, poses = stretch.registration, np.array(stretch.poses)
    centres = poses @ registration.centre
    for moving in range(1, len(poses)):
        expected = np.linalg.inv(poses[:moving]) @ poses[moving]
        yield Link(moving - 1, moving, expected[-1])
        apart = np.linalg.norm(centres[: moving - 1] - centres[moving], axis=1)
        near = np.flatnonzero(apart < OVERLAP_WITHIN * registration.width)
        for fixed in near[:: len(near) // (EXTRA_LINKS + 1) + 1]:
            details = stretch.keys[fixed].detail, stretch.keys[moving].detail
            fit = registration.register(*details, turn=angle_of(expected[fixed]))
            if fit and registration.travel(np.linalg.inv(expected[fixed]) @ fit.pose) < MOST_DRIFT:
                yield Link(fixed, moving, fit.pose)


def _shared_points(pose: np.ndarray, centre: complex, width: float) -> np.ndarray:
    """4 x 2: each point in the fixed frame, and in the moving one."""
    turn, shift = complex(*pose[:2, 0]), complex(*pose[:2, 2])
    in_fixed = (centre + turn * centre + shift) / 2 + width / 4 * 1j ** np.arange(4)
    return np.column_stack([in_fixed, (in_fixed - shift) / turn])
