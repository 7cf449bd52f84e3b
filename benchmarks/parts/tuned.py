"""A tuned study against a plain script with the same network, variants and search space."""

import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.options import DataOptions, FeedOptions
from segbench.preprocessing.variants import Variant

from ..harness import PEERS, Bench, command, segbench
from ..stores import checks_in
from ..table import Row, Target
from ..training import dataset_of

VARIANTS, SIZE = ("rgb", "rgb_lbp"), "96x72"


class Course(NamedTuple):
    checks: list[tuple[float, float]]
    """The seconds since the command started, and the val mIoU, of every check."""
    seconds: float

    @property
    def best(self) -> float:
        return max(score for _, score in self.checks)

    def seconds_to(self, goal: float) -> float:
        return min((seconds for seconds, score in self.checks if score >= goal), default=math.inf)


def rows(bench: Bench) -> Iterator[Row]:
    camvid, (trials, epochs) = bench.data / "camvid", bench.pick((1, 1), (4, 3), (10, 6))
    files = [_channels(camvid, variant) for variant in VARIANTS]
    policy = min(("float32", "mixed_bfloat16"), key=lambda each: _epoch_seconds(each, files[0]))
    pairs = [
        (_ours(camvid, trials, epochs, seed), _plain(trials, epochs, seed, policy, *files))
        for seed in range(bench.pick(1, 2, 3))
    ]
    study = f"CamVid at {SIZE}, `unet3`, 2 variants, {trials} trials of {epochs} epochs"

    def row(work: str, values: list[tuple[float, float]], **rest: object) -> Row:
        ours, theirs = zip(*values, strict=True)
        return Row(work, study, ours, peer="Optuna and `Model.fit`", theirs=theirs, **rest)

    reached = [tuple(each.seconds_to(pair[1].best) for each in pair) for pair in pairs]
    yield row("Time to the peer's best val mIoU", reached, target=Target("faster", 3))
    yield row("Best val mIoU", [(ours.best, plain.best) for ours, plain in pairs], unit="score")
    whole = [(ours.seconds, plain.seconds) for ours, plain in pairs]
    yield row("The whole study; ours with finals, models and report", whole)


def _channels(camvid: Path, variant: str) -> Path:
    """Standardised, in a file for the peer. This also fills our cache."""
    dataset = dataset_of(DataOptions(data=camvid, size=SIZE))
    feed, arrays = Feed(dataset, Variant(variant), FeedOptions(), seed=0), []
    for split in dataset.splits["train"], dataset.splits["val"]:
        arrays += [np.stack(list(map(read, split))) for read in (feed.features, dataset.labels)]
    mean, deviation = (of(arrays[0], (0, 1, 2), float) for of in (np.mean, np.std))
    arrays[::2] = [((each - mean) / deviation).astype(np.float32) for each in arrays[::2]]
    np.savez(path := Path(f"{variant}.npz"), *arrays)
    return path


def _ours(camvid: Path, trials: int, epochs: int, seed: int) -> Course:
    store, started = Path(f"ours-{seed}.db").absolute(), time.time()
    words = "--data", camvid, "--size", SIZE, "--variant", ",".join(VARIANTS), "--model", "unet3"
    budget = "--trials", trials, "--epochs", epochs, "--seed", seed
    cost = segbench("run", *words, *budget, MLFLOW_TRACKING_URI=f"sqlite:///{store}")
    checks = [(one.timestamp / 1000 - started, one.value) for one in checks_in(store, "val_miou")]
    return Course(checks, cost.seconds)


def _plain(*arguments: object) -> Course:
    started = time.time()
    cost = command(sys.executable, PEERS / "plain_study.py", *arguments, TF_CPP_MIN_LOG_LEVEL=3)
    printed = [map(float, line.split()) for line in cost.output.splitlines()]
    return Course([(moment - started, score) for moment, score in printed], cost.seconds)


def _epoch_seconds(policy: str, channels: Path) -> float:
    (first, _), (second, _) = _plain(1, 2, 0, policy, channels).checks
    return second - first
