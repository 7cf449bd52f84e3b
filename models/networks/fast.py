"""Our own network, designed for accuracy per minute of training on a CPU."""

from ..options import NetworkOptions
from .blocks import Level, convolve, enlarge
from .encoders import encode
from .layers import Tensor
from .network import Network


class Fast(Network):
    @staticmethod
    def encode(image: Tensor, options: NetworkOptions) -> list[Level]:
        return encode(image, options.encoder)[1:]

    @staticmethod
    def decode(levels: list[Level], options: NetworkOptions) -> Level:
        features = convolve(levels[-1].features, options.width, kernel=1)
        for level in reversed(levels[:-1]):
            lateral = convolve(level.features, options.width, kernel=1)
            features = convolve(lateral + enlarge(features, 2, lateral), options.width)
        return Level(features, levels[0].stride)
