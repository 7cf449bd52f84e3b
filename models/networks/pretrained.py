"""timm's weights into our encoders, for whatever channels a variant has."""

from pathlib import Path

import keras
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from ...errors import InputError
from .encoders import stage_of

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])


def load_encoder(model: keras.Model, path: Path, channels: np.ndarray, colours: np.ndarray) -> None:
    """`channels` are sample pixels as the encoder gets them, and `colours` the same in RGB."""
    layers = [layer for layer in model.layers if stage_of(layer)]
    try:
        tensors = load_file(path)
        weights = [_weights_of(layer, tensors) for layer in layers]
        _adapt_stem(weights[0], weights[1], channels, colours)
        for layer, arrays in zip(layers, weights, strict=True):
            layer.set_weights(arrays)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} does not hold timm's weights for this encoder ({error!r}). "
            "Check `encoder` and `weights`."
        ) from error


def _weights_of(layer: keras.layers.Layer, tensors: dict[str, np.ndarray]) -> list[np.ndarray]:
    name = layer.name.partition(".")[2]
    if isinstance(layer, keras.layers.BatchNormalization):
        parts = ("weight", "bias", "running_mean", "running_var")
        return [tensors[f"{name}.{part}"] for part in parts]
    order = (2, 3, 0, 1) if isinstance(layer, keras.layers.DepthwiseConv2D) else (2, 3, 1, 0)
    bias = [tensors[f"{name}.bias"]] if layer.use_bias else []
    return [tensors[f"{name}.weight"].transpose(order), *bias]


def _adapt_stem(
    convolution: list[np.ndarray], norm: list[np.ndarray], channels: np.ndarray, colours: np.ndarray
) -> None:
    """Fold into the first layer the linear map that best turns our channels back into RGB.

    Where the channels include the colours themselves, that map reads those alone. So `rgb_lbp`
    starts exactly where `rgb` does, and `lab` as near to it as a linear map can get.
    """
    wanted = (colours - IMAGENET_MEAN) / IMAGENET_DEVIATION
    mixing = np.zeros((channels.shape[1] + 1, 3))
    inputs = np.column_stack([channels, np.ones(len(channels))])
    for colour, target in enumerate(wanted.T):
        candidates = [[channel, -1] for channel in range(channels.shape[1])]
        for used in (*candidates, list(range(len(mixing)))):
            fit = np.linalg.lstsq(inputs[:, used], target, rcond=1e-3)[0]
            if np.allclose(inputs[:, used] @ fit, target, atol=1e-4):
                break
        mixing[used, colour] = fit
    kernel = np.einsum("hwcf,ic->hwif", convolution[0], mixing)
    convolution[0] = kernel[:, :, :-1]
    norm[2] = norm[2] - kernel[:, :, -1].sum(axis=(0, 1))
