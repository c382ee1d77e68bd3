"""Refusals that a screen can show at the right field."""

from evm_platform.base.errors import EvmError


class FieldError(EvmError):
    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class ConflictError(FieldError):
    """Someone else has changed the same thing since this person saw it."""
