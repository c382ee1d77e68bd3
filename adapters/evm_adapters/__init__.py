"""The outside world: video, DICOM, reports, the workstation and the command line."""

from evm_platform import Component, components_in, hookimpl

EVM_API = 1


@hookimpl
def evm_sources() -> list[Component]:
    return components_in("evm_adapters.sources")


@hookimpl
def evm_reporters() -> list[Component]:
    return components_in("evm_adapters.reporters")
