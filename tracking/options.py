"""The settings of this package. Imported by `--help`, so it stays free of heavy libraries."""

import re
from typing import Literal

from pydantic import BaseModel, Field, field_validator


class ReportOptions(
    BaseModel, frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
):
    """Recommendation"""

    tolerance: float = Field(
        0.01, ge=0, lt=1, description="How much val score a faster combination may give up."
    )
    max_latency_ms: float | None = Field(
        None, gt=0, description="Recommend nothing that takes longer than this for one image."
    )
    latency_from: Literal["file", "memory"] = Field(
        "file", description="Where an image starts. From memory, as with a camera, nothing is read."
    )
    registered_model: str | None = Field(
        None, description="The recommended model's name in the registry. Else segbench-DATASET."
    )
    alias: str | None = Field(
        None, description="A registry alias, such as champion, to move to the recommended model."
    )

    @field_validator("registered_model")
    @classmethod
    def _fits_in_a_uri(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"\w[\w.-]{0,199}", name):
            raise ValueError("it should be letters, digits, dots, hyphens and underscores")
        return name

    @field_validator("alias")
    @classmethod
    def _is_an_alias(cls, alias: str | None) -> str | None:
        if alias and not re.fullmatch(r"(?ai)(?!latest$|v\d+$)[\w-]{1,200}", alias):
            raise ValueError("it should be letters, digits and hyphens, and not `latest` or `v1`")
        return alias
