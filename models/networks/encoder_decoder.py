"""The shape of all our own networks: an encoder, a decoder and a head."""

import math
from abc import abstractmethod

import keras

from ..interface import Training
from ..options import NetworkOptions
from ..weights import find_weights
from .blocks import Level, head
from .encoders import stage_of
from .layers import Tensor
from .network import Network, Shape, standardize
from .pretrained import load_encoder
from .trainer import Trainer


class EncoderDecoder(Network):
    @staticmethod
    @abstractmethod
    def encode(image: Tensor, options: NetworkOptions) -> list[Level]:
        """Feature maps from fine to coarse."""

    @staticmethod
    @abstractmethod
    def decode(levels: list[Level], options: NetworkOptions) -> Level: ...

    @classmethod
    def logits(cls, image: Tensor, shape: Shape, pretrained: bool) -> Tensor:
        decoded = cls.decode(cls.encode(image, shape.options), shape.options)
        return head(decoded, shape.classes, image)

    @classmethod
    def prime(cls, model: keras.Model, training: Training) -> None:
        channels, colours = training.data.pixel_sample()
        standard = standardize(model, channels)
        if path := find_weights(training.options):
            load_encoder(model, path, standard, colours)

    @classmethod
    def trainer(cls, shape: Shape, policy: str, loss: str, freeze: int) -> Trainer:
        model = cls.build(shape, policy)
        for layer in model.layers:
            layer.trainable = (stage_of(layer) or math.inf) > freeze
        encoder = [layer for layer in model.layers if stage_of(layer)]
        return Trainer(model, loss, [weight for layer in encoder for weight in layer.weights])
