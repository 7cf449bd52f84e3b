"""What the models see, and what they make of the same images."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from ... import pictures
from ...pictures import Pictures, Scene
from ..archive import Archive
from ..comparison import Comparison, Standing
from ..document import Block, Fold, Gallery, Key, Text
from ..palette import distinct_colours
from .classes import MOST_DETAILED
from .ranking import numbered

_ERROR_COLOURS = {"right": (235, 235, 235), "wrong": (213, 94, 0), "ignored": (0, 0, 0)}


def inputs(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    yield Text("Up to six channels of each step for one val image, from lowest (black) to highest.")
    best_of = {each.entry.levels["variant"]: each for each in reversed(comparison.ranked)}
    for variant in dict.fromkeys(each.entry.levels["variant"] for each in comparison.grid):
        own = _read(best_of[variant], archive)
        yield Gallery(variant, [("image", own.samples[0].photo), *own.channels.items()])


def predictions(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    shown = {each: _read(each, archive) for each in comparison.foremost(MOST_DETAILED)}
    first = comparison.recommended or comparison.leader
    labels = _commonest_first([s for own in shown.values() for s in (*own.samples, *own.worst)])
    # An ignored pixel's label is -1, and so it finds the last colour, which stays black.
    names = [*comparison.ground.classes, "ignored"]
    colours = np.zeros((len(names), 3), np.uint8)
    colours[labels] = distinct_colours(len(labels))
    yield Text("The same val images as each combination's first seed predicts them.")
    yield Key([(names[label], colours[label].tolist()) for label in (*labels, -1)])
    for scene in shown[first].samples:
        predicted = [
            (f"{numbered(each)}\n{same.wrong_share:.0%} wrong", _painted(same.predicted, colours))
            for each, own in shown.items()
            for same in own.samples
            if same.name == scene.name
        ]
        truth = _painted(scene.truth, colours)
        yield Gallery(scene.name, [("image", scene.photo), ("truth", truth), *predicted])
    for each in sorted(shown, key=lambda each: each is not first):
        worst = [_with_errors(scene, colours) for scene in shown[each].worst]
        blocks: list[Block] = [Key(list(_ERROR_COLOURS.items())), *worst]
        yield Fold(f"The worst images of {numbered(each)}", blocks, is_open=each is first)


def _read(standing: Standing, archive: Archive) -> Pictures:
    with archive.file(standing.entry.finals[0], pictures.FILE) as path:
        return Pictures.load(path)


def _commonest_first(scenes: Sequence[Scene]) -> list[int]:
    drawn = [labels[labels >= 0] for scene in scenes for labels in (scene.truth, scene.predicted)]
    labels, pixels = np.unique(np.concatenate(drawn), return_counts=True)
    return list(labels[np.argsort(-pixels)])


def _with_errors(scene: Scene, colours: np.ndarray) -> Gallery:
    errors = np.where(scene.truth < 0, -1, scene.truth != scene.predicted)
    return Gallery(
        f"{scene.name}: {scene.wrong_share:.0%} wrong",
        [
            ("image", scene.photo),
            ("truth", _painted(scene.truth, colours)),
            ("predicted", _painted(scene.predicted, colours)),
            ("errors", _painted(errors, np.array(list(_ERROR_COLOURS.values()), np.uint8))),
        ],
    )


def _painted(labels: np.ndarray, colours: np.ndarray) -> bytes:
    return pictures.encoded(Image.fromarray(colours[labels]), "PNG")
