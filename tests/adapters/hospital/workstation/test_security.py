import os
import re
import signal
import socket
import ssl
import subprocess
import sys

import httpx2
import pytest
from starlette.websockets import WebSocketDisconnect

from evm_adapters.hospital.workstation.server import prepare
from evm_platform import EvmError
from tests.adapters.hospital.workstation.rig import TOKEN, served
from tests.support import need


def test_no_route_answers_without_the_token(client):
    paths = client.app.openapi()["paths"]
    assert len(paths) > 25
    for path, methods in paths.items():
        for method in methods:
            for offered in ("", "Bearer wrong", f"Bearer {TOKEN}x"):
                address = re.sub(r"{\w+}", "1", path).removeprefix("/api")
                assert client.request(method, address, headers={"Authorization": offered}).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:8750"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Host": "localhost.example"}, 400),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(client, headers, status):
    assert client.get("/examinations", headers=headers).status_code == status


def test_the_live_socket_checks_token_and_origin(client):
    address = "ws://localhost/api/live/1/frames"
    with client.websocket_connect(address, ["bearer", TOKEN]) as connection:
        assert connection.receive_json()["ended"]
    for token, headers in (("wrong", {}), (TOKEN, {"Origin": "http://localhost:81"})):
        with pytest.raises(WebSocketDisconnect), client.websocket_connect(address, ["bearer", token], headers=headers):
            pass


def test_an_upload_over_the_limit_leaves_nothing(client, workspace):
    assert client.post("/examinations/upload", content=bytes(2**20 + 1)).status_code == 413
    assert client.post("/examinations/upload", content=iter([b"no stated length"])).status_code == 411
    refusal = client.post("/examinations/upload", params={"file": "../notes.txt"}, content=b"no video")
    assert refusal.status_code == 400 and refusal.text.startswith("../notes.txt is not a video")
    assert not workspace.examinations.all() and not list(workspace.files.incoming.iterdir())


def test_a_browser_names_no_location_of_its_own(client, easy_studies):
    refusal = client.post("/live", json={"feed": f"replay:{easy_studies.later_video}"})
    assert refusal.status_code == 400 and not client.get("/station").json()["live"]
    with socket.create_server(("127.0.0.1", 0)) as own:
        question = {"pacs": f"dicom://TEST@127.0.0.1:{own.getsockname()[1]}", "patient_id": "TEST-1"}
        assert "no such PACS" in client.post("/pacs/studies", json=question).text


def test_any_address_but_loopback_needs_tls(open_workspace, loopback_only):
    with pytest.raises(EvmError, match="needs TLS"):
        prepare(open_workspace(host="0.0.0.0"))


def test_it_does_not_start_with_a_method_that_cannot_index(workspace, tmp_path):
    (method := tmp_path / "old.toml").write_text("extends = 'default'\nlocator = { gone = 1, lost = 2 }")
    workspace.configuration = workspace.configuration.model_copy(update={"method": str(method)})
    with pytest.raises(EvmError, match="no setting 'gone' or 'lost'"):
        prepare(workspace, port=0)


def test_it_serves_over_tls(open_workspace, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [need("openssl", package="openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    with served(open_workspace(tls={"certificate": certificate, "key": key})) as address:
        assert address.startswith("https://127.0.0.1:")
        assert httpx2.get(address, verify=ssl.create_default_context(cafile=certificate), trust_env=False).is_success


def test_a_port_in_use_names_the_cure(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(EvmError, match="--port"):
        prepare(workspace, taken.getsockname()[1])


def test_the_command_needs_no_configuration(tmp_path):
    command = [sys.executable, "-c", "from evm_adapters.cli.main import main; main()", "serve", "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "EVM_CONFIG"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = process.stdout.readline() + process.stdout.readline()
            origin, token = re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\S{32})", printed).groups()
            with httpx2.Client(base_url=origin, trust_env=False, timeout=120) as browser:
                assert "default-src 'self'" in browser.get("/").headers["Content-Security-Policy"]
                assert browser.get("/api/examinations").status_code == 401
                assert browser.get("/api/examinations", headers={"Authorization": f"Bearer {token}"}).is_success
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and (tmp_path / "evm-workspace").is_dir()
