"""Where a method comes from: the built-in method that it extends, and what its user set."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import Field, PrivateAttr

from evm_platform.base.records import Record
from evm_platform.registry.plugin import Configurable

Key = tuple[str, ...]
"""The place of a value in a recipe's tables, such as ("segments", "kernel", "side")."""


class Origin(Record):
    extends: str | None = Field(description="The built-in method, if there is one.")
    settings: dict[str, Any] = Field(description="What a user set, in tables like those of a method's file.")


class Recipe(Configurable):
    """The base of the methods for baselines and for atlases."""

    name: str = Field(default="", description="Taken from the file's name.")
    summary: str = Field(default="", description="One line for `evm plugins list`.")
    _extends: str | None = PrivateAttr(default=None)
    _inherited: dict[Key, Any] = PrivateAttr(default={})

    @property
    def origin(self) -> Origin:
        """Every value that it has not inherited is a setting, also one that was changed in a copy."""
        values = flat(self.recipe())
        settings = {key: value for key, value in values.items() if (key, value) not in self._inherited.items()}
        return Origin(extends=self._extends, settings=nested(settings))

    def extending(self, built_in: str | None, chosen: Iterable[Key]) -> Self:
        """Notes that all but the `chosen` values come from a built-in method, or are defaults."""
        # A recipe may give a plugin by its name alone.
        own = {place for key in chosen for place in (key, (*key, "name"))}
        self._extends = built_in
        self._inherited = {key: value for key, value in flat(self.recipe()).items() if key not in own}
        return self


def flat(tables: Mapping[str, Any]) -> dict[Key, Any]:
    values: dict[Key, Any] = {}
    for name, value in tables.items():
        inner = flat(value) if value and isinstance(value, Mapping) else {(): value}
        values |= {(name, *key): each for key, each in inner.items()}
    return values


def nested(values: Mapping[Key, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for (*path, name), value in values.items():
        table = tables
        for part in path:
            table = table.setdefault(part, {})
        table[name] = value
    return tables


def is_within(key: Key, place: Key) -> bool:
    return key[: len(place)] == place
