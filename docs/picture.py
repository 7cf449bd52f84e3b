"""Runs the study behind the README's picture, and draws it: python docs/picture.py AERIAL

AERIAL holds `Tile 1` and `Tile 2` of the aerial images of Dubai by Humans in the Loop, with MBRSC
imagery. The study takes about five minutes of one core, and is stored in the current folder.
"""

import json
import sys
from pathlib import Path

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch
from segbench.preprocessing.loading import load_dataset
from segbench.preprocessing.options import DataOptions
from segbench.tracking.report.charts import STYLE
from segbench.tracking.store import Store

import segbench

PICTURE = Path(__file__).with_suffix(".webp")
STUDY = {"variant": "rgb,hsv,rgb_lbp", "model": "fast,forest", "epochs": 50, "trials": 0}
# The class file that comes with the download names other colours than its masks hold.
IN_THE_MASKS = {
    "building": "#3C1098",
    "land": "#8429F6",
    "road": "#6EC1E4",
    "vegetation": "#FEDD3A",
    "water": "#E2A929",
    "unlabelled": "#9B9B9B",
}
PAINTS = "#D55E00", "#EFE6D2", "#4A4A4A", "#009E73", "#56B4E9", "#FFFFFF"
MODEL_COLOURS = {"fast": "#0072B2", "forest": "#E69F00"}


def draw_scene(part: SubFigure, data: DataOptions, chosen: pd.Series) -> None:
    """Of the test images, the one in the middle by its share of wrong pixels."""
    dataset, _ = load_dataset(data, Store.current().state)
    assert dataset
    model, scenes = segbench.load(chosen.model_uri), []
    for example in dataset.splits["test"]:
        photo = example.sample.image.read().values
        scenes.append((photo, dataset.full_size_labels(example), model(photo)))
    scenes.sort(key=lambda scene: np.mean((scene[1] != scene[2])[scene[1] >= 0]))
    photo, truth, predicted = scenes[len(scenes) // 2]
    paints = to_rgba_array(PAINTS)
    panels = {
        "A test image": photo,
        "Its labels": paints[truth],
        f"Predicted by {chosen['name']}": paints[predicted],
    }
    for axes, (title, pixels) in zip(part.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(pixels)
        axes.set_title(title, loc="left")
        axes.axis("off")
    names = zip(IN_THE_MASKS, PAINTS, strict=True)
    keys = [Patch(fc=paint, ec="#888888", lw=0.5, label=name) for name, paint in names]
    part.legend(handles=keys, loc="outside lower center", ncols=len(keys), handlelength=1)


def draw_ranking(axes: Axes, table: pd.DataFrame) -> None:
    for row, each in enumerate(table.itertuples()):
        colour, weight = MODEL_COLOURS[each.model], "bold" if each.recommended else "normal"
        axes.hlines(row, each.val_score_low, each.val_score_high, colour, alpha=0.5)
        axes.plot(each.val_score, row, "o", c=colour)
        beside = {"transform": axes.get_yaxis_transform(), "va": "center", "weight": weight}
        axes.text(-0.02, row, each.name, ha="right", **beside)
        axes.text(1.22, row, f"{each.latency_ms:.0f} ms", ha="right", **beside)
    axes.set(yticks=[], ylim=(len(table) - 0.4, -0.6), xlabel="Val mIoU, with 95% intervals")
    axes.set_title("The recommendation is in bold", loc="left")
    axes.spines.left.set_visible(False)
    axes.grid(axis="x")


def main(aerial: Path) -> None:
    classes = Path("aerial-classes.json")
    classes.write_text(json.dumps(IN_THE_MASKS), encoding="utf-8")
    segbench.run(data=aerial, classes=str(classes), **STUDY)
    table, data = segbench.results(), DataOptions(data=aerial, classes=str(classes))
    with matplotlib.style.context(STYLE):
        figure = Figure((10, 2.75), dpi=160, layout="constrained")
        left, right = figure.subfigures(1, 2, width_ratios=(1.75, 1), wspace=0.03)
        draw_scene(left, data, table[table.recommended].iloc[0])
        draw_ranking(right.subplots(), table)
        figure.savefig(PICTURE, bbox_inches="tight", pil_kwargs={"quality": 80})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
