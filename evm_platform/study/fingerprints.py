"""Hashes of all that a study's work depends on: parameters, code, and the files that either names."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evm_platform.base.files import sha256_of
from evm_platform.registry.host import OWN_PACKAGE, Host
from evm_platform.registry.plugin import Configurable, Plugin

LIBRARIES = (OWN_PACKAGE, "numpy", "scipy", "scikit-learn", "opencv-python-headless", "av", "onnxruntime")
CODE_AND_WEIGHTS = {".py", ".npy", ".npz", ".onnx", ".pt", ".pth", ".safetensors"}
LARGE_BYTES = 1 << 20


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def fingerprint(subject: Configurable) -> str:
    """Changes with any parameter, any file that one names, and the version or the content of any plugin's package."""
    plugins = [part for _, part in subject.parts() if isinstance(part, Plugin)]
    classes = [(each.key, each.registration and each.registration.version) for each in plugins]
    recipe = subject.recipe() | {"name": "", "summary": ""}
    named = [_content(path) for path in _named_files(recipe)]
    return digest(recipe, classes, named, _code(type(each).__module__ for each in plugins))


def platform_fingerprint(host: Host) -> str:
    """Changes with whatever decodes a video and runs a method: the core, each package with a source, the libraries."""
    sources = [str(each.component.target) for each in host.registrations("source")]
    return digest([version(name) for name in LIBRARIES], _code([__name__, *sources]))


def _code(modules: Iterable[str]) -> list[str]:
    packages = sorted({module.partition(":")[0].partition(".")[0] for module in modules})
    return [_content(path) for package in packages for path in _package_files(package)]


def _package_files(package: str) -> list[Path]:
    module = sys.modules.get(package)
    spec = getattr(module, "__spec__", None) if module else find_spec(package)
    if spec and spec.submodule_search_locations:
        files = (path for folder in spec.submodule_search_locations for path in Path(folder).rglob("*"))
        return sorted(path for path in files if path.suffix in CODE_AND_WEIGHTS and path.is_file())
    file = spec.origin if spec else getattr(module, "__file__", None)  # A script has no spec, a notebook no file.
    return [Path(file)] if file else []


def _named_files(value: Any, key: str = "") -> Iterator[Path]:
    """The files that a recipe's values name, alone or by their folder. A plugin's `name` names neither."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _named_files(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _named_files(each)
    elif isinstance(value, str) and key != "name":
        path = os.path.expanduser(value)
        if os.path.isfile(path):
            yield Path(path)
        elif os.path.isdir(path):
            yield from sorted(each for each in Path(path).glob("*") if each.is_file())


def _content(path: Path) -> str:
    stat = path.stat()
    return _large_content(path, stat.st_mtime_ns, stat.st_ctime_ns) if stat.st_size > LARGE_BYTES else sha256_of(path)


@cache
def _large_content(path: Path, written: int, touched: int) -> str:
    """Weights are asked about for each video, and read once."""
    return sha256_of(path)
