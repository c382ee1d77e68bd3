from dataclasses import replace

import pytest

from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.registry.plugin import create


@pytest.fixture
def written(host, tmp_path):
    """Runs one reporter, and gives the folder."""

    def write(name, run):
        create(host, Reporter, name).write(run, tmp_path)
        return tmp_path

    return write


@pytest.fixture
def rejected(run):
    """The run, after a reviewer has rejected every visit of its first site."""
    first, *others = run.result.sites
    assert first.visits
    visits = [visit.model_copy(update={"accepted": False}) for visit in first.visits]
    sites = [first.model_copy(update={"visits": visits}), *others]
    return replace(run, result=run.result.model_copy(update={"sites": sites}))
