"""A served workstation, a browser, and an endoscope that a test holds."""

import asyncio
import atexit
import json
import math
import os
import re
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from subprocess import PIPE, Popen
from unittest.mock import patch

import av
import cv2
from playwright.sync_api import expect, sync_playwright

from evm_adapters.hospital.workstation.access import Person, Role, signed_in
from evm_adapters.hospital.workstation.server import prepare
from tests.orthanc import wait_for
from tests.support import need

TOKEN = "test-token"
PATIENCE_MS = 120_000
PDF_VIEWER = "chrome-extension://", "chrome://"


def act_as(client, *roles, name="Test Person"):
    """From now on the client's requests are this person's, with no provider behind them."""
    person = Person(name, name.lower().replace(" ", "."), frozenset(map(Role, roles)))
    client.app.dependency_overrides[signed_in] = lambda: person
    return person


def unpack(content):
    facts, _, jpeg = content.partition(b"\n")
    return json.loads(facts), jpeg


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go_to(page, screen):
    page.wait_for_selector("nav a")
    page.evaluate("screen => { location.hash = `#/${screen}`; }", screen)


def on_screen(page, x, y):
    box = page.locator(".viewer .stage").bounding_box()
    return box["x"] + (x + 0.5) / 400 * box["width"], box["y"] + (y + 0.5) / 300 * box["height"]


def press_until(page, key, words):
    """On a busy machine the feed may stall at any moment, and a stalled picture takes no mark."""

    def answered():
        page.evaluate("document.querySelector('.toast')?.remove()")
        page.keyboard.press(key)
        return words in page.locator(".toast").text_content()

    wait_for(answered)


def idle(workspace):
    wait_for(lambda: all(job.state == "failed" for job in workspace.jobs.unfinished()))
    assert not [problem for each in workspace.examinations.all() for problem in each.problems]


@contextmanager
def served(workspace, port=0):
    """Gives the address, with its token."""
    server, listener, address = prepare(workspace, port)
    thread = threading.Thread(target=server.run, args=([listener],))
    # AnyIO keeps idle threads for the whole process, and those of an earlier test are on another network than Orthanc.
    with patch("anyio.to_thread.run_sync", lambda function, *arguments, **_: asyncio.to_thread(function, *arguments)):
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def served_apart(workspace):
    """`evm serve` in a process of its own, which a test can kill. Gives that, and the address."""
    settings, configuration = workspace.folder.parent / "evm.toml", workspace.configuration
    feeds = "".join(f'"{name}" = "{location}"\n' for name, location in configuration.workstation.feeds.items())
    settings.write_text(
        f'workspace = "{workspace.folder}"\nmethod = "{configuration.method}"\n'
        f"[node]\nmin_free_mb = 0\n[workstation.feeds]\n{feeds}"
    )
    evm = [sys.executable, "-c", "from evm_adapters.cli.main import main; main()"]
    with Popen([*evm, "serve", "--port", "0", "--config", settings], stdout=PIPE, text=True) as server:
        try:
            yield server, next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        finally:
            server.kill()


class SharedBrowser:
    """Chromium starts when it is first asked for a context, and serves test after test until it is closed."""

    def __init__(self):
        self._running, self._browser = ExitStack(), None

    def new_context(self, **options):
        if self._browser is None:
            program = need("chromium", package="chromium")
            playwright = self._running.enter_context(sync_playwright())
            self._browser = self._running.enter_context(playwright.chromium.launch(executable_path=program))
        return self._browser.new_context(**options)

    def close(self):
        self._browser = None
        self._running.close()


BROWSER = SharedBrowser()
atexit.register(BROWSER.close)


@contextmanager
def browsing(address, *others):
    """A page that must raise no error, and ask nothing of any server but this and `others`."""
    faults, origins = [], (address.partition("#")[0], *others, "blob:", "data:", *PDF_VIEWER)
    with BROWSER.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.on("pageerror", lambda error: error.name == "Refusal" or faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(origins) or faults.append(sent.url))
        page.goto(address)
        yield page
    assert not faults, faults


class Endoscope:
    """Sends `picture` down a named pipe, again and again. With None, the feed stalls.

    Its light flickers a little unless it is `frozen`, since a feed that repeats one picture is not taken for live.
    """

    def __init__(self, path):
        os.mkfifo(path)
        self.location, self.picture, self._path = f"{path}?wait=600", None, path
        self.frozen, self._closed = False, threading.Event()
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
                encoder = stream.codec_context
                encoder.height, encoder.width, encoder.pix_fmt = *self.picture.shape[:2], "yuv420p"
                while not self._closed.wait(0.1):
                    if (picture := self.picture) is not None:
                        gain = 1 if self.frozen else 1 + 0.04 * math.sin(8 * time.monotonic())
                        picture = cv2.convertScaleAbs(picture, alpha=gain)
                        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        except (BrokenPipeError, av.FFmpegError):
            pass
