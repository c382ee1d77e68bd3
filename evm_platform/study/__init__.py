"""Methods side by side on the same patients."""

from evm_platform.study.api import compare

__all__ = ["compare"]
