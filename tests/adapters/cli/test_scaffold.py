import re
import shutil
from pathlib import Path

import pytest

from evm_adapters.cli.scaffold import write_package
from evm_platform import EvmError
from evm_platform.base.files import sha256_of
from evm_platform.base.tables import read_table
from evm_platform.registry.hooks import KINDS
from tests.plugin_support import shell

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
def test_each_kind_of_package_installs_and_passes_its_own_test(tmp_path):
    for kind in KINDS:
        write_package(f"my-{kind}", kind, tmp_path / f"my-{kind}")
    assert f"{len(KINDS)} passed" in shell("pip install ./my-*; pytest -q my-*/tests", tmp_path)


@pytest.mark.slow
def test_the_example_installs_from_its_wheel_and_passes_its_tests(tmp_path):
    shutil.copytree(ROOT / "plugins" / "example", tmp_path / "example")
    assert "2 passed" in shell("pip wheel ./example; pip install ./*.whl; pytest -q example/tests", tmp_path)


def follow(tutorial, folder):
    page = (ROOT / "docs" / tutorial).read_text(encoding="utf-8")
    for language, path, text in re.findall(r"```(sh|python|toml)\n(?:# (\S+)\n)?(.*?)```", page, re.DOTALL):
        if language == "sh":
            shell(text, folder)
        else:
            (folder / path).write_text(text, encoding="utf-8")


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    follow("plugin-tutorial.md", tmp_path)
    assert "Requires-Dist: pytest" in next(tmp_path.glob("site/*.dist-info/METADATA")).read_text(encoding="utf-8")
    assert '"package": "my-measure"' in (tmp_path / "out" / "result.json").read_text(encoding="utf-8")
    assert "mine" in (tmp_path / "comparison" / "report.html").read_text(encoding="utf-8")


def marker_f(folder):
    rows = read_table(folder / "comparison/results.csv", [])
    return {row.text("method"): row.number("value") for row in rows if row.text("measure") == "marker_f"}


@pytest.mark.slow
def test_the_tutorial_of_a_learned_model(tmp_path):
    follow("model-tutorial.md", tmp_path)
    trained = marker_f(tmp_path)
    assert min(trained["default"], trained["mine"]) > 0.65
    assert sha256_of(tmp_path / "net.onnx") in (tmp_path / "comparison/provenance.json").read_text(encoding="utf-8")

    script = tmp_path / "train.py"
    script.write_text(script.read_text(encoding="utf-8").replace("graph = ", "filters *= 0\ngraph = "), "utf-8")
    shell("python train.py; evm compare study.toml -o comparison --jobs 1", tmp_path)
    assert marker_f(tmp_path)["default"] == trained["default"]
    assert marker_f(tmp_path)["mine"] < trained["mine"] - 0.2


def test_the_reference_covers_every_hook():
    page = (ROOT / "docs" / "hooks.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `evm_(\w+)s` ", page, re.MULTILINE)) == set(KINDS)


@pytest.mark.parametrize("name", ["../x", "My Measure", 'a"', "a-", "", "numpy", "evm-platform"])
def test_a_name_that_would_do_harm_is_refused(name, tmp_path):
    with pytest.raises(EvmError):
        write_package(name, "kernel", tmp_path / "new")
    assert not any(tmp_path.iterdir())


def test_existing_work_is_never_overwritten(tmp_path):
    code = write_package("mine", "kernel", tmp_path)
    code.write_text("my work")
    with pytest.raises(EvmError, match="not empty"):
        write_package("mine", "kernel", tmp_path)
    assert code.read_text() == "my work"
