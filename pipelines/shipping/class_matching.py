"""A model's classes, held against those of other data."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...preprocessing.labels.classes import IGNORED, SemanticClass, distinct_colour
from ...preprocessing.limits import MAX_CLASSES
from ...preprocessing.problems import listed
from .labelled import Labelled

_MADE_UP_COLOURS = frozenset(map(distinct_colour, range(MAX_CLASSES)))


def match_classes(data: Labelled, known: Sequence[SemanticClass]) -> np.ndarray:
    """The model's label for each of the data's. The last entry keeps `IGNORED` what it is.

    Classes match by name, or else by colour. One that is only a number matches by its id.
    """
    theirs = data.legend.classes
    matches = {label: _counterpart(theirs[label], known) for label in data.present}
    if strangers := [theirs[label].name for label, found in matches.items() if found is None]:
        raise InputError(
            f"The data holds {listed(strangers)}, which match none of the model's classes by name "
            f"or colour: {listed((each.name for each in known), 30)}. Give them the model's names "
            "in a class file (--classes FILE), or leave them out (--ignore NAME)."
        )
    for found, claims in Counter(matches.values()).items():
        if claims > 1 and found is not None:
            rivals = listed(theirs[label].name for label in matches if matches[label] == found)
            raise InputError(
                f"The data's {rivals} all match the model's '{known[found].name}'. "
                "Name each as the model does, in a class file (--classes FILE)."
            )
    return np.array([matches.get(label, IGNORED) for label in range(len(theirs) + 1)], np.int32)


def _counterpart(wanted: SemanticClass, known: Sequence[SemanticClass]) -> int | None:
    for agree in (_same_name, _similar_name, _same_colour, _same_number):
        found = [label for label, each in enumerate(known) if agree(wanted, each)]
        if len(found) == 1:
            return found[0]
    return None


def _same_name(one: SemanticClass, other: SemanticClass) -> bool:
    return one.name == other.name


def _similar_name(one: SemanticClass, other: SemanticClass) -> bool:
    first, second = (each.name.casefold().replace("_", " ").split() for each in (one, other))
    return first == second


def _same_colour(one: SemanticClass, other: SemanticClass) -> bool:
    return one.colour == other.colour and one.colour not in _MADE_UP_COLOURS


def _same_number(one: SemanticClass, other: SemanticClass) -> bool:
    return one.id == other.id and str(one.id) in (one.name, other.name)
