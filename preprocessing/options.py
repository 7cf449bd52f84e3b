"""The settings of this package. Imported by `--help`, so it stays free of heavy libraries."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, PositiveInt

from .limits import MAX_WORKING_PIXELS


class Size(NamedTuple):
    """An image's size in pixels, width first."""

    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def area(self) -> int:
        return self.width * self.height

    def turned(self) -> "Size":
        return Size(self.height, self.width)


def _parse_size(value: Any) -> Size:
    text = "x".join(map(str, value)) if isinstance(value, tuple) else str(value)
    match = re.fullmatch(r"\s*(\d+)\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d+)\s*", text)
    if not match:
        raise ValueError("write it as WIDTHxHEIGHT, such as 512x256")
    size = Size(int(match[1]), int(match[2]))
    if min(size) < 8 or size.area > MAX_WORKING_PIXELS:
        raise ValueError(f"use at least 8x8 and at most {MAX_WORKING_PIXELS:,} pixels")
    return size


def as_list(value: Any) -> list[Any]:
    """A setting that holds several values, given as a list or as text with commas."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


WorkingSize = Annotated[Size, BeforeValidator(_parse_size), PlainSerializer(str)]
Reduction = Literal["bilinear", "mean", "gaussian", "median"]
LbpMethod = Literal["default", "ror", "uniform", "nri_uniform"]


class DataOptions(BaseModel, frozen=True, coerce_numbers_to_str=True, defer_build=True):
    """Data"""

    dataset: str | None = Field(
        None,
        description="demo, camvid, cityscapes, nyuv2, msrc or folder. "
        "Default: recognised from `data`, and demo without it.",
    )
    data: Path | None = Field(None, description="The data's folder, or a CSV list of its files.")
    classes: str | None = Field(
        None,
        description="A class scheme of a named data set, such as 4 or 19. For a folder: a class "
        "file, `binary` (non-zero is foreground) or `ids` (every value is a class).",
    )
    ignore: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        (), description="Classes to leave out of training and scores, by name, id or #colour."
    )
    channels: Annotated[tuple[PositiveInt, ...], BeforeValidator(as_list)] = Field(
        (), description="The bands to use, counted from 1, such as 3,2,1. Default: all."
    )
    group: str | None = Field(
        None,
        description="What stays on one side of a split: `folder`, or a regular expression whose "
        "match in an image's path names its tile, video or patient.",
    )
    data_seed: int = Field(
        0, ge=0, description="Seed of the splits that segbench makes, and of the demo's scenes."
    )
    official_val: bool = Field(
        False,
        description="Cityscapes: train on all of train and tune on the official val, as the thesis "
        "does. That leaves no test split.",
    )
    size: WorkingSize | None = Field(
        None, description="Working size, width first, such as 512x256. Default: follows the data."
    )
    reduction: Reduction = Field("bilinear", description="How images reach the working size.")


class StepOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Preprocessing steps"""

    lbp_points: int = Field(8, ge=2, le=24, description="Neighbours on the LBP circle.")
    lbp_radius: float = Field(1.0, gt=0, le=64, description="Radius of that circle, in pixels.")
    lbp_method: LbpMethod = Field("default", description="LBP coding, as in scikit-image.")
    superpixel_count: int = Field(400, ge=1, le=50_000, description="Superpixels in an image.")
    superpixel_compactness: float = Field(
        10.0, gt=0, description="Higher makes superpixels squarer; lower follows colour closer."
    )
    gamma: float = Field(
        0.5, gt=0, le=10, description="Power of the gamma step. Below 1 brightens."
    )
    clahe_limit: float = Field(2.0, gt=0, description="Most contrast that the CLAHE step may add.")
    clahe_tile: int = Field(64, ge=4, description="Side of the CLAHE step's tiles, in pixels.")
    texton_count: int = Field(30, ge=2, le=256, description="Textons in the vocabulary.")


class BatchOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Batches and augmentation"""

    batch_size: int = Field(4, ge=1, le=1024, description="Crops or images in a training step.")
    crop: int = Field(128, ge=0, description="Side of the random crops. 0 trains on whole images.")
    flip: bool = Field(True, description="Mirror half of the crops from left to right.")
    turns: bool = Field(
        False, description="Turn crops by quarters, for aerial and microscope images."
    )
    scale: float = Field(
        1.0, ge=1, le=4, description="Zoom each crop in or out, by up to this factor."
    )
    jitter: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="Change brightness, contrast and saturation by up to this share.",
    )
    noise: float = Field(0.0, ge=0, le=1, description="Deviation of Gaussian noise; white is 1.")
    rare_crops: float = Field(
        0.4, ge=0, le=1, description="Share of crops that are centred on a pixel of a rare class."
    )


class ScoringOptions(BaseModel, frozen=True, defer_build=True):
    """Scoring"""

    score_size: Literal["full", "working"] = Field(
        "full", description="Score at the labels' own size, or as a source did at the working size."
    )
    score_crop: int = Field(
        0, ge=0, description="Score only a centre crop of this side, at the working size."
    )

    @property
    def protocol(self) -> str:
        """How scores are taken. Those of different protocols must never be ranked together."""
        if self.score_crop:
            return f"centre crop of {self.score_crop}"
        return "standard" if self.score_size == "full" else "working size"


class FeedOptions(BatchOptions, ScoringOptions, frozen=True):
    """All that a feed is told."""
