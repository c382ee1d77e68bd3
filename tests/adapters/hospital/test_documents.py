"""The conformance statement and the set-up page, held against the code."""

import json
import re
import tomllib
from pathlib import Path

import pydicom
from pydicom.uid import UID
from pynetdicom import AE, build_context

from evm_adapters.configuration import Configuration, Node, Pacs, SignIn, Tls, load_configuration
from evm_adapters.dicom.evidence import image_uids
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.pacs import client, files, listener, streaming
from evm_adapters.pacs.classes import SERVICES, STORAGE
from tests.adapters.hospital.studies import deliver
from tests.orthanc import free_port

DOCS = Path(__file__).parents[3] / "docs"


def table(heading, page="conformance.md"):
    section = re.search(rf"^## {heading}\n(.*?)(^## |\Z)", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)[1]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip(" `") for cell in row] for row in rows[2:]]


def stated_storage():
    return {
        uid: tuple(syntax for _, syntax, group in table("Transfer syntaxes") if group in groups.split(", "))
        for _, uid, groups in table("Storage classes")
    }


def test_names_and_uids_agree_with_the_standard():
    for heading in ("Network services", "Storage classes", "Transfer syntaxes", "Created objects"):
        assert [name for name, _, _ in table(heading)] == [UID(uid).name for _, uid, _ in table(heading)]


def test_services_classes_and_syntaxes_are_those_of_the_code():
    assert {uid for _, uid, _ in table("Network services")} == set(SERVICES)
    assert stated_storage() == STORAGE


def test_the_listener_negotiates_what_is_stated_and_no_more(loopback_only, tmp_path):
    stated = {(kind, syntax) for kind, syntaxes in stated_storage().items() for syntax in syntaxes}
    stated |= {
        (uid, pydicom.uid.ImplicitVRLittleEndian) for _, uid, roles in table("Network services") if "SCP" in roles
    }
    others = {(kind, pydicom.uid.ImplicitVRLittleEndian) for kind in SERVICES}
    others.add((pydicom.uid.VLEndoscopicImageStorage, pydicom.uid.HTJ2K))
    address, store = ("127.0.0.1", free_port()), listener.StoreHandler(print)
    with listener.Listener("EVM", address, [], Tls(), streaming.Intake(tmp_path, 1), store):
        association = AE().associate(*address, [build_context(*each) for each in stated | others], "EVM")
        accepted = {(each.abstract_syntax, each.transfer_syntax[0]) for each in association.accepted_contexts}
        association.release()
    assert accepted == stated


def test_created_objects_are_those_stated(workspace, studies):
    deliver(workspace, *studies.earlier, studies.marks, studies.later[0])
    Worker(workspace).drain()
    documents = {pydicom.dcmread(path).SOPClassUID for path in workspace.reports.all(2)[0].folder.glob("*.dcm")}
    pictures = {image_uids(still, "1").sop_class_uid for still in (True, False)}
    assert {uid for _, uid, _ in table("Created objects")} == documents | pictures


def test_statuses_and_limits_are_those_of_the_code():
    statuses = [listener.SUCCESS, listener.OUT_OF_RESOURCES, listener.CANNOT_UNDERSTAND]
    assert [int(status, 16) for status, _, _ in table("Storage statuses")] == statuses
    assert [int(value) for _, value, _ in table("Associations")] == [
        streaming.MAX_PDU_BYTES,
        streaming.MAX_MESSAGE_BYTES,
        files.MAX_HEADER_BYTES,
        Node().max_object_mb,
        Node().max_associations,
        listener.SILENCE_SECONDS,
        client.MAX_ANSWERS,
    ]


def test_every_setting_is_listed_with_its_default():
    defaults = {
        prefix + name: str(field.default) if isinstance(field.default, str | int | Path) else ""
        for prefix, model in (("", Configuration), ("pacs.NAME.", Pacs), ("node.", Node))
        for name, field in model.model_fields.items()
        if name not in ("pacs", "node", "workstation")
    }
    assert {name: default for name, default, _ in table("Settings", "hospital.md")} == defaults


def test_the_sign_in_page_lists_every_setting_and_its_examples_load():
    stated = {name: default for name, default, _ in table("Settings", "sign-in.md")}
    assert list(stated) == list(SignIn.model_fields)
    assert all(json.loads(text) == SignIn.model_fields[name].default for name, text in stated.items() if text)
    for example in re.findall(r"```toml\n(.*?)```", (DOCS / "sign-in.md").read_text(), re.DOTALL):
        assert Configuration.model_validate(tomllib.loads(example)) != Configuration()


def test_the_example_configuration_loads():
    assert load_configuration(DOCS / "examples/evm.toml").node.send_to == "main"
