"""What a study found."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from evm_platform.study.design import Design
from evm_platform.study.plan import Failure
from evm_platform.study.statistics import Estimate


class Value(NamedTuple):
    """One row of results.csv."""

    method: str
    patient: str
    case: str
    measure: str
    value: float | None
    status: Literal["ok", "failed", "undefined"]
    settings: str
    """What a sweep chose for this patient."""


class ProtocolValue(NamedTuple):
    """One row of protocols.csv."""

    protocol: Literal["clusters", "matchers", "two-run"]
    method: str
    """In the protocol "matchers", the matcher."""
    patient: str
    case: str
    measure: str
    at: float | str
    """The number of clusters, the precision, or the route: "direct" or "linked"."""
    value: float


@dataclass(frozen=True)
class Difference:
    """A method's primary measure less the reference's, patient by patient."""

    method: str
    estimate: Estimate
    p_value: float | None
    holm_p_value: float | None


@dataclass(frozen=True)
class Trouble:
    method: str
    case: str
    stage: str
    failure: Failure


@dataclass(frozen=True)
class Comparison:
    design: Design
    methods: list[str]
    """The first is the reference."""
    patients: dict[str, str]
    """Each case's patient."""
    values: list[Value]
    by_patient: dict[tuple[str, str], dict[str, float]]
    """For each method and measure, the value of each patient for whom it is defined."""
    summary: dict[tuple[str, str], Estimate]
    """For each method and measure, the mean over those patients."""
    differences: list[Difference]
    curves: dict[str, list[tuple[float, float]]]
    """Each method's marker precision and recall, over all cases together."""
    protocol_values: list[ProtocolValue]
    protocol_summary: dict[tuple[str, str, str, float | str], Estimate]
    """For each protocol, method, measure and `at`, the mean over patients."""
    troubles: list[Trouble]
    provenance: dict[str, Any]
