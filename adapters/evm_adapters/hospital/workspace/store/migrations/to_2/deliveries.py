"""Format 1 noted only that a report was sent. To withdraw it, format 2 needs each object that went out."""

import json
import sqlite3
from pathlib import Path

from pydicom import Dataset, dcmread

from evm_adapters.hospital.workspace.store.database import Database

DOCUMENTS = ("report.dcm", "key-objects.dcm")
PATIENT = {
    "id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "name": "PatientName",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
}
STUDY = {
    "uid": "StudyInstanceUID",
    "id": "StudyID",
    "date": "StudyDate",
    "time": "StudyTime",
    "accession": "AccessionNumber",
    "description": "StudyDescription",
    "referring_physician": "ReferringPhysicianName",
}
UIDS = {
    "sop_class_uid": "SOPClassUID",
    "sop_instance_uid": "SOPInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "study_uid": "StudyInstanceUID",
}


def copy_delivery(database: Database, report: sqlite3.Row, folder: Path) -> None:
    database.insert("deliveries", report=report["id"], pacs=report["destination"], stored=report["sent"])
    header = dcmread(folder / "report.dcm")
    identity = json.dumps({"patient": _values(header, PATIENT), "study": _values(header, STUDY)})
    for path in [*sorted(folder.glob("evidence-*.dcm")), *(folder / name for name in DOCUMENTS)]:
        if not path.is_file():
            continue
        uids = _values(dcmread(path, stop_before_pixels=True), UIDS)
        database.rows("INSERT OR IGNORE INTO own_objects VALUES (?)", uids["sop_instance_uid"])
        database.rows(
            "INSERT OR IGNORE INTO offered VALUES (?, ?, ?, ?, ?, ?)",
            *(report["examination"], report["destination"], uids["sop_instance_uid"]),
            *(report["id"] if path.name in DOCUMENTS else None, json.dumps(uids), identity),
        )


def _values(header: Dataset, keywords: dict[str, str]) -> dict[str, str]:
    return {name: str(header.get(keyword) or "") for name, keyword in keywords.items()}
