"""Arrays to scores. The table below is lazy: naming a model imports no framework."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

from ..preprocessing.options import BatchOptions
from .blueprint import Blueprint
from .options import ForestOptions, NetworkOptions, TrainingOptions
from .search import FOREST_SPACE, NETWORK_SPACE, Space

if TYPE_CHECKING:
    from .interface import Model


@dataclass(frozen=True)
class ModelEntry:
    location: str
    """The class, as `module:name` below this package."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Settings that its name promises. They hold whatever a study sets for other models."""
    space: Space = field(default_factory=lambda: NETWORK_SPACE)
    unused: frozenset[str] = frozenset(ForestOptions.model_fields)
    """Settings that mean nothing to it. They stay out of its runs and out of its key."""
    requirements: tuple[str, ...] = ("tensorflow", "keras", "safetensors")
    """The packages that loading it needs, besides those that every predictor does."""
    blueprint: Blueprint | None = None

    @classmethod
    def of(cls, blueprint: Blueprint, defaults: Mapping[str, Any]) -> Self:
        """For a user's network. It trains in float32, since its layers may allow nothing else."""
        unused = {*ForestOptions.model_fields, *NetworkOptions.model_fields, "freeze"}
        unused |= {"dropout"} if blueprint.gives_logits else set()
        unused = (
            unused - {"weights"} if blueprint.takes("pretrained") else unused | {"encoder_rate"}
        )
        space = {name: each for name, each in NETWORK_SPACE.items() if name not in unused}
        own = {"precision": "float32", **defaults}
        return cls(_PLUGGED, own, space=space, unused=frozenset(unused), blueprint=blueprint)

    def load(self) -> type["Model"]:
        module, _, name = self.location.partition(":")
        model = getattr(import_module(f".{module}", __name__), name)
        return model.of(self.blueprint) if self.blueprint else model


_PLUGGED = "networks.plugged:Plugged"
_UNET = "networks.unet:UNet"
_DILATED = {"depth": 3, "width": 64, "dilations": "1-6"}
_FAST = {"encoder": "resnet18", "crop": 192, "batch_size": 6, "scale": 1.4, "jitter": 0.25}
_FOR_NETWORKS = frozenset(
    name for group in (NetworkOptions, TrainingOptions, BatchOptions) for name in group.model_fields
) - {"minutes", "flip"}

MODELS: dict[str, ModelEntry] = {
    "unet3": ModelEntry(_UNET, {"width": 16}, fixed={"depth": 3}),
    "unet4": ModelEntry(_UNET, {"width": 16}, fixed={"depth": 4}),
    "unet": ModelEntry(_UNET),
    "dilated_unet": ModelEntry(_UNET, _DILATED),
    "attention_unet": ModelEntry(_UNET, fixed={"attention": True}),
    "attention_dilated_unet": ModelEntry(_UNET, _DILATED, fixed={"attention": True}),
    "deeplabv3": ModelEntry("networks.deeplab:DeepLabV3", {"encoder": "resnet18", "crop": 256}),
    "fast": ModelEntry("networks.fast:Fast", _FAST),
    "forest": ModelEntry(
        "forest.forest:Forest",
        space=FOREST_SPACE,
        unused=_FOR_NETWORKS | {"runtime"},
        requirements=(),
    ),
}

DEFAULT_MODELS = ("unet3", "unet4")
