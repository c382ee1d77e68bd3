import re
from importlib import import_module
from pkgutil import iter_modules

import pytest
from fastapi import APIRouter
from starlette.websockets import WebSocketDisconnect

from evm_adapters.hospital.workstation import routes
from evm_adapters.hospital.workstation.access import Role, allowed_roles
from evm_platform.examination.identity import Identity
from tests.adapters.hospital.workstation.rig import TOKEN, act_as

SOCKET = "SOCKET"
MODULES = [import_module(f"{routes.__name__}.{each.name}") for each in iter_modules(routes.__path__)]
ROUTES = {
    (method, route.path): allowed_roles(route.endpoint)
    for module in MODULES
    for router in vars(module).values()
    if isinstance(router, APIRouter)
    for route in router.routes
    for method in getattr(route, "methods", [SOCKET])
}


def status(client, method, path):
    """In an empty workspace and with no body, so a route that is let through changes nothing."""
    address = re.sub(r"{\w+}", "1", path)
    if method != SOCKET:
        return client.request(method, address).status_code
    try:
        with client.websocket_connect(f"ws://localhost/api{address}", ["bearer", TOKEN]):
            return 101
    except WebSocketDisconnect:
        return 403


def test_every_route_declares_its_roles(client):
    served = {(method.upper(), path) for path, methods in client.app.openapi()["paths"].items() for method in methods}
    assert served == {(method, f"/api{path}") for method, path in ROUTES if method != SOCKET}
    assert not [route for route, roles in ROUTES.items() if not roles]


def test_a_route_without_a_role_is_refused(client):
    client.app.get("/api/forgotten")(lambda: "secret")
    served = client.app.router.routes
    served.insert(0, served.pop())  # The static files are mounted at the root, and would answer first.
    assert client.get("/forgotten").status_code == 403


@pytest.mark.parametrize("held", [[], *([role] for role in Role)], ids=str)
def test_each_role_gets_its_routes_and_no_others(client, held):
    act_as(client, *held)
    reach = {*held, "reader"} if held else set()
    refused = {route for route in ROUTES if status(client, *route) == 403}
    assert refused == {route for route, roles in ROUTES.items() if not reach & set(roles)}


@pytest.mark.parametrize(
    ("role", "endings"),
    [
        ("endoscopist", ("/marks", "/details", "/visits/{frame}", "/signature", "/live", "/end")),
        ("administrator", ("/merger", "/erasure", "/strangers", "{examination}/removal")),
    ],
)
def test_clinical_acts_and_corrections_each_belong_to_one_role(role, endings):
    for ending in endings:
        declared = {roles for (method, path), roles in ROUTES.items() if method != "GET" and path.endswith(ending)}
        assert declared == {(role,)}, ending


def test_an_endoscopist_gives_what_is_missing_and_changes_nothing_that_is_set(client, workspace):
    number = workspace.examinations.create("added", Identity())
    path = f"/examinations/{number}/filing"
    steps = [
        ({"patient_id": "TEST-1"}, {"patient_id": "TEST-2"}),
        ({"accession": "A1"}, {"accession": "A2"}),
        ({"date": "2025-03-31"}, {"date": "2025-03-30"}),
    ]

    def confirmed(request):
        shown = client.post(path, json=request).raise_for_status().json()["fingerprint"]
        client.post(path, json=request, params={"shown": shown}).raise_for_status()

    act_as(client, "endoscopist")
    for missing, changed in steps:
        confirmed(missing)
        assert client.post(path, json=changed).status_code == 403
    assert client.post(path, json={"accession": ""}).status_code == 403
    stored = workspace.examinations.get(number)
    assert (stored.identity.patient.id, stored.study.accession, stored.date) == ("TEST-1", "A1", "20250331")

    act_as(client, "administrator")
    for _, changed in steps:
        confirmed(changed)


def test_a_reader_changes_nothing():
    open_to_readers = [path for (method, path), roles in ROUTES.items() if "reader" in roles and method != "GET"]
    assert all(path.endswith(("/atlas/upload", "/search", "/frames")) for path in open_to_readers), open_to_readers


def test_the_audit_record_names_the_person(client, workspace):
    act_as(client, "reader")
    client.get("/examinations")
    assert [entry.actor for entry in workspace.audit.entries()] == ["Test Person (test.person)"]
