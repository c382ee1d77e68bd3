from dataclasses import replace

import pytest

from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import CandidateFrame, NotSeen, Visit
from evm_platform.registry.plugin import create


@pytest.fixture
def written(host, tmp_path):
    """Runs one reporter, and gives the folder."""

    def write(name, run):
        create(host, Reporter, name).write(run, tmp_path)
        return tmp_path

    return write


def with_first_site(run, **changes):
    first, *others = run.result.sites
    return replace(run, result=run.result.model_copy(update={"sites": [first.model_copy(update=changes), *others]}))


@pytest.fixture
def visited(run):
    """Gives the run with one visit of its first site for each set of changes to the best one."""
    best = max(run.result.sites[0].visits, key=lambda visit: visit.merit)
    return lambda *changes: with_first_site(
        run, visits=[Visit.model_validate(best.model_dump() | each) for each in changes]
    )


@pytest.fixture
def missed(run):
    """The run, had its first site not been seen, with two candidate frames."""
    hunch = {"x": 250, "y": 150, "confidence": 0.2, "radius": None, "basis": "look", "view_frame": None}
    frames = [site.visits[0].best_frame for site in run.result.sites]
    likeliest = [CandidateFrame(frame=frame, time=(frame - 1) / 25, **hunch) for frame in frames]
    return with_first_site(run, visits=[], not_seen=NotSeen(reason="Too faint a likeness.", likeliest=likeliest))


@pytest.fixture
def rejected(run):
    """The run, after a reviewer has rejected every visit of its first site."""
    visits = run.result.sites[0].visits
    assert visits
    return with_first_site(run, visits=[visit.model_copy(update={"accepted": False}) for visit in visits])
