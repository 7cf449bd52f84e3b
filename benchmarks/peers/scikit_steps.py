"""The forest's features as a user would write them, with scikit-image, SciPy and scikit-learn."""

import numpy as np
from scipy import ndimage
from skimage import color, feature
from sklearn.metrics import pairwise_distances_argmin


def filter_bank(image: np.ndarray) -> list[np.ndarray]:
    lab = color.rgb2lab(image)
    light, blur = lab[..., 0], ndimage.gaussian_filter
    return [
        *(blur(lab, (sigma, sigma, 0)) for sigma in (1, 2, 4)),
        *(ndimage.gaussian_laplace(light, sigma) for sigma in (1, 2, 4, 8)),
        *(blur(light, sigma, order) for sigma in (2, 4) for order in ((0, 1), (1, 0))),
    ]


def hog(image: np.ndarray) -> list[np.ndarray]:
    """One vector for each block. Ours also spreads those over the pixels."""
    grey, cells = color.rgb2gray(image), ((5, 6), (20, 6), (40, 12))
    return [feature.hog(grey, bins, (side, side), (2, 2), "L2") for side, bins in cells]


def textons(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).reshape(-1, 27)
    return np.eye(len(centres), dtype=np.float32)[pairwise_distances_argmin(patches, centres)]
