import pydicom
import pytest
from pydicom.uid import VLEndoscopicImageStorage
from pynetdicom import evt

from evm_adapters.dicom.objects import dataset
from evm_adapters.pacs.classes import FIND, GET
from evm_adapters.pacs.client import UnavailableError
from evm_adapters.pacs.queries import find_series, find_studies
from tests.adapters.pacs.archives import client, dimse_archive, web_archive
from tests.objects import SERIES, STUDY, write_mixed_study, write_object


def uids(paths):
    return sorted(pydicom.dcmread(path).SOPInstanceUID for path in paths)


@pytest.mark.parametrize("way", ["get", "move", "web"])
def test_only_the_endoscopy_of_a_mixed_study_is_fetched(orthanc, tmp_path, caplog, way):
    pictures, others = write_mixed_study(tmp_path / "study")
    orthanc.store(*others, *pictures)
    pacs = client(orthanc.web_url) if way == "web" else client(orthanc.url, retrieve=way, move_port=orthanc.move_port)
    (folder := tmp_path / "fetched").mkdir()
    assert uids(pacs.fetch(folder, STUDY)) == uids(folder.iterdir()) == uids(pictures)
    assert "1 x Ultrasound Image, modality US" in caplog.text


@pytest.mark.parametrize(
    ("final", "whole"),
    [
        ({"Status": 0xB000}, False),
        ({"Status": 0xB000, "NumberOfFailedSuboperations": 1}, False),
        ({"Status": 0, "NumberOfCompletedSuboperations": 2}, False),
        ({"Status": 0xB000, "NumberOfFailedSuboperations": 0}, True),
        ({"Status": 0}, True),
    ],
)
def test_a_retrieval_is_whole_only_if_its_last_status_shows_that(tmp_path, final, whole):
    picture = pydicom.dcmread(write_object(tmp_path / "held" / "1.dcm"))

    def get(event):
        yield 1
        yield 0xFF00, picture

    def replace_the_last_status(event):
        command = event.message.command_set
        if command.get("Status") == 0:
            del command[0x00001020:0x00001024]
            command.update(final)

    handlers = {evt.EVT_C_GET: get, evt.EVT_DIMSE_SENT: replace_the_last_status}
    with dimse_archive([GET, VLEndoscopicImageStorage], handlers) as url:
        if whole:
            assert uids(client(url).fetch(tmp_path, STUDY)) == [picture.SOPInstanceUID]
        else:
            with pytest.raises(UnavailableError, match=r"could not deliver|not all objects"):
                client(url).fetch(tmp_path, STUDY)


def test_a_listed_object_that_never_arrives_is_noticed(tmp_path):
    def find(event):
        yield 0xFF00, dataset(SeriesInstanceUID=SERIES, Modality="ES", SOPInstanceUID="2.25.9")

    with (
        dimse_archive([GET, FIND], {evt.EVT_C_FIND: find, evt.EVT_C_GET: lambda _: iter([0])}) as url,
        pytest.raises(UnavailableError, match="not all objects"),
    ):
        client(url).fetch(tmp_path, STUDY)


def test_searches_keep_to_the_rules_of_microsofts_server():
    held = [dataset(StudyInstanceUID=f"2.25.{number}", SeriesInstanceUID=SERIES) for number in range(1, 451)]

    def search(path, parameters):
        limit, offset = int(parameters["limit"][0]), int(parameters["offset"][0])
        if limit > 200 or (path != "/studies" and "StudyInstanceUID" in parameters):
            return 400, ""
        page = held[offset : offset + limit]
        return (200, page) if page else (204, "")

    with web_archive(search) as url:
        assert len(find_studies(client(url))) == len(find_series(client(url), STUDY)) == 450
