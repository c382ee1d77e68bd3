import datetime
import zipfile

import openpyxl
import pytest

from evm_platform import EvmError
from evm_platform.base.tables import read_table
from evm_platform.pipeline.mark.marks import Mark, read_marks


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "utf-8") for name in ("Язва", "é", "胃", "έλκος")),
        ("кардия", "cp1251"),
        ("wrzód żołądka", "cp1250"),
        ("έλκος", "cp1253"),
        ("Speiseröhre groß", "cp1252"),
        ("près du cardia", "cp1252"),
        ("lésion à gauche à revoir après résection", "cp1252"),
        ("胃潰瘍", "cp932"),
        ("胃溃疡", "gbk"),
        ("Язва", "utf-16-le"),
    ],
)
def test_text_comes_as_typed(tmp_path, name, encoding):
    (tmp_path / "a.csv").write_bytes(f"site,frame,x,y\r\n{name},1,160,120\r\n".encode(encoding))
    assert read_table(tmp_path / "a.csv", ["site"])[0].text("site") == name


@pytest.mark.parametrize(("encoding", "warned"), [("cp1252", True), ("utf-8", False), ("utf-16", False)])
def test_a_code_page_is_never_guessed_in_silence(tmp_path, caplog, encoding, warned):
    (tmp_path / "a.csv").write_bytes("site,frame\r\nlésion à gauche,1\r\n".encode(encoding))
    read_table(tmp_path / "a.csv", ["site"])
    assert ("save it as UTF-8" in caplog.text) == warned


def test_the_first_accent_may_come_late(tmp_path):
    (tmp_path / "a.csv").write_text("site\n" + "plain\n" * 60_000 + "Язва\n", "utf-8")
    assert read_table(tmp_path / "a.csv", ["site"])[-1].text("site") == "Язва"


@pytest.mark.parametrize("separator", [" ", "\u00a0", "\u202f", "'", "\u2019"])
def test_grouped_digits(tmp_path, separator):
    (tmp_path / "a.csv").write_text(f"site;frame;x;y\na;1{separator}281;1{separator}020,5;2 0\n", "utf-8")
    (row,) = read_table(tmp_path / "a.csv", ["site"])
    assert (row.whole("frame"), row.number("x")) == (1281, 1020.5)
    with pytest.raises(EvmError, match="not a number"):
        row.number("y")


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this list"])
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_like_its_csv(tmp_path):
    rows = [
        ["Biopsies"],
        [],
        [None, "Site", "Frame", "X", "Y"],
        [None, " Язва ", 12.0, 1.234, "80,5", "a remark"],
        [None, 7, 3],
    ]
    assert read_marks(workbook(tmp_path / "sites.csv", rows)) == [
        Mark(site="Язва", frame=12, x=1.234, y=80.5),
        Mark(site="7", frame=3),
    ]


@pytest.mark.parametrize(("stored", "shown_as"), [(datetime.time(1, 15), "h:mm"), (datetime.time(0, 1, 15), "mm:ss")])
def test_a_time_means_what_excel_shows(tmp_path, stored, shown_as):
    book = openpyxl.Workbook()
    book.active.append(["site", "time"]), book.active.append(["a", stored])
    book.active["B2"].number_format = shown_as
    book.save(tmp_path / "a.xlsx")
    assert read_marks(tmp_path / "a.xlsx") == [Mark(site="a", time=75)]


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ([[["site", "frame"], ["a", 1]]] * 2, "2 sheets"),
        ([[["site", "frame", "x", "y"], ["a", 1, "=1+1", "=2"]]], "formula in C2"),
        ([[["site", "frame"], [], ["a", "one"]]], "sheet 'Sheet1', row 3: frame is 'one'"),
        ([], "no header"),
    ],
)
def test_an_unclear_workbook_gets_its_cause(tmp_path, sheets, cause):
    with pytest.raises(EvmError, match=cause):
        read_marks(workbook(tmp_path / "a.xlsx", *sheets))


def test_what_is_no_workbook_or_too_large_is_refused(tmp_path):
    (tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(EvmError, match=r"Save it as \.xlsx or CSV"):
        read_marks(tmp_path / "a.xls")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(65 << 20))
    with pytest.raises(EvmError, match="unpacks to over 64 MiB"):
        read_marks(tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["site\u00a0A", "\u00a0site\u202fA\u00a0", "site A\u200b"])
def test_names_that_look_alike_are_one(tmp_path, name):
    (tmp_path / "a.csv").write_text(f"site\u200b,frame\n{name},1\n", "utf-8")
    assert read_marks(tmp_path / "a.csv") == [Mark(site="site A", frame=1)]
    assert read_marks(workbook(tmp_path / "a.xlsx", [["site", "frame"], [name, 1]])) == [Mark(site="site A", frame=1)]
