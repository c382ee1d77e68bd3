"""Writes a new plugin package: the template of its kind, and the files that every package has."""

import re
from importlib.metadata import distributions
from pathlib import Path
from string import Template

from evm_platform.base.errors import EvmError
from evm_platform.base.files import staged_folder
from evm_platform.registry.hooks import API_VERSION, PROJECT
from evm_platform.registry.host import OWN_PACKAGE

HERE = Path(__file__).parent
NAME = r"[a-z][a-z0-9]*(-[a-z0-9]+)*"
LONGEST_NAME = 64


def write_package(name: str, kind: str, folder: Path) -> Path:
    """Returns the file that holds the component's code."""
    if not re.fullmatch(NAME, name) or len(name) > LONGEST_NAME:
        raise EvmError(
            f"A plugin's name starts with a letter and has up to {LONGEST_NAME} lower-case letters, digits and "
            "hyphens, such as my-measure."
        )
    if name == OWN_PACKAGE or any(not each.entry_points.select(group=PROJECT) for each in distributions(name=name)):
        raise EvmError(f"Installing a plugin named {name} would replace the package of that name. Choose another.")
    if folder.is_dir() and any(folder.iterdir()):
        raise EvmError(f"{folder} is not empty. Name a new folder.")
    (template,) = HERE.glob(f"templates/{kind}.*")
    module = "evm_plugin_" + name.replace("-", "_")
    code = Path("src", module, template.name)
    values = {"name": name, "kind": kind, "module": module, "code": code.as_posix(), "api": API_VERSION}
    files = {
        Path("pyproject.toml"): "pyproject",
        Path("README.md"): "readme",
        code.with_name("__init__.py"): _for_kind("hooks", kind),
        Path("tests", f"test_{kind}.py"): _for_kind("test", kind),
    }
    texts = {
        path: Template((HERE / "package" / f"{stem}.txt").read_text(encoding="utf-8")).substitute(values)
        for path, stem in files.items()
    }
    with staged_folder(folder) as scratch:
        for path, text in (texts | {code: template.read_text(encoding="utf-8")}).items():
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).write_text(text, encoding="utf-8")
    return folder / code


def _for_kind(stem: str, kind: str) -> str:
    """A kind may have its own version of a file."""
    return f"{stem}-{kind}" if (HERE / "package" / f"{stem}-{kind}.txt").exists() else stem
