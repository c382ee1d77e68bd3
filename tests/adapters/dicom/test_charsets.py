import pydicom
import pytest

from evm_adapters.dicom.evidence import gather_evidence
from evm_adapters.dicom.header import identity_of
from evm_adapters.dicom.objects import new_object, save
from evm_adapters.pacs.files import read_header
from evm_platform.examination import open_examination
from tests.objects import write_object

PLACEHOLDER = b"#" * 40
SINGLE_BYTE = {
    100: ("latin-1", b"A", "Müller^Jörg"),
    101: ("iso8859-2", b"B", "Dvořák^Łukasz"),
    109: ("iso8859-3", b"C", "Ġużeppi^Ħili"),
    110: ("iso8859-4", b"D", "Bērziņš^Jānis"),
    144: ("iso8859-5", b"L", "Тестов^Иван"),
    127: ("iso8859-6", b"G", "اختبار^علي"),
    126: ("iso8859-7", b"F", "Δοκιμή^Νίκος"),
    138: ("iso8859-8", b"H", "בדיקה^דן"),
    148: ("iso8859-9", b"M", "Çağrı^Şule"),
    203: ("iso8859-15", b"b", "Šimek^Žofie"),
    166: ("tis-620", b"T", "ทดสอบ^สมชาย"),
}
"""PS3.3, tables C.12-2 and C.12-3: each set's number, its codec and the last byte of its escape sequence."""
NAMES = [
    *((f"ISO_IR {number}", name.encode(codec), name) for number, (codec, _, name) in SINGLE_BYTE.items()),
    *(
        (
            ["", f"ISO 2022 IR {number}"],
            b"^".join(b"\x1b-" + final + part.encode(codec) for part in name.split("^")),
            name,
        )
        for number, (codec, final, name) in SINGLE_BYTE.items()
    ),
    ("ISO_IR 13", "ﾃｽﾄ^ﾀﾛｳ".encode("shift_jis"), "ﾃｽﾄ^ﾀﾛｳ"),
    (["", "ISO 2022 IR 87"], "試験^太郎".encode("iso2022_jp"), "試験^太郎"),
    (["", "ISO 2022 IR 87", "ISO 2022 IR 159"], "鷗^太郎".encode("iso2022_jp_2"), "鷗^太郎"),
    (["", "ISO 2022 IR 149"], b"Test=\x1b$)C" + "시험".encode("euc_kr"), "Test=시험"),
    (["", "ISO 2022 IR 58"], b"Test=\x1b$)A" + "测试".encode("gb2312"), "Test=测试"),
    *((term, "测试^小东".encode(codec), "测试^小东") for term, codec in [("GBK", "gbk"), ("GB18030", "gb18030")]),
    *((term, "Müller^Тест".encode(), "Müller^Тест") for term in ("ISO_IR 192", None, "ISO_IR 100", "UTF-8")),
    *((term, "Тестов".encode("cp1251"), "") for term in (None, "ISO_IR 6", "ISO_IR 192", "WINDOWS")),
    ("ISO_IR 100", "Šimek".encode("cp1252"), ""),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("declared", "stored", "name"), NAMES, ids=[str(each[0]) for each in NAMES])
def test_a_name_is_written_as_it_was_typed_or_not_at_all(tmp_path, host, declared, stored, name):
    path = write_object(tmp_path / "a.dcm", SpecificCharacterSet=declared, PatientName=PLACEHOLDER.decode())
    path.write_bytes(path.read_bytes().replace(PLACEHOLDER, stored.ljust(len(PLACEHOLDER))))
    examination = open_examination(path, host)
    evidence = gather_evidence(examination, examination.identity, tmp_path)
    save(new_object(evidence.patient, evidence.study, evidence.objects[0]), tmp_path / "ours.dcm")
    ours = pydicom.dcmread(tmp_path / "ours.dcm")
    assert (ours.PatientID, str(ours.PatientName)) == ("TEST-1", name)
    assert identity_of(read_header(path)).patient.name == name
