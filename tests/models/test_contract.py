"""What every model promises."""

import numpy as np
import pytest
from one_batch import OneBatch, training
from segbench.models import MODELS

pytestmark = pytest.mark.slow

NARROW = {"feature_scale": 4}
CASES = [
    *((name, NARROW) for name in MODELS if name != "forest"),
    ("forest", {"cell_size": 1, "trees": 4, "tree_samples": 2000}),
    ("unet", NARROW | {"upsampling": "transposed", "depth": 2, "dropout": 0.1}),
    ("dilated_unet", NARROW | {"dilations": "1-16", "precision": "float32"}),
    ("attention_dilated_unet", {"encoder": "mobilenetv3_small", "width": 4, "dilations": "1-8"}),
]


@pytest.mark.parametrize(("name", "settings"), CASES, ids=[case[0] for case in CASES])
def test_a_model_overfits_one_batch_and_survives_saving(name, settings, tmp_path):
    bands = 1 + CASES.index((name, settings)) % 3 * 2
    data = OneBatch(lambda image: np.dstack([image, 1 - image])[..., :bands], side=32)
    kind, plan = training(name, data, epochs=6, **settings)
    model, seconds = kind.fit(plan)

    predicted = np.stack([model.predict_scores(image).argmax(axis=-1) for image in data.images])
    assert np.mean(predicted == data.labels) > 0.93
    assert seconds > 0
    assert model.parameters > 0

    model.save(tmp_path)
    loaded = kind.load(tmp_path)
    for height, width in ((9, 8), (37, 51)):
        image = data.images[0, :height, :width]
        scores = model.predict_scores(image)
        assert (scores.shape, scores.dtype) == ((height, width, 3), np.float32)
        np.testing.assert_array_equal(loaded.predict_scores(image), scores)


def test_the_thesis_unet_has_the_parameters_of_its_description():
    def block(inputs, filters):
        return 9 * filters * (inputs + filters) + 4 * filters

    down = block(3, 16) + sum(block(each, 2 * each) for each in (16, 32, 64, 128))
    up = sum(block(3 * each, each) for each in (128, 64, 32, 16))
    kind, plan = training("unet4", OneBatch())
    assert kind.untrained(plan).parameters == down + up + 16 * 3 + 3
