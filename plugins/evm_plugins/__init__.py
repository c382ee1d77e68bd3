"""The built-in algorithms. A new file in one of the folders here is registered under its name."""

from evm_platform import Component, components_in, hookimpl, methods_in

EVM_API = 1


@hookimpl
def evm_judges() -> list[Component]:
    return components_in("evm_plugins.judges")


@hookimpl
def evm_kernels() -> list[Component]:
    return components_in("evm_plugins.kernels")


@hookimpl
def evm_learners() -> list[Component]:
    return components_in("evm_plugins.learners")


@hookimpl
def evm_clusterers() -> list[Component]:
    return components_in("evm_plugins.clusterers")


@hookimpl
def evm_classifiers() -> list[Component]:
    return components_in("evm_plugins.classifiers")


@hookimpl
def evm_detectors() -> list[Component]:
    return components_in("evm_plugins.detectors")


@hookimpl
def evm_matchers() -> list[Component]:
    return components_in("evm_plugins.matchers")


@hookimpl
def evm_locators() -> list[Component]:
    return components_in("evm_plugins.locators")


@hookimpl
def evm_trackers() -> list[Component]:
    return components_in("evm_plugins.trackers")


@hookimpl
def evm_guides() -> list[Component]:
    return components_in("evm_plugins.guides")


@hookimpl
def evm_mosaickers() -> list[Component]:
    return components_in("evm_plugins.mosaickers")


@hookimpl
def evm_methods() -> list[Component]:
    return methods_in("evm_plugins.methods")
