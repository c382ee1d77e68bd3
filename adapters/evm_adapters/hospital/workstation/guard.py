"""Checks every request before a route sees it: host, origin, token and size."""

import secrets
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

MAX_JSON_MB = 4
RESPONSE_HEADERS = {
    # Reports are shown in a frame that inherits this policy, and they hold their own styles and pictures.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The page's own files hold no data and need no token. Everything else is under /api."""

    def __init__(self, app: ASGIApp, token: str, names: Collection[str], max_upload_mb: int) -> None:
        self._app, self._token, self._max_upload_mb = app, token.encode(), max_upload_mb
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host).strip("[]") not in self._names:
            return PlainTextResponse("This host name is not known. Add it to names under [workstation].", 400)
        own_origin = f"{scope['scheme'].replace('ws', 'http')}://{host}"
        if headers.get("origin", own_origin) != own_origin:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if path.startswith("/api/") and not secrets.compare_digest(_offered_token(scope).encode(), self._token):
            return PlainTextResponse("Open the address that evm serve printed. It holds the access token.", 401)
        # The server reads no more than a stated length, so that length is all that needs a check.
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        limit = self._max_upload_mb if path.endswith("/upload") else MAX_JSON_MB
        if int(headers.get("content-length", 0)) > limit << 20:
            return PlainTextResponse(f"This is over the limit of {limit} MB.", 413)
        return None


def _offered_token(scope: Scope) -> str:
    """A browser can give a WebSocket no header, so there the token is the last of its subprotocols."""
    if scope["type"] == "websocket":
        return "".join(scope["subprotocols"][-1:])
    return Headers(scope=scope).get("authorization", "").removeprefix("Bearer ")
