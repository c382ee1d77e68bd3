"""Files of formats 1 and 2 hold only a whole recipe. What their users set is how it differs from a built-in one.

Each JSON file here has the built-in methods, and the plugins' defaults, as the release of that format wrote them.
"""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from evm_platform.stages.origin import Origin, flat

Table = Mapping[str, Any]


def inferred_origin(recipe: Table, file_format: int) -> Origin:
    release = json.loads(files(__name__).joinpath(f"format-{file_format}.json").read_bytes())
    methods, plugins = release["methods"], release["plugins"]
    # A file that extends a method always had a summary, which names that method unless the user wrote another.
    if not recipe["summary"]:
        return Origin(extends=None, settings=_difference(recipe, {}, plugins))
    named = [name for name in methods if recipe["summary"] in (methods[name]["summary"], f"A variant of {name}")]
    differences = {name: _difference(recipe, methods[name], plugins) for name in named or methods}
    nearest = min(differences, key=lambda name: len(flat(differences[name])))
    return Origin(extends=nearest, settings=differences[nearest])


def _difference(table: Table, built_in: Table, plugins: Sequence[Table]) -> dict[str, Any]:
    settings = {}
    for key, value in table.items():
        if not isinstance(value, Mapping):
            if key not in built_in or value != built_in[key]:
                settings[key] = value
            continue
        before = built_in.get(key) or {}
        if value.get("name") != before.get("name"):
            settings[key] = {"name": value["name"]} | _difference(value, _defaults(value, plugins), plugins)
        elif inner := _difference(value, before, plugins):
            settings[key] = inner
    return settings


def _defaults(plugin: Table, plugins: Sequence[Table]) -> Table:
    """Plugins of two kinds may share a name, so their parameters tell them apart. An outside plugin has none."""
    return next((each for each in plugins if each["name"] == plugin["name"] and each.keys() == plugin.keys()), {})
