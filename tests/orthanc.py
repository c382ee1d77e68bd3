"""A real Orthanc. Import both fixtures, `orthanc` and `loopback_only`, into the conftest.py that needs them."""

import ctypes
import io
import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx2
import pydicom
import pytest

from tests.support import need

CLONE_NEWNET = 0x40000000
PLUGINS = [Path("/usr/share/orthanc/plugins", name) for name in ("libOrthancDicomWeb.so", "libModalityWorklists.so")]


def free_ports(count):
    """All are held at once, since a port that has been released may be given out again."""
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def free_port():
    return free_ports(1)[0]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def network_of_loopback_only():
    """Orthanc and DCMTK listen on every interface. Inside the block this thread, and what it starts, has only one."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        yield
        return
    ip, libc = need("ip", package="iproute2"), ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip("needs root, or a network of its own: unshare -rn sh -c 'ip link set lo up && make test'")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


class Orthanc:
    """It knows the node as EVM at `node_port`, and the client's C-MOVE listener as EVM_MOVE at `move_port`."""

    def __init__(self, folder, **settings):
        self.folder, self.worklists = folder, folder / "worklists"
        self.worklists.mkdir(parents=True)
        self.http_port, self.port, self.node_port, self.move_port = free_ports(4)
        self.url = f"dicom://ORTHANC@127.0.0.1:{self.port}"
        self.web_url = f"http://127.0.0.1:{self.http_port}/dicom-web"
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{self.http_port}", trust_env=False, timeout=120)
        self.settings = {
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "storage"),
            "HttpPort": self.http_port,
            "DicomPort": self.port,
            "RemoteAccessAllowed": False,
            "AcceptedTransferSyntaxes": ["1.2.840.10008.1.*"],
            "DefaultEncoding": "Utf8",
            "DicomModalities": {
                "node": ["EVM", "127.0.0.1", self.node_port],
                "move": ["EVM_MOVE", "127.0.0.1", self.move_port],
            },
            "Plugins": list(map(str, PLUGINS)),
            "Worklists": {"Enable": True, "Database": str(self.worklists)},
        } | settings
        self.process = None

    def start(self, **settings):
        """Start, or start again with changed settings."""
        self.stop()
        program = need("/usr/sbin/Orthanc", package="orthanc orthanc-dicomweb")
        if not all(plugin.exists() for plugin in PLUGINS):
            pytest.skip("needs Orthanc's plugins: sudo apt-get install orthanc-dicomweb")
        self.settings |= settings
        (self.folder / "orthanc.json").write_text(json.dumps(self.settings))
        command = [program, self.folder / "orthanc.json"]
        environment = os.environ | {"TCP_NODELAY": "1"}  # Otherwise DCMTK holds each small message back for 40 ms.
        with (self.folder / "orthanc.log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        wait_for(lambda: self.process.poll() is not None or listening(self.http_port))
        assert self.process.poll() is None, (self.folder / "orthanc.log").read_text()
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.http.close()
        self.stop()

    def store(self, *files):
        for file in files:
            self.http.post("/instances", content=Path(file).read_bytes()).raise_for_status()

    def instances(self, **keys):
        """The stored objects that match, such as `instances(Modality="SR")`."""
        found = self.http.post("/tools/find", json={"Level": "Instance", "Query": keys}).raise_for_status().json()
        return [pydicom.dcmread(io.BytesIO(self.http.get(f"/instances/{each}/file").content)) for each in found]


@pytest.fixture
def loopback_only():
    with network_of_loopback_only():
        yield


@pytest.fixture
def orthanc(loopback_only, tmp_path_factory):
    """Ask for it before anything that must reach it: a browser or a server started earlier is on another network."""
    with closing(Orthanc(tmp_path_factory.mktemp("orthanc"))) as server:
        yield server.start()
