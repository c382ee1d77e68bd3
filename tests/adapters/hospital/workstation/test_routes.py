import io
import random
import zipfile

import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from evm_adapters.cli.main import build_app
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.corrections.filing import with_order
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.hospital.workstation import live_search
from evm_adapters.hospital.workstation.server import create_app
from evm_platform.examination.frames import ArrayPixels
from evm_platform.examination.identity import Identity, Patient
from evm_platform.pipeline.mark.marks import Mark, read_marks
from evm_platform.study.truth import read_labelled_frames, read_truth
from tests.adapters.hospital.studies import BIRTH_DATE, NAME, PATIENT, changed, copy_of_video, report_of, settle
from tests.adapters.hospital.workstation.rig import TOKEN, unpack
from tests.films import number_in, write_film
from tests.orthanc import free_port


def upload(client, path, to="/examinations", **fields):
    return client.post(f"{to}/upload", params={"file": path.name, **fields}, content=path.read_bytes())


def change_marks(client, number, **changes):
    before = client.get(f"/examinations/{number}/marks").json()["labels"]
    return client.put(f"/examinations/{number}/marks", json={"before": before, "after": before | changes})


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def test_a_frame_is_the_same_however_it_is_reached(client, workspace, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    write_film(folder / "1.mp4", range(1, 26))
    write_film(folder / "2.mp4", range(26, 41))
    number = add_examination(workspace, folder, "test")
    for wanted in [1, 2, 3, 2, 25, 26, 40, *random.Random(0).choices(range(1, 41), k=20)]:
        facts, jpeg = unpack(client.get(f"/examinations/{number}/frames/{wanted}").content)
        assert facts["number"] == number_in(ArrayPixels(decoded(jpeg))) == wanted
    assert "frames 1 to 40" in client.get(f"/examinations/{number}/frames/41").text


def test_review_pictures_show_the_field_only(client, workspace, earlier):
    key_frames = workspace.baselines.load(earlier).key_frames
    between = next(number for number in range(1, 5) if number not in key_frames)
    picture, key = decoded(unpack(client.get(f"/examinations/{earlier}/fields/{between}").content)[1]), key_frames[1]
    outside = cv2.erode((~key.picture().mask).view(np.uint8), np.ones((17, 17), np.uint8)) > 0
    assert outside.any() and picture[outside].max() < 16
    assert np.corrcoef(picture.ravel(), key.picture().rgb.ravel())[0, 1] > 0.9


def test_wrong_marks_are_refused_and_change_nothing(client, workspace, earlier):
    saved = workspace.marks.get(earlier)
    for mark, words in (({"frame": 1, "x": 2, "y": 2}, "not on the tissue"), ({"frame": 9}, "no frame 9")):
        assert words in change_marks(client, earlier, marks=[{"site": "new", **mark}]).text
    nothing = {"marks": [], "empty_frames": []}
    assert client.put(f"/examinations/{earlier}/marks", json={"before": nothing, "after": nothing}).status_code == 409
    assert workspace.marks.get(earlier) == saved


def test_marking_does_not_wait_for_the_index(client, workspace, easy_studies, easy_phantom):
    number, mark = upload(client, easy_studies.later_video).json(), easy_phantom.surveillance.marks[0]
    assert "not on the tissue" in change_marks(client, number, marks=[{"site": "a", "frame": 1, "x": 2, "y": 2}]).text
    change_marks(client, number, marks=[mark.model_dump() | {"frame": 1}]).raise_for_status()
    Worker(workspace).drain()
    assert workspace.baselines.load(number).sites[0].marks[0].point == (mark.x, mark.y)


def test_exported_marks_are_a_studys_truth(client, workspace, earlier, tmp_path):
    mark = workspace.marks.get(earlier)[0].model_copy(update={"site": "=1+1"})
    change_marks(client, earlier, marks=[mark.model_dump()], empty_frames=[7]).raise_for_status()
    zipfile.ZipFile(io.BytesIO(client.get(f"/examinations/{earlier}/truth").content)).extractall(tmp_path)
    assert read_marks(tmp_path / "sites.csv") == [mark.model_copy(update={"tracking_uid": None})]
    assert read_truth(tmp_path / "truth.csv")[mark.frame, "=1+1"].point == (mark.x, mark.y)
    assert read_labelled_frames(tmp_path / "labelled-frames.csv") == {mark.frame, 7}
    assert "'=1+1" in (tmp_path / "sites.csv").read_text()


def test_a_truth_with_sites_of_two_examinations_makes_two_cases(client, workspace, earlier, easy_studies, tmp_path):
    first = workspace.marks.get(earlier)[0].model_copy(update={"tracking_uid": None})
    newer, newest = (Mark(site=name, frame=6, x=x, y=150) for name, x in (("newer", 250), ("newest", 200)))
    second = add_examination(workspace, easy_studies.later[0].parent, "test")
    workspace.marks.set(second, [newer], "test")
    last_file = changed(easy_studies.earlier[0], tmp_path, "third", StudyDate="20261201")
    third = add_examination(workspace, last_file, "test")
    workspace.marks.set(third, [each.model_copy(update={"frame": 1}) for each in (first, newer, newest)], "test")
    settle(workspace)
    for number in (earlier, second, third):
        exported = client.get(f"/examinations/{number}/truth").content
        zipfile.ZipFile(io.BytesIO(exported)).extractall(tmp_path / str(number))
    cases = [
        f"""{{ diagnostic = "{files[0].parent}", sites = "{number}/sites.csv", surveillance = "{last_file}", """
        f"""truth = "{third}/{truth}", labelled_frames = "{third}/labelled-frames.csv" }}"""
        for files, number, truth in (
            (easy_studies.earlier, earlier, "truth.csv"),
            (easy_studies.later, second, f"truth-after-examination-{second}.csv"),
        )
    ]
    (study := tmp_path / "study.toml").write_text(f'cases = [{", ".join(cases)}]\nmethods = ["{easy_studies.method}"]')
    compared = CliRunner().invoke(build_app(), ["compare", str(study), "-o", str(tmp_path / "out")])
    assert compared.exit_code == 0, compared.output
    truths = [read_truth(path) for path in sorted((tmp_path / str(third)).glob("truth*.csv"))]
    assert [list(each) for each in truths] == [[(1, "newer")], [(1, "site-1")]]


def test_with_the_pacs_down_a_file_is_added_without_its_accession_number(open_workspace, easy_studies):
    workspace = open_workspace({"main": {"url": f"dicom://PACS@127.0.0.1:{free_port()}"}})
    client = TestClient(create_app(workspace, TOKEN), "http://localhost/api")
    client.headers["Authorization"] = f"Bearer {TOKEN}"
    refused = upload(client, easy_studies.later_video, patient_id="7", accession="A1")
    assert "leave the accession number empty" in refused.text
    assert upload(client, easy_studies.later_video, patient_id="7").json() == 1


def test_a_receiver_that_only_stores_holds_up_no_accession_number(open_workspace):
    workspace = open_workspace({"copy": {"url": f"dicom://COPY@127.0.0.1:{free_port()}", "queries": False}})
    assert with_order(workspace.configuration, Identity(patient=PATIENT), "A1").study.accession == "A1"


def test_a_typed_id_cannot_contradict_the_file(client, workspace, easy_studies):
    assert "belongs to patient 'TEST-1'" in upload(client, easy_studies.later[0], patient_id="TEST-2").text
    assert not workspace.examinations.all()


def test_namesakes_are_listed_apart_and_a_typed_id_joins_neither_unasked(client, workspace, easy_studies, tmp_path):
    for issuer in ("ONE", "TWO", "ONE"):
        video = copy_of_video(easy_studies.later_video, tmp_path)
        add_examination(workspace, video, "test", Identity(patient=Patient(id="7", issuer=issuer)))
    patients = client.get("/examinations").json()["patients"]
    assert [[each["id"] for each in patient["examinations"]] for patient in patients] == [[3, 1], [2]]
    assert not client.get("/examinations", params={"search": "8"}).json()["patients"]
    assert "Choose that person" in upload(client, easy_studies.later_video, patient_id="7").text
    number = upload(client, easy_studies.later_video, patient_id="7", name="Third, Tom", new=True).json()
    assert workspace.examinations.get(number).identity.patient.name == "Third^Tom"
    assert not workspace.patients.questions()


def test_an_anonymous_dicom_file_takes_the_chosen_patient(client, workspace, earlier, easy_studies, tmp_path):
    number = upload(client, changed(easy_studies.later[0], tmp_path, PatientID=""), patient=1).json()
    settle(workspace)
    assert client.get(f"/examinations/{number}").json()["run"]["seen"] == 1
    assert report_of(workspace, number).PatientName == NAME


@pytest.mark.parametrize(
    ("who", "words"),
    [
        ({"patient_id": PATIENT.id}, "Choose that person"),
        ({"patient": 1, "scheduled": {"patient": {"id": "TEST-2"}}}, "not the one"),
        ({"patient": 1, "scheduled": {"patient": PATIENT.model_dump() | {"birth_date": "19600101"}}}, "not the one"),
        ({"scheduled": {"patient": PATIENT.model_dump() | {"issuer": ""}}}, "Choose that person"),
    ],
)
def test_live_never_guesses_the_patient(client, workspace, earlier, who, words):
    assert words in client.post("/live", json={"feed": "Test scope", **who}).text
    assert len(workspace.examinations.all()) == 1


def test_live_looks_for_the_sites_of_all_earlier_examinations(client, workspace, earlier, easy_studies):
    later = add_examination(workspace, easy_studies.later[0].parent, "test")
    workspace.marks.set(later, [Mark(site="new", frame=1), Mark(site="unusable", frame=99)], "test")
    settle(workspace)
    live = client.post("/live", json={"feed": "Test scope", "patient": 1}).json()
    assert ([site["name"] for site in live["sites"]], live["not_looked_for"]) == (
        ["site-1", "site-2", "new"],
        ["unusable"],
    )
    views = [client.get(f"/live/{live['examination']}/views/{index}") for index in (1, 2, 3)]
    assert [(unpack(each.content)[0]["date"], unpack(each.content)[0]["number"]) for each in views[:2]] == [
        ("20250101", 5),
        ("20260101", 1),
    ]
    assert views[2].status_code == 400
    assert "being recorded" in client.post("/patients/1/erasure").text


def test_live_starts_without_marks_that_are_not_learnt_in_time_and_says_so(client, earlier, monkeypatch):
    monkeypatch.setattr(live_search, "MARKS_WAIT", 0)
    change_marks(client, earlier, marks=[{"site": "scene", "frame": 1}]).raise_for_status()
    assert client.post("/live", json={"feed": "Test scope", "patient": 1}).json()["not_looked_for"] == ["scene"]
    assert "its newest marks are not used" in client.app.state.station.live.status()["warnings"][-1]


def test_a_truth_export_with_a_new_site_can_be_compared(client, workspace, earlier, easy_studies, tmp_path):
    later = add_examination(workspace, easy_studies.later_video, "test", Identity(patient=PATIENT))
    workspace.marks.set(later, [Mark(site=name, frame=1, x=250, y=150) for name in ("site-1", "new")], "test")
    settle(workspace)
    for number in (earlier, later):
        exported = zipfile.ZipFile(io.BytesIO(client.get(f"/examinations/{number}/truth").content))
        exported.extractall(tmp_path / str(number))
    truth = {site for _, site in read_truth(tmp_path / f"{later}/truth.csv")}
    assert truth == {"site-1"} <= {mark.site for mark in read_marks(tmp_path / f"{earlier}/sites.csv")}
    assert len(read_marks(tmp_path / f"{later}/sites.csv")) == 2


def test_a_half_written_video_is_refused_or_set_aside_under_its_own_name(client, workspace, easy_studies, tmp_path):
    (half := tmp_path / "half.mp4").write_bytes(easy_studies.later_video.read_bytes()[:3000])
    answer = upload(client, half)
    settle(workspace)
    shown = client.get(f"/examinations/{answer.json()}").text if answer.is_success else answer.text
    assert "half.mp4" in shown and str(workspace.folder) not in shown


def test_a_site_keeps_its_clip_but_not_another_patients(client, workspace, earlier, easy_studies, tmp_path):
    site = f"/examinations/{earlier}/clips/{workspace.marks.get(earlier)[0].tracking_uid}"
    upload(client, easy_studies.later_video, site).raise_for_status()
    assert (
        "different patients" in upload(client, changed(easy_studies.later[0], tmp_path, PatientID="TEST-2"), site).text
    )
    (broken := tmp_path / "broken.mp4").write_bytes(easy_studies.later_video.read_bytes()[:300])
    assert upload(client, broken, site).status_code == 400
    assert client.get(site).content == easy_studies.later_video.read_bytes()
    assert "no such site" in upload(client, easy_studies.later_video, f"/examinations/{earlier}/clips/1.2").text


def test_the_audit_record_has_reads_but_no_names(client, workspace, earlier):
    for _ in range(3):
        client.get(f"/examinations/{earlier}/frames/1").raise_for_status()
    client.get("/examinations", params={"search": NAME}).raise_for_status()
    entries = [each for each in workspace.audit.entries() if each.actor.startswith("workstation")]
    assert [(each.action, each.examination) for each in entries] == [("read", earlier), ("listed examinations", None)]
    assert NAME not in repr(entries) and BIRTH_DATE not in repr(entries)
