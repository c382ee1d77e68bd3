"""Registers the kernel without importing it, so that evm starts quickly."""

from evm_platform import Component, hookimpl

EVM_API = 1


@hookimpl
def evm_kernels() -> list[Component]:
    summary = "Mutual information of grey levels, which ignores how brightness is mapped."
    return [Component("mutual-information", "evm_mutual_information.kernel:MutualInformation", summary)]
