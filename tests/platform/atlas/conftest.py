import pytest

from evm_adapters.phantom import crypts
from evm_platform import Host
from evm_platform.atlas import api


@pytest.fixture(scope="package")
def example(tmp_path_factory):
    """Generated stills with their manifest, query.png and clip/. Tests only read it."""
    return crypts.write_example(tmp_path_factory.mktemp("example")).parent


@pytest.fixture(scope="package")
def atlas_path(example):
    api.build(example / "manifest.csv", example / "a.atlas", method="atlas-andre", host=Host.installed(allowed=[]))
    return example / "a.atlas"


@pytest.fixture(scope="package")
def atlas(atlas_path):
    return api.load_atlas(atlas_path)
