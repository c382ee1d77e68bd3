import pytest

from evm_adapters.configuration import Configuration
from evm_adapters.workspace import Workspace
from tests.adapters.hospital.studies import Studies
from tests.orthanc import loopback_only, orthanc

__all__ = ["loopback_only", "orthanc"]


@pytest.fixture(scope="session")
def studies(phantom, tmp_path_factory):
    return Studies.write(phantom, tmp_path_factory.mktemp("studies"))


@pytest.fixture
def open_workspace(studies, tmp_path, host):
    """Opens the test's one workspace, with these PACSs and node settings."""

    def opened(pacs=None, **node):
        settings = {"quiet_seconds": 0, "min_free_mb": 0, "retry_seconds": 0.05} | node
        folder, method = tmp_path / "workspace", str(studies.method)
        return Workspace(Configuration(workspace=folder, method=method, pacs=pacs or {}, node=settings), host)

    return opened


@pytest.fixture
def workspace(open_workspace):
    return open_workspace()
