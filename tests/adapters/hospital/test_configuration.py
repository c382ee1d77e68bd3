import pytest

from evm_adapters.configuration import load_configuration
from evm_platform import EvmError


def test_by_default_nothing_listens_beyond_loopback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVM_CONFIG", raising=False)
    configuration = load_configuration()
    assert configuration.node.host == configuration.workstation.host == "127.0.0.1"
    assert configuration.workspace == tmp_path / "evm-workspace"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_paths_start_at_the_file_however_it_was_saved(tmp_path, monkeypatch, encoding):
    lines = (
        "workspace = 'données'",
        "method = 'mine.toml'",
        "[pacs.a]",
        "url = 'https://h/'",
        "tls.authority = 'ca.pem'",
    )
    text = "\r\n".join(lines)
    (path := tmp_path / "evm.toml").write_bytes(text.encode(encoding))
    monkeypatch.setenv("EVM_CONFIG", str(path))
    configuration = load_configuration()
    assert configuration.workspace == tmp_path / "données"
    assert configuration.method == str(tmp_path / "mine.toml")
    assert configuration.pacs["a"].tls.authority == tmp_path / "ca.pem"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node.host = '0.0.0.0'", "add callers"),
        ("node.host = ''", "add callers"),
        ("node.quiet_second = 5", "Did you mean 'quiet_seconds'"),
        ("node.send_to = 'main'", "names no"),
        ("node.port = 70000", "node.port"),
        (r'workspace = "C:\temp"', "single quotes"),
        ("node.callers = [{ae_title = 'A', address = 'pacs.example'}]", "callers.0.address"),
        ("node.tls.authority = 'ca.pem'", "needs the node's certificate"),
        ("ae_title = 'A TITLE THAT IS TOO LONG'", "1 to 16"),
        ("pacs.a.url = 'dicom://A:hunter2@h:104'", "no credentials"),
        ("pacs.a.url = 'dicom://A@h:port'", "pacs.a.url"),
        ("pacs.a = {url = 'http://h/', secret_env = 'S'}", "in the clear"),
        ("pacs.a = {url = 'dicom://A@h:104', tls.authority = 'ca.pem'}", "Write dicoms://"),
        ("pacs.a = {url = 'https://h/', password = 'hunter2'}", "no setting 'password'"),
    ],
)
def test_an_unsafe_or_mistaken_setting_is_named_without_its_secret(tmp_path, text, message):
    (path := tmp_path / "evm.toml").write_text(text)
    with pytest.raises(EvmError, match=message) as raised:
        load_configuration(path)
    assert "hunter2" not in str(raised.value)
