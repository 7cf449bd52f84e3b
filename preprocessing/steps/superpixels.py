"""SLIC superpixels (Achanta and others, 2012), each painted in its mean colour."""

import numba
import numpy as np


def slic(image: np.ndarray, count: int, compactness: float) -> np.ndarray:
    """About `count` regions of a (height, width, bands) image, numbered from 0."""
    from skimage import segmentation  # Half a second that only this step should cost.

    # Compactness is set against Lab's range of 100. Other bands only reach 1.
    weight = compactness if image.shape[2] == 3 else compactness / 100
    regions = segmentation.slic(image.clip(0, 1), count, weight, start_label=0, channel_axis=-1)
    return np.asarray(regions, np.int32)


@numba.njit(cache=True, nogil=True)
def paint_means(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The image, with each pixel replaced by the mean of its region."""
    height, width, bands = image.shape
    sums = np.zeros((regions.max() + 1, bands))
    areas = np.zeros((len(sums), 1))
    for row in range(height):
        for column in range(width):
            areas[regions[row, column], 0] += 1
            for band in range(bands):
                sums[regions[row, column], band] += image[row, column, band]
    means = sums / np.maximum(areas, 1)
    painted = np.empty(image.shape, np.float32)
    for row in range(height):
        for column in range(width):
            for band in range(bands):
                painted[row, column, band] = means[regions[row, column], band]
    return painted
