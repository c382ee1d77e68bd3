"""Small DICOM pictures, made without the code under test."""

import numpy as np
import pydicom
from pydicom import uid

STUDY, SERIES = "2.25.1", "2.25.1.1"


def write_object(path, pixels=None, syntax=uid.ExplicitVRLittleEndian, **attributes):
    """An RGB endoscopic still, unless the attributes say otherwise. An attribute of None is left out."""
    pixels = np.full((48, 64, 3), 120, np.uint8) if pixels is None else pixels
    defaults = {
        "SOPClassUID": uid.VLEndoscopicImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": STUDY,
        "SeriesInstanceUID": SERIES,
        "PatientID": "TEST-1",
        "PatientName": "Test^Patient",
        "Modality": "ES",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB",
        "PlanarConfiguration": 0,
        "BitsAllocated": 8,
        "BitsStored": 8,
        "HighBit": 7,
        "PixelRepresentation": 0,
        "PixelData": pixels.tobytes(),
    }
    instance = pydicom.Dataset()
    instance.update({keyword: value for keyword, value in (defaults | attributes).items() if value is not None})
    instance.file_meta = pydicom.FileMetaDataset()
    instance.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    instance.save_as(path, enforce_file_format=True)
    return path


def write_mixed_study(folder):
    """An endoscopy's two pictures, and what else its study may hold."""
    pictures = [write_object(folder / f"picture-{number}.dcm", InstanceNumber=number) for number in (1, 2)]
    no_pixels = {"PixelData": None, "Rows": None, "Columns": None}
    others = {
        "ultrasound": {"SOPClassUID": uid.UltrasoundImageStorage, "Modality": "US", "SeriesInstanceUID": "2.25.1.2"},
        "capture": {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "US", "SeriesInstanceUID": "2.25.1.2"},
        "state": {
            "SOPClassUID": uid.ColorSoftcopyPresentationStateStorage,
            "Modality": "PR",
            "SeriesInstanceUID": "2.25.1.3",
            **no_pixels,
        },
        "private": {"SOPClassUID": "2.25.4242", **no_pixels},
    }
    return pictures, [write_object(folder / f"{name}.dcm", **attributes) for name, attributes in others.items()]
