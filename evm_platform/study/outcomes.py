"""Sets what a method did on a case against the truth."""

from dataclasses import dataclass

from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import DEFAULT_FPS
from evm_platform.examination.frames import Moment
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.study.arms import Variant
from evm_platform.study.cache import Cache
from evm_platform.study.cases import Case
from evm_platform.study.learning import Learnt
from evm_platform.study.measures import Observations, Stranger, Verdict
from evm_platform.study.plan import Failure, Failures, baseline_key
from evm_platform.study.scoring import score_markers, score_scenes, visit_delays
from evm_platform.study.searching import Searched, search_key


@dataclass(frozen=True)
class Outcome:
    observations: Observations
    """After a failure, that of a method that saw nothing."""
    failure: Failure | None
    stranger_failure: Failure | None


def outcome_of(
    variant: Variant, case: Case, strangers: list[Case], cache: Cache, failures: Failures, *, direct: bool = False
) -> Outcome:
    learnt_key, baseline = baseline_key(variant, case), baseline_key(variant, case, direct=direct)

    def failure_in(video: Case) -> Failure | None:
        return failures.get(learnt_key) or (failures.get(search_key(baseline, video)) if video.surveillance else None)

    def searched(video: Case) -> Searched | None:
        if not video.surveillance or failure_in(video):
            return None
        return cache.load(search_key(baseline, video), Searched)

    own = searched(case)
    frames = own.results() if own else _saw_nothing(case)
    if own:
        _check_frames(case, "surveillance", _labelled(case), own.frames)
    said = [True] * max(case.diagnostic_quality, default=0)
    if learnt_key not in failures:
        said = cache.load(learnt_key, Learnt).informative
        _check_frames(case, "diagnostic", list(case.diagnostic_quality), len(said))

    truth, labels = case.truth or {}, case.surveillance_quality
    judged = [] if case.truth is None else frames
    labelled = [each for each in frames if each.moment.number in labels]
    observations = Observations(
        markers=score_markers(truth, judged),
        scenes=score_scenes(truth, judged),
        delays=visit_delays(truth, judged),
        quality=[Verdict(labels[each.moment.number], each.informative) for each in labelled],
        indexed_quality=[Verdict(true, said[frame - 1]) for frame, true in case.diagnostic_quality.items()],
        strangers=[_alarms(found) for other in strangers if (found := searched(other))],
        seconds_a_frame=[own.seconds_a_frame] if own and own.seconds_a_frame is not None else [],
    )
    stranger_failures = (failure for other in strangers if (failure := failure_in(other)))
    return Outcome(observations, failure_in(case), next(stranger_failures, None))


def _labelled(case: Case) -> list[int]:
    return [*(frame for frame, _ in case.truth or ()), *(case.labelled_frames or ()), *case.surveillance_quality]


def _saw_nothing(case: Case) -> list[FrameResult]:
    numbers = sorted(filter(case.scores, set(_labelled(case))))
    return [FrameResult(Moment(number, number / DEFAULT_FPS), True, None, ()) for number in numbers]


def _check_frames(case: Case, role: str, labelled: list[int], count: int) -> None:
    if max(labelled, default=0) > count:
        raise EvmError(
            f"The truth or labels of {case.name} name frame {max(labelled)} of its {role}, which has {count} frames. "
            "Correct them and run the study again; the work so far is kept."
        )


def _alarms(searched: Searched) -> Stranger:
    sightings = [sighting for frame in searched.results() for sighting in frame.sightings]
    minutes = searched.minutes * len(searched.scored) / searched.frames
    return Stranger(minutes, len(sightings), markers=sum(each.point is not None for each in sightings))
