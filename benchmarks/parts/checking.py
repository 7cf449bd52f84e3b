"""`segbench check`, as a whole command, against only decoding the same files on every core."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
from PIL import Image
from segbench.preprocessing.options import Size
from segbench.preprocessing.parallel import map_ahead

from ..harness import Bench, Cost, apart, in_turns, segbench
from ..inputs import mosaic, write
from ..table import Row, Target

LARGE, SMALL = Size(2048, 1024), Size(128, 96)
DECODERS = {"Pillow": lambda path: Image.open(path).load(), "OpenCV": partial(cv2.imread, flags=-1)}


def rows(bench: Bench) -> Iterator[Row]:
    camvid, turns = bench.data / "camvid", bench.pick(1, 2, 5)
    count = bench.pick(8, 400)
    large = apart(write_pairs, camvid, count, LARGE)
    files = sorted(large.glob("*/*.png"))
    quicker = min(DECODERS, key=lambda name: apart(decoding, name, files[::10]))
    ours, theirs = in_turns(
        turns, lambda: check(large).seconds, partial(apart, decoding, quicker, files)
    )
    name, peer = f"{count} pairs of {LARGE}", f"Only decoding, with {quicker}"
    yield Row("First check", name, ours, Target("faster", 1 / 1.3), peer, theirs)

    for count in bench.pick([50], [500, 5_000]):
        small, name = apart(write_pairs, camvid, count, SMALL), f"{count:,} pairs of {SMALL}"
        cache = Path(f"cache of {count}")
        first, *again = (check(small, cache) for _ in range(1 + turns))
        yield Row("First check", name, [first.seconds])
        yield Row("First check's memory", name, [first.megabytes], unit="megabytes")
        yield Row("Second check", name, [each.seconds for each in again], Target("at most", 2))


def check(data: Path, cache: Path | None = None) -> Cost:
    with tempfile.TemporaryDirectory(dir=".") as empty:
        return segbench("check", "--data", data, SEGBENCH_CACHE=cache or empty)


def write_pairs(camvid: Path, count: int, size: Size) -> Path:
    folder = Path(f"{count} of {size}")

    def write_pair(number: int) -> None:
        for source, target in (("train", "images"), ("trainannot", "masks")):
            write(folder / target / f"{number}.png", mosaic(camvid / source, size, number))

    list(map_ahead(write_pair, range(count)))
    return folder


def decoding(decoder: str, files: list[Path]) -> float:
    started = time.perf_counter()
    for _ in map_ahead(DECODERS[decoder], files):
        pass
    return time.perf_counter() - started
