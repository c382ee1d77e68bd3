"""A method: which plugin, with which parameters, fills each stage."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import Field, model_validator

from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.base.tables import read_toml
from evm_platform.registry.effects import require_effect
from evm_platform.registry.host import OWN_PACKAGE, Host, Registration
from evm_platform.registry.plugin import Configurable, Plugin, SettingError, configure
from evm_platform.stages.matchers import Matcher
from evm_platform.stages.origin import Key, Origin, Recipe, flat, nested
from evm_platform.stages.protocols import (
    Classifier,
    Clusterer,
    FittedKernel,
    Guide,
    Judge,
    Kernel,
    Learner,
    Locator,
    Tracker,
)
from evm_platform.stages.space import State

DEFAULT_METHOD = "default"

R = TypeVar("R", bound=Recipe)

Settings = Mapping[str, Any] | Iterable[str]
"""Changes to a recipe: {"segments.kernel": "ncc"}, or ["segments.kernel=ncc"] as typed after --set."""


class Clustering(Configurable):
    kernel: Kernel = Field(description="Compares frames.")
    learner: Learner = Field(description="Embeds them.")
    clusterer: Clusterer = Field(description="Groups the embedded frames.")
    fit_frames: int = Field(default=2000, ge=4, le=10000, description="Fit on this many frames, and place the rest.")


class Quality(Clustering):
    judge: Judge = Field(description="Proposes which frames and clusters are uninformative.")
    decide: Literal["cluster", "frame"] = Field(
        default="cluster", description="Whether a frame shares its cluster's verdict, or gets its own from the judge."
    )
    accept: tuple[int, ...] = Field(default=(), description="Clusters that are informative, whatever was proposed.")
    reject: tuple[int, ...] = Field(default=(), description="Clusters that are uninformative, whatever was proposed.")

    @property
    def overruled(self) -> dict[int, bool]:
        """Whether each cluster that a user has decided on is informative."""
        return dict.fromkeys(self.accept, True) | dict.fromkeys(self.reject, False)


class KeyFrames(Configurable):
    spacing: float = Field(default=0.2, ge=0, le=60, description="Keep the clearest frame of this many seconds.")
    most: int = Field(default=2000, ge=10, le=10000, description="The spacing grows to keep within this number.")


class Recognition(Configurable):
    kernel: Kernel | None = Field(default=None, description="Compares frames; that of the segments if left out.")
    learner: Learner | None = Field(default=None, description="Embeds frames before they are classified.")
    classifier: Classifier = Field(description="Names the candidate references.")
    by: Literal["segment", "view"] = Field(
        default="segment",
        description="A frame shows the sites of its segment, as in the thesis; or only what the locator confirms.",
    )
    turns: int = Field(default=1, ge=1, le=24, description="Describe each view at this many angles round the circle.")
    shortlist: int = Field(default=24, ge=1, le=100, description="Show the locator at most this many views.")
    views_a_site: int = Field(default=100, ge=1, le=100, description="Of those, at most this many for any one site.")


class Views(Configurable):
    most: int = Field(default=8, ge=0, le=200, description="Key frames to keep for each site, beside its marks.")
    tries: int = Field(default=16, ge=0, le=2000, description="Key frames in which to look for each site.")
    confidence: float = Field(default=0.9, ge=0, le=1, description="How sure the locator must be of such a frame.")


class ModelUse(Record):
    name: str
    sha256: str


class PluginUse(Record):
    kind: str
    name: str
    package: str
    version: str
    models: list[ModelUse] = Field(default=[], description="The weights that it used.")


class Method(Recipe):
    quality: Quality
    segments: Clustering
    key_frames: KeyFrames = KeyFrames()
    recognition: Recognition
    views: Views = Views()
    locator: Locator
    tracker: Tracker
    guide: Guide | None = Field(default=None, description="Leads the scope to the sites; if left out, nothing does.")

    @property
    def recognition_kernel(self) -> Kernel:
        return self.recognition.kernel or self.segments.kernel

    @property
    def stored_kernels(self) -> dict[str, Kernel]:
        """The kernels whose descriptions of key frames a baseline keeps, by their place in the recipe."""
        parts = (pair for role, stage in self._fitted_stages.items() for pair in stage.parts(role))
        of_stages = {path: part for path, part in parts if isinstance(part, Kernel)}
        of_quality = {"quality.kernel": self.quality.kernel} if self.quality.overruled else {}
        return {"recognition.kernel": self.recognition_kernel} | of_stages | of_quality

    @property
    def revisions(self) -> dict[str, int]:
        """Of each plugin whose results a baseline keeps, by its place in the recipe."""
        stored: dict[str, Plugin] = {**self.stored_kernels, **self._fitted_stages}
        parts = (pair for role, plugin in stored.items() for pair in plugin.parts(role))
        return {path: part.revision for path, part in parts if isinstance(part, Kernel | Matcher | Locator | Guide)}

    @property
    def _fitted_stages(self) -> dict[str, Plugin]:
        return {"locator": self.locator, "guide": self.guide} if self.guide else {"locator": self.locator}

    def with_kernel_state(self, state: State) -> Self:
        """For a recognition kernel that is fitted: the same method, with what that has learnt."""
        assert isinstance(self.recognition.kernel, FittedKernel)
        recognition = self.recognition.model_copy(update={"kernel": self.recognition.kernel.with_state(state)})
        return self.model_copy(update={"recognition": recognition})

    def comparable_with(self, other: "Method") -> bool:
        """Whether the frames of two examinations, indexed by this method and the other, can be compared."""
        return self.recognition_kernel.recipe() == other.recognition_kernel.recipe()

    def idle(self) -> dict[str, str]:
        idle = {}
        if self.recognition.by == "segment":
            idle["recognition.classifier.candidates"] = "with recognition.by = segment, only the first counts"
        if self.views.tries and not self.views.most:
            idle["views.tries"] = "views.most is 0"
        if self.views.most and not self.views.tries:
            idle["views.most"] = "views.tries is 0"
        return idle

    @model_validator(mode="after")
    def _pairings_work(self) -> Self:
        for stage, kernel, learner in (
            ("quality", self.quality.kernel, self.quality.learner),
            ("segments", self.segments.kernel, self.segments.learner),
            ("recognition", self.recognition_kernel, self.recognition.learner),
        ):
            if learner and learner.needs_vectors and not kernel.vectors:
                raise SettingError(
                    f"The learner '{learner.recipe()['name']}' needs vectors, which the kernel "
                    f"'{kernel.recipe()['name']}' does not give. Add --set {stage}.learner=laplacian-eigenmaps.",
                    f"{stage}.learner",
                )
        for path, part in self.parts():
            if isinstance(part, FittedKernel) and path != "recognition.kernel":
                raise ValueError(
                    f"The kernel '{part.recipe()['name']}' must first be fitted, so it serves only an atlas, or as "
                    f"recognition.kernel. Choose another {path}."
                )
        if both := set(self.quality.accept) & set(self.quality.reject):
            raise ValueError(f"Quality cluster {min(both)} is both accepted and rejected.")
        return self


def plugins_of(recipe: Configurable) -> list[PluginUse]:
    used: dict[Registration, list[ModelUse]] = {}
    for _, part in recipe.parts():
        if isinstance(part, Plugin) and part.registration:
            models = [ModelUse(name=model.name, sha256=sha256) for model, sha256 in part.model_hashes.items()]
            used[part.registration] = list(dict.fromkeys(used.get(part.registration, []) + models))
    return [
        PluginUse(kind=each.kind, name=each.name, package=each.package, version=each.version, models=models)
        for each, models in used.items()
    ]


def load_method(host: Host, method: str | Path | Method = DEFAULT_METHOD, settings: Settings = ()) -> Method:
    """Build a method from its name or its TOML file. No frame is read, so mistakes show at once."""
    settings = _parsed(settings)
    draft = read_draft(host, method, settings)
    if "retrieval" in draft.tables:
        raise EvmError(f"'{draft.tables['name']}' is a method for `evm atlas`. `evm plugins list` shows the others.")
    built = draft.build(host, Method)
    require_effect(built, settings)
    return built


def for_another_examination(host: Host, method: Method) -> Method:
    """Without its overruled quality clusters, whose numbers hold in one examination only."""
    return load_method(host, from_origin(host, Method, method.origin), {"quality.accept": [], "quality.reject": []})


def from_origin(host: Host, model: type[R], origin: Origin) -> R:
    """The built-in method as it is now, with the settings."""
    tables = _overlay(_built_in_tables(host, origin.extends), origin.settings)
    return configure(host, model, tables).extending(origin.extends, flat(origin.settings))


def is_built_in(host: Host, name: str) -> bool:
    return any((each.name, each.package) == (name, OWN_PACKAGE) for each in host.registrations("method"))


class Draft(NamedTuple):
    """A recipe that has been read, and not yet checked."""

    tables: dict[str, Any]
    extends: str | None = None
    """The built-in method at the root of it."""
    chosen: frozenset[Key] = frozenset()
    """What a user's files and settings name."""

    def changed(self, tables: Mapping[str, Any]) -> "Draft":
        return Draft(_overlay(self.tables, tables), self.extends, self.chosen.union(flat(tables)))

    def build(self, host: Host, model: type[R]) -> R:
        built = configure(host, model, self.tables)
        values = flat(built.recipe())
        # Naming another plugin, and then the first again, resets parameters without naming them.
        built_in = flat(_built_in_tables(host, self.extends))
        reset = [key for key, value in built_in.items() if values.get(key, value) != value]
        return built.extending(self.extends, [*self.chosen, *reset])


def read_recipe(host: Host, method: str | Path | Configurable, settings: Settings = ()) -> dict[str, Any]:
    """A recipe's tables, laid over the recipe that it `extends` and under the settings."""
    return read_draft(host, method, settings).tables


def read_draft(host: Host, method: str | Path | Configurable, settings: Settings = ()) -> Draft:
    if isinstance(method, Recipe):
        draft = Draft(method.recipe(), method.origin.extends, frozenset(flat(method.origin.settings)))
    else:
        draft = Draft(method.recipe()) if isinstance(method, Configurable) else _read_file(host, method, ())
    # Shorter keys first, so that choosing a plugin does not discard the parameters set for it.
    for key, value in sorted(_parsed(settings).items(), key=lambda pair: pair[0].removesuffix(".name").count(".")):
        draft = draft.changed(nested({tuple(key.split(".")): value}))
    return draft


def _parsed(settings: Settings) -> Mapping[str, Any]:
    return settings if isinstance(settings, Mapping) else dict(map(parse_setting, settings))


def parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise EvmError(f"--set takes STAGE.KEY=VALUE, such as segments.kernel=ncc, not '{text}'.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _built_in_tables(host: Host, name: str | None) -> dict[str, Any]:
    return _read_file(host, name, ()).tables if name else {}


def _read_file(host: Host, method: str | Path, children: tuple[Path, ...]) -> Draft:
    if isinstance(method, Path) or method.lower().endswith(".toml"):
        path = (children[-1].parent if children else Path()) / method
        name, built_in = path.stem, False
    else:
        path = Path(str(host.find("method", method).component.target))
        name, built_in = method, is_built_in(host, method)
    if path.resolve() in children:
        raise EvmError(f"The method {path} extends itself.")
    tables = read_toml(path) | {"name": name}
    if "extends" in tables:
        parent = _read_file(host, str(tables.pop("extends")), (*children, path.resolve()))
        draft = parent.changed({"summary": f"A variant of {parent.tables['name']}"} | tables)
    else:
        draft = Draft(tables, None, frozenset(flat(tables)))
    return Draft(draft.tables, name) if built_in else draft


def _overlay(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**old, **{key: _merge(old.get(key), value) for key, value in new.items()}}
    return {key: value for key, value in merged.items() if value is not None}


def _merge(old: Any, new: Any) -> Any:
    """Naming another plugin drops the parameters of the one that it replaces. An empty value removes an entry."""
    table = {"name": old} if isinstance(old, str) else old if isinstance(old, Mapping) else {}
    if isinstance(new, Mapping):
        return _overlay(table if new.get("name", table.get("name")) == table.get("name") else {}, new)
    if new == "":
        return None
    return old if table and new == table.get("name") else new
