"""Where networks run. That belongs to the machine, so it is a setting of the run and no part of a baseline."""

import os
from collections.abc import Callable, Hashable
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record

T = TypeVar("T")

THREADS_VARIABLE, PROVIDER_VARIABLE = "EVM_THREADS", "EVM_PROVIDER"
CPU = "CPUExecutionProvider"
USUAL_THREADS, MOST_THREADS = 4, 256
NETWORKS_IN_MEMORY = 16


class Runtime(Record):
    provider: str = Field(description="The onnxruntime execution provider.")
    threads: int = Field(description="Of each network.")

    def apply(self) -> None:
        """Make it that of this process."""
        os.environ.update({THREADS_VARIABLE: str(self.threads), PROVIDER_VARIABLE: self.provider})


def runtime() -> Runtime:
    """What EVM_THREADS and EVM_PROVIDER ask for. Raises `EvmError` if this machine cannot give it."""
    return _runtime(os.environ.get(THREADS_VARIABLE, "").strip(), os.environ.get(PROVIDER_VARIABLE, "").strip())


def runtime_cache(load: Callable[..., T]) -> Callable[..., T]:
    """Like `functools.cache`, for a function that loads a network: it loads again once the settings have changed."""
    loaded = lru_cache(NETWORKS_IN_MEMORY)(lambda _, *arguments: load(*arguments))

    @wraps(load)
    def cached(*arguments: Hashable) -> T:
        return loaded(runtime(), *arguments)

    return cached


def onnx_session(model: Path | bytes) -> Any:
    """An `onnxruntime.InferenceSession` with the run's threads and provider."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' event tracing heeds no environment variable.
    wanted, options = runtime(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = wanted.threads
    # Threads that spin between frames would take the core that decodes the video.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers=[wanted.provider])
    # onnxruntime falls back on the processor when a provider's libraries or device are missing.
    if wanted.provider not in session.get_providers():
        raise EvmError(f"{wanted.provider} could not start. Install its driver and libraries, or choose another.")
    session.disable_fallback()
    return session


@cache
def _runtime(threads: str, provider: str) -> Runtime:
    if threads and not (threads.isdecimal() and 1 <= int(threads) <= MOST_THREADS):
        raise EvmError(f"--threads and {THREADS_VARIABLE} take a number from 1 to {MOST_THREADS}, not '{threads}'.")
    count = int(threads) if threads else min(os.cpu_count() or 1, USUAL_THREADS)
    return Runtime(provider=_installed(provider) if provider else CPU, threads=count)


def _installed(provider: str) -> str:
    """Its full name, from that or from a short one such as "cuda"."""
    import onnxruntime

    available = onnxruntime.get_available_providers()
    for name in available:
        if provider.lower() in (name.lower(), name.lower().removesuffix("executionprovider")):
            return name
    raise EvmError(
        f"This onnxruntime has no provider '{provider}', only {', '.join(available)}. Install a build that has it, "
        f"such as onnxruntime-gpu in place of onnxruntime, or leave out --provider and {PROVIDER_VARIABLE}."
    )
