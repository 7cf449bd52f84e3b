"""`segbench run`: check the data, then tune and train every combination, and compare them."""

from .coordinator import run

__all__ = ["run"]
