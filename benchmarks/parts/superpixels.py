"""SLIC and painting, on one thread: the time, and how well the regions follow CamVid's labels."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from segbench.preprocessing.steps.superpixels import paint_means, slic
from skimage import segmentation

from ..harness import PEERS, Bench, command, in_turns, stopwatch
from ..inputs import CAMVID, read, small_and_large
from ..peers.opencv_slic import paint
from ..table import Row, Target

COUNT = 400
PEERS_COUNT = 500
"""They are asked for more regions, so that they end with at least as many as ours."""
TARGETS = {"scikit-image": 10, "OpenCV contrib": 4}
CLASSES = 11
QUALITIES = (
    ("SLIC's regions", None, "count"),
    ("SLIC's boundary recall, within a pixel", Target("ahead", 0), "score"),
    ("SLIC's achievable accuracy", Target("ahead", 0), "score"),
)

our_slic = partial(slic, count=COUNT, compactness=10)
scikit_slic = partial(segmentation.slic, n_segments=PEERS_COUNT, compactness=10)


def rows(bench: Bench) -> Iterator[Row]:
    cv2.setNumThreads(1)
    camvid = bench.data / "camvid"
    for name, pixels in small_and_large(camvid / "val").items():
        ours, *peers = in_turns(bench.pick(1, 5, 15), *timers(bench, pixels / np.float32(255)))
        for (peer, target), theirs in zip(TARGETS.items(), peers, strict=True):
            yield Row("SLIC and painting", name, ours, Target("faster", target), peer, theirs)
    yield from qualities(bench, sorted(camvid.glob("val/*.png"))[:: bench.pick(50, 6, 1)])


def timers(bench: Bench, image: np.ndarray) -> list[Callable[[], float]]:
    return [
        stopwatch(lambda: paint_means(image, our_slic(image))),
        stopwatch(lambda: paint(image, scikit_slic(image))),
        lambda: opencv_slic(bench, [image])[1],
    ]


def opencv_slic(bench: Bench, images: list[np.ndarray]) -> tuple[np.ndarray, float]:
    np.save("images.npy", images)
    words = PEERS / "opencv_slic.py", "images.npy", PEERS_COUNT, "regions.npy"
    seconds = float(command(bench.peer_python, *words).output)
    return np.load("regions.npy"), seconds


def qualities(bench: Bench, paths: list[Path]) -> Iterator[Row]:
    images = [read(path) / np.float32(255) for path in paths]
    truths = [read(path.parent.with_name("valannot") / path.name) for path in paths]
    found = map(our_slic, images), map(scikit_slic, images), opencv_slic(bench, images)[0]
    ours, *peers = (np.transpose(list(map(quality, each, truths))).tolist() for each in found)
    name = f"{len(paths)} of CamVid {CAMVID}"
    for at, (work, target, unit) in enumerate(QUALITIES):
        for peer, theirs in zip(TARGETS, peers, strict=True):
            yield Row(work, name, ours[at], target, peer, theirs[at], unit)


def quality(regions: np.ndarray, truth: np.ndarray) -> list[float]:
    counts = np.zeros((regions.max() + 1, CLASSES + 1))
    np.add.at(counts, (regions, truth), 1)
    counts = counts[:, :CLASSES]  # The last is unlabelled.
    near = ndimage.maximum_filter(segmentation.find_boundaries(regions), 3)
    recall = near[segmentation.find_boundaries(truth)].mean()
    return [len(np.unique(regions)), recall, counts.max(axis=1).sum() / counts.sum()]
