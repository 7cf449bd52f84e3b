"""What `fast` learns in a given time, beside its rivals.

    python benchmarks/accuracy_per_minute.py DATA PYTHON_WITH_TORCH [NAME ...]

DATA holds the folders camvid, msrc and aerial. Each named training, or every one, is run and its
entry in accuracy_per_minute.json is replaced. Then the curves are drawn and the targets judged.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from segbench.tracking.runs import connect
from segbench.tracking.store import Store

import segbench

HERE = Path(__file__).parent
RESULTS = HERE / "accuracy_per_minute.json"
PEER = "smp U-Net"

FAST = {"model": "fast"}
THESIS = {
    "model": "unet4",
    "crop": 0,
    "optimizer": "adam",
    "learning_rate": 1e-4,
    "schedule": "plateau",
    "loss": "ce",
    "class_weights": "none",
    "rare_crops": 0,
}
TRAININGS = {
    "fast, seed 0": ("camvid", 10, FAST),
    "fast, seed 1": ("camvid", 10, FAST | {"seed": 1}),
    PEER: ("camvid", 10, {}),
    "thesis recipe": ("camvid", 10, THESIS),
    "fast, a fifth": ("camvid", 2, FAST),
    "fast, a twentieth": ("camvid", 0.5, FAST),
    "fast from scratch": ("camvid", 1, FAST | {"weights": "random"}),
    "unet4": ("camvid", 1, {"model": "unet4"}),
    "fast on msrc": ("msrc", 0.25, FAST),
    "unet4 on msrc": ("msrc", 0.25, {"model": "unet4"}),
    "fast on aerial": ("aerial", 0.25, FAST),
    "unet4 on aerial": ("aerial", 0.25, {"model": "unet4"}),
}
# The first must beat the second by the margin.
TARGETS = (
    ("fast, a fifth", PEER, 0),  # The target allows a third.
    ("fast, a twentieth", "thesis recipe", 0),
    ("fast from scratch", "unet4", 0.05),
    ("fast on msrc", "unet4 on msrc", 0),
    ("fast on aerial", "unet4 on aerial", 0),
)
TEN_MINUTE_TARGET = 0.75


def train_ours(data, minutes, settings):
    """The curve is on the sample of val that checks look at, and the score on all of val."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        row = segbench.run(data=data, variant="rgb", trials=0, minutes=minutes, **settings).iloc[0]
        client = connect(Store.current())
        run_id = client.get_logged_model(row.model_uri.removeprefix("models:/")).source_run_id
        histories = (
            client.get_metric_history(run_id, f"curve/{key}") for key in ("seconds", "val_miou")
        )
        return row.val_miou, [(at.value, score.value) for at, score in zip(*histories, strict=True)]


def train_peer(python, data, minutes):
    curve = json.loads(subprocess.check_output([python, HERE / "smp_unet.py", data, str(minutes)]))
    return max(score for _, score in curve), curve


def draw(results):
    figure = Figure((11, 4.2), dpi=100, layout="constrained")
    panels = figure.subplots(1, 3, width_ratios=(2.6, 1, 1))
    colours = {
        "fast from": "#56B4E9",
        "fast": "#0072B2",
        "smp": "#D55E00",
        "thesis": "#000000",
        "unet4": "#E69F00",
    }
    for axes, data in zip(panels, ("camvid", "msrc", "aerial"), strict=True):
        for name in (name for name in results if TRAININGS[name][0] == data):
            colour = next(colour for start, colour in colours.items() if name.startswith(start))
            axes.plot(*zip(*results[name]["curve"], strict=True), color=colour, linewidth=1)
            end = 60 * TRAININGS[name][1], results[name]["val_miou"]
            axes.scatter(*end, color=colour)
            offset = (5, -9) if name.endswith("1") else (5, 1)
            axes.annotate(
                name.partition(" on ")[0], end, offset, textcoords="offset points", size=8
            )
        axes.set(title=data, xscale="log", xlabel="Seconds of training", ylim=(0, 0.85))
        axes.set_xlim(right=2.5 * axes.get_xlim()[1])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Val mIoU (lines: checks; dots: all of val)")
    figure.savefig(RESULTS.with_suffix(".png"))


def judge(scores):
    def verdict(what, found, target):
        print(f"{'met' if found >= target else 'MISSED':6} {what}: {found:.3f}, against {target}")

    for name, score in scores.items():
        print(f"{name:20} {TRAININGS[name][1]:5.2f} min  {score:.3f}")
    if scores.keys() == TRAININGS.keys():
        mean = statistics.fmean(scores[f"fast, seed {seed}"] for seed in (0, 1))
        verdict("fast in ten minutes", mean, TEN_MINUTE_TARGET)
        for ours, rival, margin in TARGETS:
            verdict(f"{ours} less {rival}", scores[ours] - scores[rival], margin)


def main(data, python, *names):
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in names or TRAININGS:
        folder, minutes, settings = TRAININGS[name]
        if name == PEER:
            score, curve = train_peer(python, Path(data, folder), minutes)
        else:
            score, curve = train_ours(Path(data, folder), minutes, settings)
        points = [(round(seconds, 1), round(value, 4)) for seconds, value in curve]
        results[name] = {"val_miou": round(score, 4), "curve": points}
        lines = [
            f"{json.dumps(each)}: {json.dumps(results[each])}"
            for each in TRAININGS
            if each in results
        ]
        RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    draw(results)
    judge({name: results[name]["val_miou"] for name in TRAININGS if name in results})


if __name__ == "__main__":
    main(*sys.argv[1:])
