from contextlib import closing
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.hospital.workstation.server import create_app
from evm_adapters.hospital.workstation.signin import sessions
from evm_adapters.phantom import Phantom
from tests.adapters.hospital.studies import CLIP_FRAMES, Studies, settle
from tests.adapters.hospital.workstation.providers import SECRET, running_provider
from tests.adapters.hospital.workstation.rig import BROWSER, TOKEN, Endoscope
from tests.orthanc import loopback_only, orthanc

__all__ = ["loopback_only", "orthanc"]


@pytest.fixture(scope="module", autouse=True)
def one_browser_a_module():
    """While Playwright runs, no other event loop can start in this thread."""
    with closing(BROWSER):
        yield


@pytest.fixture(autouse=True)
def own_browser_on_another_network(request):
    """A browser stays on the network on which it started."""
    if "loopback_only" in request.fixturenames:
        BROWSER.close()
        request.addfinalizer(BROWSER.close)


@pytest.fixture(scope="session")
def easy_phantom():
    """These tests are about what reaches the screen and the PACS, not about hard cases."""
    return Phantom(seed=4, frames=100, sites=2, size=(400, 300), spoilt=0, change=0)


@pytest.fixture(scope="session")
def easy_studies(easy_phantom, tmp_path_factory):
    return Studies.write(easy_phantom, tmp_path_factory.mktemp("studies"))


@pytest.fixture
def endoscope(tmp_path):
    with closing(Endoscope(tmp_path / "endoscope")) as scope:
        yield scope


@pytest.fixture
def open_workspace(easy_studies, endoscope, tmp_path, host):
    def opened(pacs=None, method=easy_studies.method, **settings):
        configuration = Configuration(
            workspace=tmp_path / "workspace",
            method=str(method),
            pacs=pacs or {},
            node={"min_free_mb": 0, "quiet_seconds": 0},
            workstation={"feeds": {"Test scope": endoscope.location}} | settings,
        )
        return Workspace(configuration, host)

    return opened


@pytest.fixture
def workspace(open_workspace):
    return open_workspace(max_upload_mb=1)


@pytest.fixture
def client(workspace):
    """With no worker running, so that a test decides when jobs are done."""
    app = create_app(workspace, TOKEN)
    yield TestClient(app, "http://localhost/api", headers={"Authorization": f"Bearer {TOKEN}"})
    app.state.station.close()


@pytest.fixture
def earlier(workspace, easy_studies, easy_phantom):
    """The number of the patient's earlier examination, indexed, with both sites marked."""
    number = add_examination(workspace, easy_studies.earlier[0].parent, "test")
    marks = enumerate(easy_phantom.diagnostic.marks)
    workspace.marks.set(number, [mark.model_copy(update={"frame": 1 + CLIP_FRAMES * at}) for at, mark in marks], "test")
    Worker(workspace).drain()
    return number


@pytest.fixture(scope="module")
def started_provider():
    with running_provider() as started:
        yield started


@pytest.fixture
def provider(started_provider):
    started_provider.behave()
    return started_provider


@pytest.fixture
def sign_in(provider, tmp_path):
    """The settings that go with `provider`."""
    (secret := tmp_path / "secret").write_text(f"{SECRET}\n")
    return {"issuer": provider.issuer, "client_id": "evm", "secret_file": secret}


@pytest.fixture
def clock(monkeypatch):
    """The clock by which screens lock. It stands still until a test advances it."""
    clock = SimpleNamespace(now=0.0, time=lambda: clock.now)
    clock.advance = lambda minutes: setattr(clock, "now", clock.now + 60 * minutes)
    monkeypatch.setattr(sessions, "time", clock)
    return clock


@pytest.fixture
def later(workspace, earlier, easy_studies):
    number = add_examination(workspace, easy_studies.later[0].parent, "test")
    settle(workspace)
    return number
