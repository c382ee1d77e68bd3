"""Who an examination belongs to, and the rules that keep two patients apart."""

from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record

MAX_ID_LENGTH = 64
MAX_ACCESSION_LENGTH = 16


class Patient(Record):
    """Values as DICOM writes them; unknown ones are empty."""

    id: str
    issuer: str = ""
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    typed: bool = False
    """The ID came from --patient-id, so it says nothing about the issuer."""

    def conflict(self, other: "Patient") -> str | None:
        """Why the two cannot be taken for one patient, in words that hold no name or birth date."""
        if self.id != other.id:
            return f"patient IDs '{self.id}' and '{other.id}'"
        if self.issuer != other.issuer and not (self.typed or other.typed):
            return f"ID '{self.id}' from issuers '{self.issuer}' and '{other.issuer}'"
        if self.birth_date and other.birth_date and self.birth_date != other.birth_date:
            return f"ID '{self.id}' with two birth dates"
        return None

    def may_be(self, other: "Patient") -> bool:
        """Nothing sets the two apart, except perhaps that one states no issuer. A person must say if they are one."""
        unstated = not (self.issuer and other.issuer)
        return not self.model_copy(update={"typed": self.typed or unstated}).conflict(other)


class Code(Record):
    value: str
    scheme: str
    meaning: str


class Study(Record):
    """Values as DICOM writes them; unknown ones are empty."""

    uid: str = ""
    id: str = ""
    date: str = ""
    time: str = ""
    accession: str = ""
    description: str = ""
    referring_physician: str = ""
    region: Code | None = None
    body_part: str = ""


class Identity(Record):
    patient: Patient | None = None
    study: Study | None = None

    def with_patient_id(self, patient_id: str | None) -> "Identity":
        """Name an anonymous examination's patient. An ID that contradicts the source is refused."""
        if patient_id is None:
            return self
        patient_id = _typed(patient_id, "--patient-id", MAX_ID_LENGTH)
        if self.patient is None:
            return self.model_copy(update={"patient": Patient(id=patient_id, typed=True)})
        if self.patient.id != patient_id:
            raise EvmError(f"--patient-id is '{patient_id}', but the source belongs to patient '{self.patient.id}'.")
        return self

    def with_accession(self, accession: str | None) -> "Identity":
        """Name the order that an examination belongs to. A number that contradicts the source is refused."""
        if accession is None:
            return self
        accession, study = _typed(accession, "--accession", MAX_ACCESSION_LENGTH), self.study or Study()
        if study.accession not in ("", accession):
            raise EvmError(f"--accession is '{accession}', but the source's study has '{study.accession}'.")
        return self.model_copy(update={"study": study.model_copy(update={"accession": accession})})


def _typed(text: str, option: str, longest: int) -> str:
    text = text.strip()
    if not 0 < len(text) <= longest or "\\" in text or not text.isprintable():
        raise EvmError(f"{option} takes 1 to {longest} printable characters, without a backslash.")
    return text


def one_identity(identities: list[Identity], where: str) -> Identity:
    """The identity that all the objects of an examination share."""
    patients = list(dict.fromkeys(each.patient for each in identities if each.patient))
    # Within one study, devices differ in whether they state the issuer.
    in_a_study = all(each.study and each.study.uid for each in identities)
    for position, patient in enumerate(patients):
        for other in patients[:position]:
            if (conflict := other.conflict(patient)) and not (in_a_study and other.may_be(patient)):
                raise EvmError(f"{where} mixes patients ({conflict}). Give each patient a folder of their own.")
    if patients and not all(each.patient for each in identities):
        raise EvmError(f"{where} mixes files of patient '{patients[0].id}' with files of no patient. Separate them.")
    if len({each.study.uid for each in identities if each.study and each.study.uid}) > 1:
        raise EvmError(f"{where} mixes several studies. Give each examination a folder of its own.")
    fullest = max(patients, key=lambda patient: bool(patient.birth_date), default=None)
    return Identity(patient=fullest, study=next((each.study for each in identities if each.study), None))


def same_patient(earlier: Identity, current: Identity, patient_id: str | None = None) -> Identity:
    """The current examination's identity, once it is sure to be the earlier one's patient.

    `patient_id` names whichever side has no identity of its own. It also vouches for a side that states no issuer.
    """
    if earlier.patient is None and current.patient is not None:
        earlier = earlier.with_patient_id(patient_id)
    current = current.with_patient_id(patient_id)
    if earlier.patient is None and patient_id is not None:
        raise EvmError("Neither examination names a patient. Index the baseline with the same --patient-id first.")
    if earlier.patient and current.patient:
        conflict = earlier.patient.conflict(current.patient)
        if conflict and not earlier.patient.may_be(current.patient):
            raise EvmError(f"The two examinations belong to different patients ({conflict}). Check both files.")
        if conflict and patient_id is None:
            raise EvmError(
                f"Only one of the two examinations says who issued the ID '{current.patient.id}', so they may belong "
                "to different patients. If they are one person, confirm that with --patient-id."
            )
    elif known := earlier.patient or current.patient:
        named, nameless = ("baseline", "new examination") if earlier.patient else ("new examination", "baseline")
        raise EvmError(
            f"The {named} belongs to patient '{known.id}', and the {nameless} names no patient. "
            f"Give the {nameless}'s patient with --patient-id."
        )
    return current
