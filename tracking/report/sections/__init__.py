"""The sections of a report. Each takes a comparison, and gives its blocks, if it has any."""

from collections.abc import Callable, Iterator

from ..archive import Archive
from ..comparison import Comparison
from ..document import Block
from . import classes, costs, images, method, ranking, training

SECTIONS: dict[str, Callable[[Comparison, Archive], Iterator[Block]]] = {
    "Ranking": ranking.ranking,
    "Effects": ranking.effects,
    "Cost": costs.costs,
    "Classes": classes.classes,
    "Learning": training.learning,
    "Tuning": training.tuning,
    "Inputs": images.inputs,
    "Predictions": images.predictions,
    "Summary statistics": costs.summary,
    "Method": method.method,
}
