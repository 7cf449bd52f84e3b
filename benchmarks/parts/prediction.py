"""`segbench predict`, from file to mask file, with the thesis's `unet4` at 512x256."""

import csv
import json
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from segbench.pipelines.inference.manifest import Manifest
from segbench.pipelines.inference.tiling import Axis
from segbench.preprocessing.options import Size

from ..harness import PEERS, Bench, Cost, apart, command, in_turns, segbench
from ..inputs import mosaic, read, write
from ..table import Row, Target

RUNTIMES = "openvino_int8", "onnx", "onnx_int8", "openvino", "litert", "litert_int8"
INT8 = Path(RUNTIMES[0])
PEER = "A loop over `Model.predict`"


def rows(bench: Bench) -> Iterator[Row]:
    camvid = bench.data / "camvid"
    model = train(camvid, bench.pick(0.01, 0.25, 2))
    runtimes = RUNTIMES[: bench.pick(1, 1, len(RUNTIMES))]
    for runtime in runtimes:
        kind, *int8 = runtime.replace("_", " --").split()
        segbench("export", model, "--format", kind, *int8, "--out", runtime)
    for runtime in runtimes:
        words = "predict", runtime, min(camvid.glob("val/*.png")), "--out", "one"
        seconds = [segbench(*words).seconds for _ in range(bench.pick(2, 6))]
        work = f"`predict`, `{runtime}`: one image from the start"
        yield Row(work, "CamVid", seconds[1:], Target("at most", 1.5))
    yield from throughput(camvid, model, bench.pick(1, 2, 5))
    yield from large_image(camvid, bench.pick(Size(2_000, 2_000), Size(10_000, 10_000)))


def train(camvid: Path, minutes: float) -> str:
    recipe = "--variant", "rgb", "--model", "unet4", "--size", "512x256", "--trials", 0
    segbench("run", "--data", camvid, *recipe, "--minutes", minutes, "--out", "study")
    with open("study/results.csv", encoding="utf-8-sig") as table:
        return next(csv.DictReader(table))["model_uri"]


def throughput(camvid: Path, model: str, turns: int) -> Iterator[Row]:
    val = camvid / "val"
    plain = partial(command, sys.executable, PEERS / "plain_loop.py", model, val)
    contenders = {
        "plain": plain,
        "logged": partial(segbench, "predict", model, val, "--out"),
        "int8": partial(segbench, "predict", INT8, val, "--out"),
    }
    theirs, *costs = in_turns(turns, *(partial(anew, *each) for each in contenders.items()))
    name = f"CamVid val, {len(list(val.iterdir()))} images"
    for what, ours, target in zip(("logged model", f"`{INT8}`"), costs, (2, 5), strict=True):
        own, peers = (list(map(seconds_of_an_image, each)) for each in (ours, theirs))
        yield Row(f"`predict`, {what}: an image", name, own, Target("faster", target), PEER, peers)
        own, peers = ([cost.seconds for cost in each] for each in (ours, theirs))
        yield Row(f"`predict`, {what}: the whole command", name, own, None, PEER, peers)
    own, peers = ([miou(camvid, masks)] for masks in ("int8", "plain"))
    yield Row(f"`predict`, `{INT8}`: mIoU", name, own, Target("ahead", -0.01), PEER, peers, "score")


def anew(out: str, predict: Callable[[str], Cost]) -> Cost:
    shutil.rmtree(out, ignore_errors=True)
    return predict(out)


def seconds_of_an_image(cost: Cost) -> float:
    """Once the model is loaded, as the command printed it."""
    return 1 / float(re.search(r"at ([\d.]+) a second", cost.output)[1])


def miou(camvid: Path, masks: str) -> float:
    segbench("evaluate", masks, "--data", camvid, "--split", "val", "--out", f"{masks} scores")
    return json.loads(Path(f"{masks} scores/metrics.json").read_text())["miou"]


def large_image(camvid: Path, size: Size) -> Iterator[Row]:
    apart(write_mosaic, camvid, size)
    cost, name = segbench("predict", INT8, "mosaic.png", "--out", "large"), f"CamVid {size}"
    work = f"`predict`, `{INT8}`, in tiles"
    yield Row(work, name, [cost.seconds])
    yield Row(f"{work}: memory", name, [cost.megabytes], Target("at most", 3072), unit="megabytes")
    on_edges, anywhere = zip(*class_changes(read(Path("large/mosaic.png"))), strict=True)
    peer = "Anywhere in that mask"
    yield Row(f"{work}: class changes at seams", name, on_edges, None, peer, anywhere, "share")


def write_mosaic(camvid: Path, size: Size) -> None:
    write(Path("mosaic.png"), mosaic(camvid / "train", size))


def class_changes(mask: np.ndarray) -> Iterator[tuple[float, float]]:
    """Across and down: the share of pixels unlike the next, at the tiles' edges and anywhere."""
    manifest = Manifest.read(INT8)
    sizes = manifest.typical_size, manifest.intake.size
    for lines, *sides in zip((mask.T, mask), *sizes, strict=True):
        changes, axis = (lines[1:] != lines[:-1]).mean(axis=1), Axis(len(lines), *sides)
        spans = map(axis.source, axis.starts)
        edges = {edge for span in spans for edge in (span.start, span.stop)} - {0, len(lines)}
        yield changes[[edge - 1 for edge in edges]].mean(), changes.mean()
