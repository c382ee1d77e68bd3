import csv
import json
import shutil
import subprocess
import sys
import time
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from evm_adapters.phantom import Phantom
from evm_platform import EvmError, Host, compare, index, link, retarget
from evm_platform.examination.clips import Examination
from evm_platform.study.scoring import score_markers
from evm_platform.study.truth import read_truth
from tests.platform.study.third_party import Counting, ThirdParty

pytestmark = pytest.mark.slow

QUICK = {"locator.detector": "sift", "locator.detector.most": 150, "locator.matcher": "nndr", "views.tries": 1}
NO_PROTOCOLS = {"matchers": [], "cluster_counts": [], "score_every": 4}


def quick(method, name=None, **settings):
    return {"method": method, "name": name or method, "set": QUICK | settings}


def timeless(comparison):
    return [row for row in comparison.values if row.measure != "frame_ms"]


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def counting(host):
    host.add(ThirdParty())
    Counting.calls.clear()
    Counting.stop.clear()
    return {"segments.kernel": "counting", "segments.clusterer.clusters": 20, "locator.detector.most": 1}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    phantoms = {
        name: Phantom(seed=seed, frames=48, sites=1, size=(320, 240), resected=seed == 2)
        for seed, name in enumerate(["Testpatient Ä", "Testpatient B"], 1)
    }
    return [str(phantom.write(folder / name)) for name, phantom in phantoms.items()]


@pytest.fixture(scope="module")
def study(cases):
    methods = [quick("evm"), quick("two-run", "=<b>$x^$")]
    return {
        "cases": [{"folder": folder, "groups": {"Light": light}} for folder, light in zip(cases, "AB", strict=True)],
        "methods": methods,
        "score_every": 4,
        "cluster_counts": [2, 4],
        "matchers": ["nndr"],
        "detector": "sift",
    }


@pytest.fixture(scope="module")
def finished(study, tmp_path_factory):
    output = tmp_path_factory.mktemp("output")
    return compare(study, output, host=Host.installed(allowed=[])), output


@pytest.mark.parametrize("number", [1, 2])
def test_a_study_scores_what_the_method_does_alone(finished, cases, host, number):
    folder = Path(cases[number - 1])
    baseline = index(folder / "diagnostic.mp4", folder / "sites.csv", method="two-run", settings=QUICK, host=host)
    if number == 2:
        baseline = link(baseline, folder / "first-run.mp4", folder / "first-run-sites.csv", host=host)
    run = retarget(baseline, folder / "surveillance.mp4", host=host)
    alone = score_markers(read_truth(folder / "truth.csv"), run.frames[3::4])
    found = {
        row.measure: row.value for row in finished[0].values if row.method != "evm" and row.case == f"case-{number}"
    }
    assert alone.recall > 0
    assert (found["marker_precision"], found["marker_recall"]) == (alone.precision, alone.recall)
    assert found["position_error_px"] == pytest.approx(np.median(alone.errors))
    stranger = retarget(baseline, Path(cases[2 - number]) / "surveillance.mp4", host=host).frames[3::4]
    assert found["false_alarms_a_minute"] == pytest.approx(sum(len(each.sightings) for each in stranger) / 12 * 1500)


def test_the_output_is_complete_and_names_no_patient(finished):
    output = finished[1]
    assert {row["protocol"] for row in table(output / "protocols.csv")} == {"clusters", "matchers", "two-run"}
    assert {row["method"] for row in table(output / "results.csv")} == {"evm", "'=<b>$x^$"}
    assert len([ElementTree.parse(path) for path in output.glob("*.svg")]) == 4
    page = (output / "report.html").read_text()
    assert "Too few patients: 2" in page
    assert "=&lt;b&gt;$x^$" in page
    recorded = json.loads((output / "provenance.json").read_text())
    assert recorded["methods"]["evm"][0]["recipe"]["segments"]["clusterer"]["seed"] == 0
    assert len(recorded["cases"][1]["sha256"]["first_run"][0]) == 64
    assert {path.suffix for path in output.rglob("*")} <= {".csv", ".json", ".html", ".svg", ".tex", ""}
    assert not any(path.is_dir() for path in output.iterdir())
    contents = [path.read_bytes() for path in output.iterdir()]
    contents += [zipfile.ZipFile(path).read("manifest.json") for path in Path(f"{output}-cache").rglob("*.evm")]
    assert not any(b"Testpatient" in content for content in contents)


def test_predictions_and_losses_add_up_to_the_measures(finished):
    comparison, output = finished
    rows, losses = table(output / "predictions.csv"), table(output / "losses.csv")
    values = {row.measure: row.value for row in comparison.values if (row.method, row.case) == ("evm", "case-1")}
    own = [row for row in rows if (row["method"], row["case"]) == ("evm", "case-1")]
    counts = Counter(row["verdict"] for row in own)
    assert [int(row["frame"]) for row in own] == list(range(4, 49, 4))
    assert counts["right"] / (counts["right"] + counts["misplaced"] + counts["false"]) == values["marker_precision"]
    assert sum(int(row["markers"]) for row in losses) == sum(bool(row["stage"]) for row in rows) > 0


def test_the_page_says_what_was_compared_on_what_and_for_how_long(finished):
    comparison, output = finished
    page, latex = (output / "report.html").read_text(), (output / "tables.tex").read_text()
    for words in "Simulated: 2 of 2 cases", "Laplacian eigenmaps of correlation", "keypoints, sift, nndr", "light: b":
        assert words in page
        assert words in latex
    assert r"=\textless{}b\textgreater{}\$x\textasciicircum{}\$" in latex
    assert (
        comparison.subgroups["light", "b"]["evm", "scene_f"].mean
        == comparison.by_patient["evm", "scene_f"]["patient-2"]
    )
    minutes = 2 * 12 / 25 / 60
    assert comparison.minutes_watched["evm"] == pytest.approx(minutes)
    assert comparison.summary["evm", "false_markers_a_minute"].interval == pytest.approx((0, 3.689 / minutes), rel=1e-3)
    assert len(repr(comparison)) < 200


def test_the_gallery_is_written_only_when_asked_for_and_apart(study, finished, host, tmp_path):
    assert not Path(f"{finished[1]}-gallery").exists()
    one = study | {"methods": study["methods"][:1]}
    found = compare(one, tmp_path / "out", cache=f"{finished[1]}-cache", gallery=True, host=host)
    counts = Counter()
    for loss in found.losses:
        counts[loss.verdict, loss.stage] += loss.markers
    pictures = (tmp_path / "out-gallery/gallery.html").read_text().count("data:image/jpeg")
    assert pictures == 2 * sum(min(count, 4) for count in counts.values()) > 0
    assert not any(b"image/jpeg" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_two_dask_workers_give_the_same_results(study, finished, host, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        one = study | {"methods": study["methods"][:1]}
        spread = compare(one, tmp_path / "out", dask=cluster.scheduler_address, host=host)
        took_part = client.run(lambda: "evm_platform.study.workers" in __import__("sys").modules)
    assert not spread.troubles
    assert list(took_part.values()) == [True, True]
    assert timeless(spread) == [row for row in timeless(finished[0]) if row.method == "evm"]
    assert spread.protocol_values == [row for row in finished[0].protocol_values if row.method in ("evm", "nndr")]


def test_videos_are_decoded_and_frames_described_once(cases, counting, host, tmp_path, monkeypatch):
    read, frames = Counter(), Examination.frames
    monkeypatch.setattr(Examination, "frames", lambda self: read.update([self.location]) or frames(self))
    study = {"cases": cases, "methods": [quick("evm", **counting), quick("pca", **counting)], **NO_PROTOCOLS}
    first = compare(study, tmp_path, host=host)
    assert not first.troubles
    assert list(read.values()) == [1] * 5
    assert compare(study, tmp_path, host=host).values == first.values
    assert list(read.values()) == [1] * 5
    compare(study | {"methods": [quick("vtevm", **counting)]}, tmp_path, host=host)
    # Only a marked frame that was no key frame is described again, from its stored picture.
    assert 3 * 48 + 2 * 12 <= Counting.calls.total() <= 3 * 48 + 2 * 12 + 6


def test_an_interrupted_study_resumes(cases, counting, host, tmp_path):
    study = {"cases": cases, "methods": [quick("evm", **counting)], **NO_PROTOCOLS}
    whole = compare(study, tmp_path / "whole", host=host)
    needed = Counting.calls.total()
    Counting.stop[2 * needed - 5] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        compare(study, tmp_path / "parts", host=host)
    assert not (tmp_path / "parts").exists()
    Counting.calls.clear()
    assert timeless(compare(study, tmp_path / "parts", host=host)) == timeless(whole)
    assert Counting.calls.total() == 12


def test_a_method_that_fails_is_shown_and_scores_nothing(study, finished, counting, host, tmp_path):
    Counting.stop[10] = ZeroDivisionError()
    changed = study | {"methods": [quick("evm"), quick("evm", "fragile", **counting)]}
    found = compare(changed, tmp_path, cache=f"{finished[1]}-cache", host=host)
    assert {(row.method, row.case) for row in found.values if row.status == "failed"} == {("fragile", "case-1")}
    assert found.by_patient["fragile", "marker_f"]["patient-1"] == 0
    assert found.differences[0].estimate.patients == 2
    assert "ZeroDivisionError" in (tmp_path / "report.html").read_text()


def test_cases_of_one_patient_count_once_and_are_no_strangers(study, finished, host, tmp_path):
    changed = study | {"cases": [case | {"patient": "MRN-7"} for case in study["cases"]]}
    found = compare(changed, tmp_path, cache=f"{finished[1]}-cache", host=host)
    assert found.summary["evm", "marker_f"].patients == 1
    assert ("evm", "false_alarms_a_minute") not in found.summary
    assert not any(b"MRN-7" in path.read_bytes() for path in tmp_path.glob("*.*"))


def test_a_sweep_takes_the_values_that_work_on_the_other_patient(study, finished, host, tmp_path):
    swept = quick("two-run") | {"sweep": {"recognition": {"classifier": {"reach": [0.001, 0.6]}}}}
    found = compare(study | {"methods": [swept]}, tmp_path, cache=f"{finished[1]}-cache", host=host)
    assert {row.settings for row in found.values} == {"recognition.classifier.reach=0.6"}
    assert found.by_patient["two-run", "marker_f"] == finished[0].by_patient["=<b>$x^$", "marker_f"]


def test_a_combination_that_fails_is_shown_although_it_is_not_chosen(study, finished, host, tmp_path):
    swept = quick("evm") | {"sweep": {"quality.accept": [[99], []]}}
    found = compare(study | {"methods": [swept]}, tmp_path, cache=f"{finished[1]}-cache", host=host)
    assert [each.stage for each in found.troubles] == ["the sweep, at quality.accept=[99]"] * 2
    assert found.by_patient["evm", "marker_f"] == finished[0].by_patient["evm", "marker_f"]


def test_labelled_frames_limit_the_scoring(cases, host, tmp_path):
    (tmp_path / "truth.csv").write_text("frame,site,x,y,radius\n")
    (tmp_path / "frames.csv").write_text("frame\n" + "\n".join(map(str, range(20, 30))))
    case = {"folder": cases[0], "truth": str(tmp_path / "truth.csv"), "labelled_frames": str(tmp_path / "frames.csv")}
    compare(
        {"cases": [case], "methods": [quick("two-run")], **NO_PROTOCOLS, "score_every": 1}, tmp_path / "out", host=host
    )
    (searched,) = [
        found
        for path in (tmp_path / "out-cache/results").iterdir()
        if "scored" in (found := json.loads(path.read_text()))
    ]
    assert [frame["moment"]["number"] for frame in searched["scored"]] == list(range(20, 30))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": ["evm"]}, "Did you mean 'methods'"),
        ({"methods": ["evn"]}, "Did you mean 'evm'"),
        ({"methods": ["evm", "evm"]}, "Two methods are named"),
        ({"methods": [{"method": "evm", "sweep": {"views.most": []}}]}, "at least 1 item"),
        ({"methods": [{"method": "evm", "sweep": {"views.most": [1, 2]}}]}, "needs at least two"),
        ({"methods": [{"method": "evm", "sweep": {"views.most": list(range(101))}}]}, "at most 100"),
        ({"primary": "marker_recal"}, "Did you mean 'marker_recall'"),
        ({"matchers": ["mfr"]}, "no matcher 'mfr'"),
        ({"cases": ["nowhere"]}, "no folder"),
        ({"cases": [{"name": "empty"}]}, "has no diagnostic"),
        ({"cases": [{"fodler": "x"}]}, "cases.0.fodler"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(cases, host, tmp_path, change, message):
    with pytest.raises(EvmError, match=message):
        compare({"cases": cases[:1], "methods": ["evm"]} | change, tmp_path / "out", host=host)
    assert not (tmp_path / "out").exists()


def test_the_command_runs_a_windows_study_file_on_two_processes(cases, tmp_path):
    for number, case in enumerate(cases):
        (tmp_path / "fälle" / str(number)).mkdir(parents=True)
        shutil.copy(Path(case) / "diagnostic.mp4", tmp_path / "fälle" / str(number) / "Diagnostic.MP4")
    text = "cases = ['fälle\\0', 'fälle\\1']\r\nmethods = ['pca']\r\ncluster_counts = [3]\r\n"
    (tmp_path / "study.toml").write_text(text, encoding="utf-8-sig")
    evm = Path(sys.executable).with_name("evm")
    done = subprocess.run(
        [evm, "compare", tmp_path / "study.toml", "-o", tmp_path / "out", "--jobs", "2"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "No case has the truth" in done.stdout
    assert {row["case"] for row in table(tmp_path / "out/protocols.csv")} == {"case-1", "case-2"}


def test_a_path_among_the_settings_or_in_an_error_stays_out_of_the_output(cases, counting, host, tmp_path):
    (weights := tmp_path / "Testpatient.bin").write_bytes(b"abc")
    Counting.stop[1] = EvmError(f"{tmp_path}/Testpatient A/x.bin is missing.")
    swept = quick("evm", **counting) | {"sweep": {"segments.kernel.weights": ["D:\\Testpatient\\w", str(weights)]}}
    (tmp_path / "out/cache/descriptions").mkdir(parents=True)
    found = compare({"cases": cases, "methods": [swept], "strangers": 0, **NO_PROTOCOLS}, tmp_path / "out", host=host)
    assert found.troubles
    assert not any(b"Testpatient" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert "sha256:ba7816bf8f01cfea" in (tmp_path / "out/provenance.json").read_text()


def test_workers_end_with_a_killed_study():
    script = (
        "import time; from evm_platform.study.workers import run_tasks, workers\n"
        "def task(): print(flush=True); time.sleep(600)\n"
        "with workers(2, None): run_tasks('', [task, task], lambda *_: None)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as study:
        study.stdout.readline()
        children = psutil.Process(study.pid).children(recursive=True)
        study.kill()

    def running():
        return [each for each in children if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]

    deadline = time.monotonic() + 60
    while running() and time.monotonic() < deadline:
        time.sleep(0.1)
    survivors = running()
    for each in survivors:
        each.kill()
    assert len(children) >= 2
    assert not survivors
