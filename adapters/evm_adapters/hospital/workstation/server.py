"""Builds the web application, and serves it."""

import secrets
import socket
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from evm_adapters.configuration import Workstation, is_loopback
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.housekeeping import keep_house
from evm_adapters.hospital.workspace.record.errors import ConflictError, FieldError
from evm_adapters.hospital.workstation.access import authorise
from evm_adapters.hospital.workstation.guard import Guard, shared_token
from evm_adapters.hospital.workstation.routes import (
    atlas,
    audit,
    corrections,
    details,
    due,
    examinations,
    finish,
    live,
    marks,
    pacs,
    patients,
    reports,
    review,
)
from evm_adapters.hospital.workstation.signin.routes import Desk
from evm_adapters.hospital.workstation.station import Station
from evm_platform.base.errors import EvmError, explain
from evm_platform.stages.method import load_method

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
EVERY_ADDRESS = ("0.0.0.0", "::", "")
SHUTDOWN_SECONDS = 5
FIELD_HEADER = "Evm-Field"
"""Names the field of a form that a refusal is about."""
FIELDS_FOR_OPTIONS = {"--patient-id": "“Patient ID”", "--accession": "“Accession number”"}


def create_app(workspace: Workspace, token: str) -> FastAPI:
    """`token` counts only if no provider is set."""
    station, settings = Station(workspace), workspace.configuration.workstation

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(keep_house, workspace)
        station.resume_jobs()
        yield
        await run_in_threadpool(station.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None, dependencies=[Depends(authorise)])
    modules = (
        patients,
        examinations,
        corrections,
        pacs,
        marks,
        details,
        due,
        review,
        live,
        finish,
        reports,
        atlas,
        audit,
    )
    for routes in modules:
        app.include_router(routes.router, prefix="/api")
    sign_in, admit = FastAPI(openapi_url=None), shared_token(token)
    sign_in.post("/offered")(lambda: settings.sign_in is not None)
    if settings.sign_in:
        desk = Desk(settings.sign_in, station)
        sign_in.include_router(desk.router)
        admit = desk.sessions.admit
    app.mount("/sign-in", sign_in)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for each in (app, sign_in):
        each.state.station = station
        for kind in (EvmError, OSError, sqlite3.Error, ValidationError, RequestValidationError, HTTPException):
            each.add_exception_handler(kind, _in_words)
    app.add_middleware(Guard, admit=admit, names=_names(settings), settings=settings)
    return app


def prepare(workspace: Workspace, port: int | None = None) -> tuple[uvicorn.Server, socket.socket, str]:
    """A server, the socket that already listens for it, and the address: with a new token, unless people sign in."""
    settings, token = workspace.configuration.workstation, secrets.token_urlsafe(24)
    tls, port = settings.tls, settings.port if port is None else port
    _check(settings)
    load_method(workspace.host, workspace.configuration.method)  # A mistake in it would only show at the first index.
    config = uvicorn.Config(
        create_app(workspace, token),
        log_level="warning",  # Above the access log, whose addresses would hold searches for names.
        proxy_headers=False,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        ssl_certfile=tls.certificate,
        ssl_keyfile=tls.key,
    )
    try:
        config.load()
    except OSError as error:
        raise EvmError(f"The certificate or key under [workstation.tls] cannot be used: {error}") from error
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, port), family=family)
    except OSError as error:
        raise EvmError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error
    # Accepted connections inherit this. Without it, small messages wait 40 ms for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = _names(settings)[0]
    origin = f"{'https' if tls.certificate else 'http'}://{f'[{name}]' if ':' in name else name}"
    address = settings.address or f"{origin}:{listener.getsockname()[1]}/"
    return uvicorn.Server(config), listener, address if settings.sign_in else f"{address}#token={token}"


def serve(workspace: Workspace, port: int | None = None) -> None:
    """Until Ctrl-C, which ends a live examination as its End button does."""
    server, listener, address = prepare(workspace, port)
    print(f"The workspace is {workspace.folder}. Ctrl-C stops the workstation.\nOpen {address}", flush=True)
    with listener, suppress(KeyboardInterrupt):
        server.run([listener])


def _check(settings: Workstation) -> None:
    if not (is_loopback(settings.host) or settings.tls.certificate):
        raise EvmError(f"Serving on '{settings.host}' needs TLS. Give certificate and key under [workstation.tls].")
    if not _names(settings):
        raise EvmError('Say by which name browsers reach the workstation: names = ["..."] under [workstation].')
    if settings.tls.authority:
        raise EvmError("The workstation checks its token, not certificates. Remove workstation.tls.authority.")


def _names(settings: Workstation) -> list[str]:
    own = [] if settings.host in EVERY_ADDRESS else [settings.host]
    proxy = [urlsplit(settings.address).hostname or ""] if settings.address else []
    return [*settings.names, *proxy, *own, *(LOOPBACK_NAMES if is_loopback(settings.host) else ())]


async def _in_words(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return PlainTextResponse(None if error.status_code == 304 else error.detail, error.status_code, error.headers)
    if isinstance(error, OSError):
        return PlainTextResponse(f"{error.strerror or error}. Check the workspace's disk.", 500)
    if isinstance(error, sqlite3.Error):
        return PlainTextResponse(f"Nothing was saved: {error}. Check the workspace's disk, and try again.", 500)
    if isinstance(error, ValidationError | RequestValidationError):
        field = next((part for part in reversed(error.errors()[0]["loc"]) if isinstance(part, str)), "")
        return _refusal(f"{explain(error)}.".removeprefix("body."), 422, field)  # type: ignore[arg-type]
    message = request.app.state.station.workspace.files.without_paths(str(error))
    for option, label in FIELDS_FOR_OPTIONS.items():
        message = message.replace(option, label)
    status = 409 if isinstance(error, ConflictError) else 400
    return _refusal(message, status, error.field if isinstance(error, FieldError) else "")


def _refusal(message: str, status: int, field: str) -> Response:
    return PlainTextResponse(message, status, {FIELD_HEADER: quote(field)} if field else None)
