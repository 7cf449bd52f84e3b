"""Tiny models that released versions trained on generated scenes, and the scores that they gave."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segbench

MODELS = sorted(Path(__file__).with_name("released").glob("*/*/"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda path: f"{path.parent.name} {path.name}")
def test_a_released_model_scores_as_it_did(folder):
    predictor = segbench.Predictor.load(folder)
    image = predictor.manifest.intake(np.array(Image.open(folder.with_name("image.png"))))
    with np.load(folder.with_name("scores.npz")) as then:
        np.testing.assert_allclose(predictor.scores(image), then[folder.name], atol=1e-3)
