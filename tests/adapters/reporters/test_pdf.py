import random
import re
from dataclasses import replace
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from evm_adapters.reporters.common import typesetting
from evm_adapters.reporters.common.findings import findings
from evm_adapters.reporters.common.rings import CONFIRMED
from evm_adapters.reporters.run import document_sites
from evm_platform.details.model import DatedDetails, DatedExtent
from evm_platform.examination.identity import Identity, Patient, Study
from evm_platform.pipeline.retarget.results import Signature
from tests.fonts import need_fonts, without_machine_fonts
from tests.pdfs import page_size, pages_of, poppler, rendered, text_of

NAMES = {
    "Prüfling Łukasz Nguyễn": "DejaVuSans",
    "Δοκιμή Пробная": "DejaVuSans",
    "山田 たろう": "CJKjp",
    "王小东": "CJKsc",
    "김희중": "CJKkr",
    "قباني": "DejaVuSans",
    "שרון": "DejaVuSans",
    "สมศักดิ์": "Thai",
    "क्षत्रिय": "Devanagari",
}


@pytest.fixture
def pdf(written):
    return lambda run, **settings: (written({"name": "pdf", **settings}, run) / "report.pdf").read_bytes()


@pytest.fixture
def line(tmp_path):
    """Typesets one line, and gives the PDF."""
    (template := tmp_path / "line.typ").write_text(
        """#let values = json("values.json")
        #set page(width: auto, height: auto, margin: 20pt)
        #text(font: values.fonts, fallback: false, size: 30pt, values.text)"""
    )

    def typeset(text):
        typesetting.typeset(template, {"text": text}, {}, tmp_path / "line.pdf")
        return (tmp_path / "line.pdf").read_bytes()

    return typeset


def of_patient(run, name):
    patient = Patient(id="TEST-1", name=name, birth_date="19500102")
    return replace(run, identity=Identity(patient=patient, study=Study(date="20260314", accession="A-1")))


def with_sites(run, names, **changes):
    """Each is the run's first site under another name."""
    own = [{"name": name, "tracking_uid": f"1.{number}"} for number, name in enumerate(names)]
    sites = [run.result.sites[0].model_copy(update=each | changes) for each in own]
    baseline = replace(run.baseline, sites=[run.baseline.sites[0].model_copy(update=each) for each in own])
    return replace(run, baseline=baseline, result=run.result.model_copy(update={"sites": sites}))


def blots(pdf):
    """The boxes of what is drawn in one stroke, from the left."""
    _, _, boxes, _ = cv2.connectedComponentsWithStats((rendered(pdf)[..., 0] < 160).astype(np.uint8))
    return sorted(map(tuple, boxes[1:, :4]))


@pytest.mark.parametrize(("paper", "size"), [("a4", (595, 842)), ("letter", (612, 792))])
def test_every_page_of_twenty_sites_names_the_patient_and_the_signer(run, pdf, paper, size):
    signature = Signature(name="Dr Probe", time=datetime(2026, 3, 15, 9, 5, tzinfo=UTC))
    names = [f"place {number:02}" for number in range(20)]
    document = pdf(replace(with_sites(of_patient(run, "Prüfling^Tëst"), names), signature=signature), paper=paper)
    pages = pages_of(document)
    assert page_size(document) == size
    assert [" ".join(pages).count(name) for name in names] == [2] * 20
    for number, page in enumerate(pages, 1):
        assert "Prüfling, Tëst · ID TEST-1 · born 1950-01-02 · examined 2026-03-14" in page
        assert "Signed by Dr Probe, 2026-03-15 09:05 +0000" in page
        assert f"Page {number} of {len(pages)}" in page


def test_an_unsigned_report_of_nobody_says_so(missed, pdf):
    pages = pages_of(pdf(missed))
    assert all("Patient not identified" in page and "Unverified" in page for page in pages)
    assert "Too faint a likeness." in " ".join(pages)
    assert "does not mean that a lesion has gone" in pages[0]


def test_not_seen_is_explained_beside_the_site_with_its_likeliest_frames(missed, pdf):
    _, sites = text_of(pdf(missed)).split("Each site through its examinations")
    assert "does not mean that a lesion has gone" in sites
    assert all(f"frame {each.frame}," in sites for each in missed.result.sites[0].likeliest)


@pytest.mark.parametrize("earlier", [1, 3])
def test_the_likeliest_frames_are_pictures_without_rings_that_are_called_no_findings(missed, pdf, monkeypatch, earlier):
    marked = document_sites.marked_shots
    monkeypatch.setattr(document_sites, "marked_shots", lambda *site: marked(*site) * earlier)
    finding, album = findings(missed)[0], document_sites.Album(small=False)
    pictures = [each["picture"] for each in document_sites.site_values(finding, missed, album)["figures"]]
    assert [album.files[each["file"]] for each in pictures[earlier:]] == [shot.frame.jpeg for shot in finding.likeliest]
    assert [each["marker"] is not None for each in pictures] == [True] * earlier + [False, False]
    document = pdf(missed)
    assert text_of(document).count("Not a finding") == 2


def test_the_view_that_matched_stands_beside_the_mark_unless_it_is_the_mark(run, pdf):
    site, visit = run.baseline.sites[0], run.result.sites[0].visits[0]
    found = next(view for view in site.views if view not in site.marks)

    def text(view):
        return text_of(pdf(with_sites(run, ["alone"], visits=[visit.model_copy(update={"view_frame": view.frame})])))

    assert all(f"frame {each.frame}," in text(found) for each in (found, site.marks[0]))
    assert "matched" in text(found)
    assert "matched" not in text(site.marks[0])


def test_a_rejected_visit_is_not_shown_and_a_doubtful_one_says_why(rejected, visited, pdf):
    def pictures(document):
        return len(poppler("pdfimages", document, "-list", "-").splitlines()[2:])

    doubtful = pdf(visited({"basis": "look"}))
    assert "By look only. The shape and appearance of the tissue" in text_of(doubtful)
    assert (pictures(doubtful), pictures(pdf(rejected))) == (4, 3)


def test_the_ring_is_around_the_marked_point(run, pdf):
    alone = with_sites(run, ["alone"], visits=[])
    page = rendered(pdf(alone), dpi=200).astype(int)
    ring = np.abs(page - CONFIRMED).max(axis=2) < 30
    _, _, boxes, _ = cv2.connectedComponentsWithStats((page.min(axis=2) < 235).astype(np.uint8))
    left, top, width, height, _ = max(boxes[1:], key=lambda box: box[4])
    rows, columns = np.nonzero(ring)
    drawn = 100 * (columns.mean() - left) / width, 100 * (rows.mean() - top) / height
    assert drawn == pytest.approx(findings(alone)[0].then.marker, abs=0.6)


def test_details_stand_under_their_examinations_and_on_the_chart(run, pdf):
    details = [
        DatedDetails(date="20250312", distance_cm=37, clock=4, histology="LGD"),
        DatedDetails(date="20260314", current=True, histology="HGD", treatment="EMR", note="word " * 399),
    ]
    detailed = with_sites(of_patient(run, "A^B"), ["nodule"], details=details)
    extents = [DatedExtent(date="20260314", current=True, prague="C2M5", junction_cm=39)]
    new = run.baseline.sites[1].model_copy(update={"name": "fresh", "details": [DatedDetails(current=True, size_mm=9)]})
    result = detailed.result.model_copy(update={"extents": extents, "new_sites": [new]})
    text = text_of(pdf(replace(detailed, result=result)))
    assert f"2 fresh New Marked in frame {new.marks[0].frame}" in text
    assert "Size 9 mm" in text
    assert "1 HGD" in text
    assert "2025-03-12 Distance 37 cm Clock position 4 o'clock Histology low-grade dysplasia" in text
    assert "2026-03-14, this examination Histology high-grade dysplasia Treatment EMR" in text
    assert "Prague C2M5" in text
    assert text.count("word") == 399


@pytest.mark.parametrize(("name", "font"), NAMES.items(), ids=NAMES.values())
def test_a_name_is_printed_in_a_font_of_its_script(run, pdf, name, font):
    need_fonts(name)
    document = pdf(of_patient(run, name))
    fonts = poppler("pdffonts", document, "-").decode().splitlines()[2:]
    assert any(font in each for each in fonts)
    assert all(re.search(r" yes +yes +yes ", each) for each in fonts)
    assert set(name) <= set(text_of(document))
    assert "U+" not in text_of(document)


def test_letters_are_joined_and_run_in_their_own_direction(line):
    need_fonts("क्ष")
    assert len(blots(line("محمد"))) == 1
    assert len(blots(line("م ح م د"))) == 4
    conjunct, apart = (rendered(line(text)).shape[1] for text in ("क्ष", "क्\u200cष"))
    assert conjunct < apart - 10
    # The first word is the tall lamed, and the second the small yod.
    yod, lamed, bar = blots(line(f"{typesetting.isolated('ל י')} |"))
    assert yod[3] < lamed[3] < bar[3]


def test_a_character_without_a_font_is_named_and_never_an_empty_box(run, pdf):
    text = text_of(pdf(of_patient(run, "A\U000f0000")))
    assert "A[U+F0000]" in text
    assert "Missing font" in text


def test_a_machine_without_fonts_prints_five_scripts_and_names_the_packages_for_others(run, pdf):
    with without_machine_fonts():
        assert "U+" not in text_of(pdf(of_patient(run, "Łukasz Nguyễn Δοκιμή Пробная قباني שרון")))
        text = text_of(pdf(of_patient(run, "王 ส")))
    assert "[U+738B] [U+0E2A]" in text
    assert "install fonts-noto-cjk and fonts-noto-core." in text


def test_an_accent_on_a_letter_of_another_script_stops_no_document(line):
    assert "U+" in text_of(line("\ufd41\uff70\u0359"))


def test_users_text_stays_text(run, pdf):
    names = ['#read("/etc/passwd")', "*a* _b_ $c$ @d <e>", "// f \\u{41} ]", "\u202eg h"]
    text = text_of(pdf(with_sites(run, names), institution="= #panic()"))
    assert all(name.lstrip("\u202e") in text for name in [*names, "= #panic()"])


def test_any_text_can_be_printed(line):
    chance = random.Random(0)
    ranges = [(0, 0x250), (0x250, 0x3100), (0x2000, 0x2070), (0xD7F0, 0x10000), (0x1F000, 0x1FB00), (0xE0000, 0xE0200)]
    for _ in range(40):
        text = "".join(chr(chance.randrange(*chance.choice(ranges))) for _ in range(25))
        assert "end" in text_of(line(f"{typesetting.isolated(text)} end")), ascii(text)


def test_a_frame_that_a_reviewer_chose_is_not_passed_off_as_recognised(visited, pdf, written):
    run = visited({"sightings": 0, "confidence": 0.013, "radius": None, "accepted": True})
    page = (written("html", run) / "report.html").read_text(encoding="utf-8")
    for text in (text_of(pdf(run)), page):
        assert "2 of 2 sites seen again (1 chosen by a reviewer)" in text
        assert not re.search(r"\b1\s%", text)
