"""Writes constraints.txt and the tables of docs/dependencies.md from what is installed beside this Python."""

import tomllib
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "dependencies.md"
GENERATED = "<!-- scripts/dependencies.py writes everything below this line. -->"
LONGEST_LICENCE_NAME = 60
"""Some packages put the licence's whole text where its name belongs."""


def closure(requirements: Iterable[str]) -> set[str]:
    """The names of these packages, and of all that they need."""
    seen: set[tuple[str, str]] = set()
    pending = [Requirement(text) for text in requirements]
    while pending:
        wanted = pending.pop()
        for extra in ("", *wanted.extras):
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, distribution(wanted.name).requires or [])
                pending += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen} - {"evm-platform"}


def licence(name: str) -> str:
    metadata = distribution(name).metadata
    stated = metadata.get("License-Expression") or metadata.get("License") or ""
    if 0 < len(stated) <= LONGEST_LICENCE_NAME:
        return stated.strip()
    classifiers = [line for line in metadata.get_all("Classifier", []) if line.startswith("License ::")]
    return ", ".join(line.rpartition(" :: ")[2] for line in classifiers) or "not in its metadata"


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    direct = {str(canonicalize_name(Requirement(text).name)) for text in project["dependencies"]}
    groups = {"Used directly": direct, "Needed by those": closure(project["dependencies"]) - direct}
    for extra, requirements in project["optional-dependencies"].items():
        groups[f"Added by the extra `{extra}`"] = closure(requirements).difference(*groups.values())

    pins = [f"{name}=={distribution(name).version}" for name in sorted(set().union(*groups.values()))]
    heading = "# The tested versions, written by scripts/dependencies.py."
    (ROOT / "constraints.txt").write_text("\n".join([heading, *pins, ""]), encoding="utf-8")

    lines = [PAGE.read_text(encoding="utf-8").partition(GENERATED)[0] + GENERATED]
    for title, names in groups.items():
        lines += ["", f"## {title}", "", "| Package | Tested version | Licence |", "|---|---|---|"]
        lines += [f"| {name} | {distribution(name).version} | {licence(name)} |" for name in sorted(names)]
    PAGE.write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
