from PIL import Image

import evm_platform
from evm_adapters.reporters.run.summary import summary
from tests.pdfs import text_of


def test_a_marker_by_look_is_said_not_to_be_confirmed(visited):
    first, meaning, second = summary(visited({"basis": "look", "x": 10, "y": 20, "radius": 12.5}))
    assert first.startswith("site-1: NOT CONFIRMED, by look only, in 1 visit;")
    assert "at 10, 20 within 12.5 pixels" in first
    assert "no fine pattern confirms" in meaning
    assert second.startswith("site-2: seen in ")


def test_not_seen_has_a_reason_and_frames_and_does_not_mean_gone(missed):
    reason, frames, _, caution = summary(missed)
    assert reason == "site-1: not seen. Too faint a likeness."
    assert all(f"frame {each.frame}," in frames for each in missed.result.sites[0].not_seen.likeliest)
    assert "does not mean that a lesion has gone" in caution


def test_stills_are_named_by_file_and_are_not_visits(baseline, phantom, written, tmp_path):
    (stills := tmp_path / "stills").mkdir()
    still = Image.fromarray(phantom.diagnostic[phantom.diagnostic.marks[0].frame - 1])
    for name in ("a&b.png", "b.png", "c.png"):
        still.save(stills / name)
    run = evm_platform.retarget(baseline, stills)
    assert next(summary(run)).startswith("site-1: seen in 3 stills; best in a&b.png (frame 1);")
    page = (written("html", run) / "report.html").read_text(encoding="utf-8")
    assert "3 stills" in page and "a&amp;b.png" in page and "3 visits" not in page
    text = text_of((written("pdf", run) / "report.pdf").read_bytes())
    assert "3 stills without a verdict" in text and "3 visits" not in text


def test_one_confirmed_visit_does_not_make_the_others_confirmed(visited, written):
    run = visited({}, {"basis": "look"}, {"basis": "surroundings"})
    assert next(summary(run)).startswith("site-1: seen in 3 visits (2 not confirmed);")
    assert "3 visits (2 not confirmed)" in (written("html", run) / "report.html").read_text(encoding="utf-8")
