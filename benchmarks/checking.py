"""How fast `segbench check` is, against its targets.

    python benchmarks/checking.py CAMVID

The large images are mosaics of CamVid's, so that they compress as real street scenes do.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

LARGE_PAIRS = 400
MANY_PAIRS = 5_000
ROUNDS = 3
CORES = len(os.sched_getaffinity(0))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def check(data: Path, cache: Path) -> Cost:
    command = [sys.executable, "-m", "segbench", "check", "--data", data]
    environment = os.environ | {"SEGBENCH_CACHE": str(cache)}
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=data.parent, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return Cost(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def write_pairs(camvid: Path, folder: Path, count: int, width: int, height: int) -> Path:
    names = sorted(os.listdir(camvid / "train"))

    def write(index: int) -> None:
        rng = np.random.default_rng(index)
        grid = rng.choice(names, (height // 360 + 1, width // 480 + 1))
        top, left = rng.integers(360 - height % 360), rng.integers(480 - width % 480)
        for source, target in (("train", "images"), ("trainannot", "masks")):
            tiles = [[cv2.imread(camvid / source / name, -1) for name in row] for row in grid]
            mosaic = np.vstack([np.hstack(row) for row in tiles])
            (folder / target).mkdir(parents=True, exist_ok=True)
            cut = mosaic[top : top + height, left : left + width]
            cv2.imwrite(folder / target / f"{index}.png", cut, [cv2.IMWRITE_PNG_COMPRESSION, 3])

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(write, range(count)))
    return folder


def bare_decoding(folder: Path) -> float:
    """With the quicker of Pillow and OpenCV, on every core."""
    seconds = []
    for decode in (lambda path: Image.open(path).load(), lambda path: cv2.imread(path, -1).size):
        started = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            for _ in pool.map(
                lambda path, decode=decode: bool(decode(path)), folder.glob("*/*.png")
            ):
                pass
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def main(camvid: Path, scratch: Path) -> None:
    large = write_pairs(camvid, scratch / "large", LARGE_PAIRS, 2048, 1024)
    rounds = [(bare_decoding(large), check(large, scratch / f"cache {at}")) for at in range(ROUNDS)]
    ratios = sorted(cost.seconds / bare for bare, cost in rounds)
    seconds = statistics.median(cost.seconds for _, cost in rounds)
    busy = statistics.median(cost.cpu_seconds / cost.seconds for _, cost in rounds)
    print(f"First check of {LARGE_PAIRS} pairs of 2048x1024, as a whole command:")
    print(f"  {seconds:.1f} s; {busy:.1f} of {CORES} cores busy")
    print(f"  {', '.join(f'{each:.2f}' for each in ratios)} times bare decoding (target 1.3)")

    for count in (MANY_PAIRS // 10, MANY_PAIRS):
        data = write_pairs(camvid, scratch / str(count), count, 128, 96)
        first, *again = (check(data, scratch / f"cache of {count}") for _ in range(1 + ROUNDS))
        print(
            f"{count:,} pairs of 128x96: first {first.seconds:.1f} s and {first.megabytes:.0f} MB"
        )
        print(f"  again {', '.join(f'{each.seconds:.2f}' for each in again)} s (target 2)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
