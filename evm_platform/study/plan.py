"""What every task of a study is given, and the keys under which it leaves its work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Examination
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.picture import Picture
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import Spec, blaming_plugins, create
from evm_platform.stages.matchers import Detector, Matcher
from evm_platform.stages.protocols import Judge, Kernel
from evm_platform.study.arms import Arms, Variant
from evm_platform.study.cache import Cache
from evm_platform.study.cases import Case, Video
from evm_platform.study.design import Design
from evm_platform.study.fingerprints import digest, fingerprint, outside_sources, reasons_not_to_reuse
from evm_platform.study.paths import mentions_path
from evm_platform.study.sharing import Shared


class Curve(NamedTuple):
    """A matcher of the curves with its detector, as recipes that hold in any working directory."""

    detector: Spec
    matcher: Spec
    fingerprint: str


@dataclass(frozen=True)
class Plan:
    design: Design
    variants: list[Variant]
    host: Host
    cache: Cache
    describers: dict[str, str]
    """The fingerprint of each kernel and judge, by its key."""
    matchers: dict[str, Curve]
    """By the matcher's name."""
    not_reused: list[str]
    """Why some of the work is computed again in every run."""

    @classmethod
    def of(cls, design: Design, arms: Arms, host: Host, cache: Cache) -> "Plan":
        """Fingerprints are taken here, once, so that every worker files its work under the same ones."""
        variants = list({variant.fingerprint: variant for each in arms.values() for variant in each}.values())
        parts = [part for variant in variants for _, part in variant.method.parts()]
        by_key = {part.key: part for part in parts if isinstance(part, Kernel | Judge)}
        matchers, used = {}, [*outside_sources(host), *(variant.method for variant in variants)]
        for name, spec in design.named_matchers.items():
            detector, matcher = create(host, Detector, design.detector), create(host, Matcher, spec, "matchers")
            both = digest(fingerprint(detector), fingerprint(matcher))
            matchers[name] = Curve(detector.recipe(), matcher.recipe(), both)
            used += [detector, matcher]
        describers = {key: fingerprint(part) for key, part in by_key.items()}
        not_reused = dict.fromkeys(reason for each in used for reason in reasons_not_to_reuse(each))
        return cls(design, variants, host, cache, describers, matchers, list(not_reused))

    def pictures(self, video: Video, examination: Examination) -> Iterator[tuple[Picture, Shared]]:
        """Each picture, with what is known of it so far. What the caller adds is cached."""
        cutter = FieldCutter()
        with self.cache.descriptions(video.content, self.describers) as descriptions:
            for frame in examination.frames():
                shared = descriptions.recall(frame.moment.number)
                yield cutter.cut(frame), shared
                descriptions.keep(frame.moment.number, shared)


def baseline_key(variant: Variant, case: Case, *, direct: bool = False) -> str:
    """A case with a first run has a linked baseline beside the direct one."""
    first_run = case.first_run.marked_content if case.first_run and not direct else None
    return digest(variant.fingerprint, case.diagnostic.marked_content, first_run)


@dataclass(frozen=True)
class Failure:
    reason: str
    """Fit to publish: it holds no path."""
    detail: str


class Failures(dict[str, Failure]):
    """By the key of the work that is missing. They are not cached, so the next run tries again."""

    @contextmanager
    def of_method(self, *keys: str) -> Iterator[None]:
        try:
            with blaming_plugins():
                yield
        except EvmError as error:
            reason = "It stopped with an error about a file." if mentions_path(str(error)) else str(error)
            self._add(keys, Failure(reason, str(error)))
        except Exception as error:
            self._add(keys, Failure(f"It stopped with a {type(error).__name__}.", repr(error)))

    @contextmanager
    def of_reading(self, keys: Iterable[str]) -> Iterator[None]:
        try:
            with blaming_plugins():
                yield
        except EvmError as error:
            self._add(keys, Failure("An examination could not be read.", str(error)))

    def _add(self, keys: Iterable[str], failure: Failure) -> None:
        for key in keys:
            self.setdefault(key, failure)
