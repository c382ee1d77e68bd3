import numpy as np
import pytest
from safetensors import safe_open

from evm_platform.registry.plugin import create
from evm_platform.sdk import Kernel, Picture, stack
from evm_plugins.kernels._dino import WEIGHTS, Layers, layers_of, tokens
from evm_plugins.kernels._even_light import evenly_lit
from tests.pictures import moved, tissue

Y, X = np.indices((224, 224))
PATTERN = np.dstack([128 + 100 * np.sin(X / 9) * np.cos(Y / 17), X * Y % 256, 128 + 90 * np.cos((X + 2 * Y) / 23)])
SAMPLED = np.ix_([0, 1, 100, 256], [0, 50, 200, 383])
# From Dinov2Model in transformers 5.27 on PyTorch 2.13; for six layers, that hidden state through the last layer norm.
REFERENCE = {
    12: [
        [-5.937, -3.969, -6.342, 3.49],
        [-2.477, -2.397, -1.853, -1.196],
        [-3.773, -3.638, -5.61, 2.468],
        [-2.616, -2.594, -4.795, 1.166],
    ],
    6: [
        [-0.86, -0.84, -0.358, -1.744],
        [1.639, 1.188, -0.784, -15.399],
        [0.28, -1.911, -2.038, -7.267],
        [-0.57, -1.108, -0.046, -17.812],
    ],
}


@pytest.mark.parametrize("layers", REFERENCE)
def test_the_graph_agrees_with_the_reference_implementation(layers):
    exact = tokens(PATTERN.astype(np.uint8), layers, quantised=False)
    np.testing.assert_allclose(exact[SAMPLED], REFERENCE[layers], atol=2e-3)
    rough = tokens(PATTERN.astype(np.uint8), layers, quantised=True)
    cosines = (exact * rough).sum(axis=1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(rough, axis=1)
    assert cosines.mean() > 0.98


@pytest.mark.parametrize("name", ["dino-class", "dino-patches", "patch-covariance"])
def test_the_same_tissue_moved_is_closer_than_another_patients(host, name):
    kernel = create(host, Kernel, name)
    others = [moved(tissue(1), np.array([[1, 0, 20.0], [0, 1, -15]])), tissue(2), tissue(3)]
    values = kernel.compare(stack([tissue(1).describe(kernel)]), stack([each.describe(kernel) for each in others]))
    assert values.argmax() == 0


def test_patches_follow_the_tissue_and_not_their_own_position(host):
    kernel, inner = create(host, Kernel, "dino-patches"), tissue().rgb[56:392, 56:392]
    first, second = (Picture.from_array(inner[:, left : left + 224]).describe(kernel).astype(float) for left in (0, 42))
    partners = (second @ first.T).argmax(axis=1).reshape(16, 16)
    assert (partners[:, :13] == np.arange(256).reshape(16, 16)[:, 3:]).mean() > 0.7


def test_the_two_halves_give_the_whole_networks_tokens():
    picture = Picture.from_array(PATTERN.astype(np.uint8))
    with safe_open(WEIGHTS.path(), "numpy") as weights:
        gain, bias = weights.get_tensor("layernorm.weight"), weights.get_tensor("layernorm.bias")
    halves = Layers(picture.rgb)
    for layers, found in ((6, halves.early[:, 384:]), (12, halves.late[1])):
        np.testing.assert_allclose(found * gain + bias, tokens(picture.rgb, layers, quantised=True)[1:], atol=1e-2)


@pytest.mark.parametrize("gains", [(0.6, 0.6, 0.6), (0.6, 1, 1), (1, 0.9, 0.6)])
def test_even_light_takes_out_most_of_what_another_lamp_changes(gains):
    matt = tissue().rgb.clip(0, 190)
    lamp = np.linspace(0.6, 1, 448)[:, None, None] * gains
    first, second = (Picture.from_array(each.astype(np.uint8), tissue().mask) for each in (matt, matt * lamp))

    def difference(image_of):
        return np.abs(np.log((image_of(first) + 10.0) / (image_of(second) + 10.0)))[56:168, 56:168].mean()

    assert difference(evenly_lit) < 0.5 * difference(lambda picture: picture.rgb[::2, ::2])


def test_what_lies_outside_the_field_changes_no_token():
    field = np.zeros((448, 448), bool)
    field[56:392] = True
    black, white = (np.where(field[..., None], tissue().rgb, np.uint8(level)) for level in (0, 255))
    first, second = (layers_of(Picture.from_array(each, field)).early for each in (black, white))
    np.testing.assert_array_equal(first, second)
    assert first.any(axis=1).sum() == 12 * 16
