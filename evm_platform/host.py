"""The registry of components. Tests create their own; there is no global one."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points

import pluggy

from evm_platform.components import Component
from evm_platform.errors import EvmError, suggest
from evm_platform.hooks import API_VERSION, KINDS, PROJECT, Hooks

OWN_PACKAGE = "evm-platform"
ALLOWED_VARIABLE = "EVM_PLUGINS"


@dataclass(frozen=True)
class Registration:
    kind: str
    component: Component
    package: str
    version: str

    @property
    def name(self) -> str:
        return self.component.name


class Host:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._registered: dict[str, dict[str, Registration]] = {kind: {} for kind in KINDS}

    @classmethod
    def installed(cls, allowed: Collection[str] | None = None) -> "Host":
        """The built-ins and every installed plugin, or only those of the `allowed` packages.

        `allowed` defaults to the comma-separated list in EVM_PLUGINS, if that is set.
        """
        if allowed is None and ALLOWED_VARIABLE in os.environ:
            allowed = os.environ[ALLOWED_VARIABLE].split(",")
        wanted = None if allowed is None else {OWN_PACKAGE, *map(_canonical, allowed)}
        host = cls()
        # Our own come first, so that a newcomer's name clash cannot change what an existing method means.
        for entry in sorted(entry_points(group=PROJECT), key=lambda e: (_package(e) != OWN_PACKAGE, _package(e))):
            if wanted is None or _package(entry) in wanted:
                host._load(entry)
        return host

    def add(self, plugin: object, package: str = "local", version: str = "0") -> None:
        """Register the components of a module or object that implements hooks."""
        needed = getattr(plugin, "EVM_API", None)
        if needed != API_VERSION:
            raise EvmError(f"it states EVM_API = {needed}, and this evm offers plugin API {API_VERSION}")
        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(Hooks)
        manager.register(plugin)
        manager.check_pending()
        offered = [
            Registration(kind, Component(component.name, component.target, component.summary), package, version)
            for kind in KINDS
            for components in getattr(manager.hook, f"evm_{kind}s")()
            for component in components
        ]
        for new in offered:
            holder = self._registered[new.kind].setdefault(new.name, new)
            if holder is not new:
                self.problems.append(
                    f"The {new.kind} '{new.name}' of {package} was not loaded: {holder.package} has that name."
                )

    def registrations(self, kind: str | None = None) -> list[Registration]:
        return [found for each in ([kind] if kind else KINDS) for found in self._registered[each].values()]

    def find(self, kind: str, name: str) -> Registration:
        known = self._registered[kind]
        if name not in known:
            raise EvmError(" ".join([f"There is no {kind} '{name}'.", suggest(name, known), *self.problems]))
        return known[name]

    def _load(self, entry: EntryPoint) -> None:
        try:
            self.add(entry.load(), _package(entry), entry.dist.version if entry.dist else "0")
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, EvmError) else repr(error)
            self.problems.append(f"The plugin package {_package(entry)} was not loaded: {cause}.")


def _package(entry: EntryPoint) -> str:
    return _canonical(entry.dist.name if entry.dist else entry.name)


def _canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package.strip()).lower()
