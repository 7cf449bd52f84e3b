"""How fast `segbench predict` is, against its targets. Run it where the study ran.

    python benchmarks/shipping.py CAMVID MODEL

MODEL is a network of the variant `rgb`, trained on CamVid. Its exports are kept in ./exports.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from segbench.preprocessing.options import Size

RUNTIMES = "onnx", "onnx_int8", "openvino", "openvino_int8", "litert", "litert_int8"
EXPORTS = Path("exports")
INT8 = EXPORTS / "openvino_int8"
SIDE = 10_000
STARTS = 5


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def rate(self) -> float:
        """Images a second once the model is loaded, as the command printed it."""
        return float(re.search(r"at ([\d.]+) a second", self.output)[1])


def run(*words: object) -> Cost:
    started = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, output
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def segbench(*words: object) -> Cost:
    return run("-m", "segbench", *words)


def export(model: str) -> None:
    for runtime in RUNTIMES:
        if not (EXPORTS / runtime).exists():
            kind, *int8 = runtime.replace("_", " --").split()
            segbench("export", model, "--format", kind, *int8, "--out", EXPORTS / runtime)
        record = json.loads((EXPORTS / runtime / "export.json").read_text())
        print(f"{runtime}: val mIoU {record['miou']:.4f}, agreement {record['agreement']:.4%}")


def throughput(camvid: Path, model: str, scratch: Path) -> None:
    (images := scratch / "images").mkdir()
    for path in (*camvid.glob("train/*.png"), *camvid.glob("val/*.png")):
        (images / path.name).symlink_to(path.resolve())
    costs = {
        "plain": run(Path(__file__).with_name("plain_loop.py"), model, images, scratch / "plain"),
        "default": segbench("predict", model, images, "--out", scratch / "default"),
        "int8": segbench("predict", INT8, images, "--out", scratch / "int8"),
    }
    for name, cost in costs.items():
        scores = segbench("evaluate", scratch / name, "--data", camvid, "--split", "val").output
        print(
            f"{name}: {cost.rate} images a second ({cost.rate / costs['plain'].rate:.2f}x), "
            f"{cost.seconds:.1f} s from the start ({costs['plain'].seconds / cost.seconds:.2f}x), "
            f"val {re.search(r'mIoU [0-9.]+', scores)[0]}"
        )


def first_image(camvid: Path, scratch: Path) -> None:
    image = min(camvid.glob("val/*.png"))
    for runtime in RUNTIMES:
        words = "predict", EXPORTS / runtime, image, "--out", scratch / "one"
        seconds = statistics.median(segbench(*words).seconds for _ in range(STARTS))
        print(f"{runtime}: one image in {seconds:.2f} s from the start")


def write_mosaic(camvid: Path, path: Path) -> None:
    """Shifted, so that its own edges do not fall on those of the tiles."""
    names = np.random.default_rng(0).choice(sorted(camvid.glob("train/*.png")), (29, 22))
    mosaic = np.vstack([np.hstack([cv2.imread(name) for name in row]) for row in names])
    cv2.imwrite(path, mosaic[71 : 71 + SIDE, 137 : 137 + SIDE])


def large_image(camvid: Path, scratch: Path) -> None:
    from segbench.pipelines.inference.manifest import Manifest
    from segbench.pipelines.inference.tiling import Axis

    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from that of its parent.
        pool.submit(write_mosaic, camvid, scratch / "mosaic.png").result()
    cost = segbench("predict", INT8, scratch / "mosaic.png", "--out", scratch / "large")
    print(f"{Size(SIDE, SIDE)}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    mask, manifest = cv2.imread(scratch / "large/mosaic.png", -1), Manifest.read(INT8)
    for lines, *sides in zip(
        (mask.T, mask), manifest.typical_size, manifest.intake.size, strict=True
    ):
        changes = (lines[1:] != lines[:-1]).mean(axis=1)
        axis = Axis(SIDE, *sides)
        edges = {
            edge for at in axis.starts for edge in (axis.source(at).start, axis.source(at).stop)
        }
        on_edges = changes[[edge - 1 for edge in edges - {0, SIDE}]].mean()
        print(f"Class changes across tiles' edges: {on_edges:.2%}; anywhere: {changes.mean():.2%}")


def main(camvid: Path, model: str) -> None:
    export(model)
    with tempfile.TemporaryDirectory() as scratch:
        throughput(camvid, model, Path(scratch))
        first_image(camvid, Path(scratch))
        large_image(camvid, Path(scratch))
    words = "--images", camvid / "val", "--seconds", 2
    print(segbench("time", model, *(EXPORTS / each for each in RUNTIMES), *words).output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
