"""The U-Net (Ronneberger and others, 2015), with a dilated bottleneck and attention as options."""

from keras import layers

from ..options import NetworkOptions
from .blocks import Level, convolve, convolve_twice, enlarge
from .encoder_decoder import EncoderDecoder
from .encoders import encode
from .layers import BatchNorm, CropLike, Tensor

_DILATIONS = {"1-6": (1, 2, 3, 4, 5, 6), "1-8": (1, 2, 4, 8), "1-16": (1, 2, 4, 8, 16)}
_WIDEST_OVER_A_TIMM_ENCODER = 256


class UNet(EncoderDecoder):
    @staticmethod
    def encode(image: Tensor, options: NetworkOptions) -> list[Level]:
        if options.encoder != "plain":
            *skips, deepest = encode(image, options.encoder)
            if options.dilations != "none":
                bridged = _bottleneck(deepest.features, _filters(options, deepest.stride), options)
                deepest = Level(bridged, deepest.stride)
            return [Level(image, 1), *skips, deepest]
        levels, features = [], image
        for stride in (2**step for step in range(options.depth)):
            levels.append(Level(convolve_twice(features, _filters(options, stride)), stride))
            features = layers.MaxPooling2D(padding="same")(levels[-1].features)
        stride = 2**options.depth
        return [*levels, Level(_bottleneck(features, _filters(options, stride), options), stride)]

    @staticmethod
    def decode(levels: list[Level], options: NetworkOptions) -> Level:
        features = levels[-1].features
        for level in reversed(levels[:-1]):
            filters, skip = _filters(options, level.stride), level.features
            if options.attention:
                skip = _gate(skip, features, filters)
            if options.upsampling == "transposed":
                features = CropLike()(layers.Conv2DTranspose(filters, 2, 2)(features), skip)
            else:
                features = enlarge(features, 2, skip)
            features = convolve_twice(layers.Concatenate()([features, skip]), filters)
        return Level(features, 1)


def _filters(options: NetworkOptions, stride: int) -> int:
    filters = max(1, int(options.width * stride / options.feature_scale))
    return filters if options.encoder == "plain" else min(filters, _WIDEST_OVER_A_TIMM_ENCODER)


def _bottleneck(features: Tensor, filters: int, options: NetworkOptions) -> Tensor:
    """A plain block, or dilated convolutions side by side and summed (Piao and Liu, 2019)."""
    if options.dilations == "none":
        return convolve_twice(features, filters)
    rates = _DILATIONS[options.dilations]
    return layers.Add()([convolve(features, filters, dilation=rate) for rate in rates])


def _gate(skip: Tensor, signal: Tensor, filters: int) -> Tensor:
    """An additive attention gate (Oktay and others, 2018): the coarser map weighs the skip."""
    from_skip = layers.Conv2D(filters, 2, 2, padding="same", use_bias=False)(skip)
    joined = layers.ReLU()(from_skip + layers.Conv2D(filters, 1)(signal))
    weights = layers.Activation("sigmoid")(BatchNorm()(layers.Conv2D(1, 1, use_bias=False)(joined)))
    return skip * enlarge(weights, 2, skip)
