import json

import numpy as np
import pytest

from evm_adapters.cli.scaffold.templates.locator import MyLocator
from evm_adapters.dicom import codes
from evm_adapters.reporters.common import rings, verdicts
from evm_platform.pipeline.retarget.results import stored_values
from evm_platform.registry.plugin import create
from evm_platform.sdk import Basis, Locator, Picture, Sighting, View


def test_a_sighting_is_not_confirmed_unless_it_says_so():
    assert Sighting("a", (1, 2), 1).basis == "look"
    assert [basis for basis in Basis if basis.confirmed] == ["pattern"]


@pytest.mark.parametrize("value", ["pattern", "look", "surroundings"])
def test_a_plugin_may_give_a_plain_string_and_files_hold_the_same(value):
    sighting = Sighting("a", (1, 2), 1, basis=value)
    assert sighting.basis is Basis(value)
    assert f"{sighting.basis}" == value
    assert f'"basis": "{value}"' in json.dumps(stored_values(sighting))


def test_another_string_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="one of pattern, look, surroundings"):
        Sighting("a", (1, 2), 1, basis="seen")


@pytest.mark.parametrize("table", [verdicts.OF_BASIS, rings.STYLES, codes.BASES])
def test_each_basis_has_its_own_words_ring_and_code(table):
    assert len({table[basis] for basis in Basis}) == len(Basis)


def titles(locator, sites):
    picture = Picture.from_array(np.kron(np.random.default_rng(0).random((56, 56)) * 255, np.ones((8, 8))).astype("u1"))
    return [verdicts.of_sighting(each).title for each in locator.locate(picture, [View(picture, sites)])]


def test_the_scaffolds_locator_does_not_claim_that_a_site_was_seen():
    assert titles(MyLocator(), {"a": (200, 200)}) == ["By look only"]


def test_keypoints_confirm_a_site(host):
    assert titles(create(host, Locator, "keypoints"), {"a": (200, 200)}) == ["Seen"]
