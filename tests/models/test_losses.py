import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax
from segbench.models.networks.losses import class_weights, total_loss
from sklearn import metrics

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(size=(2, 5, 6, 4)).astype(np.float32)
LABELS = RNG.integers(-1, 3, (2, 5, 6), np.int32)
COUNTED = LABELS >= 0
EQUAL = np.ones(4, np.float32)
LOSSES = ["ce", "dice", "focal", "lovasz", "ce+dice+lovasz"]


def loss_and_gradient(loss, logits=LOGITS, labels=LABELS, weights=EQUAL):
    @tf.function(autograph=False)
    def traced(logits):
        value = total_loss(loss, logits, tf.constant(labels), weights)
        return value, tf.gradients(value, logits)[0]

    value, gradient = traced(logits)
    return float(value), gradient.numpy()


def test_weighted_cross_entropy_matches_scikit_learn():
    weights, truth = np.array([0.5, 3, 1, 9], np.float32), LABELS[COUNTED]
    probabilities = softmax(LOGITS[COUNTED].astype(float), axis=1)
    expected = metrics.log_loss(truth, probabilities, labels=range(4), sample_weight=weights[truth])
    assert loss_and_gradient("ce", weights=weights)[0] == pytest.approx(expected)


def test_focal_matches_keras():
    reference = keras.losses.CategoricalFocalCrossentropy(alpha=1, gamma=2, from_logits=True)
    expected = float(reference(np.eye(4)[LABELS[COUNTED]], LOGITS[COUNTED]))
    assert loss_and_gradient("focal")[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("loss", "score"), [("dice", metrics.f1_score), ("lovasz", metrics.jaccard_score)]
)
def test_for_certain_predictions_a_soft_loss_is_one_less_its_score(loss, score):
    predicted = LOGITS.argmax(axis=-1)
    expected = score(LABELS[COUNTED], predicted[COUNTED], labels=range(3), average="macro")
    certain = 50 * np.eye(4, dtype=np.float32)[predicted]
    assert loss_and_gradient(loss, certain)[0] == pytest.approx(1 - expected, abs=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_ignored_pixels_count_nowhere(loss):
    value, gradient = loss_and_gradient(loss)
    assert not gradient[~COUNTED].any()
    assert gradient[COUNTED].any()
    assert loss_and_gradient(loss, LOGITS[COUNTED], LABELS[COUNTED])[0] == pytest.approx(value)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_wholly_ignored_batch_teaches_nothing(loss):
    value, gradient = loss_and_gradient(loss, labels=np.full_like(LABELS, -1))
    assert value == 0
    assert not gradient.any()


def test_class_weights():
    pixels = np.array([800, 100, 0])
    np.testing.assert_allclose(class_weights(pixels, "inverse"), [900 / 1600, 900 / 200, 0])
    np.testing.assert_allclose(class_weights(pixels, "cube_root"), [0.9, 1.8, 0], rtol=1e-6)
    np.testing.assert_allclose(class_weights(pixels, "none"), [1, 1, 0])
