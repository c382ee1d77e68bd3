import pytest

from evm_platform import EvmError
from evm_platform.examination.identity import Identity, Patient, Study, one_identity, same_patient

NOBODY = Identity()


def of(id="A", **details):
    return Identity(patient=Patient(id=id, **details))


@pytest.mark.parametrize(
    ("earlier", "current", "typed"),
    [
        (of("A"), of("B"), None),
        (of("A"), of("B"), "A"),
        (of("A"), of("B"), "B"),
        (of(issuer="north"), of(issuer="south"), None),
        (of(issuer="north"), of(), None),
        (of(issuer="north"), of(issuer="south"), "A"),
        (of(issuer="north", birth_date="19500101"), of(birth_date="19600101"), "A"),
        (of(birth_date="19500101"), of(birth_date="19600101"), None),
        (of(), NOBODY, None),
        (NOBODY, of(), None),
        (of("A"), NOBODY, "B"),
        (NOBODY, of("A"), "B"),
        (NOBODY, NOBODY, "A"),
        (of(), NOBODY, " "),
    ],
)
def test_a_patient_who_may_be_another_is_refused(earlier, current, typed):
    with pytest.raises(EvmError) as refusal:
        same_patient(earlier, current, typed)
    assert "1950" not in str(refusal.value)


def test_a_typed_id_names_the_side_that_has_none_and_inherits_nothing():
    known = of(issuer="north", name="Test^One", birth_date="19500101")
    assert same_patient(known, NOBODY, "A").patient == Patient(id="A", typed=True)
    assert same_patient(NOBODY, known, "A") == known
    assert same_patient(NOBODY, NOBODY) == NOBODY


@pytest.mark.parametrize(
    "mixed",
    [
        [of("A"), of("B")],
        [of(), NOBODY],
        [of(), of(birth_date="19500101"), of(birth_date="19600101")],
        [Identity(study=Study(uid="1.1")), Identity(study=Study(uid="1.2"))],
    ],
)
def test_a_mixed_folder_is_refused(mixed):
    with pytest.raises(EvmError, match="mixes"):
        one_identity(mixed, "folder")


def test_an_accession_number_never_overrides_the_sources():
    assert NOBODY.with_accession("7").study.accession == "7"
    with pytest.raises(EvmError, match="accession"):
        Identity(study=Study(accession="8")).with_accession("7")


def test_an_absent_issuer_is_a_question_that_the_typed_id_or_a_shared_study_answers():
    with pytest.raises(EvmError, match="confirm that with --patient-id"):
        same_patient(of(), of(issuer="north"))
    assert same_patient(of(), of(issuer="north"), "A") == of(issuer="north")
    in_one_study = [each.model_copy(update={"study": Study(uid="1.1")}) for each in (of(), of(issuer="north"))]
    assert one_identity(in_one_study, "folder").patient.id == "A"
