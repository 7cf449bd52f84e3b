import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from one_batch import OneBatch, training
from segbench.models.checkpoint import Checkpoint
from segbench.models.interface import DivergedError

pytestmark = pytest.mark.slow

DATA = OneBatch(side=8)


def fit(data=DATA, **settings):
    checks = []
    kind, plan = training("unet", data, checks.append, **{"depth": 1, "width": 4} | settings)
    return *kind.fit(plan), checks


def test_a_training_owes_nothing_to_the_one_before_it():
    first, *_ = fit(epochs=2, dropout=0.2)
    fit(epochs=1, optimizer="sgd", l2=0.1, seed=3)
    again, *_ = fit(epochs=2, dropout=0.2)
    other, *_ = fit(epochs=2, dropout=0.2, seed=1)
    scores = [model.predict_scores(DATA.images[0]) for model in (first, again, other)]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert not np.array_equal(scores[0], scores[2])


def test_early_stopping_restores_the_best_weights():
    class Contrary(OneBatch):
        """The better that train is learned, the worse val gets."""

        def val_images(self, most_pixels):
            return zip(self.images, (self.labels + 1) % 3, strict=True)

    data = Contrary(side=8)
    settings = {"schedule": "constant", "monitor": "loss", "precision": "float32"}
    model, _, checks = fit(data, epochs=50, patience=3, **settings)
    losses = [check.curves["val_loss"] for check in checks]
    assert len(losses) == np.argmin(losses) + 4 < 50
    logits = np.stack([model.predict_scores(image) for image in data.images])
    true = np.take_along_axis(logits, (data.labels[..., None] + 1) % 3, axis=-1)[..., 0]
    assert np.mean(np.log(np.exp(logits).sum(axis=-1)) - true) == pytest.approx(
        min(losses), abs=1e-4
    )


def test_a_budget_in_minutes_is_used_up():
    _, seconds, checks = fit(minutes=0.01, patience=10)
    assert seconds >= 0.6
    assert (checks[-1].number, checks[-1].progress) == (10, 1)


def test_divergence_is_an_error_of_its_own():
    with pytest.raises(DivergedError):
        fit(epochs=3, optimizer="sgd", learning_rate=1e30)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_training_goes_on_from_its_checkpoint_as_if_unbroken(tmp_path, monkeypatch, optimizer):
    class Shuffling(OneBatch):
        stop_at = None

        def batches(self, start=0):
            for step in itertools.count(start):
                if step == self.stop_at:
                    raise KeyboardInterrupt
                steps.append(step)
                yield np.roll(self.images, step, axis=2), np.roll(self.labels, step, axis=2)

    def train(checkpoint):
        checks = []
        kind, plan = training("unet", data, checks.append, depth=1, width=4, **settings)
        model, _ = kind.fit(replace(plan, checkpoint=Checkpoint(checkpoint)))
        curves = [check.curves | {"seconds": 0} for check in checks]
        return model.predict_scores(data.images[0]), curves

    monkeypatch.setattr("segbench.models.networks.trainer._SECONDS_WORTH_KEEPING", 0)
    monkeypatch.setattr("segbench.models.checkpoint._SHARE_OF_THE_TIME", math.inf)
    data, steps = Shuffling(side=8), []
    settings = {"epochs": 6, "dropout": 0.2, "schedule": "plateau", "patience": 4}
    settings |= {"optimizer": optimizer, "learning_rate": 0.3}
    scores, curves = train(None)
    data.stop_at = 34
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "state.npz")
    data.stop_at, steps[:] = None, []
    resumed, later_curves = train(tmp_path / "state.npz")
    assert steps[:2] == [0, 34]  # The first only traces the graph.
    assert later_curves == curves[3:]
    np.testing.assert_array_equal(resumed, scores)
