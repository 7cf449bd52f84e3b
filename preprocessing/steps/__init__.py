"""Preprocessing steps. A variant such as `rgb_lbp` stacks the channels of the steps it names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from . import colour, filter_bank, hog, lbp, superpixels, textons, tone
from .stacking import Derived

ChannelKind = Literal["pixels", "blocks", "one_hot"]
"""A value for each pixel, one that a block of pixels shares, or one word of a vocabulary."""


@dataclass(frozen=True)
class Step:
    """A function from an image to channels, and what a study needs to know about it.

    The image is float32 of shape (height, width, bands), from 0 to 1. The channels have the same
    height and width, and about the same range.
    """

    derive: Callable[..., Derived]
    channels: Sequence[str] | Callable[..., Sequence[str]] | None = None
    """The names of its channels, or a function of its settings that gives them. None means one for
    each band of the image."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """The setting behind each keyword argument."""
    needs_colour: bool = False
    segment: Callable[..., np.ndarray] | None = None
    """A slow first stage that maps a whole image to regions, and is cached. It takes the settings,
    and `derive` then takes the image and its regions."""
    fit: Callable[..., np.ndarray] | None = None
    """Learns an array from training images. It takes the settings, and `derive` then takes the
    image and that array."""
    kind: ChannelKind = "pixels"
    origin: Mapping[str, Any] = field(default_factory=dict)
    """For a plug-in's step: its file, that file's hash, and the arguments that it is bound to. Its
    channels need no names, and are then counted by trying it."""


STEPS: dict[str, Step] = {
    "rgb": Step(colour.unchanged),
    "hsv": Step(colour.hsv, ("hue", "saturation", "value"), needs_colour=True),
    "lab": Step(colour.lab, ("lightness", "a", "b"), needs_colour=True),
    "lbp": Step(
        lbp.lbp_channel,
        ("code",),
        {"points": "lbp_points", "radius": "lbp_radius", "method": "lbp_method"},
    ),
    "superpixels": Step(
        superpixels.paint_means,
        settings={"count": "superpixel_count", "compactness": "superpixel_compactness"},
        segment=superpixels.slic,
    ),
    "grey": Step(tone.grey, ("brightness",)),
    "gamma": Step(tone.gamma, settings={"power": "gamma"}),
    "clahe": Step(tone.clahe, settings={"limit": "clahe_limit", "tile": "clahe_tile"}),
    "edges": Step(tone.edges, ("strength",)),
    "hog": Step(hog.stacked_hog, hog.CHANNELS, kind="blocks"),
    "f17": Step(filter_bank.f17, filter_bank.CHANNELS),
    "textons": Step(
        textons.one_hot,
        textons.names,
        {"count": "texton_count"},
        fit=textons.fit_vocabulary,
        kind="one_hot",
    ),
}

THESIS_VARIANTS = ("rgb", "hsv", "lab", "rgb_hsv_lab", "rgb_superpixels", "rgb_lbp")
