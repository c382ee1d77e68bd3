"""A report that lacks a font is a listed problem until the font is there."""

import pytest

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.housekeeping import keep_house
from evm_adapters.hospital.workspace.listing import needing_attention
from evm_adapters.hospital.workstation.summaries import summaries
from tests.adapters.hospital.studies import settle
from tests.fonts import need_fonts, without_machine_fonts
from tests.pdfs import text_of

pytestmark = pytest.mark.slow
INSTITUTION = "内镜中心"


@pytest.fixture
def lacking(marked, studies):
    """Its report, of examination 2, was written on a machine without Chinese fonts."""
    workspace = Workspace(marked.configuration.model_copy(update={"institution": INSTITUTION}), marked.host)
    with without_machine_fonts():
        settle(workspace, *studies.later)
    return workspace


def test_the_problem_names_the_package_and_ends_with_a_new_draft_once_that_is_installed(lacking):
    with without_machine_fonts():
        stored = lacking.examinations.get(2)
        (problem,) = stored.problems
        assert "Install fonts-noto-cjk" in problem
        assert summaries(lacking, [stored])[0].problems == [problem]
        assert needing_attention(lacking) == {stored.patient}
        assert lacking.reports.current(2)

    need_fonts(INSTITUTION)
    assert not lacking.examinations.get(2).problems and not needing_attention(lacking)
    keep_house(lacking)
    assert lacking.reports.current(2) is None
    settle(lacking)
    assert INSTITUTION in text_of((lacking.reports.current(2).folder / "report.pdf").read_bytes())


def test_the_problem_is_logged_and_can_be_dismissed(lacking, caplog):
    assert any("fonts-noto-cjk" in each.message for each in caplog.get_records("setup"))
    with without_machine_fonts():
        assert lacking.examinations.get(2).problems
        lacking.examinations.dismiss(2, "tester")
        assert not lacking.examinations.get(2).problems
