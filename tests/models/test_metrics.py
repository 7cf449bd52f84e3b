import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from scipy.special import softmax
from segbench.models.decision import best_labels
from segbench.models.metrics import BoundaryScores, Objective, Scores
from sklearn import metrics


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn(seed):
    rng, scores = np.random.default_rng(seed), Scores.empty(6)
    # Class 5 is predicted but never true, and -1 is ignored.
    truths = [rng.integers(-1, 5, rng.integers(3, 20, 2), np.int32) for _ in range(4)]
    logits = [rng.normal(0, 3, (*truth.shape, 6)).astype(np.float32) for truth in truths]
    for truth, own in zip(truths, logits, strict=True):
        scores.add(truth, best_labels(own, *truth.shape))
        scores.add_loss(truth, own)
    truth = np.concatenate([each.ravel() for each in truths])
    flat = np.concatenate([each.reshape(-1, 6) for each in logits])[truth >= 0].astype(float)
    truth, predicted, present = truth[truth >= 0], flat.argmax(axis=1), range(5)
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(truth, predicted))
    assert scores.summary() == pytest.approx(
        {
            "miou": metrics.jaccard_score(truth, predicted, labels=present, average="macro"),
            "dice": metrics.f1_score(truth, predicted, labels=present, average="macro"),
            "accuracy": metrics.accuracy_score(truth, predicted),
            "mean_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "loss": metrics.log_loss(truth, softmax(flat, axis=1), labels=range(6)),
        }
    )


def test_an_objective_over_chosen_classes():
    scores = Scores(np.array([[90, 0, 0], [3, 1, 0], [0, 0, 0]]))
    assert Objective()(scores) == pytest.approx((90 / 93 + 1 / 4) / 2)
    assert Objective("miou", (1,))(scores) == 1 / 4
    assert Objective("dice", (1,))(scores) == 2 / 5


def test_counts_stay_exact_past_32_bits():
    scores = Scores(np.array([[2**40, 0], [0, 0]]))
    scores.add(np.zeros(1, np.int32), np.zeros(1, np.int32))
    assert scores.confusion[0, 0] == 2**40 + 1


@pytest.mark.parametrize("size", [(11, 13), (44, 52), (50, 31), (5, 7)])
def test_best_labels_is_the_argmax_of_resized_scores(size):
    scores = np.random.default_rng(0).normal(size=(11, 13, 3)).astype(np.float32)
    expected = cv2.resize(scores, size[::-1]).argmax(axis=2)
    np.testing.assert_array_equal(best_labels(scores, *size), expected)


@pytest.mark.parametrize("seed", range(4))
def test_boundary_iou_is_that_of_eroded_masks(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.integers([[[-1]], [[0]]], 3, (2, 5, 7)).repeat(20, 1).repeat(20, 2)
    predicted = np.where(rng.random(5).repeat(20)[:, None] < 0.6, np.roll(truth, 2), predicted)
    predicted, width = predicted.clip(0), round(0.02 * np.hypot(100, 140))
    expected = []
    for label in range(3):
        masks = [(each == label) & (truth >= 0) for each in (truth, predicted)]
        one, other = (mask & ~binary_erosion(mask, np.ones((3, 3)), width) for mask in masks)
        expected.append((one & other).sum() / (one | other).sum())
    scores = BoundaryScores(3)
    scores.add(truth, predicted)
    np.testing.assert_allclose(scores.class_iou, expected)
