"""Runs DINOv2-small (Oquab et al. 2023, Apache-2.0) in onnxruntime."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cv2
import numpy as np

from evm_platform.sdk import ModelFile, Picture, onnx_session, resize, runtime_cache
from evm_plugins.kernels._even_light import evenly_lit

WEIGHTS = ModelFile(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    filename="model.safetensors",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
GRID = 16
ALL_CELLS = np.arange(GRID * GRID)
PATCH = 14
HALF = 6
"""Layers. The second half of the network is run only for the atlas."""
LEAST_FIELD = 0.7
MEAN = np.tile(np.array([0.485, 0.456, 0.406], np.float32), PATCH * PATCH) * 255
DEVIATION = np.tile(np.array([0.229, 0.224, 0.225], np.float32), PATCH * PATCH) * 255


def tokens(rgb: np.ndarray, layers: int, quantised: bool) -> np.ndarray:
    """The class token, and then the patch tokens row by row."""
    return _whole(layers, quantised).run(None, _inputs(rgb, ALL_CELLS))[0][0]


class Layers:
    """Patch tokens row by row. Only the given cells go through the network; the others' tokens are zero."""

    def __init__(self, rgb: np.ndarray, cells: np.ndarray = ALL_CELLS) -> None:
        taps, self._handed_on = _part(range(HALF)).run(None, _inputs(rgb, cells))
        self._cells = cells
        self.early = self._on_the_grid(taps)
        """Patches x 768: after layers 3 and 6, which say what the tissue is like, and which spot it is."""

    @cached_property
    def late(self) -> list[np.ndarray]:
        """Patches x 384 after layer 9, and after layer 12. These say what kind of thing is there."""
        taps, _ = _part(range(HALF, 2 * HALF)).run(None, {"patches": self._handed_on})
        return np.hsplit(self._on_the_grid(taps), 2)

    def _on_the_grid(self, taps: np.ndarray) -> np.ndarray:
        patches = np.zeros((GRID * GRID, taps.shape[2]), np.float32)
        patches[self._cells] = taps[0, 1:]
        return patches


def layer_tokens(rgb: np.ndarray, cells: np.ndarray, layers: tuple[int, ...]) -> list[np.ndarray]:
    """For each layer, the tokens of the given cells. The picture is square, and a whole number of patches wide."""
    grid = len(rgb) // PATCH
    return [tokens[0, 1:] for tokens in _taps(layers, grid).run(None, _inputs(rgb, cells, grid))]


def layers_of(picture: Picture) -> Layers:
    """Of its field alone, evenly lit: neither the field's shape nor the lamp says anything about the place."""
    return picture.cached("dino layers", lambda: Layers(evenly_lit(picture), np.flatnonzero(in_field(picture))))


def in_field(picture: Picture) -> np.ndarray:
    """For each patch, whether it shows the field."""
    return picture.cached("dino in field", lambda: cells_in(picture.mask, GRID))


def cells_in(mask: np.ndarray, grid: int) -> np.ndarray:
    share = cv2.resize(mask.view(np.uint8) * np.uint8(255), (grid, grid), interpolation=cv2.INTER_AREA)
    return share.ravel() > 255 * LEAST_FIELD


def _inputs(rgb: np.ndarray, cells: np.ndarray, grid: int = GRID) -> dict[str, np.ndarray]:
    small = resize(rgb, (grid * PATCH, grid * PATCH))
    patches = small.reshape(grid, PATCH, grid, -1).transpose(0, 2, 1, 3).reshape(1, grid * grid, -1)
    return {"patches": (patches[:, cells] - MEAN) / DEVIATION, "cells": cells}


@runtime_cache
def _whole(layers: int, quantised: bool) -> Any:
    name = f"{layers}-layers-{'int8' if quantised else 'float32'}-2.onnx"
    return _session(name, lambda builder, weights: builder.build_graph(weights, layers, quantised, GRID))


@runtime_cache
def _part(blocks: range) -> Any:
    name = f"layers-{blocks.start + 1}-to-{blocks.stop}-2.onnx"
    return _session(name, lambda builder, weights: builder.build_part(weights, blocks, GRID))


@runtime_cache
def _taps(layers: tuple[int, ...], grid: int) -> Any:
    name = f"taps-{'-'.join(map(str, layers))}-grid-{grid}.onnx"
    return _session(name, lambda builder, weights: builder.build_taps(weights, layers, grid))


def _session(name: str, build: Callable[[ModuleType, Path], bytes]) -> Any:
    """The builder is imported only if the graph is not in the cache: onnx takes long to load."""
    graph = WEIGHTS.derived(name, lambda weights: build(import_module(f"{__package__}._dino_graph"), weights))
    return onnx_session(graph)
