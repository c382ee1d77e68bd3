"""How a baseline or an atlas keeps its method, and follows the built-in method as that changes."""

import logging
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field

from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.registry.host import OWN_PACKAGE, Host
from evm_platform.registry.plugin import SettingError
from evm_platform.stages.method import PluginUse, R, from_origin, is_built_in, plugins_of
from evm_platform.stages.origin import Key, Origin, Recipe, flat, is_within, nested
from evm_platform.stages.released import inferred_origin

FILES_REMEMBERED = 1024

log = logging.getLogger("evm")


class StoredMethod(Record):
    """The part of a manifest that says how the file was made."""

    method: dict[str, Any] = Field(description="The whole recipe, with defaults, as it was then.")
    origin: Origin | None = Field(default=None, description="Formats 1 and 2 have none.")
    plugins: list[PluginUse]
    revisions: dict[str, int] = Field(default={}, description="Of the plugins whose results it keeps; 1 if absent.")

    def require_plugins(self, host: Host, what: str) -> None:
        """Say which package to install, if the file was made with an outside plugin that is not there."""
        installed = {(each.kind, each.name, each.package) for each in host.registrations()}
        for use in self.plugins:
            if use.package != OWN_PACKAGE and (use.kind, use.name, use.package) not in installed:
                raise EvmError(
                    f"This {what} needs the {use.kind} '{use.name}'. "
                    f"Install the package {use.package} ({use.version}), and allow it if plugins are restricted."
                )

    def followed(self, host: Host, model: type[R], fixed: Collection[Key], old_format: int) -> tuple[R, list[str]]:
        """Today's built-in method with the user's settings, and the names of those settings that are gone.

        The values within `fixed` stay as they were, as far as they can. `old_format` is that of a file with no origin.
        """
        origin = self.origin or inferred_origin(self.method, old_format)
        if origin.extends and not is_built_in(host, origin.extends):
            origin = Origin(extends=None, settings=self.method)
        before, chosen = flat(self.method), flat(origin.settings)
        kept = {key: value for key, value in before.items() if any(is_within(key, place) for place in fixed)}
        method, usable = _with_usable_settings(host, model, origin.extends, kept | chosen, before)
        gone = [".".join(key) for key in chosen if key not in usable]
        return method.extending(origin.extends, chosen.keys() & usable), gone

    def still_fits(self, method: Recipe, revisions: Mapping[str, int], run_only: Collection[str] = ()) -> bool:
        """Whether `method` would compute what the file holds. Nothing in the file depends on the `run_only` stages."""
        now = method.recipe()
        stages = (now.keys() | self.method.keys()) - {"name", "summary", *run_only}
        return (
            all(now.get(stage) == self.method.get(stage) for stage in stages)
            and all(self.revisions.get(path, 1) == revision for path, revision in revisions.items())
            and not self.replaced_models(method)
        )

    def replaced_models(self, method: Recipe) -> dict[str, PluginUse]:
        """The models with which the file was made, and which its plugins no longer have, by name."""
        now = {(use.kind, use.name, model.sha256) for use in plugins_of(method) for model in use.models}
        return {
            model.name: use
            for use in self.plugins
            for model in use.models
            if (use.kind, use.name, model.sha256) not in now
        }


@lru_cache(FILES_REMEMBERED)
def report_gone(path: Path, settings: frozenset[str]) -> None:
    """Once for each file, however often a process opens it."""
    if settings:
        names = ", ".join(sorted(settings))
        log.warning("%s was made with settings that no longer apply, and is used without them: %s.", path, names)


def _with_usable_settings(
    host: Host, model: type[R], extends: str | None, settings: dict[Key, Any], before: Mapping[Key, Any]
) -> tuple[R, set[Key]]:
    while True:
        try:
            method = from_origin(host, model, Origin(extends=extends, settings=nested(settings)))
        except SettingError as error:
            unusable = {key for key in settings if is_within(key, error.key)}
            if not (unusable and error.key):
                raise
        else:
            # A parameter of one plugin means nothing to another that has taken its place.
            now = flat(method.recipe())
            unusable = {key for key in settings if _owners(key, now) != _owners(key, before)}
            if not unusable:
                return method, set(settings)
        settings = {key: value for key, value in settings.items() if key not in unusable}


def _owners(key: Key, values: Mapping[Key, Any]) -> list[str | None]:
    """The names of the plugins that hold a setting, outermost first."""
    return [values.get((*key[:depth], "name")) for depth in range(1, len(key))]
