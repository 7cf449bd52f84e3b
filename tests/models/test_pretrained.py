import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from one_batch import OneBatch, training
from safetensors.numpy import save_file
from segbench.models.networks.encoders import encode, stage_of
from segbench.models.networks.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, load_encoder
from segbench.models.options import NetworkOptions
from segbench.models.weights import IMAGENET, find_weights
from segbench.preprocessing.variants import Variant
from skimage import data as pictures

from segbench import InputError

pytestmark = pytest.mark.slow

ENCODER = "mobilenetv4_small"


def encoder_model(name):
    image = keras.Input((None, None, 3))
    return keras.Model(image, [level.features for level in encode(image, name)])


@pytest.fixture(scope="module")
def weights_file(tmp_path_factory):
    """Random weights, under timm's names and in PyTorch's order of axes."""
    tensors = {}
    for layer in filter(stage_of, encoder_model(ENCODER).layers):
        name, arrays = layer.name.partition(".")[2], layer.get_weights()
        if len(arrays) == 4:
            parts = ("weight", "bias", "running_mean", "running_var")
            tensors |= {f"{name}.{part}": each for part, each in zip(parts, arrays, strict=True)}
        else:
            order = (2, 3, 0, 1) if "dw_" in name else (3, 2, 0, 1)
            tensors[f"{name}.weight"] = np.ascontiguousarray(2 * arrays[0].transpose(order))
    path = tmp_path_factory.mktemp("weights") / "encoder.safetensors"
    save_file(tensors, path)
    return str(path)


def first_scores(variant, weights):
    data = OneBatch(Variant(variant))
    kind, plan = training("fast", data, encoder=ENCODER, weights=weights)
    return kind.untrained(plan).predict_scores(data.images[0])


@pytest.mark.parametrize("variant", ["rgb_lbp", "hsv_rgb"])
def test_extra_channels_start_exactly_where_rgb_does(weights_file, variant):
    expected = first_scores("rgb", weights_file)
    assert expected.std() > 0.01
    np.testing.assert_allclose(
        first_scores(variant, weights_file), expected, atol=1e-4 * expected.std()
    )


def test_other_channels_start_near_rgb(weights_file):
    expected = first_scores("rgb", weights_file)
    assert np.abs(first_scores("lab", weights_file) - expected).mean() < 0.2 * expected.std()


def test_frozen_stages_stay_and_the_encoder_has_its_own_rate(weights_file):
    settings = {
        "encoder": ENCODER,
        "weights": weights_file,
        "freeze": 2,
        "encoder_rate": 0.01,
        "weight_decay": 0,
    }
    kind, plan = training(
        "fast", OneBatch(), epochs=0.1, schedule="constant", learning_rate=0.1, **settings
    )
    before, (after, _) = kind.untrained(plan), kind.fit(plan)

    def moved(layer):
        pairs = zip(
            *(each.model.get_layer(layer).get_weights() for each in (before, after)), strict=True
        )
        return max(np.abs(new - old).max() for old, new in pairs)

    assert moved("stage2.blocks.0.0.conv") == moved("stage2.blocks.0.0.bn1") == 0
    # Adam's first step is as long as its learning rate.
    assert (moved("stage3.blocks.1.0.conv"), moved("logits")) == pytest.approx(
        (0.001, 0.1), rel=0.01
    )


def test_weights_of_another_encoder_are_refused(weights_file):
    kind, plan = training("fast", OneBatch(), encoder="resnet18", weights=weights_file)
    with pytest.raises(InputError, match="does not hold timm's weights for this encoder"):
        kind.untrained(plan)


def test_without_a_network_the_error_says_what_to_do(tmp_path):
    command = [sys.executable, "-m", "segbench", "run", "--model", "fast"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert done.returncode == 2
    assert "weights=FILE" in done.stderr
    assert "weights=random" in done.stderr
    assert not Path("mlflow.db").exists()


@pytest.mark.pretrained
@pytest.mark.parametrize("name", IMAGENET)
def test_features_equal_timms(name):
    """SEGBENCH_TEST_PRETRAINED names a Python that has timm, so that PyTorch stays out of ours."""
    try:
        weights = str(find_weights(NetworkOptions(encoder=name)))
    except InputError:
        weights = "random"  # The layout is then checked on timm's own first weights.
    colours = pictures.astronaut()[40:263, 100:357] / 255
    image = ((colours - IMAGENET_MEAN) / IMAGENET_DEVIATION).astype(np.float32)
    np.save("image.npy", image)
    script = Path(__file__).parents[1] / "support/timm_features.py"
    architecture = IMAGENET[name].removeprefix("timm/")
    subprocess.run(
        [os.environ["SEGBENCH_TEST_PRETRAINED"], script, architecture, weights], check=True
    )

    model = encoder_model(name)
    load_encoder(
        model, Path("used.safetensors"), image.reshape(-1, 3).astype(float), colours.reshape(-1, 3)
    )
    for found, expected in zip(model(image[None]), np.load("features.npz").values(), strict=True):
        # Float32 rounding grows with a map's values, which reach well past 1.
        np.testing.assert_allclose(found, expected, atol=1e-4 * max(1, np.abs(expected).max()))
