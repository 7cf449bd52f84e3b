from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from exports import IDS, TINTS, manifest_of, scene
from segbench.pipelines.inference import tiling
from segbench.pipelines.predictor import Predictor
from segbench.preprocessing.options import Size


def predictor_of(score, **settings):
    return Predictor(manifest_of(**settings), SimpleNamespace(predict_scores=score), {}, 2)


def by_colour(channels):
    return channels @ (TINTS.T / np.float32(32))


@pytest.mark.parametrize("seed", range(12))
def test_tiles_of_a_pixelwise_model_add_up_to_the_whole(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 2:
        monkeypatch.setattr(tiling, "_BAND_BYTES", 1)
    height, width = rng.choice([1, 5, 32, 33, 48, 97, 150, 301], 2)
    image = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    ids, confidence = predictor_of(by_colour).segment(image, "always", confidence=True)
    scores = by_colour(image / 255)
    is_clear = np.diff(np.sort(scores))[..., -1] > 1e-4
    np.testing.assert_array_equal(ids[is_clear], IDS[scores.argmax(axis=2)][is_clear])
    highest = np.exp(scores).max(axis=2) / np.exp(scores).sum(axis=2)
    np.testing.assert_allclose(confidence, 255 * highest, atol=0.51)


@pytest.mark.parametrize("working", [Size(24, 16), Size(96, 64), Size(24, 32)])
def test_tiles_are_at_the_trained_scale(working, monkeypatch):
    monkeypatch.setattr(tiling, "_BAND_BYTES", 1)
    shapes = set()

    def score(channels):
        shapes.add(channels.shape)
        return by_colour(channels)

    labels, image = scene(0, rows=10, columns=13, side=20)
    predictor = predictor_of(score, size=working)
    assert np.mean(predictor(image) == IDS[labels]) > 0.99
    turned = working.width < working.height
    assert shapes == {(*(working if turned else working[::-1]), 3)}


def test_a_model_that_is_wrong_at_its_edges_leaves_no_seams():
    def score(channels):
        scores = np.zeros(channels.shape, np.float32)
        scores[..., 0] = 4
        scores[2:-2, 2:-2] = 0, 1, 0
        return scores

    ids = predictor_of(score)(np.zeros((200, 333, 3), np.uint8))
    assert (ids[2:-2, 2:-2] == IDS[1]).all()


def test_tiles_that_disagree_are_blended():
    def score(channels):
        return np.broadcast_to(channels.mean() * np.float32([8, 0, 0]), channels.shape)

    ramp = cv2.resize(np.uint8([[0, 255]]), (300, 100))[..., None]
    steps = np.diff(predictor_of(score).segment(ramp, confidence=True).confidence.astype(int))
    assert steps[0].sum() > 150
    assert abs(steps).max() < 20


def test_only_a_far_larger_image_is_tiled_unasked():
    manifest = manifest_of()
    sizes = Size(96, 64), Size(64, 96), Size(97, 8), Size(65, 65)
    assert [manifest.is_tiled(size) for size in sizes] == [False, False, True, True]
    assert not manifest.is_tiled(Size(500, 500), "never")
