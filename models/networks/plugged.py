"""A user's own Keras network, made to train and to run as ours do."""

from functools import lru_cache, partial
from typing import Any, ClassVar, Self

import keras
import numpy as np

from ...errors import InputError
from ..blueprint import Blueprint
from ..interface import Training
from .blocks import Level, enlarge, head
from .geometry import Geometry
from .layers import BATCH_NORM_MOMENTUM, CropToStride, PadToMultiple, Tensor, fused_batch_norm
from .network import Network, Shape, standardize
from .trainer import Trainer


class Plugged(Network):
    """The user's layers are one nested model, so their names never meet ours."""

    blueprint: ClassVar[Blueprint]

    @staticmethod
    @lru_cache(maxsize=16)
    def of(blueprint: Blueprint) -> type["Plugged"]:
        """The same class each time, by which a worker keeps its traced graph between trials."""
        return type(Plugged.__name__, (Plugged,), {"blueprint": blueprint})

    @classmethod
    def untrained(cls, training: Training) -> Self:
        _geometry(cls, Shape.of(training))  # It builds a model, which must not draw on the seed.
        return super().untrained(training)

    @classmethod
    def logits(cls, image: Tensor, shape: Shape, pretrained: bool) -> Tensor:
        multiple, stride = _geometry(cls, shape)
        output = cls._body(shape, pretrained)(PadToMultiple(multiple)(image))
        if cls.blueprint.gives_logits:
            return enlarge(CropToStride(stride, name="logits")(output, image), stride, image)
        return head(Level(CropToStride(stride)(output, image), stride), shape.classes, image)

    @classmethod
    def prime(cls, model: keras.Model, training: Training) -> None:
        if cls.blueprint.standardize:
            standardize(model, training.data.pixel_sample()[0])

    @classmethod
    def trainer(cls, shape: Shape, policy: str, loss: str, freeze: int) -> Trainer:
        pretrained = cls.blueprint.takes("pretrained") and shape.is_pretrained
        model = cls.build(shape, policy, pretrained)
        if not pretrained:
            return Trainer(model, loss, [])
        # Loaded weights are those that two builds agree on, unless they are just zeros or ones.
        other = cls.build(shape, policy, pretrained)
        pairs = zip(model.trainable_weights, other.trainable_weights, strict=True)
        loaded = [one for one, two in pairs if np.array_equal(one, two) and np.ptp(one.numpy())]
        return Trainer(model, loss, loaded)

    @classmethod
    def _body(cls, shape: Shape, pretrained: bool) -> keras.Model:
        channels = keras.Input((None, None, shape.channels))
        given = cls.blueprint(channels, shape.classes, pretrained)
        output = given(channels) if isinstance(given, keras.Layer) else given
        if not isinstance(output, keras.KerasTensor):
            raise InputError(
                f"returned {type(output).__name__}. Return one Keras tensor, or a model with one "
                "output."
            )
        body = keras.Model(channels, output, name="body")
        for layer in body._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                _adapt(layer)
        return body


def _adapt(layer: Any) -> None:
    """Give Keras's batch normalisation the pace and the speed of our own."""
    layer.momentum = min(layer.momentum, BATCH_NORM_MOMENTUM)
    is_usual = layer.axis in (-1, 3) and len(layer.weights) == 4 and not layer.renorm
    if type(layer) is keras.layers.BatchNormalization and is_usual and layer.input_spec.ndim == 4:
        layer.call = partial(fused_batch_norm, layer)


@lru_cache(maxsize=16)
def _geometry(network: type[Plugged], shape: Shape) -> Geometry:
    classes = shape.classes if network.blueprint.gives_logits else None
    return Geometry.of(network._body(shape, pretrained=False), classes)
