"""Refuses a setting that would change nothing, so that nobody takes two equal methods for different ones."""

from collections.abc import Iterator, Mapping
from typing import Any

from evm_platform.base.errors import EvmError, suggest
from evm_platform.registry.plugin import Configurable


def require_effect(recipe: Configurable, settings: Mapping[str, Any]) -> None:
    """`recipe` has been built with the settings, whose keys are dotted paths."""
    parts = dict(recipe.parts())
    idle = {f"{path}.{name}".lstrip("."): why for path, part in parts.items() for name, why in part.idle().items()}
    for key, value in _flat(settings):
        owner, _, name = key.rpartition(".")
        known = type(parts[owner]).model_fields if owner in parts else {}
        if value == "" and name not in known:
            raise EvmError(f"There is no setting '{key}' to remove. {suggest(name, known)}")
        if value != "" and key in idle:
            raise EvmError(f"The setting {key} would have no effect: {idle[key]}. Leave it out.")


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
