"""Gives linked key frames one depth and one turn each. Insertion and withdrawal meet where they show the same wall."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evm_plugins._route.links import Link
from evm_plugins._route.tuning import Joining

ROUNDS = 6
ANCHORING = 1e-6


class Layout(NamedTuple):
    members: np.ndarray
    """The walls that lie on the route."""
    depths: np.ndarray
    turns: np.ndarray


def lay_out(links: Sequence[Link], times: np.ndarray, confirmed: Callable[[Link], bool], tuning: Joining) -> Layout:
    """The longest stretch that the links hold together."""
    stretches, places = _joined(links, times, confirmed, tuning)
    links = [*links, *_bridge(stretches, places, times, tuning)]
    longest = max(np.unique(stretches), key=lambda stretch: np.ptp(places[stretches == stretch, 0]))
    within = [link for link in links if stretches[link.first] == stretches[link.second] == longest]
    members = np.flatnonzero(stretches == longest)
    depths, turns = (_relaxed(places, within, tuning) if within else places)[members].T
    return Layout(members, depths - depths.min(), turns)


def _joined(
    links: Sequence[Link], times: np.ndarray, confirmed: Callable[[Link], bool], tuning: Joining
) -> tuple[np.ndarray, np.ndarray]:
    """Each wall's stretch, and its depth and turn there. One wrong link would misplace a whole stretch."""

    def at_once(link: Link) -> bool:
        return times[link.second] - times[link.first] <= tuning.moment and link.score >= tuning.strong_score

    stretches, places = np.arange(len(times)), np.zeros((len(times), 2))
    attempts = Counter[frozenset[int]]()
    for link in sorted(links, key=lambda link: (not at_once(link), -link.score)):
        kept, moved = stretches[link.first], stretches[link.second]
        if kept == moved:
            continue
        if not at_once(link):
            attempts[pair := frozenset((kept, moved))] += 1
            if attempts[pair] > tuning.attempts or not confirmed(link):
                continue
        _join(stretches, places, link)
    return stretches, places


def _join(stretches: np.ndarray, places: np.ndarray, link: Link) -> None:
    moved = stretches == stretches[link.second]
    places[moved] += places[link.first] + (link.deeper, link.turn) - places[link.second]
    stretches[moved] = stretches[link.first]


def _bridge(stretches: np.ndarray, places: np.ndarray, times: np.ndarray, tuning: Joining) -> list[Link]:
    """Joins two long stretches where the scope left one by its end, and soon entered the other by the opposite end."""

    def depths(wall: int) -> np.ndarray:
        return places[stretches == stretches[wall], 0]

    def end(wall: int) -> int:
        """1 at the deep end of its stretch, -1 at the shallow end, and 0 between."""
        above, below = places[wall, 0] - depths(wall).min(), depths(wall).max() - places[wall, 0]
        return int(below <= tuning.end) - int(above <= tuning.end)

    bridges = []
    for last, first in pairwise([wall for wall in range(len(times)) if np.ptp(depths(wall)) >= tuning.shortest_part]):
        seconds = times[first] - times[last]
        if stretches[last] != stretches[first] and seconds <= tuning.bridge and end(last) * end(first) == -1:
            distance = min(tuning.hidden_speed * seconds, tuning.hidden_length)
            bridges.append(Link(last, first, end(last) * distance, 0, tuning.least_score))
            _join(stretches, places, bridges[-1])
    return bridges


def _relaxed(places: np.ndarray, links: Sequence[Link], tuning: Joining) -> np.ndarray:
    """Least squares over all links, with next to no weight for those that disagree with the rest."""
    # Only indexing comes here, and a run should not wait for these.
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    table = np.array(links)
    unit = sparse.eye_array(len(places), format="csr")
    differences = unit[table[:, 1].astype(int)] - unit[table[:, 0].astype(int)]
    for _ in range(ROUNDS):
        errors = table[:, 2:4] - differences @ places
        errors[:, 1] = wrapped(errors[:, 1])
        weights = table[:, 4] ** 2 / (1 + (errors**2).sum(axis=1) / tuning.tolerance**2) ** 2
        weighted = differences.T @ sparse.diags_array(weights)
        places = places + spsolve((weighted @ differences + ANCHORING * unit).tocsc(), weighted @ errors)
    return places


def wrapped(angles: np.ndarray) -> np.ndarray:
    """From -pi to pi."""
    return (angles + np.pi) % (2 * np.pi) - np.pi
