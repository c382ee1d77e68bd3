"""What a sighting rests on, and what readers are told of it."""

from enum import StrEnum
from typing import NamedTuple


class Basis(StrEnum):
    """The fine pattern at the site, the shape and appearance of its tissue, or only the tissue around it."""

    PATTERN = "pattern"
    LOOK = "look"
    SURROUNDINGS = "surroundings"

    @property
    def confirmed(self) -> bool:
        return self is Basis.PATTERN


class Words(NamedTuple):
    title: str
    meaning: str


WORDS = {
    Basis.PATTERN: Words("Seen", "The fine pattern of the tissue matches an earlier view."),
    Basis.LOOK: Words(
        "By look only",
        "The shape and appearance of the tissue match an earlier view, but no fine pattern confirms the site.",
    ),
    Basis.SURROUNDINGS: Words(
        "By surroundings only",
        "The place was worked out from the tissue around it. The site itself was not recognised, and may have changed.",
    ),
}
