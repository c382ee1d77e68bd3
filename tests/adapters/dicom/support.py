"""Small examinations, and runs whose visits the test chooses."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pydicom
from pydicom.encaps import encapsulate, generate_fragments
from pydicom.uid import MPEG4HP41, VideoEndoscopicImageStorage, generate_uid

import evm_platform
from evm_adapters.dicom.report import write_report
from evm_platform.pipeline.retarget.results import Visit

SIZE = (160, 120)
FRAMES = 24
MARKS = [{"site": "ulcer", "frame": 5, "x": 80, "y": 60.5}, {"site": "fold", "frame": 12}]


def frames(count=FRAMES, size=SIZE, seed=0):
    """Smooth pictures, of which no two are alike."""
    coarse = np.random.default_rng(seed).integers(60, 200, (count, 6, 8, 3), np.uint8)
    return [cv2.resize(each, size, interpolation=cv2.INTER_CUBIC) for each in coarse]


def write_video(path, images, codec="libx264", pixels="yuv420p", aspect=None, first_tick=0, sound=False, **options):
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "Test^Title"
        audio = container.add_stream("aac", 8000) if sound else None
        stream = container.add_stream(codec, 25, options)
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt = pixels
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for tick, image in enumerate(images, first_tick):
            frame = av.VideoFrame.from_ndarray(image)
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux([*audio.encode(silence), *audio.encode()])
    return path


def write_dicom(path, images, **attributes):
    """A video as a device would store it, made without the code under test."""
    stream = write_video(path.with_name(f".{path.stem}.mp4"), images, sound=True)
    video = pydicom.Dataset()
    video.update(
        {
            "SpecificCharacterSet": "ISO_IR 192",
            "SOPClassUID": VideoEndoscopicImageStorage,
            "SOPInstanceUID": generate_uid(),
            "StudyInstanceUID": generate_uid(),
            "SeriesInstanceUID": generate_uid(),
            "PatientName": "Test^Patient",
            "PatientID": "TEST-1",
            "IssuerOfPatientID": "TEST-HOSPITAL",
            "PatientBirthDate": "19600102",
            "PatientSex": "F",
            "StudyDate": "20260601",
            "StudyTime": "101500",
            "StudyID": "77",
            "AccessionNumber": "TEST-ORDER",
            "ReferringPhysicianName": "Test^Referrer",
            "Manufacturer": "Test maker",
            "Modality": "ES",
            "SeriesNumber": 1,
            "InstanceNumber": 1,
            "ImageType": ["ORIGINAL", "PRIMARY"],
            "PatientOrientation": "",
            "AcquisitionContextSequence": [],
            "AnatomicRegionSequence": [pydicom.Dataset()],
            "Rows": images[0].shape[0],
            "Columns": images[0].shape[1],
            "NumberOfFrames": len(images),
            "FrameTime": 40,
            "FrameIncrementPointer": 0x00181063,
            "SamplesPerPixel": 3,
            "PhotometricInterpretation": "YBR_PARTIAL_420",
            "PlanarConfiguration": 0,
            "BitsAllocated": 8,
            "BitsStored": 8,
            "HighBit": 7,
            "PixelRepresentation": 0,
            "LossyImageCompression": "01",
            "PixelData": encapsulate([stream.read_bytes()], has_bot=False),
        }
        | attributes
    )
    stream.unlink()
    video.AnatomicRegionSequence[0].update(
        {"CodeValue": "32849002", "CodingSchemeDesignator": "SCT", "CodeMeaning": "Esophagus"}
    )
    video.file_meta = pydicom.FileMetaDataset()
    video.file_meta.TransferSyntaxUID = MPEG4HP41
    video.save_as(path, enforce_file_format=True)
    return path


def stream_of(path, scratch):
    """The video that an object holds, as a file."""
    _, *fragments = generate_fragments(pydicom.dcmread(path).PixelData)
    (scratch / "held.mp4").write_bytes(b"".join(fragments))
    return scratch / "held.mp4"


def decoded(path, scratch):
    """An object's frames, read without the code under test."""
    image = pydicom.dcmread(path)
    if image.PhotometricInterpretation != "YBR_PARTIAL_420":
        return list(image.pixel_array.reshape(-1, image.Rows, image.Columns, 3))
    with av.open(str(stream_of(path, scratch))) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def index(source, host, marks=MARKS, **options):
    settings = {"views.tries": 0}
    return evm_platform.index(source, marks, method="evm", settings=settings, host=host, **options)


def visit(first=3, best=7, last=9, x=40.0, y=30.25, confidence=0.875, accepted=None):
    # Unvalidated, so that a test can offer what no report may hold.
    return Visit.model_construct(
        sightings=1,
        first_frame=first,
        best_frame=best,
        last_frame=last,
        x=x,
        y=y,
        confidence=confidence,
        accepted=accepted,
    )


def report(baseline, source, folder, host, visits, predecessors=(), **options):
    """Write a run's report as if it had found `visits`, by site name."""
    run = evm_platform.retarget(baseline, source, host=host, **options)
    sites = [site.model_copy(update={"visits": visits.get(site.name, [])}) for site in run.result.sites]
    write_report(replace(run, result=run.result.model_copy(update={"sites": sites})), folder, predecessors)
    return pydicom.dcmread(folder / "report.dcm")
