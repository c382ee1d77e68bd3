"""The files that scripts write are current, and the schemas fit real files."""

import json
import tomllib
import zipfile
from pathlib import Path

import pytest
from jsonschema import ValidationError, validate
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evm_platform.base.tables import read_toml
from scripts.schemas import FOLDER, schema_files

ROOT = Path(__file__).parents[1]


def schema(name):
    return json.loads((FOLDER / f"{name}.schema.json").read_text(encoding="utf-8"))


def test_the_schemas_are_current():
    stored = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.json")}
    assert stored == schema_files(), "Run `make schemas`."


def test_every_built_in_method_fits_its_schema(host):
    recipes = [read_toml(each.component.target) for each in host.registrations("method")]
    assert recipes
    for recipe in recipes:
        validate(recipe, schema("atlas-method" if "retrieval" in recipe else "method"))


@pytest.mark.parametrize(
    "recipe",
    [{"segmnts": {}}, {"segments": {"clusterer": {"name": "kmeans", "clusters": -1}}}, {"tracker": 3}],
    ids=["misspelt", "out of bounds", "no name"],
)
def test_the_method_schema_catches_mistakes(recipe):
    with pytest.raises(ValidationError):
        validate(recipe, schema("method"))


def test_a_run_and_a_baseline_fit_their_schemas(run, baseline_path):
    validate(json.loads(run.result.model_dump_json()), schema("result"))
    validate(run.result.parameters, schema("method"))
    with zipfile.ZipFile(baseline_path) as archive:
        validate(json.loads(archive.read("manifest.json")), schema("baseline"))


def test_every_dependency_is_pinned_and_has_its_licence_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])
    page = (ROOT / "docs" / "dependencies.md").read_text(encoding="utf-8")
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if (name := canonicalize_name(wanted.name)) != project["name"]:
                assert name in pins and f"| {name} |" in page, "Run scripts/dependencies.py."
                assert pins[name] in wanted.specifier
