"""A served workstation, a browser, and an endoscope that a test holds."""

import json
import os
import threading
from contextlib import contextmanager

import av
from playwright.sync_api import expect, sync_playwright

from evm_adapters.hospital.workstation.server import prepare
from tests.support import need

TOKEN = "test-token"
PATIENCE_MS = 120_000


def unpack(content):
    facts, _, jpeg = content.partition(b"\n")
    return json.loads(facts), jpeg


@contextmanager
def served(workspace):
    """Gives the address, with its token."""
    server, listener, address = prepare(workspace, port=0)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def browsing(address):
    """A page that must raise no error, and ask nothing of any other server."""
    faults, origin = [], address.partition("#")[0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium", package="chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.on("pageerror", lambda error: error.name == "Refusal" or faults.append(error))
        page.on("request", lambda sent: sent.url.startswith((origin, "blob:", "data:")) or faults.append(sent.url))
        page.goto(address)
        yield page
        browser.close()
    assert not faults


class Endoscope:
    """Sends `picture` down a named pipe, again and again. With None, the feed stalls."""

    def __init__(self, path):
        os.mkfifo(path)
        self.location, self.picture, self._path = f"{path}?wait=600", None, path
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)

    def plug_in(self, picture):
        self.picture = picture
        self._thread.start()

    def close(self):
        self._closed.set()

    def _send(self):
        try:
            with self._path.open("wb", buffering=0) as pipe, av.open(pipe, "w", "yuv4mpegpipe") as container:
                stream = container.add_stream("wrapped_avframe", 10)
                stream.height, stream.width, stream.pix_fmt = *self.picture.shape[:2], "yuv420p"
                while not self._closed.wait(0.1):
                    if (picture := self.picture) is not None:
                        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        except (BrokenPipeError, av.FFmpegError):
            pass
