import csv
import json
import re
import shutil

import numpy as np
import pydicom
import pytest
from PIL import Image
from sklearn.metrics import accuracy_score, confusion_matrix, recall_score
from typer.testing import CliRunner

from evm_adapters.cli.main import build_app
from evm_adapters.phantom import crypts
from evm_platform import EvmError
from tests.dicom_checks import assert_valid

LABEL = "<b>=irrégulier"


def evm(*arguments):
    result = CliRunner().invoke(build_app(), [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    manifest = crypts.write_example(tmp_path_factory.mktemp("example"))
    manifest.write_text(manifest.read_text().replace("irregular", LABEL), encoding="utf-8")
    assert "24 stills" in evm("atlas", "build", manifest, "-o", manifest.with_name("a"), "--method", "atlas-andre")
    return manifest.parent


@pytest.mark.slow
def test_reports_are_valid_keep_text_as_text_and_name_no_other_patient(example, tmp_path):
    said = evm("atlas", "query", example / "a", example / "query.png", "-o", tmp_path, "--patient-id", "TEST-9")
    assert said.startswith(f"Frame 1: {LABEL}")
    assert_valid(*tmp_path.glob("*.dcm"))
    report, page = pydicom.dcmread(tmp_path / "report.dcm"), (tmp_path / "report.html").read_text(encoding="utf-8")
    (answer,) = json.loads((tmp_path / "result.json").read_text(encoding="utf-8"))["answers"]
    texts = [element.value for element in report.iterall() if element.keyword == "TextValue"]
    assert report.PatientID == "TEST-9"
    for each in answer["neighbours"]:
        assert any(text.startswith(f"{each['label']} (atlas image {each['image']},") for text in texts)
    assert all("240 µm was assumed" in each for each in (said, page, " ".join(texts)))
    assert LABEL not in page
    assert "&lt;b&gt;=irrégulier" in page
    for file in tmp_path.iterdir():
        assert b"test patient" not in file.read_bytes()
        assert b"stills/" not in file.read_bytes()
    assert "test patient 6\tstills/23.png" in evm("atlas", "list", example / "a")


@pytest.mark.slow
def test_a_second_query_leaves_nothing_of_the_first_and_can_say_nothing_is_similar(example, tmp_path):
    evm("atlas", "query", example / "a", example / "clip", "--fps", "12", "-o", tmp_path)
    assert_valid(*tmp_path.glob("*.dcm"), templates=False)
    said = evm("atlas", "query", example / "a", example / "query.png", "-o", tmp_path, "--set", "retrieval.reach=0.01")
    assert "Nothing in the atlas is similar" in said
    assert "Nothing in the atlas is similar" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("evidence-*"))) == 1
    assert_valid(*tmp_path.glob("*.dcm"), templates=False)


@pytest.mark.slow
def test_the_default_method_builds_and_answers_a_tinted_export(example, tmp_path):
    evm("atlas", "build", example / "manifest.csv", "-o", tmp_path / "a")
    grey = np.asarray(Image.open(example / "query.png"))
    Image.fromarray(np.dstack([grey // 2, grey, grey // 2])).save(tmp_path / "green.png")
    said = evm("atlas", "query", tmp_path / "a", tmp_path / "green.png", "-o", tmp_path / "out", "--field-of-view", 240)
    assert said.startswith(f"Frame 1: {LABEL}")
    assert "assumed" not in said
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    percent, microns = re.search(r'width: ([\d.]+)%"></span>(\d+) µm<', page).groups()
    assert int(microns) / (float(percent) / 100) == pytest.approx(240, rel=0.03)


@pytest.mark.slow
def test_images_are_relabelled_and_removed(example, tmp_path):
    path = shutil.copy(example / "a", tmp_path)
    assert "other: 2" in evm("atlas", "relabel", path, 1, 2, "--to", "other")
    assert "22 stills" in evm("atlas", "remove", path, "--labelled", "other")


@pytest.mark.slow
def test_evaluation_agrees_with_scikit_learn(example, tmp_path):
    methods = "--method", "atlas-andre", "--method", "atlas-haralick", "--set", "verification.words.sample=300"
    evm("atlas", "evaluate", example / "manifest.csv", "-o", tmp_path, *methods)
    summary = {(r["method"], r["k"], r["measure"], r["label"]): r for r in table(tmp_path / "summary.csv")}
    votes = [row for row in table(tmp_path / "votes.csv") if (row["method"], row["k"]) == ("atlas-haralick", "3")]
    truth, voted = [row["label"] for row in votes], [row["vote"] for row in votes]
    recalls = recall_score(truth, voted, labels=["regular", LABEL], average=None)
    for measure, label, expected in (
        ("accuracy", "", accuracy_score(truth, voted)),
        ("sensitivity", "regular", recalls[0]),
        ("specificity", "regular", recalls[1]),
    ):
        row = summary["atlas-haralick", "3", measure, label]
        assert float(row["low"]) <= float(row["value"]) == pytest.approx(expected, abs=1e-4)
    assert (votes[5]["patient"], votes[5]["path"]) == ("test patient 2", "stills/5.png")
    votes = [row for row in table(tmp_path / "votes.csv") if (row["method"], row["k"]) == ("atlas-haralick", "5")]
    labels = ["regular", LABEL, ""]
    matrix = confusion_matrix(truth, [row["vote"] for row in votes], labels=labels)
    cells = [row for row in table(tmp_path / "confusion.csv") if row["method"] == "atlas-haralick"]
    assert {(labels.index(r["label"]), labels.index(r["vote"])): int(r["images"]) for r in cells} == {
        cell: matrix[cell] for cell in zip(*matrix.nonzero(), strict=True)
    }
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    wrong = [row["image"] for row in votes if row["vote"] != row["label"]]
    assert wrong
    assert all(f"Image {number} is" in page for number in wrong)
    assert "Paired difference" in page
    assert "test patient" not in page


def test_mosaics_are_written_with_their_positions(tmp_path):
    (short, _), (long, path) = crypts.sweep(1, 4, arc=0.3), crypts.sweep(2, 12, arc=1.2)
    (tmp_path / "clip").mkdir()
    for number, frame in enumerate([*short, *long]):
        Image.fromarray(frame).save(tmp_path / f"clip/{number}.png")
    assert "m.png: frames 5 to 16" in evm("mosaic", tmp_path / "clip", "-o", tmp_path / "m.png")
    assert (tmp_path / "m-frames-1-4.png").exists()
    rows = [row for row in table(tmp_path / "m-positions.csv") if row["mosaic"] == "m.png"]
    places = np.array([(float(row["x"]), float(row["y"])) for row in rows])
    assert np.abs(places - places[0] - (path[:, :2] - path[0, :2])).max() < 1
    x, y = np.rint(places[6]).astype(int)
    shown = np.asarray(Image.open(tmp_path / "m.png"))[y - 20 : y + 20, x - 20 : x + 20]
    assert np.corrcoef(shown.ravel(), long[6][92:132, 92:132].ravel())[0, 1] > 0.85
    with pytest.raises(EvmError, match="one of the inputs"):
        evm("mosaic", tmp_path / "clip", "-o", tmp_path / "clip/3.png")


@pytest.mark.slow
def test_unrelated_stills_give_no_mosaic(example, tmp_path):
    with pytest.raises(EvmError, match="No mosaic can be made"):
        evm("mosaic", example / "stills", "-o", tmp_path / "m.png")
    assert not list(tmp_path.iterdir())
