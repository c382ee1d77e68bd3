"""Plugins of a third party."""

from collections import Counter
from pathlib import Path
from typing import ClassVar

import numpy as np

from evm_adapters.cli.scaffold.templates.kernel import MyKernel
from evm_platform import Component, hookimpl
from evm_platform.sdk import Field, Kernel, LocalModel, Locator, Sighting, euclidean


class Weighted(MyKernel):
    self_contained = True
    weights: Path


class Remembering(Locator):
    self_contained = True
    weights: LocalModel = Field(description="A point.")
    calls: ClassVar[list] = []

    def locate(self, picture, views):
        self.calls.append(picture.moment.number)
        return [Sighting("a", picture.placement.from_frame(self.loaded(self.weights, np.loadtxt)), 1.0)]


class Undeclared(Remembering):
    """Reads a file that no parameter names."""

    def locate(self, picture, views):
        self.calls.append(picture.moment.number)
        point = np.loadtxt(self.weights.location.with_name("hidden.txt"))
        return [Sighting("a", picture.placement.from_frame(point), 1.0)]


class Counting(Kernel):
    """A third party's kernel, which can also be made to stop."""

    larger_is_closer = False
    self_contained = True
    weights: str = Field(default="", description="A file.")
    calls: ClassVar[Counter] = Counter()
    stop: ClassVar[dict] = {}

    def describe(self, picture):
        self.calls[picture.rgb.tobytes()[::997]] += 1
        if error := self.stop.get(self.calls.total()):
            raise error
        return picture.thumbnail(16).ravel()

    def compare(self, first, second):
        return euclidean(first, second)


class ThirdParty:
    EVM_API = 1

    @hookimpl
    def evm_kernels(self):
        return [Component("counting", f"{__name__}:Counting", "Counts.")]
