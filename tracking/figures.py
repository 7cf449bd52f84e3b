"""Pictures of data and of predictions."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..preprocessing.images import to_rgb
from ..preprocessing.labels.classes import Legend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLASSES_SHOWN = 40
_CELL_WIDTH = 300
_TEXT_HEIGHT = 20
_GAP = 6


def picture(image: np.ndarray) -> np.ndarray:
    """An image of any bands, from 0 to 1, as 8-bit RGB."""
    return np.rint(to_rgb(image).clip(0, 1) * 255).astype(np.uint8)


def overlay(image: np.ndarray, labels: np.ndarray, legend: Legend) -> np.ndarray:
    return np.asarray(picture(image) // 2 + legend.paint(labels) // 2)


def draw_sheet(
    cells: Sequence[tuple[str, np.ndarray]], columns: int, legend: Legend, path: Path
) -> None:
    """Captioned RGB pictures in a grid, over the key to the classes' colours."""
    font = ImageFont.load_default(13)
    tallest = max(pixels.shape[0] / pixels.shape[1] for _, pixels in cells)
    box = _CELL_WIDTH, round(_CELL_WIDTH * min(tallest, 1.5)) or 1
    pitch = box[0] + _GAP, box[1] + _TEXT_HEIGHT + _GAP
    classes, key_columns = legend.classes[:_MOST_CLASSES_SHOWN], 2 * columns
    key_top = -(-len(cells) // columns) * pitch[1] + _GAP
    height = key_top + -(-len(classes) // key_columns) * _TEXT_HEIGHT
    sheet = Image.new("RGB", (columns * pitch[0] + _GAP, height), "white")
    pen = ImageDraw.Draw(sheet)
    for index, (caption, pixels) in enumerate(cells):
        left, top = _GAP + index % columns * pitch[0], index // columns * pitch[1]
        zoom = min(box[0] / pixels.shape[1], box[1] / pixels.shape[0])
        size = max(1, round(pixels.shape[1] * zoom)), max(1, round(pixels.shape[0] * zoom))
        resample = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BOX
        sheet.paste(Image.fromarray(pixels).resize(size, resample), (left, top + _TEXT_HEIGHT))
        pen.text((left, top + 3), caption[-42:], "black", font)
    for index, each in enumerate(classes):
        left = _GAP + index % key_columns * pitch[0] // 2
        top = key_top + index // key_columns * _TEXT_HEIGHT
        pen.rectangle((left, top, left + 14, top + 14), each.colour, "black")
        pen.text((left + 20, top), each.name[:18], "black", font)
    sheet.save(path, compress_level=1)


def draw_balance(pixels: dict[str, np.ndarray], names: Sequence[str], path: Path) -> None:
    """Each class's share of each split, on a log scale."""
    shown = commonest(np.sum(list(pixels.values()), axis=0))
    figure = _figure(7, 1.4 + 0.28 * len(shown))
    axes = figure.subplots()
    styles = zip(("o", "s", "^"), ("#0072B2", "#E69F00", "#009E73"), strict=True)
    for (split, counts), (marker, colour) in zip(pixels.items(), styles, strict=False):
        shares = np.where(counts > 0, 100 * counts / max(1, counts.sum()), np.nan)[shown]
        axes.scatter(shares, range(len(shown)), c=colour, marker=marker, alpha=0.8, label=split)
    axes.set_yticks(range(len(shown)), [names[at][:30] for at in shown], parse_math=False)
    axes.set(xscale="log", xlabel="Share of labelled pixels (%)", ylim=(len(shown) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    _save(figure, path)


def draw_confusion(confusion: np.ndarray, names: Sequence[str], title: str, path: Path) -> None:
    """What share of each true class's pixels went to each predicted class."""
    totals = confusion.sum(axis=1)
    shown = np.sort(commonest(totals))
    shares = 100 * confusion[np.ix_(shown, shown)] / np.maximum(totals[shown], 1)[:, None]
    side = 3 + 0.3 * len(shown)
    figure = _figure(side, side)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.5:
            colour = "white" if share > 60 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", c=colour, size=8)
    ticks, labels = range(len(shown)), [names[at][:30] for at in shown]
    axes.set_xticks(ticks, labels, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(ticks, labels, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="True", title=f"{title}: % of each true class")
    _save(figure, path)


def commonest(pixels: np.ndarray) -> np.ndarray:
    return np.argsort(-pixels, kind="stable")[:_MOST_CLASSES_SHOWN]


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure  # Half a second, which a repeated check never needs.

    return Figure((width, height), dpi=110, layout="constrained")


def _save(figure: "Figure", path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(path)
