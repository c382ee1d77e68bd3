"""Studies and the worklist of a configured PACS."""

from datetime import date

from fastapi import APIRouter
from pydantic import BaseModel

from evm_adapters.configuration import Worklist
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, allow
from evm_adapters.hospital.workstation.station import By, Here, Station
from evm_adapters.pacs import connect
from evm_adapters.pacs.client import Client
from evm_adapters.pacs.queries import ScheduledStep, find_steps, find_studies
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.examination.identity import Identity

STUDIES_SHOWN = 100

router = APIRouter(prefix="/pacs")


class WorklistView(Record):
    steps: list[ScheduledStep]
    filter: Worklist


class Question(BaseModel):
    pacs: str
    patient_id: str = ""
    accession: str = ""
    study_uid: str = ""

    def client(self, station: Station) -> Client:
        """By name only: a browser cannot make the server call an address of its choice."""
        if self.pacs not in station.workspace.configuration.pacs:
            raise EvmError("The configuration has no such PACS. Reload the page.")
        return connect(station.workspace.configuration, self.pacs)


@router.post("/studies")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def studies(question: Question, station: Here, by: By) -> list[Identity]:
    keys = {"patient_id": question.patient_id.strip(), "accession": question.accession.strip()}
    if not any(keys.values()):
        raise EvmError("Give a patient ID or an accession number.")
    pacs = question.client(station)
    station.workspace.audit.record(by, "searched", None, pacs=question.pacs, **keys)
    return find_studies(pacs, **keys)[::-1][:STUDIES_SHOWN]


@router.post("/worklist")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def worklist(question: Question, station: Here, by: By) -> WorklistView:
    """Only this room's endoscopies: an examination that is started from a CT order is filed under the CT."""
    pacs, wanted = question.client(station), station.settings.worklist
    station.workspace.audit.record(by, "read the worklist", pacs=question.pacs)
    # A query takes one modality, and a server may ignore it, so the answers are filtered too.
    modality = wanted.modalities[0] if len(wanted.modalities) == 1 else ""
    steps = [
        step
        for step in find_steps(pacs, date=f"{date.today():%Y%m%d}", modality=modality)
        if step.identity.patient and step.modality in wanted.modalities
        if not wanted.stations or set(step.stations) & set(wanted.stations)
    ]
    return WorklistView(steps=steps, filter=wanted)


@router.post("/fetch")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def fetch(question: Question, station: Here, by: By) -> int:
    with station.workspace.files.scratch() as scratch:
        question.client(station).fetch(scratch, question.study_uid)
        station.workspace.audit.record(by, "fetched", pacs=question.pacs, study=question.study_uid)
        try:
            return add_examination(station.workspace, scratch, by)
        except EvmError as error:
            raise EvmError(str(error).replace(str(scratch), "The study")) from error
