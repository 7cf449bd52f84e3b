"""Colours for classes that colour-blind readers can tell apart. A data set's own seldom are."""

import itertools

import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

OKABE_ITO = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"

# Normal sight, then protanopia and deuteranopia after Machado and others, on linear RGB.
_SIGHTS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ]
)
_GAMMA = 2.2


def distinct_colours(count: int) -> np.ndarray:
    """Each is as far as it can be from black and from those before it, for every kind of sight."""
    first = [(0, 0, 0), *(tuple(bytes.fromhex(each[1:])) for each in OKABE_ITO[:2])]
    candidates = np.array([*first, *itertools.product(range(15, 241, 25), repeat=3)], np.uint8)
    seen = rgb2lab(((candidates / 255) ** _GAMMA @ _SIGHTS.mT).clip(0, 1) ** (1 / _GAMMA))
    nearest, chosen = np.full(len(candidates), np.inf), []
    for step in range(count + 1):
        chosen.append(step if step < len(first) else int(nearest.argmax()))
        apart = deltaE_ciede2000(seen, seen[:, chosen[-1], None])
        nearest = np.minimum(nearest, apart.min(axis=0))
    return candidates[chosen[1:]]
