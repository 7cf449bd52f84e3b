"""DeepLabV3 (Chen and others, 2017): a dilated encoder under atrous spatial pyramid pooling."""

from keras import layers

from ..options import NetworkOptions
from .blocks import Level, convolve
from .encoder_decoder import EncoderDecoder
from .encoders import encode
from .layers import BatchNorm, Tensor

_FILTERS = 256
_REACHES_IN_PIXELS = (96, 192, 288)


class DeepLabV3(EncoderDecoder):
    @staticmethod
    def encode(image: Tensor, options: NetworkOptions) -> list[Level]:
        return encode(image, options.encoder, options.output_stride)

    @staticmethod
    def decode(levels: list[Level], options: NetworkOptions) -> Level:
        features, stride = levels[-1].features, levels[-1].stride
        branches = [convolve(features, _FILTERS, kernel=1)] + [
            convolve(features, _FILTERS, dilation=reach // stride) for reach in _REACHES_IN_PIXELS
        ]
        local = layers.Conv2D(_FILTERS, 1, use_bias=False)(layers.Concatenate()(branches))
        # Projecting the image-level branch before it is spread out gives the same sum for less.
        pooled = layers.GlobalAveragePooling2D(keepdims=True)(features)
        pooled = layers.Conv2D(_FILTERS, 1, activation="relu")(pooled)
        projected = local + layers.Conv2D(_FILTERS, 1, use_bias=False)(pooled)
        return Level(convolve(layers.ReLU()(BatchNorm()(projected)), _FILTERS), stride)
