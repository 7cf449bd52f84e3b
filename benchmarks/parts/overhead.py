"""The share of a study that goes to imports, tracing, logging, plots, timing and the report."""

from collections.abc import Iterator
from pathlib import Path

from ..harness import Bench, segbench
from ..stores import runs_in
from ..table import Row, Target


def rows(bench: Bench) -> Iterator[Row]:
    # The fewer the combinations, the more the study's own start and end weigh.
    variants, seconds = bench.pick(("rgb", 2), ("rgb,rgb_lbp", 30), ("all", 30))
    data = "--data", bench.data / "camvid"
    segbench("check", *data)  # Fills the cache.
    study = "--variant", variants, "--model", "unet3", "--minutes", seconds / 60
    whole = segbench("run", *data, *study).seconds
    useful = sum(  # A pruned trial is never scored.
        run.data.metrics["curve/seconds"] + run.data.metrics.get("scoring_seconds", 0)
        for run in runs_in(Path("mlflow.db"))
        if run.data.tags["segbench.level"] in ("trial", "final")
    )
    yield Row(
        "A study's time outside training steps and validation",
        f"CamVid, `unet3` on `{variants}`, 4 trials and a final of {seconds} s each",
        [1 - useful / whole],
        Target("at most", 0.1),
        unit="share",
    )
