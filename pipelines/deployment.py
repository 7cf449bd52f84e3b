"""The settings of how a trained model is run. Comparing them takes no new training."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, Field

from ..errors import UnknownNameError
from ..models import MODELS
from ..models.runtimes import FORMATS, Format

Postprocess = Literal["flip", "scales", "smooth", "superpixels", "despeckle"]
Tiles = Literal["auto", "always", "never"]
RuntimeName = Literal[
    "native", "onnx", "onnx_int8", "openvino", "openvino_int8", "litert", "litert_int8"
]


def _in_order(postprocess: str) -> str:
    steps = {step.strip() for step in postprocess.split("+")} - {"none"}
    if unknown := steps.difference(get_args(Postprocess)):
        raise UnknownNameError("postprocess", min(unknown), ("none", *get_args(Postprocess)))
    return "+".join(step for step in get_args(Postprocess) if step in steps) or "none"


class PostprocessOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Postprocessing"""

    postprocess: Annotated[str, AfterValidator(_in_order)] = Field(
        "none",
        description="flip or scales (average several views), smooth (within edges), superpixels "
        "(each votes), despeckle (remove small regions), or a sum such as flip+smooth.",
    )
    smooth_radius: float = Field(
        6.0, gt=0, le=1000, description="Reach of `smooth`, in pixels of the working size."
    )
    vote_side: int = Field(
        4, ge=2, le=1000, description="Side of a voting superpixel, in pixels of the working size."
    )
    min_region: int = Field(
        50, ge=1, description="Least region that `despeckle` keeps, in pixels of the working size."
    )

    @property
    def postprocess_steps(self) -> list[str]:
        return [] if self.postprocess == "none" else self.postprocess.split("+")


class DeploymentOptions(PostprocessOptions, frozen=True):
    """Deployment"""

    runtime: RuntimeName = Field(
        "native",
        description="What runs a network when it is scored, timed and served. `native` is "
        "TensorFlow. A forest always runs natively.",
    )

    @property
    def export_format(self) -> Format | None:
        return FORMATS.get(self.runtime.removesuffix("_int8"))

    def require(self, model: str) -> None:
        """Raise `InputError` unless this model can be run so here."""
        if self.export_format and is_network(model):
            self.export_format.require_writers()


def is_network(model: str) -> bool:
    """Any model that the table lacks is a plug-in's network."""
    return model not in MODELS or "tensorflow" in MODELS[model].requirements
