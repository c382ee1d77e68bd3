import subprocess
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from evm_adapters.cli.main import build_app
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.phantom import Phantom
from tests.adapters.hospital.studies import Studies, settle
from tests.orthanc import loopback_only, orthanc
from tests.support import need

__all__ = ["loopback_only", "orthanc"]


@pytest.fixture(scope="session")
def studies(tmp_path_factory):
    """An easy case, since these tests are about where objects and frames end up."""
    phantom = Phantom(seed=4, frames=100, sites=2, size=(400, 300), spoilt=0, change=0)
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


@pytest.fixture
def marked(workspace, studies):
    """With the earlier study and its two sites, as examination 1."""
    settle(workspace, *studies.earlier, studies.marks)
    return workspace


@pytest.fixture(params=["url", "web_url"], ids=["DIMSE", "DICOMweb"])
def main_pacs(orthanc, request):
    return {"main": {"url": getattr(orthanc, request.param)}}


@pytest.fixture
def evm(tmp_path, monkeypatch):
    """Runs a command in the test's folder. A user's mistake is raised as the EvmError that `evm` would print."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVM_CONFIG", raising=False)
    return lambda *words: CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Three self-signed identities for 127.0.0.1, as the `certificate` and `key` of a tls table."""
    openssl, folder, made = need("openssl", package="openssl"), tmp_path_factory.mktemp("tls"), {}
    for name in ("pacs", "evm", "stranger"):
        made[name] = {"certificate": str(folder / f"{name}.pem"), "key": str(folder / f"{name}.key")}
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        files = "-out", made[name]["certificate"], "-keyout", made[name]["key"]
        subprocess.run([openssl, *request.split(), *files], check=True, capture_output=True)
    return SimpleNamespace(**made)
