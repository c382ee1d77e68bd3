"""The base of the kernels that compare small grey pictures pixel by pixel."""

from evm_platform.sdk import Field, Kernel


class PixelKernel(Kernel):
    side: int = Field(default=64, ge=8, le=256, description="Pictures are scaled to a square of this side.")
