"""Archives that answer as a test tells them to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from pynetdicom import AE

from evm_adapters.configuration import Configuration
from evm_adapters.pacs import connect


def client(url, **settings):
    return connect(Configuration(pacs={"main": {"url": url, **settings}}))


@contextmanager
def web_archive(search, store=None):
    """`search(path, parameters)` and `store()` give a status and a body: text, or datasets. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            self.answer(*search(url.path, parse_qs(url.query)))

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(*store())

        def answer(self, status, body):
            text = body if isinstance(body, str) else json.dumps(body, default=lambda each: each.to_json_dict())
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def dimse_archive(classes, handlers):
    entity = AE()
    for sop_class in classes:
        entity.add_supported_context(sop_class, scu_role=True, scp_role=True)
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=list(handlers.items()))
    try:
        yield f"dicom://ARCHIVE@127.0.0.1:{server.server_address[1]}"
    finally:
        entity.shutdown()
