"""What `fast` learns in a share of its rivals' time. At full length it also redraws the curves."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from segbench.models.decision import best_labels
from segbench.models.metrics import Scores
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.parallel import usable_cores
from segbench.preprocessing.variants import Variant

from ..harness import PEERS, Bench, apart, command
from ..table import Row, Target
from ..training import dataset_of, fit, recipe_of, use_threads

PICTURE = Path(__file__).parents[2] / "docs/accuracy_per_minute.png"
FAST, SCRATCH, UNET = "`fast`", "`fast`, not pretrained", "`unet4`"
SMP, THESIS = "smp's U-Net", "The thesis's recipe"
SETTINGS: dict[str, dict[str, Any]] = {
    FAST: {"model": "fast"},
    SCRATCH: {"model": "fast", "weights": "random"},
    UNET: {"model": "unet4"},
    THESIS: {
        "model": "unet4",
        "crop": 0,
        "optimizer": "adam",
        "learning_rate": 1e-4,
        "schedule": "plateau",
        "loss": "ce",
        "class_weights": "none",
        "rare_crops": 0,
    },
}
COLOURS = {FAST: "#0072B2", SCRATCH: "#56B4E9", SMP: "#D55E00", THESIS: "#000000", UNET: "#E69F00"}
NAMES = {"camvid": "CamVid", "msrc": "MSRC-21", "aerial": "Aerial"}


class Entry(NamedTuple):
    name: str
    data: str
    seconds: float
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.name}, {self.seconds:.3g} s"


class Result(NamedTuple):
    miou: float
    """On all of val."""
    curve: list[tuple[float, float]]
    """Seconds and mIoU at each check. Ours look at a sample of val."""


def rows(bench: Bench) -> Iterator[Row]:
    use_threads(usable_cores())
    results: dict[Entry, Result] = {}

    def miou(entry: Entry) -> float:
        results[entry] = (
            train_smp(bench, entry) if entry.name == SMP else apart(train, bench, entry)
        )
        return results[entry].miou

    for ours, rival, margin in duels(bench):
        own, theirs, target = [miou(ours)], [miou(rival)], Target("ahead", margin)
        yield Row(f"Val mIoU of {ours}", NAMES[ours.data], own, target, str(rival), theirs, "score")
    if bench.length == "full":
        mean = fmean(miou(Entry(FAST, "camvid", 600, seed)) for seed in (0, 1))
        work = f"Val mIoU of {FAST}, 600 s, mean of two seeds"
        yield Row(work, "CamVid", [mean], Target("at least", 0.75), unit="score")
        draw(results)


def duels(bench: Bench) -> Iterator[tuple[Entry, Entry, float]]:
    """Ours, a rival, and the margin by which ours must beat it."""
    long, brief = bench.pick((3, 1), (90, 10), (600, 15))
    # The target allows a third, which is more than it takes at full length.
    yield Entry(FAST, "camvid", long / bench.pick(3, 3, 5)), Entry(SMP, "camvid", long), 0
    yield Entry(FAST, "camvid", long / 20), Entry(THESIS, "camvid", long), 0
    if bench.length == "full":
        yield Entry(SCRATCH, "camvid", 60), Entry(UNET, "camvid", 60), 0.05
    for data in ("msrc", "aerial"):
        yield Entry(FAST, data, brief), Entry(UNET, data, brief), 0


def train(bench: Bench, entry: Entry) -> Result:
    settings = SETTINGS[entry.name] | {"minutes": entry.seconds / 60}
    recipe, checks = recipe_of(data=bench.data / entry.data, variant="rgb", **settings), []
    dataset = dataset_of(recipe.data_options)
    feed = Feed(dataset, Variant("rgb"), recipe, entry.seed)
    model = fit(feed, recipe, entry.seed, checks.append)
    scores, val = Scores.empty(len(dataset.legend.classes)), dataset.splits["val"]
    for channels, _, truth in feed.scored(bench.pick(val[:2], val), final=True):
        scores.add(truth, best_labels(model.predict_scores(channels), *truth.shape))
    curve = [(check.curves["seconds"], check.objective) for check in checks]
    return Result(scores.summary()["miou"], curve)


def train_smp(bench: Bench, entry: Entry) -> Result:
    words = bench.data / entry.data, entry.seconds / 60, bench.pick(1, 2, 5)
    curve = json.loads(command(bench.peer_python, PEERS / "smp_unet.py", *words).output)
    return Result(max(score for _, score in curve), curve)


def draw(results: dict[Entry, Result]) -> None:
    figure = Figure((11, 4.2), dpi=100, layout="constrained")
    panels = dict(zip(NAMES, figure.subplots(1, 3, width_ratios=(2.6, 1, 1)), strict=True))
    for entry, (miou, curve) in results.items():
        axes, colour, end = panels[entry.data], COLOURS[entry.name], (entry.seconds, miou)
        axes.plot(*zip(*curve, strict=True), color=colour, linewidth=1)
        axes.scatter(*end, color=colour)
        if not entry.seed:
            axes.annotate(
                entry.name.replace("`", ""), end, (5, 1), textcoords="offset points", size=8
            )
    for data, axes in panels.items():
        axes.set(title=NAMES[data], xscale="log", xlabel="Seconds of training", ylim=(0, 0.85))
        axes.set_xlim(right=4 * axes.get_xlim()[1])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=0.3)
    panels["camvid"].set_ylabel("Val mIoU (lines: checks; dots: all of val)")
    figure.savefig(PICTURE)
