"""ResNet (He and others, 2016) and MobileNetV3 (Howard and others, 2019), laid out as in timm.

A layer is named `stage<n>.<timm's name>`, which is how its weights are found and it is frozen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from keras import layers

from .blocks import Level
from .layers import BatchNorm, Conv, Depthwise, Tensor


@dataclass
class _Trunk:
    """The encoder so far. Past the output stride, it dilates where it would have strided."""

    features: Tensor
    output_stride: int
    stride: int = 1
    dilation: int = 1

    def __post_init__(self) -> None:
        self.levels: dict[int, Level] = {}

    def name(self, timm_name: str) -> str:
        return f"stage{(self.stride * self.dilation).bit_length() - 1}.{timm_name}"

    def halve(self) -> int:
        """Open the next stage, and return the stride that its first convolution takes."""
        self.levels[self.stride] = Level(self.features, self.stride)
        if self.stride == self.output_stride:
            self.dilation *= 2
            return 1
        self.stride *= 2
        return 2

    def finish(self) -> list[Level]:
        self.levels[self.stride] = Level(self.features, self.stride)
        return [level for stride, level in self.levels.items() if stride > 1]

    def convolve(
        self,
        features: Tensor,
        names: tuple[str, str],
        filters: int | None,
        kernel: int,
        stride: int = 1,
    ) -> Tensor:
        """Convolution and batch normalisation. With no `filters`, each channel stands alone."""
        # PyTorch pads both sides of a strided convolution, where "same" may pad one.
        pads_itself = filters and stride == 1
        if kernel > 1 and not pads_itself:
            features = layers.ZeroPadding2D(kernel // 2 * self.dilation)(features)
        layer = partial(Conv, filters) if filters else Depthwise
        convolution = layer(
            kernel,
            stride,
            padding="same" if pads_itself else "valid",
            dilation_rate=self.dilation if kernel > 1 else 1,
            use_bias=False,
            name=self.name(names[0]),
        )
        return BatchNorm(name=self.name(names[1]))(convolution(features))


def _resnet(blocks: tuple[int, ...], bottleneck: bool, trunk: _Trunk) -> None:
    stem = trunk.convolve(trunk.features, ("conv1", "bn1"), 64, 7, trunk.halve())
    trunk.features = layers.ReLU()(stem)
    trunk.halve()
    trunk.features = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(trunk.features))
    for group, count in enumerate(blocks):
        for index in range(count):
            stride = trunk.halve() if group and not index else 1
            width = 64 * 2**group
            plan = [(width, 3, stride), (width, 3, 1)]
            if bottleneck:
                plan = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            _residual(trunk, f"layer{group + 1}.{index}", plan, stride)


def _residual(trunk: _Trunk, name: str, plan: list[tuple[int, int, int]], stride: int) -> None:
    features = shortcut = trunk.features
    for number, shape in enumerate(plan, start=1):
        features = layers.ReLU()(features) if number > 1 else features
        features = trunk.convolve(features, (f"{name}.conv{number}", f"{name}.bn{number}"), *shape)
    if shortcut.shape[-1] != features.shape[-1]:
        names = f"{name}.downsample.0", f"{name}.downsample.1"
        shortcut = trunk.convolve(shortcut, names, features.shape[-1], 1, stride)
    trunk.features = layers.ReLU()(features + shortcut)


class _Inverted(NamedTuple):
    kernel: int
    expanded: int
    filters: int
    halves: bool = False
    squeezed: int = 0
    activation: str = "hard_silu"


_MOBILE_SMALL = (
    (_Inverted(3, 16, 16, True, 8, "relu"),),
    (_Inverted(3, 72, 24, True, 0, "relu"), _Inverted(3, 88, 24, False, 0, "relu")),
    (_Inverted(5, 96, 40, True, 24), *[_Inverted(5, 240, 40, False, 64)] * 2),
    (_Inverted(5, 120, 48, False, 32), _Inverted(5, 144, 48, False, 40)),
    (_Inverted(5, 288, 96, True, 72), *[_Inverted(5, 576, 96, False, 144)] * 2),
)
_MOBILE_LARGE = (
    (_Inverted(3, 16, 16, False, 0, "relu"),),
    (_Inverted(3, 64, 24, True, 0, "relu"), _Inverted(3, 72, 24, False, 0, "relu")),
    (_Inverted(5, 72, 40, True, 24, "relu"), *[_Inverted(5, 120, 40, False, 32, "relu")] * 2),
    (_Inverted(3, 240, 80, True), _Inverted(3, 200, 80), *[_Inverted(3, 184, 80)] * 2),
    (_Inverted(3, 480, 112, False, 120), _Inverted(3, 672, 112, False, 168)),
    (_Inverted(5, 672, 160, True, 168), *[_Inverted(5, 960, 160, False, 240)] * 2),
)


def _mobilenet(groups: tuple[tuple[_Inverted, ...], ...], trunk: _Trunk) -> None:
    stem = trunk.convolve(trunk.features, ("conv_stem", "bn1"), 16, 3, trunk.halve())
    trunk.features = layers.Activation("hard_silu")(stem)
    for group, blocks in enumerate(groups):
        for index, block in enumerate(blocks):
            _inverted_residual(trunk, f"blocks.{group}.{index}", block, expands=group > 0)


def _inverted_residual(trunk: _Trunk, name: str, block: _Inverted, expands: bool) -> None:
    stride = trunk.halve() if block.halves else 1
    convolutions = ("conv_pw", "conv_dw", "conv_pwl") if expands else ("conv_dw", "conv_pw")
    names = [(f"{name}.{each}", f"{name}.bn{at}") for at, each in enumerate(convolutions, start=1)]
    activate = layers.Activation(block.activation)
    features = trunk.features
    if expands:
        features = activate(trunk.convolve(features, names[0], block.expanded, 1))
    features = activate(trunk.convolve(features, names[-2], None, block.kernel, stride))
    if block.squeezed:
        gate = layers.GlobalAveragePooling2D(keepdims=True)(features)
        for part, filters, activation in (
            ("reduce", block.squeezed, "relu"),
            ("expand", block.expanded, "hard_sigmoid"),
        ):
            own_name = trunk.name(f"{name}.se.conv_{part}")
            gate = layers.Conv2D(filters, 1, activation=activation, name=own_name)(gate)
        features = features * gate
    features = trunk.convolve(features, names[-1], block.filters, 1)
    keeps_shape = not block.halves and trunk.features.shape[-1] == block.filters
    trunk.features = features + trunk.features if keeps_shape else features


class _Universal(NamedTuple):
    """The kernels of its two depthwise layers, either of which may be absent."""

    first: int
    middle: int
    expansion: int


_MOBILE_V4 = {
    96: [(5, 5, 3), *[(0, 3, 2)] * 4, (3, 0, 4)],
    128: [(3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), *[(0, 3, 4)] * 2],
}


def _mobilenet_v4(trunk: _Trunk) -> None:
    def unit(names: tuple[str, str], filters: int | None, kernel: int, stride: int = 1) -> None:
        trunk.features = layers.ReLU()(
            trunk.convolve(trunk.features, names, filters, kernel, stride)
        )

    unit(("conv_stem", "bn1"), 32, 3, trunk.halve())
    for group, (wide, narrow) in enumerate([(32, 32), (96, 64)]):
        unit((f"blocks.{group}.0.conv", f"blocks.{group}.0.bn1"), wide, 3, trunk.halve())
        unit((f"blocks.{group}.1.conv", f"blocks.{group}.1.bn1"), narrow, 1)
    for group, (filters, blocks) in enumerate(_MOBILE_V4.items(), start=2):
        for index, block in enumerate(blocks):
            _universal(trunk, f"blocks.{group}.{index}", _Universal(*block), filters, not index)


def _universal(trunk: _Trunk, name: str, block: _Universal, filters: int, halves: bool) -> None:
    def part(
        features: Tensor, role: str, filters: int | None, kernel: int, stride: int = 1
    ) -> Tensor:
        names = f"{name}.{role}.conv", f"{name}.{role}.bn"
        return trunk.convolve(features, names, filters, kernel, stride)

    stride, features = trunk.halve() if halves else 1, trunk.features
    if block.first:
        features = part(features, "dw_start", None, block.first)
    features = layers.ReLU()(part(features, "pw_exp", block.expansion * features.shape[-1], 1))
    if block.middle:
        features = layers.ReLU()(part(features, "dw_mid", None, block.middle, stride))
    features = part(features, "pw_proj", filters, 1)
    trunk.features = features if halves else features + trunk.features


_BUILDERS: dict[str, Callable[[_Trunk], None]] = {
    "resnet18": partial(_resnet, (2, 2, 2, 2), False),
    "resnet50": partial(_resnet, (3, 4, 6, 3), True),
    "resnet101": partial(_resnet, (3, 4, 23, 3), True),
    "mobilenetv3_small": partial(_mobilenet, _MOBILE_SMALL),
    "mobilenetv3_large": partial(_mobilenet, _MOBILE_LARGE),
    "mobilenetv4_small": _mobilenet_v4,
}


def encode(image: Tensor, encoder: str, output_stride: int = 32) -> list[Level]:
    """The last feature map at each stride from 2 to `output_stride`."""
    trunk = _Trunk(image, output_stride)
    _BUILDERS[encoder](trunk)
    return trunk.finish()


def stage_of(layer: layers.Layer) -> int | None:
    """From 1 to 5 for a layer of a timm encoder, and None for any other."""
    return int(layer.name[5]) if layer.name.startswith("stage") else None
