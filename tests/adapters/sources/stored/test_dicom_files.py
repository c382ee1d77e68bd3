import io
import random
import subprocess
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, generate_frames

from evm_adapters.dicom.fragments import open_spans
from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.films import number_in, numbered, numbers_in, write_film
from tests.support import need


def dataset(numbers=(1, 2, 3), syntax=uid.ExplicitVRLittleEndian, **attributes):
    made = Dataset()
    made.file_meta = FileMetaDataset()
    made.SOPClassUID, made.SeriesInstanceUID, made.StudyInstanceUID = (
        uid.VideoEndoscopicImageStorage,
        "2.25.2",
        "2.25.1",
    )
    made.PatientID = "TEST-1"
    made.set_pixel_data(np.array([numbered(number) for number in numbers]), "RGB", 8)
    made.file_meta.TransferSyntaxUID = syntax
    made.update(attributes)
    return made


def saved(made, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path, enforce_file_format=True)
    return path


def video(fragments=1, container="mp4"):
    stream = write_film(io.BytesIO(), format=container).getvalue()
    made = dataset(syntax=uid.MPEG4HP41F, NumberOfFrames=500)
    made.PixelData = encapsulate([stream], fragments, has_bot=False)
    return made


def jpeg_frames():
    files = [io.BytesIO() for _ in range(3)]
    for number, file in enumerate(files, 1):
        Image.fromarray(numbered(number)).save(file, "JPEG", quality=95)
    made = dataset(syntax=uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422")
    made.PixelData = encapsulate([file.getvalue() for file in files], 3, has_bot=False)
    return made


def rle_frames():
    made = dataset()
    made.compress(uid.RLELossless)
    return made


@pytest.mark.parametrize(("fragments", "container"), [(1, "mp4"), (37, "mp4"), (5, "mpegts")])
def test_the_stream_outranks_the_header(fragments, container, tmp_path, host):
    (clip,) = open_examination(saved(video(fragments, container), tmp_path / "IM0001"), host).clips
    assert numbers_in(clip) == list(range(1, 41))
    assert (clip.count(), numbers_in(clip, 39)) == (40, [39, 40])


def assert_three_true_frames(path, host, tolerance):
    (clip,) = open_examination(path, host).clips
    assert (clip.count(), numbers_in(clip), numbers_in(clip, 3)) == (3, [1, 2, 3], [3])
    assert np.abs(next(clip.read(2))[1].rgb() - numbered(2).astype(int)).mean() <= tolerance


@pytest.mark.parametrize("make", [dataset, jpeg_frames, rle_frames])
def test_frames_stored_one_by_one(make, tmp_path, host):
    assert_three_true_frames(saved(make(), tmp_path / "named-wrongly.mp4"), host, 2)


@pytest.mark.parametrize(
    ("program", "flags", "tolerance"),
    [
        ("dcmconv", "+ti -F", 0),
        ("dcmconv", "+tb", 0),
        ("dcmcrle", "", 0),
        ("dcmcjpeg", "+eb", 2),
        ("dcmcjpeg", "+eb +cr", 2),
        ("dcmcjpeg", "+ee", 2),
        ("dcmcjpeg", "+e1 +fs 1 -ot", 0),
        ("dcmcjpeg", "+el", 0),
        ("dcmcjpls", "", 0),
    ],
)
def test_frames_as_dcmtk_writes_them(program, flags, tolerance, tmp_path, host):
    command = [need(program, "dcmtk"), *flags.split(), saved(dataset(), tmp_path / "plain"), tmp_path / "converted"]
    subprocess.run(command, check=True)
    assert_three_true_frames(tmp_path / "converted", host, tolerance)


@pytest.mark.parametrize(("shown_as", "expected"), [("MONOCHROME2", [0, 255]), ("MONOCHROME1", [255, 0])])
def test_deep_grey_uses_its_stored_bits(shown_as, expected, tmp_path, host):
    made = dataset()
    made.set_pixel_data(np.array([[0, 4095]], np.uint16), shown_as, 12)
    (frame,) = open_examination(saved(made, tmp_path / "a.dcm"), host).frames()
    assert frame.moment.still
    assert frame.pixels.rgb()[0, :, 0].tolist() == expected


def test_timing_and_pixel_shape_come_from_the_header(tmp_path, host):
    made = dataset(FrameTimeVector=[0, 100, 400], PixelAspectRatio=[3, 4])
    frames = list(open_examination(saved(made, tmp_path / "a.dcm"), host).frames())
    assert [frame.moment.time for frame in frames] == pytest.approx([0, 0.1, 0.5])
    assert frames[0].pixels.aspect == pytest.approx(4 / 3)


@pytest.mark.parametrize(
    ("character_set", "name"), [(["", "ISO 2022 IR 87"], "Test^Taro=試験^太郎"), ("ISO_IR 100", "Tést^Zoë")]
)
def test_identity_keeps_its_script_issuer_and_region(character_set, name, tmp_path, host):
    region = Dataset()
    region.CodeValue, region.CodingSchemeDesignator, region.CodeMeaning = "71854001", "SCT", "Colon"
    made = dataset(
        SpecificCharacterSet=character_set, PatientName=name, IssuerOfPatientID="A", AnatomicRegionSequence=[region]
    )
    examination = open_examination(saved(made, tmp_path / "a.dcm"), host)
    patient, study = examination.identity.patient, examination.identity.study
    assert (patient.id, patient.issuer, patient.name, study.region.meaning) == ("TEST-1", "A", name, "Colon")
    assert examination.clips[0].dicom.sop_instance_uid == made.SOPInstanceUID


@pytest.mark.parametrize("patient_id", ["", "UNIDENTIFIED"])
def test_a_placeholder_is_no_patient(patient_id, tmp_path, host):
    assert open_examination(saved(dataset(PatientID=patient_id), tmp_path / "a.dcm"), host).identity.patient is None


def folder_numbers(folder, host):
    return [number_in(frame.pixels) for frame in open_examination(folder, host).frames()]


def test_a_disc_is_read_through_its_folders_passing_over_all_else(tmp_path, host):
    for number in (1, 2, 10):
        saved(dataset([number], InstanceNumber=number), tmp_path / f"DICOM/SE1/IM{number}")
    for name, kind in (("DICOMDIR", uid.MediaStorageDirectoryStorage), ("DICOM/SR1", uid.ComprehensiveSRStorage)):
        made = dataset(SOPClassUID=kind)
        del made.PixelData
        saved(made, tmp_path / name)
    Image.new("RGB", (9, 9)).save(tmp_path / "viewer-logo.png")
    assert folder_numbers(tmp_path, host) == [1, 2, 10]


@pytest.mark.parametrize("name", ["2.25.{}.dcm", "IM{}"])
def test_files_go_by_their_instance_numbers(name, tmp_path, host):
    for number in (1, 2, 10):
        saved(dataset([number], InstanceNumber=number), tmp_path / name.format(100 - number))
    assert folder_numbers(tmp_path, host) == [1, 2, 10]


def test_two_patients_in_one_folder_are_refused(tmp_path, host):
    saved(dataset(), tmp_path / "a/1"), saved(dataset(PatientID="TEST-2"), tmp_path / "b/1")
    with pytest.raises(EvmError, match="mixes patients"):
        open_examination(tmp_path, host)


@pytest.mark.parametrize("make", [dataset, jpeg_frames, video])
def test_a_file_cut_anywhere_is_refused_even_in_a_folder(make, tmp_path, host):
    saved(dataset(), tmp_path / "IM1")
    whole = saved(make(), tmp_path / "IM2").read_bytes()
    for length in [*range(132, 800, 13), len(whole) // 2, len(whole) - 8, len(whole) - 1]:
        (tmp_path / "IM2").write_bytes(whole[:length])
        with pytest.raises(EvmError, match="IM2"):
            open_examination(tmp_path, host)


@pytest.mark.parametrize(("marker", "offset", "damage"), [(b"\xff\xd8", 0, b"\0\0"), (b"\xff\xc0", 5, b"\x20\0\x20\0")])
def test_a_damaged_jpeg_frame_neither_shifts_the_others_nor_is_unpacked(marker, offset, damage, tmp_path, host):
    made = jpeg_frames()
    frames = [bytearray(frame) for frame in generate_frames(made.PixelData, number_of_frames=3)]
    start = frames[1].index(marker) + offset
    frames[1][start : start + len(damage)] = damage
    made.PixelData = encapsulate(list(map(bytes, frames)), has_bot=False)
    tracemalloc.start()
    (clip,) = open_examination(saved(made, tmp_path / "a.dcm"), host).clips
    assert (numbers_in(clip, 2), numbers_in(clip)) == ([1, 3], [1, 1, 3])
    assert "a frame that cannot be decoded (2)" in clip.losses()[0]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


def test_a_deflated_file_is_not_unpacked(tmp_path, host):
    with pytest.raises(EvmError, match="Deflated"):
        open_examination(saved(dataset(syntax=uid.DeflatedExplicitVRLittleEndian), tmp_path / "a.dcm"), host)


def lossless_jpeg(path):
    subprocess.run([need("dcmcjpeg", "dcmtk"), saved(dataset(), path), path], check=True)


def jpeg_ls(path):
    subprocess.run([need("dcmcjpls", "dcmtk"), saved(dataset(), path), path], check=True)


WRITERS = {
    "plain": lambda path: saved(dataset(), path),
    "jpeg": lambda path: saved(jpeg_frames(), path),
    "rle": lambda path: saved(rle_frames(), path),
    "video": lambda path: saved(video(9), path),
    "lossless": lossless_jpeg,
    "jpeg-ls": jpeg_ls,
}


@pytest.mark.filterwarnings("ignore:The decoded RLE")
@pytest.mark.parametrize("kind", WRITERS)
def test_fuzzed_files_give_frames_or_a_clear_error_in_little_memory(kind, tmp_path, host):
    path, chance, refused = tmp_path / "fuzzed.dcm", random.Random(kind), 0
    WRITERS[kind](path)
    whole = path.read_bytes()
    items = [position for position in range(len(whole)) if whole.startswith(b"\xfe\xff", position)] or [700]
    tracemalloc.start()
    for _ in range(20 if kind in ("lossless", "jpeg-ls") else 80):
        damaged = bytearray(whole)
        position = chance.choice([chance.randrange(132, 900), chance.choice(items) + chance.randrange(40)])
        damaged[position : position + 4] = chance.choice(
            [b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), chance.randbytes(4)]
        )
        path.write_bytes(damaged)
        try:
            assert folder_numbers(path, host)
        except EvmError as error:
            assert "fuzzed.dcm" in str(error)
            refused += 1
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert refused
    assert peak < 100e6


def test_joined_spans_read_like_the_bytes_that_they_stand_for(tmp_path):
    chance = random.Random(3)
    content = chance.randbytes(1000)
    (tmp_path / "file").write_bytes(content)
    spans = [(chance.randrange(900), chance.randrange(60)) for _ in range(30)]
    expected = io.BytesIO(b"".join(content[start : start + length] for start, length in spans))
    with open_spans(tmp_path / "file", spans) as joined:
        for _ in range(300):
            move = chance.choice([(chance.randrange(1200), 0), (chance.randrange(9), 1), (-chance.randrange(99), 2)])
            size = chance.randrange(-1, 200)
            assert (joined.seek(*move), joined.read(size)) == (expected.seek(*move), expected.read(size))
