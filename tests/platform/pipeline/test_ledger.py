import json

import pytest

from evm_platform import EvmError, retarget
from evm_platform.examination.identity import Patient
from evm_platform.pipeline.ledger import Owner, check_results_folder
from evm_platform.pipeline.reporting import write_reports

ANNA = Patient(id="T1", issuer="HERE", name="Test^Anna", birth_date="19600102")


class Note:
    def recipe(self):
        return {"name": "note"}

    def write(self, text, folder):
        (folder / "note.txt").write_text(text)


def run_of(patient, *clips, **changes):
    return Owner.of("retarget", patient and patient.model_copy(update=changes), clips)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (run_of(ANNA, "a"), run_of(ANNA, "a", id="T2")),
        (run_of(ANNA), run_of(ANNA, issuer="ELSEWHERE")),
        (run_of(ANNA), run_of(ANNA, birth_date="19710304")),
        (run_of(ANNA, "a"), run_of(None, "b")),
        (run_of(None, "a"), run_of(ANNA, "b")),
        (run_of(None, "a"), run_of(None, "b")),
        (run_of(ANNA), Owner.of("atlas query", ANNA)),
        (Owner(command="compare"), Owner(command="atlas evaluate")),
    ],
)
def test_results_replace_none_of_another_patient_or_kind(tmp_path, first, second):
    write_reports("first", tmp_path, [Note()], owner=first)
    with pytest.raises(EvmError, match="Name another folder"):
        write_reports("second", tmp_path, [Note()], owner=second)
    assert (tmp_path / "note.txt").read_text() == "first"
    (tmp_path / "note.txt").unlink()
    check_results_folder(tmp_path, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [(run_of(ANNA, "a"), run_of(ANNA, "b")), (run_of(None, "a"), run_of(ANNA, "a")), (run_of(None), run_of(None))],
)
def test_a_patients_own_results_are_replaced(tmp_path, first, second):
    write_reports("first", tmp_path, [Note()], owner=first)
    write_reports("second", tmp_path, [Note()], owner=second)
    assert (tmp_path / "note.txt").read_text() == "second"
    assert not any(secret in path.read_text() for path in tmp_path.iterdir() for secret in ("Anna", "19600102"))


def test_a_folder_of_the_first_release_is_known_by_its_content_before_a_frame_is_read(tmp_path, baseline, case):
    (tmp_path / ".evm-files").write_text("result.json")
    (tmp_path / "result.json").write_text(json.dumps({"patient_id": "T9", "sites": [], "baseline": {"clips": []}}))
    with pytest.raises(EvmError, match="patient 'T9'"):
        retarget(baseline, case / "surveillance.mp4", tmp_path, progress=lambda *_: pytest.fail("it read a frame"))


def test_a_damaged_ledger_still_guards_the_results(tmp_path):
    (tmp_path / ".evm-files").write_text('{"owner": {"command": "retarget", "clips": ["' + "a" * 300)
    (tmp_path / "result.json").write_text(json.dumps({"patient_id": "T1", "sites": [], "baseline": {"clips": []}}))
    check_results_folder(tmp_path, run_of(ANNA))
    with pytest.raises(EvmError, match="another patient"):
        check_results_folder(tmp_path, run_of(ANNA, id="T2"))
