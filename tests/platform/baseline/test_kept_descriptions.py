"""A baseline that is fitted again describes its key frames again only if their kernel has changed."""

import json
import zipfile

import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform import Baseline
from evm_platform.baseline.file import read_baseline

PATIENT = Phantom(seed=61, frames=30, sites=1, spoilt=0, size=(320, 240))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("kept") / "b.evm"
    settings = {"views.tries": 0}
    return path, evm_platform.index(PATIENT.diagnostic, PATIENT.diagnostic.marks, path, method="evm", settings=settings)


def described_frames(path, host):
    read = read_baseline(Baseline, path, host)
    assert not read.fits
    return [number for number, frame in read.contents.key_frames.items() if frame.descriptions]


def test_another_locator_keeps_them(stored, host, monkeypatch):
    path, made = stored
    monkeypatch.setattr(type(made.method.locator), "revision", 99)
    monkeypatch.setattr(type(made.method.recognition_kernel), "describe", lambda *_: pytest.fail("Described again."))
    assert described_frames(path, host)
    assert Baseline.load(path, host).sites == made.sites


def test_a_new_revision_of_the_kernel_drops_them(stored, host, monkeypatch):
    path, made = stored
    monkeypatch.setattr(type(made.method.recognition_kernel), "revision", 99)
    assert not described_frames(path, host)


def test_a_parameter_that_the_kernel_has_lost_drops_them(stored, host, tmp_path):
    with zipfile.ZipFile(stored[0]) as source, zipfile.ZipFile(tmp_path / "older.evm", "w") as older:
        for name in source.namelist():
            content = source.read(name)
            if name == "manifest.json":
                manifest = json.loads(content)
                recipe = manifest["content"]["method"]
                (recipe["recognition"]["kernel"] or recipe["segments"]["kernel"])["gone"] = 1
                content = json.dumps(manifest)
            older.writestr(name, content)
    assert not described_frames(tmp_path / "older.evm", host)
