"""A source that is read again must give the frames that it gave before, or be refused."""

import os
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import evm_platform
from evm_adapters.configuration import Configuration
from evm_adapters.dicom.evidence import Evidence, gather_evidence
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_platform import EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Examination
from tests.adapters.dicom.support import frames, index, write_dicom, write_video
from tests.films import numbered, spoil_frame, write_film


@pytest.mark.parametrize("write", [write_video, write_dicom])
@pytest.mark.parametrize("how", ["renamed over", "overwritten"])
def test_a_source_that_is_replaced_during_a_run_gives_no_report(tmp_path, host, write, how):
    source, other = write(tmp_path / "a.mp4", frames()), write(tmp_path / "b.mp4", frames(seed=1))
    baseline, done = index(source, host), []

    def replace_once(task, number, total):
        if number == 20 and not done:
            done.append(other.replace(source) if how == "renamed over" else source.write_bytes(other.read_bytes()))

    with pytest.raises(EvmError, match=r"a\.mp4 has changed"):
        evm_platform.retarget(baseline, source, tmp_path / "out", host=host, progress=replace_once)
    assert not (tmp_path / "out/report.dcm").exists()


def test_a_change_after_reading_is_noticed_by_content_and_a_touch_is_not_one(tmp_path, host):
    Image.fromarray(numbered(1)).save(source := tmp_path / "a.bmp")
    examination = open_examination(source, host)
    assert examination.info.frames == 1
    os.utime(source, (1e9, 1e9))
    gather_evidence(examination, examination.identity, tmp_path)
    Image.fromarray(numbered(2)).save(tmp_path / "b.bmp")
    os.utime(tmp_path / "b.bmp", (1e9, 1e9))
    (tmp_path / "b.bmp").replace(source)
    with pytest.raises(EvmError, match="has changed"):
        gather_evidence(examination, examination.identity, tmp_path)


def test_a_baseline_of_a_video_as_stored_keeps_its_coordinates_and_its_evidence(tmp_path, host):
    source = write_film(tmp_path / "a.mov", rotation=(90, False))
    as_stored = open_examination(source, host)
    as_stored.clips[0].turned = False
    old = index(as_stored, host, None)
    marked = evm_platform.mark(replace(old, key_frames={}), [{"site": "a", "frame": 7, "x": 110, "y": 70}], host=host)
    assert marked.sites[0].marks[0].point == (110, 70)
    again = open_examination(source, host).as_read_for(old.examination)
    assert np.abs(next(again.frames()).pixels.rgb() - numbered(1).astype(int)).mean() < 3
    turned = open_examination(source, host).info
    assert (turned.clips[0].width, old.examination.clips[0].width) == (96, 160)
    identity = old.identity.with_accession("A1")
    assert Evidence.of(turned, identity).objects != Evidence.of(old.examination, identity).objects


def test_a_folder_is_read_again_in_the_order_that_was_indexed(tmp_path, host):
    for number in (1, 2, 3):
        Image.fromarray(numbered(number)).save(tmp_path / f"{number}.png")
    first, _, third = open_examination(tmp_path, host).clips
    known = Examination([third, first]).info
    assert [clip.path.name for clip in open_examination(tmp_path, host).as_read_for(known).clips] == ["3.png", "1.png"]
    third.path.unlink()
    assert open_examination(tmp_path, host).as_read_for(known) is None


def test_a_loss_is_stated_in_the_output_and_in_each_report(tmp_path, host, caplog):
    write_film(source := tmp_path / "a.avi", codec="mjpeg", pix_fmt="yuvj422p")
    baseline = index(source, host)
    spoil_frame(source, 9)
    evm_platform.retarget(baseline, source, tmp_path / "out", host=host)
    reports = [(tmp_path / "out" / name).read_text("latin-1") for name in ("result.json", "report.html", "report.dcm")]
    assert all("a frame that cannot be decoded (9)" in text for text in (caplog.text, *reports))


def test_a_workspace_keeps_showing_a_video_the_way_round_that_it_was_indexed(tmp_path, host):
    write_film(source := tmp_path / "a.mov", rotation=(90, False))
    workspace = Workspace(Configuration(workspace=tmp_path / "workspace"), host)
    number = add_examination(workspace, source, "test")
    turned = workspace.examinations.open(number).info
    assert turned.clips[0].width == 96
    released = turned.model_dump_json(exclude={"clips": {0: {"turned", "losses"}}})
    workspace.database.insert(
        "baselines", examination=number, frames=1, clips=1, sha256="", applied="[]", info=released
    )
    assert next(workspace.examinations.open(number).frames()).pixels.width == 160
