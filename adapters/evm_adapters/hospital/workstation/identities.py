"""Who a person says that an examination is of."""

from pydantic import BaseModel

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.corrections.filing import typed_patient
from evm_adapters.hospital.workstation.station import Number
from evm_platform.base.errors import EvmError
from evm_platform.examination.identity import Identity, Patient


class Who(BaseModel):
    """A patient of the workspace, chosen by name; or the details of a new one."""

    patient: Number | None = None
    patient_id: str = ""
    name: str = ""
    birth_date: str = ""
    new: bool = False
    """The patients who have this ID already were shown, and it is none of them."""

    def choice(self, workspace: Workspace) -> int | Patient | None:
        if self.patient or not self.patient_id.strip():
            return self.patient
        self._check_shown(workspace, self.patient_id.strip())
        return typed_patient(self.patient_id, self.name, self.birth_date)

    def naming(self, workspace: Workspace, known: Identity) -> Identity:
        """`known` is what a file or the worklist says. A typed ID that contradicts it is refused."""
        if known.patient:
            return known.with_patient_id(self.patient_id.strip() or None)
        choice = self.choice(workspace)
        return known.model_copy(
            update={"patient": workspace.patients.get(choice).main if isinstance(choice, int) else choice}
        )

    def check_chosen(self, workspace: Workspace, stated: Patient) -> None:
        """Someone whom the worklist names may be a known patient, without being surely so."""
        doubtful = any(each.may_be(stated) for each in workspace.patients.with_id(stated.id))
        if doubtful and not (self.patient or workspace.patients.recognise(stated)):
            self._check_shown(workspace, stated.id)

    def tell_apart(self, workspace: Workspace, examination: int, by: str) -> None:
        """Nobody is asked again what they have just said."""
        own = workspace.patients.get(workspace.examinations.get(examination).patient)
        for other in workspace.patients.with_id(own.main.id) if self.new and own.main else []:
            if other.id != own.id:
                workspace.patients.tell_apart(own.id, other.id, by)

    def _check_shown(self, workspace: Workspace, patient_id: str) -> None:
        if not self.new and workspace.patients.with_id(patient_id):
            raise EvmError("A patient with this ID is known already. Choose that person, or say that it is another.")
