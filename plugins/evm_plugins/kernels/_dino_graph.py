"""Assembles DINOv2-small as an ONNX graph from its published weights."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

HEADS = 6
WIDTH = 384
UNIT = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
INPUT, CELLS = "patches", "cells"
RUNTIME = "com.microsoft"
LARGEST_WEIGHT = 63
"""Seven bits: with eight, the integer products saturate on processors that lack VNNI."""


def build_graph(weights_file: Path, layers: int, quantised: bool, grid: int) -> bytes:
    """From flattened patches and their cells in the grid, to the class and patch tokens after `layers` blocks."""
    weights, graph = _read(weights_file, ""), _Graph(quantised)
    tokens = _blocks(graph, _stem(graph, weights, grid), weights_file, range(layers))[-1]
    return graph.model([graph.normalised(tokens, weights["layernorm.weight"], weights["layernorm.bias"])])


def build_part(weights_file: Path, blocks: range, grid: int) -> bytes:
    """Some consecutive blocks, in 8-bit arithmetic. Its input is the patches, or what the part before it handed on.

    It gives the normalised tokens after half of its blocks and after all, side by side, and then what it hands on.
    """
    graph = _Graph(quantised=True)
    tokens = INPUT if blocks.start else _stem(graph, _read(weights_file, ""), grid)
    after = _blocks(graph, tokens, weights_file, blocks)
    taps = [graph.normalised(each, *UNIT) for each in (after[len(after) // 2 - 1], after[-1])]
    return graph.model([graph.node("Concat", *taps, axis=2), after[-1]])


def build_taps(weights_file: Path, layers: tuple[int, ...], grid: int) -> bytes:
    """From patches and their cells to the normalised tokens after each of these layers, in 8-bit arithmetic."""
    graph = _Graph(quantised=True)
    after = _blocks(graph, _stem(graph, _read(weights_file, ""), grid), weights_file, range(max(layers)))
    return graph.model([graph.normalised(after[layer - 1], *UNIT) for layer in layers])


def _stem(graph: "_Graph", weights: dict[str, np.ndarray], grid: int) -> str:
    positions = weights["embeddings.position_embeddings"][0]
    stem = weights["embeddings.patch_embeddings.projection.weight"].transpose(0, 2, 3, 1).reshape(WIDTH, -1)
    offsets = weights["embeddings.patch_embeddings.projection.bias"] + _resampled(positions[1:], grid)
    patches = graph.node("Add", graph.node("MatMul", INPUT, stem.T), graph.node("Gather", offsets, CELLS))
    graph.inputs.append(helper.make_tensor_value_info(CELLS, TensorProto.INT64, None))
    return graph.node("Concat", weights["embeddings.cls_token"] + positions[0], patches, axis=1)


def _blocks(graph: "_Graph", tokens: str, weights_file: Path, numbers: range) -> list[str]:
    """The tokens after each block."""
    after = []
    for number in numbers:
        tokens = _block(graph, tokens, _read(weights_file, f"encoder.layer.{number}."))
        after.append(tokens)
    return after


def _read(weights_file: Path, block: str) -> dict[str, np.ndarray]:
    """One block's weights, or with "" those outside the blocks. Reading all at once would triple the memory."""
    with safe_open(weights_file, "numpy") as file:
        names = {name.removeprefix(block): name for name in file.keys()}  # noqa: SIM118
        return {
            short: file.get_tensor(name)
            for short, name in names.items()
            if name.startswith(block) and not short.startswith("encoder.")
        }


class _Graph:
    def __init__(self, quantised: bool) -> None:
        self.quantised = quantised
        self.inputs = [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, None)]
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"node{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, tokens: str, weight: np.ndarray, bias: np.ndarray) -> str:
        if not self.quantised:
            return self.node("Add", self.node("MatMul", tokens, weight.T), bias)
        scale = np.abs(weight).max(axis=1) / LARGEST_WEIGHT + 1e-12
        integers = np.round(weight.T / scale).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", tokens, integers, scale, "", bias, domain=RUNTIME)

    def normalised(self, tokens: str, gain: np.ndarray, bias: np.ndarray) -> str:
        return self.node("LayerNormalization", tokens, gain, bias, epsilon=1e-6)

    def model(self, outputs: list[str]) -> bytes:
        tensors = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        return helper.make_model(
            helper.make_graph(self.nodes, "dinov2-small", self.inputs, tensors, self.constants),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME, 1)],
            ir_version=9,
        ).SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _block(graph: _Graph, tokens: str, weights: dict[str, np.ndarray]) -> str:
    # Gains are folded into the weights beside them, which leaves evener activations to quantise.
    def reading(plain: str, norm: str, name: str) -> str:
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return graph.linear(plain, weight * weights[f"{norm}.weight"], bias + weight @ weights[f"{norm}.bias"])

    def writing(update: str, name: str, scale: str) -> str:
        gain = weights[f"{scale}.lambda1"]
        return graph.linear(update, weights[f"{name}.weight"] * gain[:, None], weights[f"{name}.bias"] * gain)

    plain = graph.normalised(tokens, *UNIT)
    heads = [reading(plain, "norm1", f"attention.attention.{part}") for part in ("query", "key", "value")]
    attended = graph.node("MultiHeadAttention", *heads, num_heads=HEADS, domain=RUNTIME)
    tokens = graph.node("Add", tokens, writing(attended, "attention.output.dense", "layer_scale1"))
    hidden = graph.node("Gelu", reading(graph.normalised(tokens, *UNIT), "norm2", "mlp.fc1"))
    return graph.node("Add", tokens, writing(hidden, "mlp.fc2", "layer_scale2"))


def _resampled(positions: np.ndarray, grid: int) -> np.ndarray:
    trained = round(len(positions) ** 0.5)
    planes = positions.T.reshape(WIDTH, trained, trained)
    return np.stack(
        [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes], axis=1
    )
