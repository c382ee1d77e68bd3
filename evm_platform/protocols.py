"""One small base class for each kind of component. Each docstring is a contract."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from evm_platform.models import ModelFile
from evm_platform.picture import Picture
from evm_platform.plugin import Plugin
from evm_platform.regions import Matches, Regions
from evm_platform.sightings import Candidate, Sighting, View
from evm_platform.space import Descriptions, Space, State

if TYPE_CHECKING:
    from evm_platform.examination import Clip
    from evm_platform.results import Run


class Source(Plugin):
    """Opens one kind of path or URL."""

    kind = "source"
    priority: ClassVar[int] = 0
    """Where several sources claim a location, the highest opens it."""

    @abstractmethod
    def claims(self, location: str) -> bool:
        """Whether this source can open the location. Be quick: every source is asked."""

    @abstractmethod
    def open(self, location: str, open_other: Callable[[str], "list[Clip]"]) -> "list[Clip]":
        """The clips there, in order. `open_other` opens a part, such as a file of a folder, through any source."""


class Judge(Plugin):
    """Says how clearly a picture shows tissue."""

    kind = "judge"
    informative_from: ClassVar[float] = 0.5

    @abstractmethod
    def clarity(self, picture: Picture) -> float:
        """From 0 to 1. Below 0.5 the picture is uninformative; of two pictures, the clearer scores higher."""


class Kernel(Plugin):
    """A similarity measure."""

    kind = "kernel"
    larger_is_closer: ClassVar[bool] = True
    """True for a similarity, False for a distance."""
    vectors: ClassVar[bool] = True
    """Descriptions are one-dimensional and all of one length, which linear learners need."""
    symmetric: ClassVar[bool] = True
    """compare(a, b) is the transpose of compare(b, a)."""
    models: ClassVar[tuple[ModelFile, ...]] = ()
    """The weights that it needs, for `evm models fetch`."""

    @abstractmethod
    def describe(self, picture: Picture) -> np.ndarray:
        """A finite numeric array, also for a flat or black picture. Only its first axis may vary in length."""

    @abstractmethod
    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        """The value for every pair: an array of len(first) x len(second)."""


class Learner(Plugin):
    """Embeds frames in a space of few dimensions."""

    kind = "learner"
    needs_vectors: ClassVar[bool] = False
    """True for a learner that reads the descriptions themselves, not just the distances between them."""

    @abstractmethod
    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        """A row of coordinates for each of at least four references, and the state that `place` needs.

        `frames` holds their frame numbers, in ascending order.
        """

    @abstractmethod
    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        """Coordinates for new descriptions. `space` is the one that was fitted."""


class Clusterer(Plugin):
    """Groups embedded points."""

    kind = "clusterer"

    @abstractmethod
    def label(self, points: np.ndarray) -> np.ndarray:
        """A whole number for each row; equal numbers make a cluster. There may be few rows, or identical ones."""


class Classifier(Plugin):
    """Says which references a new frame may show."""

    kind = "classifier"

    def fit(self, space: Space, frames: np.ndarray) -> State:
        """Whatever `classify` needs to know about one or more references, whose frame numbers are `frames`."""
        return {}

    @abstractmethod
    def classify(self, state: State, space: Space, query: np.ndarray) -> list[Candidate]:
        """Candidates for one description, best first. An empty list means none."""


class Detector(Plugin):
    """Finds and describes regions."""

    kind = "detector"

    @abstractmethod
    def detect(self, picture: Picture) -> Regions:
        """Regions on tissue; there may be none."""


class Matcher(Plugin):
    """Pairs the regions of two pictures."""

    kind = "matcher"

    @abstractmethod
    def match(self, first: Regions, second: Regions) -> Matches:
        """The pairs that it accepts. Either side may be empty."""


class Locator(Plugin):
    """Carries sites from their views into a new picture."""

    kind = "locator"
    uses_rivals: ClassVar[bool] = True
    """False for a locator that ignores the views without sites."""

    @abstractmethod
    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        """At most one sighting of each site that is in the views, which come likeliest first.

        Leave out a site that cannot be confirmed: a wrong marker is worse than none.
        """


Look = Callable[[], list[Sighting]]
"""Runs the classifier and the locator on the current picture. It is the costly step."""


class Tracking(Protocol):
    def __call__(self, picture: Picture, informative: bool, look: Look) -> list[Sighting]:
        """The sightings in the next picture. Decide by frames and their times, never by the clock."""


class Tracker(Plugin):
    """Carries sightings from frame to frame, and decides when to look again."""

    kind = "tracker"

    @abstractmethod
    def start(self) -> Tracking:
        """A function that is called for each frame of one unbroken run of frames."""


class Reporter(Plugin):
    """Writes a run's results."""

    kind = "reporter"

    @abstractmethod
    def write(self, run: "Run", folder: Path) -> None:
        """Write files into the folder, which is moved into place once every reporter has finished."""
