"""Each preprocessing step beside the library that a user would call instead, on one thread.

    python benchmarks/kernels.py CAMVID [PYTHON_WITH_OPENCV_CONTRIB]

OpenCV's contrib build cannot share an environment with the plain one, so it runs in its own.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from segbench.preprocessing.options import Size
from segbench.preprocessing.resizing import reduce_image
from segbench.preprocessing.steps import colour, lbp, superpixels
from segbench.preprocessing.variants import Variant
from skimage import color, feature, segmentation, transform
from sklearn.metrics import pairwise_distances_argmin

ROUNDS = 5
REGIONS = 400
PEERS_REGIONS = 500
CONTRIB = """
import sys, time, cv2, numpy as np
cv2.setNumThreads(1)
images, regions, seconds = np.load(sys.argv[1]), [], []
for image in images:
    started = time.perf_counter()
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    side = round((image[..., 0].size / int(sys.argv[3])) ** 0.5)
    slic = cv2.ximgproc.createSuperpixelSLIC(lab, cv2.ximgproc.SLIC, side, 10.0)
    slic.iterate(10)
    slic.enforceLabelConnectivity(50)
    regions.append(slic.getLabels())
    seconds.append(time.perf_counter() - started)
np.savez(sys.argv[2], regions=regions, seconds=seconds)
"""


class Race(NamedTuple):
    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def paint(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """With bincount, which is many times as fast as scikit-image's `label2rgb`."""
    flat = regions.ravel()
    sums = np.stack([np.bincount(flat, band) for band in image.reshape(-1, 3).T], axis=1)
    return (sums / np.maximum(np.bincount(flat), 1)[:, None]).astype(np.float32)[regions]


def their_filter_bank(image: np.ndarray) -> list[np.ndarray]:
    lab = color.rgb2lab(image)
    light, blur = lab[..., 0], ndimage.gaussian_filter
    return [
        *(blur(lab, (sigma, sigma, 0)) for sigma in (1, 2, 4)),
        *(ndimage.gaussian_laplace(light, sigma) for sigma in (1, 2, 4, 8)),
        *(blur(light, sigma, order) for sigma in (2, 4) for order in ((0, 1), (1, 0))),
    ]


def their_hog(image: np.ndarray) -> list[np.ndarray]:
    """One vector for each block. Ours also spreads those over the pixels."""
    grey, cells = color.rgb2gray(image), ((5, 6), (20, 6), (40, 12))
    return [feature.hog(grey, bins, (side, side), (2, 2), "L2") for side, bins in cells]


def their_textons(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).reshape(-1, 27)
    return np.eye(len(centres), dtype=np.float32)[pairwise_distances_argmin(patches, centres)]


def races(pixels: np.ndarray) -> Iterator[Race]:
    image, grey = pixels / np.float32(255), cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    half = Size(pixels.shape[1] // 2, pixels.shape[0] // 2)
    for method in ("default", "ror", "uniform", "nri_uniform"):
        both = lbp.local_binary_pattern, feature.local_binary_pattern
        yield Race(f"LBP, {method}", *(partial(each, grey, 8, 1, method) for each in both))
    yield Race(
        "SLIC and painting",
        lambda: superpixels.paint_means(image, superpixels.slic(image, REGIONS, 10)),
        lambda: paint(image, segmentation.slic(image, REGIONS, 10)),
    )
    yield Race("HSV", partial(colour.hsv, image), partial(color.rgb2hsv, image))
    yield Race("Lab", partial(colour.lab, image), partial(color.rgb2lab, image))
    yield Race(
        "Bilinear reduction",
        partial(reduce_image, pixels, half, "bilinear"),
        partial(transform.resize, pixels, half.turned(), anti_aliasing=False),
    )
    yield Race(
        "Mean reduction",
        partial(reduce_image, pixels, half, "mean"),
        partial(transform.downscale_local_mean, pixels, (2, 2, 1)),
    )
    yield Race("HOG", partial(Variant("hog"), image), partial(their_hog, image))
    yield Race("Filter bank", partial(Variant("f17"), image), partial(their_filter_bank, image))
    textons = Variant("textons")
    textons.fit("textons", [image])
    centres = textons.state["textons"].reshape(-1, 27)
    yield Race("Textons", partial(textons, image), partial(their_textons, image, centres))


def result(race: Race) -> str:
    times = np.array([(seconds(race.ours), seconds(race.theirs)) for _ in range(ROUNDS + 1)])[1:]
    low, middle, high = np.percentile(times[:, 1] / times[:, 0], (0, 50, 100))
    return f"{1000 * np.median(times[:, 0]):.2f} | {middle:.1f} ({low:.1f} to {high:.1f})"


def quality(regions: np.ndarray, truth: np.ndarray) -> list[float]:
    """Regions, boundary recall within one pixel, and achievable accuracy."""
    counts = np.zeros((regions.max() + 1, 12))
    np.add.at(counts, (regions, truth), 1)
    counts = counts[:, :11]  # The last is unlabelled.
    near = ndimage.maximum_filter(segmentation.find_boundaries(regions), 3)
    recall = near[segmentation.find_boundaries(truth)].mean()
    return [len(np.unique(regions)), recall, counts.max(axis=1).sum() / counts.sum()]


def compare_superpixels(images: np.ndarray, truths: list[np.ndarray], contrib: str | None) -> None:
    """The peers are asked for more regions, so that they end with at least as many as ours."""
    cutters = {
        "Ours": lambda image: superpixels.slic(image, REGIONS, 10),
        "scikit-image": lambda image: segmentation.slic(image, PEERS_REGIONS, 10),
    }
    found = {name: list(map(cut, images)) for name, cut in cutters.items()}
    times = {name: [seconds(partial(cut, one)) for one in images] for name, cut in cutters.items()}
    if contrib:
        with tempfile.TemporaryDirectory() as folder:
            given, taken = f"{folder}/images.npy", f"{folder}/regions.npz"
            np.save(given, images)
            subprocess.run([contrib, "-c", CONTRIB, given, taken, str(PEERS_REGIONS)], check=True)
            with np.load(taken) as stored:
                found["OpenCV"], times["OpenCV"] = stored["regions"], stored["seconds"]
    print(
        "\n| SLIC | ms | Regions | Boundary recall | Achievable accuracy |\n|---|--:|--:|--:|--:|"
    )
    for name, regions in found.items():
        count, recall, accuracy = np.mean(list(map(quality, regions, truths)), axis=0)
        cells = f"{1000 * np.median(times[name]):.1f} | {count:.0f} | {recall:.3f} | {accuracy:.3f}"
        print(f"| {name} | {cells} |")


def main(camvid: Path, contrib: str | None = None) -> None:
    cv2.setNumThreads(1)
    names = sorted(os.listdir(camvid / "val"))[::6][:16]
    pixels = np.array([cv2.imread(camvid / "val" / name, cv2.IMREAD_COLOR_RGB) for name in names])
    mosaic = np.vstack([np.hstack(pixels[row : row + 3]) for row in (0, 3, 6)])
    print("| Step | ms at 480x360 | Times as fast | ms at 1440x1080 | Times as fast |")
    print("|---|--:|--:|--:|--:|")
    for small, large in zip(races(pixels[0]), races(mosaic), strict=True):
        print(f"| {small.name} | {result(small)} | {result(large)} |", flush=True)
    truths = [cv2.imread(camvid / "valannot" / name, cv2.IMREAD_UNCHANGED) for name in names]
    compare_superpixels(pixels / np.float32(255), truths, contrib)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
