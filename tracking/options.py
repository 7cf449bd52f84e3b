"""The settings of this package. Imported by `--help`, so it stays free of heavy libraries."""

from pydantic import BaseModel


class ReportOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Recommendation"""
