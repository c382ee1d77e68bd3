"""manifest.csv: the diagnosed stills and clips that an atlas is made of."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, ValidationError

from evm_platform.atlas.images import Image
from evm_platform.atlas.method import Images
from evm_platform.atlas.reading import read_images
from evm_platform.base.errors import EvmError, explain
from evm_platform.base.progress import Progress, silent
from evm_platform.base.records import Record
from evm_platform.base.tables import Row, read_table
from evm_platform.examination import open_examination
from evm_platform.examination.field.blanking import as_before_search
from evm_platform.registry.host import Host

COLUMNS = ("path", "label", "patient")
MAX_IMAGES = 50_000
MAX_LABELS = 500
NOTHING_TO_TAKE = (
    "shows no tissue, or is a clip in which the probe never keeps contact. "
    "To take stills from such a clip, add --set images.clips=stills."
)


class ManifestRow(Record):
    """One row of manifest.csv."""

    path: str = Field(min_length=1, description="A still, a clip or a folder of those, from the manifest's folder.")
    label: str = Field(min_length=1, max_length=200, description="The diagnosis.")
    patient: str = Field(min_length=1, description="Any name or code that tells patients apart.")
    video: str = Field(default="", description="Joins stills that were taken from one clip.")
    field_of_view: float | None = Field(default=None, gt=0, description="Micrometres across the field.")


class Entry(Record):
    """What is known of one image. Only its number and its label ever enter a report."""

    number: int = Field(ge=1)
    label: str
    patient: str
    video: str = Field(description="Images of one patient with the same value are left out together.")
    path: str = Field(description="As the manifest gave it.")


@dataclass(frozen=True)
class Example:
    """A diagnosed image."""

    entry: Entry
    image: Image


def read_manifest(
    path: Path, settings: Images, host: Host, progress: Progress, known: Sequence[Example] = ()
) -> list[Example]:
    """The manifest's images, numbered after those already known. An image that is listed again is taken once."""
    rows = read_table(path, COLUMNS)
    if not 0 < len(rows) <= MAX_IMAGES:
        raise EvmError(f"{path} lists {len(rows):,} files. An atlas takes 1 to {MAX_IMAGES:,} images.")
    # Mistakes in any row show before the first file is decoded.
    listed = [_checked(row, path.parent) for row in rows]
    labels = _spellings([*(example.entry.label for example in known), *(each.label for each in listed)])
    patients = _spellings([*(example.entry.patient for example in known), *(each.patient for each in listed)])
    if len(labels) > MAX_LABELS:
        raise EvmError(f"{path} makes {len(labels):,} labels; the limit is {MAX_LABELS}. Check its columns.")
    examples = {_fingerprint(example.image): example for example in known}
    for done, (row, each) in enumerate(zip(rows, listed, strict=True)):
        progress("Reading the manifest's files", done, len(rows))
        label, patient = labels[each.label.casefold()], patients[each.patient.casefold()]
        video = each.video.casefold() or each.path
        for image in _images(row, path.parent / each.path, each.field_of_view, settings, host):
            entry = Entry(number=len(examples) + 1, label=label, patient=patient, video=video, path=each.path)
            first = examples.setdefault(_fingerprint(image), Example(entry, image)).entry
            if (first.label, first.patient) != (label, patient):
                raise row.error(f"this is the image of {first.path}, under another label or patient. Remove one.")
            if len(examples) > MAX_IMAGES:
                raise row.error(f"the atlas would pass the limit of {MAX_IMAGES:,} images. Split it.")
    return [example for example in examples.values() if example.entry.number > len(known)]


def _checked(row: Row, folder: Path) -> ManifestRow:
    if empty := [column for column in COLUMNS if not row.text(column)]:
        raise row.error(f"{empty[0]} is empty. Every row needs a path, a label and a patient.")
    names = {column: " ".join(row.text(column).split()) for column in ("label", "patient", "video")}
    if any(character < " " for character in names["label"]):
        raise row.error("the label holds a control character. Type it again.")
    width = next((column for column in row.cells if re.match("field.?of.?view", column)), "field_of_view")
    try:
        listed = ManifestRow(path=row.text("path").replace("\\", "/"), field_of_view=row.number(width), **names)
    except ValidationError as error:
        raise row.error(f"{explain(error)}.") from None
    if not (folder / listed.path).exists():
        raise row.error(f"{folder / listed.path} does not exist. Paths count from the manifest's folder.")
    return listed


def _images(row: Row, source: Path, field_of_view: float | None, settings: Images, host: Host) -> Iterator[Image]:
    taken = False
    try:
        for image in read_images(open_examination(source, host), settings, field_of_view, silent):
            taken = True
            yield image.blanked()
    except EvmError as error:
        raise row.error(str(error)) from error
    if not taken:
        raise row.error(f"{source} {NOTHING_TO_TAKE}")


def _spellings(written: list[str]) -> dict[str, str]:
    """Letter case makes no new label or patient: the first spelling stands for the rest."""
    return {text.casefold(): text for text in reversed(written)}


def _fingerprint(image: Image) -> bytes:
    return hashlib.sha256(as_before_search(image.jpeg)).digest()
