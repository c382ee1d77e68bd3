"""Runs DINOv2-small (Oquab et al. 2023, Apache-2.0) in onnxruntime."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from evm_platform.sdk import ModelFile, resize

WEIGHTS = ModelFile(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    filename="model.safetensors",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
GRID = 16
PATCH = 14
MOST_THREADS = 4
MEAN = np.tile(np.array([0.485, 0.456, 0.406], np.float32), PATCH * PATCH) * 255
DEVIATION = np.tile(np.array([0.229, 0.224, 0.225], np.float32), PATCH * PATCH) * 255


def tokens(rgb: np.ndarray, layers: int, quantised: bool) -> np.ndarray:
    """The class token, and then the patch tokens row by row."""
    small = resize(rgb, (GRID * PATCH, GRID * PATCH))
    patches = small.reshape(GRID, PATCH, GRID, -1).transpose(0, 2, 1, 3).reshape(1, GRID * GRID, -1)
    return _session(layers, quantised).run(None, {"patches": (patches - MEAN) / DEVIATION})[0][0]


@cache
def _session(layers: int, quantised: bool) -> Any:
    import onnxruntime

    def build(weights: Path) -> bytes:
        from evm_plugins.kernels._dino_graph import build_graph

        return build_graph(weights, layers, quantised, GRID)

    onnxruntime.disable_telemetry_events()  # Windows' event tracing heeds no environment variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(os.cpu_count() or 1, MOST_THREADS)
    # Threads that spin between frames would take the core that decodes the video.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    graph = WEIGHTS.derived(f"{layers}-layers-{'int8' if quantised else 'float32'}-1.onnx", build)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
