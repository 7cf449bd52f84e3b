"""Our own network, designed for accuracy per minute of training on a CPU."""

from ..options import NetworkOptions
from .blocks import Level, convolve, enlarge
from .encoder_decoder import EncoderDecoder
from .encoders import encode
from .layers import Tensor


class Fast(EncoderDecoder):
    """A pretrained encoder under a feature pyramid (Lin and others, 2017) that does little work.

    The pyramid stops at a quarter of the image's size, narrows as it grows, and adds where a U-Net
    would concatenate.
    """

    @staticmethod
    def encode(image: Tensor, options: NetworkOptions) -> list[Level]:
        return [level for level in encode(image, options.encoder) if level.stride >= 4]

    @staticmethod
    def decode(levels: list[Level], options: NetworkOptions) -> Level:
        features = convolve(levels[-1].features, options.width * len(levels), kernel=1)
        for height, level in reversed(list(enumerate(levels[:-1], start=1))):
            filters = options.width * height
            lateral = convolve(level.features, filters, kernel=1)
            from_above = enlarge(convolve(features, filters, kernel=1), 2, lateral)
            features = convolve(lateral + from_above, filters)
        return Level(features, levels[0].stride)
