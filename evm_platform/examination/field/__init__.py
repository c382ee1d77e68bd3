"""Finds the part of each frame that shows tissue, and cuts it out."""

from evm_platform.examination.field.cutter import FieldCutter

__all__ = ["FieldCutter"]
