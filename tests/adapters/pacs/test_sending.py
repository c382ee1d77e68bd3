"""Nothing counts as checked or stored without the archive's word for it."""

import threading
from contextlib import nullcontext
from pathlib import Path

import pydicom
import pytest
from pydicom.uid import VLEndoscopicImageStorage
from pynetdicom import evt
from pynetdicom.pdu import P_DATA_TF

from evm_adapters.configuration import Configuration, load_configuration
from evm_adapters.dicom.objects import dataset
from evm_adapters.pacs import connect
from evm_adapters.pacs.accessions import with_known_study
from evm_adapters.pacs.classes import COMMITMENT, FIND, WORKLIST
from evm_adapters.pacs.client import UnavailableError
from evm_adapters.pacs.commitment import WELL_KNOWN_INSTANCE
from evm_adapters.pacs.results import send_results
from evm_platform import EvmError
from evm_platform.examination.identity import Identity, Patient
from tests.adapters.pacs.archives import client, dimse_archive, web_archive
from tests.objects import write_object
from tests.orthanc import free_port

UID = "2.25.7"
ORDER = Identity(patient=Patient(id="TEST-1")).with_accession("A1")
SIGN_IN = "<html>Sign in</html>"


@pytest.fixture
def report(tmp_path):
    return write_object(tmp_path / "report.dcm", SOPClassUID=pydicom.uid.ComprehensiveSRStorage, SOPInstanceUID=UID)


@pytest.fixture
def picture(tmp_path):
    return write_object(tmp_path / "picture.dcm", SOPInstanceUID=UID)


def receipt(uid):
    return dataset(ReferencedSOPSequence=[dataset(ReferencedSOPInstanceUID=uid)])


def failure(reason):
    return dataset(FailedSOPSequence=[dataset(ReferencedSOPInstanceUID=UID, FailureReason=reason)])


def storing(stored):
    def store():
        stored.append(UID)
        return 200, receipt(UID)

    return store


@pytest.mark.parametrize("answer", [(503, ""), (400, ""), (401, ""), (404, ""), (200, SIGN_IN), (200, "{}")])
def test_a_failed_search_stops_the_report_and_invents_no_study(report, answer):
    stored = []
    with web_archive(lambda *_: answer, storing(stored)) as url:
        with pytest.raises(UnavailableError, match="could not be checked"):
            send_results(client(url), report.parent)
        with pytest.raises(UnavailableError):
            with_known_study(client(url), ORDER)
    assert not stored


@pytest.mark.parametrize("status", [501, 405, 403])
def test_an_archive_without_a_query_service_gets_the_report_only_if_so_configured(report, status):
    stored = []
    with web_archive(lambda *_: (status, ""), storing(stored)) as url:
        with pytest.raises(UnavailableError, match="queries = false"):
            send_results(client(url), report.parent)
        assert not stored
        client(url, queries=False).echo()
        assert send_results(client(url, queries=False), report.parent) == [UID]


def test_an_archive_that_rejects_c_find_gets_the_report_only_if_so_configured(report):
    stored = []
    handlers = {evt.EVT_C_STORE: lambda event: stored.append(event) or 0}
    with dimse_archive([pydicom.uid.ComprehensiveSRStorage], handlers) as url:
        with pytest.raises(UnavailableError, match="queries = false"):
            send_results(client(url), report.parent)
        assert not stored
        assert send_results(client(url, queries=False), report.parent) == [UID]


@pytest.mark.parametrize("fault", ["status", "silence", "abort"])
def test_a_failed_c_find_stops_the_report(report, fault):
    stored, over = [], threading.Event()

    def find(event):
        if fault == "silence":
            over.wait()
        elif fault == "abort":
            event.assoc.abort()
        yield 0xA700, None

    handlers = {evt.EVT_C_FIND: find, evt.EVT_C_STORE: lambda event: stored.append(event) or 0}
    with dimse_archive([FIND, pydicom.uid.ComprehensiveSRStorage], handlers) as url:
        with pytest.raises(UnavailableError, match="could not be checked"):
            send_results(client(url, timeout_seconds=1), report.parent)
        over.set()
    assert not stored


@pytest.mark.parametrize(
    ("held", "ordered", "wanted", "outcome"),
    [
        (None, ["CT"], ["ES"], "is for CT"),
        (["CT", "SR"], [], ["ES"], "is for CT"),
        (["SR"], ["CT"], ["ES"], "is for CT"),
        (["US"], [], ["ES"], "is for US"),
        (["US"], [], ["ES", "US"], "2.25.1"),
        (["RF"], ["ES"], ["ES"], "2.25.1"),
        (["ES", "US"], ["US"], ["ES"], "2.25.1"),
        (["OT", "DOC"], [], ["ES"], "2.25.1"),
        ([], [], ["ES"], "2.25.1"),
        (None, ["ES", "CT"], ["ES"], "2.25.20"),
        (None, [""], ["ES"], "2.25.20"),
    ],
)
def test_a_typed_accession_number_joins_only_an_endoscopy(held, ordered, wanted, outcome):
    def find(event):
        order = {"PatientID": "TEST-1", "AccessionNumber": "A1"}
        if event.context.abstract_syntax == WORKLIST:
            for at, modality in enumerate(ordered):
                steps = [dataset(Modality=modality)]
                yield 0xFF00, dataset(**order, StudyInstanceUID=f"2.25.2{at}", ScheduledProcedureStepSequence=steps)
        elif held is not None:
            yield 0xFF00, dataset(**order, StudyInstanceUID="2.25.1", ModalitiesInStudy=held)

    with dimse_archive([FIND, WORKLIST], {evt.EVT_C_FIND: find}) as url:
        pacs = connect(Configuration(workstation={"worklist": {"modalities": wanted}}), url)
        if outcome.startswith("is for"):
            with pytest.raises(EvmError, match=f"{outcome}, not for an endoscopy"):
                with_known_study(pacs, ORDER)
        else:
            assert with_known_study(pacs, ORDER).study.uid == outcome


def test_a_failed_worklist_invents_no_study_and_an_absent_one_is_no_obstacle():
    def find(event):
        yield (0xA700 if event.context.abstract_syntax == WORKLIST else 0), None

    with dimse_archive([FIND, WORKLIST], {evt.EVT_C_FIND: find}) as url, pytest.raises(UnavailableError):
        with_known_study(client(url), ORDER)
    with dimse_archive([FIND], {evt.EVT_C_FIND: find}) as url:
        assert with_known_study(client(url), ORDER) == ORDER


@pytest.mark.parametrize(
    "answer", [(200, SIGN_IN), (200, ""), (200, "{}"), (200, receipt("2.25.8")), (202, failure(1))]
)
def test_only_a_receipt_with_the_uid_counts_as_stored(picture, answer):
    with web_archive(None, lambda: answer) as url, pytest.raises(UnavailableError):
        client(url).send([picture])


@pytest.mark.parametrize(
    ("body", "listed", "outcome"),
    [
        (failure(0x0111), False, None),
        (failure(45070), False, None),
        ("", True, None),
        (failure(0xA700), False, UnavailableError),
        (failure(0xA900), False, EvmError),
        ("", False, EvmError),
    ],
)
def test_a_conflict_is_retried_only_if_it_can_pass(picture, body, listed, outcome):
    raised = None
    with web_archive(lambda *_: (200, [dataset(SOPInstanceUID=UID)] * listed), lambda: (409, body)) as url:
        try:
            client(url).send([picture])
        except EvmError as error:
            raised = type(error)
    assert raised is outcome


def test_a_duplicate_status_counts_as_stored_and_a_failure_does_not(picture):
    statuses = [0xA700, 0x0111]
    with dimse_archive([VLEndoscopicImageStorage], {evt.EVT_C_STORE: lambda _: statuses.pop()}) as url:
        client(url).send([picture])
        with pytest.raises(UnavailableError, match="A700"):
            client(url).send([picture])


def test_orthanc_commits_to_what_it_keeps_and_not_to_what_it_drops(orthanc, picture, tmp_path):
    (script := tmp_path / "drop.lua").write_text(
        "function ReceivedInstanceFilter(tags) return tags.PatientID ~= 'DROPPED' end"
    )
    orthanc.start(LuaScripts=[str(script)])
    pacs = client(orthanc.url, commit=True, move_port=orthanc.move_port)
    pacs.send([picture])
    dropped = write_object(tmp_path / "dropped.dcm", PatientID="DROPPED")
    client(orthanc.url).send([dropped])
    with pytest.raises(UnavailableError, match="does not commit to keeping 1 of"):
        pacs.send([picture, dropped])
    assert [each.SOPInstanceUID for each in orthanc.instances()] == [UID]


@pytest.mark.slow
@pytest.mark.parametrize("right_transaction", [True, False])
def test_a_commitment_on_the_same_association_counts_only_for_its_own_transaction(picture, right_transaction):
    requests = []

    def action(event):
        requests.append(event.action_information)
        return 0, None

    def report_after_the_response(event):
        if requests and isinstance(event.pdu, P_DATA_TF):
            information = requests.pop()
            information.TransactionUID += "" if right_transaction else "1"
            arguments = information, 1, COMMITMENT, WELL_KNOWN_INSTANCE
            threading.Thread(target=event.assoc.send_n_event_report, args=arguments, daemon=True).start()

    handlers = {evt.EVT_C_STORE: lambda _: 0, evt.EVT_N_ACTION: action, evt.EVT_PDU_SENT: report_after_the_response}
    with dimse_archive([VLEndoscopicImageStorage, COMMITMENT], handlers) as url:
        pacs = client(url, commit=True, commit_seconds=0.1, move_port=free_port())
        with nullcontext() if right_transaction else pytest.raises(UnavailableError, match="has not reported"):
            pacs.send([picture])


def test_the_example_of_archives_loads():
    archives = load_configuration(Path(__file__).parents[3] / "docs/examples/archives.toml").pacs
    assert [(each.commit, each.queries) for each in archives.values()] == [(True, True), (False, True), (False, False)]
