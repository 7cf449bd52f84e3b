"""The settings of these commands. Imported by `--help`, so it stays free of heavy libraries."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from ...preprocessing.options import DataOptions, as_list
from ..deployment import PostprocessOptions, Tiles

Extra = Literal["colour", "overlay", "confidence", "areas"]

POSTPROCESS_SETTINGS = tuple(PostprocessOptions.model_fields)
DATA_SETTINGS = tuple(
    name for name in DataOptions.model_fields if name not in ("size", "reduction")
)
"""Which images and labels to read. The working size is the model's own."""


class TilingOptions(BaseModel, frozen=True, defer_build=True):
    """Large images"""

    tiles: Tiles = Field(
        "auto",
        description="Predict in tiles at the trained scale, or shrink the image whole. `auto` "
        "tiles an image more than twice as wide or high as any in the model's data, unless it "
        "looks like one of them in more pixels.",
    )


class PredictOptions(BaseModel, frozen=True, defer_build=True):
    """Output"""

    out: Path = Field(Path("predictions"), description="A folder for the masks.")
    also: Annotated[tuple[Extra, ...], BeforeValidator(as_list)] = Field(
        (), description="What else to write: colour, overlay, confidence and areas, with commas."
    )


class EvaluateOptions(BaseModel, frozen=True, defer_build=True):
    """Evaluation"""

    out: Path | None = Field(None, description="A folder for metrics.json.")
    split: Literal["train", "val", "test", "all"] | None = Field(
        None,
        description="Default: test, or val without one; all for new data that has no splits.",
    )


class ExportOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Export"""

    out: Path = Field(Path("export"), description="A new folder for the export.")
    format: Literal["onnx", "openvino", "litert"] | None = Field(
        None, description="Default: the runtime that the study ran it on, or else onnx."
    )
    int8: bool = Field(False, description="Quantize to 8 bits, calibrated on training images.")
    max_loss: float = Field(
        0.01, ge=0, le=1, description="The most val mIoU that it may lose. 0.01 is one point."
    )


class TimeOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Timing"""

    out: Path | None = Field(None, description="A JSON file, for `segbench report --timings`.")
    images: Path | None = Field(
        None, description="An image or a folder of them. Default: a made-up one of the usual size."
    )
    threads: int | None = Field(None, ge=1, le=1024, description="Default: one for each core.")
    seconds: float = Field(5.0, gt=0, description="How long to time each model.")
