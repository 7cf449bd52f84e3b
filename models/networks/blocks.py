"""The blocks that all networks are made from."""

from dataclasses import dataclass

from keras import layers

from .layers import BatchNorm, Conv, CropLike, Dropout, Tensor


@dataclass(frozen=True)
class Level:
    """A feature map, and how many pixels of the image one of its cells spans."""

    features: Tensor
    stride: int


def convolve(features: Tensor, filters: int, kernel: int = 3, dilation: int = 1) -> Tensor:
    """Convolution, batch normalisation and ReLU."""
    convolution = Conv(filters, kernel, padding="same", dilation_rate=dilation, use_bias=False)
    return layers.ReLU()(BatchNorm()(convolution(features)))


def convolve_twice(features: Tensor, filters: int) -> Tensor:
    return convolve(convolve(features, filters), filters)


def enlarge(features: Tensor, factor: int, like: Tensor) -> Tensor:
    """Bilinear upsampling by a whole factor, so that crops and whole images line up alike."""
    if factor == 1:
        return features
    # In any other type, Keras would clip the result, at more cost than the resizing.
    upsampling = layers.UpSampling2D(factor, interpolation="bilinear", dtype="float32")
    return CropLike()(upsampling(features), like)


def head(level: Level, classes: int, image: Tensor) -> Tensor:
    """Logits at the image's size."""
    logits = layers.Conv2D(classes, 1, name="logits")(Dropout(name="dropout")(level.features))
    return enlarge(logits, level.stride, image)
