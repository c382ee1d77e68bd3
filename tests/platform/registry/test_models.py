import hashlib

import huggingface_hub
import pytest

from evm_platform import EvmError
from evm_platform.registry.models import ModelFile

MODEL = ModelFile("maker/model", "0" * 40, "weights.bin", hashlib.sha256(b"weights").hexdigest())


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The one file that the hub serves."""
    served = tmp_path / "served"

    def download(repository, filename, *, revision, token):
        assert (repository, filename, revision) == (MODEL.repository, MODEL.filename, MODEL.revision)
        served.stat()
        return str(served)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("EVM_MODELS", raising=False)
    return served


def test_a_model_is_downloaded_once_and_built_on_once(hub):
    hub.write_bytes(b"weights")
    assert MODEL.derived("upper", lambda path: path.read_bytes().upper()) == b"WEIGHTS"
    hub.unlink()
    assert MODEL.derived("upper", lambda path: pytest.fail("built again")) == b"WEIGHTS"


def test_a_download_with_another_hash_is_not_kept(hub, tmp_path):
    hub.write_bytes(b"other")
    with pytest.raises(EvmError, match="hash"):
        MODEL.path()
    assert not list(tmp_path.rglob(MODEL.filename))


def test_no_network_names_the_cure(hub):
    with pytest.raises(EvmError, match="evm models fetch -o"):
        MODEL.path()


def test_a_model_folder_is_never_filled_from_the_network_unasked(hub, tmp_path, monkeypatch):
    hub.write_bytes(b"weights")
    monkeypatch.setenv("EVM_MODELS", str(tmp_path / "models"))
    with pytest.raises(EvmError, match="is not in"):
        MODEL.path()
    MODEL.fetch(tmp_path / "models")
    hub.unlink()
    assert MODEL.path().read_bytes() == b"weights"


def test_a_damaged_build_is_made_again(hub, tmp_path):
    hub.write_bytes(b"weights")
    MODEL.derived("upper", lambda path: path.read_bytes().upper())
    (cached,) = tmp_path.rglob("*-upper")
    cached.write_bytes(b"WEIGHTY")
    assert MODEL.derived("upper", lambda path: path.read_bytes().upper()) == b"WEIGHTS"
    assert cached.read_bytes() == b"WEIGHTS"


def test_a_model_folder_serves_without_a_cache(hub, tmp_path, monkeypatch):
    hub.write_bytes(b"weights")
    MODEL.fetch(tmp_path / "models")
    monkeypatch.setenv("EVM_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(hub))  # Not even root can write below a file.
    assert MODEL.derived("upper", lambda path: path.read_bytes().upper()) == b"WEIGHTS"
