"""What all networks share: a Keras model from channels to logits, behind our own interface."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import keras
import numpy as np

from ...preprocessing.text_files import read_json, write_json
from ..interface import Training
from ..options import NetworkOptions
from ..runtimes.interface import Calibration
from . import conversion
from .layers import Standardize, Tensor
from .precision import policy_for
from .trainer import Trainer, trace_inference

_LEAST_DEVIATION = 1e-3


class Shape(NamedTuple):
    """All that it takes to build a network again."""

    options: NetworkOptions
    channels: int
    classes: int

    @classmethod
    def of(cls, training: Training) -> Self:
        options = NetworkOptions.model_validate(training.options.model_dump())
        return cls(options, training.data.families[-1].stop, len(training.data.class_pixels))

    @property
    def is_pretrained(self) -> bool:
        return self.options.weights != "random"


class Network(ABC):
    """Whatever precision it trains in, a network predicts in float32, alike on every machine."""

    @classmethod
    @abstractmethod
    def logits(cls, image: Tensor, shape: Shape, pretrained: bool) -> Tensor:
        """At the image's size. The last layer before any enlarging is named `logits`."""

    @classmethod
    @abstractmethod
    def prime(cls, model: keras.Model, training: Training) -> None:
        """Set the weights that do not start at random."""

    @classmethod
    @abstractmethod
    def trainer(cls, shape: Shape, policy: str, loss: str, freeze: int) -> Trainer: ...

    def __init__(self, shape: Shape, model: keras.Model) -> None:
        self.shape, self.model = shape, model
        self._infer = trace_inference(model)

    @classmethod
    def build(cls, shape: Shape, policy: str = "float32", pretrained: bool = False) -> keras.Model:
        previous = keras.config.dtype_policy()
        keras.config.set_dtype_policy(policy)
        try:
            image = keras.Input((None, None, shape.channels))
            standard = Standardize(name="standardize", dtype="float32")(image)
            return keras.Model(image, cls.logits(standard, shape, pretrained))
        finally:
            keras.config.set_dtype_policy(previous)

    @classmethod
    def untrained(cls, training: Training) -> Self:
        """The network as it stands before its first step."""
        shape = Shape.of(training)
        keras.utils.set_random_seed(training.seed)
        model = cls.build(shape, pretrained=shape.is_pretrained)
        cls.prime(model, training)
        return cls(shape, model)

    @classmethod
    def fit(cls, training: Training) -> tuple[Self, float]:
        if training.options.weights == "random":  # There is nothing to preserve.
            unspared = training.options.model_copy(update={"freeze": 0, "encoder_rate": 1.0})
            training = replace(training, options=unspared)
        network, options = cls.untrained(training), training.options
        policy = policy_for(options.precision)
        trainer = _trainer(cls, network.shape, policy, options.loss, options.freeze)
        weights, seconds = trainer.train(network.model.get_weights(), training)
        network.model.set_weights(weights)
        return network, seconds

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / "network.json")
        shape = Shape(NetworkOptions(**stored["options"]), stored["channels"], stored["classes"])
        model = cls.build(shape)
        with np.load(folder / "weights.npz") as arrays:
            model.set_weights(list(arrays.values()))
        return cls(shape, model)

    def save(self, folder: Path) -> None:
        # Where the weights started is of no use now, and may be a path on this machine.
        options = self.shape.options.model_dump(exclude={"weights"})
        stored = self.shape._asdict() | {"options": options}
        write_json(folder / "network.json", stored)
        np.savez(folder / "weights.npz", *self.model.get_weights())

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        return self._infer(channels)

    def to_onnx(self) -> bytes:
        return conversion.to_onnx(self.model)

    def to_litert(self, calibration: Calibration | None) -> bytes:
        return conversion.to_litert(self.model, calibration)

    @property
    def parameters(self) -> int:
        return sum(int(np.prod(weight.shape)) for weight in self.model.trainable_weights)


def standardize(model: keras.Model, channels: np.ndarray) -> np.ndarray:
    """Fit the model's first layer to these sample pixels, and return what it makes of them."""
    mean, deviation = channels.mean(axis=0), np.maximum(channels.std(axis=0), _LEAST_DEVIATION)
    model.get_layer("standardize").set_weights([mean, deviation])
    return (channels - mean) / deviation


@lru_cache(maxsize=1)
def _trainer(network: type[Network], shape: Shape, policy: str, loss: str, freeze: int) -> Trainer:
    return network.trainer(shape, policy, loss, freeze)
