import json
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pydicom
import pytest
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from evm_adapters.configuration import load_configuration
from evm_adapters.hospital.node.health import heartbeat
from evm_adapters.hospital.node.service import run_node
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.corrections.filing import plan_filing
from evm_adapters.pacs.client import UnavailableError
from evm_platform import EvmError
from evm_platform.examination.identity import Identity
from tests.adapters.hospital.studies import (
    BIRTH_DATE,
    NAME,
    PATIENT,
    changed,
    decide_all,
    deliver,
    predecessor_of,
    sender,
    settle,
    write_configuration,
)
from tests.dicom_checks import assert_valid
from tests.orthanc import free_port, wait_for
from tests.support import need

EVM = Path(sys.executable).with_name("evm")


@contextmanager
def running(workspace):
    stop = threading.Event()
    thread = threading.Thread(target=run_node, args=(workspace, stop))
    thread.start()
    try:
        wait_for(heartbeat(workspace).exists)
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def started(*command):
    with open("node.log", "w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()


def test_orthanc_forwards_two_examinations_and_marks_and_gets_a_valid_report(orthanc, studies, evm, tmp_path):
    (script := tmp_path / "forward.lua").write_text("function OnStoredInstance(id) SendToModality(id, 'node') end")
    orthanc.start(LuaScripts=[str(script)])
    write_configuration(studies, orthanc.node_port, orthanc.url, method="default")
    assert evm("node", "health").exit_code == 2
    with started(EVM, "node") as node:
        wait_for(lambda: evm("node", "health").exit_code == 0)
        orthanc.store(*studies.earlier, studies.marks, *studies.later)
        wait_for(
            lambda: any(studies.sites_found(each) == set(studies.sites) for each in orthanc.instances(Modality="SR"))
        )
        # Orthanc forwards the node's own report and key objects too.
        wait_for(lambda: evm("node", "audit").stdout.count("ignored our own object") >= 2)
        wait_for(lambda: {each["state"] for each in json.loads(evm("node", "status", "--json").stdout)} == {"ready"})
        with pytest.raises(EvmError, match="Another node"):
            run_node(Workspace(load_configuration()), threading.Event())
        node.terminate()
        assert node.wait() == 0

    later = pydicom.dcmread(studies.later[0])
    documents = [each for each in orthanc.instances(StudyInstanceUID=later.StudyInstanceUID) if each.Modality != "ES"]
    report = max((each for each in documents if each.Modality == "SR"), key=lambda each: len(studies.sites_found(each)))
    assert (report.PatientID, report.IssuerOfPatientID, report.PatientName) == (PATIENT.id, PATIENT.issuer, NAME)
    assert orthanc.http.get("/statistics").json()["CountStudies"] == 2
    report.save_as("report.dcm")
    assert_valid("report.dcm", *studies.later)
    assert "sent to main" in evm("node", "status").stdout
    assert evm("node", "health").exit_code == 2
    audit = evm("node", "audit").stdout
    assert '"actor": "ORTHANC@127.0.0.1", "action": "received"' in audit
    assert '"method": "default"' in audit
    assert not any(secret in audit + Path("node.log").read_text() for secret in ("fling", BIRTH_DATE))


def test_after_an_outage_the_current_report_goes_and_each_names_its_predecessor(orthanc, open_workspace, studies):
    workspace = open_workspace({"main": {"url": orthanc.url}}, send_to="main", retry_seconds=900)
    orthanc.stop()
    settle(workspace, *studies.earlier, studies.marks, studies.later[0])
    assert "cannot be reached" in workspace.examinations.get(2).problems[0]
    orthanc.start()
    settle(workspace, studies.later[1])
    for _ in range(2):
        decide_all(workspace, 2, False, "site-1")
        settle(workspace)

    assert workspace.examinations.get(2).problems == []
    stored = {each.SOPInstanceUID: each for each in orthanc.instances(Modality="SR")}
    uids = [each.uid for each in workspace.reports.all(2)]
    assert sorted(stored) == sorted(uids)
    assert [predecessor_of(stored[uid]) for uid in uids] == [None, *uids[:-1]]
    assert [studies.sites_found(stored[uid]) for uid in uids] == [{"site-1", "site-2"}, {"site-2"}]
    assert len(orthanc.instances(Modality="ES")) == 4


def test_an_added_video_is_sent_only_when_asked_and_is_ignored_when_it_returns(orthanc, open_workspace, studies):
    workspace = open_workspace({"main": {"url": orthanc.url}}, send_to="main")
    deliver(workspace, *studies.earlier, studies.marks)
    number = add_examination(workspace, studies.later_video, "tester", Identity(patient=PATIENT))
    settle(workspace)
    with pytest.raises(EvmError, match="real patient and study"):
        workspace.outbox.send(number, "main", "tester")
    workspace.corrections.refile(plan_filing(workspace, number, accession="A9"), "tester")
    settle(workspace)
    assert not orthanc.instances()
    workspace.outbox.send(number, "main", "tester")
    settle(workspace)
    assert sorted(each.Modality for each in orthanc.instances(AccessionNumber="A9")) == ["DOC", "ES", "KO", "SR"]
    deliver(workspace, *workspace.reports.all(number)[-1].folder.glob("*.dcm"))
    assert len(workspace.examinations.all()) == 2


def test_a_full_disk_refuses_objects_and_loses_none(orthanc, studies, evm):
    write_configuration(studies, orthanc.node_port, orthanc.url)
    Path("evm-workspace").mkdir()
    on_a_small_disk = f"mount -t tmpfs -o size=8m tmpfs evm-workspace && exec '{EVM}' node"
    with started(need("unshare", package="util-linux"), "-rm", "sh", "-c", on_a_small_disk) as node:
        wait_for(lambda: "Listening" in Path("node.log").read_text())
        pacs, filler = sender(orthanc.node_port), Path(f"/proc/{node.pid}/cwd/evm-workspace/filler")
        pacs.send([*studies.earlier, studies.marks, studies.later[0]])
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(8 << 20))
        with pytest.raises(UnavailableError, match="0xA700"):
            pacs.send([studies.later[1]])
        wait_for(lambda: any("Refused" not in line and ("full" in line or "space" in line) for line in _log()))
        filler.unlink()
        pacs.send([studies.later[1]])
        wait_for(
            lambda: any(studies.sites_found(each) == set(studies.sites) for each in orthanc.instances(Modality="SR"))
        )


def _log():
    return Path("node.log").read_text().splitlines()


def test_only_listed_callers_get_in(loopback_only, open_workspace, studies):
    callers = [{"ae_title": "PACS", "address": "127.0.0.1"}, {"ae_title": "SCOPE", "address": "127.0.0.2"}]
    workspace = open_workspace(port=(port := free_port()), callers=callers, quiet_seconds=3600)
    echoscu, storescu = need("/usr/bin/echoscu", package="dcmtk"), need("/usr/bin/storescu", package="dcmtk")
    with running(workspace):
        for calling, called, admitted in (("PACS", "EVM", True), ("SCOPE", "EVM", False), ("PACS", "OTHER", False)):
            done = subprocess.run(
                [echoscu, "-aet", calling, "-aec", called, "127.0.0.1", str(port)], capture_output=True
            )
            assert (done.returncode == 0) == admitted
        command = [storescu, "-aet", "PACS", "-aec", "EVM", "-R", "127.0.0.1", str(port), studies.marks]
        subprocess.run(command, check=True)
        with socket.create_connection(("127.0.0.1", port), timeout=30, source_address=("127.0.0.3", 0)) as stranger:
            assert stranger.recv(1) == b""
    entries = [(entry.actor, entry.action) for entry in workspace.audit.entries()]
    assert {("SCOPE@127.0.0.1", "was refused"), ("127.0.0.3", "was refused"), ("PACS@127.0.0.1", "received")} <= {
        *entries
    }


def test_tls_admits_only_known_certificates_and_a_silent_caller_holds_nobody_up(
    loopback_only, open_workspace, certificates
):
    tls = certificates.evm | {"authority": certificates.pacs["certificate"]}
    workspace, trusting = open_workspace(port=(port := free_port()), tls=tls), {"authority": tls["certificate"]}
    with running(workspace), socket.create_connection(("127.0.0.1", port)):
        sender(port, scheme="dicoms", tls=certificates.pacs | trusting).echo()
        for settings in (
            {"scheme": "dicoms", "tls": trusting},
            {"scheme": "dicoms", "tls": certificates.stranger | trusting},
            {},
        ):
            with pytest.raises(UnavailableError):
                sender(port, **settings).echo()


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_limits_hold_and_no_uid_becomes_a_path(loopback_only, open_workspace, studies, tmp_path):
    workspace = open_workspace(port=(port := free_port()), max_object_mb=1, max_associations=2, quiet_seconds=3600)
    pacs, entity = sender(port), AE()
    entity.add_requested_context(Verification)
    with running(workspace):
        with pytest.raises(UnavailableError, match="0xA700"):
            pacs.send([changed(studies.marks, tmp_path, EncapsulatedDocument=bytes(1_100_000))])
        with socket.create_connection(("127.0.0.1", port), timeout=30) as oversized:
            oversized.sendall(b"\x01\x00\xff\xff\xff\xff")
            assert oversized.recv(1) == b""
        odd = {"SOPInstanceUID": "../../../a", "StudyInstanceUID": "../../../b", "PatientID": "../../../c"}
        pacs.send([changed(studies.later[0], tmp_path, **odd)])
        with ExitStack() as held:
            for _ in range(3):
                held.callback((last := entity.associate("127.0.0.1", port, ae_title="EVM")).release)
            assert last.is_rejected
    (kept,) = workspace.folder.rglob("*.dcm")
    assert kept.parent == workspace.files.of(1) / "objects"
    assert not any(workspace.files.incoming.iterdir())
