import pytest

from evm_platform import Host
from evm_platform.checks import assert_conforms

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "name"), [(each.kind, each.name) for each in Host.installed(allowed=[]).registrations()]
)
def test_every_built_in_keeps_its_protocol(kind, name, host):
    assert_conforms(name, kind, host=host)


def test_the_video_source_reads_as_it_should(case, host):
    assert_conforms("video", "source", sample=case / "diagnostic.mp4", host=host)
