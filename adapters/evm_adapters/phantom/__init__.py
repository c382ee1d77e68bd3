"""A simulated oesophagus with exact truth, for the demo, the tests and the benchmarks."""

from evm_adapters.phantom.case import Phantom
from evm_adapters.phantom.film import Film
from evm_adapters.phantom.scope import Scope

__all__ = ["Film", "Phantom", "Scope"]
