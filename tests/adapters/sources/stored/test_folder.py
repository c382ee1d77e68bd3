import shutil

import av
import numpy as np
import pytest
from PIL import Image
from pydicom.uid import UltrasoundImageStorage

from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.films import number_in, numbered, write_film
from tests.objects import write_mixed_study, write_object


def numbers(folder, host):
    return [number_in(frame.pixels) for frame in open_examination(folder, host).frames()]


def still(path, number, size=(160, 96), kind="PNG"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(numbered(number, size)).save(path, kind)


def test_files_are_known_by_their_content(tmp_path, host):
    write_film(tmp_path / "1.flv", [1, 2], "flv", options={"bf": "0"})
    write_film(tmp_path / "2.dat", [3, 4], "mpeg4", format="3gp")
    for number, kind in enumerate(["GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM"], 5):
        still(tmp_path / f"{number}.bin", number, kind=kind)
    still(tmp_path / "11.mp4", 11)
    assert numbers(tmp_path, host) == list(range(1, 12))


def test_a_picture_that_cannot_be_read_is_refused_and_not_passed_over(tmp_path, host):
    still(tmp_path / "1.png", 1)
    (tmp_path / "2").write_bytes(b"\0\0\0\x18ftypheic" + bytes(100))
    with pytest.raises(EvmError, match="2 is HEIF"):
        numbers(tmp_path, host)


def test_a_recorders_sub_folders_are_read_and_all_else_is_named(tmp_path, host, caplog):
    still(tmp_path / "1.png", 1)
    (tmp_path / "Videos").mkdir()
    write_film(tmp_path / "Videos/V1.mp4", [2, 3])
    still(tmp_path / "Videos/V1.THM", 9, kind="JPEG")
    for name in ("1_thumb.png", "Videos/V1.jpg", "Thumbnails/1.png", "other patient/1.png", ".hidden.png"):
        still(tmp_path / name, 9, (40, 24))
    (tmp_path / "notes.txt").write_text("BM is the endoscopist")
    with av.open(tmp_path / "dictation.m4a", "w") as container:
        sound = container.add_stream("aac", 8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*sound.encode(silence), *sound.encode()])
    assert numbers(tmp_path, host) == [1, 2, 3]
    others = {file for file in tmp_path.rglob("*.*") if file not in (tmp_path / "1.png", tmp_path / "Videos/V1.mp4")}
    assert len(others) == 8
    assert all(str(file.relative_to(tmp_path)) in caplog.text for file in others)


def test_a_photograph_with_a_preview_after_it_is_one_still(tmp_path, host):
    still(tmp_path / "1", 1, kind="JPEG"), still(tmp_path / "2", 2, (40, 24), "JPEG")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "1").read_bytes() + (tmp_path / "2").read_bytes())
    assert numbers(tmp_path / "a.jpg", host) == [1]


def test_of_a_study_only_the_endoscopy_is_read_and_each_object_once(tmp_path, host, caplog):
    pictures, others = write_mixed_study(tmp_path)
    deeper = write_object(tmp_path / "series 2/IM1", InstanceNumber=3)
    write_object(tmp_path / "last year/IM1", StudyInstanceUID="2.25.99")
    copy = shutil.copy(pictures[0], tmp_path / "twice.dcm")
    assert [clip.path for clip in open_examination(tmp_path, host).clips] == [*pictures, deeper]
    assert all(name in caplog.text for name in ["last year/IM1", *(file.name for file in [*others, copy])])


def test_other_pictures_are_read_where_there_is_no_endoscopy(tmp_path, host):
    write_object(tmp_path / "a.dcm", numbered(4), SOPClassUID=UltrasoundImageStorage, Modality="US")
    assert numbers(tmp_path, host) == [4]
