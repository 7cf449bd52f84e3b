from types import SimpleNamespace

import numpy as np
import pytest
from exports import IDS, manifest_of, scene
from scipy import ndimage, special
from segbench.models.decision import probabilities
from segbench.pipelines.deployment import DeploymentOptions
from segbench.pipelines.inference.postprocessing import despeckle, smooth
from segbench.pipelines.predictor import Predictor
from segbench.pipelines.settings import validated
from skimage.transform import resize

import segbench


def predictor_of(score, variant="rgb", **settings):
    manifest = manifest_of(**settings).model_copy(update={"variant": variant})
    return Predictor(manifest, SimpleNamespace(predict_scores=score), {})


@pytest.mark.parametrize("step", ["smooth", "superpixels", "despeckle"])
def test_refining_mends_noisy_scores_and_keeps_edges(step):
    labels, image = scene(0, rows=2, columns=3, side=16)
    noise = np.random.default_rng(0).normal(size=image.shape)
    scores = (2.2 * np.eye(3)[labels] + noise).astype(np.float32)
    plain, refined = (
        np.mean(predictor_of(lambda _: scores, postprocess=each)(image) == IDS[labels])
        for each in ("none", step)
    )
    assert plain < 0.92
    assert refined > 0.97


def test_flip_mirrors_the_image_and_not_its_channels():
    image = np.random.default_rng(0).random((32, 48, 3), np.float32)
    predictor = predictor_of(lambda channels: channels[..., 1:], "rgb_lbp", postprocess="flip")
    own, mirrored = (predictor.variant(each)[..., 1:] for each in (image, image[:, ::-1].copy()))
    np.testing.assert_allclose(predictor.scores(image), (own + mirrored[:, ::-1]) / 2)
    assert not np.allclose(predictor.scores(image), own)


def test_scales_average_three_sizes():
    image = np.random.default_rng(0).random((32, 48, 3), np.float32)

    def resized(values, shape):
        return resize(values, shape, order=1, mode="edge", anti_aliasing=False)

    views = [
        resized(resized(image, each) ** 2, (32, 48)) for each in ((24, 36), (32, 48), (40, 60))
    ]
    scores = predictor_of(np.square, postprocess="scales").scores(image)
    np.testing.assert_allclose(scores, np.mean(views, axis=0), atol=1e-5)


def test_smoothing_spreads_by_its_radius_and_stops_at_an_edge():
    shares, image = np.zeros((3, 201, 1), np.float32), np.zeros((3, 201, 3), np.float32)
    shares[:, 100] = 1
    spread = smooth(shares, image, 10)[1, :, 0]
    assert np.sqrt(spread @ (np.arange(201) - 100) ** 2) == pytest.approx(10, rel=0.01)
    image[:, 103:] = 1
    assert smooth(shares, image, 10)[1, 103:].sum() < 0.001


@pytest.mark.parametrize("seed", range(5))
def test_despeckle_changes_exactly_the_small_regions(seed):
    scores = np.random.default_rng(seed).normal(size=(40, 50, 4)).astype(np.float32)
    scores = ndimage.gaussian_filter(scores, (1.5, 1.5, 0))
    before, after = scores.argmax(axis=2), despeckle(scores, 20)
    is_small = np.zeros(before.shape, bool)
    for label in range(4):
        regions, _ = ndimage.label(before == label, np.ones((3, 3)))
        is_small |= (regions > 0) & (np.bincount(regions.ravel()) < 20)[regions]
    assert is_small.any()
    np.testing.assert_array_equal((after != scores).any(axis=2), is_small)
    distances = ndimage.distance_transform_edt(is_small)
    for spot in np.argwhere(is_small):
        (donor,) = np.argwhere((scores == after[*spot]).all(axis=2))
        assert np.hypot(*(donor - spot)) == pytest.approx(distances[*spot], rel=0.05)


def test_probabilities_are_the_softmax():
    scores = np.random.default_rng(0).normal(0, 60, (4, 5, 7)).astype(np.float32)
    np.testing.assert_allclose(probabilities(scores), special.softmax(scores, axis=2), atol=1e-6)


def test_steps_have_one_order_and_a_typo_gets_the_nearest():
    assert DeploymentOptions(postprocess="despeckle + flip").postprocess == "flip+despeckle"
    with pytest.raises(segbench.InputError, match="Did you mean 'smooth'"):
        validated(DeploymentOptions, {"postprocess": "flip+smoth"})
