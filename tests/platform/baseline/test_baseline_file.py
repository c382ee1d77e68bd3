import io
import json
import random
import zipfile

import numpy as np
import pytest

import evm_platform
from evm_platform import Baseline, EvmError
from evm_platform.base.archive import read_archive, write_archive
from evm_platform.base.arrays import stack
from evm_platform.examination.identity import Identity

QUICK = {"locator.detector": "sift", "locator.matcher": "nndr", "views.tries": 0}


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if (data := change(name, old.read(name))) is not None:
                new.writestr(name, data)
    return target


def test_saving_again_changes_nothing_and_only_the_owner_may_read(baseline, baseline_path, tmp_path):
    baseline.save(tmp_path / "again.evm")
    with zipfile.ZipFile(baseline_path) as first, zipfile.ZipFile(tmp_path / "again.evm") as second:
        assert {name: first.read(name) for name in first.namelist()} == {n: second.read(n) for n in second.namelist()}
    assert (tmp_path / "again.evm").stat().st_mode & 0o077 == 0


def test_descriptions_of_different_lengths_survive(tmp_path):
    parts = [np.ones((3, 2)), np.zeros((0, 2)), np.full((1, 2), 7.0)]
    write_archive(tmp_path / "file", "trial", 1, Identity(), {"ragged": stack(parts)}, {})
    with read_archive(tmp_path / "file", "trial", 1) as archive:
        assert [each.tolist() for each in archive.arrays["ragged"]] == [each.tolist() for each in parts]


def test_a_newer_format_asks_for_an_upgrade(baseline_path, tmp_path, host):
    def newer(name, data):
        return json.dumps(json.loads(data) | {"format": 99}) if name == "manifest.json" else data

    with pytest.raises(EvmError, match="newer evm"):
        Baseline.load(rewritten(baseline_path, tmp_path / "new.evm", newer), host)


def test_an_array_that_claims_a_terabyte_or_holds_a_pickle_is_damage(baseline_path, tmp_path, host):
    huge, pickled = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(huge, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    np.save(pickled, np.array([{}]))
    for array in (huge, pickled):
        path = rewritten(baseline_path, tmp_path / "bad.evm", lambda n, d, a=array: a.getvalue() if "time" in n else d)
        with pytest.raises(EvmError, match="damaged"):
            Baseline.load(path, host)


@pytest.fixture(scope="module")
def small(phantom, tmp_path_factory):
    path, mark = tmp_path_factory.mktemp("small") / "small.evm", phantom.diagnostic.marks[0]
    frames = phantom.diagnostic[mark.frame - 1 : mark.frame + 24]
    evm_platform.index(frames, [mark.model_copy(update={"frame": 1})], path, method="evm", settings=QUICK)
    return path, frames[:1]


@pytest.mark.parametrize("seed", range(6))
def test_damage_anywhere_gives_a_clear_error_or_a_working_baseline(small, tmp_path, host, seed):
    (path, frames), chance, refused = small, random.Random(seed), 0

    def damage(data):
        at = chance.randrange(min(len(data), chance.choice([100, len(data)])))
        return chance.choice([data[:at], data[:at] + bytes([chance.choice(b"\0\xff09-e")]) + data[at + 1 :]])

    with zipfile.ZipFile(path) as archive:
        names = [*archive.namelist(), *["manifest.json"] * 10]
    for _ in range(25):
        victim, whole = chance.choice(names), chance.random() < 0.3
        rewritten(path, tmp_path / "bad.evm", lambda n, d, v=victim: chance.choice([None, damage(d)]) if n == v else d)
        if whole:
            (tmp_path / "bad.evm").write_bytes(damage(path.read_bytes()))
        try:
            evm_platform.retarget(tmp_path / "bad.evm", frames, host=host)
        except EvmError:
            refused += 1
    assert refused >= 15
