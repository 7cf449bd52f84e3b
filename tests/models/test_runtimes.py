"""Every kind of layer, through every format."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from one_batch import OneBatch, training
from segbench.models.runtimes import FORMATS
from segbench.models.runtimes.interface import Calibration, Threads

pytestmark = pytest.mark.slow

NETWORKS = {
    "attention_dilated_unet": {"depth": 1, "width": 4, "upsampling": "transposed"},
    "deeplabv3": {"encoder": "mobilenetv3_small"},
}


@cache
def network_of(name):
    kind, plan = training(name, OneBatch(), **NETWORKS[name])
    network, rng = kind.untrained(plan), np.random.default_rng(0)
    for weight in network.model.weights:  # Statistics of 0 and 1 would hide a lost layer.
        if weight.name in ("gamma", "beta", "bias", "moving_mean", "moving_variance"):
            weight.assign(weight + rng.uniform(0, 0.3, weight.shape))
    network.to_onnx = cache(network.to_onnx)
    return network


@pytest.mark.parametrize(
    ("name", "format", "int8"),
    [
        *((name, format, False) for name in NETWORKS for format in FORMATS),
        ("deeplabv3", "openvino", True),
    ],
)
def test_a_converted_network_gives_its_scores_at_any_size(name, format, int8, tmp_path):
    network, runtime = network_of(name), FORMATS[format].load()
    path = tmp_path / FORMATS[format].files[0]
    rng = np.random.default_rng(0)
    images = [rng.random((*size, 3), np.float32) for size in ((32, 48), (51, 37), (32, 48), (1, 9))]
    runtime.write(network, path, Calibration(images[:1], np.asarray), int8)
    with ThreadPoolExecutor(3) as pool:
        converted = list(pool.map(runtime(path, Threads(2, 1)).predict_scores, images))
    for image, scores in zip(images, converted, strict=True):
        expected = network.predict_scores(image)
        tolerance = (0.2 if int8 else 1e-4) * abs(expected).max()
        np.testing.assert_allclose(scores, expected, atol=tolerance)
