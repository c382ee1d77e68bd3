"""One small base class for each kind of component, but for those in `matchers`. Each docstring is a contract."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol

import numpy as np

from evm_platform.base.arrays import Descriptions
from evm_platform.examination.picture import Picture
from evm_platform.registry.plugin import Plugin
from evm_platform.stages.fitted import Fitted
from evm_platform.stages.guidance import Guidance, Route
from evm_platform.stages.sightings import Candidate, Sighting, View
from evm_platform.stages.space import Space, State


class Judge(Plugin):
    """Says how clearly a picture shows tissue."""

    kind = "judge"
    informative_from: ClassVar[float] = 0.5

    @abstractmethod
    def clarity(self, picture: Picture) -> float:
        """From 0 to 1. Below 0.5 the picture is uninformative; of two pictures, the clearer scores higher."""

    def start(self) -> Callable[[Picture], float]:
        """A function like `clarity` that is called for each frame of one examination, and so can compare with them."""
        return lambda picture: picture.clarity(self)

    def checked_answer(self, picture: Picture) -> float:
        """`clarity`, checked."""
        return self.checked_clarity(self.clarity(picture))

    def checked_clarity(self, clarity: float) -> float:
        if not (isinstance(clarity, int | float | np.number) and 0 <= clarity <= 1):
            raise self.fault(f"must return a number from 0 to 1, not {clarity!r}.")
        return float(clarity)


class Kernel(Plugin):
    """A similarity measure."""

    kind = "kernel"
    larger_is_closer: ClassVar[bool] = True
    """True for a similarity, False for a distance."""
    vectors: ClassVar[bool] = True
    """Descriptions are one-dimensional and all of one length, which linear learners need."""
    symmetric: ClassVar[bool] = True
    """compare(a, b) is the transpose of compare(b, a)."""
    revision: ClassVar[int] = 1
    """Raise it whenever `describe` changes. A baseline with another revision is described again when it is opened."""

    @abstractmethod
    def describe(self, picture: Picture) -> np.ndarray:
        """A finite numeric array, also for a flat or black picture.

        With `vectors` its shape is (d,), with one d for all pictures. Otherwise only its first axis may vary in length.
        Any other answer stops the run with a `PluginError` that names this kernel.
        """

    @abstractmethod
    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        """The value for every pair, as an array of shape (len(first), len(second)).

        Each side is descriptions along a first axis: (n, d) for vectors. Values are real, finite and within 1e18, or
        the run stops with a `PluginError`.
        """

    def checked_answer(self, picture: Picture) -> np.ndarray:
        """`describe`, checked."""
        description = self.describe(picture)
        if not isinstance(description, np.ndarray) or description.dtype.kind not in "biuf" or not description.ndim:
            raise self.fault("must return a numeric NumPy array from describe().")
        if self.vectors and description.ndim != 1:
            raise self.fault("declares vectors, so describe() must return one dimension: call .ravel().")
        if description.dtype.kind == "f" and not np.isfinite(description).all():
            raise self.fault(f"described frame {picture.moment.number} with values that are not finite.")
        return description


Features = dict[str, np.ndarray]
"""What a fitted kernel takes from one picture before anything is fitted: named numeric arrays."""


class FittedKernel(Kernel, Fitted):
    """A kernel that first learns, such as a vocabulary, from an atlas's pictures or a baseline's key frames.

    `compare` gets what `encode` gives. In an atlas it is given whole mosaics, where a plain kernel is given one field
    at a time. In a baseline it serves as `recognition.kernel`.
    """

    @abstractmethod
    def extract(self, picture: Picture) -> Features:
        """Finite features of a picture of any size, also of a flat or black one."""

    @abstractmethod
    def fit(self, features: Sequence[Features]) -> State:
        """What `encode` needs, learnt from one or more pictures. The atlas or the baseline keeps it."""

    @abstractmethod
    def encode(self, state: State, features: Features) -> np.ndarray:
        """The picture's description."""

    def describe(self, picture: Picture) -> np.ndarray:
        if self._learnt is None:
            raise self.fault("must first be fitted, so it serves only an atlas, or as recognition.kernel.")
        return self.encode(self._learnt, self.extract(picture))


class Learner(Plugin):
    """Embeds frames in a space of few dimensions."""

    kind = "learner"
    needs_vectors: ClassVar[bool] = False
    """True for a learner that reads the descriptions themselves, not just the distances between them."""

    @abstractmethod
    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        """A row of coordinates for each of at least four references, and the state that `place` needs.

        The coordinates have the shape (len(space), k) and are finite, or the run stops with a `PluginError`.
        `frames`, of shape (len(space),), holds their frame numbers in ascending order.
        """

    @abstractmethod
    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        """Coordinates of shape (len(queries), k), with the k of `fit`. `space` is the one that was fitted."""


class Clusterer(Plugin):
    """Groups embedded points."""

    kind = "clusterer"

    @abstractmethod
    def label(self, points: np.ndarray) -> np.ndarray:
        """From points of shape (n, k), whole numbers of shape (n,). Equal numbers make a cluster.

        There may be few rows, or identical ones.
        """


class Classifier(Plugin):
    """Says which references a new frame may show."""

    kind = "classifier"

    def fit(self, space: Space, frames: np.ndarray) -> State:
        """Whatever `classify` needs to know about one or more references, whose frame numbers are `frames`."""
        return {}

    @abstractmethod
    def classify(self, state: State, space: Space, query: np.ndarray) -> list[Candidate]:
        """Candidates for one description, best first. An empty list means none.

        Each has an index below len(space) and a score from 0 to 1, or the run stops with a `PluginError`.
        """


Locating = Callable[[Picture, Sequence[View]], list[Sighting]]
"""A function like `Locator.locate`."""


class Locator(Plugin):
    """Carries sites from their views into a new picture."""

    kind = "locator"
    revision: ClassVar[int] = 1
    """Raise it whenever `fit` changes. A baseline with another revision is fitted again when it is opened."""

    @abstractmethod
    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        """At most one sighting of each site that is in the views, which come likeliest first.

        Points and radii are in the picture's pixels. Leave out a site that cannot be confirmed, or give it as a
        hunch: a wrong marker is worse than none. A site given twice, a confidence outside 0 to 1 or a point that is
        not finite stops the run with a `PluginError`. A point outside the field is dropped.
        """

    def fit(self, views: Sequence[View], places: Sequence[Picture]) -> State:
        """Named arrays for the baseline to keep, learnt whenever its sites change.

        `views` are all that hold sites, unturned. `places` are all informative key frames, in order.
        """
        return {}

    def start(self, state: State, views: Sequence[View]) -> Locating:
        """What stands in for `locate` once `fit` has made `state` of these views. It may give any of their sites."""
        return self.locate


Look = Callable[[], list[Sighting]]
"""Runs the classifier and the locator on the current picture. It is the costly step."""


class Tracking(Protocol):
    def __call__(self, picture: Picture, informative: bool, look: Look) -> list[Sighting]:
        """The sightings in the next picture. Decide by frames and their times, never by the clock.

        Points and radii are in the picture's pixels, and `picture.moment.time` is in seconds. `look` may be called
        in an uninformative picture too.
        """


class Tracker(Plugin):
    """Carries sightings from frame to frame, and decides when to look again."""

    kind = "tracker"
    weighs_hunches: ClassVar[bool] = False
    """True for a tracker whose `look` is to give hunches too."""

    @abstractmethod
    def start(self) -> Tracking:
        """A function that is called for each frame of one unbroken run of frames."""


class Guiding(Protocol):
    def __call__(self, picture: Picture, informative: bool, looked: bool, markers: Sequence[Sighting]) -> Guidance:
        """Where the scope is in the next picture, and a cue for each site of which it is sure.

        `looked` says that the tracker has looked at this picture, so its descriptions cost nothing more. `markers`
        are the sightings that are shown; the host leaves out their sites' cues. Never decide by the clock.
        """


class Guide(Plugin):
    """Puts the earlier examination's places in their order along the lumen, and leads the scope to each site."""

    kind = "guide"
    revision: ClassVar[int] = 1
    """Raise it whenever `fit` or `route` changes. A baseline with another revision is fitted again when opened."""

    @abstractmethod
    def fit(self, places: Sequence[Picture]) -> State:
        """Named arrays for the baseline to keep. `places` are all informative key frames, in order; perhaps none.

        A place is decoded each time that it is taken from the sequence, so keep only those that you need.
        """

    @abstractmethod
    def route(self, state: State, views: Sequence[View], places: Sequence[Picture]) -> Route | None:
        """The route with the views' sites on it, or None if there is no order to follow.

        It is asked whenever the sites change. Marking may have added places since `fit`, so go by frame numbers.
        """

    @abstractmethod
    def start(self, state: State, route: Route, views: Sequence[View], places: Sequence[Picture]) -> Guiding:
        """A function that is called for each frame of video in one examination. A wrong cue is worse than none."""
