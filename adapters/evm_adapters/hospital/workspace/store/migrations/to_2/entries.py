"""What was entered and computed for each examination. Format 1 kept much of it in files, and format 2 in tables."""

import io
import json
import shutil
import time
import uuid
import zipfile
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydicom.errors import InvalidDicomError

from evm_adapters.hospital.workspace.store.database import UP_TO_DATE, Database
from evm_adapters.hospital.workspace.store.migrations.to_2.deliveries import copy_delivery
from evm_platform.base.archive import DAMAGE
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush

NAME_STEM_LENGTH = 57
"""Leaves room for a number within the 64 characters of a site's name."""


class Entries:
    """Each method takes the number of an examination."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._root = database, folder
        self._examinations = {row["id"]: row for row in database.rows("SELECT * FROM examinations ORDER BY id")}

    def copy(self) -> None:
        # The newest first, so that a site keeps its latest name.
        for (number,) in self._database.rows("SELECT id FROM examinations ORDER BY took_place DESC, id DESC"):
            for row in self._database.rows("SELECT * FROM old_marks WHERE examination = ? ORDER BY rowid", number):
                self._add_spot("marks", number, self._site(number, row["tracking_uid"], row["site"]), row)
        for step in (self._run, self._link, self._baseline, self._workstation_files):
            for number in self._examinations:
                try:
                    step(number)
                except (InvalidDicomError, *DAMAGE) as error:
                    raise EvmError(
                        f"The workspace cannot be upgraded, since a file of examination {number} cannot be read "
                        f"({error}). Nothing has been changed. Restore that file."
                    ) from error

    def _run(self, number: int) -> None:
        """It counts as up to date, as does its last report, so that nothing is sent again."""
        if (row := self._database.row("SELECT * FROM old_runs WHERE examination = ?", number)) is None:
            return
        result, folder = json.loads(row["result"]), self._folder(number) / row["folder"]
        undecided = [
            site | {"visits": [visit | {"accepted": None} for visit in site["visits"]]} for site in result["sites"]
        ]
        manifest = _manifest(folder / "baseline.evm")
        linked_to = manifest["original"] and self._linked_to(row["earlier"])
        inputs = {
            "numberings": dict.fromkeys(filter(None, [number, row["earlier"], linked_to]), 0),
            "listed": [site["tracking_uid"] for site in result["sites"]],
            "looked_for": [site["tracking_uid"] for site in manifest["sites"] if site["marks"]],
            "digest": "" if self._waits_for(number, "retarget") else UP_TO_DATE,
        }
        run = self._database.insert(
            "runs",
            examination=number,
            live=self._examinations[number]["origin"] == "live",
            inputs=json.dumps(inputs),
            folder=row["folder"],
            result=json.dumps(result | {"sites": undecided}),
        )
        self._verdicts(number, run, result["sites"], folder / "best-frames.zip")
        self._reports(number, run)

    def _verdicts(self, number: int, run: int, sites: list[dict[str, Any]], best_frames: Path) -> None:
        places = {moment["number"]: (moment, placement) for moment, placement in _manifest(best_frames)["places"]}
        for site in sites:
            stored = self._site(number, site["tracking_uid"], site["name"])
            for visit in [each for each in site["visits"] if each["accepted"] is not None]:
                frame = visit["best_frame"]
                moment, placement = places[frame]
                self._database.insert(
                    "verdicts",
                    examination=number,
                    site=stored,
                    frame=frame,
                    **{column: visit[column] for column in ("x", "y", "accepted")},
                    run=run,
                    seen=json.dumps({"visit": visit, "moment": moment, "placement": placement}),
                    jpeg=_member(best_frames, f"{frame}.jpg"),
                    mask_png=_member(best_frames, f"{frame}.png"),
                    actor="",
                    reviewer="",
                )

    def _reports(self, number: int, run: int) -> None:
        rows = self._database.rows("SELECT * FROM old_reports WHERE examination = ? ORDER BY id", number)
        columns = ("id", "examination", "uid", "predecessor_uid", "folder", "created")
        for row in rows:
            kept = {column: row[column] for column in columns}
            current = row is rows[-1] and not self._waits_for(number, "report")
            self._database.insert("reports", run=run, inputs=UP_TO_DATE if current else row["inputs"], **kept)
            if row["destination"]:
                copy_delivery(self._database, row, self._folder(number) / row["folder"])

    def _link(self, number: int) -> None:
        linked = self._folder(number) / "linked.evm"
        if self._linked_to(number):
            for site in _manifest(linked)["sites"]:
                stored = self._site(number, site["tracking_uid"], site["name"])
                for spot in site["marks"]:
                    self._add_spot("links", number, stored, spot)
            self._request(number, "mark")
        self._discard(linked)

    def _baseline(self, number: int) -> None:
        if self._examinations[number]["info"] is None:
            return
        path = self._folder(number) / "baseline.evm"
        try:
            sites = _manifest(path)["sites"]
        except DAMAGE:
            # It was only computed, so it is no reason to keep the whole workspace shut.
            self._database.rows("UPDATE examinations SET info = NULL WHERE id = ?", number)
            self._request(number, "index")
            return
        applied = [
            {"site": site["name"], "tracking_uid": site["tracking_uid"], **spot}
            for site in sites
            for spot in site["marks"]
        ]
        self._database.rows("UPDATE examinations SET applied = ? WHERE id = ?", json.dumps(applied), number)
        self._overrulings(number, path)

    def _overrulings(self, number: int, baseline: Path) -> None:
        """From verdicts on clusters to stretches of frames, of which none crosses into the next clip."""
        ((overruled,),) = self._database.rows("SELECT overrulings FROM old_examinations WHERE id = ?", number)
        if not (verdicts := json.loads(overruled)):
            return
        clusters = np.load(io.BytesIO(_member(baseline, "frames/quality_cluster.npy")))
        lengths = [clip["frames"] for clip in json.loads(self._examinations[number]["info"])["clips"]]
        changes = (np.flatnonzero(np.diff(clusters)) + 1).tolist()
        for start, stop in pairwise(sorted({*changes, *accumulate(lengths, initial=0)})):
            stretch = {"frame": start + 1, "length": stop - start, "informative": verdicts.get(str(clusters[start]))}
            self._database.insert("overrulings", examination=number, **stretch)

    def _workstation_files(self, number: int) -> None:
        folder, clips = self._folder(number) / "workstation", self._root / "clips"
        if (empty := folder / "empty-frames.json").exists():
            for frame in json.loads(empty.read_bytes()):
                self._database.insert("empty_frames", examination=number, frame=frame)
        for site in folder.glob("clips/*"):
            for old in list(site.glob("clip*"))[:1]:
                clips.mkdir(mode=0o700, exist_ok=True)
                new = Path(shutil.copy(old, clips / f"{uuid.uuid4().hex}{old.suffix}"))
                flush(new, clips)
                stored = self._site(number, site.name, "Deleted site")
                self._database.insert("clips", examination=number, site=stored, file=f"clips/{new.name}")
        for name in ("baseline.lock", "results.lock", "workstation"):
            self._discard(self._folder(number) / name)

    def _site(self, number: int, uid: str, name: str) -> int:
        """The patient's site with this UID, which is created if need be."""
        patient = self._examinations[number]["patient"]
        if known := self._database.row("SELECT id FROM sites WHERE patient = ? AND uid = ?", patient, uid):
            return known["id"]
        return self._database.insert("sites", patient=patient, uid=uid, name=self._free_name(patient, name))

    def _free_name(self, patient: int, wanted: str) -> str:
        """A name that is taken gets a number, unless the site that has it is in no frame."""
        taken = dict(map(tuple, self._database.rows("SELECT name, id FROM sites WHERE patient = ?", patient)))
        if wanted not in taken:
            return wanted
        numbered = next(name for n in count(2) if (name := f"{wanted[:NAME_STEM_LENGTH]} ({n})") not in taken)
        in_frames = "SELECT site FROM marks UNION SELECT site FROM links UNION SELECT site FROM verdicts WHERE accepted"
        if self._database.row(f"SELECT 1 WHERE ? IN ({in_frames})", taken[wanted]):
            return numbered
        self._database.rows("UPDATE sites SET name = ? WHERE id = ?", numbered, taken[wanted])
        return wanted

    def _add_spot(self, table: str, number: int, site: int, spot: Any) -> None:
        self._database.rows(
            f"INSERT OR IGNORE INTO {table} (examination, site, frame, x, y) VALUES (?, ?, ?, ?, ?)",
            *(number, site, spot["frame"], spot["x"], spot["y"]),
        )

    def _linked_to(self, number: int) -> int | None:
        row = self._database.row("SELECT earlier FROM old_links WHERE examination = ?", number)
        return row["earlier"] if row else None

    def _waits_for(self, number: int, job: str) -> bool:
        return bool(self._database.row("SELECT 1 FROM jobs WHERE examination = ? AND kind = ?", number, job))

    def _request(self, number: int, job: str) -> None:
        self._database.rows("REPLACE INTO jobs (examination, kind, due) VALUES (?, ?, ?)", number, job, time.time())

    def _discard(self, path: Path) -> None:
        self._database.rows("REPLACE INTO trash VALUES (?)", path.relative_to(self._root).as_posix())

    def _folder(self, number: int) -> Path:
        return self._root / "examinations" / str(number)


def _member(archive: Path, name: str) -> bytes:
    with zipfile.ZipFile(archive) as opened:
        return opened.read(name)


def _manifest(archive: Path) -> dict[str, Any]:
    return dict(json.loads(_member(archive, "manifest.json"))["content"])
