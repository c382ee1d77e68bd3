"""What a hook registers: a name and where to find its code, without importing that code."""

import tomllib
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path


@dataclass(frozen=True)
class Component:
    """`target` is "module:Class", a module that defines just one such class, or a method's TOML file."""

    name: str
    target: str | Path
    summary: str


def components_in(package: str) -> list[Component]:
    """One component for each module of a package whose name has no leading underscore.

    `my_measure.py` gives `my-measure`, and the first line of its docstring is the summary.
    """
    return [
        Component(
            name=file.stem.replace("_", "-"),
            target=f"{package}.{file.stem}",
            summary=file.read_text(encoding="utf-8").partition("\n")[0].strip('" '),
        )
        for file in _files(package, "[!_]*.py")
    ]


def methods_in(package: str) -> list[Component]:
    """One method for each TOML recipe in a package's folder."""
    return [
        Component(file.stem, file, tomllib.loads(file.read_text(encoding="utf-8")).get("summary", ""))
        for file in _files(package, "*.toml")
    ]


def _files(package: str, pattern: str) -> list[Path]:
    spec = find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(f"no package named {package!r}")
    return sorted(file for folder in spec.submodule_search_locations for file in Path(folder).glob(pattern))
