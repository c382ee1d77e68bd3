import socket
from contextlib import contextmanager
from functools import partial

import pytest
from pydicom import uid
from pynetdicom import AE, build_context, evt

from evm_adapters.configuration import Caller, Configuration, Tls
from evm_adapters.hospital.node.service import receive
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.pacs.classes import ECHO
from evm_adapters.pacs.listener import Listener, StoreHandler
from evm_adapters.pacs.streaming import Intake
from tests.objects import write_mixed_study
from tests.orthanc import free_port, wait_for


@contextmanager
def listening(folder, port=None, keep=print, callers=()):
    address = "127.0.0.1", port or free_port()
    with Listener("EVM", address, callers, Tls(), Intake(folder, 10**6), StoreHandler(keep)):
        yield address


def test_orthanc_forwards_a_mixed_study_and_only_the_endoscopy_is_kept(orthanc, tmp_path, host):
    pictures, others = write_mixed_study(tmp_path / "study")
    orthanc.store(*others, *pictures)
    workspace = Workspace(Configuration(workspace=tmp_path / "workspace"), host)
    with listening(workspace.files.incoming, orthanc.node_port, partial(receive, workspace)):
        sent = orthanc.http.post("/modalities/node/store", json=orthanc.http.get("/studies").json())
    assert sent.is_success, sent.text
    assert (sent.json()["InstancesCount"], sent.json()["FailedInstancesCount"]) == (6, 0)
    kept = [path for path in workspace.folder.rglob("*") if path.is_file() and path.read_bytes()[128:132] == b"DICM"]
    assert len(kept) == len(pictures)


def test_each_proposal_gets_the_callers_first_syntax_that_can_be_read(tmp_path):
    offers = [
        ([uid.JPEGLosslessSV1, uid.JPEGBaseline8Bit], uid.JPEGLosslessSV1),
        ([uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit], uid.ExplicitVRLittleEndian),
        ([uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian], uid.JPEGBaseline8Bit),
        ([uid.HTJ2K, uid.RLELossless, uid.JPEG2000], uid.RLELossless),
    ]
    with listening(tmp_path) as address:
        contexts = [build_context(uid.VLEndoscopicImageStorage, offered) for offered, _ in offers]
        association = AE().associate(*address, contexts, "EVM")
        taken = [each.transfer_syntax[0] for each in association.accepted_contexts]
        association.release()
    assert taken == [expected for _, expected in offers]


@pytest.mark.parametrize(
    ("padding", "called", "logged"),
    [(b"\0", b"EVM", ""), (b"\x01", b"EVM", "not valid DICOM"), (b" ", b"OTHER", "called ae title not recognised")],
)
def test_titles_padded_with_nul_get_in_and_refusals_are_logged(tmp_path, caplog, padding, called, logged):
    sent = []
    with listening(tmp_path, callers=[Caller(ae_title="TOWER", address="127.0.0.1")]) as address:
        handlers = [(evt.EVT_DATA_SENT, lambda event: sent.append(event.data))]
        AE("TOWER").associate(*address, [build_context(ECHO)], "EVM", evt_handlers=handlers).release()
        request = sent[0][:10] + called.ljust(16, padding) + b"TOWER".ljust(16, padding) + sent[0][42:]
        with socket.create_connection(address) as connection:
            connection.sendall(request)
            accepted = connection.recv(1) == b"\x02"
        assert accepted == (not logged)
        wait_for(lambda: logged in caplog.text, 20)
