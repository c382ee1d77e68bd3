"""Find optical biopsy sites again. Plugin authors import their base classes from `evm_platform.sdk`."""

import os
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from evm_platform.base.errors import EvmError, PluginError
from evm_platform.registry.components import Component, components_in, methods_in
from evm_platform.registry.hooks import API_VERSION, hookimpl

if TYPE_CHECKING:
    from evm_platform.api import carry, index, info, link, mark, retarget
    from evm_platform.baseline.model import Baseline
    from evm_platform.matching import match
    from evm_platform.pipeline.retarget.retargeter import Retargeter
    from evm_platform.registry.host import Host
    from evm_platform.study import compare

__version__ = version("evm-platform")

# Each library reads its switch once, as it is imported, whether by us or by a plugin.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# Loaded on first use, so that listing plugins imports no heavy library.
_LAZY = {
    "carry": "api",
    "index": "api",
    "info": "api",
    "link": "api",
    "mark": "api",
    "retarget": "api",
    "match": "matching",
    "compare": "study",
    "Baseline": "baseline.model",
    "Host": "registry.host",
    "Retargeter": "pipeline.retarget.retargeter",
}

__all__ = [
    "API_VERSION",
    "Baseline",
    "Component",
    "EvmError",
    "Host",
    "PluginError",
    "Retargeter",
    "carry",
    "compare",
    "components_in",
    "hookimpl",
    "index",
    "info",
    "link",
    "mark",
    "match",
    "methods_in",
    "retarget",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
