"""OpenCV contrib's SLIC, on one thread. It writes the regions, and prints an image's seconds.

PEER_PYTHON benchmarks/peers/opencv_slic.py IMAGES.npy COUNT REGIONS.npy
"""

import sys
import time

import cv2
import numpy as np


def paint(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """With bincount, which is many times as fast as scikit-image's `label2rgb`."""
    flat = regions.ravel()
    sums = np.stack([np.bincount(flat, band) for band in image.reshape(-1, 3).T], axis=1)
    return (sums / np.maximum(np.bincount(flat), 1)[:, None]).astype(np.float32)[regions]


def slic(image: np.ndarray, count: int) -> np.ndarray:
    lab, side = cv2.cvtColor(image, cv2.COLOR_RGB2Lab), round((image[..., 0].size / count) ** 0.5)
    cutter = cv2.ximgproc.createSuperpixelSLIC(lab, cv2.ximgproc.SLIC, side, 10.0)
    cutter.iterate(10)
    cutter.enforceLabelConnectivity(50)
    return cutter.getLabels()


def main(given: str, count: int, taken: str) -> None:
    cv2.setNumThreads(1)
    images, regions = np.load(given), []
    paint(images[0], slic(images[0], count))
    started = time.perf_counter()
    for image in images:
        regions.append(slic(image, count))
        paint(image, regions[-1])
    print((time.perf_counter() - started) / len(images))
    np.save(taken, regions)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
