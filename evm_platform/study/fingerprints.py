"""Hashes of all that a study's work depends on: parameters, code, models, and the files that parameters name."""

import hashlib
import json
import os
import re
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evm_platform.base.contents import content_hash
from evm_platform.base.errors import EvmError
from evm_platform.base.runtime import runtime
from evm_platform.examination.source import Source
from evm_platform.registry.hooks import IMPORTED_AT
from evm_platform.registry.host import OWN_PACKAGE, Host
from evm_platform.registry.plugin import Configurable, Plugin, create

LIBRARIES = (
    OWN_PACKAGE,
    *("numpy", "scipy", "scikit-learn", "opencv-python-headless", "av", "pillow", "pydicom"),
    *("onnxruntime", "onnxruntime-gpu"),
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def fingerprint(subject: Configurable) -> str:
    """Changes with any parameter, any model, any file that a parameter names, and a plugin's package or its libraries.

    Where a plugin may depend on more than that, it is new each time, so that nothing is reused.
    """
    if reasons_not_to_reuse(subject):
        return uuid.uuid4().hex
    plugins, recipe = _plugins_in(subject), subject.recipe() | {"name": "", "summary": ""}
    used = [(each.key, [*each.model_hashes.values()], _installed_with(each)) for each in plugins]
    packages = _packages(each.__module__ for plugin in plugins for each in _classes_of(plugin))
    return digest(recipe, used, [*map(content_hash, _named_paths(recipe))], _code(packages))


def platform_fingerprint(host: Host) -> str:
    """Changes with whatever decodes a video and runs a method: the core, each package with a source, the libraries."""
    modules = [each.component.module for each in host.registrations("source")]
    outside = [fingerprint(source) for source in outside_sources(host)]
    return digest(versions(LIBRARIES), runtime().provider, _code(_packages([__name__, *modules])), outside)


def outside_sources(host: Host) -> list[Source]:
    """Any of them may claim a video, or a file within a folder."""
    sources = []
    for registration in host.registrations("source"):
        if registration.package != OWN_PACKAGE:
            with suppress(EvmError):  # One that cannot be loaded opens nothing.
                sources.append(create(host, Source, registration.name))
    return sources


def reasons_not_to_reuse(subject: Configurable) -> list[str]:
    """A sentence for each of its plugins of which it is not known what it depends on."""
    reasons = {f"The {each.kind} '{each.recipe()['name']}'": _why_unknown(each) for each in _plugins_in(subject)}
    return [f"{plugin} {reason}." for plugin, reason in reasons.items() if reason]


def versions(distributions: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for name in distributions:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def _why_unknown(plugin: Plugin) -> str | None:
    classes = _classes_of(plugin)
    built_in = plugin.registration and plugin.registration.package == OWN_PACKAGE
    if any(map(_is_improvised, classes)):
        return "is defined outside any package, and may read any variable"
    if not (built_in or vars(type(plugin)).get("self_contained")):
        return "does not declare `self_contained = True`"
    if any(map(_edited_while_running, _packages(each.__module__ for each in classes))):
        return "has been edited since Python started"
    return None


def _plugins_in(subject: Configurable) -> list[Plugin]:
    return [part for _, part in subject.parts() if isinstance(part, Plugin)]


def _classes_of(plugin: Plugin) -> list[type]:
    return [base for base in type(plugin).__mro__ if issubclass(base, Plugin)]


def _installed_with(plugin: Plugin) -> dict[str, str]:
    """The versions of a third party's package, and of what that depends on."""
    if not plugin.registration or plugin.registration.package == OWN_PACKAGE:
        return {}
    package, needed = plugin.registration.package, list[str]()
    with suppress(PackageNotFoundError):
        needed = [re.split(r"[^\w.-]", requirement)[0] for requirement in requires(package) or ()]
    return versions(needed) | {package: plugin.registration.version}


def _is_improvised(plugin_class: type) -> bool:
    """A class of a notebook, a script or a function may read any variable around it."""
    has_no_file = not _location(plugin_class.__module__.partition(".")[0])
    return plugin_class.__module__ == "__main__" or "<locals>" in plugin_class.__qualname__ or has_no_file


def _edited_while_running(package: str) -> bool:
    """Python goes on running a module as it was imported."""
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package]
    files = [file for module in modules if (file := getattr(module, "__file__", None)) and os.path.isfile(file)]
    return any(IMPORTED_AT < os.path.getmtime(file) <= time.time() for file in files)


def _packages(modules: Iterable[str]) -> list[str]:
    return sorted({module.partition(".")[0] for module in modules})


def _code(packages: Iterable[str]) -> list[str]:
    return [content_hash(path) for package in packages for path in _location(package)]


def _location(package: str) -> list[Path]:
    """A package's folders, or a lone module's file."""
    module = sys.modules.get(package)
    spec = getattr(module, "__spec__", None) if module else find_spec(package)
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    file = spec.origin if spec else getattr(module, "__file__", None)
    return [Path(file)] if file and os.path.isfile(file) else []


def _named_paths(value: Any, key: str = "") -> Iterator[Path]:
    """The files and folders that a recipe's values name. A plugin's `name` names neither."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _named_paths(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _named_paths(each)
    elif isinstance(value, str) and key != "name":
        path = os.path.expanduser(value)
        if os.path.isfile(path) or os.path.isdir(path):
            yield Path(path)
